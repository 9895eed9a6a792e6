// Tells what of the user's work is gone. A file that an agent has edited further, or committed, is not.
import { relative } from "node:path";
import { isWithin } from "../system/paths.ts";
import { counted, listed } from "../system/wording.ts";
import { nameIn, textOf } from "./byte-paths.ts";
import { type Checkout, inertOptions, isReachable, readCheckout, shortName } from "./checkout.ts";
import { entryIn, isUnchanged } from "./compare.ts";
import type { ManifestEntry, Repository } from "./manifest.ts";
import { numbersOf, readSnapshot, restoreCommand, type Snapshot, type SnapshotOwner } from "./series.ts";

/** A notice for the owner's first snapshot and each of `others`, if it has something that no earlier one names. */
export async function lossNotices(owner: SnapshotOwner, others: (Snapshot | undefined)[]): Promise<string[]> {
  const told = new Set<string>();
  const notices = [];
  try {
    const numbers = new Set([...numbersOf(owner).slice(0, 1), ...others.flatMap((other) => other?.number ?? [])]);
    for (const number of numbers) {
      const snapshot = others.find((other) => other?.number === number) ?? readSnapshot(owner, number);
      const lost = (await lossesSince(snapshot)).filter((name) => !told.has(name));
      for (const name of lost) told.add(name);
      if (lost.length === 0) continue;
      const where = textOf(snapshot.manifest.root);
      notices.push(
        `Work that ${where} held before the agent started is gone: ${listed(lost, 5)}. To bring it back: ${restoreCommand(snapshot)}`,
      );
    }
  } catch {
    // The work has ended, and a checkout that cannot be looked at is no reason to change how.
  }
  return notices;
}

async function lossesSince(snapshot: Snapshot): Promise<string[]> {
  const { root, files, repositories } = snapshot.manifest;
  const checkouts = await Promise.all(repositories.map(({ top }) => readCheckout(top)));
  const lost = [];
  for (const [at, repository] of repositories.entries()) {
    const now = checkouts[at];
    lost.push(...(now ? await lostHistory(repository, now) : [nameIn(root, `${repository.top}/.git`)]));
  }
  const wasReset = ({ path, committed }: ManifestEntry) => {
    const now = checkouts.findLast((checkout) => checkout && isWithin(path, checkout.top));
    if (!now || !committed) return false;
    const name = relative(now.top, path);
    return !now.changed.has(name) && now.index.get(name)?.[0]?.includes(committed);
  };
  for (const saved of files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    // Any build may clear an ignored folder.
    if (saved.kind === "absent" || saved.ignored === "folder") continue;
    const now = entryIn(root, saved.path);
    const isLost = now.kind === "absent" || (wasReset(saved) && !isUnchanged(saved, now, snapshot));
    if (isLost) lost.push(nameIn(root, saved.path));
  }
  return [...new Set(lost)];
}

async function lostHistory({ top, refs, detached, stashes }: Repository, now: Checkout): Promise<string[]> {
  const lost = [];
  // Smithers starts its own branches again for each run, and moves its own refs with each fetch.
  const isOwn = (name: string) => name.includes("/smithers/") || name.startsWith("refs/smithers-");
  const moved = Object.entries(refs).filter(([name, id]) => now.refs[name] !== id && !isOwn(name));
  const hasLeft = detached !== undefined && detached !== now.detached;
  const options = moved.length > 0 || hasLeft ? await inertOptions(top) : {};
  if (hasLeft && !(await isReachable(top, detached, options, now.detached))) lost.push("commits of the detached HEAD");
  for (const [name, id] of moved) {
    const isTag = name.startsWith("refs/tags/");
    if (!now.refs[name] && isTag) lost.push(`the tag ${shortName(name)}`);
    else if (!(await isReachable(top, id, options))) lost.push(`commits of ${shortName(name)}`);
  }
  const left = new Set(now.stashes.map(({ id }) => id));
  const dropped = stashes.filter(({ id }) => !left.has(id)).length;
  return dropped > 0 ? [...lost, `${counted(dropped, "item")} of the stash`] : lost;
}
