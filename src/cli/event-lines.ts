// A run's events as lines of text.
import type { AgentEvent } from "../agents/contract.ts";
import { tokensOf } from "../engine/budget.ts";
import { namedCommand, replyCommand, requestIdOf } from "../engine/reply-address.ts";
import type { RunEvent } from "../records/events.ts";
import {
  addressOf,
  describeAgent,
  isoTime,
  type RunRecord,
  type TaskAddress,
  type TaskRecord,
} from "../records/runs.ts";
import { toJson } from "../system/codec.ts";
import { formatDuration, formatMoment } from "../system/duration.ts";
import { formatCost, formatTokens, outcomeText, plain } from "./text.ts";

const LONGEST_TOOL_TEXT = 300;
/** The inputs that say what a tool call is about, under the names that harnesses give them. */
const SUBJECTS = ["command", "cmd", "pattern", "query", "file_path", "filePath", "path", "url"];
const MARGIN = " ".repeat("00:00:00 ".length);

function nameOf({ nodeId, iteration }: TaskAddress): string {
  return iteration > 0 ? `${nodeId} #${iteration}` : nodeId;
}

/** Undefined for an event that another says as well. */
export function eventLine(event: RunEvent): string | undefined {
  const text = describe(event);
  return text && stamped(event.at, text);
}

/** Further lines are indented, so that none can pass for an event. */
export function stamped(at: string, text: string): string {
  return `${clockTime(at)} ${plain(text).replaceAll("\n", `\n${MARGIN}`)}`;
}

let clock = { second: "-", text: "" };

/** By this machine's clock. Thousands of events may share a second, and a time zone is slow to look up. */
function clockTime(at: string): string {
  if (!at.startsWith(clock.second)) clock = { second: at.slice(0, 19), text: new Date(at).toTimeString().slice(0, 8) };
  return clock.text;
}

function describe(event: RunEvent): string | undefined {
  const until = (time: string | undefined) =>
    time ? ` until ${formatMoment(Date.parse(time), Date.parse(event.at))}` : "";
  const because = (reason: string | undefined) => (reason ? `: ${reason}` : "");
  switch (event.type) {
    case "notice":
      return event.text;
    case "run":
      return `run ${event.runId} ${event.status}${until(event.resumesAt)}`;
    case "task":
      return `${nameOf(event)} ${event.waitingFor ?? event.state}${until(event.until)}${because(event.reason)}`;
    case "progress":
      return `${nameOf(event)} │ ${event.text}`;
    case "attempt-started":
      return event.seat && `${nameOf(event)} started on ${describeAgent(event)}`;
    case "attempt-ended": {
      const { outcome, usage, durationMs, error } = event;
      if (outcome === "succeeded" && !usage) return undefined;
      const tokens = tokensOf(usage);
      const cost = usage?.costUsd && formatCost(usage.costUsd);
      const spent = [formatDuration(durationMs), tokens && `${formatTokens(tokens)} tokens`, cost].filter(Boolean);
      const who = event.seat ? ` on ${describeAgent(event)}` : "";
      return `${nameOf(event)} attempt ${event.attempt}${who}: ${outcomeText(outcome)} (${spent.join(", ")})${because(error)}`;
    }
    case "agent": {
      const activity = describeActivity(event.event);
      return activity && `${nameOf(event)} │ ${activity}`;
    }
  }
}

/** What a resumed run still waits for from people. The engine does not announce a wait twice. */
export function openQuestions({ id: runId, origin }: RunRecord, tasks: Iterable<TaskRecord>): RunEvent[] {
  return [...tasks].flatMap(({ wait, reply, ...task }): RunEvent[] => {
    if (wait?.kind !== "waiting-approval" || reply) return [];
    const asked = {
      wants: wait.wants,
      requestId: requestIdOf({ ...task, wait }),
      reason: wait.text,
      command: namedCommand({ origin }, wait),
    };
    const at = isoTime(Date.now());
    return [{ type: "task", runId, at, ...addressOf(task), state: task.state, waitingFor: wait.kind, ...asked }];
  });
}

/** For a task that has begun to wait for a person: how to reply from a shell. */
export function replyHint(event: RunEvent, temporal?: string): string | undefined {
  if (event.type !== "task" || event.waitingFor !== "waiting-approval") return undefined;
  const { runId, nodeId, wants, requestId } = event;
  const verb = wants === "answer" ? "answer" : "approve";
  const command = event.command ?? replyCommand({ id: runId, origin: { temporal } }, nodeId, verb, requestId);
  return `${MARGIN}To reply: ${plain(command)}${wants === "answer" ? "" : " (or deny)"}`;
}

/** A tool's name and what it acts on: `Bash npm test`, `Edit src/a.ts`. */
export function describeCall({ name, input }: Extract<AgentEvent, { type: "tool-call" }>): string {
  const subject =
    typeof input === "string"
      ? input
      : SUBJECTS.map((key) => Object(input)[key]).find((value) => typeof value === "string");
  return `${name} ${brief(subject ?? toJson(input))}`;
}

const brief = (text: string) => (text.length > LONGEST_TOOL_TEXT ? `${text.slice(0, LONGEST_TOOL_TEXT)}…` : text);

export function describeActivity(event: AgentEvent): string | undefined {
  if (event.type === "text" || event.type === "notice") return event.text.trim();
  if (event.type === "tool-call") return describeCall(event);
  if (event.type === "tool-result") return `${event.isError ? "failed" : "→"} ${brief(event.output.trim())}`.trimEnd();
  return undefined;
}
