import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { hasEnded, RUN_STATUSES } from "../records/runs.ts";
import type { BriefStatus, Runs } from "../runs/runs.ts";
import type { Approval, RunDetail, RunList } from "./api-types.ts";
import { iteration, nodeId, operation, plainJson, runId, scope, wholeNumber } from "./operation.ts";
import { readOverview } from "./overview/read-overview.ts";
import { leadingBlockers, RunViewer } from "./run-view.ts";

const POLL_MS = 250;

/** One task may wait for a person while others run. */
const mayAsk = ({ status }: BriefStatus) => status === "running" || status === "waiting-approval";

async function approvalsOf(runs: Runs, run: BriefStatus): Promise<Omit<Approval, "name">[]> {
  if (!mayAsk(run)) return [];
  const { runId } = run;
  return (await runs.explain(runId)).blockers.flatMap(({ nodeId, ...blocker }) => {
    if (blocker.kind !== "waiting-approval" || nodeId === null) return [];
    return { runId, nodeId, ...blocker, wants: blocker.schema === undefined ? "decision" : "answer" };
  });
}

async function detailOf(runs: Runs, id: string): Promise<RunDetail> {
  const status = await runs.status(id);
  if (status.status !== "finished") return status;
  return { ...status, output: plainJson((await runs.result(status.runId)).output) };
}

export const listRuns = operation(
  "Lists runs: those that need a person, then those that have not ended, then the rest.",
  {
    status: z.enum(RUN_STATUSES).optional(),
    limit: wholeNumber.max(10_000).default(100),
    offset: wholeNumber.default(0),
  },
  async ({ runs }, { status, limit, offset }): Promise<RunList> => {
    const { all, overview } = await runs.index();
    const groups: [string[], string[], string[]] = [[], [], []];
    // Whether a failure has been dealt with takes more to tell than its status.
    const isInDoubt = (run: BriefStatus) =>
      run.status === "failed" || (run.status === "running" && !runs.temporal && overview(run.runId)?.pid === undefined);
    const troubles = all.some(isInDoubt) ? (await readOverview(runs, Date.now())).needsYou : [];
    const troubled = new Set(troubles.map((row) => row.runId));
    for (const run of all) {
      if (status && run.status !== status) continue;
      const asks = run.status === "running" && (await approvalsOf(runs, run)).length > 0;
      const needsPerson =
        asks ||
        (troubled.has(run.runId) && isInDoubt(run)) ||
        run.status === "paused" ||
        run.status === "waiting-approval";
      groups[needsPerson ? 0 : hasEnded(run.status) ? 2 : 1].push(run.runId);
    }
    const ids = groups.flat();
    const rows = ids.slice(offset, offset + limit).flatMap((id, at) => {
      const run = overview(id);
      return run ? { needsPerson: offset + at < groups[0].length, ...run } : [];
    });
    return { runs: rows, total: ids.length };
  },
);

export const getRun = operation(
  "Says how a run stands, with its output once it has finished. It can first wait for the run to end or need a person.",
  {
    runId,
    waitSeconds: wholeNumber.max(600).default(0).describe("The longest to wait. Keep it under your tool timeout"),
  },
  async ({ runs }, { runId, waitSeconds }, signal): Promise<RunDetail> => {
    for (const giveUpAt = performance.now() + waitSeconds * 1_000; ; await sleep(POLL_MS, null, { signal })) {
      const run = await detailOf(runs, runId);
      if (hasEnded(run.status) || run.status === "paused" || performance.now() >= giveUpAt) return run;
      // The status alone would not do: it lags a reply by a moment.
      if ((await approvalsOf(runs, run)).length > 0) return run;
    }
  },
);

export const why = operation("Says what holds a run up, and what would help.", { runId }, async ({ runs }, args) => {
  const explanation = await runs.explain(args.runId);
  return { ...explanation, blockers: leadingBlockers(explanation.blockers) };
});

export const viewRun = operation("Lists a run's tasks and their attempts.", { runId }, ({ runs }, args) =>
  new RunViewer(runs, args.runId).view(),
);

export const getOutput = operation(
  "Gives one task's output.",
  { runId, nodeId, iteration, scope },
  async ({ runs }, { runId, nodeId, iteration, scope }) => ({
    output: plainJson(await runs.output(runId, nodeId, scope || iteration)),
  }),
);

export const listApprovals = operation("Lists the tasks of all runs that wait for a person.", {}, async ({ runs }) => {
  const { all, overview } = await runs.index();
  const approvals: Approval[] = [];
  for (const run of all.filter(mayAsk)) {
    const name = overview(run.runId)?.name;
    if (name !== undefined) for (const each of await approvalsOf(runs, run)) approvals.push({ name, ...each });
  }
  return { approvals };
});
