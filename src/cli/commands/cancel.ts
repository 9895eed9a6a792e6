import type { Command } from "commander";
import { perform } from "../../operations/context.ts";
import { cancel } from "../../operations/run-actions.ts";
import { addByFlag, addTemporalFlag, type ByFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";

export function define(command: Command): void {
  addByFlag(addTemporalFlag(command))
    .argument("<runId>")
    .action(async (runId: string, flags: RunFlags & ByFlag) => {
      print(flags, await perform(cancel, { runId, by: flags.by }, flags.temporal), ({ message }) => message);
    });
}
