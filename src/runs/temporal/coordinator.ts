import { randomBytes } from "node:crypto";
import { recordAct } from "../../engine/acts.ts";
import { Planner } from "../../engine/planner.ts";
import { carryOut } from "../../engine/requests.ts";
import { mergeSettings, plannerFor, reconcile, reopen } from "../../engine/restore.ts";
import { RunContext } from "../../engine/run-context.ts";
import { reopens, retries } from "../../records/requests.ts";
import { hasEnded, type RunError, type RunRecord, type TaskRecord } from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { redactingAllBut } from "../../store/redaction.ts";
import { clip } from "../../system/clip.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import type { WorkflowDefinition } from "../../workflow/definition.ts";
import { Dispatcher, type PlannerLocation } from "./dispatcher.ts";
import { type LogEntry, pack, Recording } from "./log-entry.ts";
import type { Decisions, Part, PlannerInput, RunRequest, Turn, WorkerSeats } from "./protocol.ts";
import type { RunStateCache } from "./run-state-cache.ts";
import { RECHECK_MS, SeatDirectory } from "./seat-directory.ts";

/** Temporal allows 2,000 pending activities, and each of these adds about a dozen events before it has ended. */
const MOST_ACTIVE = 1_000;
const LONGEST_TURN_MS = 5_000;
const LONGEST_SLEEP_MS = 30 * 86_400_000;
const LONGEST_LISTED_ERROR = 1_000;

/** The recording has seen to the records. What is `kept` is read back, and its text comes from workers' reports. */
const redactEntry = redactingAllBut<LogEntry>("run", "tasks", "attempts", "loops", "events", "kept");

export interface PlannerContext extends PlannerLocation {
  db: Database;
  workflow: WorkflowDefinition;
  /** Asks every worker which of a task's seats it holds. */
  findSeats(task: number, position: number): Promise<WorkerSeats[]>;
}

export type Planned = Decisions & { parts: Part[] };
type Requested = Extract<PlannerInput, { kind: "request" }>;

/** Takes the turns of one run on a cluster, as `RunLoop` does in one process. It is only a cache of the run's log. */
export class Coordinator {
  readonly #recording: Recording;
  readonly #context: RunContext;
  readonly #seats: SeatDirectory;
  #made: Dispatcher | undefined;
  #recordedMode: string;
  /** Of the last turn that it took. */
  #stamp = "";

  private constructor(
    readonly cache: RunStateCache,
    planner: Planner,
    private readonly setting: PlannerContext,
  ) {
    this.#recordedMode = JSON.stringify(cache.mode);
    this.#recording = new Recording(cache.run);
    this.#context = new RunContext(setting.db, this.#recording, planner);
    this.#seats = new SeatDirectory(this.#context, cache);
    cache.state.reindex();
    const { spending } = this.#context;
    for (const { seatId, usage = {} } of [...cache.attempts.values()].flat()) {
      if (seatId !== undefined) spending.attempts++;
      spending.add(undefined, usage);
    }
    for (const [, { rung, attempt }] of cache.active) if (rung && attempt === undefined) spending.attempts++;
  }

