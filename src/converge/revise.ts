// Takes issues of a convergence up again: with feedback, with an answer, or as they are. It only adds to a run, or
// resets an issue's own tasks, so no other issue's record changes and no merge is forgotten.
import { posix } from "node:path";
import { messageId } from "../records/messages.ts";
import type { RunHistory } from "../runs/history.ts";
import type { Receipt } from "../runs/receipt.ts";
import type { GivenAmendment } from "../runs/requests.ts";
import type { Runs } from "../runs/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { ownCommand } from "../system/own-command.ts";
import { listed } from "../system/wording.ts";
import type { GivenComment } from "./diff/comments.ts";
import { feedbackText } from "./feedback.ts";
import { type Found, historyWithIssues, issuesIn, meantBy, prefixOf, senderOf, wouldStirOthers } from "./find-issue.ts";
import { type WatchedRun, watchedRun } from "./forge/watched.ts";
import { PLAN_KIND } from "./job.ts";
import type { Order } from "./orders.ts";
import type { Step } from "./records.ts";
import { whyNot } from "./report/actions.ts";
import type { IssueResult } from "./report/result.ts";
import { lastWithheldOf } from "./report/withheld.ts";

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
  /** On the whole. Needed unless there are `comments`. */
  text?: string;
  /** On lines of the diff. */
  comments?: readonly GivenComment[];
  /** The commit that the person has read. If the change has moved on from it where they speak of, they are refused. */
  commit?: string;
  /** Needed if the run has several, unless only one has a question. */
  issue?: string;
  /** Default: the user's name. */
  by?: string;
  /** If the issue has had feedback with this key, nothing is added. */
  key?: string;
  /** The paths of withheld tests that are wrong, and that the change then need not pass. `text` says why. */
  dropTests?: readonly string[];
}

/** Answers an issue's question, or gives feedback on its change. */
export async function revise(runs: Runs, id: string, said: Said): Promise<Receipt & { issue: string }> {
  const { comments = [], commit } = said;
  const text = comments.length > 0 && !said.text?.trim() ? "" : feedbackText(said.text ?? "");
  const history = await historyWithIssues(runs, id, "To tell its agents something, use steer.");
  const { runId, status } = history.run;
  refuseIfLeft(runs, runId);
  const hints = [(each: IssueResult) => hasKey(each, said.key), ({ question }: IssueResult) => question];
  const all = issuesIn(history);
  const found = meantBy(all, runId, said.issue, ...hints);
  const { issue, plan, convergence, topic } = found;
  const isRepeat = hasKey(issue, said.key);
  // The run takes it only once, but the process that took it may have died since, and a request resumes the run.
  if (isRepeat && status !== "running")
    return { runId, status, outcome: "unchanged", message: "It has had that feedback already.", issue: issue.id };
  if (!isRepeat) refuseIfTooLate(issue, history, runs.temporal);
  const dropTests = isRepeat || !said.dropTests?.length ? undefined : testsMeantBy(said.dropTests, issue);
  const isPlaced = !isRepeat && (comments.length > 0 || commit !== undefined);
  const placed =
    isPlaced &&
    (await (
      await import("./diff/comments.ts")
    ).placeComments({ issue, plan, cwd: (await runs.status(runId)).cwd }, { text, comments, commit }));
  const value = { text, ...placed, question: issue.question, ...(dropTests && { dropTests }) };
  const message = { topic, value, by: senderOf(said.by), key: said.key };
  const amendment = { messages: [message], outdated: convergence, afresh: !isRepeat && issue.failedTask !== undefined };
  // A run is often paused only to answer its question, and its other issues may wait for that answer.
  const only = status === "paused" ? undefined : aloneIn(found, all, history);
  return { ...(await runs.amend(runId, { ...amendment, only })), issue: issue.id };
}

/** The watcher's word on a run that it no longer waits for. */
function leftByWatcher(runs: Runs, runId: string): WatchedRun | undefined {
  const watched = runs.temporal ? undefined : watchedRun(runId);
  return watched?.isAtWork ? undefined : watched;
}

/** More rounds of such a run would be outside the watcher's budget, and their change would stay on a local branch. */
function refuseIfLeft(runs: Runs, runId: string): void {
  const watched = leftByWatcher(runs, runId);
  if (!watched) return;
  const place = watched.pull?.url ?? watched.url;
  throw invalidInput(`Run ${runId} is a watcher's. To have its issue revised or tried again, comment on ${place}`);
}

