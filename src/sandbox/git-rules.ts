// What git needs in order to commit, less all that would make it run a command outside the sandbox later.
import { existsSync, mkdirSync, realpathSync, rmdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { askGit, entriesOf, withSettings } from "../git/git.ts";
import { holdPrivateCopy, type PrivateCopy, worktreeAround } from "../git/private-copy.ts";
import type { Environment } from "../system/child-process.ts";
import { orUndefined, SmithersError } from "../system/errors.ts";
import { isWithin, readIfThere } from "../system/paths.ts";
import { holdCommonDir, MARKS } from "./git-placeholder.ts";
import type { Rule } from "./rules.ts";

/** `commondir` says where the configuration and hooks are. `modules` and `worktrees` hold other checkouts' own. */
const SETTINGS = ["config", "config.worktree", "hooks", "commondir", "gitdir", "modules", "worktrees", MARKS];

interface Repository {
  top: string;
  /** This checkout's own. In a linked worktree it lies inside `common`. */
  gitDir: string;
  common: string;
  hooks: string;
  /** Each setting's name, and the file that it is in. */
  settings: { name: string; file: string }[];
}

export interface GitAccess {
  rules: Rule[];
  signs?: boolean;
  /** Those of git's configuration, in which a remote's address or a header may hold a token. */
  settingFiles?: string[];
  release?(): void | Promise<void>;
}

/** No rule reveals anything in `offLimits` because the repository says that it borrows objects from there. */
export async function gitRules(workspace: string, readOnly: boolean, offLimits: readonly string[]): Promise<GitAccess> {
  const reading = (top: string, common: string) => {
    const borrowed = alternatesOf(common).filter((path) => !offLimits.some((secret) => isWithin(path, secret)));
    return [top, common, ...borrowed].map((path): Rule => ({ path, access: "read" }));
  };
  const worktree = worktreeAround(workspace);
  if (worktree) {
    const visible = reading(worktree.top, worktree.common);
    const access = readOnly ? { rules: visible } : await inPrivateCopy(await holdPrivateCopy(worktree), visible);
    return { ...access, settingFiles: settingFilesOf(worktree.common, await findRepository(workspace)) };
  }
  const repository = await findRepository(workspace);
  if (!repository) return { rules: [] };
  const visible = reading(repository.top, repository.common);
  const settingFiles = settingFilesOf(repository.common, repository);
  if (readOnly) return { rules: visible, settingFiles };
  const release = holdCommonDir(repository.common);
  return { ...writing(repository, visible), settingFiles, release };
}

function settingFilesOf(common: string, repository?: Repository): string[] {
  return [join(common, "config"), ...(repository?.settings.map(({ file }) => file) ?? [])];
}

/** In a `<Worktree>`, nothing of the repository itself can be written. */
async function inPrivateCopy(copy: PrivateCopy, visible: Rule[]): Promise<GitAccess> {
  const { top, common, admin, privateAdmin } = copy;
  const rules: Rule[] = [...visible, ...[common, join(top, ".git")].map((path): Rule => ({ path, access: "freeze" }))];
  // A submodule's files name its git folder, so that cannot be in the copy. Those that exist have settings to protect.
  const modules = join(admin, "modules");
  if (existsSync(join(top, ".gitmodules"))) {
    orUndefined(() => {
      mkdirSync(modules);
      rules.push({ path: modules, access: "write" });
    });
    orUndefined(() => symlinkSync(modules, join(privateAdmin, "modules")));
  }
  async function release() {
    if (rules.some(({ path }) => path === modules)) orUndefined(() => rmdirSync(modules));
    await copy.release();
  }
  // Another command may have wrecked the copy.
  const repository = await findRepository(top);
  if (repository?.gitDir !== privateAdmin) return { rules, release };
  return { ...writing(repository, rules), release };
}

function writing({ top, gitDir, common, hooks, settings }: Repository, given: Rule[]): GitAccess {
  // Only what exists can be mounted read-only. Git treats each of these as it treats its absence.
  orUndefined(() => mkdirSync(join(common, "hooks")));
  if (settings.some(({ name }) => name === "extensions.worktreeconfig")) {
    for (const dir of [common, gitDir])
      orUndefined(() => writeFileSync(join(dir, "config.worktree"), "", { flag: "wx" }));
  }
  const frozen = [
    ...[common, gitDir].flatMap((dir) => SETTINGS.map((name) => join(dir, name))),
    ...(gitDir === common ? [] : [join(common, "HEAD"), join(common, "index")]),
    ...(gitDir === join(top, ".git") ? [] : [join(top, ".git")]),
    ...settings.map(({ file }) => file),
    hooks,
  ];
  const rules = [
    ...given,
    // Git takes its locks beside the files, so even deleting a stash needs the whole of the shared folder.
    ...[common, gitDir].map((path): Rule => ({ path, access: "write" })),
    ...[...new Set(frozen)]
      .filter(existsSync)
      .map((path): Rule => ({ path: realpathSync(path), access: "freeze" }))
      .filter(({ path }) => !given.some((rule) => rule.path === path && rule.access === "write")),
  ];
  return { rules, signs: settings.some(({ name }) => name === "commit.gpgsign") };
}

/** The variables with which git commits and tags without a signature. */
export function withoutSigning(given: Environment): Environment {
  return withSettings(given, { "commit.gpgSign": "false", "tag.gpgSign": "false" });
}

async function findRepository(workspace: string): Promise<Repository | undefined> {
  const ask = (args: string) =>
    askGit(workspace, args.split(" ")).catch((error) => {
      if (!SmithersError.is(error, "GIT_FAILED")) throw error;
    });
  const [paths, listed, worktree] = await Promise.all([
    ask("rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir --git-path hooks"),
    ask("config --list --show-origin --name-only -z"),
    ask("config --local core.worktree"),
  ]);
  const [top, gitDir, common, hooks] = paths?.split("\n") ?? [];
  if (!top || !gitDir || !common || !hooks) return undefined;

  // An earlier command may have written a `.git` that names someone else's repository, so the claim must be mutual.
  const backLink = readIfThere(join(gitDir, "gitdir")).trim();
  const isOwn =
    gitDir === common
      ? gitDir === join(top, ".git") || (!!worktree && resolve(gitDir, worktree) === top)
      : dirname(gitDir) === join(common, "worktrees") &&
        backLink !== "" &&
        resolve(gitDir, backLink) === join(top, ".git");
  if (!isOwn || !existsSync(join(top, ".git"))) return undefined;

  const entries = entriesOf(listed ?? "");
  const settings = entries.flatMap((origin, at) => {
    const isFile = at % 2 === 0 && origin.startsWith("file:");
    return isFile ? [{ name: entries[at + 1] ?? "", file: resolve(top, origin.slice("file:".length)) }] : [];
  });
  return { top, gitDir, common, hooks, settings };
}

function alternatesOf(common: string): string[] {
  const lines = readIfThere(join(common, "objects/info/alternates")).split("\n").filter(Boolean);
  const paths = lines.map((line) => resolve(common, "objects", line)).filter(existsSync);
  return paths.map((path) => realpathSync(path)).filter((path) => basename(path) === "objects");
}
