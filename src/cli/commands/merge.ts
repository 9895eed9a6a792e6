import type { Command } from "commander";
import { merge } from "../../operations/finish.ts";
import { act, addCommitFlags, type CommitFlags } from "../converge/act.ts";

export function define(command: Command): void {
  addCommitFlags(command).action((runId: string, flags: CommitFlags) =>
    act(merge, { runId, commit: flags.commit, forge: flags.forge }, flags),
  );
}
