// Watches a repository: a pass, and then a pause until a run, the clock or the forge gives reason for another.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SETTINGS_FILE } from "../converge/plan/settings.ts";
import { Repository } from "../converge/repository.ts";
import type { ForgeIssue } from "../forge/forge.ts";
import { openForge } from "../forge/open.ts";
import { dropTokensFromEnvironment } from "../forge/token-variables.ts";
import { withRuns } from "../runs/open.ts";
import type { Runs } from "../runs/runs.ts";
import { messageOf, SmithersError } from "../system/errors.ts";
import { withLock } from "../system/folder-lock.ts";
import { redact } from "../system/secrets.ts";
import { thisProcess } from "./claim.ts";
import { Memory, type Watcher } from "./context.ts";
import type { WatchOptions } from "./options.ts";
import { makePass, type Outcome, tipOf } from "./pass.ts";
import { folderOf, openRecord, saveRecord, type Watched } from "./record.ts";

const POLL_MS = 100;
const LEAST_PAUSE_MS = 25;
/** While tokens are being spent, one request this often finds an issue that has been closed or has lost its label. */
const GLANCE_MS = 5_000;
/** With `once`, the longest that it waits for the clock or the forge, with nothing at work. */
const PATIENCE_MS = 60_000;
/** A pass asks several things of each issue, and a forge also limits how many requests come in a minute. */
const ISSUES_PER_INTERVAL = 30;
const LONGEST_PAUSE_MS = 15 * 60_000;

export interface Watching {
  /** Ends as soon as nothing more can be done now. */
  once: boolean;
  /** With the reason `PAUSE`, the runs that this watcher set going are paused. Otherwise they go on. */
  signal: AbortSignal;
  log(text: string): void;
}

export const PAUSE = Symbol("pause");

/** Refuses a wrong token or an unknown forge. From then on, the token is no longer in this process's environment. */
export async function connect({ cwd, label, forge: kind }: WatchOptions, { signal, log }: Omit<Watching, "once">) {
  const forge = await openForge({ cwd, kind, signal, onWait: log });
  dropTokensFromEnvironment();
  return { forge, watched: { url: forge.url, label, cwd } satisfies Watched };
}

/** Gives what kept the last pass from a step. */
export async function watch(
  options: WatchOptions,
  watching: Watching,
): Promise<{ watched: Watched; errors: unknown[] }> {
  const { signal, log } = watching;
  const { forge, watched } = await connect(options, watching);
  log(`Watching the issues of ${forge.url} with the label "${options.label}", as ${forge.me.login}.`);
  const repository = await Repository.open(options.cwd, { key: "watch" });
  const withStore = async (runs: Runs) => {
    const watcher = { forge, runs, repository, options, memory: new Memory(), signal, log };
    try {
      await warnOfSettings(watcher);
      return { watched, errors: await keepWatching(watcher, watched, watching.once) };
    } catch (error) {
      if (signal.aborted) return { watched, errors: [] };
      throw error;
    } finally {
      if (signal.reason === PAUSE) await pauseRuns(watcher);
      await repository.close();
    }
  };
  // A run that has to wait gives up its process, and with it its slot.
  return withRuns(undefined, withStore, { prepare: (job) => ({ ...job, waitPolicy: "none" }) });
}

async function warnOfSettings(watcher: Watcher): Promise<void> {
  const { repository, forge, options, log } = watcher;
  const here = await repository.ask(["hash-object", SETTINGS_FILE], options.cwd);
  // The first pass will say why the forge cannot be read.
  const tip = here && (await tipOf(watcher).catch(() => undefined));
  if (!tip || here === (await repository.ask(["rev-parse", `${tip}:./${SETTINGS_FILE}`], options.cwd))) return;
  log(`Your ${SETTINGS_FILE} is not the one on ${forge.defaultBranch}, and is not used. Push it there, or give flags.`);
}

async function keepWatching(watcher: Watcher, watched: Watched, once: boolean): Promise<unknown[]> {
  const { options, signal, log } = watcher;
  // Each pass that gets nowhere doubles the least pause, so that nothing is retried in a tight loop.
  for (let fruitless = 0, faults = 0, lastBusy = Date.now(); ; ) {
    try {
      const outcome = await lockedPass(watcher, watched);
      const { hasChanged, atWork, errors } = outcome;
      const now = Date.now();
      faults = 0;
      fruitless = hasChanged ? 0 : fruitless + 1;
      if (hasChanged || atWork.length > 0) lastBusy = now;
      const intervalMs = options.intervalMs * Math.max(1, outcome.issues.length / ISSUES_PER_INTERVAL);
      const least = now + Math.min(LEAST_PAUSE_MS * 2 ** fruitless, intervalMs);
      // While runs are at work, the end of one or the interval brings the next pass soon enough.
      const dueAt = Math.max(hasChanged && atWork.length === 0 ? now : outcome.againAt, least);
      if (once && atWork.length === 0 && dueAt > lastBusy + PATIENCE_MS + options.ciQuietMs) return errors;
      await pause(watcher, outcome, Math.min(dueAt, now + intervalMs));
    } catch (error) {
      if (once || signal.aborted) throw error;
      const retryAt = (SmithersError.is(error) && Number(error.details.retryAtMs)) || 0;
      log(messageOf(error));
      const wait = Math.max(retryAt - Date.now(), Math.min(options.intervalMs * 2 ** faults++, LONGEST_PAUSE_MS));
      await sleep(wait, undefined, { signal });
    }
  }
}

/** Watchers that share a store take turns. */
function lockedPass(watcher: Watcher, watched: Watched): Promise<Outcome> {
  return withLock(join(folderOf(watched), "lock"), { abortSignal: watcher.signal }, async () => {
    const record = { ...openRecord(watched), watcher: thisProcess(), target: watcher.forge.defaultBranch };
    try {
      const outcome = await makePass(watcher, record);
      const [error] = outcome.errors;
      Object.assign(record, { lookedAt: Date.now(), error: error && redact(messageOf(error)) });
      return outcome;
    } catch (error) {
      if (!watcher.signal.aborted) record.error = redact(messageOf(error));
      throw error;
    } finally {
      saveRecord(record);
    }
  });
}

async function pause({ runs, forge, options, signal }: Watcher, { atWork, issues }: Outcome, until: number) {
  const numbers = (list: ForgeIssue[]) => list.map(({ number }) => number).join();
  // A pause is short, and is followed by a look at the wall clock: a long timer would miss a machine's sleep.
  for (let now = Date.now(), glancedAt = now; now < until; now = Date.now()) {
    await sleep(Math.min(POLL_MS, until - now), undefined, { signal });
    if (atWork.length === 0) continue;
    const { overview } = await runs.index();
    if (atWork.some((id) => overview(id)?.pid === undefined)) return;
    if (Date.now() - glancedAt < GLANCE_MS) continue;
    glancedAt = Date.now();
    const latest = await forge.issues(options.label).catch(() => issues);
    if (numbers(latest) !== numbers(issues)) return;
  }
}

async function pauseRuns({ runs, memory, log }: Watcher): Promise<void> {
  const { overview } = await runs.index();
  for (const id of memory.launched.keys()) {
    const pid = overview(id)?.pid;
    if (pid === undefined) continue;
    process.kill(pid, "SIGINT");
    log(`Run ${id} is paused. The next watcher goes on with it.`);
  }
}
