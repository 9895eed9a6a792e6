// Brings a stored run back: into memory, clear of what its last owner left, and in line with its workflow file.

import type { ZodType } from "zod";
import { settlePrivateCopy } from "../git/private-copy.ts";
import { adminOf } from "../git/worktree-records.ts";
import type { Request } from "../records/requests.ts";
import type { RunRecord, RunSettings, TaskRecord } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { loadAttempts, loadLoops, loadTasks } from "../store/tasks.ts";
import { invalidInput, SmithersError } from "../system/errors.ts";
import { ownCommand } from "../system/own-command.ts";
import { removePrivateFolders } from "../system/private-folders.ts";
import { isAlive, stopProcesses } from "../system/processes.ts";
import type { WorkflowDefinition } from "../workflow/definition.ts";
import type { Tree } from "../workflow/tree.ts";
import { closeAttempt } from "./attempt-log.ts";
import { Planner } from "./planner.ts";
import { carryOut } from "./requests.ts";
import { resetFrom, resetTask, whyIrreversible } from "./reset.ts";
import type { RunContext } from "./run-context.ts";
import { RunState } from "./state.ts";
import { recheck } from "./values.ts";

const MISMATCHES_SHOWN = 10;

export function loadState(db: Database, run: RunRecord): RunState {
  const tasks = loadTasks(db, run.num);
  for (const [seq, attempts] of loadAttempts(db, run.num, "unfinished")) {
    const task = tasks[seq];
    if (task) task.attempts = attempts.filter(({ number }) => number > (task.forgiven ?? 0));
  }
  return new RunState(tasks, loadLoops(db, run.num));
}

/** Stops the agents of an owner that died, removes their temporary files, and puts their commits on their branches. */
export async function stopLeftovers(run: RunRecord, state: RunState): Promise<void> {
  const attempts = state.tasks.map((task) => task.attempts.at(-1)).filter((attempt) => attempt !== undefined);
  const processes = attempts.flatMap((attempt) => attempt.processes ?? []);
  await stopProcesses({ pids: processes.filter(isAlive).map(({ pid }) => pid), tag: `${run.tag}/` });
  removePrivateFolders(run.tag);
  for (const dir of new Set(attempts.flatMap((attempt) => attempt.dir ?? []))) {
    // What cannot be done now is done, or reported, when the worktree is next used.
    await settlePrivateCopy(adminOf(dir), dir).catch(() => {});
  }
}

export function mergeSettings(before: RunSettings, given: RunSettings | undefined): RunSettings {
  const settings = { ...before, ...given };
  if (before.budget) settings.budget = { ...before.budget, ...given?.budget };
  return settings;
}

/** Throws if an edit has left the run's input behind. */
export async function plannerFor(workflow: WorkflowDefinition, state: RunState, run: Pick<RunRecord, "id" | "input">) {
  const input = await recheck(workflow.schemas.byKey.input, run.input);
  if (input.kind === "valid") return new Planner(workflow, state, { id: run.id, input: input.stored });
  const message = `The run's input no longer fits the input schema: ${input.problem}. Undo that edit, or start a new run.`;
  throw invalidInput(message);
}

/** Makes a task pending again if its work was cut short. */
export function reopen(context: RunContext, record: TaskRecord): void {
  const attempt = record.attempts.at(-1);
  if (attempt && !attempt.outcome) closeAttempt(context, record, attempt, { outcome: "interrupted" });
  else if (record.state === "running" || record.state === "cancelled")
    context.state.change(record, { state: "pending" });
}

/** Fits a run to its workflow as that is now, and carries out the requests that its resume is for, unless they come refused. */
export async function reconcile<Asked extends { request: Request; refusal?: string }>(
  context: RunContext,
  requests: readonly Asked[],
  settle: (asked: Asked, refusal: string | undefined) => void,
): Promise<void> {
  const { state, planner, run } = context;
  const { mismatches, rendered } = await findMismatches(planner);
  const named = new Set(requests.flatMap(({ request }) => (request.kind === "retry" ? [request.task ?? "all"] : [])));
  const retried = [...mismatches.keys()].filter(({ seq }) => named.has(seq) || named.has("all"));
  if (!rendered) {
    // Resetting what follows a task takes the tree, and there is none while these outputs stand.
    for (const record of retried) resetTask(state, record);
    state.reindex();
    refuseMismatches(run, mismatches);
  }
  if (named.has("all")) {
    const refusal = whyIrreversible(planner, retried);
    if (refusal !== undefined) throw invalidInput(refusal);
    resetFrom(planner, retried);
  }
  for (const asked of requests) settle(asked, asked.refusal ?? (await carryOut(context, asked.request, false)));
  refuseMismatches(run, mismatches);
  planner.render();
}

/**
 * Checks stored outputs against the schemas as they are now, and gives them new defaults. Returns those that no longer
 * fit. Keys are used before the tree, since rendering may trip over an output that lacks something.
 */
async function findMismatches(planner: Planner) {
  const { state, workflow } = planner;
  const mismatches = new Map<TaskRecord, string>();
  const checkAgainst = async (record: TaskRecord, schema: ZodType | undefined) => {
    const checked = record.output && (await recheck(schema, record.output));
    mismatches.delete(record);
    if (checked?.kind === "invalid") mismatches.set(record, checked.problem);
    else if (checked) record.output = checked.stored;
  };
  const { byKey } = workflow.schemas;
  for (const record of state.tasks) if (record.output) await checkAgainst(record, byKey[record.outputKey ?? ""]);

  let tree: Tree;
  try {
    tree = planner.render();
  } catch (error) {
    if (mismatches.size > 0) return { mismatches, rendered: false };
    throw error;
  }
  let moved = false;
  for (const record of state.tasks) {
    const spec = record.output && tree.tasks.get(record.nodeId)?.output;
    if (!spec) mismatches.delete(record);
    if (!spec || spec.schema === byKey[record.outputKey ?? ""]) continue;
    await checkAgainst(record, spec.schema);
    record.outputKey = spec.key;
    moved = true;
  }
  if (moved) state.reindex();
  return { mismatches, rendered: true };
}

/** Throws if any of these still has its output. */
function refuseMismatches(run: RunRecord, mismatches: Map<TaskRecord, string>): void {
  const left = [...mismatches].filter(([record]) => record.output);
  if (left.length === 0) return;
  const lines = left.slice(0, MISMATCHES_SHOWN).map(([record, problem]) => {
    const { nodeId, scope } = record;
    return `\n  "${nodeId}"${scope.length > 0 ? ` (iteration ${scope.join(".")})` : ""}: ${problem}`;
  });
  if (left.length > MISMATCHES_SHOWN) lines.push(`\n  and ${left.length - MISMATCHES_SHOWN} more`);
  const retry = ownCommand(run.origin.temporal, "retry-task", run.id);
  const message = `The stored output of these tasks no longer fits its schema:${lines.join("")}\nUndo that edit, make the new fields optional, or run these tasks again: ${retry}`;
  throw new SmithersError("STORED_OUTPUT_MISMATCH", message, { nodeIds: left.map(([{ nodeId }]) => nodeId) });
}
