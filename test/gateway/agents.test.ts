// The code.* and session.* operations, over HTTP.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accounts } from "../coding-agent/support.ts";
import { eventually, smithers } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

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
