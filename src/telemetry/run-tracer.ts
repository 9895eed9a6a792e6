// A run as a trace. Each span is sent once it has ended, under an id that is derived from the run's records. So whichever
// process or machine goes on with a run continues its trace, and needs nothing from the one before.

import { createHash, randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Attempt, addressOf, hasEnded, type RunRecord, type TaskRecord, type Wait } from "../records/runs.ts";
import { messageOf, orUndefined } from "../system/errors.ts";
import { homeFolder } from "../system/home.ts";
import { readIfThere } from "../system/paths.ts";
import { bareTag } from "../system/processes.ts";
import { AttemptSpans, content, modelAttributes, usageAttributes } from "./attempt-spans.ts";
import { Exporter, type Span } from "./exporter.ts";

export interface TracedRun {
  run: RunRecord;
  /** Missing in a process that only makes attempts. Tasks are then another's to trace. */
  tasks?: readonly TaskRecord[];
}

let shared: Exporter | undefined;

export function openTracer(traced: TracedRun, notify: (text: string) => void): RunTracer | undefined {
  try {
    shared ??= new Exporter();
  } catch (error) {
    return void notify(`No traces or metrics are sent. ${messageOf(error)}`);
  }
  return new RunTracer(shared, traced);
}

const hashOf = (text: string, length: number) => createHash("sha256").update(text).digest("hex").slice(0, length);
const isOver = ({ state }: TaskRecord) => ["finished", "failed", "skipped", "cancelled"].includes(state);
const taskKey = ({ seq, forgiven = 0 }: TaskRecord) => `task ${seq} after ${forgiven}`;
const attemptKey = ({ seq }: TaskRecord, { number }: Attempt) => `attempt ${seq}.${number}`;
const taskAttributes = (task: TaskRecord) => ({
  "smithers.task.id": task.nodeId,
  "smithers.task.iteration": addressOf(task).iteration,
});

export class RunTracer {
  readonly #run: RunRecord;
  readonly #tracesTasks: boolean;
  readonly #traceId: string;
  readonly #starts = new WeakMap<TaskRecord, number>();
  readonly #waits = new WeakMap<TaskRecord, { kind: Wait["kind"]; since: number }>();
  readonly #calls = new WeakMap<Attempt, AttemptSpans>();
  #sentPath: string | undefined;

  constructor(
    private readonly exporter: Exporter,
    { run, tasks }: TracedRun,
  ) {
    this.#run = run;
    this.#tracesTasks = tasks !== undefined;
    this.#traceId = hashOf(bareTag(run.tag), 32);
    for (const task of tasks ?? []) {
      const [first] = task.attempts;
      const since = task.since ?? task.attempts.at(-1)?.endedAt ?? run.updatedAt;
      if (first || task.wait) this.#starts.set(task, first?.startedAt ?? since);
      if (task.wait) this.#waits.set(task, { kind: task.wait.kind, since });
    }
  }

