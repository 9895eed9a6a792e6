import type { ZodType } from "zod";
import { type JsonSchema, jsonSchemaOf } from "./json-schema.ts";
import { asNode, dereference } from "./schema-nodes.ts";

export interface StrictSchema {
  jsonSchema: JsonSchema;
  /** Turns an answer to `jsonSchema` into input for the zod schema, by dropping the nulls that mean "left out". */
  restore(value: unknown): unknown;
}

// The subset and the limits are those of "Supported schemas" in OpenAI's guide to Structured Outputs.
const KEPT = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"];
const FORMATS = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const LIMITS = { depth: 10, properties: 5_000, enumValues: 1_000, characters: 120_000 };
const LARGE_ENUM = { values: 250, characters: 15_000 };
/** Told to the model in words instead. `pattern` is in the subset, but not all of JavaScript's syntax for it. */
const DESCRIBED = ["format", "pattern", "minLength", "maxLength", "default"];

const strictSchemas = new WeakMap<ZodType, StrictSchema | undefined>();

/** `schema` for OpenAI's strict mode, or undefined if that mode cannot express it and the prompt has to. */
export function strictSchemaOf(schema: ZodType): StrictSchema | undefined {
  if (!strictSchemas.has(schema)) {
    const root = jsonSchemaOf(schema);
    const jsonSchema = tighten(root);
    strictSchemas.set(schema, jsonSchema && { jsonSchema, restore: (value) => restore(value, root, root) });
  }
  return strictSchemas.get(schema);
}

function tighten(root: JsonSchema): JsonSchema | undefined {
  const size = { properties: 0, enumValues: 0, characters: 0 };
  const names = new Map<JsonSchema, string>();
  let expressible = root.type === "object";

  function visit(node: JsonSchema, depth: number): JsonSchema {
    const description = describe(node);
    const described = description ? { description } : {};
    if (node.$ref !== undefined) {
      // A reference may have no other keyword beside it.
      const reference = { $ref: referTo(dereference(node, root)) };
      return description ? { anyOf: [reference], description } : reference;
    }
    if (node.allOf || node.not || node.prefixItems) expressible = false;
    const branches = branchesOf(node);
    if (branches?.length === 0) expressible = false;
    if (branches) return { anyOf: branches.map((branch) => visit(branch, depth)), ...described };

    const strict: JsonSchema = { type: node.type, ...described };
    for (const keyword of KEPT) if (keyword in node) strict[keyword] = node[keyword];
    if (node.format && FORMATS.includes(node.format)) strict.format = node.format;
    const values = valuesOf(node);
    if (values) strict.enum = countValues(values);
    if (!node.type || ((node.type === "object" || node.type === "array") && depth > LIMITS.depth)) expressible = false;
    if (node.type === "array") strict.items = visit(asNode(node.items), depth + 1);
    return node.type === "object" ? { ...strict, ...close(node, depth) } : strict;
  }

  function close(node: JsonSchema, depth: number): JsonSchema {
    if (!node.properties || node.additionalProperties || node.patternProperties) expressible = false;
    const required = Object.keys(node.properties ?? {});
    size.properties += required.length;
    size.characters += required.join("").length;
    const properties = required.map((key) => {
      const strict = visit(asNode(node.properties?.[key]), depth + 1);
      return [key, nullMeansAbsent(node, key, root) ? orNull(strict) : strict];
    });
    return { properties: Object.fromEntries(properties), required, additionalProperties: false };
  }

  function countValues<T>(values: T[]): T[] {
    const characters = values.join("").length;
    size.enumValues += values.length;
    size.characters += characters;
    if (values.length > LARGE_ENUM.values && characters > LARGE_ENUM.characters) expressible = false;
    return values;
  }

  function referTo(target: JsonSchema): string {
    if (target === root) return "#";
    if (!names.has(target)) names.set(target, `d${names.size}`);
    return `#/$defs/${names.get(target)}`;
  }

  const strict = visit(root, 1);
  // Visiting a definition may add others, and iterating over a Map takes those in.
  for (const [target, name] of names) {
    strict.$defs ??= {};
    strict.$defs[name] = visit(target, 2);
    size.characters += name.length;
  }
  const small =
    size.properties <= LIMITS.properties &&
    size.enumValues <= LIMITS.enumValues &&
    size.characters <= LIMITS.characters;
  return expressible && small ? strict : undefined;
}

