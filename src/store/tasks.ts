// A run's tasks, attempts and loops, between rows and records.

import type { AgentIdentity, Attempt, LoopRecord, TaskRecord, TaskState, Validated } from "../records/runs.ts";
import { AFTER_WORK } from "../records/spend.ts";
import type { Database, Parameter } from "./database.ts";

type TaskColumns = [
  seq: number,
  nodeId: string,
  state: TaskState,
  detail: string,
  output: string | null,
  raw: string | null,
];

const NONE: readonly never[] = [];

/** A task's columns, less the run. */
export type TaskRow = [seq: number, nodeId: string, state: TaskState, detail: object, output?: Validated | null];

export function taskRow(task: TaskRecord): TaskRow {
  const { groups, label, kind, outputKey, rank, reason, rungs, wait, since, reply, attemptCount, forgiven } = task;
  const loops = task.loops.length > 0 ? task.loops : undefined;
  const scope = loops && task.scope;
  const detail = {
    loops,
    scope,
    groups,
    label,
    kind,
    generation: task.generation,
    outputKey,
    rank,
    reason,
    rungs,
    wait,
    since,
    reply,
    attemptCount,
    forgiven,
  };
  return [task.seq, task.nodeId, task.state, detail, task.output];
}

export function saveTask(db: Database, run: number, [seq, nodeId, state, detail, output]: TaskRow): void {
  const sql = "INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)";
  db.run(sql, run, seq, nodeId, state, JSON.stringify(detail), output?.value ?? null, output?.raw ?? null);
}

/** Rows as one JSON text, in no order. The driver takes several times as long to make an object of each. */
function asOneText<Row>(db: Database, json: string, from: string, ...parameters: Parameter[]): Row[] {
  const sql = `SELECT group_concat(${json}) AS text FROM ${from}`;
  return JSON.parse(`[${db.get<{ text: string | null }>(sql, ...parameters)?.text ?? ""}]`);
}

function tasksWithOutputs(db: Database, condition: string, ...parameters: Parameter[]): TaskRecord[] {
  const sql = `SELECT seq, node_id, state, detail, output, raw FROM tasks WHERE ${condition} ORDER BY seq`;
  return db.tuples<TaskColumns>(sql, ...parameters).map(([seq, nodeId, state, detail, value, raw]) => {
    const task = completed(JSON.parse(detail), seq, nodeId, state);
    if (value) task.output = { value, raw: raw ?? undefined };
    return task;
  });
}

function completed(task: TaskRecord, seq: number, nodeId: string, state: TaskState): TaskRecord {
  task.seq = seq;
  task.nodeId = nodeId;
  task.state = state;
  task.loops ??= NONE;
  task.scope ??= NONE;
  task.attempts = NONE;
  return task;
}

/** Every task, with its output. */
export function loadTasks(db: Database, run: number): TaskRecord[] {
  return tasksWithOutputs(db, "run = ?", run);
}

/** A run's tasks are numbered as it meets them. Both ends count. */
export type SeqRange = readonly [first: number, last: number];
export const EVERY_TASK: SeqRange = [0, Number.MAX_SAFE_INTEGER];

export function lastTaskSeq(db: Database, run: number): number {
  return db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM tasks WHERE run = ?", run)?.seq ?? -1;
}

function tasksWhere(db: Database, condition: string, ...parameters: Parameter[]): TaskRecord[] {
  const row = "'[' || seq || ',' || json_quote(node_id) || ',\"' || state || '\",' || detail || ']'";
  return asOneText<[number, string, TaskState, TaskRecord]>(db, row, `tasks WHERE ${condition}`, ...parameters)
    .map(([seq, nodeId, state, detail]) => completed(detail, seq, nodeId, state))
    .sort((a, b) => a.seq - b.seq);
}

/** Tasks without their outputs: all, or those in `states`. */
export function listTasks(db: Database, run: number, ...states: TaskState[]): TaskRecord[] {
  const filter = states.length > 0 ? `AND state IN (${states.map(() => "?").join()})` : "";
  return tasksWhere(db, `run = ? ${filter}`, run, ...states);
}

/** The outputs of some tasks, by `seq`. It scans, since to seek among large rows reads each that it passes. */
export function outputsOf(db: Database, run: number, seqs: readonly number[]): Map<number, string | null> {
  const sql = "SELECT seq, output FROM tasks WHERE run = ? AND +seq IN (SELECT value FROM json_each(?))";
  return new Map(db.tuples<[number, string | null]>(sql, run, JSON.stringify(seqs)));
}

/** The tasks that have begun to wait for a person or a timer, without their outputs. */
export function askedTasks(db: Database, run: number): TaskRecord[] {
  return tasksWhere(db, "run = ? AND detail ->> 'since' IS NOT NULL", run);
}

/** Without their outputs. */
export function tasksIn(db: Database, run: number, range: SeqRange): TaskRecord[] {
  return tasksWhere(db, "run = ? AND seq BETWEEN ? AND ?", run, ...range);
}

/** One task's records, from every iteration, with their outputs. */
export function tasksNamed(db: Database, run: number, nodeId: string): TaskRecord[] {
  return tasksWithOutputs(db, "run = ? AND node_id = ?", run, nodeId);
}

/** The finished tasks of one kind, with their outputs. */
export function finishedOfKind(db: Database, run: number, kind: string): TaskRecord[] {
  return tasksWithOutputs(db, "run = ? AND state = 'finished' AND detail ->> 'kind' = ?", run, kind);
}

