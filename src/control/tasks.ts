// Finds the task that a person means.
import type { Database } from "../store/database.ts";
import { addressOf, type TaskRecord } from "../store/records.ts";
import { findRun, type RunSummary } from "../store/runs.ts";
import { listTasks, tasksNamed } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";
import { SmithersError } from "../system/errors.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { listed } from "../system/wording.ts";

/** A task's records, oldest first, from one iteration or from all. Never empty. */
export function recordsOf(db: Database, run: RunSummary, nodeId: string, iteration?: number): TaskRecord[] {
  const named = tasksNamed(db, run.num, nodeId);
  const chosen = named.filter((task) => iteration === undefined || addressOf(task).iteration === iteration);
  if (chosen.length > 0) return chosen;
  const what = named.length > 0 ? `iteration ${iteration} of "${nodeId}"` : `task "${nodeId}"`;
  const list = shellCommand("smithers", "inspect", run.id);
  throw new SmithersError("INVALID_INPUT", `Run ${run.id} has no ${what}. List its tasks with: ${list}`);
}

/** A task's newest output. */
export function outputOf(db: Database, id: string, nodeId: string, iteration?: number): unknown {
  const run = findRun(db, id);
  const records = recordsOf(db, run, nodeId, iteration);
  const output = records.findLast((record) => record.output)?.output;
  if (output) return decode(output.value);
  const why = shellCommand("smithers", "why", run.id);
  throw new SmithersError("NO_OUTPUT", `Task "${nodeId}" has no output: it is ${records.at(-1)?.state}. See: ${why}`);
}

/** The task that waits for a person: the one named, or else the only one. */
export function awaitingPerson(db: Database, run: RunSummary, nodeId?: string): TaskRecord {
  const records = nodeId === undefined ? listTasks(db, run.num, "waiting") : recordsOf(db, run, nodeId);
  const waiting = records.filter(({ wait }) => wait?.kind === "waiting-approval");
  if (waiting[0] && waiting.length === 1) return waiting[0];
  const ids = waiting.map((task) => task.nodeId);
  const subject = nodeId === undefined ? `Run ${run.id}` : `Task "${nodeId}"`;
  const message =
    waiting.length > 1
      ? `Several tasks are waiting: ${listed(ids, 10)}. Choose one with --node.`
      : `${subject} is not waiting for a person. See: ${shellCommand("smithers", "why", run.id)}`;
  throw new SmithersError("INVALID_INPUT", message);
}
