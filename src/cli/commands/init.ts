import { relative } from "node:path";
import type { Command } from "commander";
import { type Initialised, initProject } from "../../seats/init.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { shortPath } from "../account-text.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";
import { table } from "../table.ts";

export function define(command: Command): void {
  command.action(async (flags: JsonFlag) => print(flags, await initProject(process.cwd()), describe));
}

function describe({ found, accounts, agentsFile, starter }: Initialised): string {
  const [agents, workflow] = [relative(".", agentsFile.path), relative(".", starter.path)];
  const rows = [
    ...accounts.map((label) => [label, "your accounts"]),
    ...found.map(({ engine, where }) => [engine, where.startsWith("/") ? shortPath(where) : `$${where}`]),
  ];
  const ofAgents = {
    created: `Created ${agents}.`,
    updated: `Updated ${agents}.`,
    unchanged: `${agents} is up to date.`,
    kept: `${agents} has been edited, so it was left alone. Delete it to have it written again.`,
  };
  const ofStarter = starter.outcome === "created" ? `Created ${workflow}.` : `${workflow} is already there.`;
  return [
    rows.length > 0 ? table(["AGENT", "FOUND IN"], rows) : "Found no agent CLI, key or account.",
    `${ofAgents[agentsFile.outcome]}\n${ofStarter}`,
    `Next: ${rows.length > 0 ? shellCommand("smithers", "up", workflow) : "smithers agents add"}`,
  ].join("\n\n");
}
