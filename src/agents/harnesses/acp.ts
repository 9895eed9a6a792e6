import { basename } from "node:path";
import { SmithersError } from "../../system/errors.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "../cli/adapter.ts";
import { BaseCliAgent } from "../cli/base-cli-agent.ts";
import { type CliAgentOptions, readByAdapter } from "../cli/options.ts";
import { narrowSeat } from "../cli/seat.ts";
import type { Seat } from "../contract.ts";
import { AcpClient, SESSION_LOST } from "./acp-client.ts";
import { OPENCODE_LOGGING } from "./acp-walls.ts";

export interface AcpAgentOptions extends Omit<CliAgentOptions, "apiKey" | "baseUrl" | "configDir"> {
  /** The program: a name on `PATH`, or a path. `binary` says the same. */
  command?: string;
  /** The arguments that make it speak the protocol on stdio, such as `["--acp"]`. */
  args?: string[];
  /** How to authenticate if the agent asks for it. Default: its only method that needs no terminal. */
  authMethod?: string;
  /**
   * Your word that the agent asks for permission before every change. The protocol does not oblige it to, so
   * `permissions: "read-only"` is refused without this.
   */
  asksFirst?: boolean;
}

const IN_ENV = { refused: "Every agent has its own variable for that: set it in env." };

function harnessOf(binary: string, asksFirst: boolean): Harness {
  return {
    engine: "acp",
    binary,
    capabilities: {
      tools: [],
      mcp: "protocol",
      skills: false,
      structuredOutput: "prompt",
      steering: "next-turn",
      resume: true,
      permissions: {
        "read-only": asksFirst ? "enforced" : "unsupported",
        "workspace-write": "unconfined",
        full: "enforced",
      },
    },
    options: {
      ...readByAdapter("args asksFirst authMethod command"),
      apiKey: IN_ENV,
      baseUrl: IN_ENV,
      configDir: IN_ENV,
    },
    sessionLost: new RegExp(`^${SESSION_LOST}`),
  };
}

/** Any program that speaks the Agent Client Protocol. */
export class AcpAgent extends BaseCliAgent<AcpAgentOptions> {
  readonly #program: string;

  constructor(options: AcpAgentOptions) {
    const { command, binary = command, args = [], asksFirst } = { ...options };
    if (!binary || typeof binary !== "string" || !Array.isArray(args) || args.some((arg) => typeof arg !== "string")) {
      const example = '{ command: "gemini", args: ["--acp"] }';
      throw new SmithersError("AGENT_CONFIG_INVALID", `AcpAgent needs a command and a list of args, as in ${example}.`);
    }
    super(options, harnessOf(binary, asksFirst === true));
    this.#program = binary;
  }

  /** The protocol does not say who pays, so only agents that are started in the same way share a seat. */
  override seat(): Seat {
    const { args = [], env = {}, authMethod } = this.options;
    const parts = [this.#program, args, Object.entries(env).sort(), authMethod];
    return narrowSeat(super.seat(), parts, this.id ? undefined : basename(this.#program));
  }

  protected buildCommand({ flags }: CliRequest): CliCommand {
    const args = [...(this.options.args ?? []), ...flags];
    const isOpenCode = [basename(this.#program), ...args].some((word) => word.startsWith("opencode"));
    return { args, env: isOpenCode ? OPENCODE_LOGGING : undefined, keepStdinOpen: true };
  }

  protected override createReader(turn: CliTurn, request: CliRequest): CliReader {
    return new AcpClient(turn, request, this.options.authMethod);
  }
}
