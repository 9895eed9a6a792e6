import type { Failure } from "../agents/failures/failure.ts";
import type { AttemptFailure, Supervisor } from "../agents/supervisor.ts";
import { type Attempt, addressOf, type Outcome, type TaskRecord } from "../records/runs.ts";
import { clip } from "../system/clip.ts";
import { SmithersError } from "../system/errors.ts";
import type { RunContext } from "./run-context.ts";

const LONGEST_ERROR = 8_000;
const PROGRESS = { longest: 1_000, mostStored: 10_000 };

/** Records the intent to make an attempt. Nothing may be done for it until `context.durable()` has resolved. */
export function openAttempt(context: RunContext, record: TaskRecord, fields: Omit<Attempt, "number" | "startedAt">) {
  const attempt: Attempt = { number: ++record.attemptCount, startedAt: Date.now(), ...fields };
  const { engine, model, seat, number } = attempt;
  record.attempts = [...record.attempts, attempt];
  context.state.change(record, { state: "running" });
  context.journal.attempt(record, attempt);
  context.journal.event({ type: "attempt-started", ...addressOf(record), attempt: number, engine, model, seat });
  return attempt;
}

/** Puts code that runs for a task where the run can stop it. */
export function watch<Live extends Supervisor>(
  context: RunContext,
  record: TaskRecord,
  supervise: (processTag: string) => Live,
): Live {
  const live = supervise(`${context.run.tag}/${record.seq}.${record.attemptCount}/`);
  context.live.set(record, live);
  if (context.stopSignal.aborted) live.stop({ outcome: "interrupted" });
  return live;
}

/** Makes `TaskRun.progress` for code that runs under `live`. */
export function progressReporter(context: RunContext, record: TaskRecord, live: Supervisor): (text: string) => void {
  let last = "";
  let count = 0;
  return (given) => {
    if (live.over) return;
    live.heard();
    const text = clip(String(given).trim(), PROGRESS.longest);
    if (text === "" || text === last) return;
    last = text;
    context.journal.event({ type: "progress", ...addressOf(record), text }, ++count <= PROGRESS.mostStored);
  };
}

export interface AttemptEnd extends Pick<Failure, "refreshRace"> {
  outcome: Outcome;
  message?: string;
  genuine?: boolean;
}

/** The end of an attempt whose code blamed the machine, if it did. */
export function machineFaultIn(ending: AttemptFailure): AttemptEnd | undefined {
  if (ending.kind !== "threw" || !SmithersError.is(ending.error, "MACHINE_FAULT")) return undefined;
  return { outcome: "machine-fault", message: ending.error.message };
}

/** Records how an attempt ended. Unless it succeeded, its task is pending again. */
export function closeAttempt(
  context: Pick<RunContext, "journal" | "state" | "tracer">,
  record: TaskRecord,
  attempt: Attempt,
  end: AttemptEnd,
): void {
  const { outcome, message, genuine, refreshRace } = end;
  const error = message === undefined ? undefined : clip(message, LONGEST_ERROR);
  const endedAt = Date.now();
  // On a cluster, a worker that saw it end has traced it.
  const isNews = attempt.outcome === undefined;
  Object.assign(attempt, { outcome, error, endedAt, processes: undefined });
  attempt.genuine = genuine || undefined;
  attempt.refreshRace = refreshRace || undefined;
  if (outcome === "succeeded") attempt.trail = undefined;
  context.journal.attempt(record, attempt);
  const { engine, model, seat, usage, number } = attempt;
  const ended = { engine, model, seat, outcome, durationMs: endedAt - attempt.startedAt, error, usage };
  context.journal.event({ type: "attempt-ended", ...addressOf(record), attempt: number, ...ended });
  if (isNews) context.tracer?.attemptEnded(record, attempt);
  if (outcome !== "succeeded") context.state.change(record, { state: outcome === "cancelled" ? outcome : "pending" });
}
