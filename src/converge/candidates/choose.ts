// Picks the candidate to go on with: by evidence, and only then by the reviewer. No I/O.
import { decide } from "../decide.ts";
import { needsReview } from "../requirements.ts";
import type { Round } from "../round.ts";
import { byEvidence, contrast } from "./evidence.ts";
import type { Choice, Ranking } from "./record.ts";

/** The first round, as one candidate has had it. */
export type RoundOf = (candidate: number) => Round;

export function rank(candidates: readonly number[], roundOf: RoundOf): Ranking {
  const finished = candidates
    .map((candidate) => ({ candidate, round: roundOf(candidate) }))
    .filter(({ round }) => round.work);
  finished.sort((a, b) => byEvidence(a.round, b.round));
  const tiers: number[][] = [];
  for (const [at, { candidate, round }] of finished.entries()) {
    const above = finished[at - 1];
    if (above && byEvidence(above.round, round) === 0) tiers.at(-1)?.push(candidate);
    else tiers.push([candidate]);
  }
  return { tiers };
}

/** How many workers there are does not bear on whether a round has converged. */
const isAccepted = (round: Round) => decide(round, 1).next.kind === "converged";
const openFindings = ({ review }: Round) => review?.findings.filter(({ status }) => status === "open").length ?? 0;

/** Those whose review is due or done. A tier is reviewed only if the reviewer has refused all above it, and no tree twice. */
export function toReview({ tiers }: Ranking, roundOf: RoundOf): number[] {
  const byTree = new Map<string, number>();
  for (const tier of tiers) {
    const due: Round[] = [];
    for (const candidate of tier) {
      const round = roundOf(candidate);
      if (!round.checks || !needsReview(round.plan, round.checks) || byTree.has(round.checks.tree)) continue;
      byTree.set(round.checks.tree, candidate);
      due.push(round);
    }
    if (due.some((round) => !round.review || isAccepted(round))) break;
  }
  return [...byTree.values()];
}

export function choose(ranking: Ranking, roundOf: RoundOf): Choice {
  const reviewed = toReview(ranking, roundOf);
  const entries = ranking.tiers.flatMap((candidates, tier) =>
    candidates.map((candidate): Entry => {
      const round = roundOf(candidate);
      return { candidate, tier, round, accepted: isAccepted(round) };
    }),
  );
  // A copy of a tree that the reviewer has refused must not win for having no findings.
  const unseen = ({ round }: Entry) => Number(!round.review);
  entries.sort(
    (a, b) =>
      Number(b.accepted) - Number(a.accepted) ||
      a.tier - b.tier ||
      unseen(a) - unseen(b) ||
      openFindings(a.round) - openFindings(b.round),
  );
  const [winner, runnerUp] = entries;
  if (!winner) return { reasons: [], reviewed };
  const reasons = entries.map((entry) => ({
    candidate: entry.candidate,
    reason: entry === winner ? whyWon(winner, runnerUp) : whyLost(entry, winner),
  }));
  return { winner: winner.candidate, reasons, reviewed };
}

interface Entry {
  candidate: number;
  tier: number;
  round: Round;
  accepted: boolean;
}

const nameOf = ({ candidate }: Entry) => `candidate ${candidate}`;
const isRefused = ({ round, accepted }: Entry) => round.review !== undefined && !accepted;

function whyWon(winner: Entry, runnerUp: Entry | undefined): string {
  if (!runnerUp) return "It is the only one whose worker finished.";
  if (winner.accepted && isRefused(runnerUp)) return `The reviewer accepted it, and refused ${nameOf(runnerUp)}.`;
  return compared(winner, runnerUp, "It comes first.");
}

function whyLost(loser: Entry, winner: Entry): string {
  if (winner.accepted && isRefused(loser)) return "The reviewer refused it.";
  return compared(loser, winner, "That one comes first.");
}

function compared(own: Entry, other: Entry, tieBreak: string): string {
  const name = nameOf(other);
  const difference = contrast(own.round, other.round, name);
  if (difference) return `It has ${difference}.`;
  if (own.round.work?.tree === other.round.work?.tree) return `It left the same files as ${name}. ${tieBreak}`;
  const [findings, theirs] = [openFindings(own.round), openFindings(other.round)];
  const same = `The evidence is the same as for ${name}`;
  if (findings === theirs) return `${same}. ${tieBreak}`;
  return `${same}, and the reviewer has ${findings < theirs ? "fewer" : "more"} findings on it: ${findings} against ${theirs}.`;
}
