// What a watcher has made of one of its runs. `watch/` writes these records, and this reads the little that a run needs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { smithersHome } from "../../system/home.ts";
import { parseJson } from "../../system/parse-json.ts";
import { namesIn } from "../../system/paths.ts";
import type { IssueResult } from "../report/result.ts";

export const WATCH_RECORD = "record.json";

/** The folder of each repository that has been watched. */
export function watchFolders(): string[] {
  const all = join(smithersHome(), "watch");
  return namesIn(all).map((name) => join(all, name));
}

const memoSchema = z.object({
  branch: z.string().optional(),
  step: z.int().optional(),
  work: z.unknown().optional(),
  proven: z.object({ head: z.string() }).optional(),
  closed: z.object({ at: z.number(), step: z.int().optional() }).optional(),
});
const entrySchema = z.object({
  url: z.string(),
  state: z.string(),
  detail: z.string(),
  runs: z.array(z.string()),
  pull: z.object({ number: z.int(), url: z.string() }).optional(),
  memo: memoSchema.optional(),
});
type Entry = z.infer<typeof entrySchema>;
const recordSchema = z.object({ target: z.string().optional(), issues: z.record(z.string(), entrySchema) });

export interface NotedClosing {
  /** ISO 8601. */
  at: string;
  /** Nothing on the forge has taken the issue up again since. */
  holds: boolean;
}

export interface WatchedRun extends Pick<Entry, "state" | "detail"> {
  /** Of the forge's issue. */
  url: string;
  /** The watcher is still waiting for this run. */
  isAtWork: boolean;
  /** It is waiting for a run: this one, or a later one. */
  isBusy: boolean;
  /** The pull request that it has taken the issue on to since, and its branches. */
  pull?: { number: number; url: string };
  branch?: string;
  target?: string;
  /** The commit of it that is proven. */
  head?: string;
  closing?: NotedClosing;
}

/** Undefined unless a watcher on this machine has started the run. */
export function watchedRun(runId: string): WatchedRun | undefined {
  const files = watchFolders().map((folder) => join(folder, WATCH_RECORD));
  for (const file of files.filter(existsSync)) {
    const { target, issues = {} } = recordSchema.safeParse(parseJson(readFileSync(file, "utf8"))).data ?? {};
    const entry = Object.values(issues).find(({ runs }) => runs.includes(runId));
    if (!entry) continue;
    const { runs, pull, memo, ...said } = entry;
    const isBusy = !!memo?.work;
    const isAtWork = isBusy && runs.at(-1) === runId;
    const published = isAtWork ? {} : { pull, branch: memo?.branch, head: isBusy ? undefined : memo?.proven?.head };
    return { ...said, ...published, isAtWork, isBusy, target, closing: notedClosingIn(entry) };
  }
  return undefined;
}

export function notedClosingIn({ state, memo }: Pick<Entry, "state" | "memo">): NotedClosing | undefined {
  const { closed, step } = memo ?? {};
  return closed && { at: new Date(closed.at).toISOString(), holds: state === "stopped" && closed.step === step };
}

/** Its run goes on saying that it is closed, also after a label or a comment has taken it up again. */
export function isStillClosed({ closed }: Pick<IssueResult, "closed">, noted: NotedClosing | undefined): boolean {
  return !!closed && (!noted || noted.holds || Date.parse(closed.at ?? "") > Date.parse(noted.at));
}

/** What a watcher's issue waits for when a person has got ahead of the watcher. */
export const NEXT_PASS = {
  proven: "It is proven. The watcher takes it to the forge on its next pass.",
  reopened: "It was reopened. The watcher goes on with it on its next pass.",
};
