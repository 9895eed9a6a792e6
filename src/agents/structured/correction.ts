import { prettifyError, type ZodType } from "zod";
import { clip } from "../../system/clip.ts";
import type { Answer } from "./extract-json.ts";
import { jsonSchemaOf } from "./json-schema.ts";

export type WrongAnswer = Exclude<Answer, { kind: "valid" }>;

const MAX_ISSUES = 20;
const MAX_PROBLEM_LENGTH = 4_000;
const MAX_QUOTED_LENGTH = 48_000;

const PROBLEMS = {
  missing: "It holds no JSON.",
  garbled: "Its JSON has a syntax error.",
  "cut-off": "Its JSON is cut off before the end.",
};

/** What is wrong with an answer, for the model and the user alike. */
export function describeProblem(answer: WrongAnswer): string {
  if (answer.kind !== "mismatch") return PROBLEMS[answer.kind];
  const more = answer.issues.length - MAX_ISSUES;
  const listed = clip(prettifyError({ issues: answer.issues.slice(0, MAX_ISSUES) }), MAX_PROBLEM_LENGTH);
  return more > 0 ? `${listed}\n… and ${more} more` : listed;
}

/** Asks for the answer again. An agent that cannot remember it is shown `previous`, but never the task. */
export function correctionPrompt(answer: WrongAnswer, schema: ZodType, previous?: string): string {
  return [
    "Your previous answer could not be used. The work itself is done: do not redo it, and change no files.",
    previous && `<previous-answer>\n${clip(previous, MAX_QUOTED_LENGTH)}\n</previous-answer>`,
    `What is wrong with the answer:\n${describeProblem(answer)}`,
    "Reply with only the corrected answer, as JSON that fits this JSON Schema:",
    JSON.stringify(jsonSchemaOf(schema)),
  ]
    .filter(Boolean)
    .join("\n\n");
}
