import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, isStepCount, Output, streamText, tool } from "ai";
import { startModelServer } from "smithers-orchestrator/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";

const apiKey = "made-up-key";
const MODELS = {
  anthropic: (baseURL) => createAnthropic({ baseURL, apiKey })("claude-sonnet-5"),
  "openai-responses": (baseURL) => createOpenAI({ baseURL, apiKey }).responses("gpt-5.5"),
  "openai-chat": (baseURL) => createOpenAI({ baseURL, apiKey }).chat("gpt-5.5"),
  gemini: (baseURL) => createGoogle({ baseURL, apiKey })("gemini-2.5-pro"),
};

async function start(script) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  const post = (path, body, headers?) =>
    fetch(server.url + path, { method: "POST", body: body instanceof Buffer ? body : JSON.stringify(body), headers });
  return { ...server, post };
}

describe.each(Object.entries(MODELS))("%s", (format, modelAt) => {
  test.each([
    ["whole", generateText],
    ["streamed", streamText],
  ])("one script runs a command and gives a JSON answer, %s", async (_, call) => {
    const server = await start([{ text: "Looking.", shell: "ls 😀" }, { json: { files: 2 } }]);
    const model = modelAt(server.url);
    const result = await call({
      model,
      instructions: "Be brief.",
      prompt: "Count.",
      tools: { bash: tool({ inputSchema: z.object({ command: z.string() }), execute: (input) => input.command }) },
      output: Output.object({ schema: z.object({ files: z.number() }) }),
      stopWhen: isStepCount(3),
    });
    expect(await result.output).toEqual({ files: 2 });
    expect(await result.usage).toMatchObject({ inputTokens: 20, outputTokens: 10 });
    expect(server.violations).toEqual([]);
    expect(server.requests[1]).toMatchObject({
      format,
      model: model.modelId,
      credential: apiKey,
      system: expect.stringContaining("Be brief."),
      prompt: "Count.",
      afterTool: true,
      stream: call === streamText,
      outputSchema: { properties: { files: {} } },
      messages: [
        { role: "user" },
        { role: "assistant", toolCalls: [{ name: "bash", input: { command: "ls 😀" } }] },
        { role: "tool", text: expect.stringContaining("ls 😀") },
      ],
    });
    expect(await server.requests[1].ended).toBe("answered");
  });
});

const user = { role: "user", content: "Go." };
const chat = (body) => ["/v1/chat/completions", { model: "m", messages: [user], ...body }];
const claude = (...messages) => ["/v1/messages", { model: "m", max_tokens: 1, messages }];
const responses = (body) => ["/v1/responses", { model: "m", input: [user], ...body }];
const gemini = (...contents) => ["/v1beta/models/m:generateContent", { contents }];
const toolUse = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "t", input: {} }] };
const toolResult = { type: "tool_result", tool_use_id: "a", content: "x" };
const strict = (schema) => responses({ text: { format: { type: "json_schema", strict: true, schema } } });

test.each([
  [claude(user, toolUse, user), "a is not followed by its result"],
  [claude({ role: "user", content: [toolResult] }), "answers no open call"],
  [claude(user, toolUse, { role: "user", content: [{ type: "text", text: "x" }, toolResult] }), "must come first"],
  [
    claude(
      user,
      ...Array(2)
        .fill([toolUse, { role: "user", content: [toolResult] }])
        .flat(),
    ),
    "used twice",
  ],
  [claude({ role: "user", content: "" }), "must not be empty"],
  [claude(), "At least one message"],
  [chat({ messages: [user, { role: "tool", tool_call_id: "a", content: "x" }] }), "answers no open call"],
  [chat({ messages: [user, { role: "assistant", tool_calls: [] }] }), "empty array"],
  [chat({ model: undefined }), "model"],
  [
    chat({ tools: [{ function: { name: "t", strict: true, parameters: { type: "object" } } }] }),
    "additionalProperties",
  ],
  [responses({ input: [user, { type: "function_call", call_id: "a", name: "t", arguments: "{}" }] }), "not followed"],
  [responses({ input: [user, { type: "item_reference", id: "gone" }] }), "'gone' not found"],
  [strict({ type: "array", items: { type: "string" } }), "root must be an object"],
  [strict({ type: "object", additionalProperties: false, properties: { a: { type: "string" } } }), "a as required"],
  [gemini({ role: "model", parts: [{ functionCall: { name: "t" } }] }), "not followed"],
  [gemini({ parts: [{ functionResponse: { name: "t" } }] }), "answers no open call"],
  [gemini({ parts: [] }), "must not be empty"],
])("a malformed request is rejected, and uses up no step (%#)", async ([path, body], violation) => {
  const server = await start([]);
  expect((await server.post(path, body)).status).toBe(400);
  expect(server.violations).toEqual([expect.stringContaining(violation)]);
  expect(server.requests).toEqual([]);
});

