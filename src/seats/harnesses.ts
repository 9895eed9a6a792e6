import type { BaseCliAgent } from "../agents/cli/base-cli-agent.ts";
import type { CliAgentOptions } from "../agents/cli/options.ts";
import { ClaudeCodeAgent } from "../agents/harnesses/claude-code.ts";
import { CodexAgent } from "../agents/harnesses/codex.ts";
import { GeminiAgent } from "../agents/harnesses/gemini.ts";

export type Adapter = new (options: CliAgentOptions) => BaseCliAgent;

/** Every harness that has a binary of its own, by engine. */
export const HARNESSES = {
  "claude-code": ClaudeCodeAgent,
  codex: CodexAgent,
  gemini: GeminiAgent,
} satisfies Record<string, Adapter>;
