import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import type { RoundRecord } from "../records.ts";

/** An issue's pull request, as it stood when a round went to it. */
export interface Published {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  branch: string;
  target: string;
}

export function publishedOf(records: Records, plan: Plan, issue: Issue): Published | undefined {
  const outputs = records.outline(plan, issue).map(({ number }) => records.output("pull", issue, number));
  return outputs.findLast(Boolean);
}

/** Whether a round goes to the forge. A change that an earlier run has seen merged does not. */
export function isToBePublished({ pulls, verdict, merge }: Partial<RoundRecord> = {}): boolean {
  return pulls !== undefined && verdict?.next.kind === "converged" && (!merge || merge.kind === "blocked");
}

export interface PullResult extends Partial<Published> {
  target: string;
  /** Nothing is left to do: the last round has gone to the forge, or a person had closed its pull request. */
  sent: boolean;
  problem?: string;
}

export function pullOf(records: Records, plan: Plan, issue: Issue, problem?: string): PullResult | undefined {
  const { number = 1, pulls } = records.outline(plan, issue).at(-1) ?? {};
  if (!pulls) return undefined;
  const sent = records.output("pull", issue, number) !== undefined;
  return { target: pulls.target, ...publishedOf(records, plan, issue), sent, problem };
}
