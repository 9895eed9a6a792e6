// Answers that stay live, as server-sent events.
import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Activity } from "../../agents/runtime.ts";
import { codeEvents } from "../../operations/code.ts";
import { findCoder } from "../../operations/coders.ts";
import { eventQuery, pageOfEvents } from "../../operations/events.ts";
import { type Operation, type OperationContext, parse } from "../../operations/operation.ts";
import { viewRun } from "../../operations/run-reports.ts";
import { RunViewer } from "../../operations/run-view.ts";
import { readSessionTrace } from "../../operations/sessions.ts";
import { errorBody } from "../error-body.ts";

const POLL_MS = 200;
/** A process can die, and a block can run out, with nothing written. */
const STALEST_MS = 5_000;
/** Proxies drop a connection that says nothing. */
const PING_MS = 15_000;

const END: Message = { event: "end", data: "{}" };
const ALWAYS = { version: () => String(performance.now()) };

export interface Message {
  event?: string;
  id?: string;
  data: string;
}

/** Yields messages in batches. The first batch comes at once, and may be empty. */
export type Stream = (
  context: OperationContext,
  args: Record<string, unknown>,
  signal: AbortSignal,
  lastEventId?: number,
) => AsyncGenerator<Message[]>;

/** Yields at once, and then whenever something may have changed. What follows a yield gets a fifth of the time at most. */
async function* changes(source: { version(): string }, signal: AbortSignal): AsyncGenerator<void> {
  for (;;) {
    const version = source.version();
    const startedAt = performance.now();
    yield;
    const cost = Math.min(performance.now() - startedAt, STALEST_MS);
    const staleAt = startedAt + Math.max(STALEST_MS, 100 * cost);
    await sleep(Math.max(POLL_MS, 4 * cost), null, { signal });
    while (source.version() === version && performance.now() < staleAt) await sleep(POLL_MS, null, { signal });
  }
}

/** An operation's answer, again whenever it differs. */
export const snapshotsOf = (operation: Operation): Stream =>
  async function* (context, args, signal) {
    let last: string | undefined;
    for await (const _ of changes(context.runs, signal)) {
      const data = JSON.stringify(await operation.call(context, args, signal));
      if (data !== last) yield [{ event: "snapshot", data }];
      last = data;
    }
  };

export const viewPatches: Stream = async function* (context, args, signal) {
  const viewer = new RunViewer(context.runs, String(parse(viewRun.input, args).runId));
  let isOpen = false;
  for await (const _ of changes(context.runs, signal)) {
    const patch = isOpen && (await viewer.patch());
    if (patch) yield [{ event: "patch", data: JSON.stringify(patch) }];
    if (!isOpen) for await (const message of viewer.opening()) yield [message];
    isOpen = true;
  }
};

/** It stays open while the run is parked, and ends with the run. */
export const runEvents: Stream = async function* (context, args, signal, lastEventId) {
  const query = parse(eventQuery, args);
  query.after = lastEventId ?? query.after;
  query.runId = (await context.runs.extent(query.runId)).runId;
  for await (const _ of changes(context.runs, signal)) {
    for (let more = true; more; signal.throwIfAborted()) {
      const { page, ended } = await pageOfEvents(context.runs, query);
      yield page.events.map((event) => ({ id: String(event.seq), data: JSON.stringify(event) }));
      ({ next: query.after, more } = page);
      if (ended && !more) return yield [END];
    }
  }
};

/** The trace is a file that any process may be writing, so it is read again as often as that is cheap. */
export const sessionActivity: Stream = async function* (context, args, signal, lastEventId = 0) {
  let sent = lastEventId;
  for await (const _ of changes(ALWAYS, signal)) {
    const { sessionId, workerKind, status, entries } = await readSessionTrace.call(context, args);
    yield entries.slice(sent).map((entry) => {
      const activity: Activity = { type: "$activity", sessionId, workerKind, entry };
      return { event: activity.type, id: String(++sent), data: JSON.stringify(activity) };
    });
    if (status !== "running") return yield [END];
  }
};

export const codeBroadcasts: Stream = async function* (_, args, signal, lastEventId = 0) {
  const { feed } = findCoder(String(parse(codeEvents.input, args).sessionId));
  // A higher id is from before the conversation was resumed, which numbers them afresh.
  let sent = lastEventId > feed.lastSeq ? 0 : lastEventId;
  for await (const _ of changes({ version: () => String(feed.lastSeq) }, signal)) {
    const fresh = feed.after(sent);
    sent = feed.lastSeq;
    const isOver = feed.after(sent - 1)[0]?.type === "code.done";
    yield fresh.map(({ seq, type, json }) => ({ event: type, id: String(seq), data: json }));
    if (isOver) return yield [END];
  }
};

/** A batch is written at once, so that it is one message on a socket and one drawing of the page. Its data is JSON. */
const textOf = ({ event, id, data }: Message) =>
  `${event ? `event: ${event}\n` : ""}data: ${data}\n${id ? `id: ${id}\n` : ""}\n`;

/** What is wrong with the request is thrown before the stream opens, and so gets its own status. */
export async function respondWith(c: Context, open: (signal: AbortSignal) => ReturnType<Stream>): Promise<Response> {
  const left = new AbortController();
  const batches = open(AbortSignal.any([left.signal, c.req.raw.signal]));
  const first = await batches.next();
  return streamSSE(c, async (stream) => {
    stream.onAbort(() => left.abort());
    const ping = setInterval(() => stream.write(":\n\n"), PING_MS);
    try {
      await stream.write(":\n\n");
      for (let batch = first; !batch.done; batch = await batches.next()) {
        if (batch.value.length > 0) await stream.write(batch.value.map(textOf).join(""));
      }
    } catch (error) {
      if (!stream.aborted) await stream.write(textOf({ event: "error", data: JSON.stringify(errorBody(error)) }));
    } finally {
      clearInterval(ping);
    }
  });
}
