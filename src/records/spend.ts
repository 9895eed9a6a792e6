// Sums of what attempts have spent. What an agent did not report is never taken for zero.
import type { Usage } from "./reports.ts";
import type { Outcome } from "./runs.ts";

/** An agent that ends so has been at work. Any other outcome is a refusal, which costs nothing unless it says so. */
export const AFTER_WORK: readonly Outcome[] = [
  "succeeded",
  "invalid-output",
  "timeout",
  "interrupted",
  "cancelled",
  "other",
];

export interface Spender {
  usage?: Usage;
  outcome?: Outcome | null;
  /** Missing for an attempt that needs no agent. */
  seat?: string | null;
}

/** Whether it may have cost something that it did not report. Any sum with it in is only a lower bound. */
export function isUnpriced({ usage = {}, outcome, seat }: Spender): boolean {
  if (usage.costUsd !== undefined) return false;
  return !!(usage.inputTokens || usage.outputTokens) || (!!seat && !!outcome && AFTER_WORK.includes(outcome));
}
