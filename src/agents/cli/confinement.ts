// Decides whether a harness runs in the sandbox, and puts it there.
import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { demandedSandbox, shouldSandbox } from "../../sandbox/consent.ts";
import { SWITCH } from "../../sandbox/mode.ts";
import { type SandboxPolicy, type SandboxRequest, sandboxProblem } from "../../sandbox/sandbox.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { expandHome } from "../../sandbox/secret-paths.ts";
import type { Environment } from "../../system/child-process.ts";
import { setupError } from "../../system/errors.ts";
import { isWithin } from "../../system/paths.ts";
import type { AgentCapabilities, GenerateArgs } from "../contract.ts";
import type { CliRequest, Harness } from "./adapter.ts";
import type { Footprint } from "./footprint.ts";
import { type CliAgentOptions, flagsOf, ownModeOf, permissionsOf } from "./options.ts";
import { isInstalled } from "./sealing.ts";
import type { Brokered } from "./sign-in.ts";

/** The flags by which harnesses are given a further folder to work in. */
const MORE_FOLDERS = ["--add-dir", "--include-directories", "--cd"];

export interface Confinement {
  /** False where the harness runs outside the sandbox, and only its environment is cut down. */
  isEnforced: boolean;
  readOnly: boolean;
  /** Set if a `<Sandbox>` or the process demands it, and not only the agent's `permissions`. */
  demanded?: SandboxRequest;
  seal?: Seal;
}

/** What a harness can do on this machine. The sandbox is not probed until someone asks for `permissions`. */
export function withSandbox(own: AgentCapabilities): AgentCapabilities {
  return {
    ...own,
    get permissions(): AgentCapabilities["permissions"] {
      return sandboxProblem()
        ? own.permissions
        : { ...own.permissions, "read-only": "enforced", "workspace-write": "enforced" };
    },
  };
}

/** Undefined under full permissions. Throws if there is no sandbox and the harness may not run without one. */
export function confinementOf(
  options: CliAgentOptions,
  harness: Harness,
  { sandbox, seal, onEvent }: Pick<GenerateArgs, "sandbox" | "seal" | "onEvent">,
): Confinement | undefined {
  const { engine, capabilities } = harness;
  const mode = permissionsOf(options, harness) ?? ownModeOf(options, harness);
  const demanded = demandedSandbox(sandbox);
  if (demanded?.network === false) {
    const fix = "Take network={false} off the <Sandbox>, or use CodingAgent.";
    throw setupError(`${engine} needs the network to reach its model. ${fix}`);
  }
  const confinement = { readOnly: mode === "read-only", demanded, seal };
  if (!demanded && mode === "full") return undefined;
  // With no mode, a harness that has a sandbox takes one from its own settings, and ours could allow more.
  if (!demanded && !mode && capabilities.permissions["workspace-write"] === "enforced") {
    return { ...confinement, isEnforced: false };
  }
  const { permissions } = options;
  const problem = !demanded && permissions && capabilities.permissions[permissions] !== "enforced" && sandboxProblem();
  if (problem) {
    const message = `${engine} cannot enforce permissions: "${permissions}" by itself, and there is no sandbox: ${problem}`;
    const fix = `Or use another agent, or leave permissions out and set ${SWITCH}=off to run unconfined.`;
    throw setupError(`${message} ${fix}`);
  }
  return { ...confinement, isEnforced: shouldSandbox(demanded, (text) => onEvent?.({ type: "notice", text })) };
}

/** Whether the harness would run its commands in a sandbox of its own. */
export function confinesItself({ permissions }: CliRequest, { capabilities }: Harness): boolean {
  return !!permissions && permissions !== "full" && capabilities.permissions["workspace-write"] === "enforced";
}

/** A harness's own sandbox does not start inside ours, which does its job. */
export function withoutOwnSandbox(request: CliRequest, options: CliAgentOptions, harness: Harness): CliRequest {
  const permissions = request.permissions ?? ownModeOf(options, harness);
  if (!confinesItself({ ...request, permissions }, harness)) return request;
  const flags = request.permissions ? request.flags : flagsOf(withoutMode(options, harness), harness);
  return { ...request, permissions: "full", flags };
}

function withoutMode(options: CliAgentOptions, { permissionOptions = [] }: Harness): CliAgentOptions {
  return Object.fromEntries(Object.entries(options).filter(([name]) => !permissionOptions.includes(name)));
}

