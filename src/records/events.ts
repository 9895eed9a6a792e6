// What a run tells of itself as it goes. These are stored too: a field may be added, but never changed or removed.
import type { Act } from "./acts.ts";
import type { AttemptEvent, Usage } from "./reports.ts";
import type { AgentIdentity, Outcome, RunError, RunStatus, TaskAddress, TaskState, Wait } from "./runs.ts";

type AttemptAddress = TaskAddress & { attempt: number };

/** Times are ISO 8601. */
export type EventBody =
  | { type: "run"; status: RunStatus; resumesAt?: string; error?: RunError }
  | ({
      type: "task";
      state: TaskState;
      waitingFor?: Wait["kind"];
      wants?: "decision" | "answer";
      requestId?: string;
      /** The command that answers it, if that is not `smithers answer`. */
      command?: string;
      reason?: string;
      until?: string;
    } & TaskAddress)
  | ({ type: "attempt-started" } & AttemptAddress & AgentIdentity)
  | ({ type: "attempt-ended"; outcome: Outcome; durationMs: number; error?: string; usage?: Usage } & AttemptAddress &
      AgentIdentity)
  | ({ type: "agent"; event: AttemptEvent } & AttemptAddress)
  | ({ type: "progress"; text: string } & TaskAddress)
  /** With `act`, it tells of what a person did. */
  | { type: "notice"; text: string; act?: Act };

export type RunEvent = EventBody & { runId: string; at: string };

/** Undefined for an event of the whole run. */
export function taskOf(event: EventBody): TaskAddress | undefined {
  return event.type === "notice" ? event.act?.task : event.type === "run" ? undefined : event;
}
