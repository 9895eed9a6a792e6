import type { Command } from "commander";
import { withRuns } from "../../control/open.ts";
import { outputOf } from "../../control/tasks.ts";
import { type JsonFlag, wholeNumber } from "../flags.ts";
import { jsonText, print } from "../print.ts";
import { addTemporalFlag, type TemporalFlag } from "../temporal-flag.ts";

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .argument("<nodeId>")
    .option("--iteration <n>", "of the loop around it, from 0 (default: the newest)", wholeNumber(0))
    .action(async (id: string, nodeId: string, flags: JsonFlag & TemporalFlag & { iteration?: number }) => {
      const output = await withRuns(flags.temporal, (runs) =>
        runs.read(id, (db, run) => outputOf(db, run.id, nodeId, flags.iteration)),
      );
      print(flags, output, () => jsonText(output, 2));
    });
}
