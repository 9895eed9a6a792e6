// The parts that reports on a run share.
import type { RunOverview } from "../runs/overview.ts";
import type { PoolEntry } from "../runs/status.ts";
import { wrap } from "./layout.ts";
import { outputWidth } from "./print.ts";
import { table } from "./table.ts";
import { colourOf, formatCost, formatTokens, indent, oneLine, paint, plain } from "./text.ts";

export function headline({ runId, name, status }: RunOverview): string {
  return `${paint("bold", oneLine(name))}  ${runId}  ${paint(colourOf(status), status)}`;
}

/** Anyone's text, made safe and indented. On a terminal it is broken between words. */
export function paragraph(text: string, margin = ""): string {
  const width = outputWidth() - margin.length;
  return indent(width < Infinity ? wrap(plain(text), width).join("\n") : plain(text), margin);
}

export function poolTable(pool: readonly PoolEntry[]): string {
  const rows = pool.map(({ engine, model, attempts, succeeded, tokens, costUsd, pricedUsd }) => [
    engine,
    model ?? undefined,
    attempts,
    succeeded,
    tokens === null ? "unknown" : formatTokens(tokens),
    costUsd !== null ? formatCost(costUsd) : pricedUsd ? `at least ${formatCost(pricedUsd)}` : "unknown",
  ]);
  return table(["AGENT", "MODEL", "ATTEMPTS", "SUCCEEDED", "TOKENS", "COST"], rows, ["SUCCEEDED", "ATTEMPTS"]);
}
