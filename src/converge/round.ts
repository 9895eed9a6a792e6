// One round, as its tasks see it.
import { type Feedback, withFeedback } from "./feedback.ts";
import type { Issue } from "./issues/issue.ts";
import type { Plan } from "./plan/schema.ts";
import type { Records } from "./record-reader.ts";
import type { CheckRun, RoundRecord } from "./records.ts";
import { withChecksOf } from "./requirements.ts";

export interface Round extends RoundRecord {
  plan: Plan;
  issue: Issue;
  /** Set if several workers try this round at once. */
  candidate?: number;
  earlier: RoundRecord[];
  /** The checks on this round's base. */
  baseline: CheckRun[];
  /** The files that conflicted when the change was put on that base. */
  conflicts: string[];
  /** All that has been said before this round. `issue` holds it too. */
  feedback: Feedback[];
}

export function roundOf(records: Records, plan: Plan, issue: Issue, number: number): Round {
  const earlier = records.rounds(plan, issue).slice(0, number);
  const own = earlier.pop();
  if (own?.number !== number) throw new Error(`Round ${number} of ${issue.id} was reached before the one ahead ended.`);
  const all = [...earlier, own];
  const moves = all.flatMap(({ revision }, at) => {
    const merge = all[at - 1]?.merge;
    return revision ?? (merge?.kind === "moved" ? merge : []);
  });
  const opening = plan.openings?.[issue.id];
  const { baseline = records.baselineOf(issue), conflicts = (records.origin(issue) ?? opening)?.conflicts ?? [] } =
    moves.at(-1) ?? {};
  // On the target branch it may have to pass checks of issues that have landed there.
  const commands = baseline.map(({ command }) => command);
  const feedback = [opening?.feedback ?? [], ...all.map(({ revision }) => revision?.feedback ?? [])].flat();
  const whole = withFeedback(withChecksOf(plan.issues, issue, commands), feedback, plan.review);
  return {
    ...own,
    // A person may have opened its pull request since the run was planned.
    plan: own.pulls ? { ...plan, usesForge: true } : plan,
    issue: whole,
    candidate: records.candidateIn(issue, number),
    earlier,
    baseline,
    conflicts,
    feedback,
  };
}

/** The earlier rounds since a person last spoke. What was judged before that may be judged otherwise now. */
export function sinceRevision({ earlier, reopened }: Round): RoundRecord[] {
  const opened = earlier.findLastIndex((each) => each.reopened);
  return reopened ? [] : earlier.slice(Math.max(0, opened));
}

/** Keeps the folders and refs of candidates apart. No issue's id has a dot in it. */
export const workspaceName = ({ issue, candidate }: Round) => (candidate ? `${issue.id}.${candidate}` : issue.id);
