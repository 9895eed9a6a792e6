// Turns the JSON Schema of a question into the fields of a form, and what was typed into the answer.
import type { JsonSchema } from "../../agents/structured/json-schema.ts";
import { asNode, dereference } from "../../agents/structured/schema-nodes.ts";
import { parseJson } from "../../system/parse-json.ts";

/** What a field holds: its text, the index of its choice, or what each of its parts holds. Null is untouched. */
export type Typed = string | null | Typed[];

type Control =
  | { kind: "text" | "number" | "time" | "any" }
  | { kind: "choice"; choices: unknown[] }
  /** Holds the indexes of those that are ticked. */
  | { kind: "ticks"; choices: unknown[] }
  /** Parts are made on demand, since a schema may hold itself. */
  | { kind: "object" | "tuple"; parts(): Field[] }
  | { kind: "list" | "record"; item(index: number): Field }
  /** Holds the index of the chosen one, and then what each holds. */
  | { kind: "union"; variants: Field[] };

export type Field = Control & {
  name: string;
  /** What it gives if it is left empty. */
  ifEmpty: "problem" | "nothing" | "null";
  schema: JsonSchema;
};

export const textOf = (typed: Typed | undefined) => (typeof typed === "string" ? typed : "");
export const partsOf = (typed: Typed | undefined) => (Array.isArray(typed) ? typed : []);

export function formOf(schema: unknown): Field {
  const root: JsonSchema = Object(schema);
  return fieldOf("Answer", root, true, root);
}

function fieldOf(name: string, given: JsonSchema, required: boolean, root: JsonSchema): Field {
  const all = alternativesOf(given, root);
  const others = all.filter((each) => each.type !== "null" && each.const !== null);
  const [only = { const: null }, another] = others;
  const schema = { ...(another ? {} : only), ...given };
  const ifEmpty = !required ? "nothing" : others.length < all.length ? "null" : "problem";
  const choices = others.map(choicesOf);
  const control: Control = !another
    ? controlOf(name, only, root)
    : choices.every((some) => some.length > 0)
      ? { kind: "choice", choices: choices.flat() }
      : { kind: "union", variants: others.map((each, at) => fieldOf(variantName(each, at), each, true, root)) };
  return { name, ifEmpty, schema, ...control };
}

function alternativesOf(given: JsonSchema, root: JsonSchema): JsonSchema[] {
  const node = dereference(given, root);
  const listed = node.anyOf ?? node.oneOf;
  if (listed) return listed.flatMap((each) => alternativesOf(each, root));
  return Array.isArray(node.type) ? node.type.map((type) => ({ ...node, type })) : [node];
}

function choicesOf({ enum: listed, const: only, type }: JsonSchema): unknown[] {
  return listed ?? (only !== undefined ? [only] : type === "boolean" ? [true, false] : []);
}

const TYPE_NAMES: Record<string, string> = {
  string: "Text",
  number: "Number",
  integer: "Number",
  array: "List",
  boolean: "Yes or no",
};

/** One of several objects is known by its tag, or else by its fields. */
function variantName({ title, type, properties = {}, const: only }: JsonSchema, at: number): string {
  const tag = Object.values(properties).find((each) => asNode(each).const !== undefined);
  const name = title ?? only ?? (tag && asNode(tag).const) ?? TYPE_NAMES[String(type)];
  return String(name ?? (Object.keys(properties).join(", ") || `Option ${at + 1}`));
}

function controlOf(name: string, node: JsonSchema, root: JsonSchema): Control {
  const { type, properties = {}, required = [], prefixItems } = node;
  const part = (name: string, each: JsonSchema["items"], isRequired = true) =>
    fieldOf(name, asNode(each), isRequired, root);
  const choices = choicesOf(node);
  if (choices.length > 0) return { kind: "choice", choices };
  if (type === "string") return { kind: node.format === "date-time" ? "time" : "text" };
  if (type === "number" || type === "integer") return { kind: "number" };
  if (type === "array") {
    if (prefixItems)
      return { kind: "tuple", parts: () => prefixItems.map((each, at) => part(`${name} ${at + 1}`, each)) };
    const ticks = dereference(asNode(node.items), root).enum;
    return ticks
      ? { kind: "ticks", choices: ticks }
      : { kind: "list", item: (at) => part(`${name} ${at + 1}`, node.items) };
  }
  if (type !== "object") return { kind: "any" };
  const named = Object.entries(properties);
  if (named.length > 0 || !node.additionalProperties)
    return { kind: "object", parts: () => named.map(([key, each]) => part(key, each, required.includes(key))) };
  const pair = () => [part("Name", node.propertyNames ?? { type: "string" }), part("Value", node.additionalProperties)];
  const item = (at: number): Field => ({
    name: `${name} ${at + 1}`,
    ifEmpty: "problem",
    schema: {},
    kind: "tuple",
    parts: pair,
  });
  return { kind: "record", item };
}

/** Nothing is asked of a field that can have only one value. */
export const isFixed = (field: Field) =>
  field.kind === "choice" && field.choices.length === 1 && field.ifEmpty === "problem";

/** The task's own schema has the last word. */
export function answerFrom(form: Field, typed: Typed): { value: unknown } | { problem: string } {
  const problems: string[] = [];
  const value = read(form, typed, problems);
  return problems[0] === undefined ? { value } : { problem: problems[0] };
}

function read(field: Field, typed: Typed | undefined, problems: string[]): unknown {
  const [text, held] = [textOf(typed), partsOf(typed)];
  const refuse = (problem: string) => void problems.push(problem);
  if (field.kind === "choice" && isFixed(field)) return field.choices[0];
  if (isEmpty(field, typed)) {
    if (field.ifEmpty === "problem") return refuse(`Fill in ${field.name}.`);
    return field.ifEmpty === "null" ? null : undefined;
  }
  switch (field.kind) {
    case "text":
      return text;
    case "number":
      return Number(text);
    case "time":
      return new Date(text).toJSON();
    case "any": {
      const value = parseJson(text);
      if (value !== undefined) return value;
      return /^\s*[[{]/.test(text) ? refuse(`${field.name} starts like JSON, but is not. Correct it.`) : text;
    }
    case "choice":
      return field.choices[Number(text)];
    case "ticks":
      return field.choices.filter((_, at) => held.includes(String(at)));
    case "object":
      return Object.fromEntries(field.parts().map((part, at) => [part.name, read(part, held[at], problems)]));
    case "tuple":
      return field.parts().map((part, at) => read(part, held[at], problems));
    case "list":
      return held.map((each, at) => read(field.item(at), each, problems));
    case "record": {
      const pairs = held.map((each, at) => Object(read(field.item(at), each, problems)));
      const record = Object.fromEntries(pairs);
      return Object.keys(record).length === pairs.length ? record : refuse(`${field.name} has one name twice.`);
    }
    case "union": {
      const chosen = Number(held[0]);
      const variant = field.variants[chosen];
      return variant && read({ ...variant, name: field.name }, held[chosen + 1], problems);
    }
  }
}

/** A group that is required is never empty: its parts may be, and a list may have no items. */
function isEmpty({ kind, ifEmpty }: Field, typed: Typed | undefined): boolean {
  if (kind === "union") return textOf(partsOf(typed)[0]) === "";
  if (kind === "object" || kind === "tuple") return ifEmpty !== "problem" && !Array.isArray(typed);
  if (kind === "list" || kind === "record" || kind === "ticks")
    return ifEmpty !== "problem" && partsOf(typed).length === 0;
  return textOf(typed).trim() === "";
}
