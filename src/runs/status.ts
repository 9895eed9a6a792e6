import { namedCommand, replyCommand, requestIdOf } from "../engine/reply-address.ts";
import type { TaskState } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { readRun } from "../store/runs.ts";
import { countTasks, listTasks, totalsByModel } from "../store/tasks.ts";
import { wakingOf } from "./local/waking.ts";
import { overviewOf, type RunOverview } from "./overview.ts";
import { verdictOf } from "./verdict.ts";

/** What one engine and model did in a run. */
export interface PoolEntry {
  engine: string;
  model: string | null;
  attempts: number;
  succeeded: number;
  /** Null if no attempt reported any. */
  tokens: number | null;
  /** Null unless every attempt that did work reported its cost. */
  costUsd: number | null;
}

export interface Status extends RunOverview {
  verdict: string;
  counts: Record<Exclude<TaskState, "dropped"> | "total", number>;
  modelMix: PoolEntry[];
  /** Those that wait for an answer, each with the command that gives it. Absent if there are none. */
  questions?: { nodeId: string; text: string; command: string }[];
}

export function statusOf(db: Database, id: string): Status {
  return readRun(db, id, (run) => {
    const overview = overviewOf(run);
    const { dropped: _, ...found } = countTasks(db, run.num);
    const total = Object.values(found).reduce((sum, count) => sum + count, 0);
    const none = { finished: 0, running: 0, waiting: 0, pending: 0, skipped: 0, failed: 0, cancelled: 0 };
    const open = listTasks(db, run.num, "running", "waiting", "failed");
    const verdict = verdictOf(run, overview.pid !== undefined, open, wakingOf(db, run));
    const questions = open.flatMap((task) => {
      const { nodeId, wait } = task;
      if (wait?.kind !== "waiting-approval" || wait.wants !== "answer") return [];
      const command = namedCommand(run, wait) ?? replyCommand(run, nodeId, "answer", requestIdOf(task));
      return { nodeId, text: wait.text, command };
    });
    const counts = { total, ...none, ...found };
    return { ...overview, verdict, counts, modelMix: poolOf(db, run.num), ...(questions.length > 0 && { questions }) };
  });
}

export function poolOf(db: Database, run: number): PoolEntry[] {
  return totalsByModel(db, run).map(({ unpriced, costUsd, ...totals }) => ({
    ...totals,
    costUsd: unpriced > 0 ? null : costUsd,
  }));
}
