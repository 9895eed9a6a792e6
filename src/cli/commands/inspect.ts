import type { Command } from "commander";
import { type AttemptReport, type Inspection, inspect, type NodeReport } from "../../control/inspect.ts";
import { withDatabase } from "../../store/database.ts";
import { describePerformer } from "../../store/records.ts";
import { formatDuration } from "../../system/duration.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";
import { headline, poolTable } from "../run-text.ts";
import { type Cell, table } from "../table.ts";
import { colourOf, formatCost, formatTokens } from "../text.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .option("--pool", "add the attempts, tokens and cost of each model")
    .action(async (id: string, flags: JsonFlag & { pool?: boolean }) => {
      print(flags, await withDatabase((db) => inspect(db, id, flags)), describe);
    });
}

function describe({ run, nodes, pool = [] }: Inspection): string {
  const headings = ["TASK", "STATE", "AGENT", "OUTCOME", "TIME", "TOKENS", "COST", "NOTE"];
  const tables = [nodes.length > 0 && table(headings, nodes.flatMap(rowsOf)), pool.length > 0 && poolTable(pool)];
  return [headline(run), ...tables].filter(Boolean).join("\n\n");
}

/** A row for each attempt. The first also names the task. */
function rowsOf({ nodeId, iterations, state, waitingFor, reason, attempts }: NodeReport): Cell[][] {
  const name = iterations ? `${nodeId} #${Object.values(iterations).join(".")}` : nodeId;
  const task: Cell[] = [name, { text: waitingFor ?? state, colour: colourOf(state) }];
  if (attempts.length === 0) return [[...task, "", "", "", "", "", reason]];
  return attempts.map((attempt, at) => [...(at === 0 ? task : ["", ""]), ...cellsOf(attempt)]);
}

function cellsOf({ engine, model, seat, outcome, startedAt, endedAt, usage, error }: AttemptReport): Cell[] {
  const tokens = (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0);
  return [
    describePerformer({ engine, model: model ?? undefined, seat: seat ?? undefined }),
    outcome ? { text: outcome, colour: colourOf(outcome) } : "",
    endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt)),
    tokens > 0 ? formatTokens(tokens) : "",
    usage?.costUsd === undefined ? "" : formatCost(usage.costUsd),
    error?.split("\n", 1)[0],
  ];
}
