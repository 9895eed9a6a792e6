import type { Command } from "commander";
import { retryTask } from "../../operations/run-actions.ts";
import { addDriveFlags, type DriveFlags, drive } from "../drive.ts";
import { addIterationFlag, addTemporalFlag, type IterationFlag } from "../flags.ts";

export function define(command: Command): void {
  command.argument("<runId>").argument("[nodeId]", "default: whatever failed, is parked, or no longer fits its schema");
  command.option("--issue <id>", "in place of a task: one issue that has failed, was stopped or was closed");
  addDriveFlags(addTemporalFlag(addIterationFlag(command))).action(
    (id: string, nodeId: string | undefined, flags: DriveFlags & IterationFlag & { issue?: string }) =>
      drive(retryTask, { runId: id, nodeId, scope: flags.iteration, issue: flags.issue }, flags),
  );
}
