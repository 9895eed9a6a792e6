import type { Command } from "commander";
import { close } from "../../operations/finish.ts";
import { type ActFlags, act, addIssueFlags } from "../converge/act.ts";

export function define(command: Command): void {
  addIssueFlags(command)
    .option("--note <text>", "why")
    .option("--whole-run", "give up the run, with all its issues that are not proven")
    .action((runId: string, flags: ActFlags & { note?: string; wholeRun?: boolean }) =>
      act(close, { runId, note: flags.note, wholeRun: flags.wholeRun }, flags),
    );
}
