import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { READS, WRITES } from "../../src/gateway/http/routes.ts";
import { READ_TOOLS, WRITE_TOOLS } from "../../src/gateway/mcp/tools.ts";
import { accounts, brokenRepository, FIX, TEST } from "../coding-agent/support.ts";
import { CLI, eventually, smithers } from "../support/cli.ts";
import { FIXED, IS_FIXED, repository } from "../support/converge.ts";
import { stopRunsAfterTest } from "../support/gateway.ts";
import { exits, project } from "../support/project.ts";

async function connect(cwd) {
  stopRunsAfterTest();
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], cwd, env: process.env }),
  );
  const raw = (name, args) => client.callTool({ name, arguments: args }, undefined, { timeout: 110_000 });
  return { client, raw, call: async (name, args) => JSON.parse((await raw(name, args)).content[0].text) };
}

test("an agent starts, steers and approves a run, which outlives the server that started it", async () => {
  const heeds = `{ ...agent, capabilities: { steering: "mid-turn" } }`;
  const p = project(`<Do id="a" agent={${heeds}} /><Do id="b" output={outputs.output} needsApproval />`);
  p.hold("a");
  const first = await connect(p.dir);
  const { runId, status } = await first.call("start_run", { file: "flow.tsx" });
  expect(status).toBe("running");
  await first.client.close();

  const { call } = await connect(p.dir);
  await eventually(() => p.calls("a")[0]);
  expect(await call("steer", { runId, text: "Hurry." })).toEqual({
    runId,
    status: "running",
    outcome: "done",
    message: "Sent.",
  });
  p.release("a");
  expect((await call("get_run", { runId, waitSeconds: 100 })).verdict).toContain("Waiting for you: b");
  expect((await call("list_approvals", {})).approvals).toMatchObject([{ runId, nodeId: "b" }]);
  await call("approve", { runId, by: "ana" });
  const { events } = await call("get_events", { runId, nodeId: "b" });
  expect(events.find(({ act }) => act)).toMatchObject({ text: 'ana, through MCP, approved "b".', act: { via: "mcp" } });
  const ended = await call("get_run", { runId, waitSeconds: 100 });
  expect(ended).toMatchObject({ status: "finished", output: { value: p.calls("b")[0].value } });
});

test("an agent's repeated approval passes no later gate, and it is told how a growing run goes on", async () => {
  const p = project(`<Loop maxIterations={2}><Do id="gate" needsApproval /></Loop>
    {Array.from({ length: Math.min(8, ctx.outputs.step.length) }, (_, n) => <Do id={"t" + n} />)}`);
  const { call, raw } = await connect(p.dir);
  const { runId } = await call("start_run", { file: "flow.tsx", budget: { growth: 1 } });
  const asked = (iteration) =>
    eventually(async () => (await call("list_approvals", {})).approvals.find((each) => each.iteration === iteration));
  const { requestId } = await asked(0);
  await call("approve", { runId, requestId });
  const next = await asked(1);
  for (const stale of [{ requestId }, {}]) expect((await raw("approve", { runId, ...stale })).isError).toBe(true);
  await call("approve", { runId, requestId: next.requestId });

  await eventually(() => p.status(runId) === "paused" && !p.inspect(runId).run.pid);
  const { error } = await call("get_run", { runId });
  expect(error).toMatchObject({ message: expect.stringContaining("keeps growing"), resumeWith: { growth: 4 } });
  await call("resume_run", { runId, budget: error.resumeWith });
  await eventually(() => p.status(runId) === "finished");
});

test("converge returns a run id, and then gives the verdicts and the diff", async () => {
  await accounts(["anthropic-api", [{ shell: FIX }, "Fixed."]]);
  const { call } = await connect(brokenRepository());
  const { runId } = await call("converge", { task: "Fix sum.", checks: [TEST], agents: ["a"], review: false });
  expect((await call("get_run", { runId, waitSeconds: 100 })).status).toBe("finished");
  const [issue] = (await call("get_convergence", { runId })).issues;
  expect(issue).toMatchObject({ status: "converged", rounds: 1, branch: expect.any(String) });
  expect(issue.verdicts.find(({ text }) => text.includes(TEST)).verdict).toBe("pass");
  expect((await call("get_diff", { runId })).diff).toContain("+export const sum = (a, b) => a + b;");
  expect((await call("get_diff", { runId, issue: "ghost" })).error.message).toContain(`The ids are ${issue.id}.`);
  expect(await call("merge", { runId, commit: issue.commit, waitMs: 100_000 })).toMatchObject({ outcome: "done" });
});

test("verify judges a commit with no agent", async () => {
  const repo = repository();
  repo.commit({ "add.js": FIXED });
  const { call } = await connect(repo.dir);
  const asked = { base: "HEAD~1", checks: [IS_FIXED], review: false, untestedBudgetMs: 0 };
  const { runId } = await call("verify", asked);
  expect((await call("get_run", { runId, waitSeconds: 100 })).status).toBe("finished");
  expect((await call("get_convergence", { runId })).issues).toMatchObject([{ proof: "tested", branch: null }]);
  expect((await call("verify", { ...asked, rev: "ghost" })).error.message).toContain('no commit "ghost"');
});

test("events come in pages that fit an agent's context", async () => {
  const talks = `worker("w", ({ onEvent }) => { for (let n = 0; n < 100; n++) onEvent({ type: "tool-result", id: "t", output: "x".repeat(1_000) }); })`;
  const p = project(`<Do id="a" agent={${talks}} />`);
  const [{ raw }] = await Promise.all([connect(), exits(0, p.up())]);
  const { text } = (await raw("get_events", { runId: "run" })).content[0];
  expect([JSON.parse(text).more, text.length < 40_000]).toEqual([true, true]);
});

test("a wrong call is an error of the tool, which says what to correct", async () => {
  const { raw, client } = await connect();
  expect(await raw("why", { runId: "ghost" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("RUN_NOT_FOUND") }],
  });
  expect(await raw("start_run", { path: "flow.tsx" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("file") }],
  });
  const { tools } = await client.listTools();
  const named = (name) => tools.find((tool) => tool.name === name);
  expect([named("get_run").annotations, named("approve").annotations]).toEqual([
    { readOnlyHint: true },
    { readOnlyHint: false },
  ]);
  expect(named("get_run").inputSchema.required).toEqual(["runId"]);
});

test("requests that are piped in are answered, with nothing else on stdout", async () => {
  const clientInfo = { name: "pipe", version: "1" };
  const input = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "list_seats", arguments: {} } },
  ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const { stdout } = await exits(0, smithers(["mcp"], { input: input.join("") }));
  expect(stdout.trim().split("\n").map(JSON.parse)).toMatchObject([
    { id: 1, result: { serverInfo: { name: "smithers" } } },
    { id: 2, result: { content: [{ text: '{"reports":[]}' }] } },
  ]);
});

test("the docs name every tool and every route", () => {
  const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
  const missing = (names, text) => names.filter((name) => !text.includes(`\`${name}\``));
  const routes = (method, table) => Object.keys(table).map((path) => `${method} ${path}`);
  expect(missing(Object.keys({ ...READ_TOOLS, ...WRITE_TOOLS }), page("gateway").split("\n## MCP\n")[1])).toEqual([]);
  expect(missing([...routes("GET", READS), ...routes("POST", WRITES)], page("gateway"))).toEqual([]);
});
