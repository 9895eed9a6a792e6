// Carries the answer to a GET over a WebSocket. A browser opens six connections to a host, for all its windows together,
// and a stream would hold one for good. WebSockets do not count towards them.
import { once } from "node:events";
import { IncomingMessage, type Server } from "node:http";
import { promisify } from "node:util";
import type { Hono } from "hono";
import type { WebSocket, WebSocketServer } from "ws";
import { z } from "zod";

const OPENING_MS = 10_000;
const LARGEST_OPENING_BYTES = 16_384;
/** Close codes. */
const [DONE, BROKEN] = [1000, 1011];

/** The first message: the headers that a browser cannot put on a WebSocket. */
const opening = z.object({ authorization: z.string().optional(), "last-event-id": z.string().optional() });

/** Node gives every upgrade to the one listener. Java and `curl --http2` offer one to HTTP/2, and want a plain answer. */
export class OnlySocketsUpgrade extends IncomingMessage {
  declare private isOffered: boolean;

  get upgrade(): boolean {
    return this.isOffered && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(isOffered: boolean) {
    this.isOffered = isOffered;
  }
}

/** Each socket is one request to `app`, under the same guards as any other. Returns a function that ends them all. */
export function serveSockets(server: Server, app: Hono): () => void {
  let opened: Promise<WebSocketServer> | undefined;
  server.on("upgrade", async (request, connection, head) => {
    // Node no longer listens for its errors, and the library does not yet.
    connection.on("error", () => {});
    opened ??= socketServer(app);
    (await opened).handleUpgrade(request, connection, head, (socket) => {
      // The library closes the socket after any error.
      socket.on("error", () => {});
      relay(app, request, socket).then(
        () => socket.close(DONE),
        () => socket.close(BROKEN),
      );
    });
  });
  return () =>
    void opened?.then(({ clients }) => {
      for (const socket of clients) socket.terminate();
    });
}

/** The library takes 10 MB, which a gateway whose page nobody opens is spared. */
async function socketServer(app: Hono): Promise<WebSocketServer> {
  const { WebSocketServer } = await import("ws");
  return new WebSocketServer({
    noServer: true,
    maxPayload: LARGEST_OPENING_BYTES,
    // With no token yet, the best that the guards can say of a request is that it lacks one.
    verifyClient: ({ req }, done) =>
      void ask(app, req, { method: "HEAD" }).then(
        ({ status }) => done(status === 401, 403),
        () => done(false, 400),
      ),
  });
}

type Asking = Pick<RequestInit, "method" | "signal"> & { headers?: z.infer<typeof opening> };

async function ask(app: Hono, request: IncomingMessage, init: Asking) {
  const { host = "", origin } = request.headers;
  const headers = { ...init.headers, host, ...(origin === undefined ? {} : { origin }), accept: "text/event-stream" };
  return app.request(request.url ?? "/", { ...init, headers });
}

/** Sends the status, and then the body as it comes. */
async function relay(app: Hono, request: IncomingMessage, socket: WebSocket): Promise<void> {
  const left = new AbortController();
  socket.on("close", () => left.abort());
  const [first] = await once(socket, "message", { signal: AbortSignal.timeout(OPENING_MS) });
  const headers = opening.parse(JSON.parse(String(first)));
  const { status, body } = await ask(app, request, { headers, signal: left.signal });
  const send = promisify<string | Uint8Array>(socket.send.bind(socket));
  socket.send(JSON.stringify({ status }));
  await body?.pipeTo(new WritableStream({ write: (chunk) => send(chunk) }), { signal: left.signal });
}
