import { join } from "node:path";
import type { ZodType } from "zod";
import { readIfThere } from "../../../system/paths.ts";
import { withScopes } from "../../acp/adapter-names.ts";
import { ENFORCES_READ_ONLY, USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { BaseCliAgent } from "../../cli/base-cli-agent.ts";
import type { Footprint } from "../../cli/footprint.ts";
import { type CliAgentOptions, flag, mapServers, readByAdapter, sameNameFlags } from "../../cli/options.ts";
import { RETRIES } from "../../cli/retries.ts";
import { steersMidTurn, withoutMidTurnSteering } from "../../steering.ts";
import { jsonSchemaOf, schemaInstructions } from "../../structured/json-schema.ts";
import { approvalFlags } from "./approvals.ts";
import { awaitBackground, backgroundVariables } from "./background.ts";
import { settingFlags } from "./settings.ts";
import { CLAUDE_CLOUDS, claudeSignIn, loginFolderIn } from "./sign-in.ts";
import { steerClaude, userMessage } from "./steering.ts";
import { type Report, readClaudeStream } from "./stream.ts";
import { askUsage } from "./usage.ts";

/** Each is the `claude` flag of the same name. */
export interface ClaudeCodeAgentOptions extends CliAgentOptions {
  addDir?: string[];
  agent?: string;
  agents?: string | Record<string, unknown>;
  allowDangerouslySkipPermissions?: boolean;
  allowedTools?: string[];
  appendSystemPrompt?: string;
  betas?: string[];
  chrome?: boolean;
  continue?: boolean;
  dangerouslySkipPermissions?: boolean;
  debug?: boolean | string;
  debugFile?: string;
  disableSlashCommands?: boolean;
  disallowedTools?: string[];
  effort?: "low" | "medium" | "high" | "xhigh" | "max";
  fallbackModel?: string;
  file?: string[];
  forkSession?: boolean;
  fromPr?: string;
  ide?: boolean;
  includePartialMessages?: boolean;
  maxBudgetUsd?: number;
  mcpConfig?: string[];
  /** With `false`, stdin is plain text and is closed after the prompt, and a message waits for the next turn. */
  midTurnSteering?: boolean;
  noChrome?: boolean;
  noSessionPersistence?: boolean;
  permissionMode?: "acceptEdits" | "auto" | "bypassPermissions" | "default" | "dontAsk" | "manual" | "plan";
  pluginDir?: string[];
  resume?: string;
  sessionId?: string;
  settings?: string;
  /** Default: `user,project`, or `user` if the repository's settings could replace the login with a key. */
  settingSources?: string;
  strictMcpConfig?: boolean;
  tools?: string[] | "default" | "";
  verbose?: boolean;
}

const READING = ["Read", "Glob", "Grep", "WebFetch", "WebSearch"];
const WRITING = ["Bash", "Edit", "Write", "NotebookEdit"];
const SETTINGS = ["settings.json", "CLAUDE.md", "agents", "commands", "hooks", "local", "plugins", "rules", "skills"];
/** If it exists, even empty, Claude Code reads it in place of `.claude.json`. */
const FORMER_GENERAL = ".config.json";
const UNPREFIXED = String.raw`DISABLE_(ERROR_REPORTING|(AUTO_)?COMPACT) API_TIMEOUT_MS MAX_THINKING_TOKENS
  MAX_MCP_OUTPUT_TOKENS BASH_(DEFAULT|MAX)_TIMEOUT_MS BASH_MAX_OUTPUT_LENGTH (DISABLE|ENABLE)_PROMPT_CACHING\w*
  ENABLE_TOOL_SEARCH USE_BUILTIN_RIPGREP`;
const STREAM = { refused: "Smithers chooses the format of the streams." };
/** Past this, the schema goes in the prompt: `--json-schema` takes no file, and an argument's size is limited. */
const MAX_SCHEMA_BYTES = 100_000;

const HARNESS: Harness = {
  engine: "claude-code",
  rank: 1,
  binary: "claude",
  install: "npm install -g @anthropic-ai/claude-code",
  login: "claude auth login",
  loginNote:
    "With no browser or keychain, set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`, and name no configDir.",
  configDir: { variable: "CLAUDE_CONFIG_DIR", default: ".claude" },
  transcripts: ["projects", "file-history", "debug", "plans", "tasks", "todos"],
  keyVariable: "ANTHROPIC_API_KEY",
  baseUrlVariable: "ANTHROPIC_BASE_URL",
  signIn: claudeSignIn,
  clouds: CLAUDE_CLOUDS,
  hidden: ["~/.claude.json", "$XDG_CONFIG_HOME/anthropic", "$CLAUDE_SECURESTORAGE_CONFIG_DIR"],
  status: { args: ["auth", "status"], loggedOut: /"loggedIn":\s*false/ },
  usage: askUsage,
  variables: {
    prefixes: ["CLAUDE"],
    // The key of a client certificate.
    notCredentials: /^CLAUDE_CODE_CLIENT_KEY$/,
    switches: /^CLAUDE_(CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)|SECURESTORAGE_CONFIG_DIR)$/,
    ofParent: /^(CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT))$/,
    settings: new RegExp(`^(${UNPREFIXED.split(/\s+/).join("|")})$`),
    // A gateway or a cloud has its own names for models, which mean nothing to the login.
    dependent: {
      names: /^(ANTHROPIC_(\w+_)?MODEL|CLAUDE_CODE_SUBAGENT_MODEL)$/,
      of: /^(ANTHROPIC_BASE_URL$|CLAUDE_CODE_USE_)/,
    },
  },
  temporaryVariable: "CLAUDE_CODE_TMPDIR",
  account: { title: "Claude Code", family: "claude", api: "anthropic-api" },
  init: { name: "claude" },
  projectFiles: { instructions: ["CLAUDE.md"], settings: [".claude/"] },
  shellTool: { name: "Bash" },
  acp: { names: withScopes("claude-agent-acp", "claude-code-acp") },
  capabilities: {
    ...USUAL_CLI,
    tools: [...READING, ...WRITING, "Task", "Skill"],
    structuredOutput: "native",
    steering: "mid-turn",
    permissions: ENFORCES_READ_ONLY,
  },
  options: {
    ...sameNameFlags(`addDir agent agents allowDangerouslySkipPermissions allowedTools betas chrome
      dangerouslySkipPermissions debug debugFile disableSlashCommands disallowedTools effort fallbackModel file ide
      includePartialMessages maxBudgetUsd mcpConfig noChrome noSessionPersistence permissionMode pluginDir settings
      strictMcpConfig`),
    ...readByAdapter("appendSystemPrompt continue forkSession fromPr resume sessionId settingSources tools verbose"),
    midTurnSteering: null,
    inputFormat: STREAM,
    outputFormat: STREAM,
    replayUserMessages: STREAM,
    jsonSchema: { refused: "The task's output schema is used." },
    mcpDebug: { refused: 'Use debug: "mcp".' },
  },
  permissionOptions: ["permissionMode", "dangerouslySkipPermissions", "allowedTools"],
  modes: { dangerouslySkipPermissions: "full", "permissionMode=bypassPermissions": "full" },
  help: { unlisted: ["--append-system-prompt-file"] },
  hasCommands: true,
  sessionLost: /No conversation found/i,
  setupErrors: [
    { sign: /root\/sudo privileges/, fix: 'Run as an ordinary user, or use permissions: "full", which works as root.' },
  ],
};

