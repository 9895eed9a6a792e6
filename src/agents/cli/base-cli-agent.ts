import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { checkPortedAgent, checkPortedCommand, portedRequest } from "../../compat/agents.ts";
import { withSealedValues } from "../../sandbox/environment.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { hideFromSandboxes } from "../../sandbox/secret-paths.ts";
import {
  type Child,
  type ChildOptions,
  type Environment,
  findExecutable,
  startChild,
} from "../../system/child-process.ts";
import { codeOf, messageOf, setupError } from "../../system/errors.ts";
import { makePrivateFolder } from "../../system/private-folders.ts";
import { addSettings } from "../../system/secrets.ts";
import { PLAIN } from "../capabilities.ts";
import type { AgentCapabilities, AgentLike, AgentResult, GenerateArgs, PreflightArgs, Seat } from "../contract.ts";
import { accountOf, type CliAccount, seatOf } from "./account.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn, Harness } from "./adapter.ts";
import { confinementOf, withSandbox } from "./confinement.ts";
import { declareHarness, rememberLogin } from "./declared.ts";
import { removedNotice, taskEnvironment } from "./environment.ts";
import { loginCommand } from "./explain.ts";
import type { Footprint } from "./footprint.ts";
import { type CliAgentOptions, checkOptions, flagsOf, permissionsOf } from "./options.ts";
import { asText } from "./prompt.ts";
import { runConfined } from "./run-confined.ts";
import type { SignIn } from "./sign-in.ts";
import { movesTranscripts, type TranscriptStore, transcriptStoreOf } from "./transcripts.ts";
import { MAX_LINE_BYTES, Turn } from "./turn.ts";

/** The options by which harnesses are told where to work. */
const DIRECTORY_OPTIONS = ["cwd", "cd", "workDir", "workspace"];

/** How an agent is set up on this machine. It holds no key. */
export interface CliDescription {
  binary: string;
  /** Undefined if the binary is not found. */
  path?: string;
  configDir?: string;
  billing: SignIn["billing"];
  install?: string;
  login?: string;
  /** The arguments that print the help, and the flags of this agent's commands that should appear in it. */
  help: { args: readonly string[]; flags: string[] };
}

/**
 * An agent that is a vendor's command-line program. This class owns the process: its environment, pipes, time limits
 * and end. A subclass says how to build the command and how to read the output.
 */
export abstract class BaseCliAgent<Options extends CliAgentOptions = CliAgentOptions> implements AgentLike {
  readonly id?: string;
  readonly model?: string;
  readonly engine: string;
  readonly capabilities: AgentCapabilities;
  /** In tokens, if known. */
  readonly contextWindow?: number;
  readonly supportsNativeStructuredOutput: boolean;
  /** False in a subclass that only asks the binary a question, which needs no sandbox. */
  protected readonly runsModel: boolean = true;
  // Truly private, so that logging or serialising an agent shows no key.
  readonly #options: Options;
  readonly #harness: Harness;
  #toldOfRemoved = false;

