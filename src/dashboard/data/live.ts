// Hooks that read from the gateway, and keep reading.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { LiveRoute, Reads } from "../../operations/api-types.ts";
import { pathOf, type Refusal, refusalOf, request } from "./api.ts";
import { type Message, messagesOf } from "./event-stream.ts";
import { type LiveView, viewAfter } from "./live-view.ts";
import type { Query } from "./location.ts";
import { Shared, useShared } from "./shared.ts";
import { fetchOverSocket } from "./socket.ts";

const RECONNECT_MS = 1_000;

export interface Loading<T> {
  data?: T;
  error?: Refusal;
}

/** False while a stream is trying to get its connection back. */
export const connected = new Shared(true);

/** A tab that is out of sight closes its streams, so that it costs the gateway nothing, and catches up on its return. */
const visible = new Shared(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

interface Feed<T> {
  path: string;
  state: Shared<Loading<T>>;
  lastId?: string;
}

type Fold<T> = (before: T | undefined, messages: Message[]) => T | undefined;

async function follow<T>(feed: Feed<T>, fold: Fold<T>, signal: AbortSignal): Promise<void> {
  const { path, state } = feed;
  while (!signal.aborted) {
    try {
      const headers = { "last-event-id": feed.lastId ?? "" };
      const { body } = await request(path, { headers, signal }, fetchOverSocket);
      connected.set(true);
      for await (const messages of body ? messagesOf(body) : []) {
        signal.throwIfAborted();
        // The next request is refused for the same cause, and with a status.
        const news = messages.filter(({ event }) => event !== "error");
        state.set({ data: fold(state.value.data, news) });
        feed.lastId = news.findLast(({ id }) => id)?.id ?? feed.lastId;
        if (news.at(-1)?.event === "end") return;
      }
    } catch (error) {
      if (signal.aborted) return;
      const refusal = refusalOf(error);
      const isFinal = refusal.status >= 400 && refusal.status < 500;
      state.set({ data: isFinal ? undefined : state.value.data, error: refusal });
      connected.set(isFinal);
      if (isFinal) return;
    }
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
}

/** A stream that has ended or was refused is opened again, from where it stopped, when `revision` changes. */
export function useStream<T>(path: string, fold: Fold<T>, revision?: unknown): Loading<T> {
  const feed = useMemo((): Feed<T> => ({ path, state: new Shared({}) }), [path]);
  const isVisible = useShared(visible);
  // An ordinary effect would wait for a frame before it asked.
  useLayoutEffect(() => {
    const left = new AbortController();
    if (isVisible) follow(feed, fold, left.signal);
    return () => left.abort();
  }, [feed, isVisible, revision]);
  return useShared(feed.state);
}

export function useLive<Route extends Exclude<LiveRoute, "/runs/:runId/view">>(route: Route, query?: Query) {
  return useStream<Reads[Route]>(pathOf(route, query), (before, messages) => {
    const newest = messages.at(-1);
    return newest ? JSON.parse(newest.data) : before;
  });
}

export function useRunView(runId: string): Loading<LiveView> {
  return useStream<LiveView>(pathOf("/runs/:runId/view", { runId }), (before, messages) =>
    messages.reduce(viewAfter, before),
  );
}

/** One answer, asked for again when `revision` changes. */
export function useRead<Route extends keyof Reads>(route: Route, query: Query, revision?: unknown) {
  const path = pathOf(route, query);
  const [answer, setAnswer] = useState<Loading<Reads[Route]> & { path?: string }>({});
  const isConnected = useShared(connected);
  useEffect(() => {
    const left = new AbortController();
    if (isConnected) {
      request(path, { signal: left.signal })
        .then(async (response) => setAnswer({ path, data: await response.json() }))
        .catch((error) => left.signal.aborted || setAnswer({ path, error: refusalOf(error) }));
    }
    return () => left.abort();
  }, [path, revision, isConnected]);
  return answer.path === path ? answer : {};
}
