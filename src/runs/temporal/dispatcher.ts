import { closeAttempt, openAttempt } from "../../engine/attempt-log.ts";
import { type Choice, chooseRung, mayRetry, type Refusal } from "../../engine/choose-rung.ts";
import type { Step } from "../../engine/node-state.ts";
import { needsSlot } from "../../engine/ready-queue.ts";
import type { RunContext } from "../../engine/run-context.ts";
import { Scheduler } from "../../engine/scheduler.ts";
import { TaskRunner, tokensIn } from "../../engine/task-runner.ts";
import { type Attempt, addressOf, isoTime, type RungNote, type TaskRecord } from "../../records/runs.ts";
import type { ActiveAssignment } from "./log-entry.ts";
import type { Assignment, PlannerInput, Report, WorkerRef, WorkflowVersion } from "./protocol.ts";
import type { RunStateCache } from "./run-state-cache.ts";
import type { ClusterRung, SeatDirectory } from "./seat-directory.ts";

type Task = Pick<Step, "node" | "record">;

const NO_REMOTE = "The project has no git remote named origin through which its work could move.";

/** Where the planner is. */
export interface PlannerLocation {
  worker: WorkerRef;
  code: WorkflowVersion;
  hasRemote: boolean;
}

export const machineQueue = ({ queue }: WorkflowVersion, machine: string) => `${queue}/machine/${machine}`;

/** Does for a cluster what `TaskRunner.begin` does for one process: gives a ready task to a rung, and records the end. */
export class Dispatcher {
  readonly scheduler: Scheduler;
  /** Of this turn. */
  assignments: Assignment[] = [];
  /** Tasks that hold a slot, and wait for a search for seats or for their worktree. */
  readonly #deferred = new Set<Task>();
  readonly #promptTokens = new WeakMap<TaskRecord, number>();
  readonly #runner: TaskRunner;

  constructor(
    private readonly context: RunContext,
    private readonly cache: RunStateCache,
    private readonly seats: SeatDirectory,
    private readonly location: PlannerLocation,
  ) {
    this.#runner = new TaskRunner(context);
    this.scheduler = new Scheduler(context, (step) => this.#begin(step));
    this.scheduler.working = cache.active.size;
  }

  #begin(step: Step): boolean {
    if (!needsSlot(step)) return this.#runner.begin(step) !== undefined;
    return this.#place({ node: step.node, record: step.record });
  }

  retryDeferred(): void {
    for (const task of [...this.#deferred]) {
      this.#deferred.delete(task);
      if (this.context.halted || !this.#place(task)) this.scheduler.release(task.record);
    }
  }

  /** Keeps the rest of the run on one machine. */
  pin(worker: WorkerRef, because = NO_REMOTE): void {
    if (this.cache.mode.pinned) return;
    this.cache.mode.pinned = worker;
    this.context.notify(`${because.replace(/\.$/, "")}, so this run stays on the machine of ${worker.name}.`);
  }

  /** Returns whether the task still holds its slot. */
  #place(task: Task): boolean {
    try {
      const choice = this.#choose(task);
      if (choice === "unknown") return this.#defer(task);
      if (choice === undefined || choice.kind === "run") return this.#send(task, choice?.rung, choice?.passedOver);
      this.#runner.refuse(task, choice);
    } catch (error) {
      this.#runner.broke(task, error);
    }
    return false;
  }

  #defer(task: Task): true {
    this.#deferred.add(task);
    return true;
  }

