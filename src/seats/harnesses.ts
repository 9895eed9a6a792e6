import type { BaseCliAgent } from "../agents/cli/base-cli-agent.ts";
import type { CliAgentOptions } from "../agents/cli/options.ts";
import { ClaudeCodeAgent } from "../agents/harnesses/claude-code.ts";
import { CodexAgent } from "../agents/harnesses/codex.ts";
import { GeminiAgent } from "../agents/harnesses/gemini.ts";
import { KimiAgent } from "../agents/harnesses/kimi.ts";
import { OpenClawAgent } from "../agents/harnesses/openclaw.ts";
import { OpenCodeAgent } from "../agents/harnesses/opencode.ts";
import { PiAgent } from "../agents/harnesses/pi.ts";

export type Adapter = new (options: CliAgentOptions) => BaseCliAgent;

/** Every harness that has a binary of its own, by engine. */
export const HARNESSES = {
  "claude-code": ClaudeCodeAgent,
  codex: CodexAgent,
  gemini: GeminiAgent,
  pi: PiAgent,
  opencode: OpenCodeAgent,
  kimi: KimiAgent,
  openclaw: OpenClawAgent,
} satisfies Record<string, Adapter>;