  /** Takes a turn with the coordinator that took the last one, if it is at hand, and otherwise from the log. */
  static async take(
    turn: Turn,
    last: Coordinator | undefined,
    read: () => Promise<RunStateCache>,
    setting: PlannerContext,
  ): Promise<[Coordinator, Planned]> {
    const [asked] = turn.news.filter((news) => news.kind === "request");
    let self = last && last.#stamp === turn.stamp ? last : await Coordinator.#open(await read(), setting);
    let refusal: RunError | undefined;
    try {
      if (asked && self.#isResumedBy(asked.request)) {
        const cache = await read();
        self = await Coordinator.#resume(cache, asked.request, setting);
      } else await self.#hear(turn.news);
    } catch (error) {
      if (!asked || !SmithersError.is(error)) throw error;
      refusal = { code: error.code, message: error.message };
      // The workflow has been edited, and the run cannot go on under it.
      if (asked.code && !self.#isIdle) self.#context.stop({ status: "paused", error: refusal });
    }
    return [self, self.#conclude(turn.hold, asked && { id: asked.id, refusal })];
  }

  static async #open(cache: RunStateCache, setting: PlannerContext): Promise<Coordinator> {
    const { run, state, mode } = cache;
    // An input that no longer fits has been refused, and the run has been stopped for it.
    const planner = await plannerFor(setting.workflow, state, run).catch(
      () => new Planner(setting.workflow, state, run),
    );
    const self = new Coordinator(cache, planner, setting);
    await self.#context.trace();
    if (mode.halt && mode.stopped) self.#context.stop(mode.halt);
    else if (mode.halt) self.#context.halt(mode.halt);
    if (cache.position > 0) return self;
    self.#recording.event({ type: "run", status: "running" });
    for (const notice of setting.workflow.notices) self.#context.notify(notice);
    return self;
  }

  static async #resume(cache: RunStateCache, request: RunRequest, setting: PlannerContext): Promise<Coordinator> {
    const { run, state, mode } = cache;
    if (request.kind === "resume") run.settings = mergeSettings(run.settings, request.settings);
    const self = new Coordinator(cache, await plannerFor(setting.workflow, state, run), setting);
    const context = self.#context;
    if (mode.halt && !self.#isIdle) throw stopping(run);
    await context.trace();
    cache.mode = { epoch: mode.epoch + 1, resumedAt: Date.now(), pinned: mode.pinned };
    for (const record of state.tasks) if (!cache.active.get(record.seq)) reopen(context, record);
    const outputs = state.tasks.map(({ output, outputKey }) => ({ output, outputKey }));
    if (request.kind === "resume" && request.by) recordAct(self.#recording, request, { kind: "resume" });
    self.#seats.pardon(self.#retriedBy(request));
    const requests = request.kind === "resume" || request.kind === "pause" ? [] : [{ request }];
    await reconcile(context, requests, (_, refusal) => {
      if (refusal !== undefined) throw invalidInput(refusal);
    });
    // An edited schema may have given outputs new defaults, which the other workers must see too.
    for (const record of state.tasks) {
      const before = outputs[record.seq];
      if (record.output?.value !== before?.output?.value || record.outputKey !== before?.outputKey)
        self.#recording.task(record);
    }
    self.#recording.status({ status: "running" });
    self.#recording.runChanged = true;
    return self;
  }

  /** Made late, because the failures that it finds when it is made no longer halt the run. */
  get #dispatcher(): Dispatcher {
    this.#made ??= new Dispatcher(this.#context, this.cache, this.#seats, this.setting);
    return this.#made;
  }

  get #isIdle(): boolean {
    return this.cache.run.status === "paused" || hasEnded(this.cache.run.status);
  }

  #isResumedBy({ kind }: RunRequest): boolean {
    if (hasEnded(this.cache.run.status)) return reopens({ kind });
    return kind === "resume" || (this.#isIdle && kind !== "cancel" && kind !== "pause");
  }

