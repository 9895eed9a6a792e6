// An issue of a watcher's run, as a person is shown it. The run knows of no pull request, no target and no CI: it is
// the watcher that proposes and merges, so its word counts for more.
import type { IssueAction, IssueResult } from "../report/result.ts";
import { type IssueStanding, standing, standingOf } from "../report/standing.ts";
import { isStillClosed, NEXT_PASS, type WatchedRun } from "./watched.ts";

/** By the watcher's state. In any other, the change waits. */
const KINDS: Record<string, IssueStanding["kind"]> = {
  ready: "ready",
  blocked: "not-merged",
  failed: "failed",
  stopped: "closed",
  ignored: "closed",
};

export function asWatched(stored: IssueResult, watched: WatchedRun): IssueResult {
  const issue = { ...stored, target: undefined };
  if (!watched.isAtWork) return afterItsRun(issue, watched);
  const actions = issue.actions.filter((action) => action === "answer" || action === "revise");
  return { ...issue, actions, ...(issue.state === "proven" && { standing: standing("waiting", NEXT_PASS.proven) }) };
}

function afterItsRun(stored: IssueResult, watched: WatchedRun): IssueResult {
  const { url, pull, head, closing, isBusy, target = stored.merge?.into ?? "the default branch" } = watched;
  const isProven = stored.status === "converged";
  const isMerged = watched.state === "merged" || stored.state === "merged";
  const isStopped = KINDS[watched.state] === "closed" && !closing?.holds;
  const state = isMerged ? "merged" : isStopped ? undefined : "open";
  const issue: IssueResult = {
    ...stored,
    // The watcher deletes the run's own branch once it has pushed.
    ...(pull && isProven && { branch: watched.branch ?? null, pull: { ...pull, target, state, sent: true } }),
    actions: [],
  };
  if (isMerged && isProven) {
    const merged: IssueResult = { ...issue, state: "merged", merge: { ...issue.merge, into: target, merged: true } };
    return { ...merged, closed: undefined, standing: standingOf(merged, true) };
  }
  if (isMerged) return issue;
  if (isStillClosed(issue, closing)) return { ...issue, actions: ["retry"] };

  const isHead = isProven && !!pull && head === issue.commit;
  const word = wordOf(watched, issue);
  const actions: IssueAction[] = word.kind === "closed" || isBusy ? [] : isHead ? ["merge", "close"] : ["close"];
  const open = issue.closed && ({ closed: undefined, state: isProven ? "proven" : "failed" } as const);
  return { ...issue, ...open, actions, feedbackUrl: pull?.url ?? url, standing: word };
}

function wordOf({ state, detail, head, isBusy, closing }: WatchedRun, issue: IssueResult): IssueStanding {
  if (closing?.holds) return standing("waiting", NEXT_PASS.reopened);
  if (isBusy) return standing("waiting", `The watcher has gone on to another run. ${detail}`);
  const kind = KINDS[state] ?? "waiting";
  if (kind === "closed") return standing(kind, detail);
  if (head && head !== issue.commit && kind !== "failed") {
    const other = `Its pull request is at ${head.slice(0, 12)}, which is not the commit below, so read it on the forge.`;
    return standing(kind, `${detail}\n\n${other}`);
  }
  return standing(kind, detail);
}
