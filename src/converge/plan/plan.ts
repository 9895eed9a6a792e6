// Fixes what a convergence is to do, and refuses what cannot work, before any token is spent.
import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { relative } from "node:path";
import type { Role } from "../../catalog/resolve.ts";
import { shouldSandbox } from "../../sandbox/consent.ts";
import { invalidInput, messageOf } from "../../system/errors.ts";
import { homeFolder } from "../../system/home.ts";
import { agentsOf, type Chain, listOf, usableAgents } from "../agents.ts";
import { ArchitectureDocWatcher } from "../architecture/watcher.ts";
import { recall } from "../backlog/recall.ts";
import type { Prepared } from "../forge/prepare.ts";
import { parseReference } from "../forge/reference.ts";
import type { Issue } from "../issues/issue.ts";
import { proposeSetup } from "../issues/project-commands.ts";
import { type IssueText, issuesFrom, readIssues } from "../issues/read-issues.ts";
import { type ConvergeOptions, DEFAULTS, stageOptions } from "../options.ts";
import { Repository } from "../repository.ts";
import { checksOf } from "../requirements.ts";
import { checkExposure } from "../withheld/exposure.ts";
import { accessOf } from "./access.ts";
import { checkRoomForBranches, checkUncommitted, doubtfulConstraints, locate } from "./checkout.ts";
import { type GivenOpening, openingOf } from "./opening.ts";
import type { Opening, Plan } from "./schema.ts";
import { readSettings, withSettings } from "./settings.ts";

export interface GivenIssue extends IssueText {
  opening?: GivenOpening;
}

/** A sentence, the path of a Markdown file or of a folder of them, a forge's issue, or the issues themselves. */
export type GivenTask = string | readonly GivenIssue[];

export interface Circumstances {
  /** The revision to start from, whatever the checkout holds. Default: its last commit. */
  base?: string;
  /** No worker is looked for or called: each issue's opening is proven as it is, with the base's settings. */
  noWorker?: boolean;
  /** It needs no agent, and makes no commit. */
  rehearsal?: boolean;
  /** Those of an enclosing `<Sandbox>`. */
  outerHosts?: readonly string[];
}

const ONLY_YOU_RULE =
  "With no reviewer, only you can drop a withheld test that is wrong: use `smithers revise --drop-test`.";

