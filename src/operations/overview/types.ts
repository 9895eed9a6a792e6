// What the overview says. This file holds only types, so a browser bundle may import it.
import type { Proof } from "../../converge/options.ts";
import type { RunOverview } from "../../runs/overview.ts";
import type { Blocker } from "../../runs/why.ts";

export type Section = "needsYou" | "ready" | "merged" | "working" | "queued" | "ended";

/** Why a row is there. `CAUSES` gives the section of each. */
export type Cause =
  | "question"
  | "approval"
  | "not-merged"
  | "failed"
  | "no-owner"
  | "budget"
  | "paused"
  | "ready"
  | "merged"
  | "working"
  | "waiting"
  | "queued"
  | "finished"
  | "closed"
  | "gone";

export interface Cost {
  usd: number;
  /** Some of the work has no price, so it cost at least this. */
  atLeast: boolean;
}

/** An issue, however many runs have worked on it, or a run. */
export interface OverviewRow {
  /** Unique in the overview, and the same from one reading to the next. */
  key: string;
  title: string;
  /** A folder, or the address of a watched repository. */
  repository: string;
  cause: Cause;
  /** For a person: the question, the error, or what it waits for. Empty if `cause` says it all. */
  reason: string;
  /** When it last changed. ISO 8601. */
  at: string;
  /** The run to act on, and the issue's id in it. A watched issue may have none yet. */
  runId?: string;
  issue?: string;
  /** The issue on its forge. */
  source?: { number: number; url: string };
  /** For a watched issue that has failed or asks: where on the forge a comment has it go on. */
  feedbackUrl?: string;
  /** That of a change which is ready. */
  branch?: string;
  proof?: Proof;
  pull?: { number: number; url: string };
  /** Of all its runs. */
  cost: Cost;
  /** What would help, of that which needs no look at the change. Each is the operation of that name. */
  actions: ("retry" | "resume" | "close")[];
  /** Set if `resume` and `close` are for the whole run, which has work left. */
  run?: Pick<RunOverview, "runId" | "status" | "error" | "file">;
  /** The first few tasks that wait for a decision or an answer. */
  requests?: (Blocker & { nodeId: string })[];
}

/** `merged` and `ended` hold what came after `since`. The others hold all there is. */
export interface Overview extends Record<Section, OverviewRow[]> {
  since: string;
  /** Of all these rows. */
  cost: Cost;
  /** What is wrong with a watcher. */
  notices: string[];
  /** There has been no run and no watcher. */
  isEmpty: boolean;
}

/** A folder of a git repository in which a run or a watcher has worked. */
export interface KnownRepository {
  path: string;
}

/** What a convergence there would get if it were told nothing. */
export interface RepositoryDefaults extends KnownRepository {
  /** The branch that is checked out. */
  branch?: string;
  hasOrigin: boolean;
  checks: string[];
  /** The chain of workers. */
  agents: string[];
  /** All that could be chosen. */
  usableAgents: string[];
  /** Why it would be refused. */
  problem?: string;
}

/** What becomes of a proven change. */
export type Delivery = "branch" | "merge" | "pull";
