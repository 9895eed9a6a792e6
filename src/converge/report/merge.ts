// What became of an issue's merge.
import { listed } from "../../system/wording.ts";
import type { Standing } from "../backlog/standing.ts";
import { whyBehind } from "../merge/queue.ts";
import type { RoundRecord } from "../records.ts";

export interface MergeResult {
  into: string;
  merged: boolean;
  problem?: string;
  /** The person who asked for it, and when. ISO 8601. */
  by?: string;
  at?: string;
}

/** `earlier` is where an earlier run has merged it, and `failure` says why its task has failed. */
export function mergeOf(standing: Standing, earlier?: string, failure?: string): MergeResult | undefined {
  const { phase, rounds, unmerged } = standing;
  const { merge: landing, order, into: wanted } = rounds.at(-1) ?? {};
  const into = order?.order === "merged" ? order.into : (earlier ?? wanted);
  if (into === undefined) return reworked(rounds);
  const behind =
    phase === "proven" && unmerged.length > 0 ? whyBehind(unmerged.map(({ issue }) => issue.id)) : undefined;
  const problem = landing?.kind === "blocked" ? landing.reason : (behind ?? failure);
  return { into, merged: landing?.kind === "merged", problem, ...(order && { by: order.by, at: order.at }) };
}

/** A person's merge that a worker had to mend. Nobody has seen the result, so it does not land. */
function reworked(rounds: RoundRecord[]): MergeResult | undefined {
  const at = rounds.findLastIndex(({ order, merge }) => order && merge?.kind === "moved");
  const { into, merge } = rounds[at] ?? {};
  if (!into || merge?.kind !== "moved" || rounds.slice(at + 1).some(({ reopened, pulls }) => reopened || pulls))
    return undefined;
  const cause =
    merge.conflicts.length > 0 ? `conflicted with ${into} in ${listed(merge.conflicts)}` : `broke a check on ${into}`;
  return {
    into,
    merged: false,
    problem: `It ${cause}, and went back to its worker. Read the new change, and merge that.`,
  };
}
