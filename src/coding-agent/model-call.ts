// One streamed call to a model. It goes to the provider directly: `streamText` would validate and copy the whole
// conversation on every turn, and its tool loop cannot save a call before running it.
import type { wrapLanguageModel } from "ai";
import type { AgentEvent, Usage } from "../agents/contract.ts";
import { agentError } from "../agents/failure.ts";
import { limitsFromHeaders } from "../agents/limit-headers.ts";
import { CallReport } from "../agents/sdk/call-report.ts";
import { readUsage } from "../agents/usage.ts";
import { formatDuration } from "../system/duration.ts";
import { SmithersError } from "../system/errors.ts";
import type { Part } from "./conversation.ts";
import type { Model } from "./model.ts";
import type { CodingAgentOptions } from "./options.ts";

export type ProviderModel = ReturnType<typeof wrapLanguageModel>;
export type CallOptions = Parameters<ProviderModel["doStream"]>[0];
type StreamPart =
  Awaited<ReturnType<ProviderModel["doStream"]>>["stream"] extends ReadableStream<infer Item> ? Item : never;

type Said = Exclude<Part, { type: "call" }>;
export type RawCall = Extract<StreamPart, { type: "tool-call" }>;

export interface ModelRequest extends Pick<CallOptions, "prompt" | "tools"> {
  /** Calls with the same key share a start, which OpenAI uses to send them to one cache. */
  cacheKey?: string;
  signal?: AbortSignal;
  /** Hears `limits`, and `text` in whole words, so that no key is split between two pieces. */
  onEvent?: (event: AgentEvent) => void;
}

export interface ModelReply {
  parts: (Said | RawCall)[];
  /** `garbled`: the provider itself could not read the model's tool call. */
  ending: "complete" | "cut-off" | "garbled";
  usage: Usage;
}

const IDLE_TIMEOUT_MS = 10 * 60_000;
const LONGEST_KEY = 256;

export async function callModel(model: Model, request: ModelRequest, options: CodingAgentOptions): Promise<ModelReply> {
  const { prompt, tools, cacheKey, signal, onEvent } = request;
  const { idleTimeoutMs = IDLE_TIMEOUT_MS, maxOutputTokens, temperature } = options;
  signal?.throwIfAborted();
  // `AbortSignal.any` would leave a reference on the run's signal for every call.
  const call = new AbortController();
  const abort = () => call.abort(signal?.reason);
  signal?.addEventListener("abort", abort);
  const silence = setTimeout(() => {
    const message = `${model.id} sent nothing for ${formatDuration(idleTimeoutMs)} (idleTimeoutMs).`;
    call.abort(new SmithersError("AGENT_TIMEOUT", message));
  }, idleTimeoutMs);

  const providerOptions = { ...options.providerOptions };
  // With nothing stored at OpenAI, the transcript is the whole state. Other servers would refuse these fields.
  if (model.provider.provider === "openai.responses") {
    providerOptions.openai = { store: false, promptCacheKey: cacheKey, ...providerOptions.openai };
  }
  try {
    const settings = { maxOutputTokens, temperature, providerOptions, abortSignal: call.signal };
    const { stream, response } = await model.provider.doStream({ prompt, tools, ...settings });
    const windows = limitsFromHeaders(response?.headers ?? {});
    if (windows.length > 0) onEvent?.({ type: "limits", windows });
    let held = "";
    return await readReply(stream, model, (part) => {
      silence.refresh();
      if (part.type !== "text-delta" && part.type !== "text-end") return;
      const text = held + (part.type === "text-delta" ? part.delta : "");
      held = part.type === "text-delta" ? (/[!-~]*$/.exec(text.slice(-LONGEST_KEY))?.[0] ?? "") : "";
      if (text !== held) onEvent?.({ type: "text", text: text.slice(0, text.length - held.length) });
    });
  } catch (error) {
    const cause = call.signal.aborted ? call.signal.reason : error;
    call.abort();
    throw new CallReport({ prompt: "", abortSignal: signal, onEvent }, model.keys, model.id).failure(cause);
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener("abort", abort);
  }
}

async function readReply(stream: ReadableStream<StreamPart>, model: Model, hear: (part: StreamPart) => void) {
  const parts: ModelReply["parts"] = [];
  const blocks = new Map<string, Said>();
  let finish: Extract<StreamPart, { type: "finish" }> | undefined;
  for await (const part of stream) {
    hear(part);
    switch (part.type) {
      case "error":
        throw part.error;
      case "finish":
        finish = part;
        break;
      case "tool-call":
        parts.push(part);
        break;
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${part.id}`;
        const begun = part.type.endsWith("start") ? undefined : blocks.get(key);
        const block: Said = begun ?? { type, text: "" };
        blocks.set(key, block);
        if (!begun) parts.push(block);
        if ("delta" in part) block.text += part.delta;
        block.native = part.providerMetadata ?? block.native;
      }
    }
  }
  if (!finish) throw agentError(CLOSED_EARLY, { kind: "other" });
  const { inputTokens, outputTokens } = finish.usage;
  const counted = {
    inputTokens: inputTokens.total,
    outputTokens: outputTokens.total,
    inputTokenDetails: { cacheReadTokens: inputTokens.cacheRead, cacheWriteTokens: inputTokens.cacheWrite },
  };
  const usage = readUsage({ ...counted, costUsd: model.costOf(counted) }) ?? {};
  return { parts, usage, ending: endingOf(finish.finishReason) };
}

const CLOSED_EARLY = "The connection closed before the model finished its answer.";

function endingOf({ unified, raw }: Extract<StreamPart, { type: "finish" }>["finishReason"]): ModelReply["ending"] {
  const fail = (message: string) => agentError(message, { kind: "other" });
  if (raw === "MALFORMED_FUNCTION_CALL" || raw === "UNEXPECTED_TOOL_CALL") return "garbled";
  if (unified === "content-filter") throw fail("The provider's content filter stopped the model's answer.");
  if (unified === "error") throw fail("The provider ended the model's answer with an error.");
  // Older providers say "other" for a stream that just stops.
  if (unified === "interrupted" || (unified === "other" && !raw)) throw fail(CLOSED_EARLY);
  return unified === "length" ? "cut-off" : "complete";
}

export function textOfReply({ parts }: ModelReply): string {
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}
