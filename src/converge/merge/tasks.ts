// The tasks that land changes, one at a time, while other issues are still being worked on.
import { Sequence, Task, type TaskRun, Timer } from "../../workflow/components.ts";
import type { Children } from "../../workflow/element.ts";
import { remember } from "../backlog/memory.ts";
import { nextTurnOf, type Standing } from "../backlog/standing.ts";
import { withContext } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import { targetOf } from "../orders.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { RECORD } from "../records.ts";
import { roundOf } from "../round.ts";
import { land } from "./land.ts";
import { hasLanded, isBeingMended, patienceOf, type QueuedChange, queueOf } from "./queue.ts";

/** The merges that are due. One that has ended stands among its issue's rounds, where a retry reaches no other. */
export function mergeQueue(records: Records, plan: Plan, standings: Standing[]): Children {
  const queue = queueOf(records, standings);
  const due = queue.filter(({ isDue }) => isDue);
  const isSettled = ({ followed, verdict }: QueuedChange) => followed !== undefined || !!verdict.held;
  const ordered = due.filter((each) => !isSettled(each) && each.isOrdered);
  const batch = due.filter((each) => !isSettled(each) && !each.isOrdered);
  const landed = queue.filter(hasLanded);
  const patienceMs = standings.some(({ phase }) => phase === "open") ? patienceOf(batch, landed) : 0;
  const mending = standings.filter(isBeingMended).map((each) => nextTurnOf(records, each));
  const children = [
    [...ordered, ...due.filter(isSettled)].map(({ issue, round }) => mergeTask(records, plan, issue, round)),
    patienceMs > 0 &&
      Timer({ id: `${records.id}/batch-after-${landed.length}`, label: "gather more changes", duration: patienceMs }),
    batch.map(({ issue, round }) => mergeTask(records, plan, issue, round, mending)),
  ];
  return Sequence({ label: "merge", children });
}

/** For `irreversible`: no retry may take back the record of what has landed. */
export const onceMerged = ({ id }: Issue, merge: { kind: string } | undefined) =>
  merge?.kind === "merged" ? `${id} is already merged. To change what has landed, start a new issue.` : undefined;

export function mergeTask(records: Records, plan: Plan, issue: Issue, number: number, dependsOn?: string[]): Children {
  return Task({
    id: records.idOf("merge", issue, number),
    label: `merge into ${targetOf(plan)}`,
    output: RECORD,
    dependsOn,
    continueOnFail: true,
    irreversible: onceMerged(issue, records.output("merge", issue, number)),
    children: (_: unknown, run: TaskRun) =>
      withContext(plan, run, async (context) => {
        const round = roundOf(records, plan, issue, number);
        const { verdict } = round;
        const merge = await land(context, records, round);
        if (verdict && merge.kind === "merged")
          await remember(context.repository, records, round, { runId: run.runId, verdict, merge });
        return merge;
      }),
  });
}
