// The agent's one tool: each command is a fresh bash process, in the sandbox unless the user said otherwise.
import { rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inheritedEnvironment, taskEnvironment } from "../agents/cli/environment.ts";
import type { GenerateArgs } from "../agents/contract.ts";
import { configError } from "../agents/sdk/options.ts";
import { type Child, type Environment, findExecutable, startChild } from "../system/child-process.ts";
import { formatDuration } from "../system/duration.ts";
import { gitEnv } from "../system/git.ts";
import { makePrivateFolder } from "../system/private-folders.ts";
import { demandedSandbox, openSandbox, type Sandbox, type SandboxRequest, shouldSandbox } from "../system/sandbox.ts";
import { type Redact, secretsIn } from "../system/secrets.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { CommandOutput } from "./command-output.ts";
import type { CodingAgentOptions } from "./options.ts";
import { OutputPipe } from "./output-pipe.ts";
import { applyPatchEnvironment, applyPatchFolder } from "./patch/executables.ts";
import { outcomeUnknown, type Setting } from "./prompts.ts";

export interface ShellOptions extends Pick<GenerateArgs, "onProcess" | "taskContext"> {
  rootDir: string;
  agent: CodingAgentOptions;
  /** Undefined for none. */
  sandbox: SandboxRequest | undefined;
  /** Marks the processes. */
  tag: string;
  /** Names the temporary folders. */
  folderTag: string;
  redact: Redact;
}

export interface CommandResult {
  /** For the model: how the command ended, and what it printed. */
  output: string;
  isError: boolean;
}

const COMMAND_TIMEOUT_MS = 10 * 60_000;
const OUTPUT_FILES_KEPT = 20;
const NON_INTERACTIVE = {
  TERM: "dumb",
  NO_COLOR: "1",
  FORCE_COLOR: undefined,
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  DEBIAN_FRONTEND: "noninteractive",
  PIP_PROGRESS_BAR: "off",
  npm_config_progress: "false",
  // Test runners leave their watch mode.
  CI: "true",
  // Inside a test of Node's, `node --test` would report to that test and always exit with 0.
  NODE_TEST_CONTEXT: undefined,
};

/** The sandbox that the agent's options and its task add up to, or undefined for none. Throws if one is owed and missing. */
export function confinementOf(
  { permissions, network, writable = [] }: CodingAgentOptions,
  task?: SandboxRequest,
  notify?: (text: string) => void,
): SandboxRequest | undefined {
  const demanded = demandedSandbox(task);
  if (permissions === "full" && !demanded) return undefined;
  const request = {
    network: network !== false && demanded?.network !== false,
    writable: [...writable, ...(demanded?.writable ?? [])],
  };
  const asked = demanded || permissions || network === false;
  return shouldSandbox(asked ? request : undefined, notify) ? request : undefined;
}

export function findBash(): string {
  const bash = findExecutable("bash", `${process.env.PATH}:/bin:/usr/bin`);
  if (!bash) throw configError("CodingAgent", "runs its commands in bash, which is not on PATH. Install it.");
  return bash;
}

export class Shell {
  readonly setting: Setting;
  readonly #outputFiles: string[] = [];
  #commands = 0;
  /** The next command's process, waiting for its text. */
  #waiting: Promise<Child> | undefined;

