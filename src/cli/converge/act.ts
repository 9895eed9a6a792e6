// The commands that act on one issue. The run goes on in the background, and they stay only for that issue's outcome.
import { type Command, Option } from "commander";
import type { Acted } from "../../converge/finish/send.ts";
import { FORGE_KINDS, type ForgeKind } from "../../forge/forge.ts";
import { perform } from "../../operations/context.ts";
import type { Operation } from "../../operations/operation.ts";
import { EXIT } from "../exit.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";
import { plain } from "../text.ts";

const CODES = { done: EXIT.done, blocked: EXIT.failed, pending: EXIT.suspended };

export interface ActFlags extends RunFlags {
  issue?: string;
  /** False with `--no-wait`. */
  wait?: boolean;
}

export interface CommitFlags extends ActFlags {
  commit: string;
  forge?: ForgeKind;
}

export function addIssueFlags(command: Command): Command {
  return addTemporalFlag(command).argument("<runId>").option("--issue <id>", "needed only if several could be meant");
}

export function addCommitFlags(command: Command): Command {
  return addIssueFlags(command)
    .requiredOption("--commit <sha>", "the commit that you have read, as `smithers diff` shows it")
    .addOption(new Option("--forge <kind>", "if origin's is not recognised").choices(FORGE_KINDS))
    .option("--no-wait", "exit with 3 as soon as it is under way");
}

type Asked = { issue?: string; waitMs: number };

export async function act<Args>(operation: Operation<Acted, Args & Asked>, args: Args, flags: ActFlags): Promise<void> {
  const { issue, wait, temporal } = flags;
  const result = await perform(operation, { ...args, issue, waitMs: wait === false ? 0 : Infinity }, temporal);
  process.exitCode = CODES[result.outcome];
  print(flags, result, ({ message }) => plain(message));
}
