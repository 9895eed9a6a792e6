import { z } from "zod";
import { type AgentStorage, AgentSupervisor } from "../agents/agent-supervisor.ts";
import type { AgentEvent, GenerateArgs, ProcessReport, Usage } from "../agents/contract.ts";
import { type Failure, readFailure } from "../agents/failures/failure.ts";
import { generateValidated } from "../agents/structured/generate-validated.ts";
import { inTaskScope } from "../agents/task-scope.ts";
import type { Steering } from "../records/requests.ts";
import { type Attempt, addressOf, describeAgent, type RungNote, type Validated } from "../records/runs.ts";
import { demandedSandbox } from "../sandbox/consent.ts";
import { clip } from "../system/clip.ts";
import type { AttemptSpans } from "../telemetry/attempt-spans.ts";
import { recordAct } from "./acts.ts";
import type { Candidate } from "./agent-health.ts";
import { closeAttempt, machineFaultIn, openAttempt, watch } from "./attempt-log.ts";
import { overspent, tokensOf } from "./budget.ts";
import { briefOf, sessionToResume } from "./hand-off.ts";
import type { Step } from "./node-state.ts";
import type { RunContext } from "./run-context.ts";
import { assessSetback, FinishedCalls } from "./setbacks.ts";
import { toStored } from "./values.ts";

/** An agent can stream without ever yielding, so past this much its events are committed on the spot. */
const MOST_UNCOMMITTED = 1024 * 1024;
const USAGE_EVENT_SIZE = 200;
const STEERING_KEPT = { messages: 5, length: 2_000 };

export interface Assignment {
  rung: Candidate;
  passedOver: RungNote[];
  prompt: string;
  rootDir: string;
  maxCorrections?: number;
}

/** One call on one agent, from its recorded intent to its recorded end. */
export class AgentAttempt implements AgentStorage {
  readonly #earlier: readonly Attempt[];
  readonly #attempt: Attempt;
  readonly #live: AgentSupervisor;
  readonly #spans: AttemptSpans | undefined;
  readonly #calls = new FinishedCalls();
  /** It goes on with an earlier session. */
  #resumed: boolean;
  #uncommitted = 0;

