// Like a run's records, these are stored: a field may be added, but never changed or removed.
import type { Signature } from "./acts.ts";
import type { Message } from "./messages.ts";

/** Adds to what a run knows, and takes back some of what it has done. */
export interface Amendment<Task, Sent = Message> {
  /** For `ctx.messages`. */
  messages?: readonly (Sent & { topic: string })[];
  /** Tasks that have ended, to run again without what depends on them. */
  again?: readonly Task[];
  /** A task to run again with what depends on it, if it has run already. */
  outdated?: Task;
  /** Whatever failed or is parked is tried again too, as it always is in a run that has ended. */
  afresh?: boolean;
  /** A run that was paused or cancelled, or had failed, runs only the tasks whose ids begin so, and is then as it was. */
  only?: string;
  /** No agent is expected to work for it, so a process that lacks the run's keys may resume the run. */
  needsNoKey?: boolean;
}

/** A message for an agent at work. */
export type Steering = Partial<Signature> & { text: string };

/** What another process asks of a run's owner. `task` is a task's `seq`, and `requestId` names what it had asked. */
export type Request = Partial<Signature> & Wish;

type Wish =
  | { kind: "cancel" }
  | { kind: "decide"; task: number; requestId?: string; approved: boolean; note?: string; by: string; at: string }
  | { kind: "answer"; task: number; requestId?: string; value: unknown }
  /** With no task: whatever failed. */
  | { kind: "retry"; task?: number }
  | ({ kind: "amend" } & Amendment<number>)
  | { kind: "steer"; task?: number; text: string };

/** Whether agents that were out of the run get a new chance. */
export const retries = (request: { kind: string; afresh?: boolean }) => request.kind === "retry" || !!request.afresh;

/** Whether it sets a run going again that has ended. */
export const reopens = ({ kind }: { kind: string }) => kind === "retry" || kind === "amend";
