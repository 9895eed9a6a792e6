import { setTimeout as sleep } from "node:timers/promises";
import { ApplicationFailure, Context } from "@temporalio/activity";
import { messageOf, SmithersError } from "../../system/errors.ts";
import { memoOf } from "./cluster.ts";
import type { Activities, AttemptRequest, Part, Report, RunRef, WorkerSeats } from "./protocol.ts";
import { recentRuns } from "./recent.ts";
import { RunLog } from "./run-log.ts";
import { readTranscript } from "./transcripts.ts";
import type { ProjectWorker } from "./worker.ts";
import type { WorkerCalls } from "./workflow-main.ts";
import type { WorkflowProcess } from "./workflow-process.ts";

export const HEARTBEAT_MS = 1_000;
const RECONNECT_MS = 1_000;

/** A worker's activities, and the calls that its workflow processes make in turn. */
export class WorkerActivities {
  readonly #logs = recentRuns<Promise<RunLog>>();
  /** The parts of each run's last entry, if it has several. */
  readonly #unsent = recentRuns<{ position: number; parts: Part[] }>();
  readonly #listeners = new Map<string, (report: Report, urgent: boolean) => void>();

  constructor(private readonly worker: ProjectWorker) {}

  readonly calls: WorkerCalls = {
    read: async (run, from, to) => {
      const log = await this.#logUpTo(run, to);
      return { header: from === 0 ? log.start.run : undefined, parts: log.parts.slice(from, to) };
    },
    findSeats: async (about) => {
      const { cluster, project, self } = this.worker;
      const workers = await cluster.workersOn(project.queue);
      const machines = new Set(workers.map(({ machine }) => machine).filter((machine) => machine !== self.machine));
      const on = (machine: string) => workers.filter((worker) => worker.machine === machine);
      const others = [...machines].map((machine) => cluster.ask(project.queue, on(machine), "seats", about));
      const answers = await Promise.all([this.#seats(about), ...others]);
      return answers
        .filter((answer) => answer !== undefined)
        .sort((a, b) => a.worker.machine.localeCompare(b.worker.machine));
    },
    report: (assignment, report, urgent) => this.#listeners.get(assignment)?.(report, urgent),
  };

  readonly activities: Activities = {
    plan: async (turn) => {
      const { run, code, position } = turn;
      const { parts, ...decisions } = await withHeartbeat(this.worker.use(code, (child) => child.calls.plan(turn)));
      this.#unsent.set(run.tag, { position, parts });
      const first = await this.activities.nextPart({ run, position, index: 0 });
      return { ...first, ...decisions, planner: this.worker.self.queue };
    },
    nextPart: async ({ run, position, index }) => {
      const unsent = this.#unsent.get(run.tag);
      const part = unsent?.position === position ? unsent.parts[index] : undefined;
      if (!unsent || !part) throw new Error("This worker no longer has that turn.");
      if (!part.more) this.#unsent.delete(run.tag);
      return { position, index, part };
    },
    attempt: (request) => this.#attempt(request),
    seats: (about) => withHeartbeat(this.#seats(about)),
    steer: async ({ run, tasks, ...message }) => {
      const asked = this.worker.processes().map((child) => child.calls.steer(run, tasks, message));
      return (await withHeartbeat(Promise.all(asked))).find((answer) => answer);
    },
    transcript: async ({ run, offset }) => readTranscript(this.worker.self.machine, run, offset),
    archive: ({ run, from, to }) =>
      withHeartbeat(this.#logUpTo(run, to).then((log) => log.archive(from, to, this.worker.project.queue))),
    exists: async ({ id, tag }) => {
      const found = await this.worker.cluster.describe(id);
      return !!found && memoOf(found).run.tag === tag;
    },
  };

  async #seats(about: Parameters<Activities["seats"]>[0]): Promise<WorkerSeats> {
    try {
      const held = await this.worker.use(about.code, (child) => child.calls.seats(about));
      await Promise.all(held.offers.map(({ queue }) => this.worker.serveSeat(about.code, queue)));
      return held;
    } catch (error) {
      const reason = `${this.worker.self.name} takes none of this run's work: ${messageOf(error)}`;
      return { worker: this.worker.self, offers: [], lacks: { 0: reason } };
    }
  }

  async #attempt(request: AttemptRequest): Promise<Report> {
    const { cluster, self, stopping } = this.worker;
    const { run, task, serial } = request;
    const { lost } = this.worker.monitor;
    const context = Context.current();
    const id = `${run.tag}/${task}/${serial}`;
    let last: Report = { worker: self };
    this.#listeners.set(id, (report, urgent) => {
      last = report;
      context.heartbeat(report);
      // The result will say as much, if this is lost.
      if (urgent) cluster.tell(run.id, { kind: "progress", task, serial, report }).catch(() => {});
    });
    const work = async (child: WorkflowProcess) => {
      const recall = () => void child.calls.recall(id).catch(() => {});
      const signals = [context.cancellationSignal, stopping, lost];
      if (signals.some(({ aborted }) => aborted)) return last;
      for (const signal of signals) signal.addEventListener("abort", recall);
      return child.calls
        .attempt(id, request)
        .finally(() => signals.map((each) => each.removeEventListener("abort", recall)));
    };
    try {
      return await withHeartbeat(this.worker.use(request.code, work), () => last);
    } catch (error) {
      // The file has changed since this worker took the assignment, which is no fault of the task's.
      if (SmithersError.is(error, "INVALID_WORKFLOW") || stopping.aborted) return last;
      throw ApplicationFailure.create({ message: messageOf(error), details: [last] });
    } finally {
      this.#listeners.delete(id);
      const timedOut = context.cancellationSignal.aborted && !context.cancellationDetails?.cancelRequested;
      if (timedOut || lost.aborted) this.worker.wasMissed(run);
    }
  }

  /** A server that is restarting must not cost a task a retry, so this waits for it. */
  async #logUpTo(run: RunRef, position: number): Promise<RunLog> {
    const { cluster, stopping } = this.worker;
    const open = async () => {
      const log = await RunLog.open(cluster, run.id);
      if (log?.start.run.tag === run.tag) return log;
      throw new SmithersError("RUN_NOT_FOUND", `Temporal no longer has run ${run.id}.`);
    };
    for (;;) {
      const opening = this.#logs.get(run.tag) ?? open();
      this.#logs.set(run.tag, opening);
      try {
        const log = await opening;
        await log.reach(position);
        return log;
      } catch (error) {
        this.#logs.delete(run.tag);
        if (!SmithersError.is(cluster.explain(error), "TEMPORAL_UNAVAILABLE") || stopping.aborted) throw error;
        await sleep(RECONNECT_MS);
      }
    }
  }
}

/** Tells Temporal that this worker is alive, until the work is done. */
async function withHeartbeat<T>(work: Promise<T>, details?: () => unknown): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(details?.()), HEARTBEAT_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}
