// What a person asks of a run, and how that reaches its owner.
import { userInfo } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../store/database.ts";
import type { Request } from "../store/records.ts";
import { closeRequest, fateOf } from "../store/requests.ts";
import { findRun, hasLiveOwner, type RunSummary } from "../store/runs.ts";
import { SmithersError } from "../system/errors.ts";
import { awaitingPerson, recordsOf } from "./tasks.ts";

export const OWNER_POLL_MS = 40;
/** An owner that has not answered a request by then is taken to be stuck. */
export const OWNER_PATIENCE_MS = 15_000;

export function decision(task: number, approved: boolean, note?: string, by = userName()): Request {
  return { kind: "decide", task, approved, note, by, at: new Date().toISOString() };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // In a container, a user id often has no name.
    return `user ${process.getuid?.()}`;
  }
}

export function answer(db: Database, run: RunSummary, nodeId: string, value: unknown): Request {
  return { kind: "answer", task: awaitingPerson(db, run, nodeId).seq, value };
}

/** With no `nodeId`, it is for whatever failed or is parked. */
export function retry(db: Database, run: RunSummary, nodeId?: string, iteration?: number): Request {
  if (nodeId === undefined) return { kind: "retry" };
  const records = recordsOf(db, run, nodeId, iteration);
  return {
    kind: "retry",
    task: (records.findLast(({ attemptCount, state }) => attemptCount > 0 || state !== "pending") ?? records[0])?.seq,
  };
}

/**
 * Waits for the run's owner to carry a submitted request out, and throws if it refuses. `unowned`: there is no owner
 * any more, and the request is still open.
 */
export async function delivery(db: Database, runId: string, request: number, patienceMs = Infinity) {
  for (const giveUpAt = performance.now() + patienceMs; performance.now() < giveUpAt; await sleep(OWNER_POLL_MS)) {
    const owned = hasLiveOwner(findRun(db, runId));
    const fate = fateOf(db, request);
    if (fate.kind === "done") return "done";
    if (fate.kind === "refused") {
      closeRequest(db, request);
      throw new SmithersError("INVALID_INPUT", fate.reason);
    }
    if (!owned) return "unowned";
  }
  return "unanswered";
}
