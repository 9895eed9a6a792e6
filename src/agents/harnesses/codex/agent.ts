import { appendFileSync, existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, setupError } from "../../../system/errors.ts";
import { foldersUpFrom } from "../../../system/folders-up.ts";
import { readIfThere } from "../../../system/paths.ts";
import { withScopes } from "../../acp/adapter-names.ts";
import { ENFORCES_ALL, USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { BaseCliAgent } from "../../cli/base-cli-agent.ts";
import { confinementOf } from "../../cli/confinement.ts";
import type { Footprint } from "../../cli/footprint.ts";
import {
  type CliAgentOptions,
  flag,
  ownModeOf,
  permissionsOf,
  readByAdapter,
  sameNameFlags,
} from "../../cli/options.ts";
import { promptWithSystem } from "../../cli/prompt.ts";
import type { AgentResult, GenerateArgs } from "../../contract.ts";
import { steersMidTurn, withoutMidTurnSteering } from "../../steering.ts";
import { schemaInstructions } from "../../structured/json-schema.ts";
import { type StrictSchema, strictSchemaOf } from "../../structured/strict-schema.ts";
import { type Conversation, driveAppServer, KEY_IN_MEMORY, KEY_STORE_FORCED, SERVER_CUT_OFF } from "./app-server.ts";
import { hiddenFromCommands, mcpSettings, overrides, providerSettings } from "./settings.ts";
import { codexSignIn } from "./sign-in.ts";
import { RETRY_LOG, readCodexStream } from "./stream.ts";
import { askUsage } from "./usage.ts";

/** Most are the `codex exec` flag of the same name. */
export interface CodexAgentOptions extends CliAgentOptions {
  addDir?: string[];
  cd?: string;
  color?: "always" | "never" | "auto";
  /** Overrides of `config.toml`, such as `{ model_reasoning_effort: "high" }`. They go on the command line. */
  config?: Record<string, unknown> | string[];
  dangerouslyBypassApprovalsAndSandbox?: boolean;
  disable?: string[];
  enable?: string[];
  /** The same as `sandbox: "workspace-write"`. */
  fullAuto?: boolean;
  image?: string[];
  /** Always on. */
  json?: true;
  localProvider?: string;
  /** With `false`, it runs `codex exec` in place of `codex app-server`, and a message waits for the next turn. */
  midTurnSteering?: boolean;
  /** With `false`, the output schema goes in the prompt. */
  nativeStructuredOutput?: boolean;
  oss?: boolean;
  outputLastMessage?: string;
  profile?: string;
  sandbox?: "read-only" | "workspace-write" | "danger-full-access";
  /** Default: `true`. */
  skipGitRepoCheck?: boolean;
}

const SANDBOXES = { "read-only": "read-only", "workspace-write": "workspace-write", full: "danger-full-access" };
const SANDBOX_FAILURE = /^Codex's sandbox cannot start/;
const ALLOW_NAMESPACES = "Allow user namespaces: on Ubuntu 24.04, load AppArmor's bwrap-userns-restrict profile.";
const PROBE_MS = 10_000;
const OR_FULL = 'Or set permissions: "full".';

const HARNESS: Harness = {
  engine: "codex",
  rank: 2,
  binary: "codex",
  install: "npm install -g @openai/codex",
  login: "codex login",
  configDir: { variable: "CODEX_HOME", default: ".codex" },
  transcripts: ["sessions", "log"],
  keyVariable: "CODEX_API_KEY",
  signIn: codexSignIn,
  status: { args: ["login", "status"], loggedOut: /not logged in/i },
  usage: askUsage,
  variables: { prefixes: ["CODEX"], ofParent: /^CODEX_(THREAD_ID|SANDBOX\w*)$/ },
  account: { title: "Codex", family: "gpt", api: "openai-api" },
  projectFiles: { settings: [".codex/"] },
  shellTool: { name: "exec_command", showsShell: true },
  acp: { names: withScopes("codex-acp"), unsandboxedModes: ["agent-full-access", "full-access"] },
  capabilities: {
    ...USUAL_CLI,
    tools: ["exec_command", "write_stdin", "apply_patch", "update_plan", "view_image", "web_search"],
    mcp: "inline-config",
    structuredOutput: "native",
    steering: "mid-turn",
    permissions: ENFORCES_ALL,
  },
  options: {
    ...sameNameFlags(`addDir cd color dangerouslyBypassApprovalsAndSandbox disable enable image localProvider oss
      outputLastMessage profile sandbox`),
    ...readByAdapter("config fullAuto json midTurnSteering nativeStructuredOutput skipGitRepoCheck"),
    outputSchema: { refused: "The task's output schema is used." },
  },
  permissionOptions: ["sandbox", "fullAuto", "dangerouslyBypassApprovalsAndSandbox"],
  modes: {
    dangerouslyBypassApprovalsAndSandbox: "full",
    "sandbox=danger-full-access": "full",
    "sandbox=read-only": "read-only",
    "sandbox=workspace-write": "workspace-write",
    fullAuto: "workspace-write",
  },
  help: { args: ["exec", "--help"] },
  sessionLost: /no rollout found|(thread|session) not found/i,
  setupErrors: [
    { sign: /--skip-git-repo-check/, fix: "Work in a git repository, or leave skipGitRepoCheck out." },
    { sign: /execvp codex-linux-sandbox/, fix: "Move Codex's config directory out of the system's temporary folder." },
    { sign: SANDBOX_FAILURE, fix: `${ALLOW_NAMESPACES} ${OR_FULL}` },
    { sign: new RegExp(KEY_STORE_FORCED), fix: "Set midTurnSteering: false, which passes the key another way." },
    { sign: /Error loading config/i, fix: "Correct config.toml, or the agent's config option." },
  ],
};

/** OpenAI's Codex CLI. */
export class CodexAgent extends BaseCliAgent<CodexAgentOptions> {
  static readonly descriptor = HARNESS;
  #sandboxFails?: boolean;
  /** The calls that were started as `app-server`. */
  readonly #served = new WeakSet<CliRequest>();

  constructor(options: CodexAgentOptions = {}) {
    super(options, needsExec(options ?? {}) ? withoutMidTurnSteering(HARNESS) : HARNESS);
  }

  override async generate(args: GenerateArgs): Promise<AgentResult> {
    if (this.runsModel) await this.#checkOwnSandbox(args);
    try {
      return await super.generate(args);
    } catch (error) {
      if (args.steering && messageOf(error) === SERVER_CUT_OFF) return this.generate({ ...args, steering: undefined });
      throw error;
    }
  }

  /** Codex's sandbox stands in where ours is missing. On Linux it needs the same namespaces, so it is often missing too. */
  async #checkOwnSandbox(args: GenerateArgs): Promise<void> {
    const mode = permissionsOf(this.options, HARNESS) ?? ownModeOf(this.options, HARNESS);
    if (process.platform !== "linux" || !mode || confinementOf(this.options, HARNESS, args)?.isEnforced !== false)
      return;
    this.#sandboxFails ??= await new SandboxProbe({ ...this.options, timeoutMs: PROBE_MS }, HARNESS).fails(args);
    if (!this.#sandboxFails) return;
    const isDefault = !this.options.permissions && permissionsOf(this.options, HARNESS);
    const problem = "Codex's sandbox cannot start on this machine";
    if (!isDefault) throw setupError(`${problem}. ${ALLOW_NAMESPACES} ${OR_FULL}`);
    args.onEvent?.({ type: "notice", text: `${problem}, so it runs unconfined. ${ALLOW_NAMESPACES}` });
  }

  protected buildCommand(request: CliRequest): CliCommand {
    const { config = {}, enable, disable, sandbox, skipGitRepoCheck = true } = this.options;
    const { resumeSession } = request;
    const mcp = mcpSettings(request);
    const env = { ...mcp.env, RUST_LOG: `${request.env.RUST_LOG || "error"},${RETRY_LOG}` };
    const ours = {
      approval_policy: "never",
      "features.unbounded_connection_retries": false,
      // Its databases of threads and logs lie loose in its config directory, where no folder could be put over them.
      ...(request.transcripts && { sqlite_home: request.transcripts }),
      ...providerSettings(request),
      ...hiddenFromCommands(request),
      ...mcp.settings,
    };
    const settings = [...overrides(ours), ...(Array.isArray(config) ? config : overrides(config))];
    if (this.needsAppServer(request)) {
      this.#served.add(request);
      const flags = [...flag("--enable", enable), ...flag("--disable", disable)];
      const all = [...settings, ...(request.apiKey ? overrides(KEY_IN_MEMORY) : [])];
      return { args: ["app-server", ...flags, ...flag("--config", all)], keepStdinOpen: true, env };
    }
    const { prompt, sandbox: mode, outputSchema } = this.conversation(request);
    const hasOwnFlag = !request.permissions && (sandbox || this.options.dangerouslyBypassApprovalsAndSandbox);
    return {
      args: [
        // `resume` lacks some of these flags, but takes them from `exec`.
        ...["exec", ...request.flags, "--json"],
        ...flag("--model", request.model),
        ...flag("--sandbox", !hasOwnFlag && mode),
        ...flag("--ignore-rules", this.ignoresRules()),
        ...flag("--skip-git-repo-check", skipGitRepoCheck),
        ...flag("--output-schema", outputSchema && request.file("schema.json", JSON.stringify(outputSchema))),
        ...flag("--config", settings),
        ...(resumeSession ? ["resume", resumeSession, "-"] : ["-"]),
      ],
      stdin: prompt,
      env,
    };
  }

  protected override footprint({ baseUrl, configDir = "", cwd, env, flags, hostPath }: CliRequest): Footprint {
    const { outputLastMessage } = this.options;
    const chosen = [readIfThere(join(configDir, "config.toml")), JSON.stringify(this.options.config), ...flags].join();
    const mayBeRerouted = env.OPENAI_BASE_URL || /openai_base_url|model_provider|--oss|--profile/.test(chosen);
    const answerFile = outputLastMessage && resolve(hostPath(cwd), outputLastMessage);
    // Only what exists can be made writable, and as a file.
    if (answerFile) appendFileSync(answerFile, "");
    return {
      state: [".", ...(answerFile ? [answerFile] : [])],
      settings: ["config.toml", "AGENTS.md", "hooks.json", "packages", "rules"],
      scratch: ["shell_snapshots"],
      logins: ["auth.json"],
      keychain: /cli_auth_credentials_store\W{1,9}(keyring|auto)/.test(chosen),
      endpoint: baseUrl ?? (mayBeRerouted ? undefined : "https://api.openai.com/v1"),
      hosts: ["api.openai.com", "chatgpt.com", "auth.openai.com"],
      // Its providers for local models have addresses of their own.
      followsProxy: !/--oss|ollama|lmstudio|bedrock/.test(chosen),
      inline: [JSON.stringify(this.options.config ?? {})],
    };
  }

  protected override createReader(turn: CliTurn, request: CliRequest): CliReader {
    const reader = readCodexStream(turn, request, this.strictSchema(request));
    return this.#served.has(request) ? driveAppServer(turn, request, this.conversation(request), reader) : reader;
  }

  private conversation(request: CliRequest): Conversation {
    const { outputSchema } = request;
    const strict = this.strictSchema(request);
    return {
      prompt: promptWithSystem(request) + (outputSchema && !strict ? schemaInstructions(outputSchema) : ""),
      sandbox: this.sandboxMode(request),
      outputSchema: strict?.jsonSchema,
    };
  }

  /** Undefined leaves it to the user's own settings. */
  private sandboxMode({ permissions }: CliRequest): string | undefined {
    const { sandbox, fullAuto, dangerouslyBypassApprovalsAndSandbox: bypass } = this.options;
    if (this.#sandboxFails) return SANDBOXES.full;
    if (permissions) return SANDBOXES[permissions];
    return bypass ? SANDBOXES.full : (sandbox ?? (fullAuto ? "workspace-write" : undefined));
  }

  /** A command that a saved rule allows runs outside the sandbox. */
  private ignoresRules(): boolean {
    return this.options.permissions !== undefined && this.options.permissions !== "full";
  }

  /** The app server cannot be told to ignore rules, and the user's policy outranks steering. */
  private needsAppServer(request: CliRequest): boolean {
    if (!steersMidTurn(this, request)) return false;
    const rules = this.ignoresRules() ? savedRules(request) : undefined;
    if (!rules) return true;
    const text = `Codex has to ignore the rules in ${rules}, so it reads messages only after its turn.`;
    request.onEvent?.({ type: "notice", text });
    return false;
  }

  private strictSchema({ outputSchema }: CliRequest): StrictSchema | undefined {
    return outputSchema && this.options.nativeStructuredOutput !== false ? strictSchemaOf(outputSchema) : undefined;
  }
}

/** Whether an option is set that only `codex exec` takes. */
function needsExec(options: CodexAgentOptions): boolean {
  const { addDir, cd, extraArgs, image, localProvider, oss, outputLastMessage, profile } = options;
  const flags = [addDir, cd, extraArgs, image, localProvider, oss, outputLastMessage, profile].flat();
  return options.midTurnSteering === false || options.skipGitRepoCheck === false || flags.some(Boolean);
}

/** The folder of the user's rules or a project's, if there is one. */
function savedRules({ configDir = "", cwd, hostPath }: CliRequest): string | undefined {
  const projects = foldersUpFrom(cwd).map((folder) => join(hostPath(folder), ".codex", "rules"));
  const folders = [join(configDir, "rules"), ...projects];
  return folders.find((folder) => existsSync(folder));
}

/** Runs a harmless command in Codex's sandbox, with no model. */
class SandboxProbe extends BaseCliAgent<CodexAgentOptions> {
  protected override readonly runsModel = false;

  fails(args: GenerateArgs): Promise<boolean> {
    return this.generate({ ...args, onEvent: undefined }).then(
      () => false,
      (error) => {
        args.abortSignal?.throwIfAborted();
        return messageOf(error).includes("bwrap: ");
      },
    );
  }

  protected buildCommand(): CliCommand {
    return { args: ["sandbox", "--", "echo", "started"] };
  }
}
