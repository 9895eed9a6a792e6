// What convergences leave behind: caches, and the clones and refs of one that never reached its end.

import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { unlessGitFails } from "../git/git.ts";
import type { JobCleanup } from "../runs/gc.ts";
import { smithersHome } from "../system/home.ts";
import { namesIn } from "../system/paths.ts";
import { candidatesRef } from "./candidates/record.ts";
import { PLAN_KIND } from "./job.ts";
import { planSchema } from "./plan/schema.ts";
import { discard, folderOf, Repository } from "./repository.ts";

export const convergeCleanup: JobCleanup = { taskKind: PLAN_KIND, removeLeftovers, removeOldCaches };

/** Branches stay, and no remote is called. */
async function removeLeftovers(dir: string, plan: unknown): Promise<void> {
  const key = planSchema.safeParse(plan).data?.key;
  if (key === undefined) return;
  await discard(folderOf({ key }));
  // The repository may be gone, and the refs with it.
  const repository = await unlessGitFails(Repository.open(dir, { key }));
  if (repository) await unlessGitFails(repository.cleanUp().then(() => repository.removeRefs(candidatesRef({ key }))));
}

/** Each folder under `caches/` is one repository's. */
async function removeOldCaches(cutoff: number, dryRun: boolean): Promise<string[]> {
  const caches = join(smithersHome(), "caches");
  const folders = namesIn(caches).map((name) => join(caches, name));
  const old = folders.filter((folder) => {
    const stat = lstatSync(folder, { throwIfNoEntry: false });
    return stat?.isDirectory() && stat.mtimeMs <= cutoff;
  });
  if (dryRun) return old;
  for (const folder of old) await discard(folder);
  return old.filter((folder) => !existsSync(folder));
}
