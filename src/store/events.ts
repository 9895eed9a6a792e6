// A row holds a list of consecutive events, under the number of the last. Rows overlap where both a reader and the
// owner have filed the same backlog.

import type { RunEvent } from "../records/events.ts";
import type { Database } from "./database.ts";
import type { RunSummary } from "./runs.ts";

const MOST_IN_A_ROW = 64;
const ROWS_IN_A_PAGE = 32;

export function lastEventSeq(db: Database, run: number): number {
  return db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM events WHERE run = ?", run)?.seq ?? 0;
}

/** Numbers the events from `after + 1`. */
export function saveEvents(db: Database, run: number, after: number, events: readonly RunEvent[]): void {
  for (let from = 0; from < events.length; from += MOST_IN_A_ROW) {
    const row = events.slice(from, from + MOST_IN_A_ROW);
    db.run("INSERT OR REPLACE INTO events VALUES (?, ?, ?)", run, after + from + row.length, JSON.stringify(row));
  }
}

/**
 * The events after number `after`, read a page at a time. `mentioning` passes over the rows whose JSON holds none of
 * those texts, which is far quicker than parsing a long transcript. Other events of the remaining rows still come.
 */
export function* eventsAfter(
  db: Database,
  run: Pick<RunSummary, "num">,
  after: number,
  mentioning: readonly string[] = [],
): Generator<RunEvent & { seq: number }> {
  const filter = mentioning.length > 0 ? `AND (${mentioning.map(() => "instr(detail, ?)").join(" OR ")})` : "";
  const sql = `SELECT seq, detail FROM events WHERE run = ? AND seq > ? ${filter} ORDER BY seq LIMIT ${ROWS_IN_A_PAGE}`;
  for (let last = after; ; ) {
    const rows = db.all<{ seq: number; detail: string }>(sql, run.num, last, ...mentioning);
    for (const { seq, detail } of rows) {
      const events: RunEvent[] = JSON.parse(detail);
      last = Math.max(last, seq - events.length);
      for (const event of events.slice(last - seq)) yield { seq: ++last, ...event };
    }
    if (rows.length < ROWS_IN_A_PAGE) return;
  }
}
