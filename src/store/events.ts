import type { Database } from "./database.ts";
import type { RunEvent } from "./records.ts";
import type { RunSummary } from "./runs.ts";

const PAGE = 200;

export function lastEventSeq(db: Database, run: number): number {
  return db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM events WHERE run = ?", run)?.seq ?? 0;
}

export function saveEvent(db: Database, run: number, seq: number, event: RunEvent): void {
  db.run("INSERT INTO events VALUES (?, ?, ?)", run, seq, JSON.stringify(event));
}

/** The events after number `after`, read a page at a time. */
export function* eventsAfter(db: Database, run: RunSummary, after: number): Generator<RunEvent & { seq: number }> {
  const sql = `SELECT seq, detail FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ${PAGE}`;
  for (let last = after; ; ) {
    const rows = db.all<{ seq: number; detail: string }>(sql, run.num, last);
    for (const { seq, detail } of rows) {
      last = seq;
      yield { seq, ...JSON.parse(detail) };
    }
    if (rows.length < PAGE) return;
  }
}
