import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "./errors.ts";
import { identify, isAlive, type ProcessIdentity, stopProcesses } from "./processes.ts";
import type { Supervision } from "./supervise.ts";

// A lock is a folder of empty files, named after its holder and the holder's children. It is taken by renaming a folder
// onto it, which succeeds only while it is empty or absent. It is broken by deleting the dead holder's own files, so two
// processes that break it at once cannot remove a third's fresh claim.

const POLL_MS = 25;

interface Claim extends ProcessIdentity {
  role: string;
  file: string;
}

/** The end of this process's queue for each lock. Only the head of a queue polls. */
const queues = new Map<string, Promise<unknown>>();

/**
 * Runs `work` while no other call on this machine holds `lock`. Children started under the supervision that `work` is
 * given are stopped by whoever takes the lock over after a crash, so that they cannot work on beside the new holder.
 */
export async function withLock<T>(
  lock: string,
  outer: Supervision,
  work: (held: Supervision) => Promise<T>,
): Promise<T> {
  const ahead = queues.get(lock);
  const done = new AbortController();
  const end: Promise<void> = Promise.all([ahead, aborted(done.signal)]).then(() => {
    if (queues.get(lock) === end) queues.delete(lock);
  });
  queues.set(lock, end);
  try {
    await Promise.race([ahead, aborted(outer.abortSignal, done.signal)]);
    await take(lock, outer.abortSignal);
    try {
      return await work({
        ...outer,
        onProcess(report) {
          if (report.phase === "started") addClaim(lock, "child", report.pid);
          outer.onProcess?.(report);
        },
      });
    } finally {
      release(claimsOn(lock));
    }
  } finally {
    done.abort();
  }
}

/** Whether the holder of `lock`, or a child that it left behind, is still running. */
export function isLocked(lock: string): boolean {
  return claimsOn(lock).some(isAlive);
}

async function take(lock: string, signal?: AbortSignal): Promise<void> {
  for (;;) {
    signal?.throwIfAborted();
    const claims = claimsOn(lock);
    if (claims.some((claim) => claim.role === "holder" && isAlive(claim))) {
      await sleep(POLL_MS);
    } else if (claims.length > 0) {
      await stopProcesses({ pids: claims.filter(isAlive).map(({ pid }) => pid) });
      release(claims);
    } else if (tryTake(lock)) return;
  }
}

function tryTake(lock: string): boolean {
  const offer = `${lock}-${randomUUID()}`;
  mkdirSync(offer);
  try {
    addClaim(offer, "holder", process.pid);
    renameSync(offer, lock);
    return true;
  } catch (error) {
    rmSync(offer, { recursive: true });
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

function addClaim(lock: string, role: "holder" | "child", pid: number): void {
  const started = identify(pid)?.started;
  if (started) writeFileSync(join(lock, new URLSearchParams({ role, pid: String(pid), started }).toString()), "");
}

function claimsOn(lock: string): Claim[] {
  try {
    return readdirSync(lock).map((name) => {
      const { role = "", pid, started = "" } = Object.fromEntries(new URLSearchParams(name));
      return { role, pid: Number(pid), started, file: join(lock, name) };
    });
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** The holder's claim goes last: without it, others would start to clear the lock. */
function release(claims: Claim[]): void {
  const last = (claim: Claim) => Number(claim.role === "holder");
  for (const { file } of claims.sort((a, b) => last(a) - last(b))) rmSync(file, { force: true, recursive: true });
}

function aborted(signal: AbortSignal | undefined, listenUntil?: AbortSignal): Promise<unknown> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => signal?.addEventListener("abort", resolve, { signal: listenUntil }));
}
