// The events are written from Cursor's documentation.
import { existsSync } from "node:fs";
import { CursorAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { fakeCli, print } from "../../support/fake-cli.ts";

const said = (text, more) => ({ type: "assistant", message: { content: [{ type: "text", text }] }, ...more });
const result = (text) => ({ type: "result", subtype: "success", result: text });
const mcpServers = { db: { command: "db-server", env: { DB_PASSWORD: "made-up-password" } } };

async function argsOf(options, call) {
  const { run, read } = fakeCli(CursorAgent, 'echo "$@" >argv; echo "$OK"', options);
  await run(call);
  return read("argv");
}

test.each([
  [{}, /--trust --force$/m],
  [{ permissions: "read-only" }, /--trust --mode ask$/m],
  [{ permissions: "full" }, /--trust --force --sandbox disabled$/m],
  [{ mode: "plan" }, /--trust --mode plan$/m],
  [{ yolo: false }, /--trust$/m],
])("translates %j", async (options, flags) => {
  expect(await argsOf(options)).toMatch(flags);
});

test("does not promise to keep commands inside the workspace", async () => {
  const { agent } = fakeCli(CursorAgent, "", { permissions: "workspace-write" });
  await expect(agent.preflight()).rejects.toThrow('cannot enforce permissions: "workspace-write"');
});

test("resumes the task's own session, not the latest chat", async () => {
  expect(await argsOf({ resume: true })).toContain("--continue");
  expect(await argsOf({ resume: true }, { resumeSession: "mine" })).not.toContain("--continue");
});

test("gives MCP servers in a plugin that is gone afterwards", async () => {
  const body = `echo "$@" >argv; until [ "$1" = --plugin-dir ]; do shift; done; printf %s "$2" >path
    cp -r "$2" plugin; echo "$OK"`;
  const { run, read } = fakeCli(CursorAgent, body, { mcpServers });
  await run();
  const manifest = JSON.parse(read("plugin/.cursor-plugin/plugin.json"));
  expect(JSON.parse(read(`plugin/${manifest.mcpServers}`))).toEqual({ mcpServers });
  expect(read("argv")).toContain("--approve-mcps");
  expect(read("argv")).not.toContain("made-up-password");
  expect(existsSync(read("path"))).toBe(false);
});

test("when read-only, approves the repository's MCP servers only if told to", async () => {
  const options = { permissions: "read-only", mcpServers };
  await expect(fakeCli(CursorAgent, "", options).agent.preflight()).rejects.toThrow("approveMcps: true");
  expect(await argsOf({ ...options, approveMcps: true })).toContain("--approve-mcps");
});

test("reports a message once when it comes in pieces and then whole", async () => {
  const pieces = [said("Do", { timestamp_ms: 1 }), said("ne.", { timestamp_ms: 2 })];
  const wholes = [said("Done.", { timestamp_ms: 3, model_call_id: "m1" }), said("Done.")];
  const body = print(...pieces, ...wholes, result("Done."));
  const { run, events } = fakeCli(CursorAgent, body, { streamPartialOutput: true });
  expect(await run()).toMatchObject({ text: "Done." });
  expect(events.filter(({ type }) => type === "text").map(({ text }) => text)).toEqual(["Do", "ne."]);
});

test.each([
  [{ success: { content: "A pear." } }, { output: "A pear.", isError: false }],
  [{ failure: { stdout: "", stderr: "No such file" } }, { output: "No such file", isError: true }],
  [{ rejected: { reason: "Not allowed" } }, { output: expect.stringContaining("Not allowed"), isError: true }],
])("reads the tool result %j", async (outcome, expected) => {
  const call = {
    type: "tool_call",
    subtype: "completed",
    call_id: "c1",
    tool_call: { readToolCall: { result: outcome } },
  };
  const { run, events } = fakeCli(CursorAgent, print(call, result("Done.")));
  await run();
  expect(events).toContainEqual({ type: "tool-result", id: "c1", ...expected });
});

test("stops a process that names a wall and stays", async () => {
  const { error } = fakeCli(CursorAgent, `echo "ActionRequiredError: You've hit your usage limit" >&2; sleep 600`);
  expect(await error()).toMatchObject({ code: "AGENT_QUOTA_EXCEEDED" });
});
