import type { core, ZodType } from "zod";
import { messageOf, orUndefined } from "../../system/errors.ts";
import { parseJson, parseJsonObject } from "../../system/parse-json.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import { findSpans, type Span } from "./json-spans.ts";
import { asNode, dereference } from "./schema-nodes.ts";

export type Answer =
  | { kind: "valid"; raw: unknown; output: unknown }
  | { kind: "mismatch"; raw: unknown; issues: core.$ZodIssue[] }
  | { kind: "garbled" | "cut-off" | "missing" };

/** jsonrepair slows down faster than its input grows, so it gets this many characters of a text and no more. */
const MAX_REPAIRED = 128 * 1024;
/** The answer is asked for at the end, so only this many candidates are tried, counting from there. */
const MAX_CANDIDATES = 1_000;

export async function validate(raw: unknown, schema: ZodType): Promise<Answer> {
  try {
    const result = await schema.safeParseAsync(raw);
    return result.success
      ? { kind: "valid", raw, output: result.data }
      : { kind: "mismatch", raw, issues: result.error.issues };
  } catch (error) {
    // A transform such as `JSON.parse` or `BigInt` refuses a value by throwing, and zod lets that through.
    return { kind: "mismatch", raw, issues: [{ code: "custom", path: [], message: messageOf(error) }] };
  }
}

/** The JSON value in `text` that is meant as the answer, or else what is wrong with it. */
export async function extractJson(text: string, schema: ZodType): Promise<Answer> {
  const whole = parseJsonObject(text);
  if (whole !== undefined && !isEchoOf(schema, whole)) return validate(whole, schema);
  const spans = findSpans(text).slice(-MAX_CANDIDATES);
  const scalar = parseJson(lastLine(text.slice(spans.at(-1)?.end)));
  const scalarAnswer = scalar === undefined ? undefined : await validate(scalar, schema);
  if (scalarAnswer?.kind === "valid") return scalarAnswer;

  const fields = fieldsOf(schema);
  let repairable = MAX_REPAIRED;
  let failure: Answer | undefined;
  for (const span of likelySpans(text, spans, fields).reverse()) {
    // What came before a cut-off answer is an example or a draft, however well it fits.
    if (span.state === "cut-off") return failure ?? { kind: "cut-off" };
    const source = text.slice(span.start, span.end);
    let raw = span.state === "whole" ? parseJson(source) : undefined;
    if (raw === undefined && span.state === "whole" && source.length <= repairable) {
      repairable -= source.length;
      raw = await repair(source);
    }
    if (isEchoOf(schema, raw)) continue;
    const answer: Answer = raw === undefined ? { kind: "garbled" } : await validate(raw, schema);
    // So is what came before a wrong answer.
    if (answer.kind === "valid" || namesField(source, fields)) return answer;
    failure ??= answer;
  }
  return failure ?? scalarAnswer ?? { kind: "missing" };
}

/**
 * Leaves out what is only part of a sentence, such as `{}` or the `[ ]` of a checklist, and what names none of the
 * schema's fields while another span does. A lenient schema would accept either.
 */
function likelySpans(text: string, spans: Span[], fields: string[]): Span[] {
  const sourceOf = (span: Span) => text.slice(span.start, span.end);
  const last = spans.at(-1);
  const endsText = (span: Span) => span === last && lastLine(text.slice(span.end)) === "";
  const filled = spans.filter((span) => !/^.\s*[\]}]$/.test(sourceOf(span)) || endsText(span));
  if (!filled.some((span) => namesField(sourceOf(span), fields))) return filled;
  return filled.filter((span) => namesField(sourceOf(span), fields) || endsText(span));
}

/** The names of the outermost fields of an object, of each object in a union, or of a list's items. */
function fieldsOf(schema: ZodType): string[] {
  const root = jsonSchemaOf(schema);
  return (root.anyOf ?? root.oneOf ?? root.allOf ?? [asNode(root.items ?? root)]).flatMap((node) =>
    Object.keys(dereference(node, root).properties ?? {}),
  );
}

function namesField(source: string, fields: string[]): boolean {
  return fields.some((field) => [`"${field}"`, `'${field}'`, `${field}:`].some((key) => source.includes(key)));
}

/** Models repeat the schema that they were shown, and it fits itself if every field is optional. */
function isEchoOf(schema: ZodType, raw: unknown): boolean {
  if (typeof raw !== "object" || raw === null || !("type" in raw && "properties" in raw)) return false;
  const { properties } = jsonSchemaOf(schema);
  return raw.type === "object" && properties !== undefined && !("properties" in properties);
}

/** The last line that is neither blank nor a closing fence. */
function lastLine(text: string): string {
  const trimmed = text.trimEnd();
  const body = trimmed.endsWith("```") ? trimmed.slice(0, -3).trimEnd() : trimmed;
  return body.slice(body.lastIndexOf("\n") + 1).trim();
}

async function repair(source: string): Promise<unknown> {
  const { jsonrepair } = await import("jsonrepair");
  return orUndefined(() => JSON.parse(jsonrepair(source)));
}
