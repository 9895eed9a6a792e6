import type { Command } from "commander";
import { perform } from "../../operations/context.ts";
import { steer } from "../../operations/run-actions.ts";
import { addByFlag, addTemporalFlag, type ByFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";

export function define(command: Command): void {
  addByFlag(addTemporalFlag(command))
    .argument("<runId>")
    .argument("<text>")
    .option("--node <nodeId>", "only this task's agent")
    .action(async (id: string, text: string, flags: RunFlags & ByFlag & { node?: string }) => {
      const { node: nodeId, by, temporal } = flags;
      print(flags, await perform(steer, { runId: id, text, nodeId, by }, temporal), ({ message }) => message);
    });
}
