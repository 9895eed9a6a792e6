// Which of the files that projects keep their secrets in, such as `.env`, a sandbox hides.
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { addCheckoutSecrets } from "../git/checkout-secrets.ts";
import { askGit, entriesOf } from "../git/git.ts";
import { adminOf, isOurs } from "../git/worktree-records.ts";
import { orUndefined } from "../system/errors.ts";
import { findEnvFiles, isEnvName } from "../system/find-env-files.ts";
import { foldersUpFrom, foldersUpToTop } from "../system/folders-up.ts";
import { isWithin, readIfThere, realPath } from "../system/paths.ts";
import { findSecrets } from "../system/secrets.ts";
import { onEnvFileChange } from "./env-watch.ts";
import { withoutCredentials } from "./mixed-files.ts";

/** What a command finds in such a file. */
export const HIDDEN_NOTE = "# Smithers hides this file from agents. The user can show it by adding it to `writable`.\n";

/** A forced `git add` makes git track the note that stood in a file's place. That does not count. */
const NOTE_IDS = ["sha1", "sha256"].map((hash) =>
  createHash(hash).update(`blob ${HIDDEN_NOTE.length}\0${HIDDEN_NOTE}`).digest("hex"),
);

/** Each is a mount, and bubblewrap's start grows with the square of their number. */
const MOST_IN_HOME = 250;
const HOME_SEARCH_LASTS_MS = 60_000;

/** Far more than settings take. */
const MOST_BYTES = 256 * 1024;

let inHome: { home: string; found: string[] } | undefined;

/** An install still has to find the project's registry. */
export function harmlessVersionOf(path: string): string {
  return basename(path) === ".npmrc" ? withoutCredentials(readIfThere(path)) : HIDDEN_NOTE;
}

const hasSecret = (path: string) => basename(path) !== ".npmrc" || harmlessVersionOf(path) !== readIfThere(path);

const topOf = (path: string) => foldersUpToTop(path)?.at(-1) ?? path;

export const isInMadeWorktree = (path: string) => isOurs(topOf(path));

/**
 * Nothing tells who has made a new file in a folder that both the user and an agent write to, so its text decides. What the
 * repository has committed, as in a template, is no secret.
 */
export function holdsSecret(path: string): boolean {
  const stats = orUndefined(() => statSync(path));
  if (!stats) return false;
  if (!stats.isFile() || stats.size > MOST_BYTES) return true;
  addCheckoutSecrets(dirname(path));
  return findSecrets(readIfThere(path)).length > 0;
}

/** Those besides the home folder. */
export function placesToSearch(workspace: string, isSealed: boolean): { root: string; levels?: number }[] {
  const top = topOf(workspace);
  const admin = adminOf(top);
  const own = isSealed || isOurs(top) ? [] : new Set([top, workspace]);
  const mainCheckout = admin ? [dirname(dirname(dirname(admin)))] : [];
  return [
    ...[...own, ...mainCheckout].map((root) => ({ root })),
    ...foldersUpFrom(workspace).map((root) => ({ root, levels: 1 })),
  ];
}

/**
 * The real paths of such files: in the workspace's checkout, above it and in the home folder. Left out are those that the
 * checkout tracks, and those in a workspace that Smithers made, since its set-up or its agent put them there.
 */
export async function envFiles(workspace: string, isSealed = false): Promise<string[]> {
  const top = topOf(workspace);
  const isMade = isSealed || isOurs(top);
  const found = [
    ...placesToSearch(workspace, isSealed).flatMap(({ root, levels }) => findEnvFiles(root, { levels })),
    ...(isMade ? [] : await besideTracked(top)),
    ...searchHome(),
  ];
  const all = [...new Set(found.map(realPath))].filter(isFile).filter(hasSecret);
  const own = all.filter((path) => isWithin(path, top));
  return [...(isMade ? [] : await untracked(own)), ...all.filter((path) => !isWithin(path, top))];
}

function searchHome(): string[] {
  const home = homedir();
  if (inHome?.home === home) return inHome.found;
  const forget = () => {
    inHome = undefined;
  };
  const stop = onEnvFileChange(home, forget);
  setTimeout(() => {
    stop();
    forget();
  }, HOME_SEARCH_LASTS_MS).unref();
  inHome = { home, found: findEnvFiles(home).filter(hasSecret).slice(0, MOST_IN_HOME) };
  return inHome.found;
}

/** A link by that name may lead to a folder, such as a Python environment, or nowhere. */
function isFile(path: string): boolean {
  const stats = orUndefined(() => statSync(path));
  return !!stats && (stats.isFile() || stats.isFIFO());
}

/** In a large repository they may lie deeper than a search goes. Git lists an untracked folder as one entry. */
async function besideTracked(top: string): Promise<string[]> {
  if (!foldersUpToTop(top)) return [];
  const untracked = await listFiles(top, "--others", "--directory");
  return untracked.filter((name) => isEnvName(basename(name))).map((name) => join(top, name));
}

/** Each is judged by the checkout that it is in, since a workspace may hold several. */
async function untracked(paths: string[]): Promise<string[]> {
  const byCheckout = new Map<string, string[]>();
  for (const path of paths) {
    const top = foldersUpToTop(dirname(path))?.at(-1);
    if (top) byCheckout.set(top, [...(byCheckout.get(top) ?? []), path]);
  }
  const tracked = new Set<string>();
  for (const [top, own] of byCheckout) {
    for (const entry of await listFiles(top, "--stage", "--", ...own)) {
      const [, id = "", name = ""] = /^\d+ (\w+) \d\t(.*)/s.exec(entry) ?? [];
      if (!NOTE_IDS.includes(id)) tracked.add(join(top, name));
    }
  }
  return paths.filter((path) => !tracked.has(path));
}

/**
 * The text of a global ignore file that adds, to the user's own, those of `hidden` that git would take for new files.
 * `git add -A` would commit the note in such a file's place, and `git stash -u` would fail. Undefined if there are none.
 */
export async function ignoring(workspace: string, hidden: readonly string[]): Promise<string | undefined> {
  const top = foldersUpToTop(workspace)?.at(-1);
  const own = hidden.filter((path) => top && isWithin(path, top));
  if (!top || own.length === 0) return undefined;
  const listed = await listFiles(top, "--others", "--exclude-standard", "--", ...own);
  // A nested repository is listed whole.
  const names = listed.filter((name) => !name.endsWith("/"));
  if (names.length === 0) return undefined;
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  // The repository's own settings are not asked: a command may have made them name a secret file.
  const users = await askGit(top, ["config", "--global", "--includes", "--path", "core.excludesFile"]);
  return [readIfThere(users ?? usual), ...names.map((name) => `/${name.replace(/[*?[\\ ]/g, "\\$&")}`), ""].join("\n");
}

/** Empty where git cannot tell, or is not installed. */
async function listFiles(top: string, ...args: string[]): Promise<string[]> {
  const listing = await askGit(top, ["--literal-pathspecs", "ls-files", "-z", ...args]).catch(() => undefined);
  return entriesOf(listing ?? "");
}
