import type { Steering } from "../records/requests.ts";
import type { Database } from "../store/database.ts";
import { closeRequest, submitRequest } from "../store/requests.ts";
import { findRun, type RunSummary } from "../store/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { delivery, OWNER_PATIENCE_MS } from "./requests.ts";
import { recordsOf } from "./tasks.ts";

/** Sends a message to the agents that are at work in a run, or on one of its tasks. */
export async function steer(db: Database, id: string, message: Steering, nodeId?: string): Promise<RunSummary> {
  const run = findRun(db, id);
  const task = nodeId === undefined ? undefined : recordsOf(db, run, nodeId).at(-1)?.seq;
  const request = submitRequest(db, run.num, { kind: "steer", task, ...message });
  const fate = await delivery(db, run.id, request, OWNER_PATIENCE_MS);
  if (fate === "done") return run;
  closeRequest(db, request);
  const cause =
    fate === "unowned"
      ? `No agent is at work in run ${run.id}.`
      : `The process that runs ${run.id} does not respond, so the message was withdrawn.`;
  throw invalidInput(`${cause} See: ${shellCommand("smithers", "why", run.id)}`);
}
