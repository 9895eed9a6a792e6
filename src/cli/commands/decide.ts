// Both `approve` and `deny`.
import type { Command } from "commander";
import { approve, deny } from "../../operations/run-actions.ts";
import { addDriveFlags, type DriveFlags, drive } from "../drive.ts";
import { addByFlag, addRequestFlags, addTemporalFlag, type ByFlag, type RequestFlags } from "../flags.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .option("--node <nodeId>", "which task, if several are waiting")
    .option("--note <text>", "the reason, kept with the decision");
  addDriveFlags(addTemporalFlag(addByFlag(addRequestFlags(command)))).action(
    (runId: string, flags: DriveFlags & RequestFlags & ByFlag & { node?: string; note?: string }) => {
      const { node: nodeId, request: requestId, iteration: scope, note, by } = flags;
      return drive(command.name() === "approve" ? approve : deny, { runId, nodeId, requestId, scope, note, by }, flags);
    },
  );
}