  constructor(
    private readonly context: RunContext,
    readonly step: Pick<Step, "node" | "record">,
    private readonly assignment: Assignment,
  ) {
    const { record, node } = step;
    const { rung, passedOver, rootDir } = assignment;
    const dir = node.worktree && rootDir;
    this.#earlier = record.attempts;
    this.#attempt = openAttempt(context, record, {
      engine: rung.who.engine,
      model: rung.who.model,
      seat: rung.who.seat,
      rung: rung.key,
      seatId: rung.seat.id,
      dir,
      sessionId: rung.agent.capabilities?.resume === false ? undefined : sessionToResume(this.#earlier, rung, dir),
      passedOver: passedOver.length > 0 ? passedOver : undefined,
    });
    this.#resumed = this.#attempt.sessionId !== undefined;
    this.#live = watch(context, record, (tag) => new AgentSupervisor(tag, this));
    this.#spans = context.tracer?.within(record, this.#attempt);
    context.spending.attempts++;
  }

  /** Hands the output to `finish` with no wait after the attempt's end is recorded, so both share a commit. */
  async run(finish: (output: Validated) => void): Promise<void> {
    const { context, step, assignment } = this;
    await context.durable();
    const ending = await this.#live.run(() => this.#call(), step.node);
    this.#live.transcript.flush(true);
    this.#attempt.trail = this.#live.transcript.recentActivity;
    const { usage } = this.#attempt;
    const unpriced = usage?.costUsd === undefined && (usage || ending.kind === "returned");
    if (unpriced && (context.spending.budget.costUsd ?? step.node.maxCostUsd)) {
      context.notify(
        `${describeAgent(assignment.rung.who)} reports no cost, so no dollar limit holds it. Limit tokens too.`,
      );
    }

    const fault = ending.kind === "threw" && machineFaultIn(ending);
    if (fault) {
      closeAttempt(context, step.record, this.#attempt, fault);
    } else if (ending.kind === "returned") {
      this.#spans?.said("assistant", ending.value.value);
      closeAttempt(context, step.record, this.#attempt, { outcome: "succeeded" });
      finish(ending.value);
      for (const text of this.#live.steering.takeUnread()) {
        context.notify(`${describeAgent(assignment.rung.who)} finished "${step.node.id}" without reading: ${text}`);
      }
      context.health.succeeded(assignment.rung, this.#attempt.startedAt);
    } else if (ending.kind === "threw") {
      this.#fail(readFailure(ending.error));
    } else if (ending.outcome === "timeout") {
      this.#fail({ kind: "timeout", message: ending.message ?? "" });
    } else {
      closeAttempt(context, step.record, this.#attempt, ending);
    }
  }

  /** Passes a person's message on, and keeps it for whoever takes over. False if the agent takes none. */
  steer({ text, ...signature }: Steering): boolean {
    if (this.assignment.rung.agent.capabilities?.steering === "none") return false;
    const kept = clip(text, STEERING_KEPT.length);
    this.#live.steering.send(text);
    this.#attempt.steering = [...(this.#attempt.steering ?? []), kept].slice(-STEERING_KEPT.messages);
    this.#save();
    recordAct(this.context.journal, signature, { kind: "steer", task: this.step.record, said: text });
    return true;
  }

  /** Saves what has streamed lately, so that a crash loses little of it. */
  tick(): void {
    if (this.#live.over || !this.#live.transcript.tick()) return;
    this.#attempt.trail = this.#live.transcript.recentActivity;
    this.#save();
  }

  /** The run's budget is spent. */
  windDown(message: string): void {
    this.#live.windDown({ outcome: "interrupted", message });
  }

  #fail(failure: Failure): void {
    const { context, step } = this;
    const { rung } = this.assignment;
    const attempt = this.#attempt;
    const done = { rung: rung.key, calls: this.#calls.digests, usage: attempt.usage, resumed: this.#resumed };
    const cost = assessSetback(failure, done, this.#earlier, Date.now());
    const genuine = context.health.failed(rung, failure, attempt.startedAt, this.#earlier, cost?.free);
    attempt.setback = cost?.setback;
    // The session itself may be what is wrong, so it gets one try, or two if the provider is likelier to be.
    if (genuine && this.#resumed && (!cost || this.#earlier.at(-1)?.genuine)) attempt.sessionId = undefined;
    const message = cost?.beyond ? `${cost.beyond}\n${failure.message}` : failure.message;
    closeAttempt(context, step.record, attempt, { ...failure, message, outcome: failure.kind, genuine });
  }

  async #call(): Promise<Validated> {
    const { rung, prompt, rootDir, maxCorrections } = this.assignment;
    const { node, record } = this.step;
    const args = {
      prompt: this.#earlier.length > 0 ? prompt + (await briefOf(this.#earlier, rootDir)) : prompt,
      rootDir,
      outputSchema: node.output?.schema ?? z.unknown(),
      taskContext: { runId: this.context.run.id, ...addressOf(record), attempt: this.#attempt.number },
      resumeSession: this.#attempt.sessionId,
      sandbox: demandedSandbox(node.sandbox),
    } satisfies GenerateArgs;
    this.#spans?.said("user", args.prompt);
    const takeUnread = () => this.#live.steering.takeUnread();
    const { output, raw } = await this.#live.call(args, (given) =>
      inTaskScope(given, () => generateValidated(rung.agent, given, maxCorrections, takeUnread)),
    );
    return toStored(output, raw, this.context.outputLimit);
  }

  track({ phase }: ProcessReport): void {
    this.#attempt.processes = [...this.#live.processes.values()];
    this.#save();
    if (phase === "started") this.context.commit();
  }

  forgetSession(): void {
    this.#attempt.sessionId = undefined;
    this.#resumed = false;
    this.#save();
  }

  cannotSave(error: unknown): void {
    this.context.crash(error);
  }

  hear(event: AgentEvent): AgentEvent | undefined {
    this.#calls.hear(event);
    this.#spans?.hear(event);
    if (event.type === "notice") this.context.notify(event.text);
    else if (event.type === "limits") this.context.health.ledger.observe(this.assignment.rung.seat, event.windows);
    else if (event.type === "usage") this.#count(event.usage);
    else if (event.type === "session") {
      this.#attempt.sessionId = event.sessionId;
      this.#save();
      this.context.poke();
    }
    return event.type === "text" || event.type === "tool-call" || event.type === "tool-result" ? event : undefined;
  }

  #count(usage: Usage): void {
    const { spending } = this.context;
    const before = this.#attempt.usage;
    if (tokensOf(usage) > tokensOf(before) || (usage.costUsd ?? 0) > (before?.costUsd ?? 0)) this.#live.working();
    spending.add(before, usage);
    this.#attempt.usage = usage;
    this.#save();
    this.log({ type: "usage", usage }, USAGE_EVENT_SIZE, false);
    const message = overspent(this.step.node, usage);
    if (message) this.#live.windDown({ outcome: "timeout", message });
    if (spending.exhausted) this.windDown(spending.exhausted);
  }

  log(event: AgentEvent, size: number, stored: boolean): void {
    const { context, step } = this;
    context.journal.event({ type: "agent", ...addressOf(step.record), attempt: this.#attempt.number, event }, stored);
    this.#uncommitted += size;
    if (this.#uncommitted < MOST_UNCOMMITTED) return;
    this.#uncommitted = 0;
    context.commit();
  }

  #save(): void {
    this.context.journal.attempt(this.step.record, this.#attempt);
  }
}