function describe(node: JsonSchema): string {
  const knownFormat = FORMATS.includes(node.format ?? "");
  const rules = DESCRIBED.filter((keyword) => keyword in node)
    .filter((keyword) => !(knownFormat && (keyword === "format" || keyword === "pattern")))
    .map((keyword) => `${keyword}: ${JSON.stringify(node[keyword])}`);
  return [node.description, rules.length > 0 && `(${rules.join(", ")})`].filter(Boolean).join(" ");
}

function orNull({ description, ...node }: JsonSchema): JsonSchema {
  return { anyOf: [...(node.anyOf ?? [node]), { type: "null" }], ...(description && { description }) };
}

function restore(value: unknown, reference: JsonSchema, root: JsonSchema): unknown {
  if (typeof value !== "object" || value === null) return value;
  const node = dereference(reference, root);
  const branches = branchesOf(node);
  if (branches) {
    const likely = branches.filter((branch) => fits(value, branch, root, 1));
    const branch = (likely.length > 1 && likely.find((each) => fits(value, each, root, Infinity))) || likely[0];
    return branch ? restore(value, branch, root) : value;
  }
  if (Array.isArray(value)) return value.map((item) => restore(item, asNode(node.items), root));
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key, item]) => item !== null || !nullMeansAbsent(node, key, root))
      .map(([key, item]) => [key, restore(item, asNode(node.properties?.[key]), root)]),
  );
}

/** Whether `value` has the shape of a node, looking `depth` levels into it. It tells the branches of a union apart. */
function fits(value: unknown, reference: JsonSchema, root: JsonSchema, depth: number): boolean {
  const node = dereference(reference, root);
  const branches = branchesOf(node);
  if (branches) return branches.some((branch) => fits(value, branch, root, depth));
  const values: unknown[] | undefined = valuesOf(node);
  if (values) return values.includes(value);
  if (node.type === "integer") return Number.isInteger(value);
  if (node.type !== typeOf(value)) return false;
  if (depth === 0 || typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every((item) => fits(item, asNode(node.items), root, depth - 1));
  // The shallow look comes first, so that a wrong discriminator ends the search before it descends.
  if (depth > 1 && !fits(value, node, root, 1)) return false;
  return (
    (node.required ?? []).every((key) => Object.hasOwn(value, key)) &&
    Object.entries(value).every(
      ([key, item]) =>
        (item === null && nullMeansAbsent(node, key, root)) ||
        fits(item, asNode(node.properties?.[key]), root, depth - 1),
    )
  );
}

/** True for a property that may be left out and has no use of its own for null. */
function nullMeansAbsent(parent: JsonSchema, key: string, root: JsonSchema): boolean {
  const property = parent.properties?.[key];
  return property !== undefined && !parent.required?.includes(key) && !fits(null, asNode(property), root, 0);
}

/** The alternatives of a union, however zod wrote it: `anyOf`, `oneOf`, a list of types, or values of mixed type. */
function branchesOf(node: JsonSchema): JsonSchema[] | undefined {
  const { description, default: fallback, ...bare } = node;
  if (Array.isArray(node.type)) return node.type.map((type) => ({ ...bare, type }));
  if (node.enum && !node.type) return node.enum.map((value) => ({ type: typeOf(value), const: value }));
  return node.anyOf ?? node.oneOf;
}

function valuesOf(node: JsonSchema): JsonSchema["enum"] {
  return node.const === undefined ? node.enum : [node.const];
}

function typeOf(value: unknown): JsonSchema["type"] {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  const type = typeof value;
  return type === "string" || type === "number" || type === "boolean" ? type : "object";
}
