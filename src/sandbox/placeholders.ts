// Only what exists can be mounted read-only. So while a sandbox is open, a blank stands in for each setting that is missing.
import { existsSync, lstatSync, mkdirSync, mkdtempSync, rmdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { isEnvName } from "../system/find-env-files.ts";
import { smithersHome } from "../system/home.ts";
import { isWithin, realPath } from "../system/paths.ts";
import { fingerprint } from "../system/secrets.ts";
import { newMark, removeLastMark } from "./marks.ts";
import type { Rule } from "./rules.ts";

const FILE_NAME =
  /\.(jsonc?|toml|ya?ml|xml|ini|cfg|conf|properties|md|txt|log|db|sqlite3?|pem)$|^\.(\w+rc|gitconfig)$/i;
/** A placeholder's time of change, in seconds. Once the user writes to one, it is theirs. */
const UNTOUCHED = 1_000_000;

export const isFileName = (name: string) => FILE_NAME.test(name) || isEnvName(name);

/** A file or a folder that a program obeys. */
export interface Setting {
  /** Absolute. */
  path: string;
  /** A text that means no more than a missing file does. Default: nothing, or `{}`. Null if there is none. */
  blank?: string | null;
  /**
   * For a JSON file that the program replaces so often that its commands could never finish if each time stopped them:
   * the keys under which it names commands to run.
   */
  commandKeys?: readonly string[];
  /** A folder of scripts that the program writes for itself and runs again. Commands get an empty one of their own. */
  isScratch?: boolean;
}

/**
 * Freezes settings. Given a `spare` folder, a missing folder of them is one in there, so that a program can unpack its
 * own tools and nothing lasts.
 */
export function holdSettings(settings: readonly Setting[], writable: readonly string[], spare?: string) {
  const releases: (() => void)[] = [];
  const rules = settings.flatMap(({ path: given, blank, isScratch }): Rule[] => {
    if (isScratch && !spare) return [];
    const path = realPath(given);
    const release = blank !== null && writable.some((folder) => isWithin(path, folder)) && holdPlaceholder(path, blank);
    if (release) releases.push(release);
    if (!existsSync(path)) return [];
    if (!(release || isScratch) || !spare || isFileName(basename(path))) return [{ path, access: "freeze" }];
    return [{ path, access: "write", source: mkdtempSync(join(spare, "setting-")) }];
  });
  return {
    rules,
    guarded: settings.flatMap(({ path, commandKeys }) => (commandKeys ? [] : realPath(path))),
    release() {
      for (const release of releases) orUndefined(release);
    },
  };
}

/** Gives the function that releases it, unless something of the user's is there. */
function holdPlaceholder(path: string, blank = blankFor(basename(path))): (() => void) | undefined {
  const isFolder = !isFileName(basename(path));
  const stats = () => orUndefined(() => lstatSync(path));
  const isOurs = () => stats()?.mtimeMs === UNTOUCHED * 1000;
  if (stats() && !isOurs()) return undefined;
  const mark = newMark(join(smithersHome(), "placeholders", fingerprint(path)));
  // A step fails if another sandbox has done it, or if this user, and so the sandbox, may not.
  orUndefined(() => mkdirSync(mark, { recursive: true, mode: 0o700 }));
  orUndefined(() => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (isFolder) mkdirSync(path, 0o700);
    else writeFileSync(path, blank, { flag: "wx", mode: 0o600 });
    utimesSync(path, UNTOUCHED, UNTOUCHED);
  });
  return () => {
    removeLastMark(mark);
    if (isOurs()) (isFolder ? rmdirSync : rmSync)(path);
  };
}

function blankFor(name: string): string {
  if (!/\.jsonc?$/.test(name)) return "";
  return /mcp/.test(name) ? '{ "mcpServers": {} }\n' : "{}\n";
}
