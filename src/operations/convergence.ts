// Reading how a convergence stands.
import { z } from "zod";
import { type Found, issuesIn, meantBy } from "../converge/find-issue.ts";
import { asWatched } from "../converge/forge/as-watched.ts";
import { watchedRun } from "../converge/forge/watched.ts";
import { PLAN_KIND } from "../converge/job.ts";
import type { ConvergeResult } from "../converge/report/result.ts";
import { readConvergence } from "../converge/report/stored.ts";
import type { Runs } from "../runs/runs.ts";
import { invalidInput, SmithersError } from "../system/errors.ts";
import { listed } from "../system/wording.ts";
import { operation, runId } from "./operation.ts";

const noConvergence = (id: string) =>
  new SmithersError("NO_OUTPUT", `Run ${id} has no convergence, or has yet to plan it. Look at its tasks.`);

async function convergenceOf(runs: Runs, id: string): Promise<ConvergeResult> {
  const result = await readConvergence(runs, id);
  if (!result) throw noConvergence(id);
  const watched = runs.temporal ? undefined : watchedRun(result.runId);
  return watched ? { ...result, issues: result.issues.map((issue) => asWatched(issue, watched)) } : result;
}

/** With no `issueId`, the first. */
export async function issueOf(runs: Runs, id: string, issueId?: string): Promise<Found> {
  const history = await runs.history(id, PLAN_KIND);
  if (!history) throw noConvergence(id);
  const all = issuesIn(history);
  return meantBy(all, history.run.runId, issueId, (issue) => issue === all[0]?.issue);
}

export const getConvergence = operation(
  "Gives each issue of a convergence with all its rounds, evidence and verdicts.",
  { runId },
  ({ runs }, args) => convergenceOf(runs, args.runId),
);

export const convergenceSummary = operation(
  "Says how each issue of a convergence stands: its branch, and the verdicts of its last round.",
  { runId },
  async ({ runs }, args) => {
    const result = await convergenceOf(runs, args.runId);
    const issues = result.issues.map(({ rounds, constraints: _, body: __, ...issue }) => {
      const verdicts = rounds.at(-1)?.verdicts.map(({ text, verdict, reason }) => ({ text, verdict, reason }));
      const candidates = issue.candidates?.map(({ candidate, worker, commit, outcome, reason }) => {
        return { candidate, worker, commit, outcome, reason };
      });
      return { ...issue, rounds: rounds.length, verdicts, candidates };
    });
    return { ...result, issues };
  },
);

/** It asks no forge, so it also serves for one that Smithers does not know. */
export async function pullTextOf(runs: Runs, id: string, issueId?: string) {
  const { runId, issues } = await convergenceOf(runs, id);
  const converged = issues.filter(({ status }) => status === "converged");
  const issue = converged.find(({ id }) => id === (issueId ?? id));
  if (!issue) {
    const others =
      converged.length > 0 ? `Give one of: ${listed(converged.map(({ id }) => id))}.` : "Ask again once one has.";
    throw invalidInput(
      `No issue ${issueId === undefined ? "" : `"${issueId}" `}of run ${runId} has converged. ${others}`,
    );
  }
  const { previewPull } = await import("../converge/forge/pull-text.ts");
  return { issue: issue.id, branch: issue.branch, ...(await previewPull((await runs.status(runId)).cwd, issue)) };
}

export const getPullText = operation(
  "Gives the title and the body of the pull request for a converged issue, and opens none.",
  { runId, issue: z.string().optional().describe("Its id. Default: the first that has converged") },
  ({ runs }, args) => pullTextOf(runs, args.runId, args.issue),
);
