// A person gives up an issue, or a run that has nothing else to give up.
import { existsSync } from "node:fs";
import { hasEnded } from "../../records/runs.ts";
import type { Runs } from "../../runs/runs.ts";
import { clip } from "../../system/clip.ts";
import { invalidInput } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { plainText } from "../feedback.ts";
import { issuesIn } from "../find-issue.ts";
import { isStillClosed, type WatchedRun, watchedRun } from "../forge/watched.ts";
import { PLAN_KIND } from "../job.ts";
import { whyNot } from "../report/actions.ts";
import type { IssueResult } from "../report/result.ts";
import { type Acted, type Asking, acted, send, subjectOf } from "./send.ts";

const LONGEST_NOTE = 2_000;

export interface Closing extends Asking {
  /** Why. */
  note?: string;
  /** The run itself is given up, with all its issues that are not proven. */
  wholeRun?: boolean;
}

function success({ id, closed, branch, pull }: IssueResult): string | undefined {
  const kept = [branch && `Its branch ${branch} stays.`, pull?.state === "open" && `So does ${pull.url}`];
  return closed && [`${id} is closed.`, ...kept].filter(Boolean).join(" ");
}

const successWith =
  ({ url, closing }: WatchedRun) =>
  (issue: IssueResult) =>
    isStillClosed(issue, closing)
      ? `${issue.id} is closed, and the watcher leaves it alone. It stays open on the forge: ${url}`
      : undefined;

export async function close(runs: Runs, id: string, closing: Closing): Promise<Acted> {
  const { runId, status, cwd } = await runs.status(id);
  if (closing.wholeRun && closing.issue !== undefined) throw invalidInput("Name an issue or the whole run, not both.");
  if (closing.wholeRun) return closeRun(runs, runId, closing.by);
  const history = await runs.history(runId, PLAN_KIND);
  const issues = history ? issuesIn(history).map(({ issue }) => issue) : [];
  const neverBegan = issues.every(({ state, rounds }) => state === "stopped" && rounds.length === 0);
  const isWhole = closing.issue === undefined && (issues.length === 0 || (status === "failed" && neverBegan));
  // With its folder gone, a run can record nothing more.
  if (isWhole || (!runs.temporal && !existsSync(cwd))) return closeRun(runs, runId, closing.by);

  const isOpen = ({ state }: IssueResult) => state !== "merged" && state !== "closed";
  if (closing.issue === undefined && issues.length > 1 && !issues.some(isOpen))
    return { runId, status, outcome: "done", message: `Each issue of run ${runId} is merged or closed already.` };
  const subject = await subjectOf(runs, runId, closing.issue, isOpen);
  const watched = runs.temporal ? undefined : watchedRun(runId);
  const said = watched ? successWith(watched) : success;
  const done = said(subject.issue);
  if (done) return acted(subject, "done", done);
  const refusal = watched?.isBusy
    ? `A watcher is at work on it. Close ${watched.url}, or take its label off.`
    : !subject.issue.closed && whyNot("close", subject.issue);
  if (refusal) throw invalidInput(refusal);
  const note = clip(plainText(closing.note ?? ""), LONGEST_NOTE) || undefined;
  return send(subject, { order: "close", note }, { ...closing, success: said });
}

async function closeRun(runs: Runs, runId: string, by?: string): Promise<Acted> {
  const { status, pid, temporal } = await runs.status(runId);
  if (!hasEnded(status) && status !== "paused" && (pid !== undefined || temporal))
    throw invalidInput(`Run ${runId} is still going. To end it: ${ownCommand(temporal, "cancel", runId)}`);
  if (status === "finished" && !(await runs.hasFinished(runId, PLAN_KIND)))
    throw invalidInput(`Run ${runId} has finished, so there is nothing to close.`);
  return {
    ...(await runs.dismiss(runId, by)),
    outcome: "done",
    message: `Run ${runId} is closed, and counts as cancelled.`,
  };
}
