// A commit that follows close on another is appended to `backlog` as one row, which dirties about half as many pages as
// filing it under its tasks, attempts and events would. Its owner files the backlog a moment later, all at once.
// Whoever else wants to read the run files it first.

import type { RunEvent } from "../records/events.ts";
import type { Attempt, LoopRecord } from "../records/runs.ts";
import type { Database } from "./database.ts";
import { saveEvents } from "./events.ts";
import { keyOfLoop, saveAttempt, saveLoop, saveTask, type TaskRow } from "./tasks.ts";

/** What one commit says about a run's work. */
export interface Changes {
  tasks: TaskRow[];
  attempts: [task: number, attempt: Attempt][];
  loops: LoopRecord[];
  events: RunEvent[];
  /** How many events came before these. */
  after: number;
}

/** More than this is cheaper to write once, in its place. */
const LONGEST_ROW = 16 * 1024;

/** Durable on return. False if nothing was written, because the changes are large or the lease is lost. */
export function appendChanges(db: Database, run: { num: number; fence: number }, changes: Changes): boolean {
  const text = JSON.stringify(changes);
  const sql = "INSERT INTO backlog SELECT NULL, num, ? FROM runs WHERE num = ? AND fence = ?";
  return text.length <= LONGEST_ROW && db.run(sql, text, run.num, run.fence) === 1;
}

/** Inside a transaction: puts changes in their places, and empties the backlog, all of which must be among them. */
export function fileChanges(db: Database, run: number, all: readonly Changes[]): void {
  const tasks = new Map<number, TaskRow>();
  const attempts = new Map<string, [number, Attempt]>();
  const loops = new Map<string, LoopRecord>();
  const events: RunEvent[] = [];
  for (const changes of all) {
    for (const row of changes.tasks) tasks.set(row[0], row);
    for (const row of changes.attempts) attempts.set(`${row[0]}.${row[1].number}`, row);
    for (const loop of changes.loops) loops.set(keyOfLoop(loop), loop);
    for (const event of changes.events) events.push(event);
  }
  for (const row of tasks.values()) saveTask(db, run, row);
  for (const [task, attempt] of attempts.values()) saveAttempt(db, run, task, attempt);
  for (const loop of loops.values()) saveLoop(db, run, loop);
  saveEvents(db, run, all[0]?.after ?? 0, events);
  db.run("DELETE FROM backlog WHERE run = ?", run);
}

export function hasBacklog(db: Database, run: number): boolean {
  return db.get("SELECT 1 FROM backlog WHERE run = ?", run) !== undefined;
}

/** Inside a transaction. It needs no lease, since it changes nothing that the run has said. */
export function fileBacklog(db: Database, run: number): void {
  const rows = db.all<{ changes: string }>("SELECT changes FROM backlog WHERE run = ? ORDER BY id", run);
  const backlog = rows.map((row) => JSON.parse(row.changes));
  fileChanges(db, run, backlog);
}
