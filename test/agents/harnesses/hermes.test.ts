// The events, log lines and server frames are written from Hermes' documentation and source.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { HermesAgent, HermesCliAgent } from "smithers-orchestrator";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { fakeCli, print } from "../../support/fake-cli.ts";
import { scratch } from "../../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());
const minutesUntilReset = ({ details }) => Math.round((details.quotaResetAtMs - Date.now()) / 60_000);

describe("the CLI", () => {
  const init = { type: "system", subtype: "init", session_id: "mine" };
  const done = { type: "result", exit_code: 0, text: "Done." };
  const retry = (session, seconds) =>
    `WARNING [${session}] run_agent: Retrying API call in ${seconds}s (attempt 1/3) model=m error=HTTP 429: Rate limit exceeded\n`;
  const logs = (text) => `sleep 0.2; printf %s '${text}' >>"$HERMES_HOME/logs/errors.log"`;
  const home = (log = "") => ({ configDir: scratch({ "logs/errors.log": log }) });

  test("is stopped when its log says that it sleeps on a limit", async () => {
    const error = await fakeCli(
      HermesAgent,
      `${print(init)}while :; do ${logs(retry("mine", 600))}; done`,
      home(),
    ).error();
    expect([error.code, minutesUntilReset(error)]).toEqual(["AGENT_QUOTA_EXCEEDED", 10]);
  });

  test("is left alone for a short wait, an old one, or another session's", async () => {
    const body = `${print(init)}${logs(retry("mine", 2.5) + retry("other", 600))}; sleep 1.5; ${print(done)}`;
    expect(await fakeCli(HermesAgent, body, home(retry("mine", 600))).run()).toMatchObject({ text: "Done." });
  });

  test("pairs calls that have no id with their results", async () => {
    const tool = (type, name) => ({ type, name });
    const calls = ["terminal", "read_file", "terminal"].map((name) => tool("tool_use", name));
    const results = ["read_file", "terminal", "terminal"].map((name) => tool("tool_result", name));
    const { run, events } = fakeCli(HermesAgent, print(...calls, ...results, done));
    await run();
    const idsOf = (wanted) => events.filter(({ type }) => type === wanted).map(({ id }) => id);
    const [first, second, third] = idsOf("tool-call");
    expect(idsOf("tool-result")).toEqual([second, first, third]);
  });

  test("is given MCP servers over ACP, and stopped there too when it sleeps on a limit", async () => {
    const mcpServers = { db: { command: "/bin/db-server" } };
    const replies = [{ protocolVersion: 1, agentInfo: { name: "hermes-agent", version: "1" } }, { sessionId: "mine" }];
    const answers = replies.map(
      (result, id) => `read -r line; echo "$line" >>"$HERMES_HOME/sent"; ${print({ jsonrpc: "2.0", id, result })}`,
    );
    const { configDir } = home();
    const body = `[ "$*" = acp ] || exit 1; ${answers.join("")}while :; do ${logs(retry("mine", 600))}; done`;
    const error = await fakeCli(HermesAgent, body, { configDir, mcpServers }).error();
    expect([error.code, minutesUntilReset(error)]).toEqual(["AGENT_QUOTA_EXCEEDED", 10]);
    expect(readFileSync(`${configDir}/sent`, "utf8")).toContain('"name":"db","command":"/bin/db-server"');
    expect(() => new HermesAgent({ mcpServers, maxTurns: 3 })).toThrow('does not take "maxTurns"');
  });

  test("has a seat for each provider and key", () => {
    const options = [{}, { provider: "nous" }, { provider: "zai" }, { env: { OPENROUTER_API_KEY: "made-up-key" } }];
    const seats = options.map((own) => new HermesAgent(own).seat());
    expect(new Set(seats.map(({ id }) => id)).size).toBe(4);
    expect(JSON.stringify(seats)).not.toContain("made-up-key");
  });

  test.each([
    [{ permissions: "read-only" }, "cannot enforce"],
    [{ permissions: "workspace-write" }, "cannot enforce"],
  ])("does not run with %j", async (options, reason) => {
    await expect(fakeCli(HermesAgent, "", options).agent.preflight()).rejects.toThrow(reason);
  });
});

