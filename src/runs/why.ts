// Says what holds a run up, and which command would help.
import { deedOfReply, describeAct } from "../engine/acts.ts";
import { namedCommand, replyCommand, requestIdOf } from "../engine/reply-address.ts";
import { countingReply } from "../engine/rival-replies.ts";
import type { Request } from "../records/requests.ts";
import {
  addressOf,
  describeAgent,
  hasEnded,
  isoTime,
  type OnApproval,
  type RunError,
  type RungNote,
  type RunStatus,
  type TaskRecord,
  type Wait,
} from "../records/runs.ts";
import { type InferenceError, inferenceErrorBehind } from "../seats/inference-error.ts";
import type { Database } from "../store/database.ts";
import { openRequests } from "../store/requests.ts";
import { hasLiveOwner, type RunSummary, readRun } from "../store/runs.ts";
import { listTasks } from "../store/tasks.ts";
import { ownCommand } from "../system/own-command.ts";
import { type Waking, wakingOf } from "./local/waking.ts";
import { scopeOf } from "./tasks.ts";
import { verdictOf } from "./verdict.ts";

export interface RungReport extends Omit<RungNote, "until"> {
  until?: string;
  unblocker?: string;
}

export interface Blocker {
  kind: Wait["kind"] | "failed" | "paused" | "no-owner";
  /** Null if the whole run is held up. */
  nodeId: string | null;
  iteration?: number;
  /** The iteration of each loop around the task, outermost first, such as `2.0`. */
  scope?: string;
  /** What a reply gives, to be taken only for this very request. */
  requestId?: string;
  reason: string;
  until?: string;
  unblocker: string;
  rungs?: RungReport[];
  /** The JSON Schema that an answer must fit. */
  schema?: unknown;
  onApproval?: OnApproval;
  /** Says which reply is kept for it, until the run is resumed. */
  queued?: string;
}

export interface Explanation {
  runId: string;
  status: RunStatus;
  summary: string;
  blockers: Blocker[];
  /** In full, if a blocker is that the built-in agent found no model. */
  inferenceError?: InferenceError;
}

export function explain(db: Database, id: string): Explanation {
  return readRun(db, id, (run) => {
    const tasks = listTasks(db, run.num, "running", "waiting", "failed");
    const live = hasLiveOwner(run);
    const waking = wakingOf(db, run);
    const queue = waking?.kept ? openRequests(db, run.num).map(({ request }) => request) : [];
    const ofTasks = run.status === "finished" ? [] : tasks.flatMap((task) => taskBlocker(run, task, queue) ?? []);
    const blockers = [...runBlocker(run, live, ofTasks, waking), ...ofTasks];
    const inferenceError = inferenceErrorBehind(blockers.map(({ reason }) => reason));
    const summary = verdictOf(run, live, tasks, waking);
    return { runId: run.id, status: run.status, summary, blockers, inferenceError };
  });
}

export function reportRung({ until, ...note }: RungNote): RungReport {
  const unblocker =
    note.kind === "blocked" && note.seat ? ownCommand(undefined, "agents", "unblock", note.seat) : undefined;
  return { ...note, until: isoTime(until), unblocker };
}

export function resumeCommand(runId: string, error?: RunError, temporal?: string): string {
  const growth = error?.resumeWith?.growth;
  return ownCommand(temporal, "up", "--resume", runId, ...(growth ? ["--budget-growth", String(growth)] : []));
}

function runBlocker(run: RunSummary, live: boolean, ofTasks: Blocker[], waking?: Waking): Blocker[] {
  const { id, status, error, origin } = run;
  const budget = error?.resumeWith ? `, budget: { growth: ${error.resumeWith.growth} }` : "";
  const resume = origin.file
    ? resumeCommand(id, error, origin.temporal)
    : `runWorkflow(workflow, { runId: ${JSON.stringify(id)}, resume: true${budget} }), in the program that started it`;
  const blocker = (kind: Blocker["kind"], reason: string, unblocker: string) => [
    { kind, nodeId: null, reason, unblocker },
  ];
  if (waking?.kept) return blocker("no-owner", waking.text, resume);
  if (status === "paused") return blocker("paused", error?.message ?? "It was interrupted.", resume);
  if (status === "failed" && error && !error.nodeId)
    return blocker("failed", error.message, ownCommand(origin.temporal, "retry-task", id));
  if (live || hasEnded(status) || (waking?.by === "gateway" && status !== "running")) return [];
  // Whoever replies continues the run.
  const awaitsPeople = status === "waiting-approval" && !ofTasks.some(({ until }) => until);
  const reason = `No process is running it. ${waking?.text ?? ""}`.trim();
  return awaitsPeople && origin.file ? [] : blocker("no-owner", reason, resume);
}

function taskBlocker(run: RunSummary, task: TaskRecord, queue: readonly Request[]): Blocker | undefined {
  const { id, origin } = run;
  const { wait, nodeId } = task;
  const address = { ...addressOf(task), scope: scopeOf(task) };
  const iteration = address.scope ? ["--iteration", address.scope] : [];
  const retry = ownCommand(origin.temporal, "retry-task", id, nodeId, ...iteration);
  const resume = resumeCommand(id, undefined, origin.temporal);
  if (task.state === "failed") {
    const rungs = task.rungs?.map(reportRung);
    return { kind: "failed", ...address, reason: task.reason ?? "", unblocker: retry, rungs };
  }
  if (!wait) return undefined;
  const common = { kind: wait.kind, ...address, until: isoTime(wait.until) };
  switch (wait.kind) {
    case "waiting-quota":
    case "no-worker": {
      const reasons = wait.rungs.map((rung) => `${describeAgent(rung)}: ${rung.reason}`);
      return {
        ...common,
        reason: ["No agent can take it now.", ...reasons].join("\n"),
        unblocker: wait.kind === "no-worker" ? ownCommand(origin.temporal, "worker") : retry,
        rungs: wait.rungs.map(reportRung),
      };
    }
    case "retry-backoff":
      return { ...common, reason: `Its last attempt failed: ${wait.reason}`, unblocker: retry };
    case "machine-fault":
      return { ...common, reason: wait.reason, unblocker: retry };
    case "waiting-timer":
      return { ...common, reason: "Its timer has yet to fire.", unblocker: resume };
    case "waiting-approval":
      return {
        ...common,
        reason: wait.text,
        requestId: requestIdOf(task),
        unblocker:
          namedCommand(run, wait) ??
          replyCommand(run, nodeId, wait.wants === "answer" ? "answer" : "approve", requestIdOf(task)),
        schema: wait.schema,
        onApproval: wait.onApproval,
        queued: queuedReply(task, queue),
      };
  }
}

function queuedReply(task: TaskRecord, queue: readonly Request[]): string | undefined {
  const reply = countingReply({ kind: "answer", task: task.seq, requestId: requestIdOf(task), value: null }, queue);
  return reply && `Kept until the run is resumed: ${describeAct(reply, deedOfReply(reply, task))}`;
}
