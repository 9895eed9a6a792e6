// Decides what a sandbox can see and write, and prepares its scratch folder.
import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { withSettings } from "../git/git.ts";
import type { Environment } from "../system/child-process.ts";
import { messageOf, orUndefined, setupError } from "../system/errors.ts";
import { foldersUpFrom } from "../system/folders-up.ts";
import { homeFolder } from "../system/home.ts";
import { isWithin, realPath } from "../system/paths.ts";
import { makePrivateFolder } from "../system/private-folders.ts";
import { removeFolder } from "../system/remove-folder.ts";
import type { Backend } from "./backend.ts";
import { moveCaches } from "./caches.ts";
import { seedScratch } from "./downloads.ts";
import { type GitAccess, gitRules, withoutSigning } from "./git-rules.ts";
import type { Protection, Secret } from "./guard.ts";
import { hostProblem, localHosts } from "./hosts.ts";
import { type KeptCaches, keepCaches } from "./kept-caches.ts";
import { mixedFiles, mixedPaths, PATH_COPY } from "./mixed-files.ts";
import { listingsOf } from "./mounts.ts";
import type { Reach } from "./outbound.ts";
import { holdSettings, isFileName, type Setting } from "./placeholders.ts";
import { ProjectSecrets } from "./project-secrets.ts";
import { looseSettings } from "./put-back.ts";
import type { Rule } from "./rules.ts";
import { parseService, type Seal } from "./seal.ts";
import { installationOf, SealedView } from "./sealed-view.ts";
import { expandHome, secretPaths } from "./secret-paths.ts";
import { UnmovedView } from "./unmoved-view.ts";

/** Paths are absolute, under `~/`, or relative to the workspace. Each keeps its own path inside the sandbox. */
export interface SandboxPolicy {
  workspace: string;
  /** Neither the workspace nor its repository can be written. */
  readOnly?: boolean;
  /** Default: `true`. With `false`, there is only a loopback of the command's own. */
  network?: boolean;
  /** If set, the only hosts that commands reach, besides `endpoints`, a seal's services and the registries. */
  hosts?: readonly string[];
  /** Further files and folders to write to, even hidden ones. A missing folder is created. */
  writable?: readonly string[];
  /** Further folders to write to, by their real paths, each with the one that is written in its place. Linux only. */
  copies?: Readonly<Record<string, string>>;
  /** Shown read-only although they lie in `/tmp` or a hidden folder. They must exist by now. */
  readable?: readonly string[];
  /** Read-only although they lie in a writable folder. */
  frozen?: readonly string[];
  /** Frozen too, and a command cannot create one that is missing. */
  settings?: readonly Setting[];
  /** Hidden besides the usual secrets. */
  hidden?: readonly string[];
  /** Programs that are not on `PATH`. Each stays visible with the installation that it is part of. */
  programs?: readonly string[];
  /** The `PATH` that commands will get, whose programs stay visible wherever they are. Default: this process's. */
  path?: string;
  /** Names the scratch folder, so that it is removed when a crashed run is resumed. */
  processTag?: string;
  /** The workspace stands in for a checkout. A path in that checkout then means the same path in the workspace. */
  seal?: Seal;
  /** With a seal or `hosts`: URLs that commands can reach even on this machine, such as a model's. */
  endpoints?: readonly string[];
  /** With a seal and no `hosts`: the machine's own network, for a program that cannot use a proxy. */
  sharesNetwork?: boolean;
  /** On macOS: the login keychain can be used. */
  keychain?: boolean;
}

export interface SandboxPlan extends Protection {
  /** The machine's own network, none, or a way out through a proxy. */
  network: "shared" | "none" | Reach;
  /** What the proxy has said to requests for hosts that are not allowed. */
  refusals: Set<string>;
  /** Takes a backend's files, and goes with the sandbox. */
  folder: string;
  /** In `folder`. Commands write their temporary files and caches here. */
  scratch: string;
  /** The files of git's configuration. */
  gitSettings: readonly string[];
  keychain?: boolean;
  view?: SealedView;
  caches?: KeptCaches;
  pathOf(program: string): string;
  environment(given: Environment): Environment;
  remove(): Promise<void>;
}

const MOST_REFUSALS = 20;
const IGNORE_FILE = ".git-ignore";
/** Smithers's own programs, such as `apply-patch`, run in the sandbox too. */
const OWN_PACKAGE = dirname(fileURLToPath(import.meta.url)).replace(/\/(dist(\/[^/]+)?|src\/sandbox)$/, "");

