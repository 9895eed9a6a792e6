import type { Command } from "commander";
import { ISSUES_AT_ONCE } from "../../converge/converge.ts";
import { CONVERGE_WORKFLOW } from "../../converge/job.ts";
import { type ConvergeOptions, DEFAULTS, makePlan } from "../../converge/plan.ts";
import { settingsOf } from "../../engine/run-workflow.ts";
import { checkRunId } from "../../engine/start.ts";
import { withDatabase } from "../../store/database.ts";
import { SmithersError } from "../../system/errors.ts";
import { sharedRemote } from "../../temporal/project.ts";
import { addBudgetFlags, type BudgetFlags, budgetOf } from "../budget-flags.ts";
import { planText } from "../converge/plan-text.ts";
import { addDriveFlags, type DriveFlags, drive } from "../drive.ts";
import { duration, repeated, wholeNumber } from "../flags.ts";
import { divertStdout, print, say } from "../print.ts";
import { addTemporalFlag } from "../temporal-flag.ts";

interface Flags
  extends DriveFlags,
    BudgetFlags,
    Pick<ConvergeOptions, "setup" | "maxRounds" | "merge" | "allowDirty" | "remote" | "writable"> {
  check?: string[];
  constraint?: string[];
  protect?: string[];
  agent?: string[];
  reviewer?: string[];
  review: boolean;
  checkTimeout?: number;
  dryRun?: boolean;
  runId?: string;
  maxConcurrency: number;
}

export function define(command: Command): void {
  command
    .argument("<task>", "a sentence in quotes, a Markdown file, or a folder of them")
    .option("--check <command>", "must pass; repeatable (default: the repository's test command)", repeated)
    .option("--constraint <text>", "a statement for the reviewer to judge; repeatable", repeated)
    .option("--protect <glob>", "paths that must not change; repeatable", repeated)
    .option("--setup <command>", "prepares each clean checkout (default: the project's install command)")
    .option("--no-setup", "run the checks with no set-up")
    .option("--writable <path>", "the set-up and checks may write here, as to ~/.cargo; repeatable", repeated)
    .option("--agent <label>", "a worker; repeat it for a chain (default: every usable agent)", repeated)
    .option("--reviewer <label>", "the reviewer; repeat it for a chain (default: another vendor's agent)", repeated)
    .option("--no-review", "rely on the checks alone")
    .option("--max-rounds <n>", `give up on an issue after this many (default: ${DEFAULTS.maxRounds})`, wholeNumber(1))
    .option("--check-timeout <time>", "stop a check after this long (default: 10m)", duration)
    .option("--merge", "land converged issues on the current branch")
    .option("--allow-dirty", "start from the last commit although there are uncommitted changes")
    .option("--remote <name>", "share commits through this git remote, and push the branches to it")
    .option("--dry-run", "show the issues, constraints and agents, and run nothing")
    .option("--run-id <id>", "name the run")
    .option("-c, --max-concurrency <n>", "issues at a time", wholeNumber(1), ISSUES_AT_ONCE);
  addBudgetFlags(addDriveFlags(addTemporalFlag(command))).action(converge);
}

async function converge(task: string, flags: Flags): Promise<void> {
  const { runId, maxConcurrency, setup, maxRounds, merge, allowDirty, temporal } = flags;
  const cluster = temporal === undefined ? undefined : await import("../drive-cluster.ts");
  const remote = flags.remote ?? (cluster && (await sharedRemote(".")));
  if (runId !== undefined) checkRunId(runId);
  if (flags.reviewer && !flags.review) {
    throw new SmithersError(
      "INVALID_INPUT",
      "--reviewer and --no-review contradict each other. Give only one of them.",
    );
  }
  const limits = settingsOf({ maxConcurrency, budget: budgetOf(flags) });
  // The project's runtimes are loaded, and may print.
  if (flags.json) divertStdout();
  const plan = await makePlan(task, ".", {
    ...{ setup, maxRounds, merge, allowDirty, remote },
    writable: flags.writable,
    checks: flags.check,
    constraints: flags.constraint,
    protect: flags.protect,
    worker: flags.agent,
    reviewer: flags.review && flags.reviewer,
    checkTimeoutMs: flags.checkTimeout || undefined,
  });
  if (flags.dryRun) return print(flags, { dryRun: true, ...plan }, (shown) => planText(shown, Infinity));
  say(`${planText(plan)}\n`);
  const input = { ...plan, notices: [] };
  const settings = { ...limits, noWait: !flags.wait };
  const job = { kind: "start", file: CONVERGE_WORKFLOW, runId, input, settings } as const;
  await (cluster && temporal
    ? cluster.driveOnCluster(temporal, job, flags)
    : withDatabase((db) => drive(db, job, flags)));
}
