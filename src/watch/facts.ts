// What a pass knows of one issue, and the steps that it can take. `decide` goes from the one to the other.
import type { Proof } from "../converge/options.ts";
import type { Ci, Job, Pull } from "../forge/forge.ts";
import type { RunStatus } from "../records/runs.ts";
import type { Allowance } from "./budget.ts";
import type { Memo, Purpose, Said, Spend } from "./memo.ts";
import type { Limits } from "./options.ts";

export interface Facts {
  now: number;
  /** With what its run has spent so far. */
  memo?: Memo;
  isOpen: boolean;
  /** Missing if the issue does not have the label. */
  labelling?: { id: string; login: string; byWriter: boolean };
  /** Of an outsider's issue. `changed`: its text is not what was labelled, and we do not have what was. */
  frozen?: "kept" | "changed";
  /** A hash of what the issue asks. Ticks and spacing do not count. */
  digest?: string;
  /** Why it cannot begin yet. */
  dependencies?: { state: "waiting" | "blocked"; reason: string };
  /** What writers have said and nothing has acted on yet. */
  notes: Said[];
  /** The writers whose feedback since `memo.revised` stands: they have not approved since, nor withdrawn it. */
  objectors?: string[];
  /** That of `memo.work`, if this store has it. */
  run?: RunFacts;
  /** Whose `memo.work` is. `abandoned`: another watcher's, which is dead or has let its time run out. */
  claim?: "ours" | "theirs" | "abandoned";
  /** The branch that pull requests are for, and its tip. */
  target: { name: string; tip: string };
  /** The tip of the branch, if there is one. */
  head?: string;
  pull?: PullFacts;
  /** Whether fewer runs are at work than may be. */
  hasSlot: boolean;
  allowance?: Allowance;
  /** Another issue that is being proven on the target, in order to be merged next. */
  landing?: number;
}

export interface RunFacts {
  status: RunStatus;
  hasProcess: boolean;
  /** Its wait is over, or may be. */
  isDue: boolean;
  resumesAt?: number;
  /** How many of its tasks have ended. */
  progress: number;
  round: number;
  spent: Spend;
  converged: boolean;
  /** Why it has not converged. */
  reason: string;
  /** Why it is paused, unless a person did that. */
  pausedBy?: "budget" | "error";
  /** What the worker asks, and a hash of that. */
  question?: { text: string; key: string };
}

export interface PullFacts extends Pick<Pull, "number" | "state" | "draft" | "head" | "target"> {
  /** By git's own merge with the target. */
  conflicts: boolean;
  /** The target's tip is in its history. */
  isUpToDate: boolean;
  /** `memo.proven` is as we wrote it. */
  isSealed: boolean;
  ci?: Ci;
  /** When CI was first seen with the jobs that it has now. */
  ciSince: number;
  /** Read only if `ci` is red. */
  targetCi?: Ci;
  /** A hash of what a forge's rules look at. */
  stamp: string;
  /** When this process last asked the forge to merge it as it is. */
  triedAt?: number;
}

export interface Rules {
  merge: boolean;
  minProof?: Proof;
  ciQuietMs: number;
}

export const STATES = [
  "ignored",
  "queued",
  "working",
  "waiting",
  "question",
  "paused",
  "ready",
  "blocked",
  "failed",
  "merged",
  "stopped",
] as const;
/**
 * `waiting` is for CI, the forge or another issue. `paused` is for quota or a budget. `ready` is for a person to merge,
 * and `blocked` for a person to do what the detail says.
 */
export type State = (typeof STATES)[number];

export interface Standing {
  state: State;
  detail: string;
}

export type Step =
  /** Nothing can be done now. `againAt`: when that may change by itself. */
  | ({ kind: "rest"; againAt?: number } & Standing)
  /** Takes the issue on, for the first time or under a fresh label. */
  | { kind: "accept" }
  | { kind: "begin"; purpose: Purpose; allowed: Limits; jobs?: Job[] }
  | { kind: "resume"; allowed: Limits; crashed: boolean }
  /** Cancels the run, if there is one, and forgets it. */
  | { kind: "drop"; crashed: boolean }
  | { kind: "ask" }
  /** Gives these comments to the run that asked. */
  | { kind: "answer"; notes: string[] }
  /** Notes that these jobs fail on the target too. */
  | { kind: "excuse"; head: string; jobs: string[] }
  /** Pushes, opens or edits the pull request, and replies. */
  | { kind: "publish" }
  | { kind: "fail"; reason: string }
  | { kind: "merge"; commit: string };

export const rest = (state: State, detail: string, againAt?: number): Step => ({
  kind: "rest",
  state,
  detail,
  againAt,
});
