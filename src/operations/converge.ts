import { z } from "zod";
import { optionsSchema, verifyOptions } from "../converge/options.ts";
import type { ConvergeResult } from "../converge/report/result.ts";
import { readConvergence } from "../converge/report/stored.ts";
import type { Request } from "../converge/start.ts";
import { git } from "../git/git.ts";
import type { Runs } from "../runs/runs.ts";
import { projectAt } from "../runs/temporal/project.ts";
import { invalidInput, SmithersError } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";
import { listed } from "../system/wording.ts";
import { limits } from "./launch.ts";
import { cwd, folderOf, operation, runId, wholeNumber, word } from "./operation.ts";

/** A watcher never looks at such a run again, so a revision would stay on a local branch. */
async function refuseIfPublished(runs: Runs, id: string): Promise<void> {
  if (runs.temporal) return;
  const { runId } = await runs.status(id);
  const pull = (await import("../watch/report.ts")).pullAfter(runId);
  if (pull) throw invalidInput(`Run ${runId} is a watcher's. To have its change revised, comment on ${pull.url}`);
}

async function convergenceOf(runs: Runs, id: string): Promise<ConvergeResult> {
  const result = await readConvergence(runs, id);
  if (result) return result;
  throw new SmithersError("NO_OUTPUT", `Run ${id} has no convergence, or has yet to plan it. Look at its tasks.`);
}

/** On a cluster, the work moves between machines through the project's remote. */
export async function placed(request: Request, temporal: string | undefined): Promise<Request> {
  if (temporal === undefined) return request;
  const remote = request.options.remote ?? (await projectAt(request.cwd)).remote;
  return { ...request, options: { ...request.options, remote } };
}

async function launch(runs: Runs, request: Request) {
  const { startConverge } = await import("../converge/start.ts");
  return startConverge(await placed(request, runs.temporal), async (job, { notices }) => {
    const { runId, status } = await runs.launch(job);
    return { runId, status, notices };
  });
}

export const converge = operation(
  "Has agents work on a task in a git repository, round after round, until its checks and a reviewer accept the change. " +
    "It returns a run id at once. The change ends up on a branch.",
  {
    task: word.describe("A sentence, a Markdown file, a folder of them, or the URL or #number of an issue of origin"),
    cwd,
    ...optionsSchema.shape,
    ...limits,
  },
  ({ runs }, { task, cwd, maxConcurrency, budget, ...options }) =>
    launch(runs, { task, cwd: folderOf(cwd), options, limits: { maxConcurrency, budget } }),
);

export const verify = operation(
  "Puts a commit that exists already to the proof: the checks in clean checkouts, the rules against weakened tests and, " +
    "unless review is false, a reviewer. It changes nothing, and returns a run id at once. The run fails if the commit does.",
  {
    rev: word.optional().describe("The commit or branch. Default: HEAD"),
    base: word.optional().describe("What it is to be merged into. Default: the default branch"),
    issue: word.optional().describe("What was asked: a sentence or a Markdown file. Default: the commits' messages"),
    cwd,
    ...verifyOptions.shape,
    budget: limits.budget,
  },
  async ({ runs }, { rev, base, issue, cwd, budget, ...options }) => {
    const { requestFor } = await import("../converge/verify/request.ts");
    return launch(runs, await requestFor({ rev, base, issue, cwd: folderOf(cwd), options, limits: { budget } }));
  },
);

export const revise = operation(
  "Gives the user's feedback on an issue's change, or their answer to its worker's question. " +
    "The change gets more rounds on the same branch, and is proven again. It returns at once.",
  {
    runId,
    text: z.string().describe("What should change, or the answer"),
    issue: z.string().optional().describe("Its id. Needed if the run has several, unless only one has a question"),
    by: z.string().optional().describe("Who says it. Default: the user's name"),
    key: z.string().max(200).optional().describe("Nothing is added if the issue has had feedback with this key"),
    dropTests: z.array(z.string()).optional().describe("Paths of withheld tests that the user has ruled wrong"),
  },
  async ({ runs }, { runId, ...said }) => {
    await refuseIfPublished(runs, runId);
    return (await import("../converge/revise.ts")).revise(runs, runId, said);
  },
);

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
    const issues = result.issues.map(({ rounds, constraints: _, ...issue }) => {
      const verdicts = rounds.at(-1)?.verdicts.map(({ text, verdict, reason }) => ({ text, verdict, reason }));
      const candidates = issue.candidates?.map(({ candidate, worker, commit, outcome, reason }) => {
        return { candidate, worker, commit, outcome, reason };
      });
      return { ...issue, rounds: rounds.length, verdicts, candidates };
    });
    return { ...result, issues };
  },
);

export const getDiff = operation(
  "Gives the change that a round of a convergence made to its base.",
  {
    runId,
    issue: z.string().optional().describe("Its id. Default: the first"),
    round: wholeNumber.optional().describe("Default: the one that the branch holds, or else the last"),
    candidate: wholeNumber.optional().describe("One of the first round's candidates, in place of a round"),
  },
  async ({ runs }, args) => {
    const { runId, issues } = await convergenceOf(runs, args.runId);
    const issue = issues.find(({ id }) => id === (args.issue ?? id));
    if (!issue) {
      const ids = listed(issues.map(({ id }) => id));
      throw invalidInput(`Run ${runId} has no issue "${args.issue}". It has: ${ids}.`);
    }
    const number = args.round ?? issue.bestRound;
    const round =
      args.candidate === undefined
        ? issue.rounds.findLast((each) => each.round === (number ?? each.round))
        : issue.candidates?.find(({ candidate }) => candidate === args.candidate);
    // A batch stores no diff of its own.
    const evidence = round?.batchOf ? { diff: "", diffCut: true } : round?.evidence?.supervisor;
    if (!round?.base || !round.commit || !evidence)
      throw new SmithersError("NO_OUTPUT", "That round has not been checked. Ask again later.");
    const { cwd } = await runs.status(runId);
    // Only the start of a long diff is stored. Git may have dropped the commit since, or be on another machine.
    const plainDiff = ["diff", "--no-color", "--no-ext-diff", "--no-textconv"];
    const command = [...plainDiff, "--end-of-options", round.base, round.commit];
    const whole = evidence.diffCut ? await git(cwd, command).catch(() => undefined) : evidence.diff;
    return { issue: issue.id, round: round.round ?? 1, diff: redact(whole) ?? evidence.diff, cut: whole === undefined };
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
