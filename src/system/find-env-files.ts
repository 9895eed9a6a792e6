// Finds the files in which projects keep their secrets, such as `.env`.
import { homedir } from "node:os";
import { join } from "node:path";
import { entriesIn } from "./paths.ts";

const NAME = /^(\.env([.-].+)?|.+\.env|\.envrc(\..+)?|\.dev\.vars(\..+)?|secrets\.toml|master\.key|\.npmrc|\.netrc)$/i;
/** Templates, and the settings without which a Go toolchain downloads nothing. */
const HARMLESS = /\b(example|sample|template|dist|defaults?|schema)\b|^go\.env$/i;
/** Installs and builds, which are large and hold no secret of the user's. */
const SKIPPED = /^(\.(git|hg|cache|yarn|tox|gradle)|node_modules|\.?venv|site-packages|target|vendor|Library)$/;
/** In the home folder, these hold toolchains and the settings of programs. */
const OF_PROGRAMS = /^\.(?!config$|streamlit$)/;
/** On macOS, a look into one of these makes the system ask the user for permission. */
const GUARDED = /^(Desktop|Documents|Downloads|Movies|Music|Pictures)$/;

export const LEVELS = 5;
const MOST_FOLDERS = 2_000;

export const isEnvName = (name: string) => NAME.test(name) && !HARMLESS.test(name);

export function isSkipped(folder: string, name: string): boolean {
  const isNotInHome = OF_PROGRAMS.test(name) || (process.platform === "darwin" && GUARDED.test(name));
  return SKIPPED.test(name) || (isNotInHome && folder === homedir());
}

interface Search {
  levels?: number;
  isWanted?(name: string): boolean;
  /** Called before a folder is listed, with the levels that are left, its own among them. */
  onFolder?(folder: string, levels: number): void;
}

/** The search goes level by level, so its limits leave out only what lies deepest. */
export function findEnvFiles(root: string, { levels = LEVELS, isWanted = isEnvName, onFolder }: Search = {}): string[] {
  const found: string[] = [];
  const queue = [{ folder: root, left: levels }];
  for (const { folder, left } of queue) {
    onFolder?.(folder, left);
    // What this user cannot list, a command cannot either.
    for (const entry of entriesIn(folder)) {
      const { name } = entry;
      if (!entry.isDirectory()) {
        if (isWanted(name)) found.push(join(folder, name));
      } else if (left > 1 && queue.length < MOST_FOLDERS && !isSkipped(folder, name)) {
        queue.push({ folder: join(folder, name), left: left - 1 });
      }
    }
  }
  return found;
}
