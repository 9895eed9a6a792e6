// Starting a convergence.
import { optionsSchema, verifyOptions } from "../converge/options.ts";
import type { Request } from "../converge/start.ts";
import type { Runs } from "../runs/runs.ts";
import { projectAt } from "../runs/temporal/project.ts";
import { limits } from "./launch.ts";
import { cwd, folderOf, operation, word } from "./operation.ts";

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
