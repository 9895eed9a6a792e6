// The row of a run itself: an ordinary workflow's, or that of a convergence which is held up as a whole.
import { CONVERGE_KIND } from "../../converge/job.ts";
import type { IssueSummary } from "../../converge/report/summary.ts";
import { hasEnded } from "../../records/runs.ts";
import { counted } from "../../system/wording.ts";
import type { Reading } from "./readings.ts";
import type { Cost, OverviewRow } from "./types.ts";

const MOST_REQUESTS = 5;

export type Standing = Pick<OverviewRow, "cause" | "reason" | "branch" | "actions" | "run" | "requests">;

const NO_COST: Cost = { usd: 0, atLeast: false };
export const addCosts = (costs: readonly Cost[]): Cost => ({
  usd: costs.reduce((sum, { usd }) => sum + usd, 0),
  atLeast: costs.some(({ atLeast }) => atLeast),
});
export const costOf = ({ usage, partlyPriced }: IssueSummary): Cost => ({
  usd: usage.costUsd ?? 0,
  atLeast: partlyPriced,
});

export const isUnderWay = ({ state }: IssueSummary) => ["queued", "working", "waiting", "stopped"].includes(state);

/** Why nothing in the run goes on until a person acts, if that is so. */
export function haltOf({ run, blockers, isAbandoned }: Reading): Standing | undefined {
  const { runId, status, error, file } = run;
  const blocker = blockers.find(({ nodeId }) => nodeId === null);
  if (status === "failed") {
    return { cause: "failed", reason: error?.message ?? "It failed.", actions: file ? ["retry", "close"] : ["close"] };
  }
  if (!blocker || (status !== "paused" && !isAbandoned)) return undefined;
  const canResume = file !== undefined && blocker.kind !== "no-worker";
  return {
    cause: status !== "paused" ? "no-owner" : error?.code === "BUDGET_SPENT" ? "budget" : "paused",
    reason: blocker.reason,
    actions: canResume ? ["resume", "close"] : ["close"],
    run: { runId, status, error, file },
  };
}

/** `shown` are those of its issues that no other run has taken over, and no person has settled with git. */
export async function rowOfRun(reading: Reading, shown: IssueSummary[], since: string) {
  const { run, issues } = reading;
  const standing = await standingOf(reading, shown, since);
  if (!standing) return undefined;
  const { spent } = await reading.status();
  // Its issues have rows of their own, and the total must count nothing twice.
  const usd = Math.max(0, Number(((spent.costUsd ?? 0) - addCosts(issues.map(costOf)).usd).toFixed(6)));
  const isWhole = run.kind === CONVERGE_KIND && issues.length > 0;
  return {
    key: `run:${run.runId}`,
    title: isWhole ? `A run with ${counted(shown.filter(isUnderWay).length, "issue")} to go` : run.name,
    repository: run.cwd,
    at: hasEnded(run.status) || standing.actions.length > 0 ? run.updatedAt : run.createdAt,
    runId: run.runId,
    cost: isWhole ? NO_COST : { usd, atLeast: spent.partlyPriced },
    ...standing,
  } satisfies OverviewRow;
}

/** A run that is held up is one thing to deal with, however many issues wait in it. */
export const speaksForIssues = ({ run }: Reading, shown: IssueSummary[]) =>
  run.kind !== CONVERGE_KIND || shown.filter(isUnderWay).length > 1;

async function standingOf(reading: Reading, shown: IssueSummary[], since: string): Promise<Standing | undefined> {
  const { run, issues, blockers } = reading;
  const halt = haltOf(reading);
  if (run.kind === CONVERGE_KIND && issues.length > 0) return speaksForIssues(reading, shown) ? halt : undefined;

  const requests = blockers.flatMap(({ nodeId, ...blocker }) => {
    if (blocker.kind !== "waiting-approval" || nodeId === null || blocker.queued) return [];
    return issues.some(({ prefix }) => nodeId.startsWith(prefix)) ? [] : { ...blocker, nodeId };
  });
  const [first] = requests;
  if (first && (!halt || halt.cause === "no-owner")) {
    const cause = first.schema === undefined ? "approval" : "question";
    return { cause, reason: first.reason, actions: [], requests: requests.slice(0, MOST_REQUESTS) };
  }
  if (halt) return halt;
  if (hasEnded(run.status) && run.updatedAt <= since) return undefined;
  if (run.status === "waiting-approval") return undefined;
  const { verdict: reason } = await reading.status();
  if (hasEnded(run.status)) return { cause: run.status === "finished" ? "finished" : "closed", reason, actions: [] };
  return { cause: run.status === "running" ? "working" : "waiting", reason, actions: [] };
}