  static async open(options: ShellOptions): Promise<Shell> {
    const { rootDir, agent, folderTag } = options;
    const bash = findBash();
    const folder = makePrivateFolder(folderTag);
    let pipe: OutputPipe | undefined;
    try {
      pipe = await OutputPipe.create(join(folder, "pipe"));
      const env: Environment = { ...environmentOf(options), ...applyPatchEnvironment(rootDir) };
      env.PATH = [applyPatchFolder(), env.PATH].filter(Boolean).join(delimiter);
      const policy = {
        workspace: rootDir,
        readOnly: agent.permissions === "read-only",
        readable: [folder, applyPatchFolder()],
        frozen: [folder],
        path: env.PATH,
        processTag: folderTag,
      };
      const sandbox = options.sandbox && (await openSandbox({ ...options.sandbox, ...policy }));
      return new Shell(options, { bash, env, folder, pipe, sandbox });
    } catch (error) {
      pipe?.close();
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  }

  private constructor(
    private readonly options: ShellOptions,
    private readonly kit: { bash: string; env: Environment; folder: string; pipe: OutputPipe; sandbox?: Sandbox },
  ) {
    const { rootDir, agent, sandbox } = options;
    this.setting = {
      rootDir,
      commandTimeoutMs: agent.commandTimeoutMs ?? COMMAND_TIMEOUT_MS,
      confined: !!sandbox,
      readOnly: agent.permissions === "read-only",
      network: sandbox?.network !== false,
    };
  }

  /** `longest` is in characters. An abort stops the command, and still gives a result. */
  async run(cmd: string, longest: number, signal: AbortSignal): Promise<CommandResult> {
    const { folder, pipe } = this.kit;
    const file = join(folder, `output-${++this.#commands}.txt`);
    const output = new CommandOutput(longest, file);
    pipe.onData = (chunk) => output.add(chunk);
    const child = await (this.#waiting ?? this.#start());
    this.#waiting = undefined;
    child.stdin.end(`${cmd}\0`);

    let late = false;
    const timer = setTimeout(() => {
      late = true;
      child.stop();
    }, this.setting.commandTimeoutMs);
    signal.addEventListener("abort", child.stop);
    if (signal.aborted) child.stop();
    const exit = await child.ended;
    clearTimeout(timer);
    signal.removeEventListener("abort", child.stop);
    pipe.drain();
    pipe.onData = undefined;
    if (output.overflowed) this.#keep(file);

    let ending = exit.code === null ? `Killed by ${exit.signal}` : `Exit code ${exit.code}`;
    if (late) ending = `Timed out after ${formatDuration(this.setting.commandTimeoutMs)}, and was stopped.`;
    else if (signal.aborted) ending = outcomeUnknown();
    const isError = late || signal.aborted || exit.code !== 0;
    return { output: `${ending}\n${output.finish(this.options.redact) || "(no output)"}`, isError };
  }

  /** Has the next command's sandbox set itself up now, while the model thinks. */
  prepare(): void {
    if (this.#waiting || !this.kit.sandbox) return;
    const waiting = this.#start();
    this.#waiting = waiting;
    // If it fails or dies, the command starts one of its own and so learns the reason.
    const forget = () => {
      if (this.#waiting === waiting) this.#waiting = undefined;
    };
    waiting.then(({ ended }) => ended).then(forget, forget);
  }

  async close(): Promise<void> {
    const unused = await this.#waiting?.catch(() => undefined);
    unused?.stdin.end();
    await unused?.ended;
    this.kit.pipe.close();
    rmSync(this.kit.folder, { recursive: true, force: true });
    await this.kit.sandbox?.close();
  }

  async #start(): Promise<Child> {
    const { bash, env, pipe, sandbox } = this.kit;
    const { rootDir, tag, onProcess } = this.options;
    // The command comes on stdin, since an argument is limited to 128 kB and is there for every user to see.
    // The closing NUL proves that all of it came.
    const script = `IFS= read -rd '' REPLY || exit; exec </dev/null >${shellCommand(pipe.path)} 2>&1; eval "$REPLY"`;
    const launch = { command: bash, args: ["--norc", "-c", script, "bash"], cwd: rootDir, env, tag, onProcess };
    const child = await startChild(sandbox ? sandbox.wrap(launch) : launch);
    // Only a sandbox or a shell that cannot start says anything here.
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => pipe.onData?.(chunk));
    return child;
  }

  #keep(file: string): void {
    this.#outputFiles.push(file);
    for (const old of this.#outputFiles.splice(0, this.#outputFiles.length - OUTPUT_FILES_KEPT)) {
      rmSync(old, { force: true });
    }
  }
}

/** A variable is left out if it is named like a secret, or holds a key under any name. */
function environmentOf({ agent, taskContext, redact }: ShellOptions): Environment {
  const neutral = gitEnv();
  const harmless = Object.entries(inheritedEnvironment({}, {})).filter(
    ([name, value = ""]) => name in neutral && secretsIn({ [name]: value }).length === 0 && redact(value) === value,
  );
  return { ...Object.fromEntries(harmless), ...NON_INTERACTIVE, ...taskEnvironment(taskContext), ...agent.env };
}
