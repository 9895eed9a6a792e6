import type { Command } from "commander";
import { steer } from "../../control/steer.ts";
import { withDatabase } from "../../store/database.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("<text>")
    .option("--node <nodeId>", "only this task's agent")
    .action(async (id: string, text: string, flags: JsonFlag & { node?: string }) => {
      const run = await withDatabase((db) => steer(db, id, text, flags.node));
      print(flags, { runId: run.id, status: run.status }, () => "Sent.");
    });
}
