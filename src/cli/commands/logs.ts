import type { Command } from "commander";
import { taskOf } from "../../records/events.ts";
import { withRuns } from "../../runs/open.ts";
import type { Runs } from "../../runs/runs.ts";
import { eventLine } from "../event-lines.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { jsonText, printLine } from "../print.ts";
import { inSentences } from "../sentences.ts";

type Flags = RunFlags & { follow?: boolean; node?: string };

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .option("-f, --follow", "keep printing while a process is running it")
    .option("--node <nodeId>", "only this task's events")
    .action((id: string, flags: Flags) => withRuns(flags.temporal, (runs) => printEvents(runs, id, flags)));
}

async function printEvents(runs: Runs, id: string, { json, follow, node }: Flags): Promise<void> {
  if (node !== undefined && !follow) await runs.checkTask(id, node);
  const events = runs.events(id, { follow });
  for await (const event of json ? events : inSentences(events)) {
    if (node !== undefined && taskOf(event)?.nodeId !== node) continue;
    const line = json ? jsonText(event) : eventLine(event);
    if (line && !(await printLine(line))) return;
  }
}
