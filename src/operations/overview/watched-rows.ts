// The rows of watched issues. The watcher has seen the forge, so its word counts for more than that of its runs.
import { isStillClosed, NEXT_PASS } from "../../converge/forge/watched.ts";
import { counted } from "../../system/wording.ts";
import type { State } from "../../watch/facts.ts";
import type { WatchedIssue, WatchedRepository } from "../../watch/report.ts";
import type { Fate } from "./by-hand.ts";
import { type Attempted, type Followed, mergedByHand } from "./issue-rows.ts";
import type { Standing } from "./run-rows.ts";
import type { Cause, OverviewRow } from "./types.ts";
import { repositoryName } from "./wording.ts";

/** `watch --once` on a schedule has no process between its passes. */
const LONGEST_REST_MS = 3_600_000;

const CAUSES: Record<State, Cause> = {
  ignored: "closed",
  queued: "queued",
  working: "working",
  waiting: "waiting",
  question: "question",
  paused: "waiting",
  ready: "ready",
  blocked: "not-merged",
  failed: "failed",
  merged: "merged",
  stopped: "closed",
};

const isUnwatched = ({ pid, lookedAt }: WatchedRepository) =>
  pid === undefined && !(Date.now() - Date.parse(lookedAt ?? "") < LONGEST_REST_MS);

/** `followed` is what the runs in this store say of the issue. */
export function rowOfWatched(
  repository: WatchedRepository,
  watched: WatchedIssue,
  followed: Followed | undefined,
  fate: Fate | undefined,
): OverviewRow {
  const { number, url, title, since, proof, pull, spent } = watched;
  const { usd = 0, atLeast = false } = followed?.cost ?? {};
  const shown = followed && (holderOfHead(watched, followed) ?? followed);
  const standing =
    pull && fate?.kind === "merged" && watched.state !== "merged"
      ? mergedByHand(fate.into)
      : standingOf(repository, aheadOfWatcher(watched, followed), followed);
  const takesComment = standing.cause === watched.state && ["failed", "question"].includes(standing.cause);
  return {
    key: url,
    title,
    repository: repository.repository,
    at: since,
    runId: shown?.reading.run.runId,
    issue: shown?.issue.id,
    source: { number, url },
    proof,
    pull,
    cost: { usd: Math.max(usd, spent.costUsd), atLeast: atLeast || !!spent.partlyPriced },
    feedbackUrl: takesComment ? (pull?.url ?? url) : undefined,
    ...standing,
  };
}

/** A run that only proves the pull request on a moved target ends with a commit that is never pushed. */
function holderOfHead({ state, commit }: WatchedIssue, { issue, all }: Followed): Attempted | undefined {
  const isAtRest = ["ready", "blocked", "waiting", "merged"].includes(state) && issue.state === "proven";
  return isAtRest ? all.findLast((each) => each.issue.commit === commit) : undefined;
}

/** A person may have answered or reopened it here since the watcher's last pass. */
function aheadOfWatcher(watched: WatchedIssue, followed?: Followed): WatchedIssue {
  if (!followed || !watched.runs.includes(followed.reading.run.runId)) return watched;
  const { issue, reading, all } = followed;
  const { state, closing } = watched;
  const isReopened = closing?.holds && !all.some((each) => isStillClosed(each.issue, closing));
  if (isReopened) return { ...watched, state: "waiting", detail: NEXT_PASS.reopened };
  if (state !== "question" || reading.run.status === "cancelled") return watched;
  if (issue.state === "asking") return { ...watched, question: issue.question };
  if (issue.state === "proven") return { ...watched, state: "working", detail: NEXT_PASS.proven };
  return { ...watched, state: issue.state === "failed" ? "failed" : "working", detail: issue.standing.detail };
}

/** It has no Retry or Resume: those would spend beyond the watcher's budget, so its reason says what to do on the forge. */
function standingOf(repository: WatchedRepository, watched: WatchedIssue, followed?: Followed): Standing {
  const { state, detail, question, pull, isOverBudget } = watched;
  const { issue, reading } = followed ?? {};
  const actions: Standing["actions"] = reading ? ["close"] : [];
  // An issue cannot be closed under a watcher that waits for its run, but the run can.
  const { runId, status } = reading?.run ?? {};
  const run = runId && status && ["question", "paused", "working"].includes(state) ? { runId, status } : undefined;
  const usual = isOverBudget ? "budget" : CAUSES[state];
  // With no pull request, what it waits for is another issue.
  const cause = pull ? usual : state === "waiting" ? "queued" : state === "blocked" ? "failed" : usual;
  if (cause === "merged" || cause === "closed") return { cause, reason: detail, actions: [] };
  if (issue?.state === "merged") return { cause: "merged", reason: issue.standing.detail, actions: [] };

  const isStranded = (cause === "working" || cause === "waiting") && isUnwatched(repository);
  const isAtWork = ["working", "waiting", "queued"].includes(cause) && !isStranded;
  // The watcher too cancels a run, when it gives it up, and that is a failure.
  const isCalledOff = status === "cancelled" && run && !isAtWork;
  if (isCalledOff || (issue && isStillClosed(issue, watched.closing))) {
    return { cause: "closed", reason: "It was closed here. The forge still has it.", actions: [] };
  }
  if (isStranded) {
    return {
      cause: "no-owner",
      reason: "No watcher is running to see it through. Start: smithers watch",
      actions,
      run,
    };
  }
  const reason = (cause === "question" && question) || detail;
  return isAtWork || cause === "ready" ? { cause, reason, actions: [] } : { cause, reason, actions, run };
}

export function noticesOn(repository: WatchedRepository): string[] {
  const { error, issues, kept } = repository;
  const name = repositoryName(repository.repository);
  const queued = issues.filter(({ state }) => state === "queued").length;
  if (error && (kept || !isUnwatched(repository))) return [`The watcher of ${name} is failing: ${error}`];
  if (queued === 0 || !isUnwatched(repository)) return [];
  return [`No watcher is running for ${name}, which has ${counted(queued, "issue")} queued.`];
}
