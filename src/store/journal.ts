import { faultPoint } from "../system/fault-points.ts";
import type { Database } from "./database.ts";
import { lastEventSeq, saveEvents } from "./events.ts";
import {
  type Attempt,
  type EventBody,
  isoTime,
  type LoopRecord,
  type RunEvent,
  type RunRecord,
  type TaskRecord,
} from "./records.ts";
import { closeRequest } from "./requests.ts";
import { checkLease, HEARTBEAT_MS, markAbandoned, releaseRun, saveRun } from "./runs.ts";
import { saveAttempt, saveLoop, saveTask, saveWorktree } from "./tasks.ts";

/** The owner's way of writing to a run. Changes gather here, and `commit` stores them together, under the lease. */
export class Journal {
  /** Hears each event once it is on disk. */
  onEvent: ((event: RunEvent) => void) | undefined;
  readonly #tasks = new Set<TaskRecord>();
  readonly #attempts = new Map<Attempt, TaskRecord>();
  #writes: (() => void)[] = [];
  #events: { event: RunEvent; stored: boolean }[] = [];
  #eventSeq: number;
  /** Formatting a time costs more than the rest of an event. */
  #clock = { now: 0, at: "" };
  #runChanged = false;
  #beatAt = Date.now();
  /** After a failed commit, memory is ahead of the disk, so nothing more may be written. */
  #failure: unknown;

  constructor(
    private readonly db: Database,
    readonly run: RunRecord,
  ) {
    this.#eventSeq = lastEventSeq(db, run.num);
  }

  task(task: TaskRecord): void {
    this.#tasks.add(task);
  }

  attempt(task: TaskRecord, attempt: Attempt): void {
    this.#attempts.set(attempt, task);
  }

  loop({ ...loop }: LoopRecord): void {
    this.#writes.push(() => saveLoop(this.db, this.run.num, loop));
  }

  worktree(path: string): void {
    this.#writes.push(() => saveWorktree(this.db, this.run.num, path));
  }

  closeRequest(id: number, refusal?: string): void {
    this.#writes.push(() => closeRequest(this.db, id, refusal));
  }

  /** An event that is not `stored` still reaches `onEvent`, in order. */
  event(body: EventBody, stored = true): void {
    const now = Date.now();
    if (now !== this.#clock.now) this.#clock = { now, at: isoTime(now) };
    this.#events.push({ event: { runId: this.run.id, at: this.#clock.at, ...body }, stored });
  }

  update(changes: Partial<RunRecord>): void {
    Object.assign(this.run, changes);
    this.#runChanged = true;
  }

  /** Says where the run stands, if that is news. */
  status(next: Pick<RunRecord, "status" | "resumesAt" | "error" | "output">): void {
    const { status, resumesAt, error, output } = next;
    if (status === this.run.status && resumesAt === this.run.resumesAt && error === this.run.error) return;
    this.update({ status, resumesAt, error, output });
    this.event({ type: "run", status, resumesAt: isoTime(resumesAt), error });
  }

  commit(): void {
    if (this.#failure) throw this.#failure;
    const events = this.#events;
    this.#events = [];
    this.#runChanged ||= Math.abs(Date.now() - this.#beatAt) > HEARTBEAT_MS;
    const queued = this.#tasks.size + this.#attempts.size + this.#writes.length;
    if (queued > 0 || this.#runChanged || events.some(({ stored }) => stored)) {
      faultPoint("before", "commit");
      for (const { event } of events) faultPoint("before", pointOf(event));
      try {
        this.db.transaction(() => this.#write(events.filter(({ stored }) => stored).map(({ event }) => event)));
      } catch (error) {
        this.#failure = error;
        throw error;
      }
      for (const { event } of events) faultPoint("after", pointOf(event));
      faultPoint("after", "commit");
    }
    for (const { event } of events) this.onEvent?.(event);
  }

  /** Commits what is left, and gives the run up in the same transaction. */
  release(): void {
    this.update({ owner: undefined });
    try {
      this.commit();
    } catch (error) {
      this.abandon();
      throw error;
    }
  }

  /** Gives the run up as it is on disk, forgetting what is not. Never throws. */
  abandon(): void {
    try {
      releaseRun(this.db, this.run);
    } catch {
      // The store is failing, and the caller is about to say so.
      markAbandoned(this.run);
    }
  }

  #write(events: RunEvent[]): void {
    const { db, run } = this;
    checkLease(db, run);
    for (const task of this.#tasks) saveTask(db, run.num, task);
    for (const [attempt, task] of this.#attempts) saveAttempt(db, run.num, task.seq, attempt);
    for (const write of this.#writes) write();
    saveEvents(db, run.num, this.#eventSeq, events);
    this.#eventSeq += events.length;
    if (this.#runChanged) {
      saveRun(db, run);
      this.#beatAt = Date.now();
    }
    this.#tasks.clear();
    this.#attempts.clear();
    this.#writes = [];
    this.#runChanged = false;
  }
}

/** A commit is also a fault point under the name of each event in it. */
function pointOf(event: RunEvent): string {
  if (event.type === "run") return `run-${event.status}`;
  return event.type === "task" ? `task-${event.state}` : event.type;
}
