// Sessions and their traces as text.
import { tokensOf } from "../engine/budget.ts";
import type { SessionInfo, SessionStatus, Trace, TraceEntry } from "../sessions/contract.ts";
import { formatDuration } from "../system/duration.ts";
import { describeCall } from "./event-lines.ts";
import { table } from "./table.ts";
import { type Colour, formatCost, formatTokens, oneLine, paint, plain } from "./text.ts";

const LONGEST_RESULT = 300;
const MARGIN = " ".repeat("00:00:00 ".length);
const COLOURS: Record<SessionStatus, Colour> = {
  running: "cyan",
  done: "green",
  failed: "red",
  stopped: "dim",
  interrupted: "yellow",
};

export function sessionTable(sessions: readonly SessionInfo[]): string {
  const rows = sessions.map(({ sessionId, workerKind, status, startedAt, task, title }) => [
    sessionId,
    workerKind,
    { text: status, colour: COLOURS[status] },
    `${formatDuration(Math.max(1_000, Date.now() - Date.parse(startedAt)))} ago`,
    task?.runId,
    title,
  ]);
  return table(["SESSION", "RUNTIME", "STATUS", "STARTED", "RUN", "PROMPT"], rows, { dispensable: ["STARTED", "RUN"] });
}

export function traceText({ entries, ...info }: Trace): string {
  const { sessionId, workerKind, model, status, rootDir, usage } = info;
  const tokens = tokensOf(usage);
  const facts = [workerKind, model, rootDir, tokens && `${formatTokens(tokens)} tokens`];
  const details = oneLine([...facts, usage?.costUsd && formatCost(usage.costUsd)].filter(Boolean).join(", "));
  const headline = `Session ${sessionId}: ${paint(COLOURS[status], status)} (${details})`;
  return [headline, "", ...entries.flatMap((entry) => entryLine(entry) ?? [])].join("\n");
}

/** Further lines are indented, so that none can pass for an entry. */
export function entryLine(entry: TraceEntry): string | undefined {
  const text = describe(entry);
  const time = new Date(entry.at).toTimeString().slice(0, 8);
  return text ? `${time} ${plain(text).replaceAll("\n", `\n${MARGIN}`)}` : undefined;
}

function describe(entry: TraceEntry): string | undefined {
  switch (entry.type) {
    case "message":
      return `> ${entry.text.trim()}`;
    case "text":
    case "notice":
      return entry.text.trim();
    case "tool-call":
      return entry.command ? `$ ${entry.command}` : describeCall(entry);
    case "tool-result": {
      const output = entry.output.trim();
      const brief = output.length > LONGEST_RESULT ? `${output.slice(0, LONGEST_RESULT)}…` : output;
      return `${entry.isError ? "failed" : "→"} ${brief}`.trimEnd();
    }
    case "file-change":
      return `${entry.kind} ${entry.path}`;
    case "end":
      return entry.error ? `${entry.status}: ${entry.error.message}` : entry.status;
    default:
      return undefined;
  }
}
