import { z } from "zod";
import type { Section } from "../architecture/sections.ts";
import type { Contradiction } from "../trace/evidence.ts";

/** Something that the reviewer is shown, and may quote. */
export interface ReviewInput {
  /** Unique in a request, such as `check-1` or `trace`. */
  id: string;
  title: string;
  /** What comes from the worker cannot carry a passing verdict. */
  from: "supervisor" | "worker";
  text: string;
}

/** An edit to a test or to what a check runs, which stands only if the reviewer approves it by name. */
export interface GuardedEdit {
  path: string;
  /** What the supervisor saw: "With the base's version of this file, `npm test` fails." */
  reason: string;
}

export interface ReviewRequest {
  /** `byAuthor`: the change's own author wrote it, as with a commit's message. */
  issue: { title: string; body: string; byAuthor?: boolean };
  /** The statements to judge. */
  constraints: readonly { id: string; text: string }[];
  /** The git tree under review. The verdicts hold for it alone. */
  tree: string;
  /** The whole change, as `git diff` prints it from the base to `tree`. */
  diff: string;
  /** A repository that holds `tree`. The reviewer then gets a throwaway copy of the files to read and quote. */
  repository?: string;
  /** It holds what a worker must not read, so the reviewer's transcripts are thrown away too. */
  confidential?: boolean;
  evidence?: readonly ReviewInput[];
  contradictions?: readonly Contradiction[];
  edits?: readonly GuardedEdit[];
  sections?: readonly Section[];
  /** The issue's last review. With `diff`, from that review's tree to this one, only what changed is reviewed. */
  previous?: { review: Review; diff?: string };
}

const citationSchema = z.object({
  /** An input's id, `diff:<path>`, `file:<path>` or `doc:<section id>`. */
  source: z.string(),
  quote: z.string(),
  /** Whether the source holds the quote. Set by code. */
  verified: z.boolean(),
});
export type Citation = z.infer<typeof citationSchema>;

const grounds = { reason: z.string(), citations: z.array(citationSchema) };

const verdictSchema = z.object({ constraint: z.string(), pass: z.boolean(), ...grounds });
export type Verdict = z.infer<typeof verdictSchema>;

const editRulingSchema = z.object({ path: z.string(), approved: z.boolean(), ...grounds });

const findingSchema = z.object({
  /** `F1`, `F2` and so on, the same in every round. */
  id: z.string(),
  /** Only a serious finding that is open blocks. */
  severity: z.enum(["serious", "minor"]),
  status: z.enum(["open", "resolved"]),
  title: z.string(),
  path: z.string().optional(),
  ...grounds,
});
export type Finding = z.infer<typeof findingSchema>;

export const blocks = ({ status, severity }: Finding) => status === "open" && severity === "serious";

/** The output of a review task. */
export const reviewSchema = z.object({
  tree: z.string(),
  /** Every verdict passes, every guarded edit is approved, and no serious finding is open. */
  approved: z.boolean(),
  /** One for each constraint of the request, in its order. */
  verdicts: z.array(verdictSchema),
  /** One for each guarded edit of the request. */
  edits: z.array(editRulingSchema),
  /** All of the issue's findings so far, resolved ones included. */
  findings: z.array(findingSchema),
  /** How many requests the diff was spread over. */
  parts: z.number(),
  /** Why there was no review, if there was none. */
  error: z.string().optional(),
});
export type Review = z.infer<typeof reviewSchema>;
