// Which converged issues wait to be merged, which have been, and when the next batch is worth its checks. No I/O.
import { listed } from "../../system/wording.ts";
import { heldOf, isProven, type Standing } from "../backlog/standing.ts";
import { FEEDBACK_CAME } from "../feedback.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import type { Decision, Landing, Merged, SupervisorEvidence } from "../records.ts";
import { commandsOf, whyTooWeak } from "../requirements.ts";
import type { Change } from "./stack.ts";

/**
 * A batch also runs the checks of all that has landed. It may run `free` of those, or as many as it has of its own, so
 * batches double and a night's runs stay in proportion to its issues. A smaller batch first waits `waitMs` for each.
 */
const OLD_CHECKS = { free: 8, waitMs: 10_000 };

export interface QueuedChange extends Change {
  issue: Issue;
  /** The round that converged. */
  round: number;
  verdict: Decision;
  branch: string;
  merge?: Landing;
  /** Its merge is to be tried. */
  isDue: boolean;
  /** A person has asked for it. It then waits for no other change, and lands alone. */
  isOrdered: boolean;
  /** It has been through a round on the target. */
  wasMoved: boolean;
  /** How it has landed behind another change, whether or not its own task has said so. */
  followed?: Merged;
}

/** Each after those that it depends on. One that was proven again on the target goes first, before that moves again. */
export function queueOf(records: Records, standings: Iterable<Standing>): QueuedChange[] {
  const all = [...standings].filter(({ issue }) => !records.earlier(issue)?.merge);
  const batches = all.flatMap(({ rounds }) => rounds.flatMap(({ merge }) => (merge?.kind === "merged" ? merge : [])));
  const followers = new Map(batches.flatMap((batch) => Object.entries(batch.followers ?? {})));
  const queue = all.flatMap(({ issue, rounds, isDue }): QueuedChange[] => {
    const { number: round = 0, start, verdict: given, merge, hasNews, order } = rounds.at(-1) ?? {};
    if (!start || !given?.best || given.next.kind !== "converged") return [];
    const verdict = { ...given, held: hasNews ? FEEDBACK_CAME : heldOf(rounds.at(-1)) };
    const { id } = issue;
    const { commit, branch } = given.best;
    const wasMoved = rounds.some((each) => each.merge?.kind === "moved");
    const followed = (followers.get(id)?.round ?? round) === round ? followers.get(id) : undefined;
    return [
      {
        id,
        issue,
        round,
        verdict,
        base: start.base,
        commit,
        branch,
        merge,
        isDue,
        wasMoved,
        followed,
        isOrdered: !!order,
      },
    ];
  });
  return queue.toSorted((a, b) => Number(b.wasMoved) - Number(a.wasMoved));
}

export const hasLanded = ({ merge, followed }: QueuedChange) => merge?.kind === "merged" || followed !== undefined;

/** Whether an issue has gone back to its worker from a merge. Others wait for it, or it might conflict for ever. */
export const isBeingMended = ({ phase, rounds }: Standing) =>
  phase === "open" && rounds.findLast(isProven)?.merge?.kind === "moved";

/** How long `batch` may wait for more changes. Zero if it is large enough. */
export function patienceOf(batch: readonly QueuedChange[], landed: readonly QueuedChange[]): number {
  if (batch.length === 0 || batch.some(({ wasMoved }) => wasMoved)) return 0;
  const own = batch.flatMap(({ issue }) => commandsOf(issue));
  const old = new Set(landed.flatMap(({ issue }) => commandsOf(issue)));
  for (const command of own) old.delete(command);
  const { free, waitMs } = OLD_CHECKS;
  return old.size <= Math.max(free, own.length) ? 0 : waitMs * old.size;
}

/** Why a change that has converged is left for a person to merge, if it is. */
export function whyHeld(
  plan: Pick<Plan, "minProof">,
  { automation, strength }: Pick<SupervisorEvidence, "automation" | "strength">,
): string | undefined {
  if (automation)
    return `It edits ${listed(automation)}, which says what CI, git or Smithers runs, so only a person merges it.`;
  const weak = strength && whyTooWeak(plan, strength);
  return weak && `${weak} Merge it yourself, or give --min-proof ${strength.proof} next time.`;
}

export const whyBehind = (ids: readonly string[]) =>
  `It depends on ${listed(ids)}, which ${ids.length > 1 ? "are" : "is"} not merged.`;
