// Starts a real gateway on a free port, and talks to it. Run `npm run build` first.
import { onTestFinished } from "vitest";
import { Database } from "../../src/store/database.ts";
import { hasLiveOwner, listRuns } from "../../src/store/runs.ts";
import { stopProcesses } from "../../src/system/processes.ts";
import { start } from "./cli.ts";
import { whileRunning } from "./project.ts";

/** Background runs outlive whoever started them, so the test ends those of its own store. */
export function stopRunsAfterTest() {
  const db = new Database();
  onTestFinished(async () => {
    const owners = listRuns(db).filter(hasLiveOwner);
    db.close();
    await stopProcesses({ pids: owners.map(({ owner }) => owner.pid) });
  });
}

/**
 * The result is that of `start`, with `url`, `loginUrl` and `token`, and with `get`, `post` and `stream` for paths
 * under `/api`. `get` and `post` give `{ status, body }`.
 */
export async function gateway(flags = [], { token = "test-token", ...options } = {}) {
  stopRunsAfterTest();
  const running = start(["gateway", "--port", "0", ...(token ? ["--token", token] : []), "--json", ...flags], options);
  await whileRunning(running, () => running.stdout.includes("\n"));
  const { url, loginUrl } = JSON.parse(running.stdout);
  const request = (path, { headers, ...init } = {}) =>
    fetch(`${url}/api${path}`, { ...init, headers: { authorization: `Bearer ${token}`, ...headers } });
  const answer = async (response) => ({ status: (await response).status, body: await (await response).json() });
  return Object.assign(running, {
    url,
    loginUrl,
    token,
    get: (path) => answer(request(path)),
    post: (path, body = {}) => answer(request(path, { method: "POST", body: JSON.stringify(body) })),
    /** `messages` grows as they arrive, each `{ event, id, data }`. `ended` resolves when the stream does. */
    async stream(path, headers) {
      const closer = new AbortController();
      onTestFinished(() => closer.abort());
      const response = await request(path, {
        headers: { accept: "text/event-stream", ...headers },
        signal: closer.signal,
      });
      const messages = [];
      const ended = collect(response, messages).catch(() => {});
      return { status: response.status, messages, ended, close: () => closer.abort() };
    },
  });
}

async function collect(response, messages) {
  let rest = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const field = (name) => new RegExp(`^${name}: ([^\\n]*)`, "m").exec(block)?.[1];
      if (field("data")) messages.push({ event: field("event"), id: field("id"), data: JSON.parse(field("data")) });
    }
  }
}
