// What a watcher remembers of an issue. It is hidden in the status comment, so a watcher with an empty store can go on.
// Anyone can read it and any writer can edit it, so it holds no text of the machine's, and a proof counts only if sealed.
import { z } from "zod";
import { PROOFS } from "../converge/options.ts";
import type { Comment, Forge } from "../forge/forge.ts";
import { fingerprint } from "../system/secrets.ts";

const MOST_HEARD = 80;

const count = z.int().min(0);
const commit = z.string().regex(/^[0-9a-f]{40,64}$/);
const spend = z.object({
  costUsd: z.number().min(0),
  tokens: z.number().min(0),
  attempts: count,
  /** An agent reported no price, so the real cost is higher. */
  partlyPriced: z.literal(true).optional(),
});
export type Spend = z.infer<typeof spend>;
export const NOTHING: Spend = { costUsd: 0, tokens: 0, attempts: 0 };

/** The watcher that sees a run through. `store` and `machine` are hashes. */
const claim = z.object({ store: z.string(), machine: z.string(), pid: z.int().min(1), started: z.string() });
export type Claim = z.infer<typeof claim>;

/**
 * Why a run was begun. `prove` is for a head that we have not proven, `land` for ours on a target that has moved since,
 * and `update` for a branch that has to take the target in.
 */
const PURPOSES = ["start", "revise", "repair", "resolve", "prove", "land", "update"] as const;
export type Purpose = (typeof PURPOSES)[number];

const work = z.object({
  purpose: z.enum(PURPOSES),
  /** The tip of the branch when it began, if there was a branch. */
  head: commit.optional(),
  /** A hash of what the issue asked then. */
  digest: z.string().optional(),
  /** The comments that it acts on. */
  notes: z.array(z.string()),
  by: claim,
  /** When a watcher on another machine may take it over. */
  until: z.number(),
  /** As last counted, in this round. */
  spent: spend,
  round: count,
  /** Its run waits for quota or for a higher budget, so to lose it is no crash. */
  parked: z.boolean().optional(),
  /** What the run's own budget lets it spend in all. */
  allowed: spend.partial({ tokens: true }),
  /** A hash of the worker's question, once that is on the issue. */
  asked: z.string().optional(),
  /** Those of `notes` that answer it, until the run has them. */
  answers: z.array(z.string()).optional(),
});
export type Work = z.infer<typeof work>;

const proven = z.object({
  head: commit,
  /** The tip of the target that it was proven with. */
  on: commit,
  digest: z.string().optional(),
  proof: z.enum(PROOFS).optional(),
  changesSource: z.boolean().optional(),
  /** The first few files that only a person merges. */
  automation: z.array(z.string()).optional(),
  minProof: z.enum(PROOFS).optional(),
  seal: z.string(),
});
export type Proven = z.infer<typeof proven>;

export const memoSchema = z.object({
  label: z.string(),
  /** The id of the labelling that was accepted. */
  labelling: z.string(),
  /** For an outsider's issue: a hash of its text as it was then. */
  frozen: z.string().optional(),
  /** An outsider's issue has been closed. Its author can reopen it, so only a fresh label takes it up again. */
  wasClosed: z.boolean().optional(),
  /** When a person last closed it in one of its runs. That holds for this `step`, which is missing once they reopen it. */
  closed: z.object({ run: z.string(), at: z.number(), step: count.optional() }).optional(),
  branch: z.string().regex(/^smithers\/issue-[\da-f-]+$/),
  pull: z.int().min(1).optional(),
  /** The number of the run at work, or of the next one. */
  step: count,
  work: work.optional(),
  /** Runs that lost their process or their store since a task last ended. */
  crashes: z.object({ count, at: z.number(), progress: count }).optional(),
  proven: proven.optional(),
  /** The heads whose red CI was given to a worker. `over`: that run ended, and CI is no better for it. */
  repairs: z.array(z.object({ head: commit, over: z.boolean().optional() })),
  /** Hashes of the jobs that failed on this head while they failed on the target too. */
  inherited: z.object({ head: commit, jobs: z.array(z.string()) }).optional(),
  /** Feedback from this time on was given to a round at this head. While the head is the same, no commit has met it. */
  revised: z.object({ head: commit, since: z.number() }).optional(),
  questions: count,
  /** `base` is set if no agent was called, so that a new commit on the target is reason to try again. */
  failed: z.object({ reason: z.string(), head: commit.optional(), base: commit.optional() }).optional(),
  /** What the forge said to the last merge, and a hash of what might change its mind. */
  unmerged: z
    .object({
      kind: z.enum(["refused", "queued", "behind", "not-yet"]),
      reason: z.string(),
      stamp: z.string(),
      on: commit,
      at: z.number(),
    })
    .optional(),
  /** The newest comments that have been acted on, and the time before which all have. */
  heard: z.object({ ids: z.array(z.tuple([z.string(), z.number()])), until: z.number() }),
  spent: spend,
  today: z.object({ day: z.string(), spent: spend }).optional(),
});
export type Memo = z.infer<typeof memoSchema>;

export const STATUS_KEY = "status";
export const QUESTION_KEY = "question-";

export const hiddenIn = (comments: readonly Comment[]) =>
  comments.find(({ mark }) => mark?.key === STATUS_KEY)?.mark?.data;

/** The same in every store, so that a crash or a second watcher starts nothing twice. */
export function runIdOf(
  repository: string,
  issue: number,
  { labelling, step }: Pick<Memo, "labelling" | "step">,
): string {
  return `issue-${issue}-${step}-${fingerprint(`${repository} ${labelling}`).slice(0, 6)}`;
}

/** It takes the token to make, and fits no other issue or repository. */
export function sealOf(forge: Pick<Forge, "url" | "sign">, issue: number, proof: Omit<Proven, "seal">): string {
  const { head, on, digest, proof: strength, changesSource, automation, minProof } = proof;
  return fingerprint(
    forge.sign(JSON.stringify([forge.url, issue, head, on, digest, strength, changesSource, automation, minProof])),
  );
}

/** A comment, by a short id that is unique among those of the issue and of its pull request. */
export interface Said {
  key: string;
  createdAt: number;
}

export function isHeard({ heard }: Memo, { key, createdAt }: Said): boolean {
  return createdAt <= heard.until || heard.ids.some(([id]) => id === key);
}

export function withHeard({ ids, until }: Memo["heard"], said: readonly Said[]): Memo["heard"] {
  const all = [...new Map([...ids, ...said.map(({ key, createdAt }) => [key, createdAt] as const)])];
  all.sort(([, a], [, b]) => a - b);
  const dropped = all.splice(0, Math.max(0, all.length - MOST_HEARD));
  return { ids: all, until: Math.max(until, dropped.at(-1)?.[1] ?? 0) };
}
