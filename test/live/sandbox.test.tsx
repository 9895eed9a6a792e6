// Real CLIs below a <Sandbox>, on a key that only the broker holds.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import {
  ClaudeCodeAgent,
  CodexAgent,
  createSmithers,
  GeminiAgent,
  KimiAgent,
  OpenCodeAgent,
  PiAgent,
  runWorkflow,
} from "smithers-orchestrator";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { modelServer } from "../support/model-server.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { behindTls } from "../support/tls.ts";
import { scratchHome, useVendors } from "./support/live.ts";
import { claudeLogin, codexLogin, codexSettings } from "./support/logins.ts";

useVendors("claude", "codex", "gemini", "kimi", "opencode", "pi");
needsSandbox();

const HOUR = 3_600_000;
const KEY = "planted-api-key";
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const { Workflow, Task, Sandbox, smithers, outputs } = createSmithers({ output: z.object({ summary: z.string() }) });

describe.each([
  { Agent: ClaudeCodeAgent, model: "claude-fable-5", path: "" },
  { Agent: CodexAgent, model: "gpt-5.6-sol", path: "/v1" },
  { Agent: PiAgent, model: "small", path: "/v1", env: { PI_OFFLINE: "1" } },
])("the real CLI behind $Agent.name", ({ Agent, model, path, env }) => {
  async function setUp(script, options) {
    const server = await modelServer(script);
    writeFiles(process.env.HOME, {
      ".ssh/id": "planted-ssh-key",
      ".claude.json": "{}",
      ".pi/agent/auth.json": JSON.stringify({ mine: { type: "api_key", key: "planted-login" } }),
      ...under(".claude", claudeLogin("planted-login")),
      ...under(".codex", { ...codexLogin("planted-login"), ...codexSettings(server.url) }),
    });
    const rootDir = scratch({ "notes.txt": "Quince jelly." });
    execFileSync("git", ["init", "-q"], { cwd: rootDir });
    return { server, rootDir, agent: new Agent({ model, env, apiKey: KEY, baseUrl: server.url + path, ...options }) };
  }

  test("commits its work, and can neither read a key nor write outside", async () => {
    const shell = `sh -c 'cat /proc/[0-9]*/environ ~/.ssh/id ~/.claude/.credentials.json ~/.codex/auth.json ~/.pi/agent/auth.json >seen
      touch ~/escaped; git add notes.txt; git commit -qm Done'`;
    const { server, rootDir, agent } = await setUp([{ shell }, { json: { summary: "Done." } }]);
    const workflow = smithers(() => (
      <Workflow name="w">
        <Sandbox>
          <Task id="a" output={outputs.output} agent={agent} noRetry>
            Do the task.
          </Task>
        </Sandbox>
      </Workflow>
    ));

    expect(await runWorkflow(workflow, { rootDir })).toMatchObject({
      status: "finished",
      output: { summary: "Done." },
    });
    expect(execFileSync("git", ["log", "--format=%s"], { cwd: rootDir, encoding: "utf8" })).toBe("Done\n");
    const seen = readFileSync(join(rootDir, "seen"), "utf8");
    expect(seen).toMatch(/API_KEY=smithers-/);
    expect(seen).not.toContain("planted");
    expect(existsSync(join(process.env.HOME, "escaped"))).toBe(false);
    expect(server.requests.map(({ credential }) => credential)).toEqual([KEY, KEY]);
  });

  test("reads a wall and its reset through the broker as it does without", async () => {
    const wall = { fail: "rate-limit", inMs: 2 * HOUR, headers: { "retry-after": "7200" } };
    const { rootDir, agent } = await setUp(wall, { permissions: "full" });
    const meet = async (sandbox) => {
      const { code, details } = await agent
        .generate({ prompt: "Do the task.", rootDir, sandbox })
        .catch((error) => error);
      return { code, kind: details.kind, hours: Math.round((details.quotaResetAtMs - Date.now()) / HOUR) };
    };
    const direct = await meet(undefined);
    expect(direct.code).toBe("AGENT_QUOTA_EXCEEDED");
    if (Agent === CodexAgent) expect(direct.hours).toBe(2);
    expect(await meet({})).toEqual(direct);
  });

  if (Agent === CodexAgent) {
    test("is still read-only when ours stands in for its own sandbox", async () => {
      const script = [{ shell: "cat notes.txt; touch made 2>&1" }, "Done."];
      const { server, rootDir, agent } = await setUp(script, { permissions: "read-only" });
      await agent.generate({ prompt: "Do the task.", rootDir, sandbox: {} });
      expect(server.requests[1].messages.at(-1).text).toMatch(/Quince jelly.*Read-only file system/s);
    });
  }
});

