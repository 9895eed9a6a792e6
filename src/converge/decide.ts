// Ends a round: opens the barrier, or says what comes next. It does no I/O.
import { fingerprint } from "../system/secrets.ts";
import { counted, listed } from "../system/wording.ts";
import { adviceOn } from "./checks/advice.ts";
import { FEEDBACK_CAME } from "./feedback.ts";
import { whyHeld } from "./merge/queue.ts";
import {
  branchOf,
  type CheckedRound,
  type CheckRun,
  type Decision,
  type Next,
  type RoundRecord,
  type Start,
  type Verdict,
} from "./records.ts";
import { allHold, needsReview, RULES, requirementsOf } from "./requirements.ts";
import { blocks, type Finding, type Review } from "./review/contract.ts";
import type { Round } from "./round.ts";

const MOST_ROUNDS_WITHOUT_PROGRESS = 2;
const MOST_PROBLEMS = 1_000;

/** `rungs` is the length of the workers' chain. */
export function decide(round: Round, rungs: number): Decision {
  const { plan, issue, number, earlier, checks, review } = round;
  const last = earlier.at(-1)?.verdict;
  const { findings: known = [], best } = last ?? {};
  const question = round.work?.question;
  if (question !== undefined) {
    const { problems = [] } = last ?? {};
    return { verdicts: [], findings: known, problems, reviewed: false, best, next: { kind: "ask", question } };
  }
  if (!checks) {
    const hasWork = round.work || round.start.kind === "merge";
    const next = stop(
      hasWork ? `The checks of round ${number} could not be run.` : `No worker could finish round ${number}.`,
    );
    return { verdicts: [], findings: known, problems: [], reviewed: false, best, next };
  }

  const reviewed = needsReview(plan, checks);
  const findings = review?.findings ?? known;
  const repeated = earlier.find((each) => each.number === checks.repeats)?.verdict;
  const verdicts =
    repeated?.verdicts ??
    (reviewed ? checks.verdicts.map((each) => afterReview(each, checks, review)) : checks.verdicts);
  const problems = problemsOf(verdicts, checks, findings, last);
  const judged = { verdicts, findings, problems, probed: checks.probe, reviewed };
  const own = { round: number, commit: checks.commit, branch: best?.branch ?? branchOf(plan, issue) };
  if (!repeated && allHold(requirementsOf(plan, issue), verdicts, checks.tree)) {
    const excused = checks.evidence.checks.flatMap(({ command, knownFailures }) =>
      knownFailures ? [[command, knownFailures]] : [],
    );
    const knownFailures = excused.length > 0 ? Object.fromEntries(excused) : undefined;
    const held = plan.mergeInto && whyHeld(plan, checks.evidence);
    return {
      ...judged,
      best: own,
      proof: checks.evidence.strength?.proof,
      held,
      knownFailures,
      next: { kind: "converged" },
    };
  }

  const bestSoFar = earlier.find((each) => each.number === best?.round);
  const isBest = checks.evidence.filesChanged.length > 0 && score(judged, checks) >= scoreOf(bestSoFar);
  const outcome = { ...judged, best: isBest ? own : best };
  if (reviewed && !review) return { ...outcome, next: stop("No reviewer gave a verdict, which counts as a no.") };
  return { ...outcome, ...goOn(round, checks, judged, rungs) };
}

const stop = (reason: string): Next => ({ kind: "stop", reason });

function afterReview(own: Verdict, { edits }: CheckedRound, review: Review | undefined): Verdict {
  if (own.verdict !== "not-judged") return own;
  const { tree } = review ?? own;
  const ruled = (pass: boolean, reason: string, citations?: Verdict["citations"]): Verdict => {
    return { ...own, by: "reviewer", tree, verdict: pass ? "pass" : "fail", reason, citations };
  };
  if (!review) return ruled(false, "No reviewer gave a verdict.");
  if (own.constraint === RULES.findings.id) {
    const open = review.findings.filter(blocks).map(({ id, title }) => `${id}: ${title}`);
    return ruled(open.length === 0, open.join("; ") || "None is.");
  }
  if (own.constraint === RULES.testTampering.id) {
    const rulings = edits.map(({ path }) => ({ path, ...review.edits.find((ruling) => ruling.path === path) }));
    const refused = rulings.filter(({ approved }) => !approved);
    const said = (refused.length > 0 ? refused : rulings).map(
      ({ path, reason }) => `${path}: ${reason ?? "no ruling"}`,
    );
    const reason = `${own.reason} The reviewer ${refused.length > 0 ? "did not approve" : "approved"} ${said.join("; ")}`;
    const cited = rulings.flatMap(({ citations = [] }) => citations);
    return ruled(refused.length === 0, reason, cited);
  }
  const given = review.verdicts.find(({ constraint }) => constraint === own.constraint);
  return given ? ruled(given.pass, given.reason, given.citations) : ruled(false, "The reviewer gave no verdict on it.");
}

