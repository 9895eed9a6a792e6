// Reports how a run of `smithers converge` stands, whichever command drove it.

import { BASELINE_ID } from "../../converge/definition.ts";
import { answerCommand } from "../../converge/feedback.ts";
import { reportOn } from "../../converge/report/report.ts";
import type { ConvergeResult, IssueResult } from "../../converge/report/result.ts";
import type { RunResult } from "../../engine/run-workflow.ts";
import { hasEnded } from "../../records/runs.ts";
import type { Waking } from "../../runs/local/waking.ts";
import { resumeCommand } from "../../runs/why.ts";
import { invalidInput } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { exitCodeOf, reportError } from "../exit.ts";
import type { RunFlags } from "../flags.ts";
import { print, say } from "../print.ts";
import { paint, plain } from "../text.ts";
import { tally } from "./draw.ts";

export function reportConvergence(
  convergence: ConvergeResult | undefined,
  { output: _, ...run }: RunResult,
  flags: RunFlags,
  waking?: Waking,
): void {
  const { runId, status, error } = run;
  if (error?.nodeId === BASELINE_ID) {
    const message = error.message.replace(/^Task "[^"]*" failed: /, "");
    reportError(invalidInput(message), flags.json === true);
    return;
  }
  const { issues = [], baseline } = convergence ?? {};
  process.exitCode = exitCodeOf(run);
  print(flags, { ...run, baseline, issues, report: reportOn(issues) }, ({ report }) => plain(report));

  const headline = `Run ${runId}: ${paint(status === "finished" ? "green" : "red", tally(issues), process.stderr)}.`;
  const cause = error && error.nodeId !== "proven" && plain(error.message);
  const next =
    waking && waking.by !== "nobody" && status !== "waiting-approval" ? [] : nextSteps(run, issues, flags.temporal);
  say(
    [flags.json ? headline : `\n${headline}`, cause, waking && plain(waking.text), ...next].filter(Boolean).join("\n"),
  );
}

function nextSteps({ runId, status, error }: RunResult, issues: readonly IssueResult[], temporal?: string): string[] {
  if (status === "cancelled") return ["It was cancelled."];
  if (status === "failed" && error?.nodeId !== "proven")
    return [`What would help: ${ownCommand(temporal, "why", runId)}`];
  const resume = resumeCommand(runId, error, temporal);
  if (error?.code === "BUDGET_SPENT" && !error.resumeWith) return [`Add that flag to: ${resume}`];
  const answers = issues.flatMap(({ id, question }) =>
    question === undefined ? [] : `To answer: ${ownCommand(temporal, ...answerCommand(runId, id))}`,
  );
  const isAtRest = hasEnded(status) || status === "waiting-approval";
  if (!isAtRest) return [...answers, `To go on: ${resume}`];
  const retries = issues.flatMap(({ failedTask }) =>
    failedTask ? `Once that is fixed: ${ownCommand(temporal, "retry-task", runId, failedTask)}` : [],
  );
  if (answers.length > 0 || retries.length > 0) return [...answers, ...retries];
  const [issue, another] = issues;
  if (issues.some(({ state, verifies }) => state === "failed" && !verifies) && (another || !issue?.branch))
    return [`For more rounds: ${ownCommand(temporal, "retry-task", runId)}`];
  if (!issue?.branch || another || issue.merge?.merged) return [];
  if (issue.pull?.url) return [`To review it: ${plain(issue.pull.url)}`];
  const take = issue.status === "converged" ? [`To take it: ${mergeCommand(runId, issue, temporal)}`] : [];
  const change = `To change it: ${ownCommand(temporal, "revise", runId, "YOUR FEEDBACK")}`;
  return [`To see it: ${ownCommand(temporal, "diff", runId)}`, change, ...take];
}

function mergeCommand(runId: string, { actions, commit, branch }: IssueResult, temporal?: string): string {
  if (!commit || !actions.includes("merge")) return shellCommand("git", "merge", branch ?? "");
  return ownCommand(temporal, "merge", runId, "--commit", commit.slice(0, 12));
}
