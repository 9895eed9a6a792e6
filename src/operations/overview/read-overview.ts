// Puts the overview together from the runs, the watchers and what git says of their changes.
import type { IssueSummary } from "../../converge/report/summary.ts";
import { isoTime } from "../../records/runs.ts";
import type { Runs } from "../../runs/runs.ts";
import { startOf } from "../../system/clip.ts";
import { watchedRepositories } from "../../watch/report.ts";
import { type Fate, fatesIn, type OpenChange } from "./by-hand.ts";
import { changeOf, type Followed, followIssues, rowOfIssue } from "./issue-rows.ts";
import { type Reading, readRuns, unlessRemoved } from "./readings.ts";
import { addCosts, rowOfRun } from "./run-rows.ts";
import type { Overview, OverviewRow, Section } from "./types.ts";
import { noticesOn, rowOfWatched } from "./watched-rows.ts";
import { CAUSES, isNews } from "./wording.ts";

const LONGEST_REASON = 2_000;
const ORDER = Object.keys(CAUSES);

export async function readOverview(runs: Runs, sinceMs: number): Promise<Overview> {
  const since = isoTime(sinceMs);
  const readings = await readRuns(runs);
  // A watcher's runs are in this user's own store.
  const repositories = runs.temporal ? [] : watchedRepositories();
  const followed = new Map(followIssues(readings).map((each) => [each.key, each]));
  const fates = await fatesOf([...followed.values()]);
  const rows = new Map<string, OverviewRow>();

  const watchersRuns = new Set<string>();
  for (const repository of repositories.toSorted((a, b) => (a.lookedAt ?? "").localeCompare(b.lookedAt ?? ""))) {
    for (const watched of repository.issues) {
      const own = followed.get(watched.url);
      const isTakenOver = watched.state === "stopped" && own && !watched.runs.includes(own.reading.run.runId);
      for (const runId of watched.runs) watchersRuns.add(runId);
      if (watched.state === "ignored" || isTakenOver) continue;
      rows.set(watched.url, rowOfWatched(repository, watched, own, own && fates.get(own)));
    }
  }

  const unwatched = [...followed.values()].filter(({ key }) => !rows.has(key));
  const shown = new Map<Reading, IssueSummary[]>(readings.map((reading) => [reading, []]));
  for (const each of unwatched) if (!fates.get(each)) shown.get(each.reading)?.push(each.issue);
  for (const each of unwatched) rows.set(each.key, rowOfIssue(each, shown.get(each.reading) ?? [], fates.get(each)));
  for (const [reading, issues] of shown) {
    const row = !watchersRuns.has(reading.run.runId) && (await unlessRemoved(rowOfRun(reading, issues, since)));
    if (row) rows.set(row.key, row);
  }

  const sections: Record<Section, OverviewRow[]> = {
    needsYou: [],
    ready: [],
    merged: [],
    working: [],
    queued: [],
    ended: [],
  };
  for (const row of [...rows.values()].sort(inOrder)) {
    const { section } = CAUSES[row.cause];
    if (isNews(section) && row.at <= since) continue;
    sections[section].push({ ...row, reason: startOf(row.reason, LONGEST_REASON) });
  }
  const cost = addCosts(Object.values(sections).flatMap((each) => each.map((row) => row.cost)));
  const isEmpty = readings.length + repositories.length === 0;
  return { since, ...sections, cost, notices: repositories.flatMap(noticesOn), isEmpty };
}

/** Rows of work that is going on keep their places. In any other section the newest come first. */
function inOrder(a: OverviewRow, b: OverviewRow): number {
  const isSteady = CAUSES[a.cause].section === "working" || a.cause === "queued";
  return ORDER.indexOf(a.cause) - ORDER.indexOf(b.cause) || (isSteady ? 0 : Date.parse(b.at) - Date.parse(a.at));
}

async function fatesOf(all: Followed[]): Promise<Map<Followed, Fate | undefined>> {
  const byFolder = new Map<string, Map<Followed, OpenChange>>();
  for (const each of all) {
    const [change, { cwd }] = [changeOf(each), each.reading.run];
    if (change) byFolder.set(cwd, (byFolder.get(cwd) ?? new Map()).set(each, change));
  }
  const fates = [...byFolder].map(async ([cwd, changes]) => {
    const found = await fatesIn(cwd, [...changes.values()]);
    return [...changes.keys()].map((each, at) => [each, found[at]] as const);
  });
  return new Map((await Promise.all(fates)).flat());
}