/** Failing tests and errors are numbered, so that to have fewer is to have fixed one, whatever a runner calls them. */
function problemsOfRun({ command, ok, report, errors = 0, output }: CheckRun): string[] {
  if (ok) return [];
  const numbered = (sign: string, count: number) =>
    Array.from({ length: Math.min(count, MOST_PROBLEMS) }, (_, n) => `${command}${sign}${n}`);
  // An interpreter stops at its first error, so there it is progress to get another.
  const first = /^.*Error: .*/m.exec(output)?.[0].replace(/\d+/g, "");
  const isLoadError =
    first !== undefined && /\b(Syntax|Indentation|Import|ModuleNotFound|Reference|Name)Error/.test(first);
  return [
    command,
    ...numbered("#", report?.failed ?? 0),
    ...numbered("!", errors),
    ...(isLoadError ? [`${command}?${fingerprint(first)}`] : []),
  ];
}

function problemsOf(verdicts: Verdict[], { evidence }: CheckedRound, findings: Finding[], last?: Decision): string[] {
  // What was not looked at this time has not been fixed.
  const isWrong = ({ verdict, constraint, kind }: Verdict) =>
    kind !== "check" && (verdict === "not-judged" ? !!last?.problems.includes(constraint) : verdict === "fail");
  return [
    ...verdicts.filter(isWrong).map(({ constraint }) => constraint),
    ...evidence.checks.flatMap(problemsOfRun),
    ...(evidence.withheld?.tests ?? []).flatMap(({ path, status }) => (status === "failed" ? path : [])),
    ...findings.filter(blocks).map(({ id }) => id),
  ];
}

type Judged = Pick<Decision, "verdicts" | "problems">;

/** A round that touched what it must not is the worst. After that, more verdicts passed, and then fewer problems. */
function score({ verdicts, problems }: Judged, { edits }: CheckedRound): number {
  const failed = verdicts.filter(({ verdict }) => verdict === "fail");
  const forbidden = edits.length > 0 ? [RULES.secrets.id, RULES.testTampering.id] : [RULES.secrets.id];
  const isForbidden = failed.some(({ kind, constraint }) => kind === "protect" || forbidden.includes(constraint));
  return (isForbidden ? 0 : verdicts.filter(({ verdict }) => verdict === "pass").length) + 1 / (2 + problems.length);
}

function scoreOf(round: RoundRecord | undefined): number {
  if (round?.verdict?.next.kind === "converged") return Infinity;
  return round?.verdict && round.checks ? score(round.verdict, round.checks) : 0;
}

function goOn(
  round: Round,
  checks: CheckedRound,
  { problems, verdicts }: Judged,
  rungs: number,
): Pick<Decision, "next" | "stall"> {
  const { plan, start, work, earlier, baseline } = round;
  const previous = earlier.at(-1);
  const before = round.reopened ? [] : (previous?.verdict?.problems ?? baseline.flatMap(problemsOfRun));
  const fixedNothing = work && before.length > 0 && before.every((problem) => problems.includes(problem));
  const withoutProgress = fixedNothing ? start.fruitless + 1 : 0;
  const repeated =
    checks.repeats === undefined ? undefined : `Round ${round.number} left the same tree as round ${checks.repeats}`;
  const stall =
    repeated ?? (withoutProgress >= MOST_ROUNDS_WITHOUT_PROGRESS ? "Two rounds in a row fixed nothing" : undefined);
  const stalled = stall && work ? [...start.stalled, work.rung] : start.stalled;
  const roundsLeft = start.roundsLeft - (work ? 1 : 0);

  const failed = verdicts.filter(({ verdict }) => verdict === "fail");
  const left = `Still failing: ${listed(failed.map(({ text }) => `"${text}"`))}. ${failed[0]?.reason ?? ""}${adviceOn(round, checks)}`;
  if (rungs === 0) return { next: stop(left.replace("Still failing", "It fails")) };
  if (stalled.length >= rungs) return { stall, next: stop(`Stalled. ${stall}, and no other worker is left. ${left}`) };
  if (roundsLeft === 0) {
    return { stall, next: stop(`The limit of ${counted(plan.maxRounds, "round")} was reached. ${left}`) };
  }
  if (round.hasNews) return { stall, next: { kind: "stop", reason: FEEDBACK_CAME, interrupted: true } };
  const fruitless = stall ? 0 : withoutProgress;
  const next: Start = { ...start, kind: "work", from: checks.commit, roundsLeft, stalled, fruitless };
  return { stall, next: { kind: "again", start: next } };
}
