// A mount covers the file that was there when a command started. This notices when the user has since put another in its
// place, or has made a secret file where there was none.
import { existsSync, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { foldersUpFrom } from "../system/folders-up.ts";
import { identityOf, isWithin } from "../system/paths.ts";
import type { Listing } from "./mounts.ts";
import type { LooseSetting } from "./put-back.ts";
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
  loose: readonly LooseSetting[];
  /** What is secret by now. */
  secrets(): Secret[];
  /** For those that are not `expected`. */
  onSecrets(listener: () => void): void;
  cover(secret: Secret): Rule;
}

interface Alarms {
  /** Has to end the commands that are running. */
  onGap(path: string): void;
  onPutBack(path: string, aside: string): void;
}

export function guard(protection: Protection, { onGap, onPutBack }: Alarms) {
  const { rules, added, expected, frozen, loose } = protection;
  const { mounted, isExposed } = viewOf(protection);
  const identities = new Map(mounted.map((path) => [path, identityOf(path)]));
  let isClosed = false;

  function check(): void {
    if (isClosed) return;
    // A command cannot replace what is mounted, so someone else has. Once a setting has gone, a command could make it.
    const replaced = [...identities].flatMap(([path, was]) =>
      (existsSync(path) || frozen?.includes(path)) && identityOf(path) !== was ? path : [],
    );
    const settled = settle([...rules, ...added]);
    const isDue = ({ path, isLoose }: Secret) => {
      const rule = ruleAt(settled, path);
      if (rule.access === "hide") return replaced.includes(path);
      // Any other secret that a command can write is one that it was given.
      return isExposed(path) && (rule.access !== "write" || (isLoose && showsItself(rule)));
    };
    const due = protection.secrets().filter(isDue);
    added.push(...due.flatMap((secret) => orUndefined(() => protection.cover(secret)) ?? []));
    for (const path of new Set([...replaced, ...due.map(({ path }) => path)])) {
      if (!hasMoved(path)) onGap(path);
      if (frozen) identities.set(path, identityOf(path));
    }
  }

  /** A mount goes with its file when that, or a folder above it, is renamed. */
  function hasMoved(path: string): boolean {
    const now = identityOf(path);
    return !!now && !identities.has(path) && [...identities].some(([from, was]) => was === now && !existsSync(from));
  }

  function putBack({ path, putBack }: LooseSetting): void {
    const aside = orUndefined(() => putBack(isClosed));
    if (aside) onPutBack(path, aside);
  }

  const paths = [...mounted, ...expected];
  const telling = new Set(paths.flatMap((path) => foldersUpFrom(path)));
  const watched = [...paths, ...loose.map(({ path }) => path)];
  const folders = new Set(watched.flatMap((path) => foldersUpFrom(dirname(path)).find(existsSync) ?? []));
  const watchers = [...folders].flatMap((folder) => {
    const heard = (_: string, name: string | null) => {
      const path = join(folder, name ?? "");
      for (const setting of loose) if (setting.path === path) putBack(setting);
      // It fails if a file goes while it looks, and that is heard too.
      if (telling.has(path)) orUndefined(check);
    };
    // Past the system's limit of watches, the next search for secrets still finds it.
    return orUndefined(() => watch(folder, { persistent: false }, heard).on("error", () => {})) ?? [];
  });
  protection.onSecrets(() => orUndefined(check));
  return {
    /** A command that starts now gets no mount for a file that has moved, until the search has found it. */
    beforeCommand(): void {
      for (const path of identities.keys()) {
        if (!existsSync(path) && !frozen?.includes(path)) identities.set(path, undefined);
      }
    },
    stop(): void {
      if (isClosed) return;
      isClosed = true;
      for (const watcher of watchers) watcher.close();
      for (const setting of loose) putBack(setting);
    },
  };
}

const showsItself = ({ path, source = path }: Rule) => source === path;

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
