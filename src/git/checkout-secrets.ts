// Makes the secrets in a checkout's `.env` files known, so that they are hidden wherever they turn up, and forgets
// any value that the checkout has committed.
import { readFileSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { parseEnv } from "node:util";
import { orUndefined } from "../system/errors.ts";
import { findEnvFiles } from "../system/find-env-files.ts";
import { foldersUpToTop } from "../system/folders-up.ts";
import { type Secret, secretsInSetting, secretsInText } from "../system/secret-values.ts";
import { addPublished, addSecrets, knownTexts } from "../system/secrets.ts";
import { GREP_INPUT, tryGitSync } from "./git.ts";

/** Any other file is searched as text. */
const IS_DOTENV = /\.env|\.dev\.vars/i;
const MOST = { files: 100, bytes: 256 * 1024, searchMs: 2_000 };

/** By checkout and value. */
const searched = new Set<string>();

/** `given` are further files of settings, or folders of them. */
export function addCheckoutSecrets(dir: string, given: readonly string[] = []): void {
  const folders = foldersUpToTop(resolve(dir));
  const top = folders?.at(-1);
  const files = new Set([
    ...(folders ?? [dir]).flatMap((folder) => findEnvFiles(folder, folder === (top ?? dir) ? {} : { levels: 1 })),
    ...given.flatMap((path) => [path, ...findEnvFiles(path, { isWanted: () => true }).slice(0, MOST.files)]),
  ]);
  for (const [name, secrets] of [...files].flatMap(secretsOfFile)) addSecrets(name, secrets);
  if (top) for (const text of committed(top, knownTexts())) addPublished(text);
}

function secretsOfFile(path: string): [name: string, secrets: Secret[]][] {
  // To read a pipe, as password managers offer in the place of `.env`, would wait for a person.
  // What this user cannot read, no agent of theirs can print.
  const stats = orUndefined(() => statSync(path));
  const text = stats?.isFile() && stats.size <= MOST.bytes && orUndefined(() => readFileSync(path, "utf8"));
  if (!text) return [];
  const file = basename(path);
  if (!IS_DOTENV.test(file)) return [[`a secret from ${file}`, secretsInText(text)]];
  return Object.entries(parseEnv(text.trimStart())).map(([name, value = ""]) => [
    `the value of ${name} in ${file}`,
    secretsInSetting(name, value),
  ]);
}

/** Those of `values` that the last commit holds. What cannot be looked up in time stays a secret. */
function committed(top: string, values: string[]): string[] {
  const sought = values.filter((value) => !value.includes("\n") && !searched.has(`${top}\0${value}`));
  if (sought.length === 0) return [];
  for (const value of sought) searched.add(`${top}\0${value}`);
  const options = { input: sought.join("\n"), timeout: MOST.searchMs };
  const { stdout: matches } = tryGitSync(top, [...GREP_INPUT, "-I", "HEAD"], options);
  return sought.filter((value) => matches.includes(value));
}
