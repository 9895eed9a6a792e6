// The repositories that Smithers has worked in, and a convergence that can start only in one of them.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { askGit } from "../git/git.ts";
import type { Runs } from "../runs/runs.ts";
import { invalidInput, messageOf, SmithersError } from "../system/errors.ts";
import { foldersUpToTop } from "../system/folders-up.ts";
import { smithersHome } from "../system/home.ts";
import { isWithin, realPath } from "../system/paths.ts";
import { watchedRepositories } from "../watch/report.ts";
import { converge } from "./converge.ts";
import { operation, word } from "./operation.ts";
import { readRuns } from "./overview/readings.ts";
import type { KnownRepository, RepositoryDefaults } from "./overview/types.ts";

const repository = word.describe("The path of one of those that list_repositories gives");

/** The one used last comes first. A `verify` does not count: what it was pointed at may be a stranger's code. */
async function knownFolders(runs: Runs): Promise<string[]> {
  const trusted = (await readRuns(runs)).filter(({ issues }) => !issues.some(({ verifies }) => verifies));
  const folders = [...trusted.reverse().map(({ run }) => run.cwd), ...watchedRepositories().map(({ cwd }) => cwd)];
  return [...new Set(folders)].filter(
    (path) => existsSync(path) && foldersUpToTop(path) && !isWithin(path, smithersHome()),
  );
}

/** Gives the top of its checkout. */
async function checkKnown(runs: Runs, path: string): Promise<string> {
  const top = (await knownFolders(runs)).includes(path) && foldersUpToTop(path)?.at(-1);
  if (top) return top;
  throw invalidInput(`Smithers has not worked in a repository at ${path}. Run \`smithers converge\` there once.`);
}

export const listRepositories = operation(
  "Lists the git repositories in which a run or a watcher has worked, the latest first.",
  {},
  async ({ runs }): Promise<{ repositories: KnownRepository[] }> => ({
    repositories: (await knownFolders(runs)).map((path) => ({ path })),
  }),
);

export const getRepository = operation(
  "Gives the branch, the checks and the agents that a convergence in a known repository would get.",
  { repository },
  async ({ runs }, { repository: path }): Promise<RepositoryDefaults> => {
    const top = await checkKnown(runs, path);
    const [{ readSettings }, { usableAgents }, { proposeCheck }] = await Promise.all([
      import("../converge/plan/settings.ts"),
      import("../converge/agents.ts"),
      import("../converge/issues/project-commands.ts"),
    ]);
    const explained = (error: unknown) => (SmithersError.is(error) ? messageOf(error) : Promise.reject(error));
    const [branch, origin, settings, usable] = await Promise.all([
      askGit(path, ["symbolic-ref", "--quiet", "--short", "HEAD"]),
      askGit(path, ["remote", "get-url", "origin"]),
      readSettings(top, path).catch(explained),
      usableAgents("worker", undefined, path).catch(explained),
    ]);
    const { agents, checks } = typeof settings === "string" ? {} : settings;
    const labels = typeof usable === "string" ? [] : usable.labels;
    return {
      path,
      branch,
      hasOrigin: origin !== undefined,
      checks: checks ?? [proposeCheck(path, top)?.command ?? []].flat(),
      agents: agents ?? labels,
      usableAgents: [...new Set([...(agents ?? []), ...labels])],
      problem: [settings, !agents && usable].find((each) => typeof each === "string"),
    };
  },
);

export const convergeInKnown = operation(
  "Starts a convergence in a known repository, with that repository's settings.",
  {
    repository,
    task: word.describe("What should change, a Markdown file or folder of the repository, or #number of an issue"),
    agent: word.optional().describe("The worker's label. Default: the repository's chain"),
    delivery: z.enum(["branch", "merge", "pull"]).default("branch").describe("What becomes of a proven change"),
  },
  async (context, { repository: cwd, task: given, agent, delivery }) => {
    const top = await checkKnown(context.runs, cwd);
    const task = given.replaceAll("\r\n", "\n").trim();
    if (!task) throw invalidInput("The task is empty. Say what should change.");
    const path = resolve(cwd, task);
    if (existsSync(path) && !isWithin(realPath(path), realPath(top))) {
      throw invalidInput(`${task} is outside ${top}. Name a file or folder of the repository, or describe the task.`);
    }
    const options = { merge: delivery === "merge" || undefined, pr: delivery === "pull" || undefined };
    return converge.run(context, { task, cwd, agents: agent === undefined ? undefined : [agent], ...options });
  },
);
