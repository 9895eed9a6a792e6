import { existsSync } from "node:fs";
import { join } from "node:path";
import { toml } from "../../../system/toml.ts";
import { ENFORCES_READ_ONLY, USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { BaseCliAgent } from "../../cli/base-cli-agent.ts";
import type { Footprint } from "../../cli/footprint.ts";
import { type CliAgentOptions, flag, readByAdapter, sameNameFlags } from "../../cli/options.ts";
import { promptWithSystem } from "../../cli/prompt.ts";
import { billingVariables, homeWithMcpServers } from "./home.ts";
import { geminiSignIn } from "./sign-in.ts";
import { readGeminiStream } from "./stream.ts";

/** Each is the `gemini` flag of the same name. */
export interface GeminiAgentOptions extends CliAgentOptions {
  allowedMcpServerNames?: string[];
  allowedTools?: string[];
  approvalMode?: "default" | "auto_edit" | "yolo" | "plan";
  debug?: boolean;
  extensions?: string[];
  includeDirectories?: string[];
  resume?: string;
  sandbox?: boolean;
  screenReader?: boolean;
  /** Default: `true`. With `false`, Gemini refuses to work in a folder that the user has not trusted. */
  skipTrust?: boolean;
}

const READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "google_web_search"];
const NO_TASK = { refused: "With it, Gemini runs no task." };

const HARNESS: Harness = {
  engine: "gemini",
  rank: 3,
  binary: "gemini",
  install: "npm install -g @google/gemini-cli",
  login: "gemini",
  loginNote: "Only a Code Assist Standard or Enterprise account can still log in to Gemini CLI.",
  // It names the folder that holds `.gemini`.
  configDir: { variable: "GEMINI_CLI_HOME", default: "." },
  transcripts: [".gemini/tmp", ".gemini/history"],
  keyVariable: "GEMINI_API_KEY",
  baseUrlVariable: "GOOGLE_GEMINI_BASE_URL",
  signIn: geminiSignIn,
  clouds: ["vertex"],
  uninherited: /^(GOOGLE_APPLICATION_CREDENTIALS|GEMINI_CLI_CUSTOM_HEADERS)$/,
  hasCommands: true,
  // No file there shows a login, since it outlives a personal one that Google no longer accepts.
  hidden: ["~/.gemini"],
  variables: { ofParent: /^GEMINI_CLI(_IDE_\w+)?$/, settings: /^CODE_ASSIST_ENDPOINT$/ },
  account: { title: "Gemini CLI", family: "gemini" },
  // The only logins that it still takes are those of Code Assist, which need a project.
  init: {
    keyVariable: (env) => (env.GEMINI_API_KEY?.trim() && !env.GOOGLE_CLOUD_PROJECT ? "GEMINI_API_KEY" : undefined),
  },
  projectFiles: { instructions: ["GEMINI.md"], settings: [".gemini/"] },
  shellTool: { name: "run_shell_command" },
  acp: { names: ["gemini", "@google/gemini-cli"] },
  capabilities: {
    ...USUAL_CLI,
    tools: [...READING, "web_fetch", "write_file", "replace", "run_shell_command"],
    permissions: ENFORCES_READ_ONLY,
  },
  options: {
    ...sameNameFlags("allowedMcpServerNames allowedTools approvalMode debug extensions includeDirectories"),
    ...sameNameFlags("sandbox screenReader"),
    ...readByAdapter("resume skipTrust"),
    deleteSession: NO_TASK,
    listExtensions: NO_TASK,
    listSessions: NO_TASK,
    experimentalAcp: { refused: "Use AcpAgent." },
    outputFormat: { refused: "Smithers chooses the format of the stream." },
  },
  permissionOptions: ["approvalMode", "allowedTools"],
  modes: { "approvalMode=yolo": "full" },
  sessionLost: /Error resuming session/i,
  setupErrors: [
    {
      sign: /IneligibleTier|no longer supported for Gemini Code Assist/i,
      fix: "Google has ended personal logins to Gemini CLI. Give the agent an apiKey, or use AntigravityAgent.",
    },
  ],
};

/** Google's Gemini CLI. */
export class GeminiAgent extends BaseCliAgent<GeminiAgentOptions> {
  static readonly descriptor = HARNESS;

  constructor(options: GeminiAgentOptions = {}) {
    super(options, HARNESS);
  }

  protected async buildCommand(request: CliRequest): Promise<CliCommand> {
    const hasServers = Object.keys(request.mcpServers).length > 0;
    return {
      args: [
        ...["--output-format", "stream-json"],
        ...flag("--model", request.model),
        ...flag("--skip-trust", this.options.skipTrust ?? true),
        ...flag("--resume", request.resumeSession ?? this.options.resume),
        ...permissionFlags(request),
        ...request.flags,
      ],
      stdin: promptWithSystem(request),
      env: {
        ...billingVariables(request, this.options.baseUrl),
        ...(hasServers && { GEMINI_CLI_HOME: await homeWithMcpServers(request) }),
        GEMINI_CLI_NO_RELAUNCH: "true",
        // With no login, it would wait for one in a browser.
        NO_BROWSER: "true",
      },
    };
  }

  protected override footprint(request: CliRequest): Footprint {
    const settings = ["settings.json", ".env", "GEMINI.md", "commands", "extensions", "policies"];
    return {
      state: [".gemini"],
      settings: [".agents", ...settings.map((name) => `.gemini/${name}`)],
      logins: [".gemini/oauth_creds.json", ".gemini/.env"],
      endpoint: billingVariables(request).GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com",
      hosts: ["cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"],
      // Vertex's library may ask the machine's link-local address for its credentials.
      followsProxy: billingVariables(request).GOOGLE_GENAI_USE_VERTEXAI !== "true",
    };
  }

  protected override createReader(turn: CliTurn): CliReader {
    return readGeminiStream(turn);
  }
}

function permissionFlags({ permissions, isSandboxed, configDir = "", mcpServers, file }: CliRequest): string[] {
  const policy = (rule: object[]) => {
    const { stringify } = toml();
    return file("policy.toml", stringify({ rule }));
  };
  if (permissions === "full") return ["--approval-mode", "yolo"];
  // Short of `yolo`, it refuses skills, `$(…)` and much else that is harmless in the sandbox.
  if (permissions === "workspace-write" && isSandboxed) {
    // No sandbox holds back an MCP tool. The user's own rules and trusted servers outrank this one.
    const untrusted = policy([{ toolName: "*", mcpName: "*", decision: "deny", priority: 0 }]);
    // The flag takes the place of the user's folder of policies.
    const own = [join(configDir, ".gemini", "policies")].filter(existsSync);
    return ["--approval-mode", "yolo", ...flag("--policy", [untrusted, ...own])];
  }
  if (permissions === "workspace-write") {
    return ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command,web_fetch"];
  }
  if (!permissions) return [];
  // Plan mode will not do: with nobody to ask, the model may leave it.
  const rules = [
    { toolName: "*", decision: "deny", priority: 998 },
    { toolName: READING, decision: "allow", priority: 999 },
    ...Object.keys(mcpServers).map((mcpName) => ({ toolName: "*", mcpName, decision: "allow", priority: 999 })),
  ];
  return ["--approval-mode", "default", "--policy", policy(rules)];
}
