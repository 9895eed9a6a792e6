import { type AgentIdentity, type Attempt, describeAgent, type RungNote, type Wait } from "../records/runs.ts";
import type { QuotaBlock } from "../seats/ledger.ts";
import { startOf } from "../system/clip.ts";
import type { RetryPolicy } from "../workflow/components.ts";
import { chargedFailures } from "./setbacks.ts";

const LONGEST_BACKOFF_MS = 5 * 60_000;
const DEFAULT_POLICY: RetryPolicy = { backoff: "exponential", initialDelayMs: 1_000 };
/** Time for the process that won a token refresh to save the new token. */
const REFRESH_PAUSE_MS = 2_000;
/** Together, the pauses give the machine about 37 minutes to recover. */
const MACHINE_FAULTS = { most: 12, firstPauseMs: 2_000, longestPauseMs: 10 * 60_000 };
const LONGEST_REASON = 400;

/** All that is known about one way of running a task. */
export interface RungFacts {
  key: string;
  who: AgentIdentity;
  /** Its place in the chain. The members of a pool share one. */
  position: number;
  /** Why it is out until the run is next resumed. */
  out?: string;
  /** Why no live worker of a cluster holds it. */
  absent?: string;
  closure?: QuotaBlock;
  disabledUntil?: number;
  contextWindow?: number;
  /** Among the members of a pool, the lowest goes first. */
  pressure?: number;
  /** A pool's member with no room just now. */
  full?: boolean;
}

export interface TaskFacts {
  attempts: readonly Attempt[];
  retries: number;
  retryPolicy?: RetryPolicy;
  promptTokens?: number;
}

export type Refusal = { kind: "wait"; wait: Wait } | { kind: "fail"; reason: string; rungs?: RungNote[] };
export type Choice<Rung> = { kind: "run"; rung: Rung; passedOver: RungNote[] } | Refusal;

/**
 * Takes the first usable rung among those with the fewest genuine failures on this task. There is no cursor, so a
 * primary that recovers gets its work back.
 */
export function chooseRung<Rung extends RungFacts>(rungs: readonly Rung[], task: TaskFacts, now: number): Choice<Rung> {
  const [first] = rungs;
  const isOnlyFirst = first && task.attempts.length === 0 && rungs[1]?.position !== first.position;
  if (isOnlyFirst && !obstacle(first, task, now)) return { kind: "run", rung: first, passedOver: [] };

  const retry = mayRetry(task, now);
  const notes = new Map(rungs.map((rung) => [rung, obstacle(rung, task, now)]));
  const obstacles = () => [...notes.values()].filter((note) => note !== undefined);
  const free = rungs.filter((rung) => !notes.get(rung));
  const usable = free.length > 0 ? free : rungs.filter((rung) => notes.get(rung)?.kind === "disabled");
  const closures = rungs.flatMap((rung) => (notes.get(rung)?.kind === "blocked" && rung.closure) || []);

  if (retry?.kind === "fail") return { ...retry, rungs: obstacles() };
  if (usable.length === 0 && closures.length === 0) {
    if (obstacles().some(({ kind }) => kind === "no-worker")) {
      return { kind: "wait", wait: { kind: "no-worker", rungs: obstacles() } };
    }
    const lines = obstacles().map((note) => `\n${describeAgent(note)}: ${note.reason}`);
    return { kind: "fail", reason: `No agent can take this task.${lines.join("")}`, rungs: obstacles() };
  }
  if (usable.length === 0) {
    const until = Math.min(...closures.map((closure) => closure.until));
    const wakeAt = Math.min(...closures.map((closure) => closure.opensAt));
    return { kind: "wait", wait: { kind: "waiting-quota", until, wakeAt, rungs: obstacles() } };
  }
  if (retry) return retry;

  const failuresOf = (rung: Rung) => task.attempts.filter(({ genuine, rung: key }) => genuine && key === rung.key);
  const failuresAt = ({ position }: Rung) =>
    rungs.reduce((sum, rung) => sum + (rung.position === position ? failuresOf(rung).length : 0), 0);
  const rung = usable.reduce((best, next) => {
    const order =
      failuresAt(next) - failuresAt(best) ||
      next.position - best.position ||
      failuresOf(next).length - failuresOf(best).length ||
      Number(!!next.full) - Number(!!best.full) ||
      (next.pressure ?? 0) - (best.pressure ?? 0);
    return order < 0 ? next : best;
  });
  const passedOver = rungs
    .filter((other) => other.position < rung.position || (other !== rung && other.position === rung.position))
    .flatMap((other) => {
      const failed = failuresOf(other).at(-1);
      return notes.get(other) ?? (failed ? note(other, "failed", `It failed on this task: ${failed.error}`) : []);
    });
  return { kind: "run", rung, passedOver };
}

