// `.smithers/config.toml`: a repository's usual options. It comes with a clone, so it is trusted less than a flag is.
import "../../agents/harnesses/shipped.ts";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { mayBeModelKey } from "../../agents/cli/variables.ts";
import { git, tryGitSync } from "../../git/git.ts";
import { mixedPaths } from "../../sandbox/mixed-files.ts";
import { expandHome, secretPaths } from "../../sandbox/secret-paths.ts";
import { readAccounts } from "../../seats/accounts.ts";
import { invalidInput, messageOf } from "../../system/errors.ts";
import { foldersUpFrom } from "../../system/folders-up.ts";
import { isWithin, realPath } from "../../system/paths.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { toml } from "../../system/toml.ts";
import { describeIssues } from "../../workflow/schemas.ts";
import { type ConvergeOptions, type Options, optionsSchema, spellings } from "../options.ts";

export const SETTINGS_FILE = ".smithers/config.toml";

const KEYS = Object.entries(optionsSchema.shape).flatMap(([name, schema]) =>
  spellings.get(schema)?.inFile ? name : [],
);

const LOGIN_VARIABLE = /^(GH|GITHUB|GITLAB|GLAB|GITEA|FORGEJO|CI_JOB|SMITHERS|TEMPORAL)_(\w+_)?(KEY|TOKEN)$/i;
const isLogin = (name: string) => LOGIN_VARIABLE.test(name) || mayBeModelKey(name);

/**
 * The nearest file from `cwd` up to `root`, with its commands and paths as they are from `cwd`. With `commit`, the file
 * is that commit's, whatever the checkout holds.
 */
export async function readSettings(root: string, cwd: string, commit?: string): Promise<Options> {
  const nameIn = (folder: string) => {
    const path = join(folder, SETTINGS_FILE);
    return commit ? `${commit}:${relative(root, path)}` : path;
  };
  const exists = (name: string) => (commit ? tryGitSync(root, ["cat-file", "-e", name], {}).ok : existsSync(name));
  const folder = foldersUpFrom(cwd).find((each) => isWithin(each, root) && exists(nameIn(each)));
  if (!folder) return {};
  const file = nameIn(folder);
  const settings = await parse(file, async () =>
    commit
      ? Buffer.from(await git(root, ["cat-file", "blob", file], { encoding: "latin1" }), "latin1")
      : readFileSync(file),
  );
  const paths = (given?: string[]) => given?.map((path) => resolve(folder, expandHome(path)));
  const placed = { ...settings, copy: paths(settings.copy), writable: paths(settings.writable) };
  const excess = beyondItsRights(placed, root);
  if (excess) throw invalidInput(`${file} cannot ${excess} if you mean it.`);
  if (folder === cwd) return placed;
  const there = (command: string) => `${shellCommand("cd", relative(cwd, folder))} && ${command}`;
  return { ...placed, checks: settings.checks?.map(there), setup: settings.setup && there(settings.setup) };
}

async function parse(file: string, read: () => Promise<Buffer>): Promise<Options> {
  const refuse = (problem: string) => invalidInput(`${file} ${problem}`);
  let table: object;
  try {
    table = toml().parse(new TextDecoder("utf-8", { fatal: true }).decode(await read()));
  } catch (error) {
    throw refuse(`cannot be read. Correct it, and save it as UTF-8.\n${messageOf(error).trim()}`);
  }
  const unknown = Object.keys(table).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    const { closest } = await import("fastest-levenshtein");
    throw refuse(
      `has no setting "${unknown}". Did you mean "${closest(unknown, KEYS)}"? It takes: ${KEYS.join(", ")}.`,
    );
  }
  const { data, error } = optionsSchema.safeParse(table);
  if (error) throw refuse(`has a wrong value. ${describeIssues(error)}. Correct it.`);
  return data;
}

function beyondItsRights({ writable = [], copy = [], env = [] }: Options, root: string): string | undefined {
  const secrets = [...secretPaths(), ...mixedPaths()].map(realPath);
  const reveals = (path: string) =>
    isWithin(realPath(homedir()), path) || secrets.some((secret) => isWithin(path, secret) || isWithin(secret, path));
  const opened = writable.map(realPath).find(reveals);
  if (opened) return `make ${opened} writable, since logins are kept there. Use --writable`;

  const isOwn = (path: string) => isWithin(path, root) && !isWithin(path, join(root, ".git"));
  const copied = copy.find((path) => !isOwn(realPath(path)) || reveals(realPath(path)));
  if (copied) return `copy ${copied}, which is not one of the checkout's own files. Use --copy`;

  const keys = [
    ...Object.entries(process.env).flatMap(([name, value]) => (value && isLogin(name) ? value : [])),
    ...readAccounts().flatMap(({ apiKey, apiKeyEnv = "" }) => apiKey ?? (process.env[apiKeyEnv] || [])),
  ];
  const passed = env.find((name) => isLogin(name) || keys.includes(process.env[name] ?? ""));
  return passed && `pass on ${passed}, which is an agent's key or a forge's token. Use --env`;
}

/** Lists add up, apart from the chains of agents. `setup` is left to the caller, since an issue's own comes between. */
export function withSettings(
  options: ConvergeOptions,
  { agents, reviewers, setup, ...settings }: Options,
): ConvergeOptions {
  const merged = Object.entries({ ...settings, worker: agents, reviewer: reviewers }).map(([name, inFile]) => {
    const given: unknown = Reflect.get(options, name);
    const addsUp = name in settings && Array.isArray(inFile) && Array.isArray(given);
    return [name, addsUp ? [...new Set([...inFile, ...given])] : (given ?? inFile)];
  });
  return { ...options, ...Object.fromEntries(merged) };
}
