// Which converged issues wait to be merged, and which have been.
import { listed } from "../../system/wording.ts";
import type { Issue } from "../issues/issue.ts";
import type { Decision, Landing, Plan, Records, SupervisorEvidence } from "../records.ts";
import { whyTooWeak } from "../requirements.ts";
import type { Change } from "./stack.ts";

export interface QueuedChange extends Change {
  issue: Issue;
  /** The round that converged. */
  round: number;
  verdict: Decision;
  branch: string;
  merge?: Landing;
}

/** In the plan's order. */
export function queueOf(records: Records, plan: Plan): QueuedChange[] {
  return plan.issues.flatMap((issue) => {
    const { number: round = 0, start, verdict, merge } = records.outline(plan, issue).at(-1) ?? {};
    if (!start || !verdict?.best || verdict.next.kind !== "converged") return [];
    const { commit, branch } = verdict.best;
    return { id: issue.id, issue, round, verdict, base: start.base, commit, branch, merge };
  });
}

/** Why a change that has converged is left for a person to merge, if it is. */
export function whyHeld(plan: Plan, { automation, strength }: SupervisorEvidence): string | undefined {
  if (automation)
    return `It edits ${listed(automation)}, which says what CI, git or Smithers runs, so only a person merges it.`;
  const weak = strength && whyTooWeak(plan, strength);
  return weak && `${weak} Merge it yourself, or give --min-proof ${strength.proof} next time.`;
}
