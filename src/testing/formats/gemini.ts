import { z } from "zod";
import type { ModelMessage, ModelToolCall } from "../script.ts";
import { joinTexts, newId, pieces, type Refusal, type WireFormat } from "../wire-format.ts";

const anything = z.unknown().optional();
const called = z.object({ id: z.string().optional(), name: z.string() });
const parts = z.array(
  z.object({
    text: z.string().optional(),
    functionCall: called.extend({ args: anything }).optional(),
    functionResponse: called.extend({ response: anything }).optional(),
  }),
);
const declaration = z.object({ name: z.string(), parameters: anything, parametersJsonSchema: anything });
const requestBody = z.object({
  contents: z.array(z.object({ role: z.enum(["user", "model"]).default("user"), parts })),
  systemInstruction: z.object({ parts }).optional(),
  tools: z.array(z.object({ functionDeclarations: z.array(declaration).default([]) })).default([]),
  generationConfig: z.object({ responseSchema: anything, responseJsonSchema: anything }).default({}),
});

/** On a Google login, Gemini CLI calls Code Assist, which wraps the same requests and responses. */
const isCodeAssist = (url: string) => url.includes("/v1internal:");
const codeAssistBody = z.object({ model: z.string(), request: requestBody });

const EXCEEDED = "You exceeded your current quota, please check your plan and billing details.";
const ERRORS = {
  quota: [429, "RESOURCE_EXHAUSTED", EXCEEDED],
  "rate-limit": [429, "RESOURCE_EXHAUSTED", EXCEEDED],
  billing: [429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."],
  auth: [401, "UNAUTHENTICATED", "Request had invalid authentication credentials."],
  overloaded: [503, "UNAVAILABLE", "The model is overloaded. Please try again later."],
  context: [
    400,
    "INVALID_ARGUMENT",
    "The input token count (1250000) exceeds the maximum number of tokens allowed (1048576).",
  ],
  other: [500, "INTERNAL", "An internal error has occurred."],
  invalid: [400, "INVALID_ARGUMENT", "Request contains an invalid argument."],
} as const;

function describeLimit({ kind, reset }: Refusal, url: string): { message: string; details: object[] } | undefined {
  if (kind !== "quota" && kind !== "rate-limit") return undefined;
  const detail = (type: string, fields: object) => ({ "@type": `type.googleapis.com/google.rpc.${type}`, ...fields });
  const retry = detail("RetryInfo", { retryDelay: `${reset.in}s` });
  if (kind === "quota" && isCodeAssist(url)) {
    const wait = `${Math.floor(reset.in / 3600)}h${Math.floor(reset.in / 60) % 60}m${reset.in % 60}s`;
    return {
      message: `You have exhausted your capacity on this model. Your quota will reset after ${wait}.`,
      details: [detail("ErrorInfo", { reason: "QUOTA_EXHAUSTED", domain: "cloudcode-pa.googleapis.com" }), retry],
    };
  }
  const quotaId = `GenerateRequestsPer${kind === "quota" ? "Day" : "Minute"}PerProjectPerModel`;
  return {
    message: `${EXCEEDED} Please retry in ${reset.in}s.`,
    details: [detail("QuotaFailure", { violations: [{ quotaId }] }), retry],
  };
}

/** Gemini CLI puts a description of the workspace into the first user message. */
const isSessionContext = ({ text = "" }) => text.trimStart().startsWith("<session_context>");

export const gemini: WireFormat = {
  name: "gemini",
  path: /:(streamG|g)enerateContent$/,

  read(raw, path) {
    const { model, request: body } = isCodeAssist(path)
      ? codeAssistBody.parse(raw)
      : { model: path.slice(path.lastIndexOf("/") + 1, path.lastIndexOf(":")), request: requestBody.parse(raw) };
    const system = [...(body.systemInstruction?.parts ?? [])];
    const messages: ModelMessage[] = [];
    const faults: string[] = [];
    // Ids are optional here: a result without one answers the first open call of its name.
    let open: ModelToolCall[] = [];
    for (const [index, { role, parts }] of body.contents.entries()) {
      if (parts.length === 0) faults.push(`contents[${index}].parts must not be empty`);
      system.push(...parts.filter(isSessionContext));
      const text = joinTexts(parts.filter((part) => !isSessionContext(part)));
      if (role === "model") {
        const toolCalls = parts
          .flatMap((part) => part.functionCall ?? [])
          .map(({ id, name, args }, place) => ({ id: id ?? `${name}-${index}-${place}`, name, input: args }));
        messages.push({ role: "assistant", text, toolCalls });
        open = toolCalls;
        continue;
      }
      const results = parts.flatMap((part) => part.functionResponse ?? []);
      for (const { id, name, response } of results) {
        const call = open.find((call) => call.id === id) ?? open.find((call) => call.name === name);
        open = open.filter((other) => other !== call);
        messages.push({ role: "tool", toolCallId: call?.id ?? id ?? name, text: JSON.stringify(response ?? {}) });
      }
      if (text || results.length === 0) messages.push({ role, text });
    }
    return {
      model,
      system: joinTexts(system),
      messages,
      tools: body.tools
        .flatMap((tool) => tool.functionDeclarations)
        .map((tool) => ({ name: tool.name, inputSchema: tool.parametersJsonSchema ?? tool.parameters })),
      outputSchema: body.generationConfig.responseJsonSchema ?? body.generationConfig.responseSchema,
      stream: path.endsWith(":streamGenerateContent"),
      faults,
    };
  },

  answer({ text, toolCalls, usage, truncated }, { model, stream, url }) {
    const responseId = newId("response");
    const usageMetadata = {
      promptTokenCount: usage.inputTokens,
      cachedContentTokenCount: usage.cachedInputTokens,
      candidatesTokenCount: usage.outputTokens,
      totalTokenCount: usage.inputTokens + usage.outputTokens,
    };
    const chunk = (parts: object[], finishReason?: string) => {
      const candidates = [{ index: 0, content: { role: "model", parts }, finishReason }];
      const response = { candidates, modelVersion: model, responseId, ...(finishReason && { usageMetadata }) };
      return isCodeAssist(url) ? { response, traceId: responseId } : response;
    };
    const texts = (stream ? pieces(text) : [text].filter(Boolean)).map((text) => ({ text }));
    const calls = toolCalls.map(({ id, name, input }) => ({
      functionCall: { id, name, args: input },
      thoughtSignature: btoa(id),
    }));
    const finishReason = truncated ? "MAX_TOKENS" : "STOP";
    if (!stream) return { body: chunk([...texts, ...calls], finishReason) };
    const early = texts.slice(0, -1).map((part) => chunk([part]));
    return { events: [...early, chunk([...texts.slice(-1), ...calls], finishReason)] };
  },

  refuse(refusal, { url }) {
    const [code, status, usual] = ERRORS[refusal.kind];
    const limit = describeLimit(refusal, url);
    const message = refusal.message ?? limit?.message ?? usual;
    return { status: code, body: { error: { code, message, status, details: limit?.details } } };
  },
};
