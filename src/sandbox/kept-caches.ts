// The caches of a sealed sandbox. Each is a folder of `own`: an overlay on the shared cache and the user's where
// bubblewrap can make one, and otherwise a copy of the first or links to the second.
import { mkdirSync, mkdtempSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { type Environment, startChild } from "../system/child-process.ts";
import { entriesIn, isWithin, realPath } from "../system/paths.ts";
import { removeFolder } from "../system/remove-folder.ts";
import type { Backend } from "./backend.ts";
import { downloads, linkIn, PNPM } from "./downloads.ts";
import type { Rule } from "./rules.ts";
import type { Seal } from "./seal.ts";
import { OWN_FOLDER } from "./sealed-view.ts";

export interface KeptCaches {
  rules: Rule[];
  variables: Environment;
  /** The flags for one launch, which come after all mounts. */
  layers(): { flags: string[]; release(): void };
  close(): Promise<void>;
}

interface Setting {
  scratch: string;
  /** Where commands find `scratch`. */
  temporary: string;
  workspace: string;
  writable: readonly string[];
  backend: Backend;
}

interface Overlay {
  name: string;
  /** Lowest first. */
  lower: string[];
}

/** How far down, and in how many folders, a project's manifests are looked for. */
const [SEARCH_DEPTH, SEARCHED_FOLDERS] = [4, 500];
/** By the device that holds `own`, since not every file system can take an overlay's changes. */
const overlaysWork = new Map<number, boolean>();

export async function keepCaches({ at, caches }: Seal, setting: Setting): Promise<KeptCaches> {
  const { scratch, workspace, writable } = setting;
  const own = realPath(caches.own);
  const insideOf = (name: string) => join(setting.backend.remapsPaths ? `${OWN_FOLDER}/caches` : own, name);
  const temporary = join(own, ".temporary");
  await removeFolder(temporary);
  mkdirSync(temporary, { recursive: true });
  const canOverlay = probeOverlays(temporary, setting);
  const files = filesIn(workspace);
  const isNeeded = (project?: RegExp) => files.some((path) => project?.test(basename(path)));

  const rules: Rule[] = [];
  const overlays: Overlay[] = [];
  const places = new Map<string, string>();
  for (const download of downloads()) {
    const { name, place } = download;
    const users = download.users && !isWithin(download.users, at) ? download.users : undefined;
    const isGranted = users && writable.some((folder) => isWithin(users, folder));
    if (isGranted) mkdirSync(users, { recursive: true });
    places.set(name, isGranted ? users : insideOf(name));
    relink(isGranted ? users : insideOf(name), scratch, place);
    if (isGranted) continue;

    const filled = (folder?: string) => (folder && entriesIn(folder).length > 0 ? realPath(folder) : undefined);
    const folder = join(own, name);
    const shared = filled(caches.shared && join(caches.shared, name));
    // Each overlay flushes the disk when a command ends, so there is none for a tool that shows no sign of being used.
    const seed = isNeeded(download.project) || shared || filled(folder) ? filled(users) : undefined;
    const lower = [seed, shared].flatMap((path) => path ?? []);
    if (canOverlay && lower.length > 0) overlays.push({ name, lower });
    else if (lower.length > 0 && !filled(folder)) {
      // It is renamed into place, so that a crash leaves no half of it.
      const draft = mkdtempSync(join(temporary, name));
      await (shared ? copy(shared, draft) : linkIn(download, draft, files));
      renameSync(draft, folder);
    }
    mkdirSync(folder, { recursive: true });
    rules.push({ path: insideOf(name), access: "write", source: folder });
    // Links lead to it, and it may lie in `/tmp`.
    if (seed) rules.push({ path: seed, access: "read" });
  }

  const idle: string[] = [];
  return {
    rules,
    variables: variablesFor(places, setting, isNeeded(PNPM)),
    layers() {
      // Mounting empties an overlay's work folder, so commands that run at the same time cannot share one.
      const work = idle.pop() ?? mkdtempSync(join(temporary, "work-"));
      const flags = overlays.flatMap(({ name, lower }) =>
        overlay(lower, join(own, name), join(work, name), insideOf(name)),
      );
      return { flags, release: () => void idle.push(work) };
    },
    close: () => removeFolder(temporary),
  };
}

/** The other tools find theirs by the links in the scratch folder. */
function variablesFor(
  places: ReadonlyMap<string, string>,
  { temporary, backend }: Setting,
  usesPnpm: boolean,
): Environment {
  // pnpm wants its store at the same path in each round.
  const store = backend.remapsPaths ? `${temporary}/.pnpm/store` : places.get("pnpm-store");
  return {
    GOMODCACHE: places.get("go-modules"),
    GOCACHE: places.get("go-build"),
    PIP_CACHE_DIR: places.get("pip"),
    UV_CACHE_DIR: places.get("uv"),
    // Plug'n'Play does not know a package by a path that has a link in it.
    YARN_GLOBAL_FOLDER: places.get("yarn-berry"),
    COREPACK_HOME: places.get("corepack"),
    POETRY_CACHE_DIR: `${temporary}/.cache/pypoetry`,
    MAVEN_USER_HOME: `${temporary}/.maven`,
    PNPM_HOME: `${temporary}/.pnpm`,
    // Left to itself, pnpm may put a store that it cannot link from into the project. Before version 11 it reads only
    // npm's variables, and npm warns of those that it does not know.
    pnpm_config_store_dir: store,
    ...(usesPnpm && { npm_config_store_dir: store }),
  };
}

function overlay(lower: readonly string[], upper: string, work: string, path: string): string[] {
  mkdirSync(work, { recursive: true });
  return [...lower.flatMap((folder) => ["--overlay-src", folder]), "--overlay", upper, work, path];
}

/** It mounts one layer twice, as two commands at a time would. Some kernels refuse that. */
function probeOverlays(folder: string, { backend }: Setting): boolean {
  if (!backend.remapsPaths) return false;
  const { dev } = statSync(folder);
  if (!overlaysWork.has(dev)) {
    const [lower, upper] = [mkdtempSync(join(folder, "lower-")), mkdtempSync(join(folder, "upper-"))];
    const mounts = ["a", "b"].flatMap((name) => overlay([lower], upper, join(folder, name), `/tmp/${name}`));
    overlaysWork.set(dev, backend.canMount(["--tmpfs", "/tmp", ...mounts]));
  }
  return overlaysWork.get(dev) === true;
}

async function copy(from: string, into: string): Promise<void> {
  const args = process.platform === "darwin" ? ["-cRp", `${from}/.`, into] : ["-aT", "--reflink=auto", from, into];
  const cp = await startChild({ command: "cp", args, cwd: "/", env: process.env });
  const [said, { code }] = await Promise.all([text(cp.stderr), cp.ended]);
  if (code !== 0) throw new Error(`The cache ${from} could not be copied: ${said.split("\n")[0]}`);
}

function relink(target: string, scratch: string, place: string): void {
  const path = join(scratch, place);
  // The folder above may be a link to one of the user's own, which they have made writable.
  if (!isWithin(realPath(dirname(path)), realPath(scratch))) return;
  rmSync(path, { force: true });
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

function filesIn(workspace: string): string[] {
  const files: string[] = [];
  const queue = [{ folder: workspace, depth: 1 }];
  for (const { folder, depth } of queue) {
    for (const entry of entriesIn(folder)) {
      const hasRoom = depth < SEARCH_DEPTH && queue.length < SEARCHED_FOLDERS;
      if (!entry.isDirectory()) files.push(join(folder, entry.name));
      else if (hasRoom && !/^(\.|node_modules$)/.test(entry.name))
        queue.push({ folder: join(folder, entry.name), depth: depth + 1 });
    }
  }
  return files;
}