  /**
   * Notes from now on how far the collector has come. If the last owner crashed, this first sends the attempts and tasks
   * that ended after its last note.
   */
  catchUp(tasks: readonly TaskRecord[], storedAttempts: () => ReadonlyMap<number, readonly Attempt[]>): void {
    const path = join(homeFolder("traces"), this.#traceId);
    let sentUntil = Number(readIfThere(path));
    for (const [seq, stored] of sentUntil ? storedAttempts() : []) {
      const task = tasks[seq];
      if (!task) continue;
      // The attempt that the crash cut short has been closed only in memory.
      const attempts =
        task.attempts.length > 0 ? task.attempts : stored.filter(({ number }) => number > (task.forgiven ?? 0));
      const unsent = attempts.filter(({ endedAt = 0 }) => endedAt > sentUntil);
      for (const attempt of unsent) this.attemptEnded(task, attempt);
      const endedAt = unsent.at(-1)?.endedAt;
      if (endedAt && isOver(task)) this.#taskEnded(task, attempts[0]?.startedAt ?? endedAt, endedAt);
    }
    const note = (time: number) => {
      sentUntil = Math.max(sentUntil, time);
      orUndefined(() => writeFileSync(path, String(sentUntil)));
    };
    note(sentUntil || Date.now() - 1);
    this.#sentPath = path;
    this.exporter.onSent.set(this.#traceId, note);
  }

  /** Takes what happens within an attempt. */
  within(task: TaskRecord, attempt: Attempt): AttemptSpans {
    const parentId = this.#idOf(attemptKey(task, attempt));
    const spans = new AttemptSpans(attempt, (span) => this.#send({ ...span, id: randomId(), parentId }));
    this.#calls.set(attempt, spans);
    return spans;
  }

  attemptEnded(task: TaskRecord, attempt: Attempt): void {
    const { engine, seat, usage, outcome = "interrupted", startedAt, endedAt = Date.now() } = attempt;
    const calls = this.#calls.get(attempt);
    calls?.end();
    const agent = attempt.seatId !== undefined && {
      "gen_ai.operation.name": "invoke_agent",
      ...modelAttributes(attempt),
      "smithers.seat": seat,
    };
    this.#send({
      id: this.#idOf(attemptKey(task, attempt)),
      parentId: this.#idOf(taskKey(task)),
      name: agent ? `invoke_agent ${engine}` : "attempt",
      startedAt,
      endedAt,
      error: outcome === "succeeded" ? undefined : { type: outcome, message: content(() => attempt.error) },
      attributes: {
        ...taskAttributes(task),
        "smithers.attempt": attempt.number,
        "smithers.outcome": outcome,
        "gen_ai.conversation.id": attempt.sessionId,
        ...agent,
        ...usageAttributes(usage),
        ...calls?.messages,
      },
    });
    const about = { "smithers.workflow": this.#run.name, ...agent };
    const { exporter } = this;
    exporter.measure("smithers.attempts", 1, { ...about, "smithers.outcome": outcome });
    exporter.measure("smithers.cost", usage?.costUsd, about);
    exporter.measure("gen_ai.client.token.usage", usage?.inputTokens, { ...about, "gen_ai.token.type": "input" });
    exporter.measure("gen_ai.client.token.usage", usage?.outputTokens, { ...about, "gen_ai.token.type": "output" });
  }

  taskChanged(task: TaskRecord): void {
    if (!this.#tracesTasks) return;
    const now = Date.now();
    const startedAt = Math.min(this.#starts.get(task) ?? now, task.attempts[0]?.startedAt ?? now);
    const waited = this.#waits.get(task);
    if (waited?.kind !== task.wait?.kind) {
      if (waited) this.#waitEnded(task, waited.kind, waited.since);
      if (task.wait) this.#waits.set(task, { kind: task.wait.kind, since: now });
      else this.#waits.delete(task);
    }
    if (task.state === "running" || task.state === "waiting") this.#starts.set(task, startedAt);
    if (!isOver(task)) return;
    this.#starts.delete(task);
    this.#taskEnded(task, startedAt, now);
  }

  /** Never throws. */
  flush(): Promise<void> {
    return this.exporter.flush();
  }

  /** The run has ended, or is let go in good order. Never throws. */
  async close(): Promise<void> {
    if (hasEnded(this.#run.status)) this.#runEnded();
    await this.flush();
    const path = this.#sentPath;
    this.exporter.onSent.delete(this.#traceId);
    if (path) orUndefined(() => rmSync(path));
  }

  #runEnded(): void {
    const { name, status, error, createdAt } = this.#run;
    const attributes = {
      "gen_ai.operation.name": "invoke_workflow",
      "smithers.workflow": name,
      "smithers.outcome": status,
    };
    this.#send({
      id: this.#idOf("run"),
      name: `invoke_workflow ${name}`,
      startedAt: createdAt,
      endedAt: Date.now(),
      error:
        status === "finished" ? undefined : { type: error?.code ?? status, message: content(() => error?.message) },
      attributes: { ...attributes, "gen_ai.workflow.name": name },
    });
    this.exporter.measure("smithers.runs", 1, attributes);
  }

  #taskEnded(task: TaskRecord, startedAt: number, endedAt: number): void {
    const { state, reason } = task;
    this.#send({
      id: this.#idOf(taskKey(task)),
      parentId: this.#idOf("run"),
      name: `task ${task.nodeId}`,
      startedAt,
      endedAt,
      error: state === "failed" || state === "cancelled" ? { type: state, message: content(() => reason) } : undefined,
      attributes: { ...taskAttributes(task), "smithers.outcome": state },
    });
    this.exporter.measure("smithers.tasks", 1, { "smithers.workflow": this.#run.name, "smithers.outcome": state });
  }

  #waitEnded(task: TaskRecord, kind: Wait["kind"], startedAt: number): void {
    const endedAt = Date.now();
    const parentId = this.#idOf(taskKey(task));
    this.#send({ id: randomId(), parentId, name: kind, startedAt, endedAt, attributes: taskAttributes(task) });
    if (kind !== "waiting-quota") return;
    this.exporter.measure("smithers.quota.wait", (endedAt - startedAt) / 1000, { "smithers.workflow": this.#run.name });
  }

  #idOf(key: string): string {
    return hashOf(`${this.#traceId} ${key}`, 16);
  }

  #send(span: Omit<Span, "traceId">): void {
    const attributes = { "smithers.run.id": this.#run.id, ...span.attributes };
    this.exporter.send({ ...span, attributes, traceId: this.#traceId });
  }
}

const randomId = () => randomBytes(8).toString("hex");
