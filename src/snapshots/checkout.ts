// Asks git how a checkout stands, in ways that write nothing and run no command from the repository's settings.
import { dirname, join } from "node:path";
import { entriesOf, type GitOptions, git, missingIn, tryGit, unlessGitFails, withSettings } from "../git/git.ts";
import { PRIVATE_COPY } from "../git/worktree-records.ts";
import { type BytePath, bytesOf, statOf, textOf } from "./byte-paths.ts";
import type { Repository } from "./manifest.ts";

const SUBMODULE = "160000";
/** These follow a remote, or are moved by Smithers itself. */
const NOT_THE_USERS = /^refs\/(stash$|(remotes|prefetch|smithers|proven|worktree|bisect|rewritten)\/)/;

export interface Checkout extends Repository {
  /** The full name of the branch that it is on. */
  branch?: BytePath;
  /** By path from `top`, as are the rest: tracked files that differ from the commit. */
  changed: Map<BytePath, { committed?: string; isDeleted?: boolean }>;
  /** A repository ends in a slash. */
  untracked: BytePath[];
  /** A folder ends in a slash. */
  ignored: BytePath[];
  submodules: BytePath[];
  /** `MODE ID STAGE` for each entry. */
  index: Map<BytePath, string[]>;
}

/** An agent may have made the repository, and these commands run outside its sandbox. */
export async function inertOptions(top: BytePath): Promise<GitOptions> {
  const { stdout } = await tryGit(textOf(top), ["config", "-z", "--name-only", "--get-regexp", "^filter\\."]);
  const filters = entriesOf(stdout.toString());
  const settings = { ...Object.fromEntries(filters.map((name) => [name, ""])), "core.hooksPath": "/dev/null" };
  // A stash's entry needs a name, which the user may not have set.
  const identity = { GIT_COMMITTER_NAME: "Smithers", GIT_COMMITTER_EMAIL: "smithers@localhost" };
  return { env: { ...withSettings(process.env, settings), ...identity, GIT_ALLOW_PROTOCOL: "none" } };
}

/** Undefined unless `top` is the top of a checkout that git can read. */
export async function readCheckout(top: BytePath): Promise<Checkout | undefined> {
  return statOf(join(top, ".git")) && unlessGitFails(read(top));
}

async function read(top: BytePath): Promise<Checkout | undefined> {
  const options = await inertOptions(top);
  const ask = async (command: string, separator: string) => {
    const printed = await git(textOf(top), command.split(" "), { ...options, encoding: "latin1" });
    return printed.split(separator).filter(Boolean);
  };
  const everything = "--untracked-files=all --ignored=matching --ignore-submodules=dirty --no-renames";
  const [[found, used, shared], status, listing, refs] = await Promise.all([
    ask("rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir", "\n"),
    ask(`status --porcelain=v2 -z --branch --no-ahead-behind ${everything}`, "\0"),
    ask("ls-files -z -v --stage", "\0"),
    ask("for-each-ref --format=%(objectname):%(refname):%(HEAD):%(symref)", "\n"),
  ]);
  if (found !== top || !used || !shared) return undefined;
  const [gitDir = used, inCopy] = used.split(`/${PRIVATE_COPY}/`);
  const common = inCopy ? dirname(dirname(gitDir)) : shared;
  const checkout: Checkout = {
    ...{ top, gitDir, common, refs: {}, stashes: [], staged: Object.create(null) },
    ...{ changed: new Map(), untracked: [], ignored: [], submodules: [], index: new Map() },
  };
  for (const line of listing) addIndexEntry(checkout, line);
  for (const line of status) addStatus(checkout, line);
  for (const [id = "", name = "", mark, target] of refs.map((line) => line.split(":"))) {
    if (mark === "*") checkout.branch = name;
    if (!target && !NOT_THE_USERS.test(name)) checkout.refs[name] = id;
    if (name !== "refs/stash") continue;
    const stashes = await ask("log --walk-reflogs --no-show-signature --format=%H:%gs refs/stash --", "\n");
    checkout.stashes = stashes.reverse().map((line) => {
      const colon = line.indexOf(":");
      return { id: line.slice(0, colon), message: bytesOf(line.slice(colon + 1)).toString() };
    });
  }
  const head = status.flatMap((line) => /^# branch\.oid (\w+)$/.exec(line)?.[1] ?? []);
  if (!checkout.branch) [checkout.detached] = head;
  return checkout;
}

function addIndexEntry({ top, index, submodules, changed }: Checkout, line: string): void {
  const tab = line.indexOf("\t");
  const [entry, path] = [line.slice("H ".length, tab), line.slice(tab + 1)];
  index.set(path, [...(index.get(path) ?? []), entry]);
  if (entry.startsWith(SUBMODULE)) submodules.push(path);
  // `git status` never looks at a file that is marked skip-worktree (S) or assume-unchanged (lower case).
  else if (/^[Sa-z]/.test(line) && statOf(join(top, path))) changed.set(path, {});
}

function addStatus({ changed, untracked, ignored, staged, index }: Checkout, line: string): void {
  const fields = line.split(" ");
  const [kind, [inIndex, inFolder] = ""] = fields;
  if (kind === "?") untracked.push(line.slice(2));
  if (kind === "!") ignored.push(line.slice(2));
  if (kind !== "1" && kind !== "u") return;
  const path = fields.slice(kind === "1" ? 8 : 10).join(" ");
  if (inIndex !== ".") staged[path] = index.get(path) ?? [];
  if (fields[2]?.startsWith("S")) return;
  changed.set(path, kind === "1" ? { committed: fields[6], isDeleted: inFolder === "D" } : {});
}

/** Which of these objects the repository lacks. */
export async function missingObjects(top: BytePath, ids: string[], options: GitOptions): Promise<Set<string>> {
  const answers = await git(textOf(top), ["cat-file", "--batch-check"], { ...options, input: ids.join("\n") });
  return new Set(missingIn(answers));
}

/** Whether the commit `id` is part of the history of `tip`. */
export async function isPartOf(top: BytePath, id: string, tip: string, options: GitOptions): Promise<boolean> {
  return (await tryGit(textOf(top), ["merge-base", "--is-ancestor", id, tip], options)).ok;
}

/** Whether the commit `id` is part of a branch, a tag or the commit `tip`. */
export async function isReachable(top: BytePath, id: string, options: GitOptions, tip?: string): Promise<boolean> {
  const tips = ["--branches", "--tags", "--remotes", ...(tip ? [tip] : [])];
  const { ok, stdout } = await tryGit(textOf(top), ["rev-list", "-1", id, "--not", ...tips], options);
  return ok && stdout.length === 0;
}

export const shortName = (ref: BytePath) => textOf(ref).replace(/^refs\/(heads|tags)\//, "");
