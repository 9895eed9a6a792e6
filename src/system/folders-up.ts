import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

/** An absolute path and each folder above it, innermost first. */
export function foldersUpFrom(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...foldersUpFrom(dirname(path))];
}

/** From `path` up to the top of its checkout. Undefined outside one. */
export function foldersUpToTop(path: string): string[] | undefined {
  const folders = foldersUpFrom(path);
  const top = folders.findIndex(isCheckout);
  return top < 0 ? undefined : folders.slice(0, top + 1);
}

/** An empty `.git`, such as Codex's sandbox leaves in `/tmp` when it is killed, makes no repository. */
function isCheckout(folder: string): boolean {
  const git = join(folder, ".git");
  return existsSync(join(git, "HEAD")) || (existsSync(git) && statSync(git).isFile());
}
