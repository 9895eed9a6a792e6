import type { HealthMemory } from "../../engine/agent-health.ts";
import { inputsOf } from "../../engine/dependencies.ts";
import type { Planner } from "../../engine/planner.ts";
import { RunContext } from "../../engine/run-context.ts";
import { RunState } from "../../engine/state.ts";
import { type Job, TaskRunner } from "../../engine/task-runner.ts";
import { tellOfLostWork } from "../../engine/user-work.ts";
import { describeThrown } from "../../loader/author-errors.ts";
import type { RunEvent } from "../../records/events.ts";
import type { Attempt } from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { redactingAllBut } from "../../store/redaction.ts";
import { clip } from "../../system/clip.ts";
import type { WorktreeSpec } from "../../workflow/tree.ts";
import { PAYLOAD_LIMIT, Recording } from "./log-entry.ts";
import type { AttemptRequest, Report, WorkerRef } from "./protocol.ts";
import type { RunStateCache } from "./run-state-cache.ts";
import { hasSeat } from "./seat-directory.ts";
import { keepTranscript } from "./transcripts.ts";
import type { WorktreeSync } from "./worktree-sync.ts";

const TICK_MS = 200;
/** Each report costs the run a turn, so only what is spent against a budget is told often. */
const TELL_EVERY_MS = { budgeted: 5_000, otherwise: 120_000 };
/** Each report of progress makes the pause before the next this much longer, so a day's work fits one history. */
const PROGRESS_PAUSE_STEP_MS = 500;
const PROGRESS_IN_A_REPORT = 20;
const ACTS_IN_A_REPORT = 20;
const LONGEST_REASON = 400;
const SHARE_EVERY_MS = 30_000;

/** The recording has seen to the attempt. */
const redactReport = redactingAllBut<Report>("worker", "attempt", "finished");

/** A run, as one worker knows it. */
export interface WorkerContext {
  db: Database;
  worker: WorkerRef;
  /** Marks the processes that this worker starts. */
  tag: string;
  cache: RunStateCache;
  planner: Planner;
  memory: HealthMemory;
  worktreeSync: WorktreeSync;
}

/** One attempt at a task, made by the engine's own `TaskRunner` on a copy of the task's record. */
export class AssignmentRun {
  readonly context: RunContext;
  readonly #recording: Recording;
  readonly #report: Report;
  #told = { at: -Infinity, notices: 0, worktree: false, attempt: false, progress: 0 };
  #progressPauseMs = 0;

