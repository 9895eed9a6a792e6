// Paths that may not exist.
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "./errors.ts";

/** With links resolved, and the same before and after its last parts are created. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPath(dirname(path)), basename(path));
}

/** Empty unless there is a regular file that this user can read. Opening a pipe would block the whole process. */
export function readIfThere(path: string): string {
  return orUndefined(() => statSync(path).isFile() && readFileSync(path, "utf8")) || "";
}

/** None if there is no such folder. */
export const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

/** None if it is not a folder that this user can read. */
export const entriesIn = (folder: string) => orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** Both are absolute, and no link is followed. A folder is within itself. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Tells a file from the next at its path. A file system gives a new file the number of one that has just gone. */
export function identityOf(path: string): string | undefined {
  const stats = orUndefined(() => lstatSync(path, { bigint: true }));
  return stats && `${stats.ino} ${stats.birthtimeNs}`;
}
