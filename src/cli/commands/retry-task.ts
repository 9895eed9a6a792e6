import type { Command } from "commander";
import { retry } from "../../control/requests.ts";
import { ask } from "../ask.ts";
import { addDriveFlags, type DriveFlags } from "../drive.ts";
import { wholeNumber } from "../flags.ts";
import { addTemporalFlag } from "../temporal-flag.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("[nodeId]", "default: whatever failed, is parked, or no longer fits its schema")
    .option("--iteration <n>", "of the loop around it, from 0 (default: the newest)", wholeNumber(0));
  addDriveFlags(addTemporalFlag(command)).action(
    (id: string, nodeId: string | undefined, flags: DriveFlags & { iteration?: number }) =>
      ask(id, flags, (db, run) => retry(db, run, nodeId, flags.iteration)),
  );
}
