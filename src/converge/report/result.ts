// How a convergence stands, from its tasks alone. It can be read at any time, and from any host of the run.

import type { Usage } from "../../agents/contract.ts";
import { addUsage } from "../../agents/usage.ts";
import type { RunError, RunStatus } from "../../records/runs.ts";
import { isUnpriced } from "../../records/spend.ts";
import { ownCommand } from "../../system/own-command.ts";
import { heldOf, type Standing, standingsOf } from "../backlog/standing.ts";
import type { BaseCheck } from "../checks/describe.ts";
import { answerCommand } from "../feedback.ts";
import { isToBePublished, type PullResult, pullOf } from "../forge/published.ts";
import type { Issue } from "../issues/issue.ts";
import type { Proof } from "../options.ts";
import { type Closed, targetOf } from "../orders.ts";
import type { Plan } from "../plan/schema.ts";
import { Records } from "../record-reader.ts";
import type { Requirement, RoundRecord, Step } from "../records.ts";
import { needsReview, requirementsOf } from "../requirements.ts";
import { actionsOn, type IssueAction } from "./actions.ts";
import { type CandidateResult, contestOf } from "./candidates.ts";
import { feedbackOn, type GivenFeedback } from "./feedback.ts";
import { type MergeResult, mergeOf } from "./merge.ts";
import { type RoundResult, resultOfRound, roundOfBatch, type TaskFacts } from "./rounds.ts";
import { type IssueStanding, standingOf } from "./standing.ts";
import { type IssueState, isHalted, stateOf, whyNotBegun } from "./state.ts";

export type { CheckRun, Requirement, SupervisorEvidence, Verdict } from "../records.ts";
export type { IssueAction } from "./actions.ts";
export type { CandidateResult } from "./candidates.ts";
export type { RoundResult } from "./rounds.ts";
export type { IssueStanding } from "./standing.ts";
export type { IssueState } from "./state.ts";

export interface ConvergeResult {
  runId: string;
  status: RunStatus;
  error?: RunError;
  /** ISO 8601. */
  resumesAt?: string;
  /** Each distinct check on the base, once they have run. */
  baseline?: BaseCheck[];
  issues: IssueResult[];
}

export interface IssueResult {
  id: string;
  title: string;
  /** What was asked. */
  body: string;
  /** Where on the forge it was taken from. */
  source?: Issue["source"];
  /** An issue is `not-converged` until it is proven, so also while it is being worked on. */
  status: "converged" | "not-converged";
  state: IssueState;
  reason: string;
  standing: IssueStanding;
  /** What a person can do about it now. */
  actions: IssueAction[];
  /** Who gave it up. */
  closed?: Closed;
  /** The issues of this run that it starts from, and those of them that keep it from beginning. */
  dependsOn?: string[];
  waitsFor?: string[];
  /** Once it is proven: those of them that have to be merged first. */
  behind?: string[];
  /** The run that proved it, if an earlier one did. Round 1 is then the round that was accepted there. */
  provenIn?: string;
  /** What its worker asks, until `smithers revise` answers. */
  question?: string;
  /** Set if a watcher has it: where on the forge a comment has it revised, or tried again. */
  feedbackUrl?: string;
  /** What people have said, oldest first. */
  feedback?: GivenFeedback[];
  /** How strong the evidence is, once the issue has converged. A verified commit has it as soon as it is known. */
  proof?: Proof;
  /** Set by `smithers verify`: `commit` was given, and there is no worker and no branch. */
  verifies?: true;
  /** It holds the best round. Null if no round changed anything. */
  branch: string | null;
  commit: string | null;
  base: string;
  constraints: Requirement[];
  rounds: RoundResult[];
  /** With `--candidates`: each try at the first round, and the number of the one that became it. */
  candidates?: CandidateResult[];
  winner?: number;
  /** The round that the branch holds. */
  bestRound?: number;
  /** What comes next, unless the issue has ended. It is under way if the run is. */
  current?: { round: number; step: Step | "baseline"; nodeId: string };
  /** Set if the issue was to be merged. */
  merge?: MergeResult;
  /** The local branch that a person's merge would land on. */
  target?: string;
  /** Set if it was to have a pull request. */
  pull?: PullResult;
  usage: Usage;
  /** Some agent reported no cost, so `usage.costUsd` is too low. */
  partlyPriced: boolean;
  /** The task to retry, if the issue ended because no agent could do it or its merge was refused. */
  failedTask?: string;
}

