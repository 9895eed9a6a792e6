// How the watched repositories stood at their last pass. It asks nothing of a forge.

import { type NotedClosing, notedClosingIn, watchFolders } from "../converge/forge/watched.ts";
import type { Proof } from "../converge/options.ts";
import { isoTime } from "../records/runs.ts";
import { isAlive } from "../system/processes.ts";
import { saysSpent, spentOn, sum } from "./budget.ts";
import type { State } from "./facts.ts";
import { keptIn } from "./kept.ts";
import { NOTHING, type Spend } from "./memo.ts";
import { recordIn } from "./record.ts";

export interface WatchedIssue {
  number: number;
  title: string;
  url: string;
  state: State;
  /** What it waits for, or what a person can do. */
  detail: string;
  /** It is paused, and its own budget or the day's is why. */
  isOverBudget?: true;
  /** When it came into this state. ISO 8601, as are all times here. */
  since: string;
  pull?: { number: number; url: string };
  proof?: Proof;
  /** The commit that was proven. */
  commit?: string;
  question?: string;
  /** Set once the watcher has seen that a person closed it in Smithers. */
  closing?: NotedClosing;
  /** The ids of its runs in this store, oldest first. */
  runs: string[];
  spent: Spend;
}

export interface WatchedRepository {
  repository: string;
  label: string;
  cwd: string;
  /** The process that watches it, if one does. */
  pid?: number;
  /** The gateway keeps a watcher on it. */
  kept: boolean;
  lookedAt?: string;
  /** What went wrong in the last pass, if anything did. */
  error?: string;
  spentToday: Spend;
  issues: WatchedIssue[];
}

export function reportOn(folder: string): WatchedRepository | undefined {
  const record = recordIn(folder);
  if (!record) return undefined;
  const { url, label, cwd, watcher, lookedAt, error } = record;
  const entries = Object.values(record.issues);
  return {
    repository: url,
    label,
    cwd,
    pid: watcher && isAlive(watcher) ? watcher.pid : undefined,
    kept: keptIn(folder) !== undefined,
    lookedAt: isoTime(lookedAt),
    error,
    spentToday: sum(entries.flatMap(({ memo }) => (memo ? spentOn(memo, Date.now()) : []))),
    issues: entries.map(({ memo, frozen: _, isUnposted: __, since, ...entry }) => ({
      ...entry,
      isOverBudget: (entry.state === "paused" && saysSpent(entry.detail)) || undefined,
      since: isoTime(since),
      proof: memo?.proven?.proof,
      commit: memo?.proven?.head,
      closing: notedClosingIn({ state: entry.state, memo }),
      spent: memo?.spent ?? NOTHING,
    })),
  };
}

export const watchedRepositories = () => watchFolders().flatMap((folder) => reportOn(folder) ?? []);
