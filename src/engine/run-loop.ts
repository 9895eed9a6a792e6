import type { RunError, TaskRecord } from "../store/records.ts";
import { openRequests } from "../store/requests.ts";
import { formatDuration } from "../system/duration.ts";
import { SmithersError } from "../system/errors.ts";
import { spent } from "./budget.ts";
import { deadlockOf } from "./deadlock.ts";
import type { Place, Step } from "./place.ts";
import type { Plan } from "./plan.ts";
import { carryOut } from "./requests.ts";
import type { Halt, RunContext } from "./run-context.ts";
import { TaskRunner } from "./task-runner.ts";
import { Waits } from "./waits.ts";

const DEFAULT_CONCURRENCY = 16;
/** How often the loop looks at the clock, the ledger and its requests. Timers alone would miss a machine's sleep. */
const POLL_MS = 200;

/** What a run waits for in this process, once it has nothing else to do. `clock` is all but people. */
export type Patience = "all" | "clock" | "none";

/** Drives one run until it ends, is stopped, or would have to wait for longer than its patience. */
export class RunLoop {
  readonly #runner: TaskRunner;
  readonly #waits = new Waits();
  readonly #startedAt = Date.now();
  readonly #oldFailures: Set<unknown>;
  #plan: Plan | undefined;
  #failuresSeen = 0;
  #working = 0;
  #polledAt = performance.now();
  #blocksSeen = "";
  #poked = false;
  #rouse: (() => void) | undefined;
  /** The workflow no longer renders, so the last plan is all there is. */
  #broken = false;

