// From a question's schema and what was typed to the answer. test/live/dashboard/truth.test.ts has it in a browser.
import { expect, test } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "../../src/agents/structured/json-schema.ts";
import { answerFrom, formOf } from "../../src/dashboard/parts/answer-fields.ts";

const answer = (schema, typed) => answerFrom(formOf(jsonSchemaOf(z.object({ field: schema }))), [typed]);

const Tree = z.object({
  name: z.string(),
  get child() {
    return Tree.optional();
  },
});
const Pet = z.discriminatedUnion("is", [
  z.object({ is: z.literal("cat") }),
  z.object({ is: z.literal("dog"), age: z.int() }),
]);

test.each([
  ["text", z.string(), "7", "7"],
  ["a nullable string", z.string().nullable(), "hello", "hello"],
  ["one that is left empty", z.string().nullable(), "", null],
  ["an optional number", z.number().optional(), null, undefined],
  ["one with a default", z.number().default(3), "", undefined],
  ["zero", z.number(), "0", 0],
  ["a nullable enum", z.enum(["a", "b"]).nullable(), "1", "b"],
  ["a union of literals", z.union([z.literal(1), z.literal("x")]), "1", "x"],
  ["a boolean", z.boolean(), "1", false],
  ["a list", z.array(z.number()), ["1", "2"], [1, 2]],
  ["an empty list", z.array(z.string()), null, []],
  ["several of an enum", z.array(z.enum(["a", "b", "c"])), ["2", "0"], ["a", "c"]],
  ["a tuple", z.tuple([z.string(), z.number()]), ["a", "1"], ["a", 1]],
  ["a record", z.record(z.string(), z.number()), [["a", "1"]], { a: 1 }],
  ["an object that was not added", z.object({ a: z.string() }).nullable(), null, null],
  ["an object that holds itself", Tree, ["a", ["b"]], { name: "a", child: { name: "b" } }],
  ["a tagged union", Pet, ["1", null, [null, "3"]], { is: "dog", age: 3 }],
  ["anything, as text", z.unknown(), "hello", "hello"],
  ["anything, as JSON", z.unknown(), "[1]", [1]],
])("%s gives a value that its schema takes", (_, schema, typed, field) => {
  expect(answer(schema, typed)).toEqual({ value: { field } });
  expect(schema.safeParse(field).success).toBe(true);
});

test.each([
  [z.string(), " \n", "Fill in field."],
  [z.number(), null, "Fill in field."],
  [z.array(z.string()), ["a", null], "Fill in field 2."],
  [z.object({ inner: z.string() }), null, "Fill in inner."],
  [Pet, null, "Fill in field."],
  [
    z.record(z.string(), z.string()),
    [
      ["a", "1"],
      ["a", "2"],
    ],
    "field has one name twice.",
  ],
  [z.unknown(), '{"a":', "field starts like JSON, but is not. Correct it."],
])("what is missing or wrong is named (%#)", (schema, typed, problem) => {
  expect(answer(schema, typed)).toEqual({ problem });
});

test("an answer that has no named fields is one field", () => {
  expect(answerFrom(formOf({ type: "string" }), "7")).toEqual({ value: "7" });
});
