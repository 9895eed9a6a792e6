// Ends a run that no process is running. The workflow file, which may be broken or gone, is never loaded.
import { recordAct } from "../../engine/acts.ts";
import { closeAttempt } from "../../engine/attempt-log.ts";
import { loadState, stopLeftovers } from "../../engine/restore.ts";
import { addressOf, type RunError } from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { Journal } from "../../store/journal.ts";
import { openRequests } from "../../store/requests.ts";
import { claimRun, type RunSummary } from "../../store/runs.ts";
import { loadAttempts } from "../../store/tasks.ts";
import { tracerFor } from "../../telemetry/load.ts";
import type { RunTracer } from "../../telemetry/run-tracer.ts";

type Ending = { status: "cancelled" } | { status: "failed"; error: RunError };

/** `journal` is of a run that the caller has just claimed. The claim is given up, even if this throws. */
export async function endUnowned(db: Database, journal: Journal, ending: Ending): Promise<void> {
  const { run } = journal;
  const cancelled = ending.status === "cancelled";
  let tracer: RunTracer | undefined;
  try {
    const state = loadState(db, run);
    await stopLeftovers(run, state);
    tracer = await tracerFor({ run, tasks: state.tasks }, () => {});
    tracer?.catchUp(state.tasks, () => loadAttempts(db, run.num));
    for (const record of state.tasks.filter((task) => task.state === "running" || task.state === "waiting")) {
      const attempt = record.attempts.at(-1);
      const outcome = cancelled ? "cancelled" : "interrupted";
      if (attempt && !attempt.outcome) closeAttempt({ journal, state, tracer }, record, attempt, { outcome });
      else state.change(record, { state: cancelled ? "cancelled" : "pending" });
      journal.task(record);
      tracer?.taskChanged(record);
      if (cancelled) journal.event({ type: "task", ...addressOf(record), state: "cancelled" });
    }
    const queue = cancelled ? openRequests(db, run.num) : [];
    const asked = queue.find(({ request }) => request.kind === "cancel");
    if (asked) recordAct(journal, asked.request, { kind: "cancel" });
    for (const { id, request } of queue) {
      journal.closeRequest(id, request.kind === "cancel" ? undefined : "The run was cancelled.");
    }
  } catch (error) {
    journal.abandon();
    throw error;
  }
  journal.status(ending);
  journal.release();
  await tracer?.close();
}

/** Fails a run that has no owner, unless it has had one since it was read. */
export async function giveUp(db: Database, { id, fence }: RunSummary, error: RunError): Promise<void> {
  await endUnowned(db, new Journal(db, claimRun(db, id, fence)), { status: "failed", error });
}
