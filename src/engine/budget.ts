import type { Usage } from "../agents/contract.ts";
import type { Budget } from "../records/runs.ts";
import type { ModelTotals } from "../store/tasks.ts";
import { counted } from "../system/wording.ts";
import type { TaskNode } from "../workflow/tree.ts";

export const tokensOf = (usage: Usage | undefined) => (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0);

/** Which of a task's limits one attempt has gone over, if any. */
export function overspent({ maxTokens = Infinity, maxCostUsd = Infinity }: TaskNode, usage: Usage): string | undefined {
  if (tokensOf(usage) > maxTokens)
    return `It used ${tokensOf(usage)} tokens, over its limit of ${maxTokens} (maxTokens).`;
  if ((usage.costUsd ?? 0) > maxCostUsd)
    return `It cost $${usage.costUsd}, over its limit of $${maxCostUsd} (maxCostUsd).`;
  return undefined;
}

/** What a whole run has spent, against its budget. */
export class Spending {
  attempts = 0;
  #tokens = 0;
  #costUsd = 0;

  constructor(
    readonly budget: Budget,
    earlier: readonly ModelTotals[],
  ) {
    for (const totals of earlier) {
      this.attempts += totals.attempts;
      this.#tokens += totals.tokens ?? 0;
      this.#costUsd += totals.costUsd ?? 0;
    }
  }

  /** All tokens count as input here. */
  get usage(): Usage {
    return { inputTokens: this.#tokens, costUsd: this.#costUsd };
  }

  /** An attempt's total has gone from `before` to `after`. */
  add(before: Usage | undefined, after: Usage): void {
    this.#tokens += tokensOf(after) - tokensOf(before);
    this.#costUsd += (after.costUsd ?? 0) - (before?.costUsd ?? 0);
  }

  /** Why running attempts must stop, if they must. */
  get exhausted(): string | undefined {
    const { tokens = Infinity, costUsd = Infinity } = this.budget;
    if (this.#tokens >= tokens) return spent(`${tokens} tokens`, "--budget-tokens");
    return this.#costUsd >= costUsd ? spent(`$${costUsd}`, "--budget-usd") : undefined;
  }

  /** Why no further attempt may start, if none may. */
  get closed(): string | undefined {
    const { attempts = Infinity } = this.budget;
    return (
      this.exhausted ??
      (this.attempts >= attempts ? spent(counted(attempts, "attempt"), "--budget-attempts") : undefined)
    );
  }
}

export function spent(amount: string, flag: string): string {
  return `The run's budget of ${amount} is spent. To go on, resume it with a higher ${flag}.`;
}
