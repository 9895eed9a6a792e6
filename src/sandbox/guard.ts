// A mount covers the file that was there when a command started. This notices when the user has since put another in its
// place, or has made a secret file where there was none.
import { existsSync, lstatSync, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { isEnvName } from "../system/find-env-files.ts";
import { foldersUpFrom } from "../system/folders-up.ts";
import { isWithin } from "../system/paths.ts";
import type { Listing } from "./mounts.ts";
import { type Rule, ruleAt, settle } from "./rules.ts";

export interface Secret {
  path: string;
  /** What commands find in its place. */
  harmless?: string;
  isLoose?: boolean;
}

export interface Protection {
  rules: readonly Rule[];
  /** Takes the rules for secrets that have appeared or changed. */
  added: Rule[];
  listings: readonly Listing[];
  /** Where a secret is likeliest to appear. */
  expected: readonly string[];
  /** The frozen paths that must stay so. Undefined if a replaced file stays protected. */
  frozen: readonly string[] | undefined;
  /** A folder in whose place commands see something else. */
  unseen?: string;
  /** What is secret by now. Those of projects are as `search` last found them. */
  secrets(): Secret[];
  search(): Promise<void>;
  cover(secret: Secret): Rule;
}

/** For the folders that are not watched, such as the user's other projects. */
const SEARCH_EVERY_MS = 60_000;

/** `onGap` has to end the commands that are running. Gives the function that stops the watch. */
export function guard(protection: Protection, onGap: (path: string) => void): () => void {
  const { rules, added, expected, frozen } = protection;
  const { mounted, isExposed } = viewOf(protection);
  const identities = new Map(mounted.map((path) => [path, identityOf(path)]));
  let search: Promise<void> | undefined;
  let isClosed = false;

  function check(): void {
    if (isClosed) return;
    // A command cannot replace what is mounted, so someone else has.
    const replaced = [...identities].flatMap(([path, was]) =>
      existsSync(path) && identityOf(path) !== was ? path : [],
    );
    const settled = settle([...rules, ...added]);
    const isDue = ({ path }: Secret) => {
      const { access } = ruleAt(settled, path);
      // What appears where a command can write may be its own.
      return access === "hide" ? replaced.includes(path) : access !== "write" && isExposed(path);
    };
    const due = protection.secrets().filter(isDue);
    added.push(...due.flatMap((secret) => orUndefined(() => protection.cover(secret)) ?? []));
    for (const path of new Set([...replaced, ...due.map(({ path }) => path)])) {
      if (frozen) identities.set(path, identityOf(path));
      onGap(path);
    }
  }

  function checkProjects(): void {
    const before = search;
    search = (async () => {
      await before;
      if (!isClosed)
        await protection
          .search()
          .then(check)
          .catch(() => {});
    })();
  }

  const paths = [...mounted, ...expected];
  const telling = new Set(paths.flatMap((path) => foldersUpFrom(path)));
  const folders = new Set(paths.flatMap((path) => foldersUpFrom(dirname(path)).find(existsSync) ?? []));
  const watchers = [...folders].flatMap((folder) => {
    const heard = (event: string, name: string | null) => {
      // It fails if a file goes while it looks, and that is heard too.
      if (telling.has(join(folder, name ?? ""))) orUndefined(check);
      if (event === "rename" && isEnvName(name ?? "")) checkProjects();
    };
    // Past the system's limit of watches, the timer still finds it.
    return orUndefined(() => watch(folder, { persistent: false }, heard).on("error", () => {})) ?? [];
  });
  const timer = setInterval(checkProjects, SEARCH_EVERY_MS).unref();
  return () => {
    isClosed = true;
    clearInterval(timer);
    for (const watcher of watchers) watcher.close();
  };
}

/** The paths whose mounts hang on the user's own files, and whether a command would find a new file. */
function viewOf({ rules, listings, frozen, unseen }: Protection) {
  const settled = settle(rules);
  const shown = listings.filter(({ path }) => ruleAt(settled, path).access === "read");
  const listed = new Map(shown.map(({ path, entries }) => [path, entries.map(({ name }) => name)]));
  const isSeen = (path: string) => unseen === undefined || !isWithin(path, unseen);
  const isLeftOut = (path: string) => listed.get(dirname(path))?.includes(basename(path)) === false;
  const isGranted = (path: string) => rules.some((rule) => rule.path === path && rule.access === "read");
  const isMounted = ({ path, access, source }: Rule) =>
    isSeen(path) && !listed.has(dirname(path)) && (frozen?.includes(path) || (access === "hide" && !!source));
  return {
    mounted: frozen ? settled.filter(isMounted).map(({ path }) => path) : [],
    isExposed: (path: string) => isSeen(path) && !isGranted(path) && !foldersUpFrom(path).some(isLeftOut),
  };
}

/** A file system gives a new file the number of one that has just gone. */
function identityOf(path: string): string | undefined {
  const stats = orUndefined(() => lstatSync(path, { bigint: true }));
  return stats && `${stats.ino} ${stats.birthtimeNs}`;
}
