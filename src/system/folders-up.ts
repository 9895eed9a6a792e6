import { dirname } from "node:path";

/** An absolute path and each folder above it, innermost first. */
export function foldersUpFrom(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...foldersUpFrom(dirname(path))];
}
