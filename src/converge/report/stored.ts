// Reads a convergence from what its run has stored.
import type { RunHistory } from "../../runs/history.ts";
import type { Runs } from "../../runs/runs.ts";
import { redact } from "../../system/secrets.ts";
import { summaryOf } from "../checks/describe.ts";
import { PLAN_KIND } from "../job.ts";
import { Records } from "../record-reader.ts";
import { type ConvergeResult, issuesOf } from "./result.ts";

/** The issues of every convergence in a run. Undefined if it has none. */
export async function readConvergence(runs: Runs, runId: string): Promise<ConvergeResult | undefined> {
  return convergenceIn(await runs.history(runId, PLAN_KIND));
}

/** A convergence's plan is the task `<id>/plan`. */
export function convergenceIds({ marked }: RunHistory): string[] {
  return [...new Set(marked.map((nodeId) => nodeId.slice(0, nodeId.lastIndexOf("/"))))];
}

/** As `readConvergence`, from the history that `PLAN_KIND` gives. */
export function convergenceIn(history: RunHistory | undefined): ConvergeResult | undefined {
  if (!history) return undefined;
  const { run, tasks } = history;
  const ids = convergenceIds(history);
  const issues = ids.flatMap((each) => issuesOf(each, (nodeId) => tasks.get(nodeId), run));
  const baselines = ids.map((each) => new Records(each, (nodeId) => tasks.get(nodeId)?.output).baseline());
  const baseline = baselines.some(Boolean) ? baselines.flatMap((each) => summaryOf(each ?? {})) : undefined;
  return issues.length > 0 || baseline ? { ...run, ...redact({ baseline, issues }) } : undefined;
}
