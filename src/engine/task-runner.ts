import { setTimeout as sleep } from "node:timers/promises";
import { type AttemptFailure, Supervisor } from "../agents/supervisor.ts";
import { takeWreckNotice } from "../git/private-copy.ts";
import { describeThrown } from "../loader/author-errors.ts";
import { addressOf, type Validated } from "../records/runs.ts";
import { takeTurn } from "../seats/pool.ts";
import { SmithersError } from "../system/errors.ts";
import { hide, keyIn, keyRemoved } from "../system/secrets.ts";
import type { AttemptSpans } from "../telemetry/attempt-spans.ts";
import type { TaskRun } from "../workflow/components.ts";
import { withContext } from "../workflow/context.ts";
import { promptText } from "../workflow/prompt.ts";
import type { Work, WorktreeSpec } from "../workflow/tree.ts";
import { pauseForKeys } from "./absent-keys.ts";
import { AgentAttempt } from "./agent-attempt.ts";
import type { Candidate } from "./agent-health.ts";
import { type AttemptEnd, closeAttempt, machineFaultIn, openAttempt, progressReporter, watch } from "./attempt-log.ts";
import { type Choice, chooseRung, mayRetry, type Refusal, withoutQuotaWait } from "./choose-rung.ts";
import { inputsOf } from "./dependencies.ts";
import { passGate } from "./gates.ts";
import type { Step } from "./node-state.ts";
import { needsSlot } from "./ready-queue.ts";
import type { RunContext } from "./run-context.ts";
import type { Rung } from "./rungs.ts";
import { saveUserWork } from "./user-work.ts";
import { check } from "./values.ts";

const POOL_POLL_MS = 100;
/** Most text has fewer bytes to a token, so this errs toward letting a rung try. */
const BYTES_PER_TOKEN = 4;

export const tokensIn = (prompt: string) => Math.floor(Buffer.byteLength(prompt) / BYTES_PER_TOKEN);

/** A task as it stood when it was taken. Later renders do not reach it. */
export interface Job extends Pick<Step, "node" | "record"> {
  rungs: Rung[];
  inputs: Record<string, unknown>;
  promptTokens?: number;
  /** The reason that its code gave to `stayHere`. */
  staysBecause?: string;
}

/** Takes a ready task one step further: through a gate, into a wait, or through one attempt. */
export class TaskRunner {
  readonly #worktrees = new Map<string, Promise<string>>();
  /** Resolves when an attempt in this process gives a pool's seat back. */
  #turnEnded: { promise: Promise<void>; resolve(): void } | undefined;

  /** `beforeWorktree` claims a worktree for a run that is not in the store, and can put files in it before its set-up. */
  constructor(
    private readonly context: RunContext,
    private readonly beforeWorktree?: (spec: WorktreeSpec) => Promise<void>,
  ) {}

  /** Returns a promise if there is work to wait for. Either way, the task's record then says how it went. */
  begin(step: Step): Promise<void> | undefined {
    const { state, planner } = this.context;
    const { node, record } = step;
    try {
      if (!needsSlot(step)) {
        const change = withContext(planner.ctx, () => passGate(step, Date.now()));
        return void state.change(record, change);
      }
      const { tree } = planner.plan;
      const job: Job = { node, record, rungs: this.context.rungs.of(node, tree), inputs: {} };
      const choice = this.#choose(job);
      // Before a task first parks, its prompt is measured: the rungs that it would wait for may be too small for it.
      const unmeasured = choice?.kind === "wait" && record.state === "pending" && record.attemptCount === 0;
      if (choice && choice.kind !== "run" && !unmeasured) return void this.refuse(job, choice);
      if (node.dependencies.length > 0) job.inputs = inputsOf(node, record, tree, state);
      return this.#work(job, choice).catch((error) => this.broke(job, error));
    } catch (error) {
      return void this.broke(step, error);
    }
  }

  /** Makes an attempt that was handed out elsewhere, unless the job's rungs prove unusable here. */
  attempt(job: Job): Promise<void> {
    return this.#work(job, undefined).catch((error) => this.broke(job, error));
  }

