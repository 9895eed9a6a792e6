import type { EventBody, RunEvent } from "../records/events.ts";
import { type Attempt, isoTime, type LoopRecord, type RunRecord, type TaskRecord } from "../records/runs.ts";
import { CRASH_IS_PLANNED, faultPoint } from "../system/fault-points.ts";
import { appendChanges, type Changes, fileChanges } from "./changes.ts";
import type { Database } from "./database.ts";
import { lastEventSeq } from "./events.ts";
import { redactAttempt, redactError, redactEvent, redactTask } from "./redaction.ts";
import { closeRequest } from "./requests.ts";
import { checkLease, HEARTBEAT_MS, markAbandoned, releaseRun, saveRun } from "./runs.ts";
import { saveWorktree, taskRow } from "./tasks.ts";

/** For this long after the backlog was filed, small commits are appended to it. */
const BURST_MS = 100;
/** In records and events. */
const LARGEST_APPEND = 24;

/** The owner's way of writing to a run. Changes gather here, and `commit` stores them together, under the lease. */
export class Journal {
  /** Hears each event once it is on disk. */
  onEvent: ((event: RunEvent) => void) | undefined;
  readonly #tasks = new Set<TaskRecord>();
  readonly #attempts = new Map<Attempt, TaskRecord>();
  #writes: (() => void)[] = [];
  #loops: LoopRecord[] = [];
  #events: RunEvent[] = [];
  #stored: RunEvent[] = [];
  /** On disk, but not yet filed. */
  #backlog: Changes[] = [];
  #filedAt = 0;
  #eventSeq: number;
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

  loop(loop: LoopRecord): void {
    this.#loops.push({ ...loop });
  }

  worktree(path: string): void {
    this.#writes.push(() => saveWorktree(this.db, this.run.num, path));
  }

  closeRequest(id: number, refusal?: string): void {
    this.#writes.push(() => closeRequest(this.db, id, refusal));
  }

  /** An event that is not `stored` still reaches `onEvent`, in order. */
  event(body: EventBody, stored = true): void {
    const event = redactEvent({ runId: this.run.id, at: isoTime(Date.now()), ...body });
    this.#events.push(event);
    if (stored) this.#stored.push(event);
  }

  update(changes: Partial<RunRecord>): void {
    Object.assign(this.run, changes);
    this.#runChanged = true;
  }

  /** Says where the run stands, if that is news. */
  status(next: Pick<RunRecord, "status" | "resumesAt" | "error" | "output">): void {
    const { status, resumesAt, error, output } = next;
    if (status === this.run.status && resumesAt === this.run.resumesAt && error === this.run.error) return;
    this.update({ status, resumesAt, error: error && redactError(error), output });
    this.event({ type: "run", status, resumesAt: isoTime(resumesAt), error });
  }

  commit(): void {
    if (this.#failure) throw this.#failure;
    const events = this.#events;
    const now = Date.now();
    this.#runChanged ||= Math.abs(now - this.#beatAt) > HEARTBEAT_MS;
    const changes = this.#takeChanges();
    const size = changes.tasks.length + changes.attempts.length + changes.loops.length + changes.events.length;
    const inBurst = Math.abs(now - this.#filedAt) < BURST_MS;
    const needsTransaction = this.#runChanged || this.#writes.length > 0 || (!inBurst && this.#backlog.length > 0);
    if (size > 0 || needsTransaction) {
      faultPoints("before", events);
      try {
        this.#backlog.push(changes);
        const mayAppend = inBurst && !needsTransaction && size <= LARGEST_APPEND;
        if (!mayAppend || !appendChanges(this.db, this.run, changes)) this.db.transaction(() => this.#write());
      } catch (error) {
        this.#failure = error;
        throw error;
      }
      faultPoints("after", events);
    }
    for (const event of events) this.onEvent?.(event);
  }

  /** Commits what is left, and gives the run up in the same transaction. */
  release(): void {
    // A reader takes the event that says how the run stands for its last, whatever was noticed on the way out.
    const standing = this.#events.findLast(({ type }) => type === "run");
    for (const events of [this.#events, this.#stored]) {
      if (standing) events.push(...events.splice(events.indexOf(standing), 1));
    }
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

  #takeChanges(): Changes {
    const changes: Changes = {
      tasks: [],
      attempts: [],
      loops: this.#loops,
      events: this.#stored,
      after: this.#eventSeq,
    };
    for (const task of this.#tasks) changes.tasks.push(taskRow(redactTask(task)));
    for (const [attempt, task] of this.#attempts) changes.attempts.push([task.seq, redactAttempt(attempt)]);
    this.#eventSeq += this.#stored.length;
    this.#tasks.clear();
    this.#attempts.clear();
    this.#loops = [];
    this.#events = [];
    this.#stored = [];
    return changes;
  }

  #write(): void {
    const { db, run } = this;
    checkLease(db, run);
    fileChanges(db, run.num, this.#backlog);
    for (const write of this.#writes) write();
    this.#filedAt = Date.now();
    if (this.#runChanged) {
      saveRun(db, run);
      this.#beatAt = run.updatedAt = this.#filedAt;
    }
    this.#backlog = [];
    this.#writes = [];
    this.#runChanged = false;
  }
}

/** A commit is also a fault point under the name of each event in it. */
function faultPoints(moment: "before" | "after", events: RunEvent[]): void {
  if (!CRASH_IS_PLANNED) return;
  faultPoint(moment, "commit");
  for (const event of events) faultPoint(moment, pointOf(event));
}

function pointOf(event: RunEvent): string {
  if (event.type === "run") return `run-${event.status}`;
  return event.type === "task" ? `task-${event.state}` : event.type;
}
