// Which watcher sees a run through. Those that share a store take turns under a lock. Others know of each other only by
// the claim in the status comment.
import { hostname } from "node:os";
import { identify, isAlive } from "../system/processes.ts";
import { fingerprint } from "../system/secrets.ts";
import type { Facts, RunFacts } from "./facts.ts";
import type { Claim, Work } from "./memo.ts";

const LEASE_MS = 30 * 60_000;
/** Its own watcher gets this long to wake a run whose wait is over. */
const HEAD_START_MS = 60_000;

const MACHINE = fingerprint(hostname());

export const thisProcess = () => identify(process.pid) ?? { pid: process.pid, started: "" };

export function newClaim(store: string, now: number): Pick<Work, "by" | "until" | "parked"> {
  return { by: { store, machine: MACHINE, ...thisProcess() }, until: now + LEASE_MS, parked: undefined };
}

const isDead = (by: Claim) => by.machine === MACHINE && !isAlive(by);

export function whose({ by, until, parked }: Work, store: string, now: number): Facts["claim"] {
  if (by.store === store) return "ours";
  return now >= until || (!parked && isDead(by)) ? "abandoned" : "theirs";
}

/** Our claim as it should now stand. It is the same object unless it is worth an edit of the comment. */
export function renewed(work: Work, run: RunFacts, now: number): Work {
  if (run.hasProcess) {
    const isDue = work.parked || isDead(work.by) || work.until - now < LEASE_MS / 2;
    return isDue ? { ...work, ...newClaim(work.by.store, now) } : work;
  }
  if (run.status !== "paused" && !run.status.startsWith("waiting-")) return work;
  const until = run.resumesAt === undefined ? 0 : run.resumesAt + HEAD_START_MS;
  return work.parked && work.until === until ? work : { ...work, parked: true, until };
}
