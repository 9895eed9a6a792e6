// Fits the tester's files into a worker's commit, so that neither one's are lost.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../repository.ts";
import type { LooseFile } from "../workspace/files.ts";
import type { TestFile } from "./record.ts";

/** Undefined if the commit leaves no place for it. */
export async function placeIn(repository: Repository, commit: string, file: TestFile): Promise<LooseFile | undefined> {
  const { path, text, was, executable } = file;
  const listing = await repository.list(commit);
  if (was === undefined) {
    const folders = path.split("/").map((_, at, all) => all.slice(0, at).join("/"));
    if (folders.some((folder) => listing.has(folder))) return undefined;
    // A file system may not tell names apart by their case.
    const taken = [...listing.keys()].map((each) => `${each.toLowerCase()}/`);
    let free = path;
    while (taken.some((each) => each.startsWith(`${free.toLowerCase()}/`))) free = besides(free);
    return { path: free, text, executable };
  }
  if (!listing.get(path)?.startsWith("100")) return undefined;
  const theirs = String((await repository.try(["cat-file", "blob", `${commit}:${path}`])).stdout);
  const merged = theirs === was ? text : await union(repository, [theirs, was, text]);
  return merged === undefined ? undefined : { path, text: merged, executable };
}

/** A name that the same runner takes for a test: `add_withheld.test.js`, `add_withheld_test.go`. */
export const besides = (path: string) => path.replace(/(_test|_spec|(?<=[a-z])Tests?)?(\.[^/]*)?$/, "_withheld$&");

/** Where both have added at one place, both additions are kept whole. It writes no git object. */
function union(repository: Repository, texts: [ours: string, base: string, theirs: string]) {
  return repository.withScratch(async (scratch) => {
    mkdirSync(scratch, { recursive: true });
    const paths = texts.map((_, at) => join(scratch, String(at)));
    for (const [at, path] of paths.entries()) writeFileSync(path, texts[at] ?? "");
    const { ok, stdout } = await repository.try(["merge-file", "--stdout", "--union", "--diff3", ...paths]);
    return ok ? String(stdout) : undefined;
  });
}

export async function placeAll(repository: Repository, commit: string, files: readonly TestFile[]) {
  const placed = await Promise.all(files.map((file) => placeIn(repository, commit, file)));
  return placed.filter((file) => file !== undefined);
}