type RunFacts = Omit<ConvergeResult, "issues">;
type Lookup = (nodeId: string) => TaskFacts | undefined;

const STEPS = ["revision", "work", "checks", "untested", "review", "verdict", "merge", "pull"] as const;
/** An issue does not end by the failure of one of these. */
const WITHHELD_STEPS = ["tests", "vetting", "dispute", "join"] as const;

export function issuesOf(id: string, lookUp: Lookup, run?: RunFacts): IssueResult[] {
  const records = new Records(id, (nodeId) => lookUp(nodeId)?.output);
  const plan = records.plan();
  if (!Array.isArray(plan?.issues)) return [];
  const started = records.baseline() !== undefined;
  const standings = standingsOf(records, plan);
  return plan.issues.flatMap((issue) => {
    const standing = standings.get(issue.id);
    if (!standing) return [];
    const rounds = records.rounds(plan, issue);
    const earlier = records.earlier(issue);
    const start = issue.dependsOn && !records.origin(issue) ? records.idOf("start", issue) : undefined;
    const taskOf = (step: Step, round: number) => lookUp(records.idOf(step, issue, round));
    const contest = contestOf(records, plan, issue, lookUp);
    const rivals = contest?.tasks.map(({ task }) => task) ?? [];
    const ownTasks = rounds.flatMap(({ number }) =>
      [...STEPS, ...WITHHELD_STEPS].flatMap((step) => taskOf(step, number) ?? []),
    );
    // The winner's tasks are in both lists.
    const attempts = [
      ...new Map([...ownTasks, ...rivals].map((task) => [task.nodeId, task.attempts ?? []])).values(),
    ].flat();
    const losers = contest?.candidates.filter(({ outcome }) => outcome === "lost") ?? [];
    const spent =
      attempts.length > 0
        ? attempts
        : [...rounds.flatMap(({ work, tests }) => [work, tests].flatMap((each) => each ?? [])), ...losers];
    const last = rounds.length;
    const tasks = start ? [lookUp(start)] : STEPS.map((step) => taskOf(step, last));
    const failure = tasks.find((task) => task?.state === "failed");
    const cannotStart = start !== undefined && failure !== undefined;
    const isUnsent = isToBePublished(rounds.at(-1)) && !records.output("pull", issue, last);
    const aside = WITHHELD_STEPS.find((step) => taskOf(step, last)?.state === "running");
    const due = isUnsent ? "pull" : (aside ?? dueStep(plan, rounds.at(-1), standing));
    const step = (due === "merge" || due === "pull") && failure ? undefined : due;
    const opening = started ? start : records.idOf("baseline");
    const next: IssueResult["current"] = opening
      ? { round: last, step: "baseline", nodeId: opening }
      : step && { round: last, step, nodeId: records.idOf(step, issue, last) };
    const busy = contest?.isOpen ? contest.tasks.find(({ task }) => task.state === "running") : undefined;
    const closed = standing.phase === "closed" ? records.closed(plan, issue) : undefined;
    const hasEnded = cannotStart || closed || standing.phase === "blocked" || (earlier && !step);
    const current = busy ? { round: 1, step: busy.step, nodeId: busy.task.nodeId } : hasEnded ? undefined : next;
    const best = rounds.findLast(({ verdict }) => verdict?.best)?.verdict?.best;
    const results = rounds.flatMap(
      (round) => resultOfRound(round, rounds, taskOf("review", round.number), earlier?.author) ?? [],
    );
    const landing = rounds.at(-1)?.merge;
    const merged = landing?.kind === "merged" ? landing : undefined;
    const wasRefused = landing?.kind === "blocked" && !heldOf(rounds.at(-1)) && !isUnsent && !rounds.at(-1)?.pulls;
    const outcome = statusOf(issue, rounds, failure?.reason, run);
    const states = [...tasks, ...rivals].map((task) => task?.state);
    const pull = rounds.at(-1)?.pulls && pullOf(records, plan, issue, isUnsent ? failure?.reason : undefined);
    const behind = standing.phase === "proven" ? standing.unmerged.map((parent) => parent.issue.id) : [];
    const facts: Omit<IssueResult, "standing" | "actions"> = {
      id: issue.id,
      title: issue.title,
      body: issue.body,
      source: issue.source,
      ...outcome,
      state: cannotStart ? "failed" : stateOf(standing, states, run?.status),
      reason: cannotStart ? `It could not start. ${failure.reason}` : (whyNotBegun(standing) ?? outcome.reason),
      dependsOn: issue.dependsOn,
      behind: behind.length > 0 ? behind : undefined,
      waitsFor: standing.awaited.length > 0 ? standing.awaited.map((parent) => parent.issue.id) : undefined,
      provenIn: last === 1 ? earlier?.runId : undefined,
      feedback: feedbackOn(records, plan, issue, rounds),
      ...(plan.verifies && { verifies: true }),
      proof: outcome.status === "converged" || plan.verifies ? proofOf(rounds.at(-1)) : undefined,
      branch: (earlier?.hasBranch === false && last === 1 ? undefined : best?.branch) ?? null,
      commit: merged?.commit ?? best?.commit ?? (plan.verifies ? (rounds[0]?.start.from ?? null) : null),
      base: merged?.batch?.base ?? rounds[(best?.round ?? 1) - 1]?.start.base ?? plan.base,
      constraints: constraintsOf(plan, issue, rounds),
      rounds: [...results, ...roundOfBatch(results.at(-1), merged)],
      candidates: contest?.candidates,
      winner: contest?.winner,
      bestRound: best?.round,
      current,
      merge: mergeOf(standing, earlier?.into, due === "merge" ? failure?.reason : undefined),
      target: targetOf(plan),
      pull: merged ? (pull?.sent ? { ...pull, state: "merged" } : undefined) : pull,
      usage: spent.reduce<Usage>((sum, { usage }) => addUsage(sum, usage), {}),
      partlyPriced: (attempts.length > 0 ? attempts : spent.map(({ usage }) => ({ usage }))).some(isUnpriced),
      failedTask: wasRefused ? records.idOf("merge", issue, last) : failure?.nodeId,
    };
    const own = closed ? { ...facts, ...closing(closed) } : facts;
    const described = { ...own, standing: standingOf(own, isHalted(run?.status)) };
    return { ...described, actions: actionsOn(described, run?.error) };
  });
}

