// What the parts of a pass work with.
import type { Repository } from "../converge/repository.ts";
import type { Forge } from "../forge/forge.ts";
import type { Runs } from "../runs/runs.ts";
import type { WatchOptions } from "./options.ts";
import type { WatchRecord } from "./record.ts";

export interface Watcher {
  forge: Forge;
  runs: Runs;
  repository: Repository;
  options: WatchOptions;
  memory: Memory;
  signal: AbortSignal;
  log(text: string): void;
}

/** What only saves time or requests, and so may be lost with the process. */
export class Memory {
  /** When each run was last given a process. */
  readonly launched = new Map<string, number>();
  /** The rest are by the number. */
  readonly ciSeen = new Map<number, { jobs: string; since: number }>();
  readonly joins = new Map<number, { of: string; conflicts: boolean; isUpToDate: boolean }>();
  readonly mergeTries = new Map<number, { stamp: string; at: number }>();
  readonly setbacks = new Map<number, { of: string; count: number; until: number; error: unknown }>();
  hasSeenClosed = false;
}

export interface Pass extends Watcher {
  record: WatchRecord;
  /** Of the target branch, as last fetched. */
  tip: string;
}

/** The forge is not as a step expected: a person or another watcher has been quicker. The next pass will see how. */
export class Overtaken extends Error {}
