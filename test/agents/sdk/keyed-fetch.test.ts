import { OpenAIAgent } from "smithers-orchestrator";
import { expect, onTestFinished, test, vi } from "vitest";
import { keyedFetch } from "../../../src/agents/sdk/keyed-fetch.ts";
import { modelServer } from "../../support/model-server.ts";

const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const ASKING = { method: "POST", body: JSON.stringify({ model: "m", messages: [{ role: "user", content: "Go." }] }) };

/** The options with which each request reaches Node's own dispatcher. */
async function dispatched(server) {
  // Node makes the dispatcher on first use.
  await fetch(server.url);
  const { mock, mockRestore } = vi.spyOn(globalThis[GLOBAL_DISPATCHER], "dispatch");
  onTestFinished(mockRestore);
  return () => mock.calls.map(([options]) => options);
}

test("its limit on silence replaces that of fetch", async () => {
  const { url } = await modelServer({ hang: true });
  await expect(
    keyedFetch("openai-compatible", { baseURL: url }, 1)(`${url}/chat/completions`, ASKING),
  ).rejects.toMatchObject({
    cause: { code: "UND_ERR_HEADERS_TIMEOUT" },
  });
});

test("by default it has none", async () => {
  const server = await modelServer("Done.");
  const requests = await dispatched(server);
  await keyedFetch("openai-compatible", { baseURL: server.url })(`${server.url}/chat/completions`, ASKING);
  expect(requests()).toMatchObject([{ headersTimeout: 0, bodyTimeout: 0 }]);
});

test.each([
  ["20 minutes", undefined, 1_200_000],
  ["as long as its timeout allows", 3_600_000, 0],
])("an SDK agent waits %s", async (_, timeout, ms) => {
  const server = await modelServer("Done.");
  const requests = await dispatched(server);
  await new OpenAIAgent({ model: "m", api: "chat", baseURL: server.url, timeout }).generate({ prompt: "Go." });
  expect(requests()).toMatchObject([{ headersTimeout: ms, bodyTimeout: ms }]);
});