/** Gives `use` the request with a broker's token in place of its key, where that can be done. */
export async function withBroker<T>(
  request: CliRequest,
  endpoint: string | undefined,
  harness: Harness,
  use: (request: CliRequest) => Promise<T>,
): Promise<T> {
  const { apiKey, signIn, env } = request;
  const held: Brokered | undefined = apiKey ? { key: apiKey } : signIn?.broker;
  if (!held) {
    const text = `Commands that ${harness.engine} runs can get at its credentials for ${signIn?.name}: it signs in by itself.`;
    if (Object.values(signIn?.credentials ?? {}).some(Boolean)) request.onEvent?.({ type: "notice", text });
    return use(request);
  }
  const { key, keyVariable = harness.keyVariable, baseUrlVariable = harness.baseUrlVariable } = held;
  const address = held.endpoint ?? endpoint;
  if (!address) {
    const reason = "its endpoint is not one that the broker can stand in for";
    request.onEvent?.({
      type: "notice",
      text: `Commands that ${harness.engine} runs can read its API key: ${reason}.`,
    });
    return use(request);
  }
  const { openBroker } = await import("../../sandbox/broker.ts");
  const { url, token, close } = await openBroker(address, key, env);
  const brokered: Environment = {};
  for (const [name, value] of Object.entries({ ...env, ...held.env })) {
    // The key may also be in the variable that it was read from. A short one is a placeholder, and could be anything.
    brokered[name] = value === key && key.length >= 8 ? token : value;
  }
  if (keyVariable) brokered[keyVariable] = token;
  for (const name of [baseUrlVariable ?? []].flat()) brokered[name] = url;
  brokered.NO_PROXY = brokered.no_proxy = [env.no_proxy ?? env.NO_PROXY, "127.0.0.1"].filter(Boolean).join();
  try {
    return await use({ ...request, apiKey: token, baseUrl: url, env: brokered });
  } finally {
    await close();
  }
}

export function policyFor(
  request: CliRequest,
  { readOnly, demanded }: Confinement,
  { state, settings = [], blanks, busy, scratch = [], logins = [], keychain }: Footprint,
  options: CliAgentOptions,
  own: { binary: string; folder: string },
): SandboxPolicy {
  const { flags, env, hostPath } = request;
  const cwd = hostPath(request.cwd);
  const locate = (path: string) => resolve(request.configDir ?? cwd, expandHome(path, env.HOME));
  const located = (paths: readonly string[]) => paths.map(locate);
  const servers = Object.values(options.mcpServers ?? {}).flatMap((server) =>
    "command" in server ? [server.command, ...(server.args ?? [])] : [],
  );
  const ownValues = Object.entries(options.env ?? {}).flatMap(([name, value]) =>
    value && value !== process.env[name] ? [value] : [],
  );
  // A harness that signs in by itself may have its token in a file.
  const tokenFiles = request.apiKey
    ? []
    : Object.values(request.signIn?.credentials ?? {}).flatMap((path) => path ?? []);
  // In its own folders the harness could have put a link to a secret where a setting should be.
  const outsideState = located(settings).filter((path) => !located(state).some((folder) => isWithin(path, folder)));
  const moreFolders = flags.filter(
    (path, at) => MORE_FOLDERS.includes(flags[at - 1] ?? "") && existsSync(resolve(cwd, path)),
  );
  return {
    workspace: cwd,
    readOnly,
    writable: [
      own.folder,
      ...(request.transcripts ? [request.transcripts] : []),
      ...located(state),
      ...(request.signIn?.state ?? []),
      ...(options.writable ?? []).map((path) => resolve(cwd, expandHome(path))),
      // Relative to the task's directory, which the agent's `cwd` need not be.
      ...(demanded?.writable ?? []).map((path) => resolve(request.rootDir ?? ".", expandHome(path))),
      ...(readOnly ? [] : moreFolders.map((path) => resolve(cwd, path))),
    ],
    // A path that the user gave to this agent is one that it is meant to read.
    readable: [...outsideState, ...[...flags, ...ownValues, ...tokenFiles].filter(isAbsolute)],
    settings: [
      ...settings.map((name) => ({ path: locate(name), blank: blanks?.[name], commandKeys: busy?.[name] })),
      ...located(scratch).map((path) => ({ path, isScratch: true })),
    ],
    hidden: request.apiKey ? located(logins) : [],
    keychain: keychain && !request.apiKey,
    programs: [
      own.binary,
      ...servers.filter((path) => isAbsolute(path) && (hostPath(path) === path || isInstalled(path))),
    ],
    path: env.PATH,
    processTag: request.processTag,
  };
}
