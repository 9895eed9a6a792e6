// `--pr`: a proven round goes to the forge. Each step looks before it acts, so a task that is run again repeats nothing.
import type { Forge } from "../../forge/forge.ts";
import { openForge } from "../../forge/open.ts";
import { withRuns } from "../../runs/open.ts";
import { SmithersError } from "../../system/errors.ts";
import { redact } from "../../system/secrets.ts";
import type { TaskRun } from "../../workflow/components.ts";
import type { Context } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import { PLAN_KIND } from "../job.ts";
import { descends } from "../merge/stack.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { type IssueResult, issuesOf } from "../report/result.ts";
import { openAlone } from "./proposed.ts";
import { type Published, publishedOf } from "./published.ts";
import { pullText } from "./pull-text.ts";

export async function publish(context: Context, records: Records, issue: Issue, run: TaskRun): Promise<Published> {
  const { repository, plan, progress } = context;
  const pulls = records.outline(plan, issue).at(-1)?.pulls;
  if (!pulls) throw new Error(`${issue.id} is not to have a pull request.`);
  const { forge: kind, url, target, redo } = pulls;
  const forge = await openForge({ cwd: repository.root, kind, signal: run.abortSignal, onWait: progress });
  if (forge.url !== url) throw new Error(`This run is for ${url}, and origin is now ${forge.url}. Set it back.`);

  const result = await resultOf(records, issue, run.runId);
  const before = publishedOf(records, plan, issue);
  const { commit } = result;
  const branch = before?.branch ?? result.branch;
  if (!commit || !branch) throw new Error(`${issue.id} has no branch to propose.`);
  await repository.obtain(commit, result.base);

  const found = await forge.findPull(branch);
  if (found && found.state !== "open") {
    if (!before) return { number: found.number, url: found.url, state: found.state, branch, target: found.target };
    throw new Error(`${found.url} is ${found.state}, so the new change stays on the local branch ${result.branch}.`);
  }
  const parents = await openParentsOf(forge, records, plan, issue);
  await push(forge, context, result, { commit, branch });
  const text = await pullText(
    forge,
    repository,
    result,
    parents.map((parent) => parent.url),
  );
  // A pull request has one base. With several parents, it shows their changes too until they are merged.
  const [only, another] = parents;
  const wanted = { ...text, branch, target: only && !another ? only.branch : target };
  const pull =
    found ?? (await (issue.source && !redo ? openAlone(forge, issue.source.number, wanted) : forge.openPull(wanted)));
  // A person may have written in it since, so only a new change replaces its text.
  if (found && !result.provenIn) await forge.editPull(pull.number, { body: text.body, closes: text.closes });
  return { number: pull.number, url: pull.url, state: pull.state, branch, target: pull.target };
}

/** Only the store knows what reviewers and failed attempts have cost, and on a cluster this machine does not have it. */
async function resultOf(records: Records, { id }: Issue, runId: string): Promise<IssueResult> {
  const history = await withRuns(undefined, (runs) => runs.history(runId, PLAN_KIND)).catch((error) =>
    SmithersError.is(error, "RUN_NOT_FOUND") ? undefined : Promise.reject(error),
  );
  // An id is looked up as a prefix, so it may have found another run.
  const tasks = history?.run.runId === runId ? history.tasks : undefined;
  const lookUp = (nodeId: string) => ({ ...tasks?.get(nodeId), nodeId, output: records.read(nodeId) });
  const result = issuesOf(records.id, lookUp).find((each) => each.id === id);
  if (!result) throw new Error(`The plan has no issue ${id}.`);
  return redact(tasks ? result : { ...result, partlyPriced: true });
}

/** The pull requests of its dependencies that are still to be merged. */
async function openParentsOf(forge: Forge, records: Records, plan: Plan, issue: Issue) {
  const isMerged = (each: Issue) => records.outline(plan, each).at(-1)?.merge?.kind === "merged";
  const parents = plan.issues.filter((each) => issue.dependsOn?.includes(each.id) && !isMerged(each));
  const pulls = parents.map(async (parent) => {
    const published = publishedOf(records, plan, parent);
    const pull = published && (await forge.pull(published.number));
    if (pull && pull.state !== "closed") return pull;
    throw new Error(
      `It holds the change of ${parent.id}, ${pull ? `and ${pull.url} was closed` : "which has no pull request"}.`,
    );
  });
  return (await Promise.all(pulls)).filter(({ state }) => state === "open");
}

/** A round replaces the commit of the one before, but nothing else is ever pushed over. */
async function push(
  forge: Forge,
  { repository }: Context,
  { rounds }: IssueResult,
  { commit, branch }: { commit: string; branch: string },
): Promise<void> {
  const tip = await forge.fetch(branch);
  if (tip && (await descends(repository, tip, commit))) return;
  const isOurs = !tip || rounds.some((round) => round.commit === tip) || (await descends(repository, commit, tip));
  const outcome = isOurs ? await forge.push(commit, branch, tip) : ({ kind: "moved" } as const);
  if (outcome.kind === "refused") throw new Error(`${forge.url} refused the push of ${branch}: ${outcome.reason}`);
  if (outcome.kind === "moved") {
    const next = `Pull them into your own ${branch}, and then have it proven again with: smithers revise`;
    throw new Error(`${branch} on the forge has someone else's commits, which are left as they are. ${next}`);
  }
  // As a push to origin leaves it. It also tells `revise` to add to the commit, which others may now have.
  await repository.git(["update-ref", `refs/remotes/origin/${branch}`, commit]);
}
