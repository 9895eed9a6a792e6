import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AcpAgent, createElement, createSmithers, runWorkflow } from "smithers-orchestrator";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { httpMcpServer } from "./support/http-mcp-server.ts";
import { useVendors } from "./support/live.ts";

useVendors("gemini");

const MCP_SERVER = fileURLToPath(new URL("support/mcp-server.mjs", import.meta.url));
const call = (name, input = {}) => ({ toolCalls: [{ name, input }] });

function gemini(server, { key = "made-up-api-key", env, ...options } = {}) {
  return new AcpAgent({
    command: "gemini",
    args: ["--acp", "--skip-trust"],
    model: "gemini-3.8-flash",
    env: { GEMINI_API_KEY: key, GOOGLE_GEMINI_BASE_URL: server.url, GEMINI_CLI_NO_RELAUNCH: "true", ...env },
    ...options,
  });
}

async function setUp(script, options) {
  const server = await modelServer(script);
  const rootDir = scratch({ "notes.txt": "Quince jelly." });
  const agent = gemini(server, options);
  const events = [];
  const run = (more) => agent.generate({ prompt: "Do the task.", rootDir, onEvent: (e) => events.push(e), ...more });
  return { server, rootDir, events, run, of: (type) => events.filter((event) => event.type === type) };
}

describe("the real `gemini --acp` behind AcpAgent", () => {
  test("runs a command, and reports it with the answer and the usage", async () => {
    const script = [{ text: "Writing.", shell: "echo hello > out.txt; cat out.txt" }, "Wrote it."];
    const { run, of, server, rootDir } = await setUp(script, { systemPrompt: "Sign as Wren." });

    expect(await run()).toMatchObject({ text: "Wrote it.", usage: { inputTokens: 20, outputTokens: 10 } });
    expect(readFileSync(join(rootDir, "out.txt"), "utf8")).toBe("hello\n");
    expect(of("tool-call")).toHaveLength(1);
    expect(of("tool-result")).toMatchObject([{ id: of("tool-call")[0].id, isError: false }]);
    expect(server.requests.map(({ model }) => model)).toEqual(["gemini-3.8-flash", "gemini-3.8-flash"]);
    expect(server.requests[0].prompt).toContain("Sign as Wren.");
  });

  test("hands a task that hits a wall midway to the next seat, and spares the first from then on", async () => {
    const spent = await modelServer([{ shell: "echo half > work.txt" }, { fail: "quota", inMs: 7_200_000 }]);
    const fresh = await modelServer([
      { shell: "echo rest >> work.txt" },
      { json: { summary: "Fixed." } },
      { json: { summary: "Checked." } },
    ]);
    const chain = [gemini(spent, { key: "made-up-spent-key" }), gemini(fresh, { key: "made-up-fresh-key" })];
    const { Workflow, Task, smithers, outputs } = createSmithers({ output: z.object({ summary: z.string() }) });
    const task = (id, prompt) =>
      createElement(Task, { id, output: outputs.output, agent: chain, noRetry: true }, prompt);
    const tasks = [task("fix", "Fix it."), task("check", "Check it.")];
    const workflow = smithers(() => createElement(Workflow, { name: "failover" }, ...tasks));
    const rootDir = scratch();
    const events = [];

    const result = await runWorkflow(workflow, { rootDir, wait: false, onProgress: (event) => events.push(event) });
    expect(result).toMatchObject({ status: "finished", output: { summary: "Checked." } });
    expect(readFileSync(join(rootDir, "work.txt"), "utf8")).toBe("half\nrest\n");
    expect(spent.requests).toHaveLength(2);
    expect(fresh.requests[0].prompt).toContain("echo half > work.txt");
    expect(JSON.stringify(events)).not.toMatch(/made-up-\w+-key/);
  });

  test.each([
    [{ fail: "quota", inMs: 7_200_000 }, "quota"],
    [{ fail: "rate-limit", inMs: 120_000 }, "rate-limit"],
    [{ fail: "auth" }, "auth"],
  ])("does not sit out its own retries on %j", async (reply, kind) => {
    const { run, server } = await setUp(reply);
    await expect(run()).rejects.toMatchObject({ details: { kind } });
    expect(server.requests.length).toBeLessThanOrEqual(3);
  });

  test("resumes a session without replaying it, and knows a lost one", async () => {
    const { run, server, of } = await setUp([{ shell: "cat notes.txt" }, "The word is quince.", "Still quince."], {
      model: undefined,
      args: ["--acp", "--skip-trust", "--model", "gemini-3.8-flash"],
    });
    const first = await run();
    const second = await run({ prompt: "Again?", resumeSession: first.sessionId });
    expect(server.requests[2].messages).toContainEqual(expect.objectContaining({ text: "The word is quince." }));
    expect(second).toMatchObject({ text: "Still quince.", sessionId: first.sessionId, usage: { inputTokens: 10 } });
    expect(of("tool-call")).toHaveLength(1);
    expect(
      of("text")
        .map(({ text }) => text)
        .join(""),
    ).toBe("The word is quince.Still quince.");
    const lost = run({ resumeSession: "11111111-1111-4111-8111-111111111111" });
    await expect(lost).rejects.toMatchObject({ code: "AGENT_SESSION_LOST" });
  });

  test("reads but writes nothing when read-only", async () => {
    const script = [
      () => call("read_file", { file_path: join(rootDir, "notes.txt") }),
      call("run_shell_command", { command: "touch ran.txt" }),
      () => call("write_file", { file_path: join(rootDir, "new.txt"), content: "edited\n" }),
      "I could not.",
    ];
    const { run, server, rootDir } = await setUp(script, { permissions: "read-only", asksFirst: true });
    expect(await run()).toMatchObject({ text: "I could not." });
    expect(server.requests[1].messages.at(-1).text).toContain("Quince jelly.");
    expect(["ran.txt", "new.txt"].filter((name) => existsSync(join(rootDir, name)))).toEqual([]);
  });

  test("calls the declared MCP servers, and leaves the repository alone", async () => {
    const mcpServers = {
      local: { command: "node", args: [MCP_SERVER, "stdio"], env: { WORD: "quince" } },
      remote: { url: await httpMcpServer(), headers: { "X-Word": "medlar" } },
    };
    const script = [call("mcp_local_lookup"), call("mcp_remote_lookup"), "Done."];
    const { run, server, rootDir } = await setUp(script, { mcpServers });
    await run();
    expect(server.requests[1].messages.at(-1).text).toContain("The word is quince.");
    expect(server.requests[2].messages.at(-1).text).toContain("The word is medlar.");
    expect(readdirSync(rootDir)).toEqual(["notes.txt"]);
  });

  test("says what to do when it has no login", async () => {
    const { run } = await setUp([], { env: { GEMINI_API_KEY: undefined, GOOGLE_GEMINI_BASE_URL: undefined } });
    await expect(run()).rejects.toMatchObject({
      code: "AGENT_CONFIG_INVALID",
      details: { kind: "auth" },
      message: expect.stringContaining("put a key in the agent's env"),
    });
  });
});
