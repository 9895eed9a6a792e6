// How the checks stand before any agent has been paid.
import { invalidInput, type SmithersError } from "../../system/errors.ts";
import type { Context } from "../context.ts";
import type { Baseline, CheckRun } from "../records.ts";
import { commandsOf } from "../requirements.ts";
import { fillingCaches } from "../workspace/caches.ts";
import { type Job, runChecks } from "./settle.ts";

/** What a shell exits with for a program that cannot be run, or is not there. */
const CANNOT_START = [126, 127];
/** How a shell, npm, make and Python begin when they were given nothing that they can run. */
const NOTHING_TO_RUN =
  /^(sh: .*syntax error|npm (error|ERR!) (Missing script|code ENOENT)|make: \*\*\* No rule to make target '[\w-]+'\.|\S*python[\d.]*: No module named pytest)/i;

/** Runs each distinct check of the issues that begin at the base. */
export function takeBaseline(context: Context): Promise<Baseline> {
  const { repository, plan } = context;
  const own = plan.issues.filter(({ id, dependsOn }) => !dependsOn && !Object.hasOwn(plan.earlier ?? {}, id));
  return fillingCaches(repository, async (caches) => {
    const baseline: Baseline = {};
    for (const setup of new Set(own.map((issue) => issue.setup))) {
      const issues = own.filter((issue) => issue.setup === setup);
      const job = { commit: plan.base, setup, lists: issues.map(commandsOf), trusted: true, caches };
      const runs = await checkBase(context, job);
      const byCommand = new Map(runs.map((run) => [run.command, run]));
      for (const issue of issues) baseline[issue.id] = commandsOf(issue).flatMap((each) => byCommand.get(each) ?? []);
    }
    return baseline;
  });
}

/** Throws for a check that could never pass, whatever a worker did. */
export async function checkBase(context: Context, job: Job): Promise<CheckRun[]> {
  const runs = await runChecks(context, { ...job, isPlain: cannotStart });
  for (const run of runs) if (cannotStart(run)) throw refusalOf(run, job.setup);
  return runs;
}

function cannotStart({ exitCode = 0, setupFailed = false, output }: CheckRun): boolean {
  return setupFailed || CANNOT_START.includes(exitCode) || (exitCode !== 0 && NOTHING_TO_RUN.test(output));
}

function refusalOf({ command, ending, setupFailed, output }: CheckRun, setup?: string): SmithersError {
  const said = output.split("\n").slice(-10).join("\n");
  const next = setupFailed
    ? "Correct the set-up with --setup, or leave it out with --no-setup."
    : `Checks run in a clean checkout of the last commit. Correct the command, or ${setup ? "extend --setup" : 'install what it needs with --setup, such as --setup "npm ci"'}.`;
  return invalidInput(`The check \`${command}\` cannot start: it ${ending}.\n${said}\n${next}`);
}
