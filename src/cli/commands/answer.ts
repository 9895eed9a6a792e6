import type { Command } from "commander";
import { answerTask } from "../../operations/run-actions.ts";
import { addDriveFlags, type DriveFlags, drive } from "../drive.ts";
import { addByFlag, addRequestFlags, addTemporalFlag, type ByFlag, type RequestFlags, readJson } from "../flags.ts";

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("<nodeId>")
    .requiredOption("--value <json>", "the answer: JSON, @file, or - for stdin");
  addDriveFlags(addTemporalFlag(addByFlag(addRequestFlags(command)))).action(
    async (id: string, nodeId: string, flags: DriveFlags & RequestFlags & ByFlag & { value: string }) => {
      const value = await readJson("--value", flags.value);
      const { iteration: scope, request: requestId, by } = flags;
      await drive(answerTask, { runId: id, nodeId, scope, requestId, value, by }, flags);
    },
  );
}
