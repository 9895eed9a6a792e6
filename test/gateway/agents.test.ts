// The code.* and session.* operations, over HTTP.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { accounts } from "../coding-agent/support.ts";
import { eventually, smithers } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits, whileRunning } from "../support/project.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

test("the built-in agent is run, watched, asked, steered and stopped", async () => {
  const script = [{ shell: "echo hi > out.txt" }, "Wrote it.", "It wrote out.txt.", { hang: true }];
  const [server] = await accounts(["anthropic-api", script]);
  const rootDir = scratch();
  const { post, stream } = await gateway();
  expect((await post("/code.status")).body.phase).toBe("idle");
  expect((await post("/code.run", { prompt: " " })).status).toBe(400);
  expect((await post("/code.stop", { sessionId: "ghost" })).status).toBe(404);

  const { phase, sessionId } = (await post("/code.run", { prompt: "Write it.", rootDir })).body;
  expect(phase).toBe("running");
  const { messages, ended } = await stream(`/code/${sessionId}/events`);
  await ended;
  expect([...new Set(messages.map(({ event }) => event))]).toEqual(["$stateChanged", "code.event", "code.done", "end"]);
  expect(messages.at(-2).data.result).toMatchObject({ text: "Wrote it.", filesChanged: [{ path: "out.txt" }] });
  expect(readFileSync(join(rootDir, "out.txt"), "utf8")).toBe("hi\n");
  const rest = await stream(`/code/${sessionId}/events`, { "last-event-id": "2" });
  await rest.ended;
  expect(rest.messages).toEqual(messages.slice(2));

  expect((await post("/code.history", { sessionId, limit: 1 })).body.events).toMatchObject([{ type: "end" }]);
  expect((await post("/code.chat", { sessionId, question: "What?" })).body).toEqual({ text: "It wrote out.txt." });
  expect((await post("/code.steer", { sessionId, text: "More." })).body).toEqual({ delivery: "resumed" });
  await eventually(() => server.requests.length === 4);
  expect((await post("/code.stop", { sessionId })).body.phase).toBe("cancelled");
});

test("a session is opened, read and sent to, and stops with the gateway", async () => {
  const [server] = await accounts(["anthropic-api", ["First.", { hang: true }, { hang: true }]]);
  const api = await gateway();
  const { post } = api;
  const { sessionId } = (await post("/session.open", { workerKind: "a", prompt: "Go.", rootDir: scratch() })).body;
  const { messages, ended } = await api.stream(`/sessions/${sessionId}/trace`);
  await ended;
  const trace = (await post("/session.read-trace", { sessionId })).body;
  expect(trace).toMatchObject({ status: "done", text: "First." });
  expect(messages.slice(0, -1).map(({ event, data }) => [event, data.entry])).toEqual(
    trace.entries.map((entry) => ["$activity", entry]),
  );
  expect((await post("/session.read-key", { sessionId, key: "runtime.trace" })).body).toEqual({ value: trace });
  expect((await post("/session.read-key", { sessionId, key: "constructor" })).status).toBe(400);
  expect((await post("/session.stop", { sessionId: "ghost" })).status).toBe(404);

  expect((await post("/session.send", { sessionId, text: "Again." })).body).toEqual({ delivery: "resumed" });
  await eventually(() => server.requests.length === 2);
  expect((await post("/session.stop", { sessionId })).body.status).toBe("stopped");
  await post("/session.send", { sessionId, text: "Once more." });
  await eventually(() => server.requests.length === 3);
  await exits(0, smithers(["gateway", "stop"]));
  expect((await (await gateway()).get("/sessions")).body.sessions).toMatchObject([{ sessionId, status: "stopped" }]);
});

test("refreshing the seats asks their providers, and listing them does not", async () => {
  const headers = { "anthropic-ratelimit-requests-limit": "200", "anthropic-ratelimit-requests-remaining": "150" };
  const [server] = await accounts(["anthropic-api", [{ text: "O", truncated: true, headers }]]);
  const { get, post } = await gateway();
  expect((await get("/seats")).body.reports).toMatchObject([{ accountLabel: "a", source: "none" }]);
  expect((await post("/seats/refresh")).body.reports).toMatchObject([{ windows: [{ usedPercent: 25 }] }]);
  expect(server.requests).toHaveLength(1);
});

test("a runtime that prints, or throws from a timer, leaves the gateway standing", async () => {
  const runtime = `console.log("loaded");
    setTimeout(() => { throw new Error("stray"); });
    export default { workerKind: "mine", generate: async () => ({ text: "Done." }) };`;
  writeFiles(process.env.SMITHERS_HOME, { "runtimes/mine.mjs": runtime });
  const api = await gateway();
  await api.post("/session.open", { workerKind: "mine", prompt: "Go.", rootDir: scratch() });
  await whileRunning(api, () => api.stderr.includes("outside any request: stray"));
  expect((await api.get("/sessions")).body.sessions).toHaveLength(1);
  expect(api.stdout).not.toContain("loaded");
});

describe("beyond loopback", () => {
  needsSandbox();
  const exposed = () => gateway(["--host", "0.0.0.0"], { token: crypto.randomUUID() });

  test("the built-in agent writes only to its workspace, in code.run and in a session", async () => {
    const outside = scratch();
    const turn = (name) => [{ shell: `touch ${name} ${outside}/${name}` }, "Done."];
    await accounts(["anthropic-api", [...turn("code"), ...turn("session")]]);
    const rootDir = scratch();
    const { post, stream } = await exposed();
    expect((await post("/code.run", { prompt: "Go.", rootDir, permissions: "full" })).status).toBe(400);
    const code = (await post("/code.run", { prompt: "Go.", rootDir })).body;
    await (await stream(`/code/${code.sessionId}/events`)).ended;
    const session = (await post("/session.open", { workerKind: "a", prompt: "Go.", rootDir })).body;
    await (await stream(`/sessions/${session.sessionId}/trace`)).ended;
    expect([readdirSync(rootDir).sort(), readdirSync(outside)]).toEqual([["code", "session"], []]);
  });

  test("a session that began with no sandbox is asked for one when it goes on", async () => {
    const runtime = `export default { workerKind: "mine", generate: async ({ sandbox }) => ({ text: sandbox ? "Confined." : "Free." }) };`;
    writeFiles(process.env.SMITHERS_HOME, { "runtimes/mine.mjs": runtime });
    const answer = async ({ post, stream }, sessionId) => {
      await (await stream(`/sessions/${sessionId}/trace`)).ended;
      return (await post("/session.read-trace", { sessionId })).body.text;
    };
    const first = await gateway();
    const { sessionId } = (await first.post("/session.open", { workerKind: "mine", prompt: "Go.", rootDir: scratch() }))
      .body;
    expect(await answer(first, sessionId)).toBe("Free.");
    first.child.kill();
    await first.done;
    const second = await exposed();
    await second.post("/session.send", { sessionId, text: "Again." });
    expect(await answer(second, sessionId)).toBe("Confined.");
  });
});
