// A run's tasks with their outputs and attempts, from which a job makes its own report.
import { type Attempt, isoTime, type RunRecord, type TaskRecord } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { readRun } from "../store/runs.ts";
import { finishedOfKind, listTasks, loadAttempts, outputsOf } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";

export interface RunHistory {
  run: Pick<RunRecord, "status" | "error"> & { runId: string; resumesAt?: string };
  /** The ids of the finished tasks of the kind that was asked for. */
  marked: string[];
  /** By id. A task in a loop is there as of its last iteration. */
  tasks: Map<string, Pick<TaskRecord, "nodeId" | "state" | "reason"> & { attempts?: Attempt[]; output?: unknown }>;
}

/** Whether a task's output is worth reading. `tasks` have no outputs yet. */
export type Wanted = (nodeId: string, tasks: RunHistory["tasks"]) => boolean;

/** Undefined, at little cost, unless a task of that kind has finished. */
export function historyOf(db: Database, runId: string, taskKind: string, wanted?: Wanted): RunHistory | undefined {
  return readRun(db, runId, ({ id, num, kind, status, error, resumesAt }) => {
    // A plain workflow seldom has one, and to list a long run takes several times as long as to search it.
    if (kind === undefined && finishedOfKind(db, num, taskKind).length === 0) return undefined;
    const listed = listTasks(db, num);
    const marked = listed.flatMap((task) => (task.kind === taskKind && task.state === "finished" ? task.nodeId : []));
    if (marked.length === 0) return undefined;
    const attempts = loadAttempts(db, num);
    const tasks: RunHistory["tasks"] = new Map();
    const seqs = new Map<string, number>();
    for (const { seq, nodeId, state, reason } of listed) {
      tasks.set(nodeId, { nodeId, state, reason, attempts: attempts.get(seq), output: undefined });
      seqs.set(nodeId, seq);
    }
    const chosen = [...seqs].flatMap(([nodeId, seq]) => (!wanted || wanted(nodeId, tasks) ? seq : []));
    const outputs = outputsOf(db, num, chosen);
    for (const [nodeId, task] of tasks) {
      const output = outputs.get(seqs.get(nodeId) ?? -1);
      if (output) task.output = decode(output);
    }
    return { run: { runId: id, status, error, resumesAt: isoTime(resumesAt) }, marked, tasks };
  });
}
