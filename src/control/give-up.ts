import { closeAttempt } from "../engine/attempt-log.ts";
import { loadState, stopLeftovers } from "../engine/restore.ts";
import type { Database } from "../store/database.ts";
import { Journal } from "../store/journal.ts";
import type { RunError } from "../store/records.ts";
import { claimRun, type RunSummary } from "../store/runs.ts";

/** Fails a run that has no owner, unless it has had one since it was read. The workflow file is never loaded. */
export async function giveUp(db: Database, { id, fence }: RunSummary, error: RunError): Promise<void> {
  const journal = new Journal(db, claimRun(db, id, fence));
  try {
    const state = loadState(db, journal.run);
    await stopLeftovers(journal.run, state);
    for (const record of state.tasks.filter((task) => task.state === "running" || task.state === "waiting")) {
      const attempt = record.attempts.at(-1);
      if (attempt && !attempt.outcome)
        closeAttempt({ journal, state, redact: String }, record, attempt, { outcome: "interrupted" });
      else state.change(record, { state: "pending" });
      journal.task(record);
    }
  } catch (cause) {
    journal.abandon();
    throw cause;
  }
  journal.status({ status: "failed", error });
  journal.release();
}
