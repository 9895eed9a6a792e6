// Puts a commit's files in a folder as the user's git would, with its submodules and a `.git` of its own.
import { copyFileSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { join, posix } from "node:path";
import { entriesOf } from "../../git/git.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { withLock } from "../../system/folder-lock.ts";
import { removeFolder } from "../../system/remove-folder.ts";
import { fingerprint } from "../../system/secrets.ts";
import { Repository, type WorkTree } from "../repository.ts";
import { ownFilters } from "./git-config.ts";
import { writeGitFolder } from "./git-folder.ts";

export const SUBMODULE = "160000 ";

export interface Checkout extends WorkTree {
  commit: string;
  /** What `HEAD` is. If it is not `commit`, the difference shows in `git status`. */
  head: string;
  /** Whose `.gitmodules` says where submodules may be fetched from. */
  trusted: string;
}

/** Files that already match `index` stay as they are. Returns what a sandbox must show. */
export async function checkOut(repository: Repository, checkout: Checkout): Promise<Seal["shown"]> {
  const { dir, index, commit, head } = checkout;
  mkdirSync(dir, { recursive: true });
  await removeFolder(join(dir, ".git"));
  // The user's repository does this itself, so it runs its filters and fetches what a partial clone lacks.
  const [, files] = await Promise.all([
    repository.over(checkout, ["read-tree", "--reset", "-u", commit]),
    repository.list(commit),
  ]);
  const shown = await writeGitFolder(repository, dir, head);
  copyFileSync(index, join(dir, ".git/index"));
  if (head !== commit) await repository.git(["read-tree", "--reset", head], {}, dir);
  await trustFilteredFiles(repository, dir);

  const submodules = [...files].filter(([, entry]) => entry.startsWith(SUBMODULE));
  const inner = submodules.map(([path, entry]) => checkOutSubmodule(repository, checkout, path, entry));
  return [...shown, ...(await Promise.all(inner)).flat()];
}

/** The workspace has neither the filter nor its key, so its git would take a decrypted file for an edited one. */
async function trustFilteredFiles(repository: Repository, dir: string): Promise<void> {
  const filters = ownFilters(await repository.config()).filter((name) => /^[\w-]+$/.test(name));
  if (filters.length === 0) return;
  const input = await repository.git(["ls-files", "-z", ...filters.map((name) => `:(attr:filter=${name})`)], {}, dir);
  await repository.git(["update-index", "--assume-unchanged", "-z", "--stdin"], { input }, dir);
}

export const submoduleOf = ({ dir, index }: WorkTree, path: string): WorkTree => ({
  dir: join(dir, path),
  index: `${index}-${fingerprint(path)}`,
});

/** One that is to be had nowhere stays empty, as in a plain clone. */
async function checkOutSubmodule(repository: Repository, outer: Checkout, path: string, entry: string) {
  const commit = entry.slice(SUBMODULE.length);
  const { dir, index } = submoduleOf(outer, path);
  await Promise.all([dir, index].map(removeFolder));
  mkdirSync(dir);
  const source = await submoduleAt(repository, outer.trusted, path, commit);
  if (!source) return [];
  const trusted = (await repository.list(outer.trusted)).get(path)?.slice(SUBMODULE.length) ?? commit;
  const isThere = await source.ask(["cat-file", "-t", trusted]);
  return checkOut(source, { dir, index, commit, head: commit, trusted: isThere ? trusted : commit });
}

/** The repository that has a submodule's commit, if one is to be had. */
export async function submoduleAt(repository: Repository, trusted: string, path: string, commit: string) {
  return (await holding(repository, join(repository.root, path), commit)) ?? fetched(repository, trusted, path, commit);
}

async function holding({ plan, signal }: Repository, dir: string, commit: string): Promise<Repository | undefined> {
  if (!existsSync(join(dir, ".git"))) return undefined;
  const found = await Repository.open(dir, plan, signal).catch(() => undefined);
  return (await found?.ask(["cat-file", "-t", commit])) ? found : undefined;
}

/** Clones a submodule that the user's checkout lacks, once for each convergence. */
async function fetched(repository: Repository, trusted: string, path: string, commit: string) {
  const url = await addressOf(repository, trusted, path);
  if (!url) return undefined;
  const folder = repository.folder("submodules", fingerprint(url));
  const [clone, draft, tried] = [join(folder, "clone"), join(folder, "draft"), join(folder, commit)];
  return withLock(join(folder, "lock"), { abortSignal: repository.signal }, async () => {
    if (!existsSync(tried)) {
      await removeFolder(draft);
      const cloning = ["clone", "--quiet", "--no-checkout", "--origin=origin", "--template=", "--", url, draft];
      if (!existsSync(clone) && (await repository.try(cloning)).ok) renameSync(draft, clone);
      // No branch need lead to it.
      if (existsSync(clone)) await repository.try(["fetch", "--quiet", "origin", commit], clone);
      mkdirSync(tried);
    }
    return holding(repository, clone, commit);
  });
}

async function addressOf(repository: Repository, commit: string, path: string): Promise<string | undefined> {
  const listed = await repository.ask(["config", "--list", "-z", "--blob", `${commit}:.gitmodules`]);
  const declared = entriesOf(listed ?? "").map((entry) => entry.split("\n"));
  const section = declared
    .find(([name, value]) => name?.endsWith(".path") && value === path)?.[0]
    ?.slice(0, -"path".length);
  const { values } = await repository.config();
  const setting = (key: string) => values.get(section + key) ?? declared.find(([name]) => name === section + key)?.[1];
  const url = section && setting("update") !== "none" ? setting("url") : undefined;
  if (!url || !/^\.\.?\//.test(url)) return url;
  const [, host = "", place = ""] =
    /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/.exec(values.get("remote.origin.url") ?? repository.root) ?? [];
  return host + posix.join(place, url);
}