/** Anthropic's Claude Code. */
export class ClaudeCodeAgent extends BaseCliAgent<ClaudeCodeAgentOptions> {
  static readonly descriptor = HARNESS;
  readonly #sessionCosts = new Map<string, number>();

  constructor(options: ClaudeCodeAgentOptions = {}) {
    super(options, options?.midTurnSteering === false ? withoutMidTurnSteering(HARNESS) : HARNESS);
  }

  protected buildCommand(request: CliRequest): CliCommand {
    const { options } = this;
    const { outputSchema, mcpServers, file } = request;
    const system = [request.systemPrompt, options.appendSystemPrompt].filter(Boolean).join("\n\n");
    const schema = outputSchema && nativeSchema(outputSchema);
    const servers = mapServers(mcpServers, (server) => ({ ...server, type: "url" in server ? "http" : "stdio" }));
    const prompt = outputSchema && !schema ? request.prompt + schemaInstructions(outputSchema) : request.prompt;
    const steered = steersMidTurn(this, request);
    return {
      args: [
        ...["--print", "--output-format", "stream-json", "--verbose"],
        ...(steered ? ["--input-format", "stream-json", "--replay-user-messages"] : []),
        ...flag("--model", request.model),
        ...(options.settingSources === undefined
          ? settingFlags(request)
          : ["--setting-sources", options.settingSources]),
        ...this.permissionFlags(request),
        ...this.sessionFlags(request),
        ...flag("--append-system-prompt-file", system ? file("system.md", system) : undefined),
        ...flag("--json-schema", schema),
        ...flag("--mcp-config", servers && file("mcp.json", JSON.stringify({ mcpServers: servers }))),
        ...request.flags,
      ],
      stdin: steered ? userMessage(prompt) : prompt,
      keepStdinOpen: steered,
      env: {
        CLAUDE_CODE_MAX_RETRIES: options.env?.CLAUDE_CODE_MAX_RETRIES ?? String(RETRIES),
        ...backgroundVariables(request.env),
        CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1",
        DISABLE_AUTOUPDATER: "1",
      },
    };
  }