export async function planSandbox(policy: SandboxPolicy, backend: Backend): Promise<SandboxPlan> {
  const { seal } = policy;
  const { remapsPaths } = backend;
  const workspace = existing(policy.workspace);
  // Made now, since only what exists can be hidden.
  const store = orUndefined(() => realpathSync.native(homeFolder()));
  if (!workspace) throw setupError(`There is no folder ${policy.workspace} to work in. Create it.`);
  if (workspace === "/" || workspace === store) {
    throw setupError(`A sandbox cannot have ${workspace} as its workspace. Work in a project's folder.`);
  }
  const refusals = new Set<string>();
  const network = networkOf(policy, (text) => refusals.size < MOST_REFUSALS && refusals.add(text));
  const view = seal && new (remapsPaths ? SealedView : UnmovedView)(seal, workspace);
  const onHost = (path: string) => resolve(workspace, expandHome(path));
  const absolute = (paths: readonly string[] = []) => paths.map(onHost).map((path) => view?.inWorkspace(path) ?? path);
  // An earlier command may have turned any path in the workspace into a link, so none is followed out of it.
  const isInside = (path: string) => isWithin(path, workspace) || isWithin(path, resolve(policy.workspace));
  const leadsOut = (path: string) => isInside(path) && !isWithin(realPath(path), workspace);
  const toShow = (paths?: readonly string[]) => absolute(paths).filter((path) => !leadsOut(path));
  const copies = { ...seal?.copies, ...policy.copies };
  const granted = absolute(
    [policy.writable, seal?.writable, Object.keys(policy.copies ?? {})].flatMap((each) => each ?? []),
  );
  const link = granted.find(leadsOut);
  if (link)
    throw setupError(`${link} is a link that leads out of the workspace. Put its target in "writable" instead.`);
  // A folder in the place of a missing `.env` or `~/.npmrc` would break the user's own tools.
  const writable = granted.filter((path) => existing(path) || !isFileName(basename(path))).map(provided);
  const logins = secretPaths();
  const expected = [...logins, ...mixedPaths()].map(realPath);
  // Before the secrets are looked for, so that none can come in between.
  const listings = remapsPaths ? listingsOf(foldersInHomeAround(expected)) : [];
  const secrets = allExisting(logins);
  // Sockets in these, such as Docker's, tmux's and the session bus, start processes outside the sandbox.
  const shared = allExisting(["/run", "/var/tmp", "/tmp", tmpdir()]);
  const notOurs = secrets.filter((path) => path !== store);
  // A sealed workspace has a repository of its own, which nothing outside a sandbox trusts.
  const git: GitAccess = seal ? { rules: [] } : await gitRules(workspace, !!policy.readOnly, notOurs);
  // A harness may keep such a file in its own folder. To write to a project's folder is no reason to read its secrets.
  const ownFolders = writable.filter((path) => secrets.includes(path) || path.startsWith(`${realPath(homedir())}/.`));
  const isShown = (path: string) => granted.map(realPath).includes(path) || ownFolders.includes(dirname(path));
  const isWritable = (path: string) =>
    [...writable, ...(policy.readOnly ? [] : [workspace])].some((folder) => isWithin(path, folder));

  const searched = (policy.path ?? process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const realFolders = new Map(searched.map((folder) => [folder, existing(folder) ?? folder]));
  const needed = [process.execPath, ...(policy.programs ?? [])].map(onHost).filter((path) => !leadsOut(path));
  const programs = allExisting([...searched.filter((path) => !leadsOut(path)), ...needed]).map((path) => {
    const root = installationOf(path);
    return secrets.includes(root) || shared.includes(root) ? path : root;
  });

  const own = realpathSync.native(makePrivateFolder(policy.processTag));
  const scratch = join(own, "tmp");
  const temporary = remapsPaths ? "/tmp" : scratch;
  const ignoreFile = join(scratch, IGNORE_FILE);
  const projects = new ProjectSecrets({ workspace, isSealed: !!seal, isShown, isWritable, ignoreFile });
  let substitutes = 0;
  const hide = (path: string, content = path.endsWith(".json") ? "{}" : ""): Rule => {
    if (statSync(path).isDirectory()) return { path, access: "hide" };
    const source = join(own, String(substitutes++));
    writeFileSync(source, content);
    return { path, access: "hide", source };
  };
  const secretsWith = (logins: readonly string[]): Secret[] => [
    ...logins.map((path) => ({ path })),
    ...mixedFiles(workspace, git.settingFiles),
    ...projects.all,
  ];
  const cover = ({ path, harmless, isLoose }: Secret): Rule => ({
    ...hide(path, harmless),
    ...(isLoose && { isLoose }),
  });
  const settings = holdSettings(policy.settings ?? [], writable, remapsPaths ? own : undefined);
  const usual = (): Rule[] => [
    ...rules("read", [...programs, installationOf(OWN_PACKAGE), homedir(), "/etc/resolv.conf"]),
    ...secretsWith(secrets).map(cover),
    ...rules("read", toShow(policy.readable)),
    ...rules("hide", shared),
    { path: temporary, access: "write", source: scratch, isScratch: remapsPaths },
    ...git.rules.filter(({ access }) => access !== "freeze"),
    { path: workspace, access: policy.readOnly ? "read" : "write" },
    ...writable.map((path): Rule => ({ path, access: "write", source: copies[path] })),
    ...git.rules.filter(({ access }) => access === "freeze"),
    ...rules("freeze", [...absolute(policy.frozen), ...(policy.readOnly ? [workspace] : [])]),
    ...settings.rules,
    ...allExisting(absolute(policy.hidden)).map((path) => hide(path)),
  ];
  const moved = moveCaches(scratch, temporary, writable);
  let caches: KeptCaches | undefined;
  async function remove() {
    settings.release();
    await projects.close();
    await Promise.all([git.release?.(), removeFolder(own), caches?.close()]);
  }
  let all: Rule[];
  try {
    if (seal) caches = await keepCaches(seal, { scratch, temporary, workspace, writable, backend });
    else await seedScratch(scratch, workspace, writable);
    await projects.open();
    all = [...(caches?.rules ?? []), ...usual()];
    all = view?.arrange(all, needed) ?? all;
  } catch (error) {
    await remove();
    throw error;
  }
  // With the signing key hidden, every commit would fail.
  const cannotSign = seal || (git.signs && !writable.some((path) => [".gnupg", ".ssh"].includes(basename(path))));
  const variables = {
    TMPDIR: temporary,
    // Root's tar fails when it cannot give files away.
    ...(process.getuid?.() === 0 && { TAR_OPTIONS: "--no-same-owner" }),
  };
  return {
    rules: all,
    added: [],
    listings,
    expected,
    // Seatbelt's rules follow a path, whichever file is there.
    frozen: remapsPaths ? [...allExisting(git.settingFiles ?? []), ...settings.guarded] : undefined,
    unseen: seal?.at,
    loose: looseSettings(policy.settings ?? [], isWritable, !remapsPaths),
    secrets: () => secretsWith(allExisting(secretPaths())),
    onSecrets: (listener) => projects.onChange(listener),
    cover,
    network,
    refusals,
    folder: own,
    scratch,
    gitSettings: git.settingFiles ?? [],
    keychain: policy.keychain,
    view,
    caches,
    pathOf: (program) => view?.program(program) ?? program,
    environment(given) {
      // A version manager may link to its programs from a hidden folder.
      const folders = given.PATH?.split(delimiter).map(
        (folder) => view?.program(folder) ?? realFolders.get(folder) ?? folder,
      );
      const unsigned = { ...given, ...(cannotSign && withoutSigning(given)) };
      return {
        ...unsigned,
        ...moved(given),
        ...caches?.variables,
        ...(projects.isIgnoring && withSettings(unsigned, { "core.excludesFile": join(temporary, IGNORE_FILE) })),
        ...variables,
        PATH: folders?.join(delimiter),
        [PATH_COPY]: folders?.join(delimiter),
      };
    },
    remove,
  };
}

function networkOf(policy: SandboxPolicy, onRefusal: Reach["onRefusal"]): SandboxPlan["network"] {
  const { seal, hosts, endpoints = [] } = policy;
  const problem = hosts?.map(hostProblem).find(Boolean);
  if (problem) throw setupError(`hosts has a wrong entry. ${problem}.`);
  const services = [...(seal?.services ?? []), ...localHosts(hosts ?? [])].map(parseService);
  if (policy.network === false) return "none";
  return hosts || (seal && !policy.sharesNetwork) ? { services, endpoints, hosts, onRefusal } : "shared";
}

/** The home folder, and then those in it that hold one of `paths` or would come to. */
function foldersInHomeAround(paths: readonly string[]): string[] {
  const home = realPath(homedir());
  const around = paths.flatMap((path) => foldersUpFrom(dirname(path)).find(existsSync) ?? []);
  return home === "/" ? [] : allExisting([home, ...around.filter((folder) => isWithin(folder, home))]);
}

function rules(access: Rule["access"], paths: readonly string[]): Rule[] {
  return allExisting(paths).map((path) => ({ path, access }));
}

function allExisting(paths: readonly string[]): string[] {
  return [...new Set(paths.flatMap((path) => existing(path) ?? []))];
}

/** The real path, or undefined if this user can reach nothing there. */
function existing(path: string): string | undefined {
  return orUndefined(() => realpathSync.native(path));
}

function provided(path: string): string {
  try {
    if (!existing(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw setupError(`${path} cannot be made writable (${messageOf(error)}). Create it, or take it out of "writable".`);
  }
  const real = realpathSync.native(path);
  if (real === "/") throw setupError('With "/" writable there is no sandbox. Name the folders that are needed.');
  return real;
}
