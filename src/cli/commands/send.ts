import type { Command } from "commander";
import { sendMessage } from "../../operations/run-actions.ts";
import { addDriveFlags, type DriveFlags, drive } from "../drive.ts";
import { addTemporalFlag, readJson } from "../flags.ts";

interface Flags extends DriveFlags {
  value: string;
  key?: string;
  retry?: string;
}

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("<topic>", "as the workflow names it in ctx.messages")
    .requiredOption("--value <json>", "the message: JSON, @file, or - for stdin")
    .option("--key <key>", "do nothing if the topic already has a message with this key")
    .option("--retry <nodeId>", "if this task has run already, run it again, and what depends on it");
  addDriveFlags(addTemporalFlag(command)).action(async (runId: string, topic: string, flags: Flags) => {
    const value = await readJson("--value", flags.value);
    await drive(sendMessage, { runId, topic, value, key: flags.key, retry: flags.retry }, flags);
  });
}