  protected override footprint({ baseUrl, configDir = "", env }: CliRequest): Footprint {
    const { settings = "", settingSources = "" } = this.options;
    const saved = readIfThere(join(configDir, "settings.json"));
    // An endpoint in its settings outranks the variable.
    const mayBeRerouted =
      settings || /project|local/.test(settingSources) || /ANTHROPIC_BASE_URL|CLAUDE_CODE_USE_/.test(saved);
    const general = env.CLAUDE_CONFIG_DIR ? ".claude.json" : "~/.claude.json";
    const folders = [".", loginFolderIn(env) ?? []].flat();
    const inEach = (names: string[]) => folders.flatMap((folder) => names.map((name) => join(folder, name)));
    return {
      state: folders,
      settings: [general, FORMER_GENERAL, ...inEach(SETTINGS)],
      blanks: { [FORMER_GENERAL]: null },
      busy: { [general]: ["mcpServers"], [FORMER_GENERAL]: ["mcpServers"] },
      scratch: ["shell-snapshots", "session-env"],
      logins: inEach([".credentials.json"]),
      keychain: !env.CLAUDE_CODE_OAUTH_TOKEN,
      // The broker has no client certificate to show.
      endpoint: mayBeRerouted || env.CLAUDE_CODE_CLIENT_CERT ? undefined : (baseUrl ?? "https://api.anthropic.com"),
      hosts: ["api.anthropic.com", "platform.claude.com", "console.anthropic.com"],
      // A cloud's library may ask the machine's link-local address for its credentials.
      followsProxy: !/CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)/.test([saved, settings, ...Object.keys(env)].join()),
    };
  }

  protected override createReader(turn: CliTurn, request: CliRequest): CliReader {
    const read = (reportTo: Report) =>
      awaitBackground(reportTo, (held) => readClaudeStream(held, request, this.#sessionCosts));
    return steersMidTurn(this, request) ? steerClaude(turn, read) : read(turn);
  }

  private permissionFlags(request: CliRequest): string[] {
    const { permissions, mcpServers } = request;
    const chosen = this.options.tools === undefined ? undefined : [this.options.tools].flat();
    const servers = Object.keys(mcpServers).map((name) => `mcp__${name}`);
    if (permissions === "read-only") {
      // The tools are taken away, not merely left unapproved: the user's own settings may approve them.
      const tools = READING.filter((tool) => !chosen || chosen.includes(tool) || chosen.includes("default"));
      const allowed = flag("--allowed-tools", [...tools, ...servers].join());
      return ["--permission-mode", "dontAsk", "--tools", tools.join(), ...allowed, "--strict-mcp-config"];
    }
    const tools = flag("--tools", chosen?.join());
    if (!permissions) return [...tools, ...flag("--allowed-tools", servers)];
    // Claude refuses to bypass permissions as root, where approving each tool comes to nearly the same.
    if (permissions === "full" && process.getuid?.() !== 0) return [...tools, "--permission-mode", "bypassPermissions"];
    const allowed = permissions === "full" ? [...READING, ...WRITING] : ["Bash", "WebFetch", "WebSearch"];
    const rules = ["--allowed-tools", [...allowed, ...servers].join()];
    return [...tools, "--permission-mode", "acceptEdits", ...rules, ...approvalFlags(request)];
  }

  /** The options say where a conversation starts. Once it has, Smithers names the session to go on with. */
  private sessionFlags({ resumeSession }: CliRequest): string[] {
    if (resumeSession) return ["--resume", resumeSession];
    const { resume, fromPr, forkSession, sessionId } = this.options;
    return [
      ...flag("--resume", resume),
      ...flag("--continue", this.options.continue),
      ...flag("--from-pr", fromPr),
      ...flag("--fork-session", forkSession),
      ...flag("--session-id", sessionId),
    ];
  }
}

/** The schema becomes the input of a tool, which must be an object. */
function nativeSchema(schema: ZodType): string | undefined {
  const jsonSchema = jsonSchemaOf(schema);
  const text = JSON.stringify(jsonSchema);
  return jsonSchema.type === "object" && Buffer.byteLength(text) <= MAX_SCHEMA_BYTES ? text : undefined;
}
