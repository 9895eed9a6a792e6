// Holds a merge or a pull request to the commit that the person saw.
import type { ForgeKind } from "../../forge/forge.ts";
import type { Runs } from "../../runs/runs.ts";
import { invalidInput } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { isCommit } from "../diff/read.ts";
import type { Pinned } from "../orders.ts";
import { whyNot } from "../report/actions.ts";
import type { IssueResult } from "../report/result.ts";
import { type Asking, type Subject, subjectOf } from "./send.ts";

export interface Seen extends Asking {
  /** Its id, or the first 7 characters or more. */
  commit: string;
  /** For a forge that is not recognised. */
  forge?: ForgeKind;
}

export function subjectWith(runs: Runs, id: string, { issue, commit }: Seen): Promise<Subject> {
  if (!/^[0-9a-f]{7,64}$/i.test(commit))
    throw invalidInput("Give the commit's id, or its first 7 characters or more, as smithers diff shows it.");
  return subjectOf(runs, id, issue, (each) => hasHad(each, commit));
}

const hasHad = ({ commit, rounds }: IssueResult, given: string) =>
  isCommit(given, commit) || rounds.some((round) => isCommit(given, round.commit));

export function pin(subject: Subject, action: "merge" | "pull", given: string): Pinned {
  const { issue } = subject;
  const refusal = whyNot(action, issue);
  if (refusal) throw invalidInput(refusal);
  const { commit, bestRound: round } = issue;
  if (commit && round && isCommit(given, commit)) return { round, commit };
  throw movedOn(subject, given);
}

function movedOn({ issue, runs, history }: Subject, given: string) {
  const now = issue.commit?.slice(0, 12);
  const problem = hasHad(issue, given)
    ? `has moved on from ${given.slice(0, 12)} to ${now}`
    : `is ${now}, and not ${given.slice(0, 12)}`;
  const read = ownCommand(runs.temporal, "diff", history.run.runId, "--issue", issue.id);
  return invalidInput(`The change of ${issue.id} ${problem}, so nothing was done. Read it first: ${read}`);
}

/** The task of a round, if it has ended and so would not run again by itself. */
export function endedTask({ history, convergence, issue }: Subject, round: number, step: "merge" | "pull"): string[] {
  const nodeId = `${convergence}/${issue.id}/${round}/${step}`;
  const state = history.tasks.get(nodeId)?.state;
  return state === "finished" || state === "failed" ? [nodeId] : [];
}
