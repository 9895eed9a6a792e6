import { DescribedAgent } from "../../acp/described-agent.ts";
import type { AcpDescriptor } from "../../acp/descriptor.ts";
import { mcpSettings } from "../../acp/mcp-settings.ts";
import type { CliAgentOptions } from "../../cli/options.ts";
import { tokenOfPlan } from "../../cli/sign-in.ts";

const PLANS = ["", "individual.", "business.", "enterprise."];

const COPILOT: AcpDescriptor = {
  engine: "copilot",
  rank: 13,
  binary: "copilot",
  install: "npm install -g @github/copilot",
  login: "copilot login",
  loginNote: "On Linux the sandbox cannot reach a login in the keyring: there, apiKey takes a fine-grained token.",
  configDir: { variable: "COPILOT_HOME", default: ".copilot" },
  loginFiles: { "config.json": /"loggedInUsers":\s*\[\s*\{/ },
  keyVariable: "COPILOT_GITHUB_TOKEN",
  // `GH_TOKEN` and `GITHUB_TOKEN` are more often meant for other tools.
  signIn: tokenOfPlan("COPILOT_GITHUB_TOKEN"),
  server: { keyVariable: "COPILOT_PROVIDER_API_KEY", baseUrlVariable: "COPILOT_PROVIDER_BASE_URL" },
  // Any of these tokens outranks the login.
  uninherited: /^(COPILOT_GITHUB|GH|GITHUB)_TOKEN$/,
  serverVariables: /^COPILOT_PROVIDER_/,
  projectFiles: {
    instructions: [".github/copilot-instructions.md", ".github/instructions/"],
    settings: [".github/agents/", ".github/copilot/", ".github/hooks/", ".github/skills/", ".github/mcp.json"],
  },
  hidden: ["$XDG_CONFIG_HOME/github-copilot"],
  variables: { credentials: /^COPILOT_PROVIDER_\w*(KEY|TOKEN$|HEADERS)/ },
  account: { title: "GitHub Copilot CLI" },
  shellTool: { name: "bash" },
  acp: { names: ["copilot", "@github/copilot"] },
  tools: ["view", "glob", "grep", "web_fetch", "create", "edit", "bash", "task"],
  mcp: "private-config",

  footprint: ({ baseUrl, env }) => ({
    state: ["."],
    // It runs the newest copy of itself that it finds in `pkg`.
    settings: `settings.json mcp-config.json lsp-config.json copilot-instructions.md agents extensions hooks
      installed-plugins instructions pkg skills`.split(/\s+/),
    blanks: { "lsp-config.json": '{ "lspServers": {} }' },
    logins: ["config.json"],
    keychain: !baseUrl,
    endpoint: baseUrl,
    followsProxy: true,
    inline: [`base_url=${env.COPILOT_PROVIDER_BASE_URL ?? ""}`],
    hosts: baseUrl ? [] : hostsOf(env.COPILOT_GH_HOST || env.GH_HOST),
  }),

  launch({ file, mcpServers, model, permissions }) {
    const mcp = mcpSettings(mcpServers, { each: { tools: ["*"] } });
    return {
      args: [
        ...["--acp", "--no-auto-update"],
        // They would let the model act on GitHub as the user.
        ...(permissions && permissions !== "full" ? ["--disable-builtin-mcps"] : []),
        ...(model ? ["--model", model] : []),
        ...(mcp ? ["--additional-mcp-config", `@${file("mcp.json", JSON.stringify(mcp))}`] : []),
      ],
    };
  },

  // It ends such a turn as it ends any other.
  errorAnswer: /^Error: \S/,
  remark: /^Info: \S/,
};

/** GitHub Copilot CLI. */
export class CopilotAgent extends DescribedAgent {
  static readonly descriptor = COPILOT;

  constructor(options: CliAgentOptions = {}) {
    super(options, COPILOT);
  }
}

/** An enterprise with data residency has a domain of its own. */
function hostsOf(github = ""): string[] {
  const domain = /[\w-]+\.ghe\.com/.exec(github)?.[0];
  if (domain) return [`api.${domain}`, `copilot-api.${domain}`];
  return ["api.github.com", ...PLANS.map((plan) => `api.${plan}githubcopilot.com`)];
}
