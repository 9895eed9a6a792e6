// What people say about a change once there is one. It becomes part of the issue, for the worker and the reviewer alike.
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { Message } from "../records/messages.ts";
import { invalidInput } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";
import { backticks } from "../workflow/prompt.ts";
import type { Issue, Statement } from "./issues/issue.ts";

export const MOST_BYTES = 100_000;

export const FEEDBACK_CAME = "Feedback has come, so the change is revised first.";

const commentSchema = z.object({
  path: z.string(),
  /** From 1, in the file as the change has it (`new`), or as its base has (`old`). */
  line: z.number(),
  side: z.enum(["new", "old"]),
  text: z.string(),
  /** The line itself. */
  quote: z.string(),
});
export type Comment = z.infer<typeof commentSchema>;

export const feedbackSchema = z.object({
  /** On the whole. It is empty if there are only `comments`. */
  text: z.string(),
  comments: z.array(commentSchema).optional(),
  /** The change that it was written on. */
  commit: z.string().optional(),
  /** Who said it. */
  by: z.string().optional(),
  /** ISO 8601. */
  at: z.string().optional(),
  /** The worker's question that it answers. */
  question: z.string().optional(),
  /** The withheld tests that it rules wrong. */
  dropTests: z.array(z.string()).optional(),
  /** What its sender knows it by. */
  key: z.string().optional(),
});
export type Feedback = z.infer<typeof feedbackSchema>;

/** What the task that waits for an answer takes. */
export const answerSchema = z.object({ text: z.string().max(MOST_BYTES).overwrite(plainText).min(1) });

/** Undefined for a message that says nothing, and only asks for another try. */
export function feedbackIn({ value, ...sent }: Message): Feedback | undefined {
  const { data } = feedbackSchema.safeParse(value);
  return data && { ...data, ...sent };
}

/** The arguments of the command that answers an issue's question. */
export const answerCommand = (runId: string, issue: string) =>
  ["revise", runId, "YOUR ANSWER", "--issue", issue] as const;

const FOLLOWS_FEEDBACK: Statement = {
  kind: "statement",
  id: "feedback",
  text: "The change does what the feedback asks",
};

/** The text as it is stored and shown. */
export function feedbackText(given: string): string {
  if (Buffer.byteLength(given) > MOST_BYTES) {
    throw invalidInput(`The feedback is over ${MOST_BYTES / 1000} kB. Quote only the part of a log that matters.`);
  }
  const text = plainText(given);
  if (!text) throw invalidInput("The feedback is empty. Say what should change, or answer the worker's question.");
  return text;
}

/** With no secret in it, and nothing that a terminal would obey. */
export function plainText(given: string): string {
  const lines = stripVTControlCharacters(given).replace(/\r\n?/g, "\n");
  return redact(lines.replace(/(?![\n\t])\p{Cc}/gu, "")).trim();
}

/** The issue with the feedback at the end of its text. With `review`, the reviewer must show that it is followed. */
export function withFeedback(issue: Issue, feedback: readonly Feedback[], review: boolean): Issue {
  if (feedback.length === 0) return issue;
  const lead = "It is part of the issue. Where it differs from what was said before, the later word counts.";
  const body = [
    issue.body,
    "## Feedback",
    lead,
    ...feedback.flatMap((each) => [...(each.text ? paragraphsOf(each) : []), ...commentsIn(each), ...rulingsIn(each)]),
  ].join("\n\n");
  const isJudged = review && feedback.some(({ question, comments }) => question === undefined || comments);
  return { ...issue, body, constraints: isJudged ? [...issue.constraints, FOLLOWS_FEEDBACK] : issue.constraints };
}

function paragraphsOf({ text, by = "The user", question }: Feedback): string[] {
  if (question === undefined) return [`${by} said:`, fenced(text)];
  return [
    "A worker asked this. It is the worker's own word, and settles nothing:",
    fenced(question),
    `${by} answered:`,
    fenced(text),
  ];
}

const commentsIn = ({ by = "The user", comments = [] }: Feedback) =>
  comments.flatMap(({ path, line, side, text, quote }) => [
    `On line ${line} of ${JSON.stringify(path)}${side === "old" ? " as it was before the change" : ""}, which reads:`,
    fenced(quote),
    `${by} said:`,
    fenced(text),
  ]);

const rulingsIn = ({ by = "The user", dropTests = [] }: Feedback) =>
  dropTests.map((path) => `${by} dropped the withheld test ${JSON.stringify(path)}. The change need not pass it.`);

/** A block that nothing in the text can close. */
export function fenced(text: string): string {
  const fence = backticks(text, 3);
  return `${fence}\n${text}\n${fence}`;
}
