// Turns rules about paths into bubblewrap's mounts.
import { lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { entriesIn } from "../system/paths.ts";
import { type Rule, ruleAt, settle } from "./rules.ts";

/** A read-only folder that is shown with the entries that it had at first, whatever the user adds or replaces later. */
export interface Listing {
  path: string;
  entries: { name: string; link?: string }[];
}

/** Each entry is a mount, and bubblewrap's time grows with the square of their number. */
const MOST_ENTRIES = 500;

/** As many of `folders`, from the first on, as can be mounted quickly. */
export function listingsOf(folders: readonly string[]): Listing[] {
  let room = MOST_ENTRIES;
  return folders.flatMap((path) => {
    const found = entriesIn(path);
    if (found.length > room) return [];
    room -= found.length;
    const entries = found.flatMap(({ name }) => {
      try {
        // A network mount that has lost its server would keep the sandbox from starting.
        return {
          name,
          link: lstatSync(join(path, name)).isSymbolicLink() ? readlinkSync(join(path, name)) : undefined,
        };
      } catch {
        return [];
      }
    });
    return { path, entries };
  });
}

/** If `openFolder` is one of the listings, it takes new entries, which go with the command. */
export function mountsFor(rules: readonly Rule[], listings: readonly Listing[], openFolder?: string): string[] {
  const all = settle(rules);
  const listed = listings.filter(({ path }) => {
    const { access, source } = ruleAt(all, path);
    return access === "read" && !source;
  });
  // A mount on top of a listed entry would hang on the user's file, and be lifted when that is replaced.
  const mounted = new Set([...all, ...listed].map(({ path }) => path));
  const mounts = [
    ...all.map((rule) => ({ path: rule.path, flags: flagsOf(rule) })),
    ...listed.map((listing) => ({ path: listing.path, flags: listingFlags(listing, mounted) })),
  ];
  const locked = [...all.filter(isEmptied), ...listed.filter(({ path }) => path !== openFolder)];
  return [
    ...mounts.sort((a, b) => a.path.length - b.path.length).flatMap(({ flags }) => flags),
    // An emptied folder is locked last, once the mount points inside it have been made.
    ...locked.flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

function isEmptied({ access, source }: Rule): boolean {
  return access === "hide" && !source;
}

function flagsOf(rule: Rule): string[] {
  const { path, access, source = path } = rule;
  if (isEmptied(rule)) return ["--tmpfs", path];
  return [{ write: "--bind", hide: "--ro-bind", read: "--ro-bind-try", freeze: "--ro-bind-try" }[access], source, path];
}

function listingFlags({ path: folder, entries }: Listing, mounted: ReadonlySet<string>): string[] {
  const kept = entries.flatMap(({ name, link }) => {
    const path = join(folder, name);
    if (link !== undefined) return ["--symlink", link, path];
    return mounted.has(path) ? [] : ["--ro-bind-try", path, path];
  });
  return ["--tmpfs", folder, ...kept];
}
