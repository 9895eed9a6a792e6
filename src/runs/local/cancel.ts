import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { recordAct } from "../../engine/acts.ts";
import type { Signature } from "../../records/acts.ts";
import { hasEnded } from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { Journal } from "../../store/journal.ts";
import { closeRequest, submitRequest } from "../../store/requests.ts";
import { claimRun, findRun, hasLiveOwner, type RunSummary } from "../../store/runs.ts";
import { SmithersError, unlessSmithersError } from "../../system/errors.ts";
import { stopProcesses } from "../../system/processes.ts";
import { OWNER_PATIENCE_MS, OWNER_POLL_MS } from "../requests.ts";
import { endUnowned } from "./unowned.ts";

/** Ends a run and its agents, whether or not a process is running it. A run that has ended stays as it is. */
export async function cancel(db: Database, id: string, signature?: Signature): Promise<RunSummary> {
  let run = findRun(db, id);
  if (hasEnded(run.status)) return run;
  const request = submitRequest(db, run.num, { kind: "cancel", ...signature });
  for (const giveUpAt = performance.now() + OWNER_PATIENCE_MS; !hasEnded(run.status); run = findRun(db, run.id)) {
    if (!hasLiveOwner(run)) await cancelUnowned(db, run.id);
    else if (performance.now() > giveUpAt) await stopOwner(run);
    else await sleep(OWNER_POLL_MS);
  }
  closeRequest(db, request);
  return run;
}

export async function dismiss(db: Database, id: string, signature: Signature): Promise<RunSummary> {
  const run = await cancel(db, id, signature);
  if (run.status === "cancelled") return run;
  const journal = new Journal(db, claimRun(db, run.id, run.fence));
  recordAct(journal, signature, { kind: "cancel" });
  journal.status({ status: "cancelled", error: journal.run.error, output: journal.run.output });
  journal.release();
  return findRun(db, run.id);
}

/** For an owner that is stuck, in an endless loop of the workflow's say. Only a process of our own may be ended. */
async function stopOwner({ id, owner, origin }: RunSummary): Promise<void> {
  if (origin.file && owner?.host === hostname()) return stopProcesses({ pids: [owner.pid] });
  const message = `Process ${owner?.pid} on ${owner?.host} runs ${id} and does not respond. End it, then cancel again.`;
  throw new SmithersError("RUN_OWNED", message);
}

/** Does nothing if another process claims the run first. */
async function cancelUnowned(db: Database, id: string): Promise<void> {
  const journal = unlessSmithersError(() => new Journal(db, claimRun(db, id)), "RUN_OWNED");
  if (!journal) return;
  if (hasEnded(journal.run.status)) journal.abandon();
  else await endUnowned(db, journal, { status: "cancelled" });
}
