// Decides what a sandbox can see and write, and prepares its scratch folder.
import { mkdirSync, realpathSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { type Environment, startChild } from "./child-process.ts";
import { messageOf, SmithersError } from "./errors.ts";
import { smithersHome } from "./home.ts";
import { makePrivateFolder } from "./private-folders.ts";
import { gitRules } from "./sandbox-git.ts";
import { isWithin, mountsFor, type Rule } from "./sandbox-mounts.ts";
import { expandHome, mixedFiles, secretPaths } from "./sandbox-secrets.ts";

/** Paths are absolute, under `~/`, or relative to the workspace. Each keeps its own path inside the sandbox. */
export interface SandboxPolicy {
  workspace: string;
  /** Neither the workspace nor its repository can be written. */
  readOnly?: boolean;
  /** Default: `true`. With `false`, there is only a loopback of the command's own. */
  network?: boolean;
  /** Further files and folders to write to, even hidden ones. One that is missing is created as a folder. */
  writable?: readonly string[];
  /** Shown read-only although they lie in `/tmp` or a hidden folder. They must exist by now. */
  readable?: readonly string[];
  /** Read-only although they lie in a writable folder. */
  frozen?: readonly string[];
  /** The `PATH` that commands will get, whose programs stay visible wherever they are. Default: this process's. */
  path?: string;
  /** Names the scratch folder, so that it is removed when a crashed run is resumed. */
  processTag?: string;
}

export interface SandboxPlan {
  mounts: string[];
  environment(given: Environment): Environment;
  remove(): Promise<void>;
}

/** Caches that tools cannot work without writing to. A shared one would let a command poison later installs. */
const CACHES = { XDG_CACHE_HOME: ".cache", npm_config_cache: ".npm", YARN_GLOBAL_FOLDER: ".yarn/berry" };
/** These live among the caches, but are installed programs. */
const INSTALLED = ["ms-playwright", "puppeteer", "Cypress", "node"];

export async function planSandbox(policy: SandboxPolicy): Promise<SandboxPlan> {
  const workspace = existing(policy.workspace);
  if (!workspace) throw refuse(`There is no folder ${policy.workspace} to work in. Create it.`);
  if (workspace === "/" || workspace === existing(smithersHome())) {
    throw refuse(`A sandbox cannot have ${workspace} as its workspace. Work in a project's folder.`);
  }
  const absolute = (paths: readonly string[] = []) => paths.map((path) => resolve(workspace, expandHome(path)));
  const writable = absolute(policy.writable).map(provided);
  const git = await gitRules(workspace, !!policy.readOnly);
  const programs = new Map(
    (policy.path ?? process.env.PATH ?? "")
      .split(delimiter)
      .filter(isAbsolute)
      .map((folder) => [folder, existing(folder) ?? folder]),
  );

  const own = makePrivateFolder(policy.processTag);
  const scratch = join(own, "tmp");
  const caches = makeCaches(scratch, writable);
  const standIn = (path: string, name: string, content: string): Rule => {
    writeFileSync(join(own, name), content);
    return { path, access: "hide", source: join(own, name) };
  };
  // Sockets in these, such as Docker's, tmux's and the session bus, start processes outside the sandbox.
  const shared = ["/run", "/var/tmp", tmpdir()].flatMap((path) => existing(path) ?? []);
  const secrets = secretPaths().flatMap((path) => existing(path) ?? []);
  const tools = [...programs.values(), dirname(process.execPath)].map((folder) => {
    const root = installationOf(folder);
    return [...secrets, ...shared, "/tmp"].includes(root) ? folder : root;
  });

  const mounts = mountsFor([
    ...rules("read", [...tools, homedir(), "/etc/resolv.conf"]),
    ...rules("hide", shared),
    { path: "/tmp", access: "write", source: scratch },
    ...secrets.map(
      (path): Rule => (statSync(path).isDirectory() ? { path, access: "hide" } : standIn(path, "empty", "")),
    ),
    ...mixedFiles().map(({ path, harmless }) => standIn(realpathSync(path), basename(path), harmless)),
    ...rules("read", absolute(policy.readable)),
    ...git.filter(({ access }) => access !== "freeze"),
    { path: workspace, access: policy.readOnly ? "read" : "write" },
    ...rules("write", writable),
    ...git.filter(({ access }) => access === "freeze"),
    ...rules("freeze", [...absolute(policy.frozen), ...(policy.readOnly ? [workspace] : [])]),
  ]);
  // Root's tar fails when it cannot give files away.
  const fixed = { ...caches, TMPDIR: "/tmp", ...(process.getuid?.() === 0 && { TAR_OPTIONS: "--no-same-owner" }) };
  return {
    mounts,
    environment(given) {
      // A version manager may link to its programs from a hidden folder.
      const folders = given.PATH?.split(delimiter).map((folder) => programs.get(folder) ?? folder);
      return { ...given, ...fixed, NPM_CONFIG_CACHE: undefined, PATH: folders?.join(delimiter) };
    },
    remove: () => removeScratch(own),
  };
}

/** The folder that holds a program together with its libraries, given the folder that the program is in. */
export function installationOf(folder: string): string {
  return /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0] ?? (basename(folder) === "bin" ? dirname(folder) : folder);
}

/** The variables that move caches into the scratch folder, but for those that the user made writable. */
function makeCaches(scratch: string, writable: readonly string[]): Environment {
  const usual = (variable: string, name: string) => process.env[variable] || join(homedir(), name);
  mkdirSync(join(scratch, ".cache"), { recursive: true });
  for (const name of INSTALLED) {
    const installed = existing(join(usual("XDG_CACHE_HOME", ".cache"), name));
    if (installed) symlinkSync(installed, join(scratch, ".cache", name));
  }
  const moved = Object.entries(CACHES).map(([variable, name]) => {
    const real = existing(usual(variable, name));
    return [variable, real && writable.some((folder) => isWithin(real, folder)) ? real : join("/tmp", name)];
  });
  return Object.fromEntries(moved);
}

async function removeScratch(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true });
  await remove().catch(async () => {
    // Go, for one, leaves folders that their owner cannot write to.
    const chmod = await startChild({ command: "chmod", args: ["-Rf", "u+rwX", folder], cwd: "/", env: process.env });
    await chmod.ended;
    await remove();
  });
}

function rules(access: Rule["access"], paths: readonly string[]): Rule[] {
  return paths.flatMap((path) => existing(path) ?? []).map((path) => ({ path, access }));
}

/** The real path, or undefined if this user can reach nothing there. */
function existing(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function provided(path: string): string {
  try {
    if (!existing(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw refuse(`${path} cannot be made writable (${messageOf(error)}). Create it, or take it out of "writable".`);
  }
  const real = realpathSync.native(path);
  if (real === "/") throw refuse('With "/" writable there is no sandbox. Name the folders that are needed.');
  return real;
}

function refuse(message: string): SmithersError {
  return new SmithersError("AGENT_CONFIG_INVALID", message);
}