export function countTasks(db: Database, run: number): Partial<Record<TaskState, number>> {
  const sql = "SELECT state, count(*) AS count FROM tasks WHERE run = ? GROUP BY state";
  const rows = db.all<{ state: TaskState; count: number }>(sql, run);
  return Object.fromEntries(rows.map(({ state, count }) => [state, count]));
}

export function saveAttempt(db: Database, run: number, task: number, attempt: Attempt): void {
  db.run("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?)", run, task, attempt.number, JSON.stringify(attempt));
}

/** Attempts by their task's `seq`. */
export function loadAttempts(db: Database, run: number, of: SeqRange | "unfinished" = EVERY_TASK) {
  const [which, range] =
    of === "unfinished"
      ? ["IN (SELECT seq FROM tasks WHERE run = ?1 AND state != 'finished')", []]
      : ["BETWEEN ?2 AND ?3", of];
  const from = `attempts WHERE run = ?1 AND task ${which}`;
  const rows = asOneText<[number, Attempt]>(db, "'[' || task || ',' || detail || ']'", from, run, ...range);
  const byTask = new Map<number, Attempt[]>();
  for (const [task, attempt] of rows.sort((a, b) => a[0] - b[0] || a[1].number - b[1].number)) {
    const attempts = byTask.get(task) ?? [];
    attempts.push(attempt);
    byTask.set(task, attempts);
  }
  return byTask;
}

/** One task's attempts since it was last retried by hand. */
export function attemptsOf(db: Database, run: number, { seq, forgiven = 0 }: TaskRecord): Attempt[] {
  const sql = "SELECT detail FROM attempts WHERE run = ? AND task = ? AND number > ? ORDER BY number";
  return db.all<{ detail: string }>(sql, run, seq, forgiven).map((row) => JSON.parse(row.detail));
}

/** The ids of the seats that a run's attempts have spent. */
export function seatsUsed(db: Database, run: number): string[] {
  const sql = "SELECT DISTINCT detail ->> 'seatId' AS id FROM attempts WHERE run = ? AND id IS NOT NULL";
  return db.all<{ id: string }>(sql, run).map((row) => row.id);
}

/** What one engine and model did in a run. A total is null if no attempt reported it. */
export interface ModelTotals extends Pick<AgentIdentity, "engine"> {
  model: string | null;
  attempts: number;
  succeeded: number;
  tokens: number | null;
  costUsd: number | null;
  /** The attempts of which `isUnpriced` holds. */
  unpriced: number;
}

export function totalsByModel(db: Database, run: number): ModelTotals[] {
  const afterWork = AFTER_WORK.map((outcome) => `'${outcome}'`).join();
  return db.all<ModelTotals>(
    // Materialised, so that each attempt's JSON is read once and not for each use of a field.
    `WITH attempt AS MATERIALIZED (
       SELECT detail ->> 'engine' AS engine, detail ->> 'model' AS model, detail ->> 'outcome' AS outcome,
         detail ->> '$.usage.inputTokens' AS input, detail ->> '$.usage.outputTokens' AS output,
         detail ->> '$.usage.costUsd' AS cost, detail ->> 'startedAt' AS started
       FROM attempts WHERE run = ? AND detail ->> 'seatId' IS NOT NULL)
     SELECT engine, model, count(*) AS attempts, count(*) FILTER (WHERE outcome = 'succeeded') AS succeeded,
       sum(coalesce(input + output, input, output)) AS tokens, sum(cost) AS costUsd,
       count(*) FILTER (WHERE cost IS NULL AND (outcome IN (${afterWork}) OR input > 0 OR output > 0)) AS unpriced
     FROM attempt
     GROUP BY engine, model ORDER BY min(started)`,
    run,
  );
}

export const keyOfLoop = ({ id, scope }: LoopRecord) => `${id}\n${scope}`;

export function saveLoop(db: Database, run: number, loop: LoopRecord): void {
  db.run("INSERT OR REPLACE INTO loops VALUES (?, ?, ?)", run, keyOfLoop(loop), JSON.stringify(loop));
}

export function loadLoops(db: Database, run: number): LoopRecord[] {
  return db.all<{ detail: string }>("SELECT detail FROM loops WHERE run = ?", run).map((row) => JSON.parse(row.detail));
}

export function saveWorktree(db: Database, run: number, path: string): void {
  db.run("INSERT OR IGNORE INTO worktrees VALUES (?, ?)", run, path);
}

export function worktreesOf(db: Database, run: number): string[] {
  return db.all<{ path: string }>("SELECT path FROM worktrees WHERE run = ?", run).map((row) => row.path);
}

export function runsOfWorktree(db: Database, path: string): number[] {
  return db.all<{ run: number }>("SELECT run FROM worktrees WHERE path = ?", path).map((row) => row.run);
}

const OF_REMOVED_RUN = "run NOT IN (SELECT num FROM runs)";

/** The worktrees of runs that have been removed. */
export function leftoverWorktrees(db: Database): string[] {
  return db.all<{ path: string }>(`SELECT path FROM worktrees WHERE ${OF_REMOVED_RUN}`).map((row) => row.path);
}

export function forgetWorktree(db: Database, path: string): void {
  db.run(`DELETE FROM worktrees WHERE path = ? AND ${OF_REMOVED_RUN}`, path);
}
