// The conversations are written from the protocol's specification.
import { AcpAgent } from "smithers-orchestrator";
import { describe, expect, test } from "vitest";
import { fakeCli } from "../../support/fake-cli.ts";
import contract from "./contract/acp.ts";

const hello = (agentCapabilities = {}, more) => ({ result: { protocolVersion: 1, agentCapabilities, ...more } });
const opened = (more) => ({ result: { sessionId: "s1", ...more } });
const update = (sessionUpdate, more) => ({
  method: "session/update",
  params: { sessionId: "s1", update: { sessionUpdate, ...more } },
});
const says = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const done = [says("Done."), { result: { stopReason: "end_turn" } }];
const loginNeeded = { error: { code: -32000, message: "Authentication required" } };

function converse(script, options) {
  const stdout = script.map((message) => JSON.stringify(message)).join("\n");
  const fake = fakeCli(AcpAgent, `exec ${contract.player}`, options, { stdout });
  const sent = () =>
    fake
      .read("stdin")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return {
    ...fake,
    sent,
    methods: () =>
      sent()
        .map(({ method }) => method)
        .join(" "),
  };
}

describe("a request for permission", () => {
  const options = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({
    kind,
    optionId: `id of ${kind}`,
    name: kind,
  }));
  const readOnly = { permissions: "read-only", asksFirst: true };

  test.each([
    [{}, "execute", "a.txt", "allow_once"],
    [{}, "edit", "..a.txt", "allow_once"],
    [{}, "edit", "../a.txt", "reject_once"],
    [{ permissions: "full" }, "edit", "../a.txt", "allow_once"],
    [readOnly, "read", "a.txt", "allow_once"],
    [readOnly, "edit", "a.txt", "reject_once"],
    [readOnly, "execute", "a.txt", "reject_once"],
    [readOnly, undefined, "a.txt", "reject_once"],
    [{ yolo: false }, "execute", "a.txt", "reject_once"],
  ])("under %j, to %s %s, gets %s", async (policy, kind, path, choice) => {
    // The request itself names only the call's id.
    const call = update("tool_call", {
      toolCallId: "t1",
      title: "Tool",
      kind,
      status: "pending",
      locations: [{ path }],
    });
    const params = { sessionId: "s1", toolCall: { toolCallId: "t1" }, options };
    const ask = { id: "ask", method: "session/request_permission", params };
    const { run, sent } = converse([hello(), opened(), call, ask, ...done], policy);
    await run();
    expect(sent().at(-1).result).toEqual({ outcome: { outcome: "selected", optionId: `id of ${choice}` } });
  });

  test("need not come, so read-only takes the user's word that it will", async () => {
    await expect(converse([], { permissions: "read-only" }).agent.preflight()).rejects.toThrow("cannot enforce");
  });
});

describe("going back to a session", () => {
  const resume = { resumeSession: "s1" };

  test("does not report the history that loading replays", async () => {
    const { run, events, methods } = converse([hello({ loadSession: true }), says("Old."), { result: {} }, ...done]);
    expect(await run(resume)).toMatchObject({ text: "Done.", sessionId: "s1" });
    expect(events.filter(({ type }) => type === "text")).toHaveLength(1);
    expect(methods()).toBe("initialize session/load session/prompt");
  });

  test.each([
    ["cannot", [hello()], "AGENT_SESSION_LOST"],
    [
      "has lost it",
      [hello({ loadSession: true }), { error: { code: -32002, message: "Not found" } }],
      "AGENT_SESSION_LOST",
    ],
    ["is logged out", [hello({ loadSession: true }), loginNeeded], "AGENT_CONFIG_INVALID"],
  ])("with an agent that %s", async (_, script, code) => {
    expect(await converse(script).error(resume)).toMatchObject({ code });
  });
});

describe("an agent that asks for a login", () => {
  const offers = (...ids) => hello({}, { authMethods: ids.map((id) => ({ id, name: id })) });

  test.each([
    [["key"], undefined],
    [["browser", "key"], "key"],
  ])("is logged in, of %j with authMethod %s", async (ids, authMethod) => {
    const { run, sent } = converse([offers(...ids), loginNeeded, { result: {} }, opened(), ...done], { authMethod });
    await run();
    expect(sent()[2]).toMatchObject({ method: "authenticate", params: { methodId: "key" } });
  });

  test("gets no guess among several methods", async () => {
    const { error, methods } = converse([offers("browser", "key"), loginNeeded]);
    expect(await error()).toMatchObject({ code: "AGENT_CONFIG_INVALID", details: { kind: "auth" } });
    expect(methods()).toBe("initialize session/new");
  });

  test("has its methods listed when the chosen one is not among them", async () => {
    const { error } = converse([offers("browser", "key"), loginNeeded], { authMethod: "oauth" });
    expect((await error()).message).toContain("Choose from: browser, key.");
  });
});

test("chooses the model by its name or id", async () => {
  const setting = { id: "model", category: "model", currentValue: "a", options: [{ name: "Big", value: "b" }] };
  const { run, sent } = converse([hello(), opened({ configOptions: [setting] }), { result: {} }, ...done], {
    model: "Big",
  });
  await run();
  expect(sent()[2]).toMatchObject({ method: "session/set_config_option", params: { configId: "model", value: "b" } });
});

test.each([
  ["a later protocol", [{ result: { protocolVersion: 99 } }], {}, "only version 99"],
  ["no MCP over HTTP", [hello()], { mcpServers: { docs: { url: "http://127.0.0.1/mcp" } } }, '"docs" over HTTP'],
])("does not run an agent with %s", async (_, script, options, reason) => {
  const error = await converse(script, options).error();
  expect(error).toMatchObject({ code: "AGENT_CONFIG_INVALID", message: expect.stringContaining(reason) });
});

test.each(["max_tokens", "refusal"])("does not take a turn that ends in %s for finished work", async (stopReason) => {
  const { error } = converse([hello(), opened(), says("Half of"), { result: { stopReason } }]);
  expect(await error()).toMatchObject({ code: "AGENT_FAILED", message: expect.stringContaining(stopReason) });
});

test("stops an agent that says on stderr that it retries a limit", async () => {
  const { error } = converse([hello(), opened(), says("So"), { stderr: "429 Rate limit reached. Retrying in 600s" }]);
  expect(await error()).toMatchObject({ code: "AGENT_QUOTA_EXCEEDED" });
});

test("quotes an agent that dies", async () => {
  const { error } = fakeCli(AcpAgent, "read -r request; echo 'Out of memory' >&2; exit 9");
  expect((await error()).message).toMatch(/code 9.*Out of memory/s);
});

test("cancels in the protocol before it stops the process", async () => {
  const abort = new AbortController();
  const { error, methods } = converse([hello(), opened(), says("So")]);
  const onEvent = ({ type }) => type === "text" && abort.abort(new Error("Enough."));
  expect((await error({ abortSignal: abort.signal, onEvent })).message).toBe("Enough.");
  expect(methods()).toContain("session/cancel");
});

test("needs a command", () => {
  expect(() => new AcpAgent({ args: ["--acp"] })).toThrow("needs a command");
});
