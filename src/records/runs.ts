// What is known of a run. These shapes are the format of the store and of Temporal's histories:
// a field may be added, but never changed or removed.

import type { ProcessIdentity } from "../system/processes.ts";
import type { FailureKind, Usage } from "./reports.ts";

export const RUN_STATUSES = [
  "running",
  "waiting-approval",
  "waiting-quota",
  "waiting-timer",
  "paused",
  "finished",
  "failed",
  "cancelled",
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export function hasEnded(status: RunStatus): boolean {
  return status === "finished" || status === "failed" || status === "cancelled";
}

export interface RunError {
  code: string;
  message: string;
  nodeId?: string;
  /** For a spent budget: limits under which the run would go on. */
  resumeWith?: Pick<Budget, "growth">;
  /** The variables whose keys whoever resumes it must have. */
  needsKeys?: string[];
}

/** A value that passed a schema, in the form that `system/codec` writes. */
export interface Validated {
  value: string;
  /** What the schema was given, if that differs. Only this can be checked against an edited schema. */
  raw?: string;
}

/** Limits on a whole run. */
export interface Budget {
  tokens?: number;
  costUsd?: number;
  /** Calls to agents. */
  attempts?: number;
  /** Counted afresh each time that the run starts or resumes. */
  timeMs?: number;
  /** Tasks that outputs add after the run's first generations. Unlike the others, it has a default. */
  growth?: number;
}

export interface RunSettings {
  maxConcurrency?: number;
  budget?: Budget;
  /** It was last started with `--no-wait`. */
  noWait?: boolean;
  /** It goes on only for the tasks whose ids begin so, and then has that status again. */
  detour?: { prefixes: string[]; status: "paused" | "cancelled" | "failed"; error?: RunError };
}

/** All that another process needs in order to resume a run. */
export interface RunOrigin {
  /** Missing for a run that a program started, which only that program can resume. */
  file?: string;
  cwd: string;
  /** Node and its script. */
  executable: string[];
  path?: string;
  seats?: SeatEnvironment;
  /** The address of the Temporal server that has the run. */
  temporal?: string;
}

/** The part of an environment that says whose quota is spent. */
export interface SeatEnvironment {
  /** Where logins and endpoints are. */
  places: Record<string, string>;
  /** A hash of each provider's key, as a seat's id has it. */
  keys: Record<string, string>;
  /** The other folders and base URLs, any of which may turn out to be that of a user's own harness. */
  candidates?: Record<string, string>;
}

export interface Owner extends ProcessIdentity {
  host: string;
}

export interface RunRecord {
  num: number;
  id: string;
  name: string;
  /** What its `<Workflow>` said it is. That of a built-in workflow also says which file to load. */
  kind?: string;
  status: RunStatus;
  /** Marks the run's processes, and its anonymous seats. Unlike the id, it is never used again. */
  tag: string;
  origin: RunOrigin;
  settings: RunSettings;
  input: Validated;
  output?: string;
  error?: RunError;
  resumesAt?: number;
  /** Grows with each new owner. A write counts only under the newest. */
  fence: number;
  owner?: Owner;
  createdAt: number;
  /** Also the owner's heartbeat. */
  updatedAt: number;
}

/** `dropped`: the workflow no longer has this task, and it never ended. */
export type TaskState = "pending" | "running" | "waiting" | "finished" | "skipped" | "failed" | "cancelled" | "dropped";

/** Who made an attempt. One that needs no agent has no seat. */
export interface AgentIdentity {
  engine: string;
  model?: string;
  seat?: string;
}

export function describeAgent({ engine, model, seat }: AgentIdentity): string {
  const name =
    seat === undefined || seat.startsWith(engine) ? (seat ?? engine) : engine === "custom" ? seat : `${engine} ${seat}`;
  return model ? `${name} (${model})` : name;
}

/** Why a rung is not running a task. */
export interface RungNote extends AgentIdentity {
  kind: "blocked" | "out" | "context" | "disabled" | "failed" | "no-worker";
  reason: string;
  until?: number;
}

export type Wait =
  /** `wakeAt` comes before `until` when a long block is due to be probed. */
  | { kind: "waiting-quota"; until: number; wakeAt: number; rungs: RungNote[] }
  /** On a cluster: no live worker holds a seat that could take it. */
  | { kind: "no-worker"; until?: undefined; rungs: RungNote[] }
  | { kind: "retry-backoff"; until: number; reason: string }
  | { kind: "machine-fault"; until: number; reason: string }
  | { kind: "waiting-timer"; until: number }
  | {
      kind: "waiting-approval";
      /** Names this request. It differs once the task asks again, or asks something else. */
      id?: string;
      until?: number;
      wants: "decision" | "answer";
      text: string;
      schema?: unknown;
      onApproval?: OnApproval;
      /** The arguments of the command that answers it, if that is not `smithers answer`. */
      command?: readonly string[];
    };

/** What a plain approval does to a question that allows one: it gives this JSON as the answer, or skips the task. */
export type OnApproval = { suggestion: string } | "skip";

/** What a person said to a task that waited for them. */
export interface Reply {
  approved: boolean;
  note?: string;
  output?: Validated;
  /** When it was taken. */
  at?: number;
  /** The task could not have been approved. */
  needsAnswer?: boolean;
}

/** A loop, a `Parallel`, a branch of one, or anything with a label. */
export interface TaskGroup {
  kind: "sequence" | "parallel" | "loop";
  /** A loop's own. Any other group is known among its siblings by the id of its first task. */
  id: string;
  label?: string;
}

/** One task in one iteration of each loop around it. */
export interface TaskRecord {
  seq: number;
  nodeId: string;
  /** The ids of the loops around it, outermost first, and the iteration of each. */
  loops: readonly string[];
  scope: readonly number[];
  /** Those around it, outermost first. Only people need them. */
  groups?: readonly TaskGroup[];
  label?: string;
  /** What its workflow says it is. */
  kind?: string;
  /** How many outputs, each of a task that the one before added, led to it. Missing if none did. */
  generation?: number;
  state: TaskState;
  outputKey?: string;
  output?: Validated;
  /** Its place among the run's outputs. */
  rank?: number;
  /** Why it failed or was skipped. */
  reason?: string;
  rungs?: RungNote[];
  wait?: Wait;
  /** When it began to wait for a person or a timer. */
  since?: number;
  reply?: Reply;
  attemptCount: number;
  /** Attempts up to this number came before a `retry-task`, and no longer count. */
  forgiven?: number;
  /** Those that count. They are kept in memory only until the task finishes. */
  attempts: readonly Attempt[];
}

export interface LoopRecord {
  id: string;
  loops: readonly string[];
  scope: readonly number[];
  iteration: number;
  /** As a task's. */
  generation?: number;
  /** `checking` is never stored: the loop has moved on in memory, to see whether `until` then holds. */
  state: "pending" | "checking" | "running" | "finished" | "failed";
}

export type Outcome =
  "succeeded" | "interrupted" | "cancelled" | "timeout" | "invalid-output" | "machine-fault" | FailureKind;

/** The end of an attempt's activity, for whoever takes over. */
export interface RecentActivity {
  messages: string[];
  actions: string[];
}

/** What an attempt had done when a limit, an overload or the network cut it short. */
export interface Setback {
  /** `repeated`: it spent something, and got no further than those before it. */
  work: "none" | "repeated" | "new";
  /** It did that work with no session to go on from. */
  afresh?: boolean;
  /** Digests of the tool calls that it finished. */
  calls?: string[];
}

export interface Attempt extends AgentIdentity {
  number: number;
  /** The seat, model and options. */
  rung?: string;
  seatId?: string;
  startedAt: number;
  endedAt?: number;
  outcome?: Outcome;
  error?: string;
  /** It cost a retry. */
  genuine?: boolean;
  refreshRace?: boolean;
  setback?: Setback;
  /** A machine fault that no longer delays its task, nor counts toward failing it. */
  excused?: boolean;
  usage?: Usage;
  sessionId?: string;
  /** Where it worked, if that is a worktree. */
  dir?: string;
  /** On a cluster: the worker that made it, the id of its machine, and the queue that only it reads. */
  worker?: { name: string; machine: string; queue: string };
  passedOver?: RungNote[];
  trail?: RecentActivity;
  /** The last messages that a person sent it. */
  steering?: string[];
  processes?: ProcessIdentity[];
}

export interface TaskAddress {
  nodeId: string;
  iteration: number;
}

export function addressOf({ nodeId, scope }: Pick<TaskRecord, "nodeId" | "scope">): TaskAddress {
  return { nodeId, iteration: scope.at(-1) ?? 0 };
}

export function isoTime(ms: number): string;
export function isoTime(ms: number | undefined): string | undefined;
export function isoTime(ms: number | undefined): string | undefined {
  if (ms === undefined) return undefined;
  const second = Math.floor(ms / 1000);
  // A large run has thousands of times to a second, and `toISOString` is slow.
  if (second !== lastSecond.at) lastSecond = { at: second, text: new Date(second * 1000).toISOString().slice(0, -4) };
  return `${lastSecond.text}${String(Math.floor(ms - second * 1000)).padStart(3, "0")}Z`;
}

let lastSecond = { at: Number.NaN, text: "" };
