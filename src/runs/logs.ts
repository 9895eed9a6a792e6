import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../records/events.ts";
import type { Database } from "../store/database.ts";
import { eventsAfter } from "../store/events.ts";
import { findRun, hasLiveOwner } from "../store/runs.ts";
import type { EventQuery } from "./runs.ts";

const POLL_MS = 200;

/** A run's events, oldest first. With `follow`, they keep coming for as long as a process is running it. */
export async function* eventsOf(
  db: Database,
  id: string,
  { after = 0, follow, mentioning }: EventQuery = {},
): AsyncGenerator<RunEvent & { seq: number }> {
  for (let run = findRun(db, id), last = after; ; run = findRun(db, run.id)) {
    // Asked first, so that whatever the owner wrote before it left is still read, its backlog included.
    const more = follow && hasLiveOwner(run);
    for (const event of eventsAfter(db, findRun(db, run.id), last, mentioning)) {
      last = event.seq;
      yield event;
    }
    if (!more) return;
    await sleep(POLL_MS);
  }
}
