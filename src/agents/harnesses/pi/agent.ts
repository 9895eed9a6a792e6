import { join } from "node:path";
import { readIfThere } from "../../../system/paths.ts";
import { ENFORCES_READ_ONLY, USUAL_CLI } from "../../capabilities.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../../cli/adapter.ts";
import { configOverlay } from "../../cli/config-overlay.ts";
import type { Footprint } from "../../cli/footprint.ts";
import { ENDPOINT, ENDPOINT_LIMITS, KEY_VARIABLE, MultiProviderAgent, NO_KEY } from "../../cli/multi-provider.ts";
import { type CliAgentOptions, flag, readByAdapter, sameNameFlags } from "../../cli/options.ts";
import { bedrockSignIn } from "../../providers/aws/multi-provider.ts";
import { REPORT_HEADERS, readPiStream } from "./stream.ts";

/** Most are the `pi` flag of the same name. */
export interface PiAgentOptions extends CliAgentOptions {
  appendSystemPrompt?: string;
  /** Trusts the project's own settings, extensions and skills. */
  approve?: boolean;
  continue?: boolean;
  extension?: string[];
  /** Attached to the prompt. */
  files?: string[];
  /** Has no effect: each mode gives the same answer, and Smithers reads it from `json`. */
  mode?: "text" | "json" | "rpc";
  models?: string | string[];
  noExtensions?: boolean;
  noPromptTemplates?: boolean;
  noSession?: boolean;
  noSkills?: boolean;
  noThemes?: boolean;
  noTools?: boolean;
  /** Always on. */
  print?: true;
  promptTemplate?: string[];
  provider?: string;
  session?: string;
  sessionDir?: string;
  skill?: string[];
  theme?: string[];
  thinking?: "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  tools?: string[];
  verbose?: boolean;
}

const READING = ["read", "grep", "find", "ls"];
const NO_TASK = { refused: "With it, Pi runs no task." };

const HARNESS: Harness = {
  engine: "pi",
  rank: 4,
  binary: "pi",
  install: "npm install -g @earendil-works/pi-coding-agent",
  login: "pi auth login PROVIDER",
  configDir: { variable: "PI_CODING_AGENT_DIR", default: ".pi/agent" },
  hasCommands: true,
  signIn: bedrockSignIn(({ configDir }) => ["auth.json", "models.json"].map((name) => join(configDir, name))),
  hidden: ["~/.pi"],
  projectFiles: { settings: [".pi/"] },
  shellTool: { name: "bash" },
  acp: { names: ["pi-acp"] },
  capabilities: { ...USUAL_CLI, tools: [...READING, "write", "edit", "bash"], permissions: ENFORCES_READ_ONLY },
  options: {
    ...sameNameFlags(`approve extension noExtensions noPromptTemplates noSession noSkills noThemes noTools
      promptTemplate provider sessionDir skill theme thinking verbose`),
    ...readByAdapter("appendSystemPrompt continue files mode models print session tools"),
    export: NO_TASK,
    listModels: NO_TASK,
    resume: { refused: "It opens a picker. Name the session in `session`." },
    onExtensionUiRequest: { refused: "Pi runs unattended. Ask people with <Approval> or <HumanTask>." },
  },
  permissionOptions: ["tools", "noTools"],
  sessionLost: /No session found|Session found in different project/i,
};

/** The Pi coding agent. */
export class PiAgent extends MultiProviderAgent<PiAgentOptions> {
  static readonly descriptor = HARNESS;

  constructor(options: PiAgentOptions = {}) {
    super(options, HARNESS);
  }

  protected buildCommand(request: CliRequest): CliCommand {
    const { appendSystemPrompt, files = [], models, noExtensions, tools } = this.options;
    const session = request.resumeSession ?? this.options.session;
    const system = [request.systemPrompt, appendSystemPrompt].filter(Boolean).join("\n\n");
    const hasServers = Object.keys(request.mcpServers).length > 0;
    return {
      args: [
        ...["--mode", "json"],
        ...flag("--model", this.modelName),
        ...flag("--models", models && [models].flat().join(",")),
        ...(session ? ["--session", session] : flag("--continue", this.options.continue)),
        ...flag("--append-system-prompt", system ? request.file("system.md", system) : undefined),
        ...["--extension", request.file("smithers.js", this.extension(request))],
        ...flag("--extension", noExtensions && hasServers && "builtin:mcp"),
        ...request.flags,
        ...(request.permissions === "read-only" ? readOnlyFlags(request) : flag("--tools", tools?.join(","))),
        ...files.map((path) => `@${path}`),
      ],
      stdin: request.prompt,
      env: request.apiKey && !this.options.baseUrl ? { PI_CODING_AGENT_DIR: this.homeWithKey(request) } : {},
    };
  }

  protected override footprint(request: CliRequest): Footprint {
    const settings = ["settings.json", "models.json", "AGENTS.md", "extensions", "skills"];
    const route = this.route(request, [readIfThere(join(request.configDir ?? "", "models.json"))]);
    return {
      state: ["."],
      settings,
      blanks: { "models.json": '{ "providers": {} }' },
      logins: ["auth.json"],
      ...route,
    };
  }

  protected override createReader(turn: CliTurn): CliReader {
    return readPiStream(turn, { resumable: !this.options.noSession });
  }

  /** An extension is Pi's way to add a provider or an MCP server for one run. */
  private extension({ apiKey, baseUrl, mcpServers, model }: CliRequest): string {
    const call = (name: string, ...args: unknown[]) => `pi.${name}(...${JSON.stringify(args)});`;
    const calls = Object.entries(mcpServers).map(([name, server]) => {
      const values = "url" in server ? { headers: literal(server.headers) } : { env: literal(server.env) };
      return call("registerMcpServer", name, { ...server, ...values, exposure: "direct" });
    });
    if (this.options.baseUrl) {
      const { contextWindow = ENDPOINT_LIMITS.contextWindow } = this;
      const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      const models = [{ id: model, name: model, input: ["text"], cost, ...ENDPOINT_LIMITS, contextWindow }];
      const key = apiKey ? `$${KEY_VARIABLE}` : NO_KEY;
      calls.push(call("registerProvider", ENDPOINT, { baseUrl, api: "openai-completions", apiKey: key, models }));
    } else if (baseUrl) {
      // The broker stands in for one of Pi's own providers. Anthropic's client adds the version itself.
      const address = this.provider === "anthropic" ? baseUrl.replace(/\/v1$/, "") : baseUrl;
      calls.push(call("registerProvider", this.provider, { baseUrl: address }));
    }
    return `export default function (pi) {\n${[REPORT_HEADERS, ...calls].join("\n")}\n}\n`;
  }

  /** A saved login outranks any key but one on the command line, so the key has to take its place. */
  private homeWithKey(request: CliRequest): string {
    const content = { [String(this.provider)]: { type: "api_key", key: `$${KEY_VARIABLE}` } };
    return configOverlay(request, request.configDir ?? "", { name: "auth.json", content }, ["sessions", "bin"]);
  }
}

function readOnlyFlags({ mcpServers }: CliRequest): string[] {
  const declared = Object.keys(mcpServers).map((name) => `mcp__${name.replaceAll("-", "_")}__*`);
  // A list that names no MCP tool would keep them all.
  return ["--tools", [...READING, ...declared].join(","), ...flag("--no-mcp", declared.length === 0)];
}

/** Pi expands `$NAME` in these values, and runs one that starts with `!`. */
function literal(values: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.replace(/\$|^!/g, "$$$&")]));
}