  #choose({ node, record }: Task): Choice<ClusterRung> | "unknown" | undefined {
    const { work, retries, retryPolicy, worktree } = node;
    const site = worktree && this.cache.worktrees.get(worktree.path);
    const bound = this.cache.mode.pinned ?? (site?.shared === false ? site.worker : undefined);
    const facts = { attempts: record.attempts, retries, retryPolicy };
    if (work.kind !== "agent") return mayRetry(facts, Date.now()) ?? this.#awaitMachine(work.kind, bound);
    const rungs = this.seats.rungsOf(node, record, bound, site?.worker);
    if (!rungs) return "unknown";
    const lazy = typeof work.prompt === "function";
    const promptTokens = lazy ? this.#promptTokens.get(record) : tokensIn(this.#runner.textOf(work.prompt));
    return chooseRung(rungs, { ...facts, promptTokens }, Date.now());
  }

  #awaitMachine(engine: string, bound: WorkerRef | undefined): Refusal | undefined {
    const reason = this.seats.absenceOf(bound);
    return reason
      ? { kind: "wait", wait: { kind: "no-worker", rungs: [{ engine, kind: "no-worker", reason }] } }
      : undefined;
  }

  #send(task: Task, rung: ClusterRung | undefined, passedOver: RungNote[] = []): boolean {
    const { context, cache, location } = this;
    const { spending } = context;
    const { worktree: spec } = task.node;
    if (rung && spending.closed) {
      context.halt({ status: "paused", error: { code: "BUDGET_SPENT", message: spending.closed } });
      return false;
    }
    if (spec && !location.hasRemote) this.pin(rung?.worker ?? location.worker);
    const holder = spec && cache.worktrees.get(spec.path)?.worker;
    const machine = (rung?.worker ?? cache.mode.pinned ?? (this.seats.absenceOf(holder) ? undefined : holder))?.machine;
    // A worktree is on one machine at a time.
    const elsewhere = ([, { site, machine: other }]: [string, ActiveAssignment]) =>
      site?.spec.path === spec?.path && !(site?.arrived && other === machine);
    if (spec && [...cache.active].some(elsewhere)) return this.#defer(task);

    const { seq } = task.record;
    const serial = cache.position;
    const chosen = rung && this.seats.take(rung);
    const site = spec && { spec, arrived: machine !== undefined && machine === holder?.machine };
    // Machines that hold the same agent often have the same to say of it.
    const notes = [...new Map(passedOver.map((note) => [JSON.stringify(note), note])).values()];
    cache.active.put(seq, { serial, rung: chosen, machine, site, passedOver: notes[0] && notes });
    const queue = rung?.queue ?? (machine ? machineQueue(location.code, machine) : location.code.queue);
    const spent = context.run.settings.budget && spending.usage;
    this.assignments.push({ task: seq, serial, queue, patient: machine === undefined, rung: chosen, spent });
    if (rung) spending.attempts++;
    context.state.change(task.record, { state: "running" });
    return true;
  }

  hear(news: Extract<PlannerInput, { kind: "progress" | "landed" }>): void {
    const record = this.context.state.tasks[news.task];
    const active = this.cache.active.get(news.task);
    // A worker that was given up for dead may yet speak.
    if (!record || active?.serial !== news.serial) return;
    if (news.report) this.#note(record, active, news.report);
    if (news.report?.progress) this.#logProgress(record, active, news.report.progress);
    if (news.report?.acts) this.#logActs(active, news.report.acts);
    this.cache.active.put(record.seq, news.kind === "progress" ? active : null);
    if (news.kind === "progress") return;
    this.#land(record, active, news);
    this.scheduler.release(record);
  }

  #note(record: TaskRecord, active: ActiveAssignment, report: Report): void {
    const { worker, attempt, notices = [], worktree, bound, boundBecause } = report;
    const { context, cache } = this;
    active.machine = worker.machine;
    for (const text of notices) context.notify(text);
    if (bound) this.pin(worker, boundBecause);
    if (worktree && active.site) {
      const { spec } = active.site;
      active.site.arrived = true;
      const version = (cache.worktrees.get(spec.path)?.version ?? 0) + 1;
      cache.worktrees.put(spec.path, { spec, worker, ...worktree, version });
    }
    if (!attempt) return;
    const { number, engine, model, seat, startedAt } = attempt;
    const before = active.attempt === undefined ? undefined : record.attempts.at(-1);
    const noted: Attempt = { ...attempt, worker, passedOver: active.passedOver };
    record.attempts = [...record.attempts.filter((each) => each !== before), noted];
    record.attemptCount = active.attempt = number;
    context.spending.add(before?.usage, attempt.usage ?? {});
    context.journal.task(record);
    // Until it has ended, an attempt is shown as running.
    context.journal.attempt(record, { ...noted, outcome: undefined, endedAt: undefined });
    if (before) return;
    const started = { ...addressOf(record), attempt: number, engine, model, seat, at: isoTime(startedAt) };
    context.journal.event({ type: "attempt-started", ...started });
  }

  /** Reports overlap, and may come out of order. */
  #logProgress(record: TaskRecord, active: ActiveAssignment, { latest, count }: NonNullable<Report["progress"]>): void {
    const unheard = count - (active.progress ?? 0);
    if (unheard <= 0) return;
    active.progress = count;
    for (const line of latest.slice(-unheard))
      this.context.journal.event({ type: "progress", ...addressOf(record), ...line });
  }

  #logActs(active: ActiveAssignment, { latest, count }: NonNullable<Report["acts"]>): void {
    const unheard = count - (active.acts ?? 0);
    if (unheard <= 0) return;
    active.acts = count;
    for (const event of latest.slice(-unheard)) this.context.journal.event(event);
  }

  #land(record: TaskRecord, active: ActiveAssignment, news: Extract<PlannerInput, { kind: "landed" }>): void {
    const { report, lost, message } = news;
    const { context, seats } = this;
    const { state } = context;
    const cut = context.halted?.status === "cancelled" ? "cancelled" : "interrupted";
    const reported = active.attempt === undefined ? undefined : record.attempts.at(-1);
    // Code that ends its process must run out of retries, even if it does so while it builds a prompt.
    const attempt = reported ?? (lost === "crashed" ? openAttempt(context, record, { engine: "worker" }) : undefined);
    if (active.rung && attempt?.seatId === undefined) context.spending.attempts--;
    if (active.rung) seats.learn(active.rung.key, report, attempt !== undefined);
    if (active.machine && (lost === "unclaimed" || lost === "silent")) seats.miss(active.machine, lost === "silent");
    if (report?.promptTokens) this.#promptTokens.set(record, report.promptTokens);

    const endingOf = (attempt: Attempt): Parameters<typeof closeAttempt>[3] => {
      const { outcome, error, worker } = attempt;
      if (lost === "crashed") return { outcome: "other", message, genuine: true };
      if (lost === "silent") return { outcome: cut, message: `Its worker, ${worker?.name}, fell silent.` };
      if (!lost && outcome && outcome !== "interrupted") return { ...attempt, outcome, message: error };
      return { outcome: cut, message: error ?? context.halted?.error?.message };
    };
    if (attempt) closeAttempt(context, record, attempt, endingOf(attempt));
    else state.change(record, { state: cut === "cancelled" ? cut : "pending" });

    const node = this.scheduler.plan?.stepOf(record)?.node;
    if (report?.finished && !lost) state.change(record, { state: "finished", ...report.finished });
    else if (report?.broke !== undefined) state.change(record, { state: "failed", reason: report.broke });
    else if (report?.missing && node) {
      const reason = `On ${report.worker.name}, the workflow renders without this task or its agent. Let the tree depend only on ctx: an id made from the clock, a random number or a counter changes with each render.`;
      state.change(record, { state: "failed", reason });
    } else if (attempt && node && !context.stopSignal.aborted) {
      // A task that has just used its last chance must not pass for pending if the run now halts.
      const next = this.#choose({ node, record });
      if (next !== "unknown" && next?.kind === "fail") this.#runner.refuse({ node, record }, next);
    }
  }
}
