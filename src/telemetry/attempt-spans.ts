// The model calls and tool calls of one attempt, as far as its agent reports them.
import { vendorOf } from "../agents/models/names.ts";
import type { AttemptEvent, Usage } from "../records/reports.ts";
import type { AgentIdentity } from "../records/runs.ts";
import { clip } from "../system/clip.ts";
import { toJson } from "../system/codec.ts";
import type { Attributes, Span } from "./exporter.ts";

export type Child = Omit<Span, "traceId" | "id" | "parentId">;

const LONGEST_CONTENT = 32 * 1024;

/** Undefined unless the user has asked for prompts and outputs to be sent. */
export function content(text: () => string | undefined): string | undefined {
  const isAsked = /^(true|span_(only|and_event))$/i.test(
    process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "",
  );
  const whole = isAsked ? text() : undefined;
  return whole && clip(whole, LONGEST_CONTENT);
}

export const modelAttributes = ({ engine, model }: AgentIdentity): Attributes => ({
  "gen_ai.provider.name": vendorOf({ engine, model }) ?? engine,
  "gen_ai.agent.name": engine,
  "gen_ai.request.model": model,
});

export const usageAttributes = (usage: Usage = {}): Attributes => ({
  "gen_ai.usage.input_tokens": usage.inputTokens,
  "gen_ai.usage.output_tokens": usage.outputTokens,
  "gen_ai.usage.cache_read.input_tokens": usage.cachedInputTokens,
  "smithers.cost_usd": usage.costUsd,
});

export class AttemptSpans {
  /** Attributes of the attempt's own span. */
  readonly messages: Attributes = {};
  readonly #tools = new Map<string, { name: string; startedAt: number; input?: string }>();
  #usage: Usage = {};
  /** When the model last had something new to answer. */
  #askedAt = Date.now();

  constructor(
    private readonly agent: AgentIdentity,
    readonly send: (span: Child) => void,
  ) {}

  said(role: "user" | "assistant", given: string): void {
    const text = content(() => given);
    const message = {
      role,
      parts: [{ type: "text", content: text }],
      ...(role !== "user" && { finish_reason: "stop" }),
    };
    if (text) this.messages[role === "user" ? "gen_ai.input.messages" : "gen_ai.output.messages"] = toJson([message]);
  }

  hear(event: AttemptEvent): void {
    if (event.type === "usage") this.#modelAnswered(event.usage);
    else if (event.type === "tool-result")
      this.#toolEnded(event.id, event.isError ? "failed" : undefined, event.output);
    else if (event.type === "tool-call") {
      this.#tools.set(event.id, { name: event.name, startedAt: Date.now(), input: content(() => toJson(event.input)) });
    }
  }

  end(): void {
    for (const id of this.#tools.keys()) this.#toolEnded(id, "interrupted");
  }

  /** An agent reports its total so far, so a call is what that has grown by. */
  #modelAnswered(total: Usage): void {
    const before = this.#usage;
    const added = (name: keyof Usage) => total[name] && total[name] - (before[name] ?? 0);
    const [inputTokens, outputTokens] = [added("inputTokens"), added("outputTokens")];
    if (!inputTokens && !outputTokens) return;
    const usage = {
      inputTokens,
      outputTokens,
      cachedInputTokens: added("cachedInputTokens"),
      costUsd: added("costUsd"),
    };
    const attributes = { "gen_ai.operation.name": "chat", ...modelAttributes(this.agent), ...usageAttributes(usage) };
    const name = `chat ${this.agent.model ?? ""}`.trim();
    this.send({ name, isCall: true, startedAt: this.#askedAt, endedAt: Date.now(), attributes });
    this.#usage = total;
    this.#askedAt = Date.now();
  }

  #toolEnded(id: string, errorType?: string, output?: string): void {
    const call = this.#tools.get(id);
    if (!call) return;
    this.#tools.delete(id);
    this.#askedAt = Date.now();
    this.send({
      name: `execute_tool ${call.name}`,
      startedAt: call.startedAt,
      endedAt: Date.now(),
      error: errorType ? { type: errorType } : undefined,
      attributes: {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": call.input,
        "gen_ai.tool.call.result": content(() => output),
      },
    });
  }
}
