// Pi, OpenCode, Kimi and OpenClaw, which take any OpenAI-compatible endpoint.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { KimiAgent, OpenClawAgent, OpenCodeAgent, PiAgent } from "smithers-orchestrator";
import { describe, expect, test } from "vitest";
import { modelServer } from "../support/model-server.ts";
import { runChain } from "../support/run-chain.tsx";
import { scratch, writeFiles } from "../support/scratch.ts";
import { httpMcpServer } from "./support/http-mcp-server.ts";
import { useVendors } from "./support/live.ts";

const SEAT = "made-up-seat-token";
const KEY = "made-up-api-key";
const MCP_SERVER = fileURLToPath(new URL("support/mcp-server.mjs", import.meta.url));
const HOUR = 3_600_000;
const WALL = { fail: "quota", inMs: 2 * HOUR, headers: { "retry-after": "7200" } };
const call = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const provider = (baseUrl) => ({ baseUrl, api: "openai-completions", models: [{ id: "small", name: "small" }] });

/** `home` is a user who has set up the provider `mine` at `url`, saved a login for it, and approved everything. */
const HARNESSES = [
  {
    Agent: PiAgent,
    home: (url) => ({
      "models.json": JSON.stringify({ providers: { mine: provider(url) } }),
      "auth.json": JSON.stringify({ mine: { type: "api_key", key: SEAT } }),
      "settings.json": "{}",
    }),
    env: () => ({ PI_OFFLINE: "1" }),
    tools: { shell: "bash", read: "read", write: "write", path: "path" },
    lookup: (server) => call(`mcp__${server}__lookup`),
  },
  {
    Agent: OpenCodeAgent,
    home: (baseURL) => ({
      "opencode/auth.json": JSON.stringify({ mine: { type: "api", key: SEAT } }),
      "opencode.json": JSON.stringify({
        $schema: "https://opencode.ai/config.json",
        permission: { "*": "allow", bash: "allow", edit: "allow" },
        provider: { mine: { npm: "@ai-sdk/openai-compatible", options: { baseURL }, models: { small: {} } } },
      }),
    }),
    env: (home) => ({ OPENCODE_CONFIG: join(home, "opencode.json"), OPENCODE_DISABLE_MODELS_FETCH: "1" }),
    tools: { shell: "bash", read: "read", write: "write", path: "filePath" },
    lookup: (server) => call(`${server}_lookup`),
  },
  {
    Agent: KimiAgent,
    home: (url) => ({
      "config.toml": `default_model = "mine/small"\n[providers.mine]\ntype = "openai"\nbase_url = "${url}"\napi_key = "${SEAT}"
[models."mine/small"]\nprovider = "mine"\nmodel = "small"\nmax_context_size = 262144\n`,
      "mcp.json": "\uFEFF",
    }),
    env: (_, url) => ({ KIMI_DISABLE_TELEMETRY: "1", KIMI_BASE_URL: url }),
    tools: { shell: "Bash", read: "Read", write: "Write", path: "path" },
    lookup: (server) => call(`mcp__${server}__lookup`),
  },
  {
    Agent: OpenClawAgent,
    home: (url) => ({
      "openclaw.json": `// Mine\n${JSON.stringify({
        models: { catalogRefresh: { enabled: false }, providers: { mine: { ...provider(url), apiKey: SEAT } } },
        tools: { toolSearch: false },
      })}`,
    }),
    env: () => ({ DO_NOT_TRACK: "1" }),
    lookup: (server) => call(`${server}__lookup`),
  },
];

