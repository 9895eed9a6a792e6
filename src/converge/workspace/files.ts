// Copies and searches folders of many files, which the system's own programs do several times faster than Node.
import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { entriesOf } from "../../git/git.ts";
import { foldersUpFrom } from "../../system/folders-up.ts";

const run = promisify(execFile);
const MOST_ARGUMENTS = 500;
const IS_MAC = process.platform === "darwin";

/** `whole` keeps modes and times. `linked` shares the files, for what nobody writes. `shared` adds what is missing, for anyone to read. */
const COPIES = {
  whole: IS_MAC ? ["-cRp"] : ["-dR", "--preserve=mode,timestamps,links", "--reflink=auto"],
  linked: IS_MAC ? ["-cRp"] : ["-al"],
  shared: IS_MAC ? ["-R"] : ["-Ru", "--no-preserve=mode", "--reflink=auto"],
};

/** Copies `paths`, which are relative to `from`, to the same places in `into`. */
export async function copyInto(
  into: string,
  from: string,
  paths: readonly string[],
  how: keyof typeof COPIES = "whole",
) {
  const byFolder = new Map<string, string[]>();
  for (const path of paths) {
    const sources = byFolder.get(dirname(path)) ?? [];
    sources.push(join(from, path.replace(/\/$/, "")));
    byFolder.set(dirname(path), sources);
  }
  for (const [folder, sources] of byFolder) {
    mkdirSync(join(into, folder), { recursive: true });
    while (sources.length > 0)
      await run("cp", [...COPIES[how], ...sources.splice(0, MOST_ARGUMENTS), join(into, folder)]);
  }
}

/** What is at `path` in `dir`, with no link followed. `blocked`: a file or a link is where a folder above it should be. */
function whatIsAt(dir: string, path: string): Stats | "blocked" | undefined {
  const [own = "", ...above] = foldersUpFrom(join("/", path.replace(/\/$/, ""))).slice(0, -1);
  const stat = (each: string) => lstatSync(join(dir, each), { throwIfNoEntry: false });
  return above.reverse().every((folder) => stat(folder)?.isDirectory() ?? true) ? stat(own) : "blocked";
}

/** Whether Smithers can write there. A candidate's link could lead it out of the workspace. */
export const isVacant = (dir: string, path: string) => whatIsAt(dir, path) === undefined;

export function isPlainFile(dir: string, path: string): boolean {
  const found = whatIsAt(dir, path);
  return found !== "blocked" && !!found?.isFile();
}

/** A file that is put in a workspace, and is in no commit. */
export interface LooseFile {
  path: string;
  text: string;
  executable?: boolean;
}

export function writeLoose(dir: string, { path, text, executable }: LooseFile): void {
  if (!isVacant(dir, path) && !isPlainFile(dir, path)) throw new Error(`Something else is in the place of ${path}.`);
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text, { mode: executable ? 0o777 : 0o666 });
}

/** The paths that `find` prints with `-print0`. What cannot be read is passed over. */
async function find(start: string, expression: readonly string[]): Promise<string[]> {
  if (!existsSync(start)) return [];
  const { stdout = "" } = await run("find", [start, ...expression], { maxBuffer: 2 ** 28 }).catch((error) => error);
  return entriesOf(stdout);
}

/** The files below `folder` that have changed since `mark` was written. Folders of the names in `except` are left out. */
export function changedSince(
  mark: string,
  folder: string,
  except: readonly string[] = [],
  name = "*",
): Promise<string[]> {
  const pruned = except.flatMap((each) => ["-name", each, "-prune", "-o"]);
  return find(folder, [...pruned, "-type", "f", "-iname", name, "-cnewer", mark, "-print0"]);
}

/** Whether a file or a link below `folder` holds `text`. */
export async function mentions(folder: string, text: string): Promise<boolean> {
  const inFile = ["-type", "f", "-exec", "grep", "-lF", "--null", "-e", text, "{}", "+"];
  return (await find(folder, ["-lname", `${text}*`, "-print0", "-o", ...inFile])).length > 0;
}

/** How much of the disk a file or a folder takes. What cannot be read is passed over. */
export async function bytesIn(path: string): Promise<number> {
  const { stdout = "" } = await run("du", ["-sk", path]).catch((error) => error);
  return 1024 * (Number.parseInt(stdout, 10) || 0);
}