  #retriedBy(request: RunRequest): TaskRecord[] {
    if (!retries(request)) return [];
    const task = request.kind === "retry" ? request.task : undefined;
    const isMeant = ({ seq, state }: TaskRecord) =>
      task === undefined ? state === "waiting" || state === "failed" : seq === task;
    return this.cache.state.tasks.filter(isMeant);
  }

  async #hear(news: readonly PlannerInput[]): Promise<void> {
    await this.#seats.refresh((task) => this.setting.findSeats(task, this.cache.position));
    for (const each of news) {
      if (each.kind === "request") await this.#carryOut(each);
      else if (each.kind === "bound") this.#dispatcher.pin(each.worker, each.because);
      else if (each.kind !== "hello") this.#dispatcher.hear(each);
    }
    if (news.some(({ kind }) => kind === "hello") || Date.now() >= this.#seats.since + RECHECK_MS) {
      this.#seats.forget();
      this.#dispatcher.scheduler.wakeDue(true);
    }
  }

  async #carryOut({ request }: Requested): Promise<void> {
    const context = this.#context;
    const { run, state } = context;
    if (request.kind === "resume" || (request.kind === "pause" && this.#isIdle)) return;
    if (request.kind === "pause") return context.stop({ status: "paused" });
    if (request.kind === "cancel" && hasEnded(run.status)) return;
    if (hasEnded(run.status)) throw invalidInput(`Run ${run.id} ended before this reached it, so nothing was changed.`);
    if (context.halted && request.kind !== "cancel") throw stopping(run);
    const retried = this.#retriedBy(request);
    const refusal = await carryOut(context, request, true);
    if (refusal !== undefined) throw invalidInput(refusal);
    const { scheduler } = this.#dispatcher;
    const record = "task" in request ? state.tasks[request.task ?? -1] : undefined;
    if (record) scheduler.wake(record);
    if (!retries(request)) return;
    this.cache.mode.epoch++;
    this.#seats.pardon(retried);
    scheduler.wakeDue(true);
  }

  #conclude(hold: boolean, reply: LogEntry["reply"]): Planned {
    const { cache } = this;
    const context = this.#context;
    const cancelling = cache.run.status === "paused" && context.halted?.status === "cancelled";
    const before = cache.run.status;
    const sleepMs = this.#isIdle && !cancelling ? undefined : this.#advance(hold);
    if (cache.run.status !== before) void context.tracer?.close();
    Object.assign(cache.mode, { halt: context.halted, stopped: context.stopSignal.aborted || undefined });
    const mode = JSON.stringify(cache.mode);
    const entry: LogEntry = {
      at: Date.now(),
      ...this.#recording.take(),
      mode: mode === this.#recordedMode ? undefined : cache.mode,
      kept: {
        flights: cache.active.takeChanges(),
        sites: cache.worktrees.takeChanges(),
        rungs: cache.rungs.takeChanges(),
      },
      reply,
    };
    this.#recordedMode = mode;
    const parts = pack(JSON.stringify(redactEntry(entry)));
    cache.position += parts.length;
    this.#stamp = randomBytes(6).toString("hex");

    const { status, resumesAt, error } = cache.run;
    const brief = error && { ...error, message: clip(error.message, LONGEST_LISTED_ERROR) };
    const { exhausted } = context.spending;
    const recalled = context.stopSignal.aborted || exhausted ? [...cache.active] : [];
    return {
      parts,
      stamp: this.#stamp,
      errands: this.#dispatcher.assignments.splice(0),
      recall: recalled.filter(([, { rung }]) => rung || context.stopSignal.aborted).map(([task]) => Number(task)),
      sleepMs,
      summary: entry.run && { status, resumesAt, error: brief, updatedAt: entry.at },
      ended: hasEnded(status),
    };
  }

  /** Starts what can be started, and returns how long the run can sleep. */
  #advance(hold: boolean): number | undefined {
    const { mode, active } = this.cache;
    const context = this.#context;
    const { scheduler } = this.#dispatcher;
    const endAt = performance.now() + LONGEST_TURN_MS;
    context.keepTime(mode.resumedAt);
    scheduler.wakeDue();
    if (!hold || context.halted) this.#dispatcher.retryDeferred();
    const settled = scheduler.startWhatIsReady(() => performance.now() < endAt, hold ? 0 : MOST_ACTIVE);
    if (context.halted) this.#dispatcher.retryDeferred();
    if (active.size > 0) context.journal.status({ status: "running" });
    const standing = scheduler.working === 0 ? scheduler.conclude(!settled || hold) : "going";
    const { waits } = scheduler;
    const idle = scheduler.working === 0 && settled && !hold && !waits.some(({ kind }) => kind === "retry-backoff");
    mode.stalled = (idle && standing !== "ended") || undefined;
    if (standing === "ended" || context.stopSignal.aborted) return undefined;
    if (!hold && !context.halted && (!settled || this.#seats.isDue)) return 0;

    const lacksWorker = waits.some((wait) => "rungs" in wait && wait.rungs.some(({ kind }) => kind === "no-worker"));
    const recheckAt = lacksWorker ? this.#seats.since + RECHECK_MS : Infinity;
    const wakeAt = Math.min(waits.nextAt, recheckAt, mode.resumedAt + (context.spending.budget.timeMs ?? Infinity));
    return wakeAt === Infinity ? undefined : Math.ceil(Math.min(LONGEST_SLEEP_MS, Math.max(0, wakeAt - Date.now())));
  }
}

function stopping({ id, origin }: RunRecord): SmithersError {
  const follow = ownCommand(origin.temporal, "logs", id, "-f");
  return invalidInput(`The run is coming to a stop. Try again once it has: ${follow}`);
}
