import { dirname } from "node:path";
import { setupError } from "../../../system/errors.ts";
import { ENFORCES_READ_ONLY, USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { BaseCliAgent } from "../../cli/base-cli-agent.ts";
import type { Footprint } from "../../cli/footprint.ts";
import { type CliAgentOptions, flag, readByAdapter, sameNameFlags } from "../../cli/options.ts";
import { promptWithSystem } from "../../cli/prompt.ts";
import { tokenOfPlan } from "../../cli/sign-in.ts";
import type { Permissions, PreflightArgs } from "../../contract.ts";
import { readCursorStream } from "./stream.ts";

/** Each is the `cursor-agent` flag of the same name. */
export interface CursorAgentOptions extends Omit<CliAgentOptions, "baseUrl"> {
  approveMcps?: boolean;
  autoReview?: boolean;
  /** `--continue`. */
  continueSession?: boolean;
  force?: boolean;
  header?: string[];
  mode?: "plan" | "ask";
  plan?: boolean;
  pluginDir?: string[];
  /** A chat's id, or `true` for the latest chat. */
  resume?: string | boolean;
  sandbox?: "enabled" | "disabled";
  skipWorktreeSetup?: boolean;
  streamPartialOutput?: boolean;
  /** Default: `true`. With `false`, Cursor refuses to work in a folder that the user has not trusted. */
  trust?: boolean;
  workspace?: string;
  worktree?: string | boolean;
  worktreeBase?: string;
}

const PERMISSION_FLAGS: Record<Permissions, string[]> = {
  "read-only": ["--mode", "ask"],
  // Without `--force`, print mode rejects every command that is not on the user's allowlist.
  "workspace-write": ["--force"],
  full: ["--force", "--sandbox", "disabled"],
};

const HARNESS: Harness = {
  engine: "cursor",
  rank: 8,
  // It also installs itself as `agent`, a name that other programs take too.
  binary: "cursor-agent",
  install: "curl https://cursor.com/install -fsS | bash",
  login: "cursor-agent login",
  configDir: { variable: "CURSOR_CONFIG_DIR", default: ".cursor" },
  keyVariable: "CURSOR_API_KEY",
  signIn: tokenOfPlan("CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"),
  hasCommands: true,
  hidden: ["$XDG_CONFIG_HOME/cursor"],
  variables: { prefixes: ["CURSOR"] },
  projectFiles: { instructions: [".cursorrules", ".cursor/rules/"], settings: [".cursor/"] },
  shellTool: { name: "shell" },
  acp: { names: ["cursor-agent"] },
  capabilities: {
    ...USUAL_CLI,
    tools: ["read", "ls", "glob", "grep", "edit", "write", "delete", "shell"],
    permissions: ENFORCES_READ_ONLY,
  },
  options: {
    ...sameNameFlags("autoReview force header mode plan pluginDir sandbox skipWorktreeSetup streamPartialOutput"),
    ...sameNameFlags("worktree worktreeBase"),
    ...readByAdapter("approveMcps continueSession resume trust workspace"),
    baseUrl: { refused: "Cursor speaks only to its own service." },
  },
  permissionOptions: ["autoReview", "force", "mode", "plan", "sandbox"],
  modes: { force: "full" },
  sessionLost: /\b(chat|session|conversation)\b.{0,80}(not found|does not exist)|\bno (chat|conversation) found/i,
  setupErrors: [{ sign: /Cannot use this model/i, fix: "Set `model` to one that `cursor-agent models` lists." }],
};

/** Cursor's command-line agent. */
export class CursorAgent extends BaseCliAgent<CursorAgentOptions> {
  static readonly descriptor = HARNESS;

  constructor(options: CursorAgentOptions = {}) {
    super(options, HARNESS);
  }

  override async preflight(args?: PreflightArgs): Promise<void> {
    await super.preflight(args);
    this.approvesServers();
  }

  protected buildCommand(request: CliRequest): CliCommand {
    const { trust = true, workspace = request.cwd, resume, continueSession } = this.options;
    const session = request.resumeSession ?? (resume === true ? undefined : resume);
    return {
      args: [
        ...["--print", "--output-format", "stream-json", "--workspace", workspace],
        ...flag("--trust", trust),
        ...flag("--model", request.model),
        ...(session ? ["--resume", session] : flag("--continue", resume || continueSession)),
        ...(request.permissions ? PERMISSION_FLAGS[request.permissions] : []),
        ...flag("--plugin-dir", pluginWithServers(request)),
        ...flag("--approve-mcps", this.approvesServers()),
        ...request.flags,
      ],
      stdin: promptWithSystem(request),
    };
  }

  protected override footprint({ env }: CliRequest): Footprint {
    return {
      state: [".", `${env.XDG_CONFIG_HOME ?? "~/.config"}/cursor`],
      settings: ["hooks.json", "mcp.json"],
      blanks: { "hooks.json": '{ "version": 1, "hooks": {} }' },
      keychain: true,
    };
  }

  protected override createReader(turn: CliTurn, { flags }: CliRequest): CliReader {
    return readCursorStream(turn, flags.includes("--stream-partial-output"));
  }

  /** Cursor approves all MCP servers or none, so approving ours also starts those that the repository names. */
  private approvesServers(): boolean {
    const { approveMcps, mcpServers = {}, permissions } = this.options;
    if (approveMcps !== undefined || Object.keys(mcpServers).length === 0) return approveMcps ?? false;
    if (permissions !== "read-only") return true;
    const problem = `cursor cannot enforce permissions: "read-only" with mcpServers: it would start the repository's too.`;
    throw setupError(`${problem} Set approveMcps: true if you trust those.`);
  }
}

/** A plugin is the only way to give Cursor a server for one run. */
function pluginWithServers({ mcpServers, file }: CliRequest): string | undefined {
  if (Object.keys(mcpServers).length === 0) return undefined;
  file("plugin/.cursor-plugin/plugin.json", JSON.stringify({ name: "smithers", mcpServers: "./mcp.json" }));
  return dirname(file("plugin/mcp.json", JSON.stringify({ mcpServers })));
}
