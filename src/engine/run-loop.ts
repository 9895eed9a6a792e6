import { retries } from "../records/requests.ts";
import type { Journal } from "../store/journal.ts";
import { openRequests } from "../store/requests.ts";
import type { Step } from "./node-state.ts";
import { carryOut } from "./requests.ts";
import { overruled } from "./rival-replies.ts";
import type { RunContext } from "./run-context.ts";
import { Scheduler } from "./scheduler.ts";
import { TaskRunner } from "./task-runner.ts";

/** How often the loop looks at the clock, the ledger and its requests. Timers alone would miss a machine's sleep. */
const POLL_MS = 200;

/** What a run waits for in this process, once it has nothing else to do. `clock` is all but people. */
export type WaitPolicy = "all" | "clock" | "none";

/** Drives one run until it ends, is stopped, or would have to wait for longer than its wait policy allows. */
export class RunLoop {
  readonly #runner: TaskRunner;
  readonly #scheduler: Scheduler;
  readonly #startedAt = Date.now();
  #polledAt = performance.now();
  #seatRevisions = "";
  #poked = false;
  #wake: (() => void) | undefined;

  constructor(
    private readonly context: RunContext,
    private readonly journal: Journal,
    private readonly waitPolicy: WaitPolicy,
  ) {
    this.#runner = new TaskRunner(context);
    this.#scheduler = new Scheduler(context, (step) => this.#begin(step));
    context.poke = () => this.#poke();
  }

  /** Leaves the run's last status in the journal, not yet committed. */
  async drive(): Promise<void> {
    const { context } = this;
    const scheduler = this.#scheduler;
    // A loop of nothing but gates would otherwise never let a signal in.
    const hasTime = () => performance.now() - this.#polledAt <= 5 * POLL_MS;
    const ticker = setInterval(context.poke, POLL_MS);
    try {
      for (;;) {
        this.#poked = false;
        try {
          if (performance.now() - this.#polledAt >= POLL_MS / 2) await this.#poll();
          scheduler.wakeDue();
          if (!scheduler.startWhatIsReady(hasTime)) this.#poke();
        } catch (error) {
          context.crash(error);
        }
        if (scheduler.working === 0 && this.#conclude()) return;
        if (scheduler.working > 0) context.journal.status({ status: "running" });
        context.commit();
        await this.#idle();
      }
    } finally {
      clearInterval(ticker);
    }
  }

  /** Everything that happens in one turn of the event loop is handled together, and so shares a commit. */
  #poke(): void {
    if (!this.#poked && this.#wake) setImmediate(this.#wake);
    this.#poked = true;
  }

  async #idle(): Promise<void> {
    const dueIn = this.#scheduler.waits.nextAt - Date.now();
    const alarm = dueIn < POLL_MS ? setTimeout(this.context.poke, Math.max(0, dueIn)) : undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (this.#poked) setImmediate(resolve);
    });
    this.#wake = undefined;
    clearTimeout(alarm);
  }

  async #poll(): Promise<void> {
    const { context } = this;
    const scheduler = this.#scheduler;
    this.#polledAt = performance.now();
    if (context.fault) return;
    const { exhausted } = context.spending;
    for (const attempt of context.agents) {
      attempt.tick();
      if (exhausted) attempt.windDown(exhausted);
    }
    context.keepTime(this.#startedAt);

    let retried = false;
    const queue = scheduler.plan ? openRequests(context.db, context.run.num) : [];
    for (const { id, request } of queue) {
      // A run on its way out leaves these to whoever resumes it.
      if (context.halted && request.kind !== "cancel" && request.kind !== "steer") continue;
      this.journal.closeRequest(id, overruled(request, queue) ?? (await carryOut(context, request, true)));
      retried ||= retries(request);
      const record = "task" in request ? context.state.tasks[request.task ?? -1] : undefined;
      if (record) scheduler.wake(record);
    }
    if (scheduler.waits.size === 0) return;
    const revisions = JSON.stringify(context.health.ledger.all().map((seat) => seat.revision));
    scheduler.wakeDue(retried || revisions !== this.#seatRevisions);
    this.#seatRevisions = revisions;
  }

  #begin(step: Step): boolean {
    const { record } = step;
    const work = this.#runner.begin(step);
    work?.then(() => {
      this.context.live.delete(record);
      this.#scheduler.release(record);
      this.#poke();
    });
    return work !== undefined;
  }

  /** With no work in flight: records how the run stands, and says whether this process is done with it. */
  #conclude(): boolean {
    const outcome = this.#scheduler.conclude(this.#poked);
    if (outcome !== "parked") return outcome === "ended";
    return this.waitPolicy === "none" || (this.waitPolicy === "clock" && this.#scheduler.waits.onlyPeople());
  }
}
