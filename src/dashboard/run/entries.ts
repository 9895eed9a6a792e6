// A run's events as the entries of a transcript: pieces of text are joined, and a tool's result goes with its call.
import { type RunEvent, taskOf } from "../../records/events.ts";

export type Event = RunEvent & { seq: number };

export type TranscriptEntry = { seq: number; at: string; nodeId?: string } & (
  | { kind: "text"; text: string; speaker: string }
  | { kind: "tool"; call: string; name: string; input: unknown; result?: { output: string; isError?: boolean } }
  | { kind: "notice"; text: string }
  | { kind: "change"; event: Exclude<Event, { type: "agent" | "notice" }> }
);

export interface Log {
  entries: TranscriptEntry[];
  /** How many older ones were let go. */
  dropped: number;
}

export const MOST_ENTRIES = 5_000;
/** A longer message goes on in another entry. */
const LONGEST_TEXT = 16_000;
/** The inputs that say what a tool call is about, under the names that harnesses give them. */
const SUBJECTS = ["command", "cmd", "pattern", "query", "file_path", "filePath", "path", "url"];

export function extended(log: Log | undefined, events: Event[]): Log {
  const entries = [...(log?.entries ?? [])];
  for (const event of events) add(entries, event);
  const excess = Math.max(0, entries.length - MOST_ENTRIES);
  return { entries: entries.slice(excess), dropped: (log?.dropped ?? 0) + excess };
}

function add(entries: TranscriptEntry[], event: Event): void {
  const place = { seq: event.seq, at: event.at, nodeId: taskOf(event)?.nodeId };
  if (event.type === "notice")
    return void entries.push({ ...place, at: event.act?.at ?? event.at, kind: "notice", text: event.text });
  if (event.type !== "agent")
    return void (isNews(event, entries.at(-1)) && entries.push({ ...place, kind: "change", event }));

  const speaker = JSON.stringify([event.nodeId, event.iteration, event.attempt]);
  const said = event.event;
  if (said.type === "text") {
    const last = entries.at(-1);
    const goesOn = last?.kind === "text" && last.speaker === speaker && last.text.length < LONGEST_TEXT;
    if (goesOn) entries[entries.length - 1] = { ...last, text: last.text + said.text };
    else entries.push({ ...place, kind: "text", text: said.text, speaker });
  } else if (said.type === "tool-call") {
    entries.push({ ...place, kind: "tool", call: speaker + said.id, name: said.name, input: said.input });
  } else if (said.type === "tool-result") {
    const call = speaker + said.id;
    const at = entries.findLastIndex((entry) => entry.kind === "tool" && entry.call === call);
    const asked = entries[at];
    if (asked?.kind === "tool" && !asked.result) entries[at] = { ...asked, result: said };
    else entries.push({ ...place, kind: "tool", call, name: "Result", input: undefined, result: said });
  } else if (said.type === "notice") {
    entries.push({ ...place, kind: "notice", text: said.text });
  }
}

/** That a task runs or has finished is said by its attempts. A wait is recorded again when only its seats change. */
function isNews(event: Event, last: TranscriptEntry | undefined): boolean {
  if (event.type !== "task") return true;
  const gist = (of: Event) => JSON.stringify({ ...of, seq: 0, at: 0, until: "until" in of && of.until?.slice(0, 16) });
  const before = last?.kind === "change" && last.nodeId === event.nodeId ? last.event : undefined;
  if (before && gist(before) === gist(event)) return false;
  if (event.state === "failed" && before?.type === "attempt-ended") return before.error !== event.reason;
  return !["pending", "running", "finished"].includes(event.state);
}

/** What a tool call acts on: `npm test`, `src/a.ts`. */
export function subjectOf(input: unknown): string {
  const named = [input, ...SUBJECTS.map((key) => Object(input)[key])].find((value) => typeof value === "string");
  return (named ?? JSON.stringify(input) ?? "").slice(0, 300);
}
