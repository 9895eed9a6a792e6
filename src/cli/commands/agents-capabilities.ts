import type { Command } from "commander";
import { type HarnessCapabilities, listCapabilities } from "../../seats/capabilities.ts";
import type { JsonFlag } from "../flags.ts";
import { print } from "../print.ts";
import { table } from "../table.ts";
import { paint } from "../text.ts";

export function define(command: Command): void {
  command.action((flags: JsonFlag) => print(flags, { agents: listCapabilities() }, describe));
}

const yesNo = (fact: boolean) => (fact ? "yes" : "no");

function describe({ agents }: { agents: HarnessCapabilities[] }): string {
  const features = agents.map(({ engine, capabilities: { mcp, skills, structuredOutput, steering, resume } }) => [
    engine,
    mcp,
    yesNo(skills),
    structuredOutput,
    steering,
    yesNo(resume),
  ]);
  const rights = agents.map(({ engine, capabilities: { permissions } }) => [
    engine,
    permissions["read-only"],
    permissions["workspace-write"],
    permissions.full,
  ]);
  return [
    table(["HARNESS", "MCP", "SKILLS", "STRUCTURED OUTPUT", "STEERING", "RESUME"], features),
    table(["HARNESS", "READ-ONLY", "WORKSPACE-WRITE", "FULL"], rights),
    "A task skips a harness that does not enforce the permissions that you set.",
    agents
      .map(({ engine, capabilities }) => `${paint("bold", engine)} tools: ${capabilities.tools.join(", ")}`)
      .join("\n"),
  ].join("\n\n");
}
