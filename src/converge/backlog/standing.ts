// How far each issue has come, and what it waits for. It follows from the outputs alone, so an issue that is taken up
// again also frees those that depend on it.
import { parentsFirst } from "../issues/dependencies.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import type { RoundRecord } from "../records.ts";

export interface Standing {
  issue: Issue;
  rounds: RoundRecord[];
  /** `waiting` and `blocked` have not begun: a dependency is under way, or has failed. */
  phase: "waiting" | "blocked" | "open" | "asking" | "failed" | "proven" | "merged" | "closed";
  parents: Standing[];
  /** The parents that keep it from beginning. */
  awaited: Standing[];
  /** It has not begun, and will not unless a person acts: a dependency has failed, or has a question that may be denied. */
  isHeldUp: boolean;
  /** The parents that keep it from being merged. */
  unmerged: Standing[];
  /** Its merge is to be tried. */
  isDue: boolean;
}

export const isProven = (round: RoundRecord | undefined) => round?.verdict?.next.kind === "converged";

/** By id, each after those that it depends on. */
export function standingsOf(records: Records, plan: Plan): Map<string, Standing> {
  const standings = new Map<string, Standing>();
  for (const issue of parentsFirst(plan.issues)) {
    const rounds = records.outline(plan, issue);
    const parents = issue.dependsOn?.flatMap((id) => standings.get(id) ?? []) ?? [];
    const awaited = parents.length === 0 || records.origin(issue) ? [] : awaitedOf(parents);
    const own = awaited.length === 0 ? phaseOf(rounds) : awaited.some(isLost) ? "blocked" : "waiting";
    const phase = own !== "merged" && records.closed(plan, issue) ? "closed" : own;
    const isHeldUp = awaited.some(needsPerson);
    const unmerged = parents.filter((parent) => parent.phase !== "merged" && !isLanding(parent));
    const { merge, into, hasNews = false } = rounds.at(-1) ?? {};
    // With feedback waiting, the merge only records that the change stays off the target.
    const isDue = !!into && phase === "proven" && !merge && (unmerged.length === 0 || hasNews);
    standings.set(issue.id, { issue, rounds, phase, parents, awaited, isHeldUp, unmerged, isDue });
  }
  return standings;
}

export const isLost = ({ phase }: Standing) => phase === "failed" || phase === "blocked" || phase === "closed";

const needsPerson = (standing: Standing) => isLost(standing) || standing.phase === "asking" || standing.isHeldUp;

/** Why a round's change is left for a person to merge, unless one has asked for that. */
export const heldOf = (round: RoundRecord | undefined) => (round?.order ? undefined : round?.verdict?.held);

const isLanding = ({ isDue, rounds }: Standing) => isDue && !heldOf(rounds.at(-1)) && !rounds.at(-1)?.hasNews;

/**
 * One parent is built on as soon as it is proven, so a chain can land in batches. Several land first, if they are to,
 * because that settles any conflict between them once.
 */
function awaitedOf(parents: Standing[]): Standing[] {
  const willMove = (parent: Standing) => parent.rounds.at(-1)?.hasNews || (parents.length > 1 && isLanding(parent));
  const isReady = (parent: Standing) => parent.phase === "merged" || (parent.phase === "proven" && !willMove(parent));
  return parents.filter((parent) => !isReady(parent));
}

function phaseOf(rounds: RoundRecord[]): Standing["phase"] {
  const { verdict, merge } = rounds.at(-1) ?? {};
  if (!verdict) return "open";
  if (verdict.next.kind === "converged") return merge?.kind === "merged" ? "merged" : "proven";
  return verdict.next.kind === "stop" ? "failed" : "asking";
}

/** The task after which an issue may stand differently: its merge, or its next verdict. */
export function nextTurnOf(records: Records, { issue, rounds, isDue }: Standing): string {
  if (isDue) return records.idOf("merge", issue, rounds.length);
  return records.idOf("verdict", issue, rounds.length + (rounds.at(-1)?.verdict ? 1 : 0));
}
