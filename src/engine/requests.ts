// Carries out what other processes ask of a run.
import type { Request, Steering } from "../records/requests.ts";
import type { TaskRecord } from "../records/runs.ts";
import type { Tree } from "../workflow/tree.ts";
import { deedOfReply, recordAct } from "./acts.ts";
import { amend, steerDetour, stillGoing } from "./amend.ts";
import type { Planner } from "./planner.ts";
import { replyTo } from "./replies.ts";
import { resetFrom, resetTask, whyIrreversible } from "./reset.ts";
import type { RunContext } from "./run-context.ts";

export const CANNOT_STEER =
  "No agent that is at work there takes messages while it runs. Stop the run with Ctrl-C, edit the prompt, and resume it.";

const NOTHING_PARKED =
  "The run is still going, and no task of it is parked, so nothing was done. A task that has failed can be retried once the run has stopped.";

const isParked = ({ wait }: TaskRecord) =>
  wait?.kind === "waiting-quota" || wait?.kind === "retry-backoff" || wait?.kind === "machine-fault";

/** Whether a retry that names no task has something to do for this one, while its run goes on. */
const isRetriable = (task: TaskRecord) => isParked(task) || task.wait?.kind === "no-worker";

/** Returns the reason for a refusal, if it is refused. `started` says whether tasks may be running. */
export async function carryOut(context: RunContext, request: Request, started: boolean): Promise<string | undefined> {
  const { state, planner, journal } = context;
  if (request.kind === "cancel") {
    if (context.halted?.status !== "cancelled") recordAct(journal, request, { kind: "cancel" });
    return void context.stop({ status: "cancelled" }, "cancelled");
  }
  if (request.kind === "amend") {
    const failed = state.tasks.filter((task) => task.state === "failed");
    const refusal = amend(context, request, started);
    if (refusal !== undefined) return refusal;
    steerDetour(context, request.only, started);
    if (!request.afresh) return undefined;
    resetHealth(context, failed, planner.render());
    return context.run.settings.detour ? undefined : retry(context, undefined, started);
  }
  const record = request.task === undefined ? undefined : state.tasks[request.task];
  if (request.kind === "retry") {
    if (started && !record && !state.tasks.some(isRetriable)) return NOTHING_PARKED;
    steerDetour(context, undefined, started);
    const refusal = retry(context, record, started);
    if (refusal === undefined) recordAct(journal, request, { kind: "retry", task: record });
    return refusal;
  }
  if (request.kind === "steer") return steer(context, record, request);
  // A later release may know more kinds.
  if (request.kind !== "decide" && request.kind !== "answer") return "The Smithers that runs this is too old for that.";

  const node = record && (started ? planner.plan.tree : planner.render()).tasks.get(record.nodeId);
  if (!record || !node) return "That task is no longer in the workflow.";
  const reply = await replyTo(node, record, request, context.run);
  if (typeof reply === "string") return reply;
  const { wait } = record;
  const needsAnswer = wait?.kind === "waiting-approval" && wait.wants === "answer" && !wait.onApproval;
  record.reply = { ...reply, at: Date.now(), needsAnswer: needsAnswer || undefined };
  // It no longer waits for anyone, though it may yet wait for a slot.
  state.change(record, { state: "pending" });
  recordAct(journal, request, deedOfReply(request, record));
  return undefined;
}

function retry(context: RunContext, record: TaskRecord | undefined, started: boolean): string | undefined {
  const { state, planner } = context;
  if (started && record && record.state !== "waiting") return stillGoing(record);
  const unfinished = ({ state: now }: TaskRecord) => now !== "finished" && now !== "skipped";
  const targets = record ? [record] : state.tasks.filter(started ? isParked : unfinished);
  if (record?.state === "waiting") {
    renew(context, record);
  } else if (record) {
    const refusal = whyIrreversible(planner, [record]);
    if (refusal !== undefined) return refusal;
    resetFrom(planner, [record]);
  } else {
    for (const target of targets.filter(isParked)) renew(context, target);
    if (!started) reopenFailures(planner);
  }
  resetHealth(context, targets, started ? planner.plan.tree : planner.render());
  return undefined;
}

/** Gives the agents of these tasks a new chance. */
function resetHealth(context: RunContext, targets: readonly TaskRecord[], tree: Tree): void {
  const rungs = targets.flatMap(({ nodeId }) => {
    const node = tree.tasks.get(nodeId);
    return node ? context.rungs.of(node, tree) : [];
  });
  for (const rung of new Map(rungs.map((rung) => [rung.key, rung])).values()) context.health.reset(rung);
}

/** Ends a task's wait and gives it its retries back. Unlike a reset, this keeps its sessions and its hand-off. */
function renew({ state, journal }: RunContext, record: TaskRecord): void {
  for (const attempt of record.attempts) {
    attempt.genuine = attempt.setback = undefined;
    if (attempt.outcome === "machine-fault") attempt.excused = true;
    journal.attempt(record, attempt);
  }
  record.since = undefined;
  state.change(record, { state: "pending" });
}

function reopenFailures(planner: Planner): void {
  const { state } = planner;
  const { tasks } = planner.render();
  for (const record of state.tasks) {
    if (record.state === "failed" && !tasks.get(record.nodeId)?.continueOnFail) resetTask(state, record);
  }
  for (const loop of state.loops) if (loop.state === "failed") state.moveLoop(loop, "running", loop.iteration);
}

function steer({ agents }: RunContext, record: TaskRecord | undefined, message: Steering): string | undefined {
  const atWork = [...agents].filter((attempt) => !record || attempt.step.record === record);
  if (atWork.length === 0) return "No agent is at work there just now.";
  return atWork.filter((attempt) => attempt.steer(message)).length > 0 ? undefined : CANNOT_STEER;
}
