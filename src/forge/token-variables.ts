import { withholdFromAgents } from "../agents/cli/variables.ts";
import type { ForgeKind } from "./forge.ts";

export const VARIABLES: Record<ForgeKind, string[]> = {
  github: ["GITHUB_TOKEN", "GH_TOKEN"],
  gitlab: ["GITLAB_TOKEN"],
  gitea: ["GITEA_TOKEN"],
};
export const ENTERPRISE = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const ALL = [...Object.values(VARIABLES).flat(), ...ENTERPRISE];

/** A harness would otherwise get one that its own settings name, as those of an MCP server for the forge do. */
export function withholdTokens(): void {
  withholdFromAgents(ALL);
}

/** So that no process that this one starts inherits one. */
export function dropTokensFromEnvironment(): void {
  for (const name of ALL) delete process.env[name];
}
