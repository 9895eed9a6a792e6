// The gateway's own work, which goes on until its signal aborts.
import { setTimeout as sleep } from "node:timers/promises";
import type { RunWatcher } from "../runs/local/run-watcher.ts";
import type { Runs } from "../runs/runs.ts";
import { messageOf } from "../system/errors.ts";
import type { DailyDigest } from "./digest.ts";
import { KeptWatchers } from "./kept-watchers.ts";
import type { Notifier } from "./notifier.ts";

const SWEEP_MS = 250;
const NOTIFY_MS = 500;
const KEPT_MS = 1_000;
const TEMPORAL_POLL_MS = 2_000;

export interface Watch {
  signal: AbortSignal;
  log(text: string): void;
}

/** A pause is short, and is followed by a look at the wall clock: a long timer would miss a machine's sleep. */
async function repeat(pauseMs: number, { signal, log }: Watch, work: () => unknown): Promise<void> {
  for (let lastFault = ""; !signal.aborted; await sleep(pauseMs, null, { signal }).catch(() => {})) {
    try {
      await work();
      lastFault = "";
    } catch (error) {
      if (!signal.aborted && messageOf(error) !== lastFault) log(messageOf(error));
      lastFault = messageOf(error);
    }
  }
}

export function watchLocal(watcher: RunWatcher, notifier: Notifier | undefined, watch: Watch): Promise<void> {
  return repeat(SWEEP_MS, watch, () =>
    watcher.look((run, updatedAt) => {
      if (notifier && (run.status === "running" || updatedAt >= notifier.since)) notifier.note(run);
    }),
  );
}

export async function watchRepositories(watch: Watch): Promise<void> {
  const watchers = new KeptWatchers(watch.log);
  await repeat(KEPT_MS, watch, () => watchers.look());
  await watchers.close();
}

/** Temporal wakes its own runs, so there is only notifying to do. */
export function watchTemporal(runs: Runs, notifier: Notifier, watch: Watch): Promise<void> {
  const known = new Map<string, { stamp: string; seq: number }>();
  return repeat(TEMPORAL_POLL_MS, watch, async () => {
    for (const { runId: id, name, status, updatedAt } of await runs.list()) {
      const mark = known.get(id) ?? { stamp: "", seq: 0 };
      const stamp = `${status} ${updatedAt}`;
      if (mark.stamp === stamp) continue;
      known.set(id, Object.assign(mark, { stamp }));
      const bookmark = { read: () => mark.seq, save: (seq: number) => void Object.assign(mark, { seq }) };
      notifier.note({ id, name, status, bookmark });
    }
  });
}

export const keepNotifying = (notifier: Notifier, watch: Watch) => repeat(NOTIFY_MS, watch, () => notifier.send());

export const sendDigests = (digests: DailyDigest, notifier: Notifier, watch: Watch) =>
  repeat(NOTIFY_MS, watch, async () => {
    const digest = await digests.take();
    if (digest) await notifier.deliver(digest);
  });
