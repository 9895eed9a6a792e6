import { type Command, Option } from "commander";
import { verifyOptions } from "../../converge/options.ts";
import { requestFor } from "../../converge/verify/request.ts";
import { addBudgetFlags, budgetOf } from "../budget-flags.ts";
import { addOptionFlags, optionsOf } from "../converge/option-flags.ts";
import { type StartFlags, start } from "../converge/start.ts";
import { addDriveFlags } from "../drive.ts";
import { addTemporalFlag, wholeNumber } from "../flags.ts";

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
    .option("--run-id <id>", "name the run")
    // So that a script can give both commands the same flags. There is one issue and one round.
    .addOption(new Option("--max-rounds <n>").argParser(wholeNumber(1)).hideHelp())
    .addOption(new Option("-c, --max-concurrency <n>").argParser(wholeNumber(1)).hideHelp());
  addBudgetFlags(addDriveFlags(addTemporalFlag(command))).action(verify);
}

async function verify(rev: string | undefined, flags: Flags): Promise<void> {
  const { base, issue } = flags;
  const limits = { budget: budgetOf(flags) };
  await start(await requestFor({ rev, base, issue, cwd: ".", options: optionsOf(flags), limits }), flags);
}
