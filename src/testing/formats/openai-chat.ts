import { z } from "zod";
import type { ModelMessage } from "../script.ts";
import { joinTexts, newId, pieces, textContent, type WireFormat } from "../wire-format.ts";
import { readArguments, refuse, strictFaults, writeArguments } from "./openai-rules.ts";

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: textContent,
  tool_call_id: z.string().default(""),
  tool_calls: z
    .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) }))
    .nullish(),
});
const strict = z.boolean().nullish();
const requestBody = z.object({
  model: z.string(),
  messages: z.array(message),
  tools: z
    .array(z.object({ function: z.object({ name: z.string(), parameters: z.unknown().optional(), strict }) }))
    .default([]),
  response_format: z.object({ json_schema: z.object({ schema: z.unknown(), strict }).optional() }).optional(),
  stream: z.boolean().default(false),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
});

/** OpenClaw ends each request with a user message of its own. */
const OPENCLAW_NOTE = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>";

export const openAiChat: WireFormat = {
  name: "openai-chat",
  path: /\/chat\/completions$/,
  refuse,

  read(raw) {
    const body = requestBody.parse(raw);
    const system: { text: string }[] = [];
    const messages: ModelMessage[] = [];
    const faults: string[] = [];
    for (const [index, { role, content: text, tool_call_id, tool_calls }] of body.messages.entries()) {
      if (tool_calls?.length === 0) faults.push(`messages[${index}].tool_calls must not be an empty array`);
      if (role === "user" && !text.startsWith(OPENCLAW_NOTE)) messages.push({ role, text });
      else if (role === "tool") messages.push({ role, text, toolCallId: tool_call_id });
      else if (role === "assistant") {
        const toolCalls = (tool_calls ?? []).map(({ id, function: called }) => ({
          id,
          name: called.name,
          input: readArguments(called.arguments),
        }));
        messages.push({ role, text, toolCalls });
      } else system.push({ text });
    }
    const tools = body.tools.map((tool) => tool.function);
    const format = body.response_format?.json_schema;
    if (format?.strict) faults.push(...strictFaults("response_format", format.schema));
    for (const tool of tools) if (tool.strict) faults.push(...strictFaults(tool.name, tool.parameters));
    return {
      model: body.model,
      system: joinTexts(system),
      messages,
      tools: tools.map(({ name, parameters }) => ({ name, inputSchema: parameters })),
      outputSchema: format?.schema,
      stream: body.stream,
      faults,
    };
  },

  answer({ text, toolCalls, usage, truncated }, { model, stream, body }) {
    const head = { id: newId("chatcmpl"), created: Math.floor(Date.now() / 1000), model };
    const finish_reason = truncated ? "length" : toolCalls.length > 0 ? "tool_calls" : "stop";
    const tokens = {
      prompt_tokens: usage.inputTokens,
      completion_tokens: usage.outputTokens,
      total_tokens: usage.inputTokens + usage.outputTokens,
      prompt_tokens_details: { cached_tokens: usage.cachedInputTokens },
    };
    const calls = toolCalls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: writeArguments(input) },
    }));
    if (!stream) {
      const message = { role: "assistant", content: text || null, tool_calls: calls.length > 0 ? calls : undefined };
      const choices = [{ index: 0, message, finish_reason }];
      return { body: { ...head, object: "chat.completion", choices, usage: tokens } };
    }

    const chunk = { ...head, object: "chat.completion.chunk" };
    const deltas = [
      { role: "assistant", content: "" },
      ...pieces(text).map((content) => ({ content })),
      ...calls.flatMap((call, index) => [
        { tool_calls: [{ index, ...call, function: { ...call.function, arguments: "" } }] },
        ...pieces(call.function.arguments).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    return {
      events: [
        ...deltas.map((delta) => ({ ...chunk, choices: [{ index: 0, delta, finish_reason: null }] })),
        { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }] },
        ...(requestBody.parse(body).stream_options?.include_usage ? [{ ...chunk, choices: [], usage: tokens }] : []),
        "[DONE]",
      ],
    };
  },
};
