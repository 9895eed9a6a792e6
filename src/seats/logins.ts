// Whether a harness has a login, found without calling a model. No credential is read.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CliAgentOptions } from "../agents/cli/options.ts";
import { printedBy } from "./ask-binary.ts";
import type { Adapter } from "./harnesses.ts";

export type LoginState = "logged-in" | "logged-out" | "api-key" | "unknown";

/** Each exits with 0 when there is a login, and prints `loggedOut` when there is none. */
const STATUS_COMMANDS: Record<string, { args: string[]; loggedOut: RegExp }> = {
  "claude-code": { args: ["auth", "status"], loggedOut: /"loggedIn":\s*false/ },
  codex: { args: ["login", "status"], loggedOut: /not logged in/i },
};

/** For the rest, a file in the config directory shows a login. Its absence shows nothing: there are other ways in. */
const LOGIN_FILES: Record<string, string> = {
  gemini: ".gemini/oauth_creds.json",
  kimi: "credentials/kimi-code.json",
  opencode: "opencode/auth.json",
  hermes: "auth.json",
};

export async function loginState(Agent: Adapter, options: CliAgentOptions): Promise<LoginState> {
  const agent = new Agent(options);
  const { billing, configDir } = await agent.describe();
  if (billing === "api-key") return "api-key";
  // Codex fails on a directory that is gone, and Claude Code would create it.
  if (options.configDir && configDir && !existsSync(configDir)) return "logged-out";
  const status = STATUS_COMMANDS[agent.engine];
  if (status) {
    const { code, stdout, stderr } = await printedBy(Agent, options, status.args);
    if (status.loggedOut.test(stdout + stderr)) return "logged-out";
    return code === 0 ? "logged-in" : "unknown";
  }
  const file = LOGIN_FILES[agent.engine];
  return file && configDir && existsSync(join(configDir, file)) ? "logged-in" : "unknown";
}
