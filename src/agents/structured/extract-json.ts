import type { core, ZodType } from "zod";
import { jsonSchemaOf } from "./json-schema.ts";
import { findSpans, type Span } from "./json-spans.ts";

export type Answer =
  | { kind: "valid"; raw: unknown; output: unknown }
  | { kind: "mismatch"; raw: unknown; issues: core.$ZodIssue[] }
  | { kind: "garbled" | "cut-off" | "missing" };

/** jsonrepair slows down faster than its input grows, so it gets this many characters of a text and no more. */
const MAX_REPAIRED = 128 * 1024;
/** The answer is asked for at the end, so only this many candidates are tried, counting from there. */
const MAX_CANDIDATES = 1_000;

export function validate(raw: unknown, schema: ZodType): Answer {
  const result = schema.safeParse(raw);
  return result.success
    ? { kind: "valid", raw, output: result.data }
    : { kind: "mismatch", raw, issues: result.error.issues };
}

/** The last JSON value in `text` that fits `schema`, or else what is wrong with the one most likely meant as the answer. */
export async function extractJson(text: string, schema: ZodType): Promise<Answer> {
  const spans = findSpans(text).slice(-MAX_CANDIDATES);
  const scalar = parse(lastLine(text.slice(spans.at(-1)?.end)));
  const scalarAnswer = scalar === undefined ? undefined : validate(scalar, schema);
  if (scalarAnswer?.kind === "valid") return scalarAnswer;

  let repairable = MAX_REPAIRED;
  let failure: Answer | undefined;
  for (const span of likelySpans(text, spans, schema).reverse()) {
    // What came before a cut-off answer is an example or a draft, however well it fits.
    if (span.state === "cut-off") return failure ?? { kind: "cut-off" };
    const source = text.slice(span.start, span.end);
    let raw = span.state === "whole" ? parse(source) : undefined;
    if (raw === undefined && span.state === "whole" && source.length <= repairable) {
      repairable -= source.length;
      raw = await repair(source);
    }
    if (isEchoOf(schema, raw)) continue;
    const answer: Answer = raw === undefined ? { kind: "garbled" } : validate(raw, schema);
    if (answer.kind === "valid") return answer;
    failure ??= answer;
  }
  return failure ?? scalarAnswer ?? { kind: "missing" };
}

/**
 * Leaves out what is only part of a sentence, such as `{}` or the `[ ]` of a checklist, and what names none of the
 * schema's fields while another span does. A lenient schema would accept either.
 */
function likelySpans(text: string, spans: Span[], schema: ZodType): Span[] {
  const sourceOf = (span: Span) => text.slice(span.start, span.end);
  const last = spans.at(-1);
  const endsText = (span: Span) => span === last && lastLine(text.slice(span.end)) === "";
  const filled = spans.filter((span) => !/^.\s*[\]}]$/.test(sourceOf(span)) || endsText(span));
  if (filled.length < 2) return filled;
  const fields = Object.keys(jsonSchemaOf(schema).properties ?? {});
  const namesField = (span: Span) => fields.some((field) => sourceOf(span).includes(field));
  if (!filled.some(namesField)) return filled;
  return filled.filter((span) => namesField(span) || endsText(span));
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

function parse(source: string): unknown {
  try {
    return source ? JSON.parse(source) : undefined;
  } catch {
    return undefined;
  }
}

async function repair(source: string): Promise<unknown> {
  const { jsonrepair } = await import("jsonrepair");
  try {
    return JSON.parse(jsonrepair(source));
  } catch {
    return undefined;
  }
}
