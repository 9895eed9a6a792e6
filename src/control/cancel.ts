import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { closeAttempt } from "../engine/attempt-log.ts";
import { loadState, stopLeftovers } from "../engine/restore.ts";
import type { Database } from "../store/database.ts";
import { Journal } from "../store/journal.ts";
import { addressOf, hasEnded } from "../store/records.ts";
import { closeRequest, openRequests, submitRequest } from "../store/requests.ts";
import { claimRun, findRun, hasLiveOwner, type RunSummary } from "../store/runs.ts";
import { SmithersError } from "../system/errors.ts";
import { stopProcesses } from "../system/processes.ts";

const POLL_MS = 40;
const OWNER_PATIENCE_MS = 15_000;

/** Ends a run and its agents, whether or not a process is running it. A run that has ended stays as it is. */
export async function cancel(db: Database, id: string): Promise<RunSummary> {
  let run = findRun(db, id);
  if (hasEnded(run.status)) return run;
  const request = submitRequest(db, run.num, { kind: "cancel" });
  for (const giveUpAt = performance.now() + OWNER_PATIENCE_MS; !hasEnded(run.status); run = findRun(db, run.id)) {
    if (!hasLiveOwner(run)) await cancelUnowned(db, run.id);
    else if (performance.now() > giveUpAt) await stopOwner(run);
    else await sleep(POLL_MS);
  }
  closeRequest(db, request);
  return run;
}

/** For an owner that is stuck, in an endless loop of the workflow's say. Only a process of our own may be ended. */
async function stopOwner({ id, owner, origin }: RunSummary): Promise<void> {
  if (origin.file && owner?.host === hostname()) return stopProcesses({ pids: [owner.pid] });
  const message = `Process ${owner?.pid} on ${owner?.host} runs ${id} and does not respond. End it, then cancel again.`;
  throw new SmithersError("RUN_OWNED", message);
}

/** This never loads the workflow file, which may be broken or gone. */
async function cancelUnowned(db: Database, id: string): Promise<void> {
  let journal: Journal;
  try {
    journal = new Journal(db, claimRun(db, id));
  } catch (error) {
    if (SmithersError.is(error, "RUN_OWNED")) return;
    throw error;
  }
  const { run } = journal;
  if (hasEnded(run.status)) return journal.abandon();
  const state = loadState(db, run);
  await stopLeftovers(run, state);
  for (const record of state.tasks.filter((task) => task.state === "running" || task.state === "waiting")) {
    const attempt = record.attempts.at(-1);
    if (attempt && !attempt.outcome)
      closeAttempt({ journal, state, redact: String }, record, attempt, { outcome: "cancelled" });
    else state.change(record, { state: "cancelled" });
    journal.task(record);
    journal.event({ type: "task", ...addressOf(record), state: "cancelled" });
  }
  for (const request of openRequests(db, run.num)) {
    journal.closeRequest(request.id, request.request.kind === "cancel" ? undefined : "The run was cancelled.");
  }
  journal.status({ status: "cancelled" });
  journal.release();
}