const hasKey = ({ feedback = [] }: IssueResult, key?: string) => !!key && feedback.some((each) => each.key === key);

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
export async function retryIssues(runs: Runs, id: string, nodeId?: string): Promise<Receipt | undefined> {
  const history = await runs.history(id, PLAN_KIND);
  if (!history) return undefined;
  refuseIfLeft(runs, history.run.runId);
  const all = issuesIn(history);
  const owner = all.find((each) => nodeId?.startsWith(prefixOf(each)));
  const amendment = nodeId === undefined ? anotherTry(all, history) : owner && againFrom(nodeId, owner, history);
  if (!amendment && nodeId === undefined) runs.refuseIfFutile(whyNothingToRetry(all, history, runs.temporal));
  return amendment && runs.amend(history.run.runId, { ...amendment, afresh: true });
}

/** The engine would only run the task that says that an issue is not done, which would say so again. */
function whyNothingToRetry(all: Found[], { run, tasks }: RunHistory, temporal?: string): string | undefined {
  if (run.status !== "failed" || run.error?.nodeId !== "proven") return undefined;
  const [blocked] = all.flatMap(({ issue }) => (!issue.closed && issue.failedTask) || []);
  if (blocked && tasks.get(blocked)?.state === "failed") return undefined;
  const next = blocked ? `To try a merge again: ${ownCommand(temporal, "retry-task", run.runId, blocked)}` : "";
  return `No issue of run ${run.runId} needs more rounds, so there is nothing to retry. ${next}`.trim();
}

/** Takes one issue up again that has failed, was stopped or was closed. A closed one goes on from where it stood. */
export async function retryIssue(runs: Runs, id: string, issueId: string): Promise<Receipt> {
  const history = await historyWithIssues(runs, id, "Leave --issue out.");
  const { runId } = history.run;
  const all = issuesIn(history);
  const found = meantBy(all, runId, issueId);
  const refusal = whyNot("retry", found.issue, history.run.error);
  if (refusal) throw invalidInput(refusal);
  if (found.issue.closed && leftByWatcher(runs, runId)) {
    const wording = { noun: "request", done: `${found.issue.id} is open again, and the watcher goes on with it.` };
    return runs.amend(runId, { messages: [reopening(found)], outdated: found.convergence, wording });
  }
  refuseIfLeft(runs, runId);
  const { messages = [], again } = anotherTry([asIfOpen(found, history)], history) ?? {};
  const amendment = { messages: [reopening(found), ...messages], again, outdated: found.convergence, afresh: true };
  return runs.amend(runId, { ...amendment, only: aloneIn(found, all, history), wording: retrying([found]) });
}

/** What keeps a run that a person has stopped to one issue, if that issue needs nothing else of the run. */
function aloneIn(found: Found, all: Found[], history: RunHistory): string | undefined {
  const { status } = history.run;
  const canGoAlone = status !== "failed" && found.records.baseline() && !asIfOpen(found, history).issue.waitsFor;
  return canGoAlone && wouldStirOthers(found, all, status) ? prefixOf(found) : undefined;
}

const retrying = (some: Found[]) => ({
  noun: "retry",
  done: `Trying ${listed(some.map(({ issue }) => issue.id))} again.`,
});

const reopening = ({ topic }: Found) => ({ topic, value: { order: "reopen" } satisfies Order });

/** The issue without the message that has closed it. */
function asIfOpen(found: Found, history: RunHistory): Found {
  const { issue, records, plan, topic } = found;
  if (!issue.closed) return found;
  const tasks = new Map(history.tasks);
  tasks.delete(messageId(topic, records.messages(plan, issue).length));
  return issuesIn({ ...history, tasks }).find((each) => each.topic === topic) ?? found;
}

function anotherTry(all: Found[], history: RunHistory): GivenAmendment | undefined {
  const failed = all.filter(({ issue }) => issue.state === "failed" && !issue.verifies);
  const unstarted = failed.filter((each) => each.issue.failedTask === `${prefixOf(each)}start`);
  const again = unstarted.flatMap((each) => tasksFrom(`${prefixOf(each)}start`, each, history));
  const messages = failed.filter((each) => !unstarted.includes(each)).map(({ topic }) => ({ topic, value: {} }));
  const unsent = all.filter(({ issue }) => issue.pull?.problem && !issue.closed);
  again.push(...unsent.flatMap(({ issue }) => issue.failedTask ?? []));
  const [first] = [...failed, ...unsent];
  const wording = retrying([...failed, ...unsent]);
  return first && { messages, again, outdated: first.convergence, wording };
}

function againFrom(nodeId: string, owner: Found, history: RunHistory): GivenAmendment | undefined {
  const state = history.tasks.get(nodeId)?.state;
  if (state === undefined || state === "waiting") return undefined;
  if (owner.issue.merge?.merged) throw alreadyMerged(owner.issue);
  if (nodeId.startsWith(owner.topic)) throw invalidInput(`"${nodeId}" is a message, and cannot be run again.`);
  const messages = owner.issue.closed && [reopening(owner)];
  return { messages, again: tasksFrom(nodeId, owner, history), outdated: owner.convergence };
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
