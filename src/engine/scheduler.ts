import type { RunError, TaskRecord } from "../records/runs.ts";
import { SmithersError } from "../system/errors.ts";
import { deadlockOf } from "./deadlock.ts";
import type { NodeState, Step } from "./node-state.ts";
import type { ExecutionPlan } from "./plan.ts";
import type { Halt, RunContext } from "./run-context.ts";
import { Waits } from "./waits.ts";

const DEFAULT_CONCURRENCY = 16;

/**
 * Hands a run's ready tasks out while there are slots, and says how the run stands. It keeps no timer and does no I/O:
 * the local loop and a Temporal worker each decide when it takes a turn, and where the work is done.
 */
export class Scheduler {
  readonly waits = new Waits();
  /** How many tasks hold a slot. */
  working = 0;
  /** Missing until the first turn. */
  plan: ExecutionPlan | undefined;
  readonly #oldFailures: Set<unknown>;
  #failuresSeen = 0;
  /** The workflow no longer renders, so the last plan is all there is. */
  #broken = false;

  /** `begin` returns true if it has taken work on, which it must later `release`. */
  constructor(
    private readonly context: RunContext,
    private readonly begin: (step: Step) => boolean,
  ) {
    const { tasks, loops } = context.state;
    this.#oldFailures = new Set([...tasks, ...loops].filter(({ state }) => state === "failed"));
  }

  /** Looks again at the tasks whose time has come and, if there is `news` of seats, at all that it may concern. */
  wakeDue(news = false): void {
    for (const record of this.waits.takeDue(Date.now(), news)) this.plan?.wake(record);
  }

  wake(record: TaskRecord): void {
    if (this.waits.delete(record)) this.plan?.wake(record);
  }

  /** Returns false if it left off because `hasTime` said so. It never has more than `most` at work. */
  startWhatIsReady(hasTime: () => boolean, most = Infinity): boolean {
    const { context } = this;
    for (let plan = this.#advance(); plan && !context.halted; plan = this.#advance()) {
      const slots = context.run.settings.maxConcurrency ?? Math.max(DEFAULT_CONCURRENCY, plan.tree.widest);
      const step = plan.take(this.working < Math.min(slots, most), context.run.settings.detour?.prefixes);
      if (!step) break;
      const { record } = step;
      if (this.begin(step)) this.working++;
      else this.#ended(record);
      if (!hasTime()) return false;
    }
    return true;
  }

  /** Work on a task has stopped, and its record says how it went. */
  release(record: TaskRecord): void {
    this.working--;
    this.#ended(record);
  }

  /**
   * With no work in flight: records how the run stands. `unsettled` says that another turn is due, and that there may
   * be tasks to start.
   */
  conclude(unsettled: boolean): "ended" | "going" | "parked" {
    const { journal, state, halted, run } = this.context;
    const { plan, waits } = this;
    if (plan?.done && !this.#broken && !state.stale && halted?.status !== "cancelled") {
      this.#endDetour();
      journal.status({ status: "finished", output: state.lastUnder("output")?.output?.value });
      return "ended";
    }
    if (halted || !plan) return this.#end(halted ?? {});
    if (unsettled) return "going";
    if (waits.size === 0) {
      if (run.settings.detour) return this.#end(run.settings.detour);
      const { code, message } = plan.failures[0] ? errorOf(plan.failures[0]) : deadlockOf(plan);
      return this.#end({ status: "failed", error: { code, message, nodeId: plan.failures[0]?.record?.nodeId } });
    }
    const now = waits.runStatus();
    journal.status(now);
    return now.status === "running" ? "going" : "parked";
  }

  #ended(record: TaskRecord): void {
    this.plan?.release(record);
    if (record.wait) this.waits.add(record, record.wait);
  }

  #advance(): ExecutionPlan | undefined {
    const { context } = this;
    if (this.#broken || context.stopSignal.aborted) return undefined;
    try {
      const plan = context.planner.advance();
      if (plan !== this.plan) {
        // A new plan has looked at every waiting or failed task again.
        this.waits.clear();
        this.#failuresSeen = 0;
      }
      this.plan = plan;
      this.#haltOnFreshFailure(plan);
      const error = !context.halted && context.state.growth.excess(context.spending.budget.growth);
      if (error) context.halt({ status: "paused", error });
      return plan;
    } catch (error) {
      if (!SmithersError.is(error)) throw error;
      this.#broken = true;
      context.halt({ status: "failed", error: { code: error.code, message: error.message } });
      return undefined;
    }
  }

  /** A failure from before the run was resumed holds up only what is behind it, so that `retry-task` can get on. */
  #haltOnFreshFailure({ failures }: ExecutionPlan): void {
    for (let nodeState = failures[this.#failuresSeen]; nodeState; nodeState = failures[++this.#failuresSeen]) {
      if (!this.#oldFailures.has(nodeState.record ?? nodeState.loop))
        this.context.halt({ status: "failed", error: errorOf(nodeState) });
    }
  }

  #end({ status, error }: Halt): "ended" {
    const { state, journal } = this.context;
    if (status === "failed" || status === "cancelled") {
      for (const record of [...state.open]) {
        if (record.state === "waiting") state.change(record, { state: status === "failed" ? "pending" : "cancelled" });
      }
    }
    if (!status) return "ended";
    this.#endDetour();
    journal.status({ status, error });
    return "ended";
  }

  /** It is stored with the status that follows. */
  #endDetour(): void {
    const { run } = this.context;
    if (run.settings.detour) run.settings = { ...run.settings, detour: undefined };
  }
}

function errorOf({ node, record }: NodeState): RunError {
  if (record)
    return { code: "TASK_FAILED", message: `Task "${record.nodeId}" failed: ${record.reason}`, nodeId: record.nodeId };
  const [id, most] = node.kind === "loop" ? [node.id, node.maxIterations] : [];
  const message = `Loop "${id}" ran ${most} iterations (maxIterations), and until never held.`;
  return { code: "LOOP_MAX_REACHED", message };
}
