import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "../../../src/agents/structured/json-schema.ts";
import { strictSchemaOf } from "../../../src/agents/structured/strict-schema.ts";

/** The rules for which Codex answers `invalid_json_schema`, at every depth. */
function expectStrict(node) {
  for (const keyword of ["oneOf", "allOf", "not", "default", "$schema"]) expect(node).not.toHaveProperty([keyword]);
  expect(node.type ?? node.anyOf ?? node.$ref).toBeDefined();
  if (node.$ref) expect(Object.keys(node)).toEqual(["$ref"]);
  if (node.type === "object") {
    expect(node.additionalProperties).toBe(false);
    expect(node.required).toEqual(Object.keys(node.properties));
  }
  const below = [Object.values({ ...node.properties, ...node.$defs }), node.anyOf ?? [], node.items ?? []];
  for (const child of below.flat()) expectStrict(child);
}

// A case is a schema, what a strict model would write for it, and what the schema should then be given.
const leaf = (schema, values) => values.map((value) => ({ schema, written: value, meant: value }));
const objectOf = (fields) => {
  const pick = (part) => Object.entries(fields).flatMap(([key, f]) => (part in f ? [[key, f[part]]] : []));
  const [shape, written, meant] = ["schema", "written", "meant"].map((part) => Object.fromEntries(pick(part)));
  return { schema: z.object(shape), written, meant };
};
const { object: cases } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      leaf(z.string(), fc.string()),
      leaf(z.int(), fc.integer()),
      leaf(z.boolean(), fc.boolean()),
      leaf(z.enum(["a", "b"]), fc.constantFrom("a", "b")),
      leaf(z.literal(["a", 1]), fc.constantFrom("a", 1)),
    ),
    tie("object"),
    tie("value").map((c) => ({ schema: z.array(c.schema), written: [c.written], meant: [c.meant] })),
    fc.tuple(tie("object"), tie("object")).map(([other, c]) => ({
      schema: z.discriminatedUnion("tag", [
        other.schema.extend({ tag: z.literal("other") }),
        c.schema.extend({ tag: z.literal("this") }),
      ]),
      written: { ...c.written, tag: "this" },
      meant: { ...c.meant, tag: "this" },
    })),
    tie("value").map((c) => ({ ...c, schema: z.union([z.number(), c.schema]) })),
  ),
  field: tie("value").chain((c) =>
    fc.constantFrom(
      c,
      { ...c, schema: c.schema.optional().describe("Maybe.") },
      { schema: c.schema.optional(), written: null },
      { schema: c.schema.default(c.meant), written: null },
      { schema: c.schema.nullable(), written: null, meant: null },
      { schema: c.schema.nullish(), written: null, meant: null },
    ),
  ),
  object: fc.dictionary(fc.constantFrom("a", "b", "type", "properties"), tie("field"), { maxKeys: 3 }).map(objectOf),
}));

describe("strictSchemaOf", () => {
  it("makes a strict schema whose answers restore to what the original accepts", () => {
    fc.assert(
      fc.property(cases, ({ schema, written, meant }) => {
        const { jsonSchema, restore } = strictSchemaOf(schema);
        expectStrict(jsonSchema);
        expect(z.fromJSONSchema(jsonSchema).safeParse(written).error).toBeUndefined();
        expect(restore(written)).toStrictEqual(meant);
        expect(schema.safeParse(meant).error).toBeUndefined();
      }),
      { seed: 13, numRuns: 300 },
    );
  });

  it("follows recursion, at the root and below it", () => {
    const tree = z.object({
      note: z.string().optional(),
      get children() {
        return z.array(tree).optional();
      },
    });
    const written = { note: null, children: [{ note: "leaf", children: null }] };
    const meant = { children: [{ note: "leaf" }] };
    const forest = strictSchemaOf(z.object({ tree }));
    expectStrict(strictSchemaOf(tree).jsonSchema);
    expectStrict(forest.jsonSchema);
    expect(strictSchemaOf(tree).restore(written)).toStrictEqual(meant);
    expect(forest.restore({ tree: written })).toStrictEqual({ tree: meant });
  });

  it("tells apart the objects of a union that has no discriminator", () => {
    const either = z.union([
      z.object({ a: z.string().nullable(), b: z.int() }),
      z.object({ a: z.string().optional() }),
    ]);
    const { restore } = strictSchemaOf(z.object({ list: z.array(either) }));
    expect(restore({ list: [{ a: null, b: 1 }, { a: null }] })).toStrictEqual({ list: [{ a: null, b: 1 }, {}] });
  });

  it("says in words what strict mode has no keyword for", () => {
    const schema = z.object({ name: z.string().min(2).describe("A name.").default("ab") });
    expect(strictSchemaOf(schema).jsonSchema.properties.name.description).toBe('A name. (minLength: 2, default: "ab")');
  });

  it.each([
    ["a record", z.object({ a: z.record(z.string(), z.number()) })],
    ["an open object", z.looseObject({})],
    ["any value", z.object({ a: z.unknown() })],
    ["a tuple", z.object({ a: z.tuple([z.string()]) })],
    ["a list at the root", z.array(z.string())],
    ["a union at the root", z.union([z.object({ a: z.string() }), z.object({})])],
    ["eleven levels", Array.from({ length: 11 }).reduce((inner) => z.object({ inner }), z.string())],
    ["1,001 enum values", z.object({ a: z.enum(Array.from({ length: 1_001 }, (_, n) => `${n}`)) })],
  ])("leaves %s to the prompt", (_, schema) => {
    expect(strictSchemaOf(schema)).toBeUndefined();
  });

  it("converts a schema once", () => {
    const schema = z.object({ a: z.string() });
    expect(strictSchemaOf(schema)).toBe(strictSchemaOf(schema));
    expect(jsonSchemaOf(schema)).toBe(jsonSchemaOf(schema));
  });
});

describe("jsonSchemaOf", () => {
  it("describes what goes into a transform, and a date as text", () => {
    expect(jsonSchemaOf(z.object({ n: z.string().transform(Number), at: z.coerce.date() })).properties).toEqual({
      n: { type: "string" },
      at: { type: "string", format: "date-time" },
    });
  });

  it("keeps the type of a named schema at the root", () => {
    expect(jsonSchemaOf(z.object({}).meta({ id: "Named" })).type).toBe("object");
  });

  it.each([
    ["a custom check", z.custom(() => true)],
    ["a bigint with a default", z.coerce.bigint().default(1n)],
    ["a computed fallback", z.string().catch(({ value }) => String(value))],
    ["a map", z.map(z.string(), z.string())],
  ])("still describes an object that holds %s", (_, field) => {
    const schema = z.object({ field, ok: z.boolean() });
    expect(JSON.stringify(jsonSchemaOf(schema))).toContain('"ok":{"type":"boolean"}');
  });
});