  constructor(
    private readonly context: RunContext,
    private readonly patience: Patience,
  ) {
    this.#runner = new TaskRunner(context);
    this.#oldFailures = new Set(
      [...context.state.tasks, ...context.state.loops].filter(({ state }) => state === "failed"),
    );
    context.poke = () => this.#poke();
  }

  /** Leaves the run's last status in the journal, not yet committed. */
  async drive(): Promise<void> {
    const { context } = this;
    const ticker = setInterval(context.poke, POLL_MS);
    try {
      for (;;) {
        this.#poked = false;
        try {
          if (performance.now() - this.#polledAt >= POLL_MS / 2) await this.#poll();
          this.#wake(this.#waits.takeDue(Date.now(), false));
          this.#startWhatIsReady();
        } catch (error) {
          context.crash(error);
        }
        if (this.#working === 0 && this.#conclude()) return;
        if (this.#working > 0) context.journal.status({ status: "running" });
        context.commit();
        await this.#idle();
      }
    } finally {
      clearInterval(ticker);
    }
  }

  /** Everything that happens in one turn of the event loop is handled together, and so shares a commit. */
  #poke(): void {
    if (!this.#poked && this.#rouse) setImmediate(this.#rouse);
    this.#poked = true;
  }

  async #idle(): Promise<void> {
    const dueIn = this.#waits.nextAt - Date.now();
    const alarm = dueIn < POLL_MS ? setTimeout(this.context.poke, Math.max(0, dueIn)) : undefined;
    await new Promise<void>((resolve) => {
      this.#rouse = resolve;
      if (this.#poked) setImmediate(resolve);
    });
    this.#rouse = undefined;
    clearTimeout(alarm);
  }

  async #poll(): Promise<void> {
    const { context } = this;
    this.#polledAt = performance.now();
    if (context.fault) return;
    const { exhausted, budget } = context.spending;
    for (const attempt of context.agents) {
      attempt.tick();
      if (exhausted) attempt.windDown(exhausted);
    }
    if (Date.now() - this.#startedAt >= (budget.timeMs ?? Infinity)) {
      const message = spent(formatDuration(budget.timeMs ?? 0), "--budget-time");
      context.stop({ status: "paused", error: { code: "BUDGET_SPENT", message } });
    }

    let pardoned = false;
    for (const { id, request } of this.#plan ? openRequests(context.db, context.run.num) : []) {
      // A run on its way out leaves these to whoever resumes it.
      if (context.halted && request.kind !== "cancel" && request.kind !== "steer") continue;
      context.journal.closeRequest(id, await carryOut(context, request, true));
      pardoned ||= request.kind === "retry";
      const record = "task" in request ? context.state.tasks[request.task ?? -1] : undefined;
      if (record && this.#waits.delete(record)) this.#wake([record]);
    }
    if (this.#waits.size === 0) return;
    const blocks = JSON.stringify(context.roster.ledger.all().map((seat) => seat.revision));
    this.#wake(this.#waits.takeDue(Date.now(), pardoned || blocks !== this.#blocksSeen));
    this.#blocksSeen = blocks;
  }

  #wake(records: TaskRecord[]): void {
    for (const record of records) this.#plan?.wake(record);
  }

  #startWhatIsReady(): void {
    const { context } = this;
    for (let plan = this.#advance(); plan && !context.halted; plan = this.#advance()) {
      const slots = context.run.settings.maxConcurrency ?? Math.max(DEFAULT_CONCURRENCY, plan.tree.widest);
      const step = plan.take(this.#working < slots);
      if (!step) return;
      this.#start(step);
      // A loop of nothing but gates would otherwise never let a signal in.
      if (performance.now() - this.#polledAt > 5 * POLL_MS) return void this.#poke();
    }
  }

  #start(step: Step): void {
    const { record } = step;
    const work = this.#runner.begin(step);
    if (!work) return void this.#ended(record);
    this.#working++;
    work.then(() => {
      this.#working--;
      this.context.live.delete(record);
      this.#ended(record);
      this.#poke();
    });
  }

  #ended(record: TaskRecord): void {
    this.#plan?.release(record);
    if (record.wait) this.#waits.add(record, record.wait);
  }

  #advance(): Plan | undefined {
    const { context } = this;
    if (this.#broken || context.stopSignal.aborted) return undefined;
    try {
      const plan = context.planner.advance();
      if (plan !== this.#plan) {
        // A new plan has looked at every waiting or failed task again.
        this.#waits.clear();
        this.#failuresSeen = 0;
      }
      this.#plan = plan;
      this.#haltOnFreshFailure(plan);
      return plan;
    } catch (error) {
      if (!SmithersError.is(error)) throw error;
      this.#broken = true;
      context.halt({ status: "failed", error: { code: error.code, message: context.redact(error.message) } });
      return undefined;
    }
  }

  /** A failure from before the run was resumed holds up only what is behind it, so that `retry-task` can get on. */
  #haltOnFreshFailure({ failures }: Plan): void {
    for (let place = failures[this.#failuresSeen]; place; place = failures[++this.#failuresSeen]) {
      if (!this.#oldFailures.has(place.record ?? place.loop))
        this.context.halt({ status: "failed", error: errorOf(place) });
    }
  }

  /** With no work in flight: records how the run stands, and says whether this process is done with it. */
  #conclude(): boolean {
    const { context } = this;
    const { journal, state, halted } = context;
    const plan = this.#plan;
    if (plan?.done && !this.#broken && !state.stale && halted?.status !== "cancelled") {
      journal.status({ status: "finished", output: state.lastUnder("output")?.output?.value });
      return true;
    }
    if (halted || !plan) return this.#end(halted ?? {});
    if (this.#poked) return false;
    if (this.#waits.size === 0) {
      const { code, message } = plan.failures[0] ? errorOf(plan.failures[0]) : deadlockOf(plan);
      return this.#end({ status: "failed", error: { code, message, nodeId: plan.failures[0]?.record?.nodeId } });
    }
    const standing = this.#waits.standing();
    journal.status(standing);
    if (standing.status === "running" || this.patience === "all") return false;
    return this.patience === "none" || this.#waits.onlyPeople();
  }

  #end({ status, error }: Halt): true {
    const { state, journal } = this.context;
    if (status === "failed" || status === "cancelled") {
      for (const record of [...state.open]) {
        if (record.state === "waiting") state.change(record, { state: status === "failed" ? "pending" : "cancelled" });
      }
    }
    if (status) journal.status({ status, error });
    return true;
  }
}

function errorOf({ node, record }: Place): RunError {
  if (record)
    return { code: "TASK_FAILED", message: `Task "${record.nodeId}" failed: ${record.reason}`, nodeId: record.nodeId };
  const [id, most] = node.kind === "loop" ? [node.id, node.maxIterations] : [];
  return {
    code: "LOOP_MAX_REACHED",
    message: `Loop "${id}" ran ${most} iterations (maxIterations), and until never held.`,
  };
}
