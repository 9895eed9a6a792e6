import { classifyFailure } from "../classify.ts";
import type { CliTurn } from "./adapter.ts";

const LONGEST_WAIT_MS = 10_000;
const MOST_FAILURES = 2;

export interface Retry {
  /** The provider's error. */
  message: string;
  /** How many calls in a row have failed. */
  failures: number;
  /** How long the harness will wait, if it says. */
  delayMs?: number;
  /** When the provider said that its limit lifts. */
  resetAt?: number;
}

/** For a harness that has announced a retry. It may get over a passing fault, but not sit out a limit or an outage. */
export function limitRetry(turn: CliTurn, { message, failures, delayMs = 0, resetAt }: Retry): void {
  const isWall = ["quota", "rate-limit", "billing"].includes(classifyFailure(message).kind);
  if (delayMs > LONGEST_WAIT_MS) turn.stop(message, { resetAt });
  else if (isWall || failures > MOST_FAILURES) turn.suspect(message, { resetAt });
}

/** The reset that a delay stands for. `Retry-After` counts whole seconds, whereas a harness's own backoff has jitter. */
export function resetAfter(delayMs: number | undefined): number | undefined {
  return delayMs && delayMs % 1000 === 0 ? Date.now() + delayMs : undefined;
}
