// What a person can do about an issue now. A page's buttons and an operation's refusals both come from here.
import type { RunError } from "../../records/runs.ts";
import { listed } from "../../system/wording.ts";
import { whyBehind } from "../merge/queue.ts";
import type { IssueResult } from "./result.ts";

const ACTIONS = ["answer", "revise", "merge", "pull", "retry", "close"] as const;
export type IssueAction = (typeof ACTIONS)[number];

export type Unactioned = Omit<IssueResult, "actions">;

export function actionsOn(issue: Unactioned, error?: RunError): IssueAction[] {
  return ACTIONS.filter((action) => whyNot(action, issue, error) === undefined);
}

/** The reason and the next step, or undefined if it can be done. `error` is the run's. */
export function whyNot(action: IssueAction, issue: Unactioned, error?: RunError): string | undefined {
  const { id, state, standing, merge, verifies } = issue;
  if (state === "merged") return `${id} is already merged into ${merge?.into}.`;
  if (verifies && (action !== "close" || state !== "failed")) return "This run only verifies a commit.";
  if (standing.kind === "landing") return `${id} is on its way: ${standing.detail} Try again once that has ended.`;
  if (action === "retry" && state === "stopped" && error?.code === "BUDGET_SPENT") return error.message;
  return RULES[action](issue);
}

const RULES: Record<IssueAction, (issue: Unactioned) => string | undefined> = {
  answer: ({ id, state }) => (state === "asking" ? undefined : `${id} has no open question.`),
  revise({ id, state, commit }) {
    if (state === "asking") return `${id} waits for an answer.`;
    return commit || state === "failed" || state === "closed" ? undefined : `${id} has no change yet.`;
  },
  merge: (issue) => whyUnproven(issue) ?? whyUnmergeable(issue),
  pull: (issue) => whyUnproven(issue) ?? whyUnproposable(issue),
  retry({ id, state, standing }) {
    if (state === "failed" || state === "closed" || state === "stopped") return undefined;
    return `${id} has not failed, so there is nothing to try again. ${standing.detail}`;
  },
  close({ id, state }) {
    if (state === "closed") return `${id} is closed already.`;
    return state === "working" ? `${id} is at work. Wait for its round to end, or cancel the run first.` : undefined;
  },
};

function whyUnproven({ id, state, standing, feedback = [] }: Unactioned): string | undefined {
  if (state === "closed") return `${id} is closed. Retry it first, which takes it up again.`;
  if (state === "working") return `${id} is at work, so its change may move on. Wait until it is proven.`;
  if (state !== "proven") return `${id} is not proven. ${standing.detail}`;
  const isUnheard = feedback.some(({ round }) => round === undefined);
  return isUnheard ? `${id} has feedback that no round has taken up. Resume the run first.` : undefined;
}

function whyUnmergeable({ id, behind, pull, target, branch }: Unactioned): string | undefined {
  if (behind) return `${id} cannot be merged yet. ${whyBehind(behind)} Merge ${listed(behind)} first.`;
  if (pull?.sent) return pull.state === "closed" ? `${pull.url} is closed. Reopen it on the forge.` : undefined;
  if (pull && (pull.url || !target)) return `The change of ${id} has not reached the forge. Send it there first.`;
  if (target) return undefined;
  return `The run has no record of a branch that it began on, so it has none to merge into. Run: git merge ${branch}`;
}

function whyUnproposable({ id, pull, branch }: Unactioned): string | undefined {
  if (pull?.sent) return `${id} has a pull request already: ${pull.url}`;
  return branch ? undefined : `The branch of ${id} is gone.`;
}
