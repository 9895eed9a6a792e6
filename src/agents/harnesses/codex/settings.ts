// The overrides of `config.toml` that go to Codex as `--config key=value`.

import { setupError } from "../../../system/errors.ts";
import { TAG_VARIABLE } from "../../../system/processes.ts";
import { shellCommand } from "../../../system/shell-quote.ts";
import { toml } from "../../../system/toml.ts";
import type { CliRequest } from "../../cli/adapter.ts";
import { RETRIES } from "../../cli/retries.ts";

/** Only a provider of one's own can do with fewer retries, and without the first try over a WebSocket. */
export function providerSettings({ baseUrl }: CliRequest): Record<string, unknown> {
  if (!baseUrl) return {};
  const provider = { name: "smithers", base_url: baseUrl, wire_api: "responses", requires_openai_auth: true };
  return {
    model_provider: "smithers",
    // It repeats a request after a server's error, and the whole stream after that or any other.
    "model_providers.smithers": { ...provider, request_max_retries: RETRIES, stream_max_retries: RETRIES },
  };
}

/** Codex reads these credentials itself. `set` adds to the user's policy, where `exclude` would replace a part of it. */
export function hiddenFromCommands({ signIn }: CliRequest): Record<string, unknown> {
  const names = Object.keys(signIn?.credentials ?? {});
  return Object.fromEntries(names.map((name) => [`shell_environment_policy.set.${name}`, ""]));
}

/** Settings go on the command line, so a server's variables travel in a private script, and its headers in `env`. */
export function mcpSettings({ mcpServers, file }: CliRequest) {
  const env: Record<string, string> = {};
  const viaEnv = (value: string) => {
    const name = `SMITHERS_MCP_${Object.keys(env).length}_SECRET`;
    env[name] = value;
    return name;
  };
  const settings = Object.entries(mcpServers).map(([name, server]) => {
    let transport: object;
    if ("url" in server) {
      const headers = Object.entries(server.headers ?? {}).map(([header, value]) => [header, viaEnv(value)]);
      transport = { url: server.url, env_http_headers: Object.fromEntries(headers) };
    } else {
      const { command, args = [] } = server;
      checkVariables(name, Object.keys(server.env ?? {}));
      const exports = Object.entries(server.env ?? {}).map((pair) => shellCommand("export", pair.join("=")));
      const script = [...exports, shellCommand("exec", command, ...args)].join("\n");
      const start = exports.length > 0 ? { command: "/bin/sh", args: [file(`${name}.sh`, script)] } : { command, args };
      transport = { ...start, env_vars: [TAG_VARIABLE] };
    }
    return [`mcp_servers.${name}`, { ...transport, default_tools_approval_mode: "approve" }];
  });
  return { settings: Object.fromEntries(settings), env };
}

/** A shell would end the script at any other name, and Codex would go on without the server. */
function checkVariables(server: string, names: string[]): void {
  const odd = names.find((name) => !/^[a-z_]\w*$/i.test(name));
  if (odd === undefined) return;
  const problem = `codex cannot give the MCP server "${server}" the variable "${odd}".`;
  throw setupError(`${problem} Name it with letters, digits and _, or use another agent.`);
}

export function overrides(settings: Record<string, unknown>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => (value == null ? [] : `${key}=${tomlValue(value)}`));
}

/** A value has to be on one line, and `smol-toml` writes a table so only inside a list of lists. */
function tomlValue(value: unknown): string {
  const { stringify } = toml();
  // TOML has no null.
  const given: unknown = JSON.parse(JSON.stringify(value, (_, item) => item ?? undefined));
  return stringify({ value: [[given]] })
    .trim()
    .slice("value = [ [ ".length, -" ] ]".length);
}
