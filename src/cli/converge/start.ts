// Plans a convergence, shows the plan, and stays with the run or leaves it in the background.
import { type Request, startConverge } from "../../converge/start.ts";
import { checkRunId } from "../../engine/start.ts";
import { placed } from "../../operations/converge.ts";
import { withRuns } from "../../runs/open.ts";
import type { BudgetFlags } from "../budget-flags.ts";
import { type DriveFlags, terminalDriver } from "../drive.ts";
import { divertStdout, print, say } from "../print.ts";
import { askAboutSandbox } from "../sandbox-question.ts";
import { detachOnceBaseIsKnown } from "./detach.ts";
import { planText } from "./plan-text.ts";
import { showRehearsal } from "./rehearse.ts";

export interface StartFlags extends DriveFlags, BudgetFlags {
  dryRun?: boolean;
  rehearse?: boolean;
  runId?: string;
}

export async function start(given: Request, flags: StartFlags): Promise<void> {
  const { runId, temporal } = flags;
  if (runId !== undefined) checkRunId(runId);
  const request = await placed(given, temporal);
  // The project's runtimes are loaded, and may print.
  if (flags.json) divertStdout();
  await askAboutSandbox();
  if (flags.rehearse && !flags.dryRun) return showRehearsal(request, flags);

  await startConverge(request, async (planned, plan) => {
    if (flags.dryRun) return print(flags, { dryRun: true, ...plan }, (shown) => planText(shown, Infinity));
    say(`${planText(plan)}\n`);
    const job = { ...planned, runId };
    if (flags.detach && temporal === undefined) return detachOnceBaseIsKnown(job, flags);
    await withRuns(temporal, (runs) => runs.launch(job), terminalDriver(flags));
  });
}
