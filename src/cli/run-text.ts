// The parts that reports on a run share.
import type { RunOverview } from "../control/runs.ts";
import type { PoolEntry } from "../control/status.ts";
import { table } from "./table.ts";
import { colourOf, formatCost, formatTokens, oneLine, paint } from "./text.ts";

export function headline({ runId, name, status }: RunOverview): string {
  return `${paint("bold", oneLine(name))}  ${runId}  ${paint(colourOf(status), status)}`;
}

export function poolTable(pool: readonly PoolEntry[]): string {
  const rows = pool.map(({ engine, model, attempts, succeeded, tokens, costUsd }) => [
    engine,
    model ?? undefined,
    attempts,
    succeeded,
    tokens === null ? "unknown" : formatTokens(tokens),
    costUsd === null ? "unknown" : formatCost(costUsd),
  ]);
  return table(["AGENT", "MODEL", "ATTEMPTS", "SUCCEEDED", "TOKENS", "COST"], rows);
}
