import type { Command } from "commander";
import { cancel } from "../../control/cancel.ts";
import { withDatabase } from "../../store/database.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";

export function define(command: Command): void {
  command.argument("<runId>").action(async (id: string, flags: JsonFlag) => {
    const { id: runId, status } = await withDatabase((db) => cancel(db, id));
    print(flags, { runId, status }, () => `Run ${runId} ${status === "cancelled" ? "is" : "had already"} ${status}.`);
  });
}
