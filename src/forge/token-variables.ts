import { withholdFromAgents } from "../agents/cli/variables.ts";
import type { ForgeKind } from "./forge.ts";

export const VARIABLES: Record<ForgeKind, string[]> = {
  github: ["GITHUB_TOKEN", "GH_TOKEN"],
  gitlab: ["GITLAB_TOKEN"],
  gitea: ["GITEA_TOKEN"],
};
export const ENTERPRISE = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/** A harness would otherwise get one that its own settings name, as those of an MCP server for the forge do. */
export function withholdTokens(): void {
  withholdFromAgents([...Object.values(VARIABLES).flat(), ...ENTERPRISE]);
}
