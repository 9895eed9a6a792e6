import type { Command } from "commander";
import { type Status, statusOf } from "../../control/status.ts";
import { withDatabase } from "../../store/database.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { counted } from "../../system/wording.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";
import { headline, paragraph, poolTable } from "../run-text.ts";
import { colourOf, paint } from "../text.ts";

export function define(command: Command): void {
  command.argument("<runId>").action(async (id: string, flags: JsonFlag) => {
    print(flags, await withDatabase((db) => statusOf(db, id)), describe);
  });
}

function describe(status: Status): string {
  const { total, ...counts } = status.counts;
  const states = Object.entries(counts).flatMap(([state, count]) =>
    count > 0 ? paint(colourOf(state), `${count} ${state}`) : [],
  );
  const tasks = [counted(total, "task"), states.join(", ")].filter(Boolean).join(": ");
  const pool = status.modelMix.length > 0 ? ["", poolTable(status.modelMix)] : [];
  const needsHelp =
    status.pid === undefined ? !/^(finished|cancelled)$/.test(status.status) : status.counts.waiting > 0;
  const next = needsHelp ? ["", `What would help: ${shellCommand("smithers", "why", status.runId)}`] : [];
  return [headline(status), paragraph(status.verdict), tasks, ...pool, ...next].join("\n");
}