export async function makePlan(
  asked: GivenTask,
  dir: string,
  given: ConvergeOptions,
  { base: revision, noWorker = false, rehearsal = false, outerHosts }: Circumstances = {},
): Promise<Plan> {
  if (typeof asked !== "string" && !Array.isArray(asked))
    throw invalidInput("There is no task. Give a sentence, a Markdown file or a folder of them.");
  const cwd = realpathSync(dir);
  const checkout = await locate(cwd, revision);
  const { root, folder, branch } = checkout;
  const { task, base, pulls, notices } = await withForge(asked, checkout, given);
  if (!noWorker) await checkRoomForBranches(root);
  // The checkout may be stale, or the very change that is to be verified.
  const commit = noWorker || revision !== undefined ? base : undefined;
  const settings = await readSettings(root, cwd, commit);
  const options = withSettings(given, settings);
  const { worker, reviewer, merge, remote = process.env.SMITHERS_GIT_REMOTE || undefined } = options;
  const { maxRounds = DEFAULTS.maxRounds, checkTimeoutMs = DEFAULTS.checkTimeoutMs } = options;
  const review = reviewer !== false;

  const { checks, constraints, protect } = options;
  const reading = { cwd, checks, constraints, protect, review, commit, notify: (text: string) => notices.push(text) };
  const issues = typeof task === "string" ? readIssues(task, reading) : issuesFrom(task, reading);
  const { notices: opened, ...access } = await accessOf(root, cwd, base, options, outerHosts);
  const copied = access.copy.map(({ to }) => to);
  notices.push(
    ...opened,
    ...(revision === undefined ? await checkUncommitted(root, folder, issues, copied, options.allowDirty) : []),
    ...(await doubtfulConstraints(root, folder, issues)),
  );
  if (merge && !branch)
    throw invalidInput("--merge lands on the current branch, and there is none. Check one out first.");
  const needsOne = (issue: Issue) => checksOf(issue).length > 0 && (options.setup ?? issue.setup) === undefined;
  const usual = settings.setup ?? (issues.some(needsOne) && proposeSetup(cwd, root, commit));
  const setupOf = (issue: Issue) => {
    const setup = checksOf(issue).length > 0 && (options.setup ?? issue.setup ?? usual);
    return (setup || "").trim() || undefined;
  };
  const docs = new ArchitectureDocWatcher({ root });
  docs.sections();
  notices.push(...docs.skipped.map((why) => `An architecture document is left out: ${why}.`));
  shouldSandbox(undefined, (text) => notices.push(text));

  const terms = {
    issues: issues.map((issue) => ({
      ...issue,
      file: issue.file && relative(root, issue.file),
      setup: setupOf(issue),
    })),
    base,
    folder,
    ...stageOptions.parse(options),
    mergeInto: merge ? branch : undefined,
    ...(pulls && { pulls }),
    ...((pulls || issues.some(({ source }) => source)) && { usesForge: true }),
    remote: rehearsal ? undefined : remote,
  };
  const recalled = rehearsal || options.redo ? undefined : await recall(root, terms, branch);
  const open = issues.filter(({ id }) => !Object.hasOwn(recalled?.earlier ?? {}, id));
  for (const issue of open) notices.push(...checkProvable(issue, review));
  const settled = Object.values(recalled?.earlier ?? {}).filter((earlier) => !merge || earlier.merge);
  const isIdle = settled.length === issues.length;

  // Across machines, the agents are not this one's to check.
  const chainFor = (role: Role, chain?: Chain) =>
    rehearsal || isIdle || (remote && chain)
      ? { labels: listOf(chain).filter((each) => typeof each === "string"), notices: [] }
      : usableAgents(role, chain, noWorker ? homeFolder() : cwd);
  const workers = noWorker ? { labels: [], notices: [] } : await chainFor("worker", worker);
  const reviewers = reviewer === false ? undefined : await chainFor("reviewer", reviewer);
  const testers = options.tester && !noWorker ? await chainFor("tester", options.tester) : undefined;
  if (testers) {
    notices.push(...testers.notices);
    if (!review) notices.push(ONLY_YOU_RULE);
  }
  const plan: Plan = {
    key: randomBytes(6).toString("hex"),
    ...terms,
    ...recalled,
    workers: workers.labels,
    reviewers: reviewers?.labels ?? [],
    testers: testers?.labels,
    choseReviewers: !!reviewer,
    review,
    maxRounds: Math.min(maxRounds, Number.MAX_SAFE_INTEGER),
    checkTimeoutMs,
    infersSetup: (options.setup ?? settings.setup) === undefined,
    ...access,
    startedOn: revision === undefined ? branch : undefined,
    ...(noWorker && { verifies: true }),
    notices: [...new Set([...notices, ...workers.notices, ...(reviewers?.notices ?? [])])],
  };
  if (testers && !isIdle) {
    const agents = agentsOf(plan, { worker, reviewer: reviewer || undefined, tester: options.tester, cwd });
    plan.notices.push(...checkExposure(agents));
  }
  if (rehearsal) return plan;
  const repository = await Repository.open(root, plan);
  // A key that asks for its passphrase does so now, while someone is there to give it.
  if (!noWorker && !isIdle)
    await repository
      .signed({ commit: base, tree: `${base}^{tree}` }, base)
      .catch((error) => Promise.reject(invalidInput(messageOf(error))));
  const openings = await openingsOf(repository, plan, task, !noWorker).finally(() => repository.close());
  await repository.share(repository.refOf("_base"), base);
  return { ...plan, ...(openings.length > 0 && { openings: Object.fromEntries(openings) }) };
}

/** Most runs have nothing to do with a forge, and load none of it. */
async function withForge(task: GivenTask, checkout: Awaited<ReturnType<typeof locate>>, options: ConvergeOptions) {
  const reference = typeof task === "string" ? parseReference(task) : undefined;
  const { issue, ...prepared }: Prepared =
    reference || options.pr
      ? await (await import("../forge/prepare.ts")).prepare(reference, checkout, options)
      : { base: checkout.base, notices: [] };
  return { task: issue ? [issue] : task, ...prepared };
}

async function openingsOf(repository: Repository, { issues, base }: Plan, task: GivenTask, hasWorker: boolean) {
  const openings: [string, Opening][] = [];
  for (const [at, { id }] of issues.entries()) {
    const given = typeof task === "string" ? undefined : task[at]?.opening;
    if (given) openings.push([id, await openingOf(repository, given, { id, base, hasWorker })]);
    else if (!hasWorker) throw invalidInput(`There is no worker for ${id}, and no commit to prove.`);
  }
  return openings;
}

function checkProvable(issue: Issue, review: boolean): string[] {
  const hasCheck = checksOf(issue).length > 0;
  if (review)
    return hasCheck ? [] : [`${issue.id} has no check, and no test command was found, so only the reviewer judges it.`];
  if (!hasCheck) {
    throw invalidInput(
      `Nothing could prove ${issue.id}: it has no check and no reviewer. Give a --check, or drop --no-review.`,
    );
  }
  const statement = issue.constraints.find((constraint) => constraint.kind === "statement");
  if (!statement) return [];
  throw invalidInput(
    `Only a reviewer can judge "${statement.text}", in ${issue.id}. Make it a check, or drop --no-review.`,
  );
}