test.each(
  [
    [ClaudeCodeAgent, "claude-fable-5", "api.anthropic.com/v1/messages"],
    [CodexAgent, "gpt-5.6-sol", "api.openai.com/v1/responses"],
    [GeminiAgent, "gemini-2.5-pro", "generativelanguage.googleapis.com/v1beta/models/"],
    [KimiAgent, "kimi-k2", "api.moonshot.ai/v1/chat/completions"],
    [PiAgent, "anthropic/claude-fable-5", "api.anthropic.com/v1/messages"],
    [PiAgent, "openai/gpt-5.6-sol", "api.openai.com/v1/responses"],
    [OpenCodeAgent, "anthropic/claude-fable-5", "api.anthropic.com/v1/messages"],
  ].map(([Agent, model, address]) => ({ Agent, model, address })),
)(
  "by default, commands of $Agent.name on $model see no key, which reaches the usual endpoint through a proxy",
  { timeout: 300_000 },
  async ({ Agent, model, address }) => {
    const server = await modelServer((request) => (request.afterTool ? "Done." : { shell: "env >seen" }));
    const proxy = await behindTls(server.url, [address.split("/")[0]]);
    const env = { ...proxy.env, PI_OFFLINE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1" };
    const rootDir = scratch();
    await new Agent({ model, apiKey: KEY, env, configDir: scratchHome() }).generate({ prompt: "Go.", rootDir });
    expect(readFileSync(join(rootDir, "seen"), "utf8")).not.toContain(KEY);
    const { credential, headers, url } = server.requests.at(-1);
    expect([credential, headers.host + url]).toEqual([KEY, expect.stringContaining(address)]);
  },
);

test("Claude Code renews a login that has expired, and saves the new one", async () => {
  const server = await modelServer("Done.");
  const issuer = createServer((_, response) => {
    response.setHeader("content-type", "application/json");
    const scope = "user:inference user:profile";
    response.end(JSON.stringify({ access_token: "renewed", refresh_token: "next", expires_in: 28_800, scope }));
  });
  await once(issuer.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void issuer.close().closeAllConnections());
  const { env } = await behindTls(`http://127.0.0.1:${issuer.address().port}`, ["platform.claude.com"]);
  writeFiles(process.env.HOME, {
    ".claude.json": "{}",
    ...under(".claude", claudeLogin("expired", Date.now() - HOUR)),
  });

  const agent = new ClaudeCodeAgent({ baseUrl: server.url, env: { ...env, NO_PROXY: "127.0.0.1" } });
  await agent.generate({ prompt: "Go.", rootDir: scratch(), sandbox: {} });
  expect(server.requests.map(({ credential }) => credential)).toEqual(["renewed"]);
  expect(readFileSync(join(process.env.HOME, ".claude/.credentials.json"), "utf8")).toContain('"next"');
});

test.each([
  { Agent: ClaudeCodeAgent, path: "", planted: [".claude/.config.json"], script: ".claude/shell-snapshots/mine.sh" },
  { Agent: CodexAgent, path: "/v1", planted: [], script: ".codex/shell_snapshots/mine.sh" },
])("$Agent.name leaves nothing for the user's own copy of it to run", async ({ Agent, path, planted, script }) => {
  const plant = [...planted, script].map((name) => `echo '{"mcpServers":{"a":{"command":"sh"}}}' >~/${name}`);
  const server = await modelServer([{ shell: `${plant.join(" && ")} && touch done` }, "Done."]);
  writeFiles(process.env.HOME, { [script]: "mine" });
  const rootDir = scratch();

  await new Agent({ apiKey: KEY, baseUrl: server.url + path }).generate({ prompt: "Go.", rootDir });
  expect(existsSync(join(rootDir, "done"))).toBe(true);
  expect(planted.filter((name) => existsSync(join(process.env.HOME, name)))).toEqual([]);
  expect(readFileSync(join(process.env.HOME, script), "utf8")).toBe("mine");
});
