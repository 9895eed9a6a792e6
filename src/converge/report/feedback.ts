// All that people have said about an issue.
import type { Feedback } from "../feedback.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import type { RoundRecord } from "../records.ts";

export interface GivenFeedback extends Feedback {
  /** The round that took it up, once one has. */
  round?: number;
}

export function feedbackOn(
  records: Records,
  plan: Plan,
  issue: Issue,
  rounds: RoundRecord[],
): GivenFeedback[] | undefined {
  const first = plan.openings?.[issue.id]?.feedback;
  const taken = rounds.flatMap(
    ({ number, revision }) => revision?.feedback.map((each) => ({ ...each, round: number })) ?? [],
  );
  const waiting = records
    .sent(plan, issue)
    .slice(rounds.at(-1)?.heard)
    .filter((each) => each !== undefined);
  const all = [...(first ? [{ ...first, round: 1 }] : []), ...taken, ...waiting];
  return all.length > 0 ? all : undefined;
}
