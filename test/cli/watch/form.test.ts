import { expect, test } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "../../../src/agents/structured/json-schema.ts";
import { Form } from "../../../src/cli/watch/form.ts";

const formFor = (schema) => new Form({ task: 7 }, { wants: "answer", schema: schema && jsonSchemaOf(schema) });
const fill = (form, ...lines) => lines.map((line) => form.enter(line)).at(-1);

test.each([
  ["y", { approved: true, note: undefined }],
  [" YES ", { approved: true, note: undefined }],
  ["no, not on a Friday", { approved: false, note: "not on a Friday" }],
])("the decision %j", (line, decision) => {
  expect(new Form({ task: 7 }, { wants: "decision" }).enter(line).request).toMatchObject({
    kind: "decide",
    task: 7,
    ...decision,
  });
});

test("nothing but a yes or a no decides", () => {
  const form = new Form(7, { wants: "decision" });
  expect(["", "yellow", "npm test", "constructor"].map((line) => form.enter(line).kind)).toEqual([
    "more",
    "unclear",
    "unclear",
    "unclear",
  ]);
});

test.each([
  [z.string(), "text", "007", "007"],
  [z.string(), "text", "no", "no"],
  [z.number(), "number", "1.5", 1.5],
  [z.int(), "whole number", "3", 3],
  [z.boolean(), "y/n", "N", false],
  [z.enum(["beta", "Stable"]), "beta | Stable", "stable", "Stable"],
  [z.string().nullable(), "text | null", "null", null],
  [z.string().nullable(), "text | null", "12", "12"],
  [z.array(z.string()), "JSON list", '["a"]', ["a"]],
  [z.object({ a: z.number() }), "JSON object", '{"a":1}', { a: 1 }],
  [z.string().default("x"), "text, optional", "", undefined],
])("a field is typed as its schema suggests (%#)", (schema, kind, line, value) => {
  const form = formFor(z.object({ field: schema }));
  expect(form.label).toBe(`field (${kind})`);
  expect(form.enter(line).request).toEqual({
    kind: "answer",
    task: 7,
    value: { field: value },
    by: expect.any(String),
    at: expect.any(String),
  });
});

test("a value of the wrong kind is asked for again, and earlier fields are kept", () => {
  const form = formFor(z.object({ name: z.string(), count: z.number() }));
  expect(fill(form, "", "Ada", "many")).toEqual({ kind: "unclear", problem: "That does not fit count (number)." });
  expect(form.enter("2").request.value).toEqual({ name: "Ada", count: 2 });
  expect(form.label).toBe("name (text)");
});

test("the whole answer may be given as JSON, or denied", () => {
  const form = formFor(z.object({ name: z.string(), count: z.number() }));
  expect(form.enter('{"name":"Ada","count":2}').request.value).toEqual({ name: "Ada", count: 2 });
  expect(fill(form, "Ada", "/deny no idea").request).toMatchObject({
    kind: "decide",
    approved: false,
    note: "no idea",
  });
});

test("a schema with no fields takes one value", () => {
  expect(formFor(z.record(z.string(), z.number())).enter('{"a":1}').request.value).toEqual({ a: 1 });
});
