// The entries of a run's log: what one turn of its planner changed.
import { gunzipSync, gzipSync } from "node:zlib";
import type { Halt, Recorder } from "../../engine/run-context.ts";
import type { SizeLimit } from "../../engine/values.ts";
import type { EventBody, RunEvent } from "../../records/events.ts";
import {
  type Attempt,
  isoTime,
  type LoopRecord,
  type RungNote,
  type RunRecord,
  type TaskRecord,
} from "../../records/runs.ts";
import { redactAttempt, redactError, redactEvent, redactTask } from "../../store/redaction.ts";
import { keyOfLoop } from "../../store/tasks.ts";
import type { WorktreeSpec } from "../../workflow/tree.ts";
import type { Assignment, Part, Report, WorkerRef } from "./protocol.ts";

const LONGEST_PART = 1_000_000;

/** Temporal takes 2 MiB, and the rest of a report needs room too. */
export const PAYLOAD_LIMIT: SizeLimit = {
  fits: (text, beside = "") => Buffer.byteLength(JSON.stringify(text + beside)) <= 2_000_000,
  name: "2 MB, the most that a Temporal payload holds",
};

/** An assignment that has not ended. */
export interface ActiveAssignment extends Pick<Assignment, "serial" | "rung"> {
  /** Missing while any worker may take it. */
  machine?: string;
  /** The path of its worktree, and whether that is known to be on `machine`. */
  site?: { spec: WorktreeSpec; arrived: boolean };
  passedOver?: RungNote[];
  /** The number of its attempt, once that is reported. */
  attempt?: number;
  /** How many of its acts are in the log. */
  acts?: number;
  /** How much of its progress is in the log. */
  progress?: number;
}

/** Where a worktree's newest files are. */
export interface WorktreeLocation {
  spec: WorktreeSpec;
  worker: WorkerRef;
  version: number;
  /** The git remote has them too. */
  shared: boolean;
}

export interface Mode {
  /** Grows with each resume or retry, after which rungs get a new chance. */
  epoch: number;
  resumedAt: number;
  halt?: Halt;
  stopped?: boolean;
  /** It can only wait. */
  stalled?: boolean;
  /** With worktrees and no git remote, the one machine that it uses. */
  pinned?: WorkerRef;
}

/** What the local engine keeps in its process, and a planner must hand to the next. */
export interface PlannerState {
  /** By task. */
  flights: ActiveAssignment;
  /** By the worktree's path. */
  sites: WorktreeLocation;
  /** By the rung's key. */
  rungs: NonNullable<Report["rung"]>;
}

export interface LogEntry {
  at: number;
  run?: Pick<RunRecord, "status" | "resumesAt" | "error" | "output" | "settings">;
  mode?: Mode;
  tasks: TaskRecord[];
  attempts: [task: number, attempt: Attempt][];
  loops: LoopRecord[];
  events: RunEvent[];
  /** Null removes. */
  kept: { [Table in keyof PlannerState]: [key: string, value: PlannerState[Table] | null][] };
  /** To the request that this turn was for. */
  reply?: { id: string; refusal?: { code: string; message: string } };
}

export function pack(json: string): Part[] {
  const text = gzipSync(json).toString("base64");
  return Array.from({ length: Math.ceil(text.length / LONGEST_PART) }, (_, index) => {
    const end = (index + 1) * LONGEST_PART;
    return { text: text.slice(end - LONGEST_PART, end), more: end < text.length || undefined };
  });
}

export function* unpack(parts: readonly Part[]): Generator<LogEntry> {
  let text = "";
  for (const part of parts) {
    text += part.text;
    if (part.more) continue;
    yield JSON.parse(gunzipSync(Buffer.from(text, "base64")).toString());
    text = "";
  }
}

/** A map that knows what has been put in it and removed since the last entry. */
export class Table<Value> {
  readonly #values = new Map<string, Value>();
  readonly #changed = new Set<string>();

  get size(): number {
    return this.#values.size;
  }

  get(key: string | number): Value | undefined {
    return this.#values.get(String(key));
  }

  put(key: string | number, value: Value | null): void {
    this.apply([[String(key), value]]);
    this.#changed.add(String(key));
  }

  [Symbol.iterator]() {
    return this.#values.entries();
  }

  apply(changes: readonly [string, Value | null][]): void {
    for (const [key, value] of changes) {
      if (value === null) this.#values.delete(key);
      else this.#values.set(key, value);
    }
  }

  takeChanges(): [string, Value | null][] {
    const changes = [...this.#changed].map((key): [string, Value | null] => [key, this.#values.get(key) ?? null]);
    this.#changed.clear();
    return changes;
  }
}

/** Gathers changes for an entry, as a `Journal` does for a transaction. */
export class Recording implements Recorder {
  /** The run's own record has changed. */
  runChanged = false;
  readonly #tasks = new Set<TaskRecord>();
  readonly #attempts = new Map<string, [number, Attempt]>();
  readonly #loops = new Map<string, LoopRecord>();
  #events: RunEvent[] = [];

  constructor(
    readonly run: RunRecord,
    readonly commit = () => {},
  ) {}

  task(task: TaskRecord): void {
    this.#tasks.add(task);
  }

  attempt({ seq }: TaskRecord, attempt: Attempt): void {
    this.#attempts.set(`${seq}.${attempt.number}`, [seq, attempt]);
  }

  loop(loop: LoopRecord): void {
    this.#loops.set(keyOfLoop(loop), { ...loop });
  }

  /** `gc` knows only local runs. */
  worktree(): void {}

  event(body: EventBody, stored = true): void {
    if (stored) this.#events.push(redactEvent({ runId: this.run.id, at: isoTime(Date.now()), ...body }));
  }

  status({ status, resumesAt, error, output }: Pick<RunRecord, "status" | "resumesAt" | "error" | "output">): void {
    if (status === this.run.status && resumesAt === this.run.resumesAt && error === this.run.error) return;
    Object.assign(this.run, { status, resumesAt, error: error && redactError(error), output });
    this.runChanged = true;
    this.event({ type: "run", status, resumesAt: isoTime(resumesAt), error });
  }

  take(): Pick<LogEntry, "run" | "tasks" | "attempts" | "loops" | "events"> {
    const { status, resumesAt, error, output, settings } = this.run;
    for (const [, attempt] of this.#attempts.values()) redactAttempt(attempt);
    const changes = {
      run: this.runChanged ? { status, resumesAt, error, output, settings } : undefined,
      tasks: [...this.#tasks].map((task) => ({ ...redactTask(task), attempts: [] })),
      attempts: [...this.#attempts.values()],
      loops: [...this.#loops.values()],
      events: this.#events,
    };
    this.runChanged = false;
    this.#events = [];
    for (const gathered of [this.#tasks, this.#attempts, this.#loops]) gathered.clear();
    return changes;
  }
}