describe.each(HARNESSES)("the real CLI behind $Agent.name", { timeout: 900_000 }, ({ Agent, ...harness }) => {
  const { engine } = new Agent();
  useVendors(engine);

  async function setUp(script, options = {}) {
    const server = await modelServer(script);
    const url = `${server.url}/v1`;
    const rootDir = scratch({ "notes.txt": "A pear.\n" });
    execFileSync("git", ["init", "-q"], { cwd: rootDir });
    const home = harness.home(url);
    const configDir = scratch(home);
    const { endpoint, ...rest } = options;
    const given = { model: "mine/small", configDir, env: harness.env(configDir, url), ...rest };
    const settings = endpoint ? { ...given, model: "org/large", baseUrl: url } : given;
    const events = [];
    const run = (args, more = {}) =>
      new Agent({ ...settings, ...more }).generate({
        prompt: "Do it.",
        rootDir,
        onEvent: (e) => events.push(e),
        ...args,
      });
    const homeNow = () => Object.keys(home).map((name) => [name, readFileSync(join(configDir, name), "utf8")]);
    return { server, rootDir, events, run, settings, home, homeNow: () => Object.fromEntries(homeNow()) };
  }

  test("runs a command on an endpoint, with a long prompt and a system prompt", async () => {
    const script = [{ shell: "echo hello > out.txt; cat out.txt" }, "Wrote it."];
    const options = { endpoint: true, apiKey: KEY, systemPrompt: "Sign as Wren.", contextWindow: 1_000_000 };
    const { run, server, rootDir, events } = await setUp(script, options);
    const prompt = `- "Say" it, $HOME.\n${"Thé long way. ".repeat(engine === "kimi" ? 8_000 : 12_000)}End.`;

    expect(await run({ prompt })).toMatchObject({ text: "Wrote it.", usage: { inputTokens: 20, outputTokens: 10 } });
    expect(readFileSync(join(rootDir, "out.txt"), "utf8")).toBe("hello\n");
    expect(server.requests.map(({ model, credential }) => `${model} ${credential}`)).toEqual(
      Array(2).fill(`org/large ${KEY}`),
    );
    expect(server.requests[0].messages.some(({ text }) => text.includes(prompt))).toBe(true);
    expect(JSON.stringify(server.requests[0].body)).toContain("Sign as Wren.");
    const results = events.filter(({ type }) => type === "tool-result");
    expect(results.map(({ output }) => output.trim())).toEqual(["hello"]);
  });

  test("bills a key in place of the saved login, which stays", async () => {
    const { run, server, home, homeNow } = await setUp("Done.");
    await run({}, { apiKey: KEY });
    await run();
    expect(server.requests.map(({ credential }) => credential)).toEqual([KEY, SEAT]);
    expect(homeNow()).toEqual(home);
  });

  test("stops at a wall instead of sleeping, and resumes that session later", async () => {
    const { run, server, events } = await setUp((request) => {
      if (JSON.stringify(request.messages).includes("Go on.")) return "Finished.";
      return request.afterTool ? WALL : { shell: "echo quince" };
    });
    const error = await run().catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "AGENT_QUOTA_EXCEEDED", details: { kind: "quota" } });
    // OpenCode's log has the provider's words, but not its headers.
    if (engine !== "opencode") expect((error.details.quotaResetAtMs - Date.now()) / HOUR).toBeCloseTo(2, 1);
    expect(server.requests.length).toBeLessThanOrEqual(3);

    const { sessionId } = events.find(({ type }) => type === "session");
    const resumed = await run({ prompt: "Go on.", resumeSession: sessionId });
    expect(resumed).toMatchObject({ text: "Finished.", sessionId, usage: { inputTokens: 10, outputTokens: 5 } });
    // OpenClaw is handed its earlier messages as text.
    const results = server.requests
      .at(-1)
      .messages.filter(({ role }) => role === (engine === "openclaw" ? "user" : "tool"));
    expect(results.map(({ text }) => text).join()).toMatch(/^quince|"toolResult":"quince/m);
    const lost = run({ resumeSession: sessionId.replace(/.{6}$/, "000000") });
    await expect(lost).rejects.toMatchObject({ code: "AGENT_SESSION_LOST" });
  });

  test("hands a task from a key that has run out to the next, which the following run starts with", async () => {
    const output = { summary: "Fixed." };
    const script = [
      { shell: "echo one > out.txt" },
      { shell: "echo two >> out.txt" },
      { json: output },
      { json: output },
    ];
    const { server, rootDir, settings } = await setUp(
      ({ credential, afterTool }) => (credential === "made-up-spent-key" && afterTool ? WALL : script.shift()),
      { endpoint: true },
    );
    const chain = ["made-up-spent-key", KEY].map((apiKey) => new Agent({ ...settings, apiKey }));

    expect(await runChain(chain, rootDir)).toMatchObject({
      output,
      outcomes: [`${engine} quota`, `${engine} succeeded`],
    });
    expect(readFileSync(join(rootDir, "out.txt"), "utf8")).toBe("one\ntwo\n");
    const { messages } = server.requests.find(({ credential }) => credential === KEY);
    expect(JSON.stringify(messages)).toMatch(/Fix the bug.*## Hand-off.*Files changed.*- out\.txt/);
    expect((await runChain(chain, rootDir)).outcomes).toEqual([`${engine} succeeded`]);
  });

  test("says what to do when its settings name no default model", async ({ skip }) => {
    skip(engine !== "kimi", "only Kimi needs a default model");
    const { run, settings, home } = await setUp("Done.");
    writeFiles(settings.configDir, { "config.toml": home["config.toml"].replace(/default_model.*/, "") });
    const advice = { code: "AGENT_CONFIG_INVALID", message: expect.stringContaining("Set default_model") };
    await expect(run()).rejects.toMatchObject(advice);
  });

  test("continues the session that sessionId names, in the task's directory", async ({ skip }) => {
    skip(engine !== "openclaw", "only OpenClaw takes sessionId");
    const script = [{ shell: "cat notes.txt" }, "The word is quince.", "Still quince."];
    const { run, server, rootDir } = await setUp(script, { sessionId: "task-1" });
    await run();
    expect(await run()).toMatchObject({ text: "Still quince.", usage: { inputTokens: 10 } });
    expect(JSON.stringify(server.requests[2].messages)).toMatch(/A pear.*The word is quince/);
    expect(readdirSync(rootDir)).toEqual([".git", "notes.txt"]);
  });

  test("reads but writes nothing when read-only, also in a resumed session", async ({ skip }) => {
    skip(!harness.tools, "OpenClaw cannot be read-only");
    const { shell, read, write, path } = harness.tools;
    const turn = [
      call(shell, { command: "touch new.txt", description: "Touch" }),
      () => call(write, { [path]: join(rootDir, "new.txt"), content: "edited\n" }),
      () => call(read, { [path]: join(rootDir, "notes.txt") }),
      "I could not.",
    ];
    const { run, server, rootDir } = await setUp([...turn, ...turn], { permissions: "read-only" });
    const { sessionId } = await run();
    expect(await run({ resumeSession: sessionId })).toMatchObject({ text: "I could not." });
    expect(existsSync(join(rootDir, "new.txt"))).toBe(false);
    expect(server.requests[3].messages.findLast(({ role }) => role === "tool").text).toContain("A pear.");
  });

  test("calls the declared MCP servers, and leaves the repository and the settings alone", async () => {
    const mcpServers = {
      local: { command: process.execPath, args: [MCP_SERVER, "stdio"], env: { WORD: "!quince's $HOME" } },
      remote: { url: await httpMcpServer(), headers: { "X-Word": "medlar" } },
    };
    const script = [harness.lookup("local"), harness.lookup("remote"), "Done.", "Resumed."];
    const permissions = harness.tools && "read-only";
    const { run, server, rootDir, home, homeNow } = await setUp(script, { mcpServers, permissions });

    const { sessionId } = await run();
    const results = server.requests[2].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    expect(results).toEqual([expect.stringContaining("is !quince's $HOME."), expect.stringContaining("is medlar.")]);
    expect(readdirSync(rootDir)).toEqual([".git", "notes.txt"]);
    expect(homeNow()).toEqual(home);
    expect(await run({ resumeSession: sessionId })).toMatchObject({ text: "Resumed." });
  });

  test("does not take an answer that was cut off for finished work", async ({ skip }) => {
    skip(!harness.tools, "for OpenClaw, the contract suite replays a recording of this");
    const { run } = await setUp({ text: "Half of", truncated: true }, { endpoint: true });
    await expect(run()).rejects.toMatchObject({ code: "AGENT_FAILED", message: expect.stringContaining("cut off") });
  });

  test("lists in its help every flag that the adapter uses", async () => {
    const agent = new Agent({ model: "mine/small", systemPrompt: "x", permissions: harness.tools && "read-only" });
    const { path, help } = await agent.describe();
    const text = execFileSync("sh", ["-c", '"$0" "$@" 2>&1', path, ...help.args], { encoding: "utf8" });
    expect(help.flags).toContain("--model");
    expect(help.flags.filter((flag) => !text.includes(flag))).toEqual([]);
  });
});
