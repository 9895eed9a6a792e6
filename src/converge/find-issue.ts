// Finds the issue of a stored run that a person means.
import type { RunStatus } from "../records/runs.ts";
import type { RunHistory } from "../runs/history.ts";
import type { Runs } from "../runs/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { ownCommand } from "../system/own-command.ts";
import { listed } from "../system/wording.ts";
import { plainText } from "./feedback.ts";
import { PLAN_KIND } from "./job.ts";
import type { Plan } from "./plan/schema.ts";
import { Records } from "./record-reader.ts";
import { type IssueResult, issuesOf } from "./report/result.ts";
import { convergenceIds } from "./report/stored.ts";

const LONGEST_NAME = 200;

export interface Found {
  issue: IssueResult;
  plan: Plan;
  records: Records;
  /** The id of its convergence, whose result is out of date once the issue goes on. */
  convergence: string;
  topic: string;
}

export async function historyWithIssues(runs: Runs, id: string, next = "Look at its tasks."): Promise<RunHistory> {
  const history = await runs.history(id, PLAN_KIND);
  if (history) return history;
  throw invalidInput(`Run ${id} has no convergence, or has yet to plan it. ${next}`);
}

export function issuesIn(history: RunHistory): Found[] {
  const { tasks, run } = history;
  return convergenceIds(history).flatMap((convergence) => {
    const records = new Records(convergence, (nodeId) => tasks.get(nodeId)?.output);
    const plan = records.plan();
    const issues = issuesOf(convergence, (nodeId) => tasks.get(nodeId), run);
    return plan
      ? issues.map((issue) => ({ issue, plan, records, convergence, topic: records.topicOf(plan, issue) }))
      : [];
  });
}

/** The run trusts what is on an issue's topic, so only the operations that check it may write there. */
export async function refuseIssueTopic(runs: Runs, id: string, topic: string): Promise<void> {
  const history = await runs.history(id, PLAN_KIND);
  const owner = history && issuesIn(history).find((each) => each.topic === topic);
  if (!owner) return;
  const revise = ownCommand(runs.temporal, "revise", history.run.runId, "YOUR FEEDBACK", "--issue", owner.issue.id);
  throw invalidInput(`That topic belongs to the issue ${owner.issue.id}. Use merge, pr or close, or: ${revise}`);
}

/** What the ids of an issue's tasks begin with. */
export const prefixOf = ({ convergence, issue }: Found) => `${convergence}/${issue.id}/`;

/** Whether the run, if all of it went on, would work on another issue, or fail again for one that was given up with it. */
export function wouldStirOthers({ topic }: Found, all: readonly Found[], status: RunStatus): boolean {
  const isStirred = ({ state, current }: IssueResult) => {
    if (state === "stopped" || (state === "failed" && status === "cancelled")) return true;
    // A question that was denied is not asked again.
    return !!current && (state !== "asking" || status !== "failed");
  };
  return all.some((each) => each.topic !== topic && isStirred(each.issue));
}

/** With no `id`, the first of `hints` that fits any issue decides. It must fit only one. */
export function meantBy(
  all: Found[],
  runId: string,
  id?: string,
  ...hints: ((issue: IssueResult) => unknown)[]
): Found {
  const nameOf = ({ issue, convergence }: Found) => `${convergence}/${issue.id}`;
  const wanted = id?.trim().replace(/^#/, "").toLowerCase();
  const choices =
    id === undefined
      ? [...hints.map((fits) => all.filter(({ issue }) => fits(issue))), all]
      : [all.filter((each) => each.issue.id === wanted || nameOf(each) === id)];
  const fitting = choices.find((some) => some.length > 0) ?? [];
  const [only, another] = fitting;
  if (only && !another) return only;
  if (all.length === 0) throw invalidInput(`Run ${runId} has no issue.`);
  const isOne = all.every(({ convergence }) => convergence === all[0]?.convergence);
  const names = (only ? fitting : all).map((each) => (isOne ? each.issue.id : nameOf(each)));
  const problem = only ? "has several issues that this could be for" : `has no issue "${id}"`;
  throw invalidInput(`Run ${runId} ${problem}. Give --issue. The ids are ${listed(names, 20)}.`);
}

/** A sender's name as it is stored. Undefined stands for the user's own. */
export const senderOf = (by = "") => plainText(by).replace(/\s+/g, " ").slice(0, LONGEST_NAME) || undefined;
