// What came of an action on a run, in the words that every surface shows.
import { Spending } from "../engine/budget.ts";
import { messageId } from "../records/messages.ts";
import type { Request } from "../records/requests.ts";
import type { Budget } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import type { RunSummary } from "../store/runs.ts";
import { EVERY_TASK, tasksIn, tasksNamed, totalsByModel } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";
import { ownCommand } from "../system/own-command.ts";
import type { BriefStatus } from "./runs.ts";

export interface Receipt extends BriefStatus {
  /** `pending`: it is kept, and takes effect once something runs the run. `unchanged`: it was so already. */
  outcome: "done" | "pending" | "unchanged";
  /** For a person. If it is pending, this says who must act. */
  message: string;
}

/** What became of a request that was not refused. */
export interface Delivery extends BriefStatus {
  /** If nothing has carried it out: a sentence that says what will. */
  awaits?: string;
  /** It set the run going, and the `Driver` has had its part in that. */
  launched?: boolean;
}

/** What a request is called, and what is said once it has been carried out. */
export interface Wording {
  noun: string;
  done: string;
  isRepeat?: boolean;
}

export function receiptOf({ runId, status, awaits }: Delivery, { noun, done, isRepeat }: Wording): Receipt {
  if (isRepeat) return { runId, status, outcome: "unchanged", message: done };
  if (awaits === undefined) return { runId, status, outcome: "done", message: done };
  return { runId, status, outcome: "pending", message: `The ${noun} is kept, and has yet to take effect. ${awaits}` };
}

/** Asked before the request is sent. */
export function wordingOf(db: Database, run: RunSummary, request: Request, given?: Wording): Wording {
  const plain = plainWording(db, run, request);
  const wording = plain.isRepeat ? plain : (given ?? plain);
  // It is taken, but no agent will work.
  const spent = run.error?.code === "BUDGET_SPENT" && spentBudget(db, run);
  return spent ? { ...wording, done: `${wording.done} ${spent}` } : wording;
}

function plainWording(db: Database, run: RunSummary, request: Request): Wording {
  const seq = request.kind === "amend" ? request.again?.[0] : "task" in request ? request.task : undefined;
  const task = seq === undefined ? undefined : tasksIn(db, run.num, [seq, seq])[0]?.nodeId;
  if (request.kind === "answer") return { noun: "answer", done: `Answered ${task}.` };
  if (request.kind === "decide") {
    return request.approved
      ? { noun: "approval", done: `Approved ${task}.` }
      : { noun: "denial", done: `Denied ${task}.` };
  }
  const messages = (request.kind === "amend" && task === undefined && request.messages) || [];
  if (messages.length === 0) return { noun: "retry", done: task ? `Trying ${task} again.` : "Trying again." };
  const isRepeat = messages.every(({ topic, key }) => key && keysOn(db, run, topic).includes(key));
  return { noun: "message", isRepeat, done: isRepeat ? "It has had that message already." : "Sent." };
}

function keysOn(db: Database, { num }: RunSummary, topic: string): unknown[] {
  const keys: unknown[] = [];
  for (;;) {
    const output = tasksNamed(db, num, messageId(topic, keys.length + 1))[0]?.output;
    if (!output) return keys;
    keys.push(Object(decode(output.value)).key);
  }
}

/** Why a resume with these limits would get nowhere, if it would. */
export function whyNotResume(db: Database, run: RunSummary, given?: Budget): string | undefined {
  const { id, status, error, origin } = run;
  if (status === "failed" || status === "cancelled") {
    const retry = ownCommand(origin.temporal, "retry-task", id);
    return `Run ${id} ${status === "failed" ? "has failed" : "was cancelled"}, so only a retry takes it up: ${retry}`;
  }
  const spent = error?.code === "BUDGET_SPENT" && spentBudget(db, run, given);
  return spent ? `It would pause again at once, so it was not resumed. ${spent}` : undefined;
}

/** Why a retry that names no task would find nothing to do, if it would. */
export function whyNotRetry(db: Database, { id, num, status }: RunSummary): string | undefined {
  const name = "To run a task again, name it.";
  if (status === "finished") return `Run ${id} has finished, so there is nothing to retry. ${name}`;
  if (status !== "waiting-approval" && status !== "waiting-timer") return undefined;
  const isDue = tasksIn(db, num, EVERY_TASK).some(({ state, wait }) =>
    wait ? wait.kind !== "waiting-approval" && wait.kind !== "waiting-timer" : state === "failed",
  );
  return isDue ? undefined : `Nothing in run ${id} has failed or is parked, so there is nothing to retry. ${name}`;
}

/** Time is left out, since it is counted afresh. */
function spentBudget(db: Database, { num, settings, error }: RunSummary, given: Budget = {}): string | undefined {
  const outgrown = error?.resumeWith && (given.growth ?? 0) <= (settings.budget?.growth ?? 0);
  return outgrown ? error.message : new Spending({ ...settings.budget, ...given }, totalsByModel(db, num)).closed;
}
