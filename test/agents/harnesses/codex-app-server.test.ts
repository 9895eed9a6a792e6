import { CodexAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { Mailbox } from "../../../src/system/mailbox.ts";
import { fakeCli, print } from "../../support/fake-cli.ts";
import { scratch } from "../../support/scratch.ts";

/** Keeps the next request in the file `heard`, and then prints `messages`. */
const answer = (...messages) => `read -r line; echo "$line" >>heard\n${print(...messages)}`;
const note = (method, params, threadId = "t") => ({ method, params: { threadId, ...params } });
const turnOf = (text, threadId) => [
  note("item/completed", { item: { type: "agentMessage", text } }, threadId),
  note("turn/completed", { turn: { status: "completed" } }, threadId),
];
const GREETING = `${answer({ id: 1, result: {} })}read -r initialized\n`;
const THREAD = GREETING + answer({ id: 2, result: { thread: { id: "t" } } });
const EXEC = print(
  { type: "item.completed", item: { type: "agent_message", text: "exec" } },
  { type: "turn.completed" },
);

test("a message that the server refuses as its turn ends starts the next turn", async () => {
  const refusal = { id: 4, error: { message: "no active turn to steer" } };
  const turns = [[note("turn/started", { turn: { id: "u" } })], [refusal, ...turnOf("Old.")], turnOf("New.")];
  const { run, read } = fakeCli(CodexAgent, THREAD + turns.map((messages) => answer(...messages)).join(""));
  const steering = new Mailbox();
  steering.send("Use tabs.");
  expect(await run({ steering })).toMatchObject({ text: "New.", sessionId: "t" });
  const [steer, next] = read("heard").trim().split("\n").slice(-2).map(JSON.parse);
  expect(steer).toMatchObject({ method: "turn/steer", params: { expectedTurnId: "u" } });
  expect(next).toMatchObject({ method: "turn/start", params: { input: [{ text: "Use tabs." }] } });
});

test("a subagent's turn is not the answer, and a question is declined", async () => {
  const question = { id: "q", method: "item/tool/requestUserInput", params: {} };
  const body = THREAD + answer(...turnOf("Theirs.", "other"), question) + answer(...turnOf("Ours."));
  const { run, read } = fakeCli(CodexAgent, body);
  expect((await run({ steering: new Mailbox() })).text).toBe("Ours.");
  expect(read("heard")).toContain('{"id":"q","error"');
});

test("the key is withheld from a server that is made to save it", async () => {
  const body = GREETING + answer({ id: 2, result: { requirements: { cliAuthCredentialsStore: "file" } } });
  const { error, read } = fakeCli(CodexAgent, `${body}cat >>heard`, { apiKey: "made-up-api-key" });
  expect((await error({ steering: new Mailbox() })).message).toContain("midTurnSteering: false");
  expect(read("heard")).not.toContain("apiKey");
});

test.each([
  ["midTurnSteering is off", () => ({ midTurnSteering: false })],
  ["an option needs it", () => ({ profile: "mine" })],
  ["rules must be ignored", () => ({ permissions: "read-only", configDir: scratch({ "rules/a.rules": "" }) })],
])("it runs `exec` when %s, and leaves messages for the next turn", async (_, options) => {
  const { run } = fakeCli(CodexAgent, `test "$1" = exec || exit 1\n${EXEC}`, options());
  const steering = new Mailbox();
  steering.send("Use tabs.");
  expect([(await run({ steering })).text, steering.takeUnread()]).toEqual(["exec", ["Use tabs."]]);
});

test("a wrapper that reads stdin to its end gets `exec` in place of the server", async () => {
  const { run } = fakeCli(CodexAgent, `cat >/dev/null; test "$1" = exec || exit 0\n${EXEC}`);
  expect((await run({ steering: new Mailbox() })).text).toBe("exec");
});
