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

const MOST = { levels: 5, folders: 2_000 };

export const isEnvName = (name: string) => NAME.test(name) && !HARMLESS.test(name);

/** The search goes level by level, so its limits leave out only what lies deepest. */
export function findEnvFiles(root: string, levels = MOST.levels, isWanted = isEnvName): string[] {
  const found: string[] = [];
  const queue = [{ folder: root, level: 1 }];
  const home = homedir();
  const isSkipped = (folder: string, name: string) =>
    SKIPPED.test(name) ||
    (folder === home && (OF_PROGRAMS.test(name) || (process.platform === "darwin" && GUARDED.test(name))));
  for (const { folder, level } of queue) {
    // What this user cannot list, a command cannot either.
    for (const entry of entriesIn(folder)) {
      const { name } = entry;
      if (!entry.isDirectory()) {
        if (isWanted(name)) found.push(join(folder, name));
      } else if (level < levels && queue.length < MOST.folders && !isSkipped(folder, name)) {
        queue.push({ folder: join(folder, name), level: level + 1 });
      }
    }
  }
  return found;
}
