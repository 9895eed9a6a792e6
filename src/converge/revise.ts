// Takes issues of a convergence up again: with feedback, with an answer, or as they are. It only adds to a run, or
// resets an issue's own tasks, so no other issue's record changes and no merge is forgotten.
import { posix } from "node:path";
import type { RunHistory } from "../runs/history.ts";
import type { GivenAmendment } from "../runs/requests.ts";
import type { BriefStatus, Runs } from "../runs/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { ownCommand } from "../system/own-command.ts";
import { listed } from "../system/wording.ts";
import { feedbackText, plainText } from "./feedback.ts";
import { PLAN_KIND } from "./job.ts";
import { Records } from "./record-reader.ts";
import type { Step } from "./records.ts";
import { type IssueResult, issuesOf } from "./report/result.ts";
import { convergenceIds } from "./report/stored.ts";
import { lastWithheldOf } from "./report/withheld.ts";

const LONGEST_NAME = 200;
/** As a round runs them. The type makes sure that a new step gets its place. */
const ORDER: Record<Step | "rank" | "choose", number> = {
  revision: 0,
  tests: 1,
  vetting: 2,
  work: 3,
  dispute: 4,
  checks: 5,
  untested: 6,
  rank: 7,
  review: 8,
  choose: 9,
  join: 10,
  verdict: 11,
  answer: 12,
  merge: 13,
  pull: 14,
};

export interface Said {
  text: string;
  /** Needed if the run has several, unless only one has a question. */
  issue?: string;
  /** Default: the user's name. */
  by?: string;
  /** If the issue has had feedback with this key, nothing is added. */
  key?: string;
  /** The paths of withheld tests that are wrong, and that the change then need not pass. `text` says why. */
  dropTests?: readonly string[];
}

interface Found {
  issue: IssueResult;
  /** The id of its convergence, whose result is out of date once the issue goes on. */
  convergence: string;
  topic: string;
}

/** Answers an issue's question, or gives feedback on its change. */
export async function revise(runs: Runs, id: string, said: Said): Promise<BriefStatus & { issue: string }> {
  const text = feedbackText(said.text);
  const by = said.by && plainText(said.by).replace(/\s+/g, " ").slice(0, LONGEST_NAME);
  const history = await runs.history(id, PLAN_KIND);
  if (!history) {
    throw invalidInput(`Run ${id} has no convergence, or has yet to plan it. To tell its agents something, use steer.`);
  }
  const { runId, status } = history.run;
  const { issue, convergence, topic } = meantBy(said, issuesIn(history), runId);
  const isRepeat = hasKey(issue, said.key);
  // The run takes it only once, but the process that took it may have died since, and a request resumes the run.
  if (isRepeat && status !== "running") return { runId, status, issue: issue.id };
  if (!isRepeat) refuseIfTooLate(issue, history, runs.temporal);
  const dropTests = isRepeat || !said.dropTests?.length ? undefined : testsMeantBy(said.dropTests, issue);
  const value = { text, question: issue.question, ...(dropTests && { dropTests }) };
  const message = { topic, value, by: by || undefined, key: said.key };
  const amendment = { messages: [message], outdated: convergence, afresh: !isRepeat && issue.failedTask !== undefined };
  return { ...(await runs.amend(runId, amendment)), issue: issue.id };
}

const hasKey = ({ feedback = [] }: IssueResult, key?: string) => !!key && feedback.some((each) => each.key === key);

