import type { Command } from "commander";
import { eventsOf } from "../../control/logs.ts";
import { recordsOf } from "../../control/tasks.ts";
import { withDatabase } from "../../store/database.ts";
import { findRun } from "../../store/runs.ts";
import { eventLine } from "../event-lines.ts";
import type { JsonFlag } from "../flags.ts";
import { jsonText, printLine } from "../print.ts";
import { inSentences } from "../sentences.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .option("-f, --follow", "keep printing while a process is running it")
    .option("--node <nodeId>", "only this task's events")
    .action((id: string, { json, follow = false, node }: JsonFlag & { follow?: boolean; node?: string }) =>
      withDatabase(async (db) => {
        if (node !== undefined && !follow) recordsOf(db, findRun(db, id), node);
        const events = eventsOf(db, id, { follow });
        for await (const event of json ? events : inSentences(events)) {
          if (node !== undefined && !("nodeId" in event && event.nodeId === node)) continue;
          const line = json ? jsonText(event) : eventLine(event);
          if (line && !(await printLine(line))) return;
        }
      }),
    );
}
