// A workspace's own copies of the `writable` paths, for a run whose writes must reach no other.
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { remapsPaths } from "../../sandbox/sandbox.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { expandHome } from "../../sandbox/secret-paths.ts";
import { isWithin, realPath } from "../../system/paths.ts";
import type { Context } from "../context.ts";
import { bytesIn, copyInto } from "./files.ts";
import type { Workspace } from "./workspace.ts";

const MOST_COPIED_BYTES = 500_000_000;

/** One in the checkout leads into the workspace, and so is private already. */
function sharedPaths({ repository: { root }, plan }: Context): string[] {
  return plan.writable.map((path) => realPath(resolve(root, expandHome(path)))).filter((path) => !isWithin(path, root));
}

/** What a run would share with others even so, if anything. */
export async function whatStaysShared(context: Context): Promise<string | undefined> {
  const [service] = context.plan.services ?? [];
  if (service) return `the service ${service}`;
  let bytes = 0;
  for (const path of sharedPaths(context)) {
    if (!remapsPaths()) return `${path}, for which no sandbox here can show a copy`;
    bytes += await bytesIn(path);
    if (bytes > MOST_COPIED_BYTES) return `${path}, which is too large to copy`;
  }
  return undefined;
}

export async function copyWritable({ context, folder }: Workspace): Promise<Seal["copies"]> {
  const copies: Record<string, string> = {};
  for (const [at, path] of sharedPaths(context).entries()) {
    const own = join(realPath(folder), `writable-${at}`);
    copies[path] = join(own, basename(path));
    if (existsSync(path)) await copyInto(own, dirname(path), [basename(path)]);
    else mkdirSync(join(own, basename(path)), { recursive: true });
  }
  return copies;
}
