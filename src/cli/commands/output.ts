import type { Command } from "commander";
import { outputOf } from "../../control/tasks.ts";
import { withDatabase } from "../../store/database.ts";
import { type JsonFlag, wholeNumber } from "../flags.ts";
import { jsonText, print } from "../print.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("<nodeId>")
    .option("--iteration <n>", "of the loop around it, from 0 (default: the newest)", wholeNumber(0))
    .action(async (id: string, nodeId: string, flags: JsonFlag & { iteration?: number }) => {
      const output = await withDatabase((db) => outputOf(db, id, nodeId, flags.iteration));
      print(flags, output, () => jsonText(output, 2));
    });
}
