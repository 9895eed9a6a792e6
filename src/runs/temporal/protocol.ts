// What crosses the cluster. All of it is kept in histories, so a field may be added, but never changed or removed.
import type { Usage } from "../../agents/contract.ts";
import type { RungFacts } from "../../engine/choose-rung.ts";
import type { RungHealth } from "../../engine/rung-health.ts";
import type { Signature } from "../../records/acts.ts";
import type { RunEvent } from "../../records/events.ts";
import type { Request, Steering } from "../../records/requests.ts";
import type { Attempt, RunRecord, RunSettings, TaskRecord } from "../../records/runs.ts";
import type { QuotaBlock } from "../../seats/ledger.ts";

/** One version of one workflow. */
export interface WorkflowVersion {
  /** From the top of the project, or the kind of a built-in workflow. */
  file: string;
  /** Where its tasks work, from the top of the project. */
  dir: string;
  hash: string;
  /** Only workers that have this version read it, and the queues whose names start with it. */
  queue: string;
}

export type RunRef = Pick<RunRecord, "id" | "tag">;
export type RunHeader = Pick<RunRecord, "id" | "tag" | "name" | "kind" | "origin" | "settings" | "input" | "createdAt">;
/** What a list of runs shows, without reading any history. */
export type Summary = Pick<RunRecord, "status" | "resumesAt" | "error" | "updatedAt">;

export interface Memo {
  run: Omit<RunHeader, "input" | "settings">;
  project: string;
  code: WorkflowVersion;
  summary: Summary;
}

/**
 * A run's log has an entry for each turn of its planner, cut into parts that fit a payload. A position in the log is a
 * count of parts.
 */
export interface Part {
  text: string;
  /** The entry goes on in the next part. */
  more?: boolean;
}

/** The input of one execution. A run has a new one after each continue-as-new, and after `retry-task` reopens it. */
export interface RunStart {
  run: RunHeader;
  code: WorkflowVersion;
  summary: Summary;
  /** How long the log is so far. */
  position: number;
  /** How much of it is known to be in pages. */
  archived: number;
  /** The execution before this one. */
  previous?: string;
  /** The queue of the worker that has the run in memory. */
  planner?: string;
  stamp?: string;
  news: PlannerInput[];
}

export type WorkerRef = NonNullable<Attempt["worker"]>;

/** A task, handed to a worker for one attempt. */
export interface Assignment {
  task: number;
  /** Tells it from the task's other assignments. */
  serial: number;
  queue: string;
  /** Any worker may take it, so it waits until one is free. */
  patient: boolean;
  /** `member` counts among the chain's agents that have a seat, or else among those that have none. */
  rung?: { key: string; member: number; seated: boolean; pardoned?: boolean };
  /** What the run has spent, if it has a budget. */
  spent?: Usage;
}

/** Says which state of which run a worker must know. */
export interface LogPosition {
  run: RunRef;
  code: WorkflowVersion;
  position: number;
}

export type AttemptRequest = LogPosition & Assignment;

/** How an assignment stands. Each report replaces the one before. */
export interface Report {
  worker: WorkerRef;
  attempt?: Attempt;
  notices?: string[];
  /** The last notices of what people told its agent, and how many there have been in all. */
  acts?: { latest: RunEvent[]; count: number };
  /** The last things that the task said it was doing, and how many it has said in all. */
  progress?: { latest: { at: string; text: string }[]; count: number };
  /** The task's worktree is now on this worker's machine. `shared`: the git remote has its files too. */
  worktree?: { shared: boolean };
  /** What the task has begun cannot leave this worker's machine. */
  bound?: boolean;
  boundBecause?: string;
  finished?: Pick<TaskRecord, "outputKey" | "output">;
  /** Why the task has failed for good. */
  broke?: string;
  /** The worker's render has no such task, or no such agent. */
  missing?: boolean;
  promptTokens?: number;
  rung?: { health?: RungHealth; closure?: QuotaBlock };
}

export type RunRequest =
  | Exclude<Request, { kind: "steer" }>
  | ({ kind: "resume"; settings: RunSettings } & Partial<Signature>)
  | { kind: "pause" };

/** `unclaimed`: no worker took it. `silent`: its worker died. `crashed`: the workflow's code ended its process. */
export type Loss = "unclaimed" | "silent" | "recalled" | "crashed";

export type PlannerInput =
  /** `code` takes the place of the run's. */
  | { kind: "request"; id: string; request: RunRequest; code?: WorkflowVersion }
  | { kind: "progress"; task: number; serial: number; report: Report }
  | { kind: "landed"; task: number; serial: number; report?: Report; lost?: Loss; message?: string }
  /** A worker has come, or come back. */
  | { kind: "hello" }
  /** The run must stay on the machine that started it. */
  | { kind: "bound"; worker: WorkerRef; because?: string };

export interface Turn extends LogPosition {
  news: PlannerInput[];
  /** Of the turn before this one. A turn may be taken twice, and only one of the two is in the log. */
  stamp?: string;
  /** The history is long: start no assignment, so that the run can continue as new. */
  hold: boolean;
}

export interface Decisions {
  /** Tells this taking of the turn from any other. */
  stamp?: string;
  /** The assignments to start. */
  errands: Assignment[];
  /** The tasks whose assignments must stop. */
  recall: number[];
  /** Until the next turn, if no news comes first. */
  sleepMs?: number;
  /** Set when it has changed. */
  summary?: Summary;
  ended: boolean;
}

/** The result that carries a part of the log. The entry that it belongs to starts at `position`. */
export interface LogChunk {
  position: number;
  index: number;
  part: Part;
}

/** A seat that a worker holds, for one of a task's agents. */
export interface AvailableSeat
  extends Pick<RungFacts, "key" | "who" | "position" | "closure" | "contextWindow" | "pressure"> {
  member: number;
  queue: string;
  /** How many attempts its pool allows on it at once. */
  room?: number;
}

export interface WorkerSeats {
  worker: WorkerRef;
  offers: AvailableSeat[];
  /** Why it cannot run the other agents, by `member`. */
  lacks: Record<number, string>;
}

/** What one worker can be asked, outside any run's history. */
export interface Questions {
  seats(about: LogPosition & { task: number }): Promise<WorkerSeats>;
  /** Undefined if none of these tasks has an agent at work on this worker. */
  steer(about: { run: RunRef; tasks: number[] } & Steering): Promise<{ refusal?: string } | undefined>;
  transcript(about: { run: RunRef; offset: number }): Promise<{ lines: string; offset: number; more: boolean }>;
}

export interface Activities extends Questions {
  /** `planner` is the queue of the worker that now has the run in memory. */
  plan(turn: Turn): Promise<LogChunk & Decisions & { planner: string }>;
  nextPart(about: { run: RunRef; position: number; index: number }): Promise<LogChunk>;
  attempt(request: AttemptRequest): Promise<Report>;
  /** Puts a stretch of the log into pages. */
  archive(about: { run: RunRef; from: number; to: number }): Promise<void>;
  exists(run: RunRef): Promise<boolean>;
}

export interface Page {
  run: RunRef;
  parts: Part[];
}
