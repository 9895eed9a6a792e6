// The tasks that a tester adds to a round.

import type { AgentLike } from "../../agents/contract.ts";
import { Task, type TaskRun } from "../../workflow/components.ts";
import type { Children } from "../../workflow/element.ts";
import { withContext } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { RECORD } from "../records.ts";
import { reviewersFor } from "../review/reviewer-agent.ts";
import { roundOf } from "../round.ts";
import { disputeRequestFor } from "./dispute.ts";
import { joinTests } from "./join.ts";
import type { WithheldOutputs } from "./record.ts";
import { hasTester, passesWithheld } from "./standing.ts";
import { testerOf, testerPrompt } from "./tester.ts";
import { vet } from "./vetting.ts";

interface Given {
  records: Records;
  plan: Plan;
  issue: Issue;
  testers: readonly AgentLike[];
  reviewers(): readonly AgentLike[];
  /** Puts an agent's task within the plan's hosts. */
  confined(children: Children): Children;
}

/** None of them can cost the round: if one fails for good, the round goes on without what it would have given. */
export function withheldTasks(given: Given, number: number) {
  const { records, plan, issue, confined } = given;
  if (!hasTester(plan, issue)) return {};
  const read = () => roundOf(records, plan, issue, number);
  const task = (step: keyof WithheldOutputs) => ({
    id: records.idOf(step, issue, number),
    label: step,
    output: RECORD,
    continueOnFail: true,
  });
  const tests = () =>
    Task({
      ...task("tests"),
      agent: given.testers.map((rung) => testerOf(rung, read)),
      children: () => testerPrompt(read()),
    });
  const vetting = () =>
    Task({
      ...task("vetting"),
      children: (_: unknown, run: TaskRun) => withContext(plan, run, (context) => vet(context, read())),
    });
  const dispute = () =>
    Task({
      ...task("dispute"),
      agent: reviewersFor(given.reviewers(), (args) =>
        withContext(plan, args, ({ repository }) => disputeRequestFor(repository, read())),
      ),
      children: `Rule on the disputed tests of ${issue.id}.`,
    });
  const join = () =>
    Task({
      ...task("join"),
      children: (_: unknown, run: TaskRun) => withContext(plan, run, (context) => joinTests(context, read())),
    });
  const passed = records.output("checks", issue, number)?.verdicts.some(passesWithheld);
  return {
    beforeWork: number === 1 && [confined(tests()), vetting()],
    afterWork: !!records.output("work", issue, number)?.dispute && plan.review && confined(dispute()),
    afterReview: passed && join(),
  };
}