function meantBy({ issue: id, key }: Said, all: Found[], runId: string): Found {
  const nameOf = ({ issue, convergence }: Found) => `${convergence}/${issue.id}`;
  const wanted = id?.trim().replace(/^#/, "").toLowerCase();
  const choices =
    id === undefined
      ? [all.filter(({ issue }) => hasKey(issue, key)), all.filter(({ issue }) => issue.question), all]
      : [all.filter((each) => each.issue.id === wanted || nameOf(each) === id)];
  const fitting = choices.find((some) => some.length > 0) ?? [];
  const [only, another] = fitting;
  if (only && !another) return only;
  const isOne = all.every(({ convergence }) => convergence === all[0]?.convergence);
  const names = (only ? fitting : all).map((each) => (isOne ? each.issue.id : nameOf(each)));
  const problem = only ? "has several issues that this could be for" : `has no issue "${id}"`;
  throw invalidInput(`Run ${runId} ${problem}. Give --issue. The ids are ${listed(names, 20)}.`);
}

/** Each by the path that the tester gave it. */
function testsMeantBy(paths: readonly string[], issue: IssueResult): string[] {
  const tests = lastWithheldOf(issue)?.tests.filter(({ status }) => status !== "dropped") ?? [];
  const meant = paths.map((given) => {
    const wanted = posix.normalize(given.trim());
    const test = tests.find(({ path, joinedAs }) => wanted === path || wanted === joinedAs);
    if (test) return test.path;
    const names = tests.map(({ path }) => path);
    const next = names.length > 0 ? `Name one of these: ${listed(names)}.` : "Leave --drop-test out.";
    throw invalidInput(`${issue.id} has no withheld test "${given}" to drop. ${next}`);
  });
  return [...new Set(meant)];
}

function refuseIfTooLate(issue: IssueResult, { run, tasks }: RunHistory, temporal?: string): void {
  const { id, merge, current, failedTask = "" } = issue;
  if (issue.verifies) throw invalidInput(`Run ${run.runId} only verifies a commit, and has no worker to revise it.`);
  if (merge?.merged) throw alreadyMerged(issue);
  if (current?.step === "merge" && tasks.get(current.nodeId)?.state === "running")
    throw invalidInput(`${id} is being merged into ${merge?.into} just now. Try again once that has ended.`);
  if (failedTask.endsWith("/merge") && tasks.get(failedTask)?.state === "failed") {
    const retry = ownCommand(temporal, "retry-task", run.runId, failedTask);
    throw invalidInput(`The merge of ${id} failed, so it is not known whether it has landed. First run: ${retry}`);
  }
}

function alreadyMerged({ id, merge }: IssueResult) {
  const next = `To change what has landed, start a new issue: ${ownCommand(undefined, "converge", "WHAT TO CHANGE")}`;
  return invalidInput(`${id} is already merged into ${merge?.into}, so nothing was done. ${next}`);
}

/**
 * With a task of an issue, runs the issue again from there. With none, gives each issue that has given up a new
 * allowance of rounds. Undefined if there is no such issue, and the request is for the engine alone.
 */
export async function retryIssues(runs: Runs, id: string, nodeId?: string): Promise<BriefStatus | undefined> {
  const history = await runs.history(id, PLAN_KIND);
  if (!history) return undefined;
  const all = issuesIn(history);
  const owner = all.find((each) => nodeId?.startsWith(prefixOf(each)));
  const amendment = nodeId === undefined ? anotherTry(all, history) : owner && againFrom(nodeId, owner, history);
  return amendment && runs.amend(history.run.runId, { ...amendment, afresh: true });
}

const prefixOf = ({ convergence, issue }: Found) => `${convergence}/${issue.id}/`;

function anotherTry(all: Found[], history: RunHistory): GivenAmendment | undefined {
  const failed = all.filter(({ issue }) => issue.state === "failed" && !issue.verifies);
  const unstarted = failed.filter((each) => each.issue.failedTask === `${prefixOf(each)}start`);
  const again = unstarted.flatMap((each) => tasksFrom(`${prefixOf(each)}start`, each, history));
  const messages = failed.filter((each) => !unstarted.includes(each)).map(({ topic }) => ({ topic, value: {} }));
  const unsent = all.filter(({ issue }) => issue.pull?.problem);
  again.push(...unsent.flatMap(({ issue }) => issue.failedTask ?? []));
  const [first] = [...failed, ...unsent];
  return first && { messages, again, outdated: first.convergence };
}

function againFrom(nodeId: string, owner: Found, history: RunHistory): GivenAmendment | undefined {
  const state = history.tasks.get(nodeId)?.state;
  if (state === undefined || state === "waiting") return undefined;
  if (owner.issue.merge?.merged) throw alreadyMerged(owner.issue);
  if (nodeId.startsWith(owner.topic)) throw invalidInput(`"${nodeId}" is a message, and cannot be run again.`);
  return { again: tasksFrom(nodeId, owner, history), outdated: owner.convergence };
}

/** A task of an issue, and the issue's later ones. */
function tasksFrom(nodeId: string, owner: Found, { tasks }: RunHistory): string[] {
  const prefix = prefixOf(owner);
  const placeOf = (task: string) => {
    const [, round, step = ""] = /^(\d+)\/([a-z]+)/.exec(task.slice(prefix.length)) ?? [];
    return round === undefined ? 0 : Number(round) * Object.keys(ORDER).length + Reflect.get(ORDER, step);
  };
  const place = placeOf(nodeId);
  return [nodeId, ...[...tasks.keys()].filter((task) => task.startsWith(prefix) && placeOf(task) > place)];
}

function issuesIn(history: RunHistory): Found[] {
  const { tasks, run } = history;
  return convergenceIds(history).flatMap((convergence) => {
    const records = new Records(convergence, (nodeId) => tasks.get(nodeId)?.output);
    const plan = records.plan();
    const issues = issuesOf(convergence, (nodeId) => tasks.get(nodeId), run);
    return plan ? issues.map((issue) => ({ issue, convergence, topic: records.topicOf(plan, issue) })) : [];
  });
}
