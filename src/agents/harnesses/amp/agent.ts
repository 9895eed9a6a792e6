import { expandHome } from "../../../sandbox/secret-paths.ts";
import { setupError } from "../../../system/errors.ts";
import { readIfThere } from "../../../system/paths.ts";
import { USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { BaseCliAgent } from "../../cli/base-cli-agent.ts";
import type { Footprint } from "../../cli/footprint.ts";
import { type CliAgentOptions, flag, mapServers, readByAdapter, sameNameFlags } from "../../cli/options.ts";
import { promptWithSystem } from "../../cli/prompt.ts";
import { tokenOfPlan } from "../../cli/sign-in.ts";
import { readClaudeStream } from "../claude-code/stream.ts";

/** Each is the `amp` flag of the same name. */
export interface AmpAgentOptions extends Omit<CliAgentOptions, "model"> {
  dangerouslyAllowAll?: boolean;
  /** Default: `false`, since Amp would add whatever is open in the user's editor to the prompt. */
  ide?: boolean;
  jetbrains?: boolean;
  logFile?: string;
  logLevel?: string;
  mcpConfig?: string;
  /** Chooses the model: `low`, `medium`, `high`, `ultra`, or a plugin's mode. */
  mode?: string;
  /** The thread to continue. */
  resume?: string;
  settingsFile?: string;
  visibility?: "private" | "unlisted" | "public" | "workspace" | "group";
}

const HARNESS: Harness = {
  engine: "amp",
  rank: 9,
  binary: "amp",
  install: "npm install -g @ampcode/cli",
  login: "amp login",
  // It names the folder that holds `amp/secrets.json`.
  configDir: { variable: "XDG_DATA_HOME", default: ".local/share" },
  keyVariable: "AMP_API_KEY",
  signIn: tokenOfPlan("AMP_API_KEY"),
  baseUrlVariable: "AMP_URL",
  hasCommands: true,
  hidden: ["$XDG_CONFIG_HOME/amp", "$XDG_DATA_HOME/amp"],
  variables: { prefixes: ["AMP"] },
  projectFiles: { settings: [".amp/"] },
  shellTool: { name: "Bash" },
  acp: { names: ["amp-acp"] },
  // No `read-only`: it has no mode that takes the writing tools away, only settings files that it merges.
  capabilities: {
    ...USUAL_CLI,
    tools: ["Read", "Grep", "glob", "Bash", "create_file", "edit_file", "web_search", "Task"],
  },
  options: {
    ...sameNameFlags("dangerouslyAllowAll jetbrains logFile logLevel mode settingsFile visibility"),
    ...readByAdapter("ide mcpConfig resume"),
    model: { refused: 'Amp chooses the model. Set mode: "low", "medium", "high" or "ultra".' },
  },
  permissionOptions: ["dangerouslyAllowAll"],
  modes: { dangerouslyAllowAll: "full" },
  help: { unlisted: ["--dangerously-allow-all", "--jetbrains"] },
  sessionLost: /\bthread\b.{0,80}(not.found|does not exist)|Invalid thread/i,
};

/** Amp's command-line agent. */
export class AmpAgent extends BaseCliAgent<AmpAgentOptions> {
  static readonly descriptor = HARNESS;

  constructor(options: AmpAgentOptions = {}) {
    if (options?.mcpConfig && options.mcpServers) {
      throw setupError('AmpAgent: Amp takes one of "mcpConfig" and "mcpServers". Keep one.');
    }
    super(options, HARNESS);
  }

  protected buildCommand(request: CliRequest): CliCommand {
    const { mcpServers, file } = request;
    const thread = request.resumeSession ?? this.options.resume;
    const servers = mapServers(mcpServers, ({ type: _, ...server }) => server);
    const declared = servers && file("mcp.json", JSON.stringify(servers));
    return {
      args: [
        // Amp would archive the thread, which a later attempt may need.
        ...(thread ? ["threads", "continue", thread] : ["--no-archive-after-execute"]),
        ...["--execute", "--stream-json", this.options.ide ? "--ide" : "--no-ide"],
        ...flag("--dangerously-allow-all", request.permissions !== undefined),
        ...flag("--mcp-config", declared || this.options.mcpConfig),
        ...request.flags,
      ],
      stdin: promptWithSystem(request),
      env: { AMP_SKIP_UPDATE_CHECK: "1" },
    };
  }

  protected override footprint({ env }: CliRequest): Footprint {
    const config = `${env.XDG_CONFIG_HOME ?? "~/.config"}/amp`;
    const settings = ["settings.json", "settings.jsonc", "AGENTS.md", "plugins", "tools"];
    // It takes either name, so a blank under one could shadow the other.
    const [json, jsonc] = [`${config}/settings.json`, `${config}/settings.jsonc`];
    const saved = [json, jsonc].map((path) => readIfThere(expandHome(path, env.HOME))).find(Boolean) ?? "{}";
    const blanks = { [json]: saved, [jsonc]: saved };
    return { state: ["amp", config], settings: settings.map((name) => `${config}/${name}`), blanks };
  }

  protected override createReader(turn: CliTurn, request: CliRequest): CliReader {
    return {
      ...readClaudeStream(turn, request),
      // With no login, it would wait for one in a browser.
      line(line) {
        if (/Starting login flow/i.test(line)) turn.stop("Amp is not logged in.", { kind: "auth" });
      },
    };
  }
}
