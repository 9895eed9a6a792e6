import type { Command } from "commander";
import { DEFAULTS } from "../../converge/options.ts";
import { invalidInput } from "../../system/errors.ts";
import { addBudgetFlags, budgetOf } from "../budget-flags.ts";
import { addOptionFlags, optionsOf } from "../converge/option-flags.ts";
import { type StartFlags, start } from "../converge/start.ts";
import { addDriveFlags } from "../drive.ts";
import { addTemporalFlag, wholeNumber } from "../flags.ts";

interface Flags extends StartFlags {
  maxConcurrency: number;
}

export function define(command: Command): void {
  addOptionFlags(
    command.argument("[task]", "a sentence in quotes, a Markdown file, a folder of them, or an issue's URL or '#12'"),
  )
    .option("--dry-run", "show the issues, constraints and agents, and run nothing")
    .option("--rehearse", "run the set-up and the checks on the last commit, and call no model")
    .option("--run-id <id>", "name the run")
    .option("-c, --max-concurrency <n>", "issues at a time", wholeNumber(1), DEFAULTS.issuesAtOnce);
  addBudgetFlags(addDriveFlags(addTemporalFlag(command))).action(converge);
}

async function converge(given: string | undefined, flags: Flags): Promise<void> {
  const task = given ?? (flags.rehearse && "A rehearsal");
  if (typeof task !== "string") {
    throw invalidInput(
      "There is no task. Give a sentence in quotes, a Markdown file or a folder of them. An issue's number needs quotes too: '#12'",
    );
  }
  const limits = { maxConcurrency: flags.maxConcurrency, budget: budgetOf(flags) };
  await start({ task, cwd: ".", options: optionsOf(flags), limits }, flags);
}