/** Nothing is asked of anyone about a closed issue. */
function closing(closed: Closed) {
  const reason = `It was closed by ${closed.by}${closed.note ? `: ${closed.note}` : "."}`;
  return { closed, reason, state: "closed", question: undefined, waitsFor: undefined, failedTask: undefined } as const;
}

const proofOf = (round?: RoundRecord) => round?.checks?.evidence.strength?.proof ?? round?.verdict?.proof;

function dueStep(plan: Plan, round: RoundRecord | undefined, { isDue }: Standing): Step | undefined {
  if (!round) return undefined;
  const { start, work, checks, review, verdict } = round;
  if (round.reopened && !round.revision) return "revision";
  if (verdict?.next.kind === "ask") return "answer";
  if (verdict) return isDue ? "merge" : undefined;
  if (!checks) return start.kind === "work" && !work ? "work" : "checks";
  if (checks.probe && !round.untested && !review) return "untested";
  return !review && needsReview(plan, checks) ? "review" : "verdict";
}

function statusOf({ id }: Issue, rounds: RoundRecord[], failure: string | undefined, run?: RunFacts) {
  const next = rounds.at(-1)?.verdict?.next;
  if (next?.kind === "converged") return { status: "converged", reason: "Every constraint holds." } as const;
  if (next?.kind === "ask") {
    const command = ownCommand(undefined, ...answerCommand(run?.runId ?? "RUN", id));
    return {
      status: "not-converged",
      reason: `It waits for an answer: \`${command}\``,
      question: next.question,
    } as const;
  }
  const halted = run && run.status !== "running" && (run.error?.message ?? `The run is ${run.status}.`);
  const reason = next?.kind === "stop" ? [next.reason, failure].filter(Boolean).join(" ") : halted;
  return {
    status: "not-converged",
    reason: reason || "The work goes on.",
  } as const;
}

/** A merged tree has more to prove than the issue began with. */
function constraintsOf(plan: Plan, issue: Issue, rounds: RoundRecord[]): Requirement[] {
  const verdicts = rounds.findLast(({ verdict }) => verdict?.verdicts.length)?.verdict?.verdicts;
  return verdicts?.map(({ constraint: id, kind, text }) => ({ id, kind, text })) ?? requirementsOf(plan, issue);
}

/** Whether all that was asked for has been done. */
export function isDone({ status, merge, pull }: IssueResult): boolean {
  return status === "converged" && (merge?.merged ?? true) && (pull?.sent ?? true);
}
