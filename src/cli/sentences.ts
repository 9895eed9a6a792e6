import type { RunEvent } from "../records/events.ts";

const LONGEST_HELD = 2_000;

/** Agents stream text in pieces that end anywhere. This joins each task's pieces up to the end of a line or sentence. */
export async function* inSentences(events: AsyncIterable<RunEvent>): AsyncGenerator<RunEvent> {
  const held = new Map<string, RunEvent & { type: "agent"; event: { type: "text" } }>();
  for await (const next of events) {
    if (!("nodeId" in next)) {
      yield next;
      continue;
    }
    const begun = held.get(next.nodeId);
    held.delete(next.nodeId);
    if (next.type === "agent" && next.event.type === "text") {
      const text = (begun?.event.text ?? "") + next.event.text;
      const joined = { ...next, event: { ...next.event, text } };
      if (text.length > LONGEST_HELD || /[.!?:。\n]\s?$/.test(text.slice(-2))) yield joined;
      else held.set(next.nodeId, joined);
    } else {
      if (begun) yield begun;
      yield next;
    }
  }
  yield* held.values();
}