  /** `tell` passes a report on: with the next heartbeat and, if it is `urgent`, to the planner. */
  constructor(
    private readonly local: WorkerContext,
    readonly request: AttemptRequest,
    private readonly tell: (report: Report, urgent: boolean) => void,
  ) {
    const { db, cache, planner, memory, worker, tag } = local;
    this.#report = { worker };
    this.#recording = new Recording({ ...cache.run, tag: `${tag}/${cache.run.tag}` }, () => this.#gather());
    // The planner has counted this attempt.
    const budget = request.spent && { ...cache.run.settings.budget, attempts: undefined };
    const options = { budget, state: new RunState(), memory, outputLimit: PAYLOAD_LIMIT };
    this.context = new RunContext(db, this.#recording, planner, options);
    this.context.spending.add(undefined, request.spent ?? {});
    this.context.poke = () => void setImmediate(() => this.context.commit());
  }

  async run(): Promise<Report> {
    const { context, request, local } = this;
    // It has been given up for lost, and may be another worker's by now.
    if (local.cache.active.get(request.task)?.serial !== request.serial) return this.#report;
    const ticker = setInterval(() => this.#tick(), TICK_MS);
    try {
      await context.trace(false);
      const job = this.#job();
      if (job) await this.#attempt(job);
      else this.#report.missing = true;
    } catch (error) {
      this.#report.broke = describeThrown(error);
    } finally {
      clearInterval(ticker);
      void context.tracer?.flush();
    }
    if (context.fault) throw context.fault.error;
    this.#gather();
    return redactReport(this.#report);
  }

  #job(): Job | undefined {
    const { cache, planner, worker } = this.local;
    const tree = planner.render();
    const known = cache.state.tasks[this.request.task];
    const node = known && tree.tasks.get(known.nodeId);
    if (!known || !node) return undefined;
    // A session stays on the machine that it was made on.
    const here = (attempt: Attempt) =>
      attempt.worker?.machine === worker.machine ? attempt : { ...attempt, sessionId: undefined };
    const attempts = known.attempts.map((each) => ({ ...here(each), excused: true }));
    const job: Job = {
      // The planner has waited out any back-off or machine fault, by its own clock.
      node: { ...node, retryPolicy: {} },
      record: { ...known, state: "pending", attempts },
      rungs: [],
      inputs: inputsOf(node, known, tree, cache.state),
    };
    const wanted = this.request.rung;
    if (!wanted) return node.work.kind === "compute" || node.work.kind === "static" ? job : undefined;
    const rung = this.context.rungs.of(node, tree).filter((each) => hasSeat(each) === wanted.seated)[wanted.member];
    return rung && { ...job, rungs: [{ ...rung, key: wanted.key }] };
  }

  async #attempt(job: Job): Promise<void> {
    const { context } = this;
    const { worktreeSync, memory } = this.local;
    const { record, node, rungs } = job;
    const [rung] = rungs;
    const before = record.attemptCount;
    if (rung && this.request.rung?.pardoned) context.health.reset(rung);
    if (!node.worktree) await worktreeSync.catchUp((text) => context.notify(text));

    let entered: WorktreeSpec | undefined;
    let sharing: NodeJS.Timeout | undefined;
    const share = async (spec: WorktreeSpec) => {
      this.#report.worktree = { shared: await worktreeSync.share(spec, (text) => context.notify(text)) };
    };
    await new TaskRunner(context, async (spec) => {
      const moved = await worktreeSync.bring(spec, (text) => context.notify(text), context.stopSignal);
      if (moved) await share(spec);
      else this.#report.worktree = { shared: worktreeSync.isShared(spec) };
      entered = spec;
      sharing = setInterval(share, SHARE_EVERY_MS, spec);
    })
      .attempt(job)
      .finally(() => clearInterval(sharing));
    if (entered) await share(entered);
    // A worker does not see the run end.
    if (rung && !entered) await tellOfLostWork(context);

    const { state, outputKey, output, reason } = record;
    if (state === "finished") this.#report.finished = { outputKey, output };
    if (job.staysBecause !== undefined) {
      this.#report.bound = true;
      this.#report.boundBecause = clip(job.staysBecause, LONGEST_REASON);
    }
    // Any other failure is the planner's to find, since it knows the whole chain.
    if (state === "failed" && !record.rungs && record.attemptCount === before) this.#report.broke = reason;
    this.#report.promptTokens = job.promptTokens;
    if (!rung) return;
    const { closure } = context.health.candidate(rung, Date.now());
    this.#report.rung = { health: memory.health.get(rung.key), closure };
  }

  #gather(): void {
    const { attempts, events } = this.#recording.take();
    const attempt = attempts.at(-1)?.[1];
    const isSpeech = (event: RunEvent) => event.type === "agent";
    keepTranscript(this.local.worker.machine, this.request.run, events.filter(isSpeech));
    for (const event of events) {
      if (event.type === "notice" && event.act) {
        const { latest = [], count = 0 } = this.#report.acts ?? {};
        this.#report.acts = { latest: [...latest, event].slice(-ACTS_IN_A_REPORT), count: count + 1 };
      } else if (event.type === "notice") this.#report.notices = [...(this.#report.notices ?? []), event.text];
      if (event.type !== "progress") continue;
      const { latest = [], count = 0 } = this.#report.progress ?? {};
      const line = { at: event.at, text: event.text };
      this.#report.progress = { latest: [...latest, line].slice(-PROGRESS_IN_A_REPORT), count: count + 1 };
    }
    if (!attempt) return;
    this.#report.attempt = { ...attempt, processes: undefined, passedOver: undefined };
    this.tell(redactReport({ ...this.#report, finished: undefined }), false);
  }

  #tick(): void {
    for (const attempt of this.context.agents) attempt.tick();
    this.context.commit();
    const { attempt, notices = [], worktree } = this.#report;
    const progress = this.#report.progress?.count ?? 0;
    const news = notices.length + (this.#report.acts?.count ?? 0);
    const now = { at: performance.now(), notices: news, worktree: !!worktree, attempt: !!attempt, progress };
    const told = this.#told;
    const stale = attempt?.usage && now.at - told.at > TELL_EVERY_MS[this.request.spent ? "budgeted" : "otherwise"];
    const progressed = progress > told.progress && now.at - told.at > this.#progressPauseMs;
    const changed = now.notices !== told.notices || now.worktree !== told.worktree || now.attempt !== told.attempt;
    if (!stale && !progressed && !changed) return;
    if (progressed) this.#progressPauseMs += PROGRESS_PAUSE_STEP_MS;
    this.#told = now;
    this.tell(redactReport({ ...this.#report, finished: undefined }), true);
  }
}
