import type { Command } from "commander";
import { pullTextOf } from "../../operations/convergence.ts";
import { withRuns } from "../../runs/open.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";
import { plain } from "../text.ts";

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .option("--issue <id>", "one of the run's issues (default: the first that has converged)")
    .action(async (runId: string, flags: RunFlags & { issue?: string }) => {
      const text = await withRuns(flags.temporal, (runs) => pullTextOf(runs, runId, flags.issue));
      print(flags, text, ({ title, body }) => plain(`# ${title}\n\n${body}`));
    });
}
