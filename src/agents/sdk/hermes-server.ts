import type { LanguageModelMiddleware } from "ai";
import { z } from "zod";
import { redactor } from "../../system/secrets.ts";
import { currentTaskScope } from "../task-scope.ts";
import { configError, type SdkAgentOptions } from "./options.ts";
import type { SdkProvider } from "./provider.ts";
import { SdkAgent } from "./sdk-agent.ts";

export interface HermesServerOptions extends Omit<SdkAgentOptions, "model"> {
  /** Default: `hermes`. The server has its own setting for the model behind it. */
  model?: string;
  /** Another name for `instructions`. */
  systemPrompt?: string;
}

const ToolProgress = z.object({
  value: z.object({
    tool: z.string(),
    toolCallId: z.string().optional(),
    label: z.string().optional(),
    status: z.string().optional(),
  }),
});

/** Hermes reports its tools in events of its own among the chunks, which the provider takes for malformed ones. */
function toolProgress(apiKey: string | undefined): LanguageModelMiddleware {
  const redact = redactor([apiKey]);
  return {
    async wrapStream({ doStream }) {
      const onEvent = currentTaskScope()?.onEvent;
      const result = await doStream();
      const stream: typeof result.stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, parts) {
            const progress = part.type === "error" && ToolProgress.safeParse(part.error).data?.value;
            if (!progress) return parts.enqueue(part);
            const { tool: name, toolCallId: id = name, label = "", status = "running" } = progress;
            if (status === "running") onEvent?.({ type: "tool-call", id, name, input: redact(label) });
            else onEvent?.({ type: "tool-result", id, output: "" });
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

const HERMES: SdkProvider = {
  engine: "hermes-api",
  keyVariables: [],
  urlVariable: "HERMES_BASE_URL",
  defaultURL: "http://localhost:8642/v1",
  versionPath: "/v1",
  schemas: "grammar",
  async load(connection) {
    const { wrapLanguageModel } = await import("ai");
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    const provider = createOpenAICompatible({ ...connection, name: "hermes", includeUsage: true });
    return (id) => wrapLanguageModel({ model: provider(id), middleware: toolProgress(connection.apiKey) });
  },
};

/** Hermes Agent behind its OpenAI-compatible server. Its tools run there, in the server's directory. */
export class HermesServerAgent extends SdkAgent {
  static isMeant(options: object): options is HermesServerOptions {
    const { baseURL, baseUrl }: HermesServerOptions = { ...options };
    return Boolean(baseURL || baseUrl || process.env.HERMES_BASE_URL);
  }

  constructor({ systemPrompt, ...options }: HermesServerOptions) {
    const { model = "hermes", apiKey = process.env.HERMES_API_KEY, nativeStructuredOutput = false } = options;
    const { instructions = systemPrompt } = options;
    super({ ...options, model, apiKey, nativeStructuredOutput, instructions }, HERMES);
    this.capabilities.permissions = { "read-only": "unsupported", "workspace-write": "unconfined", full: "enforced" };
  }

  override preflight(): void {
    if (this.permissions && this.permissions !== "full") {
      const problem = `cannot enforce permissions "${this.permissions}", because its tools run on the server.`;
      throw configError("HermesAgent", `${problem} Remove \`permissions\`, or use another agent.`);
    }
    super.preflight();
  }
}
