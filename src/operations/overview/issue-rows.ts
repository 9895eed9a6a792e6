// One row for each issue, from all the runs that have worked on it.
import type { IssueSummary } from "../../converge/report/summary.ts";
import { isoTime } from "../../records/runs.ts";
import type { Fate, OpenChange } from "./by-hand.ts";
import type { Reading } from "./readings.ts";
import { addCosts, costOf, haltOf, isUnderWay, type Standing, speaksForIssues } from "./run-rows.ts";
import type { Cost, OverviewRow } from "./types.ts";

/** An issue in one run. */
export interface Attempted {
  issue: IssueSummary;
  reading: Reading;
}

/** The run that speaks for an issue, and what all its runs add up to. */
export interface Followed extends Attempted {
  key: string;
  at: number;
  cost: Cost;
  /** Oldest first. */
  all: Attempted[];
}

/** `readings` are oldest first. */
export function followIssues(readings: readonly Reading[]): Followed[] {
  const all = readings.flatMap((reading) => reading.issues.map((issue) => ({ issue, reading })));
  const groups = new Map<string, Attempted[]>();
  for (const each of all) {
    const { identity, source } = each.issue;
    const key = source ? identity : `${each.reading.run.cwd}#${identity}`;
    groups.get(key)?.push(each) ?? groups.set(key, [each]);
  }
  return [...groups].map(([key, group]) => {
    const latest = group.reduce((best, each) => (outranks(best, each) ? best : each));
    // The same words may be given again once their change has landed, and are then a new piece of work.
    const isEarlierWork = ({ issue }: Attempted) => issue.state === "merged" && !latest.issue.provenIn;
    const own = group.slice(group.slice(0, group.indexOf(latest)).findLastIndex(isEarlierWork) + 1);
    // A run that finds an issue merged has not merged it.
    const isRecalled = latest.issue.state === "merged" && latest.issue.activeAt === undefined;
    const at = isRecalled ? Math.max(0, ...group.map(({ issue }) => issue.activeAt ?? 0)) : timeOf(latest);
    return { ...latest, key, at, all: group, cost: addCosts(own.map(({ issue }) => costOf(issue))) };
  });
}

function timeOf({ issue, reading: { run } }: Attempted): number {
  const actedAt = issue.closed?.at ?? issue.merge?.at ?? run.createdAt;
  return Math.max(issue.activeAt ?? 0, Date.parse(actedAt));
}

const isCalledOff = ({ issue, reading }: Attempted) => reading.run.status === "cancelled" && isUnderWay(issue);

/** Work that is going on comes first, and a run that was called off hides nothing. Otherwise the later word counts. */
function outranks(one: Attempted, other: Attempted): boolean {
  const rankOf = (each: Attempted) => (isCalledOff(each) ? 0 : isUnderWay(each.issue) && !haltOf(each.reading) ? 2 : 1);
  return (rankOf(one) - rankOf(other) || timeOf(one) - timeOf(other)) > 0;
}

/** The change that a person may since have merged or thrown away. */
export function changeOf({ issue, reading: { run } }: Attempted): OpenChange | undefined {
  const { state, base, commit, branch, into, isShared } = issue;
  if (!commit || !branch || commit === base || !["proven", "failed", "stopped"].includes(state)) return;
  if (issue.standing.kind === "landing") return undefined;
  // Only a proven change is settled by the loss of its branch, and not one that lives on elsewhere.
  const isOwn = state === "proven" && !issue.pull?.sent && !isShared && !run.temporal;
  return { base, commit, into, after: Date.parse(run.createdAt), branch: isOwn ? branch : undefined };
}

export const mergedByHand = (into: string): Standing => ({
  cause: "merged",
  reason: `Merged into ${into}, outside Smithers.`,
  actions: [],
});

/** `others` are the issues that its run speaks for. */
export function rowOfIssue(followed: Followed, others: IssueSummary[], fate: Fate | undefined): OverviewRow {
  const { key, issue, reading, cost } = followed;
  const { id, title, source, proof, pull } = issue;
  return {
    key,
    title,
    repository: reading.run.cwd,
    at: isoTime(Math.max(followed.at, fate?.kind === "merged" ? fate.at : 0)),
    runId: reading.run.runId,
    issue: id,
    source,
    proof,
    pull: pull?.number && pull.url ? { number: pull.number, url: pull.url } : undefined,
    cost,
    ...(fate?.kind === "merged"
      ? mergedByHand(fate.into)
      : fate
        ? { cause: "gone", reason: `Its branch ${issue.branch} is gone.`, actions: [] }
        : standingOf(followed, others)),
  };
}

function standingOf(attempted: Attempted, others: IssueSummary[]): Standing {
  const { issue, reading } = attempted;
  const { kind, detail } = issue.standing;
  const actions = issue.actions.filter((action) => action === "retry" || action === "close");
  const resting = (cause: Standing["cause"], reason = detail): Standing => ({ cause, reason, actions: [] });
  const isCancelled = reading.run.status === "cancelled";
  const halt = haltOf(reading);

  if (issue.pull?.state === "merged") return resting("merged", "Its pull request is merged.");
  if (issue.pull?.state === "closed") return resting("closed", "Its pull request is closed.");
  const isPlainlyReady = kind === "ready" && !issue.merge && !issue.behind && issue.pull?.sent !== false;
  if (isPlainlyReady) return { ...resting(kind, ""), branch: issue.pull?.branch ?? issue.branch ?? undefined };
  if (kind === "merged" || kind === "closed" || kind === "ready") return resting(kind);
  if (kind === "verified") return resting("finished");
  if (kind === "not-merged") return { cause: kind, reason: detail, actions };
  if (isCancelled) return resting("closed", "Its run was cancelled.");
  if (kind === "asking") return { cause: "question", reason: issue.question ?? detail, actions };
  if (kind === "failed") return { cause: kind, reason: detail, actions };
  if (kind === "blocked") {
    // It is the failure further up that needs the person, for as long as that is open.
    const isOpen = ({ id, state }: IssueSummary) => issue.waitsFor?.includes(id) && state !== "closed";
    return others.some(isOpen) ? resting("queued") : { cause: "failed", reason: detail, actions };
  }
  if (halt && speaksForIssues(reading, others)) return resting("queued", "It waits for its run to go on.");
  if (halt) return halt.cause === "failed" ? { ...halt, actions } : halt;
  if (kind === "stopped") return { cause: "failed", reason: detail, actions };
  if (kind === "queued" || issue.waitsFor) return resting("queued");
  return resting(kind === "waiting" ? kind : "working");
}