describe("the server", () => {
  const KEY = "made-up-server-key";
  const chunk = (delta, finish_reason = null, more) => [
    { id: "c", choices: [{ index: 0, delta, finish_reason }], ...more },
  ];
  const ending = [
    chunk({ content: "Done." }),
    chunk({}, "stop", { usage: { prompt_tokens: 10, completion_tokens: 5 } }),
  ];

  /** Each frame is its data, and the name of its event if it has one. */
  async function setUp(frames, { hang, ...options } = {}) {
    const requests = [];
    const server = createServer(async (request, response) => {
      const closed = once(response, "close");
      requests.push({ url: request.url, headers: request.headers, body: await json(request), closed });
      response.writeHead(200, { "content-type": "text/event-stream", "X-Hermes-Session-Id": "api-1" });
      response.write(": keepalive\n\n");
      for (const [data, event] of frames)
        response.write(`${event ? `event: ${event}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
      if (!hang) response.end("data: [DONE]\n\n");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const agent = new HermesAgent({ baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: KEY, ...options });
    const events = [];
    const run = (more) => agent.generate({ prompt: "Do it.", onEvent: (event) => events.push(event), ...more });
    return { agent, run, events, requests };
  }

  test("reports its tools, and gets past its other events", async () => {
    const tool = { tool: "terminal", toolCallId: "t1" };
    const frames = [
      [{ ...tool, label: `echo ${KEY}`, status: "running" }, "hermes.tool.progress"],
      [{ event: "approval.request", command: "rm -r build" }, "approval.request"],
      [{ ...tool, status: "completed" }, "hermes.tool.progress"],
      [{ kind: "lifecycle", text: "Retrying in 2.5s (attempt 1/3)..." }, "hermes.status"],
    ];
    const { run, events, requests } = await setUp([...frames, ...ending], { systemPrompt: "Sign as Wren." });
    expect(await run()).toMatchObject({ text: "Done.", usage: { inputTokens: 10, outputTokens: 5 } });
    expect(events.map(({ type }) => type)).toEqual(["session", "tool-call", "notice", "tool-result", "text", "usage"]);
    expect(JSON.stringify(events)).not.toContain(KEY);
    expect(requests).toMatchObject([{ url: "/v1/chat/completions", headers: { authorization: `Bearer ${KEY}` } }]);
    expect(requests[0].body.messages[0]).toEqual({ role: "system", content: "Sign as Wren." });
  });

  test("resumes a session, given a key", async () => {
    const { agent, run, requests } = await setUp(ending);
    await run({ resumeSession: (await run()).sessionId });
    expect(requests.map(({ headers }) => headers["x-hermes-session-id"])).toEqual([undefined, "api-1"]);
    const keyless = await setUp(ending, { apiKey: undefined });
    expect((await keyless.run()).sessionId).toBeUndefined();
    expect([agent, keyless.agent].map(({ capabilities }) => capabilities.resume)).toEqual([true, false]);
  });

  test.each([
    ["HTTP 429: The usage limit has been reached", "quota"],
    ["HTTP 402: Insufficient credits", "billing"],
    ["HTTP 401: Incorrect API key provided", "auth"],
  ])("reads %s in the last chunk", async (message, kind) => {
    const { run } = await setUp([chunk({}, "error", { error: { message, type: "agent_error" } })]);
    await expect(run()).rejects.toMatchObject({ message, details: { kind } });
  });

  test("hangs up when it says that it sleeps on a limit", async () => {
    const status = { kind: "lifecycle", text: "Rate limited. Waiting 600.0s (attempt 2/3)..." };
    const { run, requests } = await setUp([[status, "hermes.status"]], { hang: true });
    const error = await run().catch((thrown) => thrown);
    expect([error.code, minutesUntilReset(error)]).toEqual(["AGENT_QUOTA_EXCEEDED", 10]);
    await requests[0].closed;
  });

  test("cannot enforce a policy", async () => {
    const { agent } = await setUp(ending, { permissions: "read-only" });
    await expect(agent.preflight()).rejects.toThrow("its tools run on the server");
  });

  test("is chosen by HERMES_BASE_URL, except by HermesCliAgent", () => {
    vi.stubEnv("HERMES_BASE_URL", "http://127.0.0.1:8642/v1");
    expect([new HermesAgent().engine, new HermesCliAgent().engine]).toEqual(["hermes-api", "hermes"]);
  });
});
