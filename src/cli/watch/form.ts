// The reply to one task that waits for a person, put together from the lines that they type.

import type { JsonSchema } from "../../agents/structured/json-schema.ts";
import { asNode, dereference } from "../../agents/structured/schema-nodes.ts";
import type { Request } from "../../records/requests.ts";
import type { Wait } from "../../records/runs.ts";
import { type Asked, decision } from "../../runs/requests.ts";
import { sign } from "../../runs/signature.ts";
import { parseJson } from "../../system/parse-json.ts";
import { listed } from "../../system/wording.ts";

export type Question = Extract<Wait, { kind: "waiting-approval" }>;
export type FormResult = { kind: "reply"; request: Request } | { kind: "more" } | { kind: "unclear"; problem: string };

interface Field {
  /** Missing if the answer is not an object with named fields. */
  name?: string;
  schema: JsonSchema;
  optional: boolean;
}

export class Form {
  readonly #fields: Field[];
  /** One for each field so far. */
  #values: unknown[] = [];

  /** `approvable`: an answer may be replaced by a plain approval, which takes the task's suggestion if it has one. */
  constructor(
    private readonly asked: Asked,
    question: Question,
    private readonly approvable = false,
  ) {
    this.#fields = question.wants === "answer" ? fieldsOf(Object(question.schema)) : [];
  }

  get label(): string {
    const field = this.#fields[this.#values.length];
    if (!field) return "Approve? (y/n)";
    return `${field.name ?? "Answer"} (${[kindOf(field.schema), field.optional && "optional"].filter(Boolean).join(", ")})`;
  }

  get hint(): string {
    const field = this.#fields[this.#values.length];
    if (!field) return "Type y or n, a note if you like, and Enter.";
    const place = this.#fields.length > 1 && `field ${this.#values.length + 1} of ${this.#fields.length}`;
    const others = [
      field.name !== undefined && this.#values.length === 0 && "the whole answer as JSON",
      this.approvable && "/approve",
      "/deny",
    ];
    return [place, field.schema.description, `or type ${others.filter(Boolean).join(", or ")}`]
      .filter(Boolean)
      .join(" · ");
  }

  enter(typed: string): FormResult {
    const line = typed.trim();
    const field = this.#fields[this.#values.length];
    const [, word = "", note] = /^(\S*?)[,:.]?(?:\s+(.+))?$/s.exec(line) ?? [];
    const approved = field ? COMMANDS.get(word) : (yesOrNo(word) ?? COMMANDS.get(word));
    if (approved !== undefined) return this.#reply(decision(this.asked, approved, note));
    if (!field) return line === "" ? { kind: "more" } : { kind: "unclear", problem: "That is neither y nor n." };

    const whole = this.#values.length === 0 && line.startsWith("{") ? parseJson(line) : undefined;
    if (whole !== undefined && this.#isWhole(whole, field)) return this.#answer(whole);
    if (line === "" && !field.optional) return { kind: "more" };
    const value = line === "" ? undefined : valueFor(field.schema, line);
    if (line !== "" && value === undefined) {
      return { kind: "unclear", problem: `That does not fit ${field.name ?? "the answer"} (${kindOf(field.schema)}).` };
    }
    if (this.#values.push(value) < this.#fields.length) return { kind: "more" };
    if (field.name === undefined) return this.#answer(value);
    return this.#answer(Object.fromEntries(this.#fields.map(({ name }, at) => [name, this.#values[at]])));
  }

  /** An object typed at a first field that itself takes one is that field's value, unless it names the field. */
  #isWhole(object: unknown, { name, schema }: Field): boolean {
    return name !== undefined && (name in Object(object) || !typesOf(schema).includes("object"));
  }

  #answer(value: unknown): FormResult {
    return this.#reply({ kind: "answer", ...this.asked, value, ...sign() });
  }

  /** If the reply is refused, the form starts again. */
  #reply(request: Request): FormResult {
    this.#values = [];
    return { kind: "reply", request };
  }
}

const COMMANDS = new Map([
  ["/approve", true],
  ["/deny", false],
]);

function yesOrNo(word: string): boolean | undefined {
  return /^(y|yes|true)$/i.test(word) ? true : /^(n|no|false)$/i.test(word) ? false : undefined;
}

function fieldsOf(root: JsonSchema): Field[] {
  const fields = Object.entries(root.properties ?? {}).map(([name, schema]) => ({
    name,
    schema: dereference(asNode(schema), root),
    optional: !root.required?.includes(name),
  }));
  return fields.length > 0 ? fields : [{ schema: root, optional: false }];
}

const optionsOf = (schema: JsonSchema): JsonSchema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(optionsOf) ?? [schema];
const typesOf = (schema: JsonSchema) => optionsOf(schema).flatMap(({ type = "any" }) => type);
const choicesOf = (schema: JsonSchema) => schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);

const TYPE_WORDS: Record<string, string> = {
  string: "text",
  number: "number",
  integer: "whole number",
  boolean: "y/n",
  null: "null",
  array: "JSON list",
  object: "JSON object",
};

function kindOf(schema: JsonSchema): string {
  const words = optionsOf(schema).flatMap(
    (option) => choicesOf(option)?.map(String) ?? typesOf(option).map((type) => TYPE_WORDS[type] ?? "JSON"),
  );
  return words.length > 8 ? listed(words, 8) : [...new Set(words)].join(" | ");
}

/** Undefined if the line cannot be such a value. The task's own schema has the last word on the rest. */
function valueFor(schema: JsonSchema, line: string): unknown {
  const json = parseJson(line);
  const readings = optionsOf(schema).flatMap((option): unknown[] => {
    const choices = choicesOf(option);
    if (choices) return [false, true].map((anyCase) => choices.find((choice) => same(choice, line, anyCase)));
    return typesOf(option).map((type) => {
      if (type === "string") return line;
      if (type === "boolean") return yesOrNo(line);
      if (type === "any") return json === undefined ? line : json;
      return typeOfJson(json) === (type === "integer" ? "number" : type) ? json : undefined;
    });
  });
  // Where text is one of several possibilities, `null` and `7` mean what they do in JSON.
  const found = readings.filter((reading) => reading !== undefined);
  return found.length > 1 && found.some((reading) => reading === json) ? json : found[0];
}

const same = (choice: unknown, line: string, anyCase: boolean) =>
  anyCase ? String(choice).toLowerCase() === line.toLowerCase() : String(choice) === line;

const typeOfJson = (value: unknown) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
