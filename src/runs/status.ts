import { namedCommand, replyCommand, requestIdOf } from "../engine/reply-address.ts";
import type { Budget, TaskState } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { readRun } from "../store/runs.ts";
import { countTasks, listTasks, type ModelTotals, totalsByModel } from "../store/tasks.ts";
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
  /** Where only some of them did: their sum, which is the least that it cost. */
  pricedUsd?: number;
}

/** A whole run's totals. One is null if no attempt reported it. */
export interface Spent extends Pick<PoolEntry, "attempts" | "tokens"> {
  costUsd: number | null;
  /** Some attempt reported no cost, so the run cost at least `costUsd`. */
  partlyPriced: boolean;
  /** The same for `tokens`. */
  partlyCounted: boolean;
}

export interface Status extends RunOverview {
  verdict: string;
  counts: Record<Exclude<TaskState, "dropped"> | "total", number>;
  modelMix: PoolEntry[];
  spent: Spent;
  /** The limits that it was given, if any. */
  budget?: Budget;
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
    const totals = totalsByModel(db, run.num);
    const costs = { modelMix: totals.map(entryOf), spent: spentOf(totals), budget: run.settings.budget };
    return { ...overview, verdict, counts, ...costs, ...(questions.length > 0 && { questions }) };
  });
}

export const poolOf = (db: Database, run: number): PoolEntry[] => totalsByModel(db, run).map(entryOf);

function entryOf({ unpriced, costUsd, ...totals }: ModelTotals): PoolEntry {
  if (unpriced === 0 || costUsd === null) return { ...totals, costUsd };
  return { ...totals, costUsd: null, pricedUsd: costUsd };
}

function spentOf(totals: readonly ModelTotals[]): Spent {
  const sum = (figure: "attempts" | "tokens" | "costUsd") =>
    totals.reduce<number | null>((sum, each) => (each[figure] === null ? sum : (sum ?? 0) + each[figure]), null);
  return {
    attempts: sum("attempts") ?? 0,
    tokens: sum("tokens"),
    costUsd: sum("costUsd"),
    partlyPriced: totals.some(({ unpriced }) => unpriced > 0),
    partlyCounted: totals.some(({ tokens, unpriced }) => tokens === null && unpriced > 0),
  };
}
