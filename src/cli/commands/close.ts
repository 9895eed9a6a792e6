import type { Command } from "commander";
import { close } from "../../operations/finish.ts";
import { type ActFlags, act, addIssueFlags } from "../converge/act.ts";

export function define(command: Command): void {
  addIssueFlags(command)
    .option("--note <text>", "why")
    .action((runId: string, flags: ActFlags & { note?: string }) => act(close, { runId, note: flags.note }, flags));
}