  constructor(options: Options, harness: Partial<Harness> = {}) {
    const engine = harness.engine ?? new.target.name;
    // A harness that names no engine is a plain program, which may well be silent until it ends.
    const timeouts = harness.engine ? undefined : { startup: Infinity, idle: Infinity };
    this.#harness = { engine, binary: "", capabilities: PLAIN, timeouts, ...harness };
    this.#options = options ?? {};
    checkOptions(new.target.name, this.#options, this.#harness);
    this.id = this.#options.id;
    this.model = this.#options.model;
    this.contextWindow = this.#options.contextWindow;
    this.engine = engine;
    this.capabilities = withSandbox(this.#harness.capabilities);
    this.supportsNativeStructuredOutput = this.capabilities.structuredOutput === "native";
    declareHarness(this.#harness);
    if (this.#options.configDir) hideFromSandboxes(this.#options.configDir);
  }

  /** Called once for each process, and by `describe`. It must start nothing. */
  protected abstract buildCommand(request: CliRequest): CliCommand | Promise<CliCommand>;

  /** Called once for each process, when it has started. By default, stdout is the answer if the exit code is 0. */
  protected createReader(turn: CliTurn, _request: CliRequest): CliReader {
    let text = "";
    return {
      line(line) {
        if (text.length > MAX_LINE_BYTES) return turn.stop("The answer is over 16 MiB long.", { kind: "other" });
        text += `${line}\n`;
        turn.emit({ type: "text", text: `${line}\n` });
      },
      exit({ code }) {
        if (code === 0) turn.succeed({ text: text.trim() });
      },
    };
  }

  /** What the harness needs when it runs in the sandbox. By default, that is its config directory. */
  protected footprint({ configDir }: CliRequest): Footprint {
    return { state: configDir ? ["."] : [] };
  }

  /** For an agent that starts another's harness in a way of its own. */
  protected static footprintOf(agent: BaseCliAgent, request: CliRequest): Footprint {
    return agent.footprint(request);
  }

  get descriptor(): Readonly<Harness> {
    return this.#harness;
  }

  protected get options(): Readonly<Options> {
    return this.#options;
  }

  /** Starts no process. To check more, override it and call `super.preflight(args)`. */
  async preflight(args: PreflightArgs = {}): Promise<void> {
    this.#check(args);
    confinementOf(this.#options, this.#harness, {});
  }

  async generate(args: GenerateArgs): Promise<AgentResult> {
    args.abortSignal?.throwIfAborted();
    this.#check(args);
    const [options, harness] = [this.#options, this.#harness];
    rememberLogin(harness, args);
    const confinement = this.runsModel ? confinementOf(options, harness, args) : undefined;
    const transcripts = movesTranscripts(harness, confinement) ? args.transcripts : undefined;
    return this.#withRequest({ ...args, transcripts }, (request, privateFolder) => {
      addSettings(request.signIn?.credentials);
      const text = this.runsModel && !this.#toldOfRemoved && removedNotice(request, options, harness);
      if (text) request.onEvent?.({ type: "notice", text });
      this.#toldOfRemoved = true;
      if (!confinement) return this.#run(request);
      const agent = { options, harness, privateFolder, footprint: (seen: CliRequest) => this.footprint(seen) };
      return runConfined(request, confinement, agent, (inside, confine) => this.#run(inside, confine));
    });
  }

  async #run(request: CliRequest, confine?: (binary: string) => Promise<Sandbox>): Promise<AgentResult> {
    const command = await this.buildCommand(request);
    checkPortedCommand(this, command, this.createReader !== BaseCliAgent.prototype.createReader);
    const { processTag: tag, onProcess } = request;
    const cwd = request.hostPath(request.cwd);
    const env = { ...request.env, ...command.env };
    const binary = this.#locate(this.#binary(command.command), { ...this.#account().env, ...command.env });
    const launch = { command: binary, args: command.args, cwd, env, tag, onProcess };
    const sandbox = await confine?.(binary);
    try {
      const child = await spawn(sandbox?.wrap(launch) ?? launch);
      if (command.stdin) child.stdin.write(command.stdin);
      if (!command.keepStdinOpen) child.stdin.end();
      const turn = new Turn(child, request, this.#harness, this.#options);
      return await turn.follow(() => this.createReader(turn, request));
    } finally {
      await sandbox?.close();
    }
  }

  readOnly(): AgentLike {
    const dropped = [...DIRECTORY_OPTIONS, "yolo", "writable", ...(this.#harness.permissionOptions ?? [])];
    const kept = Object.entries(this.#options).filter(([name]) => !dropped.includes(name));
    return Reflect.construct(this.constructor, [{ ...Object.fromEntries(kept), permissions: "read-only" }]);
  }

  get fixedDirectory(): string | undefined {
    const chosen = DIRECTORY_OPTIONS.map((name) => String(Reflect.get(this.#options, name) ?? ""));
    return chosen.find(isAbsolute);
  }

  seat(): Seat {
    return seatOf(this.#options, this.#harness);
  }

  transcriptStore(): TranscriptStore {
    return transcriptStoreOf(this.#options, this.#harness);
  }

  /** For `smithers agents doctor`: the command that `generate` would build for `call`. Starts no process. */
  describe(call: Partial<GenerateArgs> = {}): Promise<CliDescription> {
    const { install, help } = this.#harness;
    return this.#withRequest({ prompt: "", ...call }, async (request) => {
      const { command, args } = await this.buildCommand(request);
      const binary = this.#binary(command);
      const flags = args.flatMap((arg) => /^--?[a-z][\w-]*/i.exec(arg) ?? []);
      return {
        binary,
        path: findExecutable(binary, request.env.PATH),
        configDir: request.configDir,
        billing: request.signIn?.billing ?? (request.apiKey ? "api-key" : "subscription"),
        install,
        login: loginCommand(this.#harness, request.env),
        help: {
          args: help?.args ?? ["--help"],
          flags: [...new Set(flags)].filter((flag) => !help?.unlisted?.includes(flag)),
        },
      };
    });
  }

  #check({ rootDir }: PreflightArgs): void {
    const { mcpServers = {} } = this.#options;
    checkPortedAgent(this);
    if (this.#binary()) this.#locate(this.#binary(), this.#account().env);
    const cwd = this.#cwd(rootDir);
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw setupError(`${this.engine} cannot work in ${cwd}: there is no such directory. Create it, or change cwd.`);
    }
    if (Object.keys(mcpServers).length > 0 && this.capabilities.mcp === "unsupported") {
      throw setupError(
        `${this.engine} cannot be given mcpServers. Add them to its own settings, or use another agent.`,
      );
    }
  }

  #account(): CliAccount {
    return accountOf(this.#options, this.#harness);
  }

  async #withRequest<T>(
    args: GenerateArgs,
    use: (request: CliRequest, folder: () => string) => Promise<T>,
  ): Promise<T> {
    const options = this.#options;
    const account = this.#account();
    let folder: string | undefined;
    const privateFolder = () => {
      folder ??= makePrivateFolder(args.processTag);
      return folder;
    };
    try {
      const request: CliRequest = {
        ...args,
        ...account,
        ...portedRequest(args),
        prompt: this.#harness.hasCommands && !options.slashCommands ? asText(args.prompt) : args.prompt,
        env: withSealedValues({ ...account.env, ...taskEnvironment(args.taskContext) }, args.seal),
        hostPath: (path) => path,
        cwd: this.#cwd(args.rootDir),
        model: this.model,
        systemPrompt: [options.systemPrompt, options.instructions].filter(Boolean).join("\n\n") || undefined,
        permissions: permissionsOf(options, this.#harness),
        mcpServers: options.mcpServers ?? {},
        flags: flagsOf(options, this.#harness),
        file(name, content) {
          const path = join(privateFolder(), name);
          mkdirSync(dirname(path), { recursive: true });
          writeFileSync(path, content, { mode: 0o600 });
          return path;
        },
      };
      return await use(request, privateFolder);
    } finally {
      if (folder) rmSync(folder, { recursive: true, force: true });
    }
  }

  #binary(command?: string): string {
    return this.#options.binary ?? command ?? this.#harness.binary;
  }

  #locate(binary: string, env: Environment): string {
    const path = findExecutable(binary, env.PATH);
    if (path) return path;
    const { install } = this.#harness;
    const problem = binary.includes("/") ? "is not an executable file" : "was not found on PATH";
    throw setupError(`\`${binary}\` ${problem}. Install it${install ? ` with \`${install}\`` : ""}, or set binary.`);
  }

  #cwd(rootDir = "."): string {
    return resolve(rootDir, this.#options.cwd ?? ".");
  }
}

/** The one place where a harness is started. */
async function spawn(launch: ChildOptions): Promise<Child> {
  try {
    return await startChild(launch);
  } catch (error) {
    // Other codes, such as EAGAIN and EMFILE, may pass.
    if (!["ENOENT", "EACCES", "ENOEXEC", "E2BIG"].includes(String(codeOf(error)))) throw error;
    throw setupError(`${launch.command} could not be started (${messageOf(error)}). Check that it runs in a terminal.`);
  }
}
