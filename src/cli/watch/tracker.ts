// Makes scenes of a run. The engine's own records say how tasks stand, so an event costs a few assignments at most.

import type { AgentEvent, Usage } from "../../agents/contract.ts";
import type { Planner } from "../../engine/planner.ts";
import type { RunEvent } from "../../records/events.ts";
import type { RunRecord } from "../../records/runs.ts";
import { isUnpriced, type Spender } from "../../records/spend.ts";
import type { Monitor } from "../../runs/monitor.ts";
import { type Outline, outlineOf } from "../../runs/outline.ts";
import type { Tree } from "../../workflow/tree.ts";
import { describeCall } from "../event-lines.ts";
import { noCounts, type Scene, type Spend } from "./scene.ts";

const SPEECH_KEPT = 400;

/** What is known of a running attempt from its events alone. */
interface Stream {
  usage?: Usage;
  speech: string;
  action?: string;
}

export class Tracker {
  /** By task id. */
  readonly #streams = new Map<string, Stream>();
  /** By task id: the last thing that its own code said it was doing. */
  readonly #progress = new Map<string, string>();
  /** By the attempts that have ended, in this process and before. */
  #spent: Spend | undefined;
  #tree: Tree | undefined;
  #outline: Outline[] = [];

  constructor(
    private readonly monitor: Monitor,
    private readonly run: RunRecord,
    private readonly planner: Planner,
  ) {
    for (const { tokens, costUsd, unpriced, succeeded } of monitor.totals(run)) {
      const figures = { tokens: tokens ?? undefined, costUsd: costUsd ?? undefined };
      const gaps = { uncounted: tokens === null && succeeded > 0, unpriced: unpriced > 0 };
      this.#spent = add(this.#spent, { ...figures, ...gaps });
    }
  }

  hear(event: RunEvent): void {
    if (event.type === "attempt-started" && event.seat !== undefined) this.#streams.set(event.nodeId, { speech: "" });
    if (event.type === "progress") this.#progress.set(event.nodeId, event.text);
    if (event.type === "attempt-ended") this.#progress.delete(event.nodeId);
    if (event.type === "agent") follow(this.#streams.get(event.nodeId), event.event);
    // An attempt that a resume closes has no stream, and the store's totals already hold it.
    if (event.type === "attempt-ended" && this.#streams.delete(event.nodeId)) {
      this.#spent = add(this.#spent, spendOf(event));
    }
  }

  scene(now: number): Scene {
    const { monitor, run } = this;
    const { state, lastTree } = this.planner;
    if (lastTree && lastTree !== this.#tree) [this.#tree, this.#outline] = [lastTree, outlineOf(lastTree)];
    const counts = noCounts();
    for (const task of state.tasks) if (task.state !== "dropped") counts[task.state]++;
    // A new run has no records until it is first planned.
    if (state.tasks.length === 0) counts.pending = this.#tree?.tasks.size ?? 0;
    let spend = this.#spent;
    for (const { usage } of this.#streams.values()) if (usage) spend = add(spend, spendOf({ usage }));
    return {
      run,
      now,
      outline: this.#outline,
      counts,
      spend,
      recordOf: ({ id, loops }) => state.findTask(id, state.scopeOf(loops)),
      iterationOf: ({ id, loops }) => state.findLoop(id, state.scopeOf(loops))?.iteration ?? 0,
      workOn: (record) => ({
        // The engine forgets a task's attempts once it has finished.
        attempts: record.state === "finished" ? monitor.attempts(run, record) : record.attempts,
        activity: activityOf(this.#streams.get(record.nodeId)) ?? this.#progress.get(record.nodeId),
      }),
    };
  }
}

function follow(stream: Stream | undefined, event: AgentEvent): void {
  if (!stream) return;
  if (event.type === "usage") stream.usage = event.usage;
  if (event.type === "text") stream.speech = (stream.speech + event.text.slice(-SPEECH_KEPT)).slice(-SPEECH_KEPT);
  if (event.type === "tool-call") Object.assign(stream, { speech: "", action: describeCall(event) });
}

/** The last line or sentence that the agent said, or else its last tool call. */
function activityOf(stream: Stream | undefined): string | undefined {
  return stream?.speech.split(/[\r\n]|(?<=[.!?] |。)/).findLast((part) => /[\p{L}\p{N}]/u.test(part)) ?? stream?.action;
}

function spendOf(attempt: Spender): Spend {
  const { inputTokens, outputTokens, costUsd } = attempt.usage ?? {};
  const tokens = sum(inputTokens, outputTokens);
  const uncounted = attempt.outcome === "succeeded" && tokens === undefined;
  return { tokens, costUsd, uncounted, unpriced: isUnpriced(attempt) };
}

function add(a: Spend | undefined, b: Spend): Spend {
  if (!a) return b;
  const gaps = { uncounted: a.uncounted || b.uncounted, unpriced: a.unpriced || b.unpriced };
  return { tokens: sum(a.tokens, b.tokens), costUsd: sum(a.costUsd, b.costUsd), ...gaps };
}

const sum = (a: number | undefined, b: number | undefined) => (a === undefined ? b : a + (b ?? 0));
