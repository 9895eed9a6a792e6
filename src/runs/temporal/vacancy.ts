import { type Cluster, memoOf } from "./cluster.ts";
import type { Replica } from "./replica.ts";

/** A worker looks for new runs every two seconds, and a dead one's work is offered to others after five. */
export const OVERDUE_MS = 10_000;
/** In Temporal's `PendingActivityState` and `PendingWorkflowTaskState`. */
const SCHEDULED = 1;

/** Why no worker is taking a run's turns, if none is. With `sure`, workers have first had time to find it. */
export async function vacancyOf(cluster: Cluster, replica: Replica, sure: boolean): Promise<string | undefined> {
  const found = replica.isLive || sure ? await cluster.describe(replica.run.id) : undefined;
  if (found?.status.name !== "RUNNING") return undefined;
  const { project, code } = memoOf(found);
  const { pendingWorkflowTask: task, pendingActivities } = found.raw;
  const overdue = (since: { seconds?: unknown } | null | undefined, times = 1) =>
    Date.now() - Number(since?.seconds ?? 0) * 1000 > times * OVERDUE_MS;
  const stuck = task?.state === SCHEDULED && overdue(task.originalScheduledTime);
  if (stuck || (await cluster.workersOn(project)).length === 0) {
    return `No worker is running for its project, whose queue is ${project}.`;
  }
  const turn = pendingActivities?.find(
    ({ activityType, state }) => activityType?.name === "plan" && state === SCHEDULED,
  );
  if (turn?.lastFailure?.applicationFailureInfo && (turn.attempt ?? 0) > 3) {
    return `No worker can plan it. The last that tried said: ${turn.lastFailure.message}`;
  }
  const unserved = !sure && (await cluster.workersOn(code.queue)).length === 0;
  if (!unserved && !(turn && overdue(turn.scheduledTime, 2))) return undefined;
  return `No worker has loaded this version of ${code.file}. Update their checkouts, or resume the run from one that is as theirs.`;
}
