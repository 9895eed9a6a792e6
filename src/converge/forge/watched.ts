// What a watcher has made of one of its runs. `watch/` writes these records, and this reads the little that a run needs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { smithersHome } from "../../system/home.ts";
import { parseJson } from "../../system/parse-json.ts";
import { namesIn } from "../../system/paths.ts";
import type { IssueAction, IssueResult } from "../report/result.ts";
import { standingOf } from "../report/standing.ts";

export const WATCH_RECORD = "record.json";

/** The folder of each repository that has been watched. */
export function watchFolders(): string[] {
  const all = join(smithersHome(), "watch");
  return namesIn(all).map((name) => join(all, name));
}

const entrySchema = z.object({
  url: z.string(),
  state: z.string(),
  runs: z.array(z.string()),
  pull: z.object({ number: z.int(), url: z.string() }).optional(),
  memo: z.object({ work: z.unknown().optional(), proven: z.object({ head: z.string() }).optional() }).optional(),
});
const recordSchema = z.object({ issues: z.record(z.string(), entrySchema) });

export interface WatchedRun {
  /** Of the forge's issue. */
  url: string;
  /** The watcher is still waiting for this run. */
  isAtWork: boolean;
  /** The pull request that it has taken the issue on to since. */
  pull?: { number: number; url: string };
  /** The commit of it that is proven. */
  head?: string;
  isMerged: boolean;
}

/** Undefined unless a watcher on this machine has started the run. */
export function watchedRun(runId: string): WatchedRun | undefined {
  const files = watchFolders().map((folder) => join(folder, WATCH_RECORD));
  const records = files
    .filter(existsSync)
    .map((file) => recordSchema.safeParse(parseJson(readFileSync(file, "utf8"))).data);
  const entry = records
    .flatMap((record) => Object.values(record?.issues ?? {}))
    .find(({ runs }) => runs.includes(runId));
  if (!entry) return undefined;
  const { url, state, runs, pull, memo } = entry;
  const isAtWork = !!memo?.work && runs.at(-1) === runId;
  const head = memo?.work ? undefined : memo?.proven?.head;
  return { url, isAtWork, pull: isAtWork ? undefined : pull, head, isMerged: state === "merged" };
}

/** The run itself knows of no pull request and no target: it is the watcher that proposes and merges. */
export function asWatched(issue: IssueResult, { isAtWork, pull, head, isMerged }: WatchedRun): IssueResult {
  const allowed: IssueAction[] = isAtWork ? ["answer", "revise"] : ["close"];
  const actions = issue.actions.filter((action) => allowed.includes(action));
  if (pull && issue.state === "proven" && head === issue.commit) actions.unshift("merge");
  const own = { ...issue, target: undefined, actions };
  if (!pull || (issue.state !== "proven" && issue.state !== "merged")) return own;
  const into = issue.merge?.into ?? "its target on the forge";
  const merged = isMerged || issue.state === "merged";
  const facts: IssueResult = {
    ...own,
    pull: { ...pull, target: into, state: merged ? "merged" : "open", sent: true },
    ...(merged && { state: "merged", merge: { ...issue.merge, into, merged }, actions: [] }),
  };
  return { ...facts, standing: standingOf(facts, true) };
}
