import type { Command } from "commander";
import { describeChanges, runApplyPatch } from "../../coding-agent/patch/command.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";
import { plain } from "../text.ts";

export function define(command: Command): void {
  command
    .argument("[patch]", "a unified diff or a *** Begin Patch envelope (default: stdin)")
    // A unified diff starts with dashes, as a flag does.
    .allowUnknownOption()
    .action(async (patch: string | undefined, flags: JsonFlag) => {
      print(flags, await runApplyPatch(patch), (result) => plain(describeChanges(result)));
    });
}
