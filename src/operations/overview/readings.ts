// What the overview needs to know of each run. A run that is at rest is read once, until it changes.
import { setImmediate as letOthersRun } from "node:timers/promises";
import { type IssueSummary, summariesOf } from "../../converge/report/summary.ts";
import { hasEnded } from "../../records/runs.ts";
import type { RunOverview } from "../../runs/overview.ts";
import type { Runs } from "../../runs/runs.ts";
import type { Status } from "../../runs/status.ts";
import type { Blocker } from "../../runs/why.ts";
import { SmithersError } from "../../system/errors.ts";

export interface Reading {
  run: RunOverview;
  issues: IssueSummary[];
  /** Read only once a row is to be made of the run itself. */
  status(): Promise<Status>;
  /** Of a run that has not ended: what holds it up, and whether it would never go on by itself. */
  blockers: Blocker[];
  isAbandoned: boolean;
}

/** A gateway whose page nobody opens should stay small. */
const MOST_AHEAD = 250;

const remembered = new WeakMap<Runs, Promise<Map<string, Reading> | undefined>>();

/** Oldest first. Callers take turns, so that windows which open together do not each read every run. */
export async function readRuns(runs: Runs, list = () => runs.list()): Promise<Reading[]> {
  const before = remembered.get(runs);
  const readings = Promise.resolve(before).then(async (known) => readAll(runs, await list(), known));
  remembered.set(
    runs,
    readings.catch(() => before),
  );
  return [...(await readings).values()];
}

/** Reads the runs that ended last before anybody asks, so that the first page opens at once, or says why it cannot. */
export async function readAhead(runs: Runs): Promise<void> {
  async function newest() {
    const { all, overview } = await runs.index();
    const ended = all.filter(({ status }) => hasEnded(status));
    return ended.slice(0, MOST_AHEAD).flatMap(({ runId }) => overview(runId) ?? []);
  }
  await readRuns(runs, newest).catch(() => {});
}

async function readAll(runs: Runs, newestFirst: RunOverview[], before?: Map<string, Reading>) {
  const readings = new Map<string, Reading>();
  for (const run of newestFirst.reverse()) {
    const reading = await unlessRemoved(read(runs, run, before?.get(run.runId)));
    if (reading) readings.set(run.runId, reading);
  }
  return readings;
}

export const unlessRemoved = <T>(work: Promise<T>) =>
  work.catch((error) => (SmithersError.is(error, "RUN_NOT_FOUND") ? undefined : Promise.reject(error)));

/** An owner's commits leave `updatedAt` alone, and so do a worker's. */
const isAtRest = ({ status, pid, temporal }: RunOverview) => pid === undefined && (!temporal || hasEnded(status));

async function read(runs: Runs, run: RunOverview, before: Reading | undefined): Promise<Reading> {
  const { runId } = run;
  const isSame = before && [run, before.run].every(isAtRest) && before.run.updatedAt === run.updatedAt;
  if (isSame && hasEnded(run.status) && before.run.status === run.status) return before;
  await letOthersRun();
  const issues = isSame && before.run.status === run.status ? before.issues : await summariesOf(runs, runId);
  const { blockers } = hasEnded(run.status) ? { blockers: [] } : await runs.explain(runId);
  const isAbandoned =
    blockers.some(({ kind, nodeId }) => kind === "no-worker" && nodeId === null) ||
    (blockers.some(({ kind }) => kind === "no-owner") && (await runs.waking(runId))?.by !== "gateway");
  let status: Promise<Status> | undefined;
  return { run, issues, blockers, isAbandoned, status: () => (status ??= runs.status(runId)) };
}
