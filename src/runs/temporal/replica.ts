import type { RunEvent } from "../../records/events.ts";
import { hasEnded, isoTime, type RunRecord } from "../../records/runs.ts";
import { Database } from "../../store/database.ts";
import { copyChanges, createRun, thisProcess } from "../../store/runs.ts";
import { taskRow } from "../../store/tasks.ts";
import type { LogEntry } from "./log-entry.ts";
import type { RunLog } from "./run-log.ts";
import { RunStateCache } from "./run-state-cache.ts";

/** A run of the cluster in a store of its own, so that every report on a local run also works on it. */
export class Replica {
  readonly db = new Database(":memory:");
  readonly cache: RunStateCache;
  /** The cache's record, but as the replica's store has it. */
  readonly run: RunRecord;
  /** By request. */
  readonly replies = new Map<string, NonNullable<LogEntry["reply"]> & { events: number }>();
  /** How many events it holds. */
  events = 0;

  /** `temporal` is the address at which this machine reaches the server, which may not be the one that started it. */
  constructor(
    readonly log: RunLog,
    temporal: string,
  ) {
    const header = { ...log.start.run, origin: { ...log.start.run.origin, temporal } };
    this.cache = new RunStateCache(header);
    this.run = createRun(this.db, header);
    this.absorb();
  }

  /** The cluster is running it, or will when its time comes. */
  get isLive(): boolean {
    return this.run.status !== "paused" && !hasEnded(this.run.status);
  }

  /** Takes in what the log has read since. */
  absorb(): void {
    const { cache, log, run } = this;
    const changes: Parameters<typeof copyChanges>[2] = [];
    cache.follow(log.parts.slice(cache.position), ({ tasks, attempts, loops, events, reply }) => {
      if (reply) this.replies.set(reply.id, { ...reply, events: this.events });
      this.events += events.length;
      changes.push({ tasks: tasks.map(taskRow), attempts, loops, events });
    });
    const was = run.status;
    Object.assign(run, cache.run, { num: run.num });
    // Someone has terminated or cancelled its execution with Temporal's own tools.
    if (log.closed && !log.closed.completed) {
      Object.assign(run, { status: "cancelled", resumesAt: undefined, error: undefined, updatedAt: log.closed.at });
      const event: RunEvent = { runId: run.id, at: isoTime(log.closed.at), type: "run", status: "cancelled" };
      const cut = cache.state.tasks.filter(({ state }) => state === "running" || state === "waiting");
      const tasks = cut.map((task) => taskRow({ ...task, state: "cancelled", wait: undefined }));
      const events = was === "cancelled" ? [] : [event];
      this.events += events.length;
      changes.push({ tasks, attempts: [], loops: [], events });
    }
    // Reports ask whether a live process owns the run, and this one stands in for the cluster.
    run.owner = this.isLive ? (run.owner ?? thisProcess()) : undefined;
    copyChanges(this.db, run, changes);
  }
}
