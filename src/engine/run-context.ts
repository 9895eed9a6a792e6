import { setMaxListeners } from "node:events";
import type { Stop, Supervisor } from "../agents/supervisor.ts";
import { addressOf, type Budget, isoTime, type RunError, type RunRecord, type TaskRecord } from "../records/runs.ts";
import { learnSecrets } from "../seats/known-secrets.ts";
import { Ledger } from "../seats/ledger.ts";
import type { Database } from "../store/database.ts";
import type { Journal } from "../store/journal.ts";
import { totalsByModel } from "../store/tasks.ts";
import { formatDuration } from "../system/duration.ts";
import { tracerFor } from "../telemetry/load.ts";
import type { RunTracer } from "../telemetry/run-tracer.ts";
import type { AgentAttempt } from "./agent-attempt.ts";
import { AgentHealth, type HealthMemory } from "./agent-health.ts";
import { Spending, spent } from "./budget.ts";
import type { Planner } from "./planner.ts";
import { namedCommand, requestIdOf } from "./reply-address.ts";
import { Rungs } from "./rungs.ts";
import type { RunState } from "./state.ts";
import type { SizeLimit } from "./values.ts";

/** Why a run starts nothing more. With no status, it is left as it stands for someone else to resume. */
export interface Halt {
  status?: "paused" | "failed" | "cancelled";
  error?: RunError;
}

/** Where a run's changes go: to the store, or into a Temporal history. */
export type Recorder = Pick<Journal, "run" | "task" | "attempt" | "loop" | "worktree" | "event" | "status" | "commit">;

export interface ContextOptions {
  budget?: Budget;
  /** What changes are made to. Default: the planner's. */
  state?: RunState;
  memory?: HealthMemory;
  outputLimit?: SizeLimit;
}

/** What the parts of one running run share. */
export class RunContext {
  readonly run: RunRecord;
  readonly state: RunState;
  readonly rungs: Rungs;
  readonly health: AgentHealth;
  readonly spending: Spending;
  readonly outputLimit: SizeLimit | undefined;
  readonly live = new Map<TaskRecord, Supervisor>();
  readonly agents = new Set<AgentAttempt>();
  halted: Halt | undefined;
  /** The store failed, or we did. The run stops as a crash would leave it, and this is thrown. */
  fault: { error: unknown } | undefined;
  /** Set only if telemetry is asked for. */
  tracer: RunTracer | undefined;
  /** The variables whose keys the run began with, and a daemon that has resumed it lacks. */
  absentKeys: readonly string[] = [];
  /** Makes the loop take another turn. */
  poke = () => {};
  readonly #stopper = new AbortController();
  readonly #noticed = new Set<string>();
  #awaitingCommit: (() => void)[] = [];

  constructor(
    readonly db: Database,
    readonly journal: Recorder,
    readonly planner: Planner,
    { budget = journal.run.settings.budget, state = planner.state, memory, outputLimit }: ContextOptions = {},
  ) {
    this.run = journal.run;
    this.state = state;
    this.outputLimit = outputLimit;
    learnSecrets(this.run.origin.cwd);
    this.rungs = new Rungs(this.run);
    this.health = new AgentHealth(new Ledger(db), (text) => this.notify(text), memory);
    this.spending = new Spending(budget ?? {}, budget ? totalsByModel(db, this.run.num) : []);
    setMaxListeners(0, this.stopSignal);
    this.state.listener = { task: (record) => this.#record(record), loop: (record) => journal.loop(record) };
  }

  /** Starts to trace, if an endpoint is set. `ownsTasks` is false where only attempts are made. */
  async trace(ownsTasks = true): Promise<void> {
    const traced = { run: this.run, tasks: ownsTasks ? this.state.tasks : undefined };
    this.tracer = await tracerFor(traced, (text) => this.notify(text));
  }

  /** Aborts when running work is to be stopped. */
  get stopSignal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** Lets running work finish, and starts no more. A failure outranks a pause. */
  halt(halt: Halt): void {
    if (!this.halted || (halt.status === "failed" && !this.stopSignal.aborted && this.halted.status === "paused")) {
      this.halted = halt;
    }
    this.poke();
  }

  /** Stops running work too. */
  stop(halt: Halt, outcome: Stop["outcome"] = "interrupted"): void {
    if (this.stopSignal.aborted && halt.status !== "cancelled") return;
    this.halted = halt;
    this.#stopper.abort();
    for (const attempt of this.live.values()) attempt.stop({ outcome, message: halt.error?.message });
    this.poke();
  }

  /** Pauses a run that has gone on for longer than its budget allows. */
  keepTime(startedAt: number): void {
    const { timeMs = Infinity } = this.spending.budget;
    if (Date.now() - startedAt < timeMs) return;
    const message = spent(formatDuration(timeMs), "--budget-time");
    this.stop({ status: "paused", error: { code: "BUDGET_SPENT", message } });
  }

  crash(error: unknown): void {
    this.fault ??= { error };
    this.stop({});
  }

  /** Resolves once what is recorded so far is on disk, or the run has been halted because it cannot be. */
  durable(): Promise<void> {
    this.poke();
    return new Promise((resolve) => this.#awaitingCommit.push(resolve));
  }

  /** Never throws. */
  commit(): void {
    const waiting = this.#awaitingCommit;
    this.#awaitingCommit = [];
    try {
      if (!this.fault) this.journal.commit();
    } catch (error) {
      this.crash(error);
    }
    for (const resolve of waiting) resolve();
  }

  /** Tells the user something, once. */
  notify(text: string): void {
    if (this.#noticed.has(text)) return;
    this.#noticed.add(text);
    this.journal.event({ type: "notice", text });
  }

  #record(record: TaskRecord): void {
    const { state, wait } = record;
    this.journal.task(record);
    this.tracer?.taskChanged(record);
    if (state === "pending" || state === "running" || state === "dropped") return;
    const { text = record.reason, wants } = wait?.kind === "waiting-approval" ? wait : {};
    const reason = wait?.kind === "machine-fault" ? wait.reason : text;
    const until = isoTime(wait?.until);
    const waiting = wait && {
      waitingFor: wait.kind,
      wants,
      requestId: requestIdOf(record),
      command: namedCommand(this.run, wait),
      until,
    };
    this.journal.event({ type: "task", ...addressOf(record), state, reason, ...waiting });
  }
}
