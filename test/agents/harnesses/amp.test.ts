import { existsSync } from "node:fs";
import { AmpAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { fakeCli, print } from "../../support/fake-cli.ts";
import contract from "./contract/amp.ts";

test("keeps a new thread for a later attempt, and continues it", async () => {
  const { run, read } = fakeCli(AmpAgent, 'echo "$@" >argv; echo "$OK"');
  await run();
  expect(read("argv")).toBe("--no-archive-after-execute --execute --stream-json --no-ide --dangerously-allow-all\n");
  await run({ resumeSession: "T-1" });
  expect(read("argv")).toMatch(/^threads continue T-1 --execute /);
});

test("adds up its messages' usage, which its result need not have", async () => {
  const { run } = fakeCli(AmpAgent, print(...contract.documented["tool-call"].stdout));
  expect((await run()).usage).toEqual({ inputTokens: 200, outputTokens: 10, cachedInputTokens: 180 });
});

test("gives MCP servers in a file that is gone afterwards", async () => {
  const body = `until [ "$1" = --mcp-config ]; do shift; done; printf %s "$2" >path; cp "$2" servers; echo "$OK"`;
  const docs = { url: "http://127.0.0.1/mcp", headers: { Authorization: "Bearer made-up-token" } };
  const { run, read } = fakeCli(AmpAgent, body, { mcpServers: { docs: { type: "http", ...docs } } });
  await run();
  expect(JSON.parse(read("servers"))).toEqual({ docs });
  expect(existsSync(read("path"))).toBe(false);
});

test.each(["read-only", "workspace-write"])("does not run with permissions: %s", async (permissions) => {
  await expect(fakeCli(AmpAgent, "", { permissions }).agent.preflight()).rejects.toThrow("cannot enforce");
});

test.each([
  [{ model: "claude-fable-5" }, "Set mode"],
  [{ mcpConfig: "mcp.json", mcpServers: {} }, "Keep one"],
])("refuses %j", (options, advice) => {
  expect(() => new AmpAgent(options)).toThrow(advice);
});
