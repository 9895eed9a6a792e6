import type { Command } from "commander";
import { verifyOptions } from "../../converge/options.ts";
import { requestFor } from "../../converge/verify/request.ts";
import { addBudgetFlags, budgetOf } from "../budget-flags.ts";
import { addOptionFlags, optionsOf } from "../converge/option-flags.ts";
import { type StartFlags, start } from "../converge/start.ts";
import { addDriveFlags } from "../drive.ts";
import { addTemporalFlag } from "../flags.ts";

interface Flags extends StartFlags {
  base?: string;
  issue?: string;
}

export function define(command: Command): void {
  command
    .argument("[rev]", "the commit or branch (default: HEAD)")
    .option("--base <rev>", "what it is to be merged into (default: the default branch)")
    .option("--issue <text>", "what was asked: a sentence or a Markdown file (default: the commits' messages)");
  addOptionFlags(command, verifyOptions)
    .option("--dry-run", "show the commits, constraints and reviewers, and run nothing")
    .option("--run-id <id>", "name the run");
  addBudgetFlags(addDriveFlags(addTemporalFlag(command))).action(verify);
}

async function verify(rev: string | undefined, flags: Flags): Promise<void> {
  const { base, issue } = flags;
  const limits = { budget: budgetOf(flags) };
  await start(await requestFor({ rev, base, issue, cwd: ".", options: optionsOf(flags), limits }), flags);
}
