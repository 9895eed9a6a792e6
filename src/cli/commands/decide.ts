// Both `approve` and `deny`.
import type { Command } from "commander";
import { decision } from "../../control/requests.ts";
import { awaitingPerson } from "../../control/tasks.ts";
import { ask } from "../ask.ts";
import { addDriveFlags, type DriveFlags } from "../drive.ts";
import { addTemporalFlag } from "../temporal-flag.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .option("--node <nodeId>", "which task, if several are waiting")
    .option("--note <text>", "the reason, kept with the decision")
    .option("--by <name>", "who decides (default: your user name)");
  addDriveFlags(addTemporalFlag(command)).action(
    (id: string, flags: DriveFlags & { node?: string; note?: string; by?: string }) =>
      ask(id, flags, (db, run) =>
        decision(awaitingPerson(db, run, flags.node).seq, command.name() === "approve", flags.note, flags.by),
      ),
  );
}