  #choose({ node, record, rungs, promptTokens }: Job): Choice<Candidate> | undefined {
    const now = Date.now();
    const facts = { attempts: record.attempts, retries: node.retries, retryPolicy: node.retryPolicy, promptTokens };
    if (node.work.kind !== "agent") return mayRetry(facts, now);
    const candidates = rungs.map((rung) => this.context.health.candidate(rung, now));
    return chooseRung(candidates, facts, now);
  }

  refuse({ node: { work }, record }: Pick<Step, "node" | "record">, given: Refusal): void {
    const refusal = work.kind === "agent" && work.waitForQuota === false ? withoutQuotaWait(given) : given;
    const { state, run, absentKeys } = this.context;
    const error = refusal.kind === "fail" && pauseForKeys(run, record.nodeId, refusal.rungs ?? [], absentKeys);
    if (error) this.context.halt({ status: "paused", error });
    else if (refusal.kind === "wait") state.change(record, { state: "waiting", wait: refusal.wait });
    else state.change(record, { state: "failed", reason: refusal.reason, rungs: refusal.rungs });
  }

  /** The author's code threw outside any attempt, in a prompt component say, which no retry would mend. */
  broke({ record }: Pick<Step, "record">, error: unknown): void {
    if (SmithersError.is(error, "STORE_UNAVAILABLE")) this.context.crash(error);
    else this.context.state.change(record, { state: "failed", reason: describeThrown(error) });
  }

  async #work(job: Job, choice: Choice<Candidate> | undefined): Promise<void> {
    const { node, record } = job;
    const { work } = node;
    const rootDir = node.worktree ? await this.#enterWorktree(job, node.worktree) : this.context.run.origin.cwd;
    const saving = work.kind === "agent" && rootDir !== undefined && saveUserWork(this.context, rootDir);
    const unsaved = saving && (await saving.then(undefined, (error) => ({ error })));
    if (unsaved) this.#failedBefore(job, "snapshot", { kind: "threw", ...unsaved });
    else if (rootDir !== undefined && !this.context.halted) {
      // A choice does not outlast a wait.
      if (work.kind === "agent") await this.#delegate(job, work, rootDir, node.worktree || saving ? undefined : choice);
      else await this.#compute(job, rootDir);
      const wreck = node.worktree && takeWreckNotice(rootDir);
      if (wreck) this.context.notify(wreck);
    }
    // A task that has just used its last chance must not pass for pending if the run now halts.
    const next = record.state === "pending" && !this.context.stopSignal.aborted ? this.#choose(job) : undefined;
    if (next?.kind === "fail") this.refuse(job, next);
  }

  async #enterWorktree(job: Job, spec: WorktreeSpec): Promise<string | undefined> {
    const { context } = this;
    const key = JSON.stringify(spec);
    const make = async () => {
      const [{ ensureWorktree }, { claimForRun }] = await Promise.all([
        import("../git/worktree.ts"),
        import("./worktrees.ts"),
      ]);
      const supervision = { abortSignal: context.stopSignal, processTag: `${context.run.tag}/setup/` };
      await (this.beforeWorktree ? this.beforeWorktree(spec) : claimForRun(context, spec, supervision));
      await context.durable();
      return (await ensureWorktree({ repoDir: context.run.origin.cwd, ...spec }, supervision)).path;
    };
    const made = this.#worktrees.get(key) ?? make();
    this.#worktrees.set(key, made);
    try {
      return await made;
    } catch (error) {
      this.#worktrees.delete(key);
      if (!context.stopSignal.aborted) this.#failedBefore(job, "worktree", { kind: "threw", error });
      return undefined;
    }
  }

  /** What fails ahead of the work costs the task a retry, and is held against no agent. */
  #failedBefore({ record }: Job, engine: string, ending: AttemptFailure): void {
    closeAttempt(this.context, record, openAttempt(this.context, record, { engine }), endOf(ending));
  }

  async #compute(job: Job, rootDir: string): Promise<void> {
    const { context } = this;
    const { node, record } = job;
    const { work } = node;
    const attempt = openAttempt(context, record, { engine: work.kind });
    const live = watch(context, record, (tag) => new Supervisor(tag));
    const spans = context.tracer?.within(record, attempt);
    await context.durable();
    const ending = await live.run(async () => {
      const run = work.kind === "compute" && work.run;
      const fixed = work.kind === "static" ? work.value : undefined;
      const value = run ? await run(job.inputs, this.#taskRun(job, attempt.number, rootDir, live, spans)) : fixed;
      return check(node.output?.schema, value, context.outputLimit);
    }, node);
    if (ending.kind !== "returned") return closeAttempt(context, record, attempt, endOf(ending));
    if (ending.value.kind === "invalid") {
      const message = `Its output does not fit its schema: ${ending.value.problem}`;
      return closeAttempt(context, record, attempt, { outcome: "invalid-output", message, genuine: true });
    }
    closeAttempt(context, record, attempt, { outcome: "succeeded" });
    this.#finish(job, ending.value.stored);
  }

  async #delegate(job: Job, work: Work & { kind: "agent" }, rootDir: string, first?: Choice<Candidate>): Promise<void> {
    const { context } = this;
    const lazy = typeof work.prompt === "function";
    const prompt = lazy ? await this.#buildPrompt(job, work, rootDir) : this.textOf(work.prompt);
    if (prompt === undefined) return;
    job.promptTokens = tokensIn(prompt);
    const stillGood = !lazy && first?.kind === "run" && job.promptTokens <= (first.rung.contextWindow ?? Infinity);

    for (let choice = stillGood ? first : this.#choose(job); choice && !context.halted; choice = this.#choose(job)) {
      if (choice.kind !== "run") return this.refuse(job, choice);
      const { rung, passedOver } = choice;
      const { closed } = context.spending;
      if (closed) return context.halt({ status: "paused", error: { code: "BUDGET_SPENT", message: closed } });
      const pending = context.health.preflight(rung, rootDir, context.stopSignal) ?? (rung.full && this.#seatFreed());
      if (pending) {
        await pending;
        continue;
      }
      const token = `${context.run.tag}/${job.record.seq}`;
      const endTurn = rung.pool && takeTurn(context.db, rung.seat, rung.pool, token);
      if (rung.pool && !endTurn) continue;
      try {
        if (rung.closure && !context.health.ledger.claimProbe(rung.seat, rung.who.model)) continue;
        const { maxCorrections } = work;
        const attempt = new AgentAttempt(context, job, { rung, passedOver, prompt, rootDir, maxCorrections });
        context.agents.add(attempt);
        return await attempt.run((output) => this.#finish(job, output)).finally(() => context.agents.delete(attempt));
      } finally {
        endTurn?.();
        this.#turnEnded?.resolve();
      }
    }
  }

  /** Other processes free seats too, and say nothing. */
  #seatFreed(): Promise<void> {
    if (!this.#turnEnded) {
      const early = new AbortController();
      const promise = sleep(POOL_POLL_MS, undefined, { signal: early.signal })
        .catch(() => {})
        .then(() => (this.#turnEnded = undefined));
      this.#turnEnded = { promise, resolve: () => early.abort() };
    }
    return this.#turnEnded.promise;
  }

  async #buildPrompt(job: Job, { prompt }: Work & { kind: "agent" }, rootDir: string): Promise<string | undefined> {
    const live = watch(this.context, job.record, (tag) => new Supervisor(tag));
    const run = this.#taskRun(job, job.record.attemptCount + 1, rootDir, live);
    await this.context.durable();
    const build = async () => this.textOf(typeof prompt === "function" ? await prompt(job.inputs, run) : prompt);
    const ending = await live.run(build, job.node);
    if (ending.kind === "returned") return ending.value;
    if (!this.context.stopSignal.aborted) this.#failedBefore(job, "prompt", ending);
    return undefined;
  }

  textOf(children: unknown): string {
    return withContext(this.context.planner.ctx, () => promptText(children));
  }

  #taskRun(job: Job, attempt: number, rootDir: string, live: Supervisor, spans?: AttemptSpans): TaskRun {
    const { record } = job;
    return {
      runId: this.context.run.id,
      ...addressOf(record),
      attempt,
      rootDir,
      sandbox: job.node.sandbox,
      abortSignal: live.signal,
      heartbeat: () => live.heard(),
      progress: progressReporter(this.context, record, live),
      span({ name, startedAt, failed, attributes = {} }) {
        const error = failed ? { type: "failed" } : undefined;
        if (!live.over) spans?.send({ name, startedAt, endedAt: Date.now(), attributes, error });
      },
      stayHere(reason) {
        job.staysBecause = String(reason);
      },
    };
  }

  #finish({ node, record }: Job, given: Validated): void {
    const key = keyIn(given.value);
    if (key) this.context.notify(keyRemoved(`The output of "${node.id}"`, key));
    const output = key || given.raw ? hide(given, "keys") : given;
    this.context.state.change(record, { state: "finished", outputKey: node.output?.key, output });
  }
}

function endOf(ending: AttemptFailure): AttemptEnd {
  if (ending.kind === "stopped") return { ...ending, genuine: ending.outcome === "timeout" };
  return machineFaultIn(ending) ?? { outcome: "other", message: describeThrown(ending.error), genuine: true };
}
