// What an adapter gives to BaseCliAgent, and what it gets back. All its types are public API.
import type { PortedCommand, PortedRequest } from "../../compat/agents.ts";
import type { Environment } from "../../system/child-process.ts";
import type { AgentCapabilities, AgentEvent, GenerateArgs, Permissions } from "../contract.ts";
import type { KnownFailure } from "../failures/failure.ts";
import type { HarnessDescriptor } from "./descriptor.ts";
import type { McpServer } from "./options.ts";
import type { SignIn } from "./sign-in.ts";

/** A descriptor, with what only `BaseCliAgent` needs to know. */
export interface Harness extends HarnessDescriptor {
  capabilities: AgentCapabilities;
  /** Its own options. One that is neither here nor common to all harnesses is refused by name. */
  options?: Record<string, OptionRule>;
  /** Those of its options that choose a permission mode. With one of them set, `permissions` does not apply. */
  permissionOptions?: readonly string[];
  /** What some of those modes come to, by `option` or `option=value`. */
  modes?: Record<string, Permissions>;
  /** It may run a prompt that starts with `/` or `!` as a command, so a few words are put ahead of such a prompt. */
  hasCommands?: boolean;
  /** Matches the error for a session that it no longer has. */
  sessionLost?: RegExp;
  /** Other default limits, in milliseconds. A harness that prints nothing until it ends needs `Infinity` for both. */
  timeouts?: { startup?: number; idle?: number };
}

/**
 * How an option reaches the command line.
 * - A flag: `true` gives the flag alone, a string or number follows it, an array repeats it, an object goes as JSON.
 * - `null`: the adapter reads the option itself.
 * - `{ refused }`: setting it is an error, with this advice. It may also name a common option that cannot work.
 */
export type OptionRule = string | null | { refused: string };

/** One call of `generate`, with the agent's options worked in. */
export interface CliRequest extends GenerateArgs, PortedRequest<GenerateArgs> {
  /** As the harness sees it. */
  cwd: string;
  /** Where this process finds a path that the harness sees. The two differ under a `seal`. */
  hostPath(path: string): string;
  model?: string;
  systemPrompt?: string;
  /** Undefined when the user chose a mode in the harness's own terms: add no permission flags then. */
  permissions?: Permissions;
  /** It will run in Smithers' sandbox, which enforces `permissions`. */
  isSandboxed?: boolean;
  /** Set only if the sandbox will mount the descriptor's `transcripts` from it. The harness can write there too. */
  transcripts?: string;
  mcpServers: Record<string, McpServer>;
  apiKey?: string;
  baseUrl?: string;
  signIn?: SignIn;
  /** The absolute path of the config directory in use, whether chosen, inherited or usual. */
  configDir?: string;
  /** The flags for the harness's own options, then `extraArgs`. Put them in the command. */
  flags: string[];
  /** The environment that the process will get, before `CliCommand.env`. */
  env: Readonly<Environment>;
  /** Writes a file in a folder that only this user can read and that is removed afterwards. Returns its path. */
  file(name: string, content: string): string;
}

export interface CliCommand extends PortedCommand {
  /** Defaults to the harness's binary. */
  command?: string;
  /** Other users can read these, and each is limited to 128 KiB: keep prompts and keys out. */
  args: string[];
  /** Usually the prompt. The pipe is closed after it. */
  stdin?: string;
  /** Leaves the pipe open for `CliTurn.write`, until the turn has its verdict. */
  keepStdinOpen?: boolean;
  /** Added to the environment. `undefined` removes a variable. */
  env?: Environment;
}

/** Reads the output of one process. A hook that throws fails the turn with that error. */
export interface CliReader {
  /** A line of stdout that is a JSON object. */
  event?(event: unknown): void;
  /** Any other line of stdout; without `event`, every line. */
  line?(line: string): void;
  /**
   * A line of stderr. Without this hook, a quota or billing error there is passed to `CliTurn.suspect`, up to the
   * model's first word: from then on stderr may hold the output of tools.
   */
  stderr?(line: string): void;
  /** The process has ended, and not for a time limit or an abort. The last chance to give or refine the verdict. */
  exit?(exit: { code: number | null; stderr: string }): void | Promise<void>;
  /** The call was aborted. With this hook the process gets a second to wind down, or until `CliTurn.stop`. */
  cancel?(): void;
  /** The turn is over, however it ended: release timers and files. */
  close?(): void;
}

/**
 * Where a reader reports. A turn that ends with no verdict has failed, whatever the exit code. A later verdict replaces
 * an earlier one, and a process that lingers after its first is stopped.
 */
export interface CliTurn {
  emit(event: AgentEvent): void;
  /** The harness's terminal event reported success. */
  succeed(answer: { text?: string; output?: unknown }): void;
  /** It reported failure. `message` is classified, so it must not hold assistant text or tool output. */
  fail(message: string, known?: KnownFailure): void;
  /** Fails and stops the process at once, for a harness that would retry or sleep. No later verdict counts. */
  stop(message: string, known?: KnownFailure): void;
  /** Like `stop`, a few seconds from now, unless the model is heard from first. */
  suspect(message: string, known?: KnownFailure): void;
  /** Writes to stdin, if `keepStdinOpen` was set. */
  write(text: string): void;
  /** Closes stdin ahead of the verdict. Messages then stay unread. */
  endInput(): void;
  /** From now until the verdict, `deliver` gets each message that is sent to the attempt. Later ones stay unread. */
  onSteer(deliver: (text: string) => void): void;
}