test.each([
  [[], "no step for call 1"],
  [{ shell: "ls" }, "offers no shell tool"],
  [() => undefined, "The script gave undefined"],
  [() => Promise.reject(new Error("A bug.")), "A bug."],
])("a script that has no answer is a violation (%#)", async (script, violation) => {
  const server = await start(script);
  expect(await (await server.post(...chat({}))).text()).toContain(violation);
  expect(server.violations).toHaveLength(1);
});

test.each([
  ["Bash", { properties: { command: {} } }, { command: "ls" }],
  ["bash", { required: ["command", "description"] }, { command: "ls", description: "Run a command" }],
  ["exec_command", { properties: { cmd: {} } }, { cmd: "ls" }],
  ["shell", { properties: { command: { type: "array" } } }, { command: ["bash", "-lc", "ls"] }],
])("a shell command fits the tool %s", async (name, parameters, input) => {
  const server = await start({ shell: "ls" });
  const { output } = await (
    await server.post(...responses({ tools: [{ type: "function", name, parameters }] }))
  ).json();
  expect(output).toMatchObject([{ name, arguments: JSON.stringify(input) }]);
});

test("Code Assist's envelope is opened and closed, and its side calls use up no step", async () => {
  const server = await start(["Hi.", { fail: "quota", inMs: 7_200_000 }]);
  const call = () =>
    server.post("/v1internal:generateContent", { model: "m", request: { contents: [{ parts: [{ text: "Go." }] }] } });
  expect(await (await server.post("/v1internal:loadCodeAssist", {})).json()).toHaveProperty("currentTier");
  expect(await (await call()).json()).toHaveProperty("response.candidates.0.content.parts", [{ text: "Hi." }]);
  expect((await (await call()).json()).error.message).toContain("reset after 2h0m0s");
  expect(server.sideCalls).toEqual(["POST /v1internal:loadCodeAssist"]);
});

test("a CLI's own notes count as system text, not as the prompt", async () => {
  const server = await start("Hi.");
  const note = { type: "text", text: "<system-reminder>Note</system-reminder>" };
  await server.post(...claude(user, toolUse, { role: "user", content: [toolResult, note] }));
  expect(server.requests).toMatchObject([{ prompt: "Go.", afterTool: true, system: note.text }]);
});

test("a request may be compressed with zstd, as Codex's are", async () => {
  const server = await start("Hi.");
  const json = Buffer.from(JSON.stringify(responses({})[1]));
  // A frame that holds one raw block.
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, json.length, 0, 0, 0]);
  header.writeUIntLE(json.length * 8 + 1, 6, 3);
  await server.post("/v1/responses", Buffer.concat([header, json]), { "content-encoding": "zstd" });
  expect(server.requests).toMatchObject([{ prompt: "Go." }]);
});

test("closing the server drops the requests that are still waiting", async () => {
  const server = await start([{ hang: true }, { text: "Late.", delayMs: 3_600_000 }]);
  const waiting = Promise.allSettled([server.post(...chat({})), server.post(...chat({}))]);
  await expect.poll(() => server.requests.length, { timeout: 60_000 }).toBe(2);
  await server.close();
  expect(await waiting).toMatchObject([{ status: "rejected" }, { status: "rejected" }]);
});