/** For a task that would rather fail than wait for quota. */
export function withoutQuotaWait(refusal: Refusal): Refusal {
  if (refusal.kind !== "wait" || refusal.wait.kind !== "waiting-quota") return refusal;
  const { rungs } = refusal.wait;
  const lines = rungs.map((note) => `\n${describeAgent(note)}: ${note.reason}`);
  return { kind: "fail", reason: `Its agents are out of quota, and it does not wait.${lines.join("")}`, rungs };
}

/** Undefined if the task may have another attempt now. */
export function mayRetry(
  { attempts, retries, retryPolicy = DEFAULT_POLICY }: TaskFacts,
  now: number,
): Refusal | undefined {
  const last = attempts.at(-1);
  if (!last) return undefined;
  const failures = chargedFailures(attempts);
  if (failures.length > retries) return { kind: "fail", reason: failures.at(-1)?.error ?? "" };
  if (last.outcome === "machine-fault") return afterMachineFault(attempts, last, now);
  const { backoff = "fixed", initialDelayMs = 0 } = retryPolicy;
  const factor = { fixed: 1, linear: failures.length, exponential: 2 ** Math.min(failures.length - 1, 30) }[backoff];
  // After a wall, the ledger says how long to wait.
  const outage = last.setback && (last.outcome === "overloaded" || last.outcome === "other");
  const freeDelay = outage ? initialDelayMs : last.refreshRace ? REFRESH_PAUSE_MS : 0;
  const delay = last.genuine ? initialDelayMs * factor : freeDelay;
  const until = (last.endedAt ?? 0) + Math.min(Math.ceil(delay), LONGEST_BACKOFF_MS);
  if (delay === 0 || until <= now) return undefined;
  return { kind: "wait", wait: { kind: "retry-backoff", until, reason: shortened(last.error ?? "") } };
}

function afterMachineFault(attempts: readonly Attempt[], last: Attempt, now: number): Refusal | undefined {
  const { most, firstPauseMs, longestPauseMs } = MACHINE_FAULTS;
  // An attempt that was cut short does not show that the machine has recovered.
  const ended = attempts.filter(({ outcome }) => outcome !== "interrupted");
  const inARow =
    ended.length - 1 - ended.findLastIndex(({ outcome, excused }) => outcome !== "machine-fault" || excused);
  const reason = last.error ?? "";
  if (inARow >= most) return { kind: "fail", reason };
  const until = (last.endedAt ?? 0) + Math.min(firstPauseMs * 2 ** (inARow - 1), longestPauseMs);
  if (inARow === 0 || until <= now) return undefined;
  return { kind: "wait", wait: { kind: "machine-fault", until, reason: shortened(reason) } };
}

function obstacle(rung: RungFacts, task: TaskFacts, now: number): RungNote | undefined {
  const { out, absent, closure, disabledUntil = 0, contextWindow = Infinity } = rung;
  const overflow = task.attempts.find(({ outcome, rung: key }) => outcome === "context" && key === rung.key);
  if (out !== undefined) return note(rung, "out", out);
  if (overflow) return note(rung, "context", overflow.error ?? "");
  if ((task.promptTokens ?? 0) > contextWindow) {
    return note(
      rung,
      "context",
      `The prompt, about ${task.promptTokens} tokens, is over its window of ${contextWindow}.`,
    );
  }
  if (absent !== undefined) return note(rung, "no-worker", absent);
  if (closure && closure.opensAt > now) return note(rung, "blocked", closure.reason, closure.until);
  if (disabledUntil > now) return note(rung, "disabled", "It failed three times in a row.", disabledUntil);
  return undefined;
}

function note({ who }: RungFacts, kind: RungNote["kind"], reason: string, until?: number): RungNote {
  return { ...who, kind, reason: shortened(reason), until };
}

const shortened = (text: string) => (text.length > LONGEST_REASON ? `${startOf(text, LONGEST_REASON)}…` : text);
