// Stands between a client and a forge. It records each request, and lets a test delay, replace or lose it.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** In place of an answer: the connection is cut. */
export const DROP = Symbol("drop");

function describe(incoming, bytes) {
  const { method, headers } = incoming;
  const url = new URL(incoming.url, `http://${headers.host}`);
  const git = /\.git\/(info\/refs|git-\w+-pack)$/.test(url.pathname);
  const json = bytes.length > 0 && headers["content-type"]?.includes("json") ? JSON.parse(bytes) : undefined;
  const request = { method, url, path: url.pathname, headers, bytes, json, git };
  return { ...request, write: isWrite(request) };
}

function isWrite({ method, path, bytes, json, git }) {
  // Before a large push, git probes with an empty one.
  if (git) return path.endsWith("/git-receive-pack") && bytes.length > "0000".length;
  if (path.endsWith("/graphql")) return /^\s*mutation\b/.test(json?.query);
  return method !== "GET" && method !== "HEAD";
}

/**
 * Serves `answer(request)` on loopback until the test ends, and gives the origin. A request is
 * `{ method, url, path, headers, bytes, json, git, write }`, and an answer `{ status, headers, json | body }` or DROP.
 * If `answer` throws, the test fails.
 */
export async function serve(answer) {
  const failures = [];
  const server = createServer(async (incoming, outgoing) => {
    const bytes = await buffer(incoming).catch(() => null);
    if (!bytes) return;
    try {
      const request = describe(incoming, bytes);
      // Git sends a request again if a connection that it has used before is cut, so none could be lost.
      if (request.git) outgoing.setHeader("connection", "close");
      const answered = await answer(request);
      if (answered === DROP) return outgoing.destroy();
      const { status = 200, headers, json, body = JSON.stringify(json) } = answered;
      const type = json === undefined ? {} : { "content-type": "application/json; charset=utf-8" };
      outgoing.writeHead(status, { ...type, ...headers }).end(body);
    } catch (error) {
      failures.push(error);
      outgoing.writeHead(500).end();
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    if (failures.length > 0) throw failures[0];
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export async function tap(answer) {
  const requests = [];
  const layers = new Set();
  const through = ([layer, ...rest], request) =>
    layer ? layer(request, () => through(rest, request)) : answer(request);

  const url = await serve(async (request) => {
    requests.push(request);
    const answered = await through([...layers], request);
    request.status = answered === DROP ? "dropped" : (answered.status ?? 200);
    return answered;
  });

  /** `layer(request, forward)` gives the answer. Returns a function that takes the layer away. */
  function intercept(layer) {
    layers.add(layer);
    return () => layers.delete(layer);
  }

  /** Both are awaited. DROP from `before` loses the write, and from `after` its answer. */
  const onWrite = ({ before, after }) =>
    intercept(async (request, forward) => {
      if (!request.write) return forward();
      if ((await before?.(request)) === DROP) return DROP;
      const answered = await forward();
      return (await after?.(request, answered)) === DROP ? DROP : answered;
    });

  return { url, requests, intercept, onWrite };
}
