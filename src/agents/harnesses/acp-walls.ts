// The protocol has no word for a retry, so an agent that sleeps on a limit looks like one that thinks. These say so elsewhere.
import { homedir } from "node:os";
import { join } from "node:path";
import type { CliRequest, CliTurn } from "../cli/adapter.ts";
import { followHermesRetries } from "./hermes-stream.ts";
import { followKimiRetries } from "./kimi-home.ts";

/** With these, OpenCode reports each failed call on stderr. */
export const OPENCODE_LOGGING = { OPENCODE_PRINT_LOGS: "1", OPENCODE_LOG_LEVEL: "ERROR" };

/** Follows the log of the agent that calls itself `name`, if it keeps one. Returns the function that stops it. */
export async function followRetries(
  name: string,
  sessionId: string,
  turn: CliTurn,
  { env }: CliRequest,
): Promise<(() => void) | undefined> {
  const home = (variable: string, usual: string) => env[variable] ?? join(env.HOME ?? homedir(), usual);
  if (/^kimi/i.test(name)) return followKimiRetries(home("KIMI_CODE_HOME", ".kimi-code"), sessionId, turn);
  if (/^hermes/i.test(name)) return followHermesRetries(home("HERMES_HOME", ".hermes"), () => sessionId, turn);
  return undefined;
}
