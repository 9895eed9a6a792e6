import type { Database } from "../store/database.ts";
import { closeRequest, submitRequest } from "../store/requests.ts";
import { findRun, type RunSummary } from "../store/runs.ts";
import { SmithersError } from "../system/errors.ts";
import { delivery } from "./requests.ts";
import { recordsOf } from "./tasks.ts";

const PATIENCE_MS = 15_000;

/** Sends a message to the agents that are at work in a run, or on one of its tasks. */
export async function steer(db: Database, id: string, text: string, nodeId?: string): Promise<RunSummary> {
  const run = findRun(db, id);
  const task = nodeId === undefined ? undefined : recordsOf(db, run, nodeId).at(-1)?.seq;
  const request = submitRequest(db, run.num, { kind: "steer", task, text });
  if ((await delivery(db, run.id, request, PATIENCE_MS)) === "done") return run;
  closeRequest(db, request);
  throw new SmithersError("INVALID_INPUT", `No agent is at work in run ${run.id}. See: smithers why ${run.id}`);
}
