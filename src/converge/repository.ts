// The supervisor's hold on git. Every command here runs with the settings of the user's repository or of a repository
// that was made a moment before, so nothing that a worker or a check has written to a `.git` is ever obeyed.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { inert } from "../forge/text/inert.ts";
import { AS_SMITHERS, asEntries, askGit, entriesOf, type GitOptions, git, missingIn, tryGit } from "../git/git.ts";
import { SmithersError } from "../system/errors.ts";
import { homeFolder, smithersHome } from "../system/home.ts";
import { removeFolder } from "../system/remove-folder.ts";
import { redact, withoutKnown } from "../system/secrets.ts";
import type { Plan } from "./plan/schema.ts";
import { isCode } from "./proof/file-kinds.ts";
import type { Candidate } from "./records.ts";
import type { FileChange } from "./trace/evidence.ts";
import { type Config, readConfig, safeDrivers } from "./workspace/git-config.ts";

const SETTINGS = `core.hooksPath=/dev/null core.sparseCheckout=false core.splitIndex=false core.quotePath=false
  core.untrackedCache=false core.ignoreStat=false core.trustctime=true core.checkStat=default core.safecrlf=false
  index.sparse=false gc.auto=0 maintenance.auto=false submodule.recurse=false`
  .split(/\s+/)
  .flatMap((setting) => ["-c", setting]);
/** Whatever the user's settings and the change's `.gitattributes` would make of it. */
const PLAIN_DIFF = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
/** Whatever the user's settings allow. Version 2 of the protocol serves a commit that no ref names. */
export const FETCH_FROM_DISK = ["protocol.version=2", "protocol.file.allow=always"]
  .flatMap((setting) => ["-c", setting])
  .concat("fetch", "--no-tags", "--no-write-fetch-head");
export const PUSH = ["push", "--quiet", "--no-verify"];
const KINDS: Record<string, FileChange["kind"]> = { A: "add", D: "delete" };

/** What to put at a path: another commit's version of it, which may be none, or a text. */
export type Replacement = { path: string } & ({ from: string } | { text: string; executable?: boolean });

/** `count` new lines from the line `start`, counted from 0, in the place of `removed`. */
export interface Hunk {
  start: number;
  count: number;
  removed: string[];
}

/** Some files, and the index that says how they were last seen. */
export interface WorkTree {
  dir: string;
  index: string;
}

export class Repository {
  #config: Promise<Config> | undefined;
  readonly #listings = new Map<string, Promise<Map<string, string>>>();
  readonly #removals: Promise<void>[] = [];

  private constructor(
    /** The top of the user's checkout. Its files are only ever written by a merge. */
    readonly root: string,
    private readonly gitDir: string,
    /** Holds the objects and the refs, which linked worktrees share. */
    readonly commonDir: string,
    readonly plan: Pick<Plan, "key" | "remote" | "usesForge">,
    readonly signal: AbortSignal | undefined,
  ) {}

  static async open(dir: string, plan: Repository["plan"], signal?: AbortSignal): Promise<Repository> {
    const asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
    const [root = dir, gitDir = dir, commonDir = dir] = (await git(dir, asked, { abortSignal: signal })).split("\n");
    return new Repository(root, gitDir, commonDir, plan, signal);
  }

  config(): Promise<Config> {
    this.#config ??= readConfig(this);
    return this.#config;
  }

  git(args: string[], options: GitOptions = {}, dir = this.root): Promise<string> {
    return git(dir, [...SETTINGS, ...args], { abortSignal: this.signal, ...options });
  }

  ask(args: string[], dir = this.root): Promise<string | undefined> {
    return askGit(dir, [...SETTINGS, ...args], { abortSignal: this.signal });
  }

  try(args: string[], dir = this.root, options: GitOptions = {}) {
    return tryGit(dir, [...SETTINGS, ...args], { abortSignal: this.signal, ...options });
  }

  /** A folder of this convergence, outside the repository. */
  folder(...segments: string[]): string {
    return homeFolder("converge", this.plan.key, ...segments);
  }

  /** Gives `work` an empty folder, and removes it afterwards. */
  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = this.folder("scratch", randomUUID());
    try {
      return await work(folder);
    } finally {
      this.#removals.push(discard(folder));
    }
  }

  /** Scratch folders are removed while the work goes on. This waits until they are gone. */
  async close(): Promise<void> {
    await Promise.all(this.#removals.splice(0));
  }

  /** The ref that keeps one of this convergence's commits from git's garbage collection. */
  refOf(...name: (string | number)[]): string {
    return ["refs/smithers", this.plan.key, ...name].join("/");
  }

  /** Points a ref at a commit, here and on the remote. */
  async publish(ref: string, commit: string): Promise<void> {
    await this.git(["update-ref", ref, commit]);
    await this.share(ref, commit);
  }

  /** The same on the remote alone. A run may end on another machine, which could not remove a ref from here. */
  async share(ref: string, commit: string): Promise<void> {
    const { remote } = this.plan;
    if (!remote) return;
    // LFS would upload its files in a hook.
    if (existsSync(join(this.commonDir, "lfs/objects"))) await this.git(["lfs", "push", remote, commit]);
    await this.git([...PUSH, "--force", "--", remote, `${commit}:${ref}`]);
  }

  /** Fetches those of `commits` that another machine made. */
  async obtain(...commits: string[]): Promise<void> {
    const { remote } = this.plan;
    if (!remote) return;
    const known = await this.git(["cat-file", "--batch-check"], { input: `${commits.join("\n")}\n` });
    const missing = missingIn(known);
    if (missing.length === 0) return;
    await this.git(["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--", remote, ...missing]);
  }

  /** Where a ref points: on the remote, if there is one. */
  async tipOf(ref: string): Promise<string | undefined> {
    const { remote } = this.plan;
    if (!remote) return this.ask(["rev-parse", "--quiet", "--verify", `${ref}^{commit}`]);
    const [commit] = /^\w+/.exec(await this.git(["ls-remote", "--", remote, ref])) ?? [];
    if (commit) await this.obtain(commit);
    return commit;
  }

  /** The same for all refs below some prefixes, with nothing fetched. */
  async tipsOf(prefixes: readonly string[]): Promise<Map<string, string>> {
    const { remote } = this.plan;
    const listed = await this.git(
      remote
        ? ["ls-remote", "--", remote, ...prefixes.map((prefix) => `${prefix}*`)]
        : ["for-each-ref", "--format=%(objectname)%09%(refname)", ...prefixes],
    );
    return new Map([...listed.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  /** Runs git on other files than the user's, but with their settings, their filters and their objects. */
  async over(tree: WorkTree, args: string[], options: GitOptions = {}): Promise<string> {
    const env = { GIT_DIR: this.gitDir, GIT_WORK_TREE: tree.dir, GIT_INDEX_FILE: tree.index, ...options.env };
    return this.git([...safeDrivers(await this.config(), this.root), ...args], { ...options, env }, tree.dir);
  }

  /** Puts these files in the index as they now are. */
  async stage(tree: WorkTree, paths: readonly string[]): Promise<void> {
    const input = asEntries(paths);
    await this.over(tree, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input });
  }

  /** The user's checkout that is on a branch, if one is. */
  async checkoutOf(ref: string): Promise<string | undefined> {
    const worktrees = (await this.git(["worktree", "list", "--porcelain"])).split("\n\n");
    return /^worktree (.*)/.exec(worktrees.find((entry) => entry.split("\n").includes(`branch ${ref}`)) ?? "")?.[1];
  }

  async commit(
    tree: string,
    parent: string | readonly string[],
    message: string,
    { sign = false } = {},
  ): Promise<Candidate> {
    const identity = (await this.ask(["var", "GIT_COMMITTER_IDENT"])) ? [] : AS_SMITHERS;
    const parents = [parent].flat().flatMap((each) => ["-p", each]);
    const args = [...identity, "commit-tree", sign ? "--gpg-sign" : "--no-gpg-sign", tree, ...parents];
    const text = this.plan.usesForge ? inert(message) : redact(message);
    return { tree, commit: await this.git(args, { input: `${text.trim()}\n` }) };
  }

  /** The same commit with a signature, if the user's own commits have one. */
  async signed({ tree, commit }: Candidate, parent: string | readonly string[]): Promise<string> {
    if (!(await this.config()).isOn("commit.gpgsign")) return commit;
    const made = await this.commit(tree, parent, await this.messageOf(commit), { sign: true }).catch((error) => {
      if (!SmithersError.is(error, "GIT_FAILED")) throw error;
      const problem = "Your commits are signed, and git cannot sign one now. Unlock the key, or unset commit.gpgSign.";
      throw new SmithersError("MACHINE_FAULT", `${problem}\n${error.message}`);
    });
    return made.commit;
  }

  messageOf(commit: string): Promise<string> {
    return this.git(["log", "-1", "--no-show-signature", "--format=format:%B", commit]);
  }

  /** A throwaway commit: `commit` with some of its files replaced. */
  variantOf(commit: string, replacements: readonly Replacement[]): Promise<Candidate> {
    return this.withScratch(async (scratch) => {
      const files = { dir: scratch, index: join(scratch, "index") };
      const lines: string[] = [];
      for (const each of replacements) {
        const listing = await this.list("from" in each ? each.from : commit);
        const [mode = "0", object = "0".repeat(commit.length)] = listing.get(each.path)?.split(" ") ?? [];
        const blob = "text" in each && (await this.git(["hash-object", "-w", "--stdin"], { input: each.text }));
        const newMode = "text" in each && each.executable ? "100755" : "100644";
        lines.push(`${blob && mode === "0" ? newMode : mode} ${blob || object}\t${each.path}\0`);
      }
      await this.over(files, ["read-tree", commit]);
      await this.over(files, ["update-index", "--replace", "-z", "--index-info"], { input: lines.join("") });
      const tree = await this.over(files, ["write-tree"]);
      return this.commit(tree, commit, await this.messageOf(commit));
    });
  }

  /** A commit's files, each with its mode and object: `100644 0123…`. */
  list(commit: string): Promise<Map<string, string>> {
    const read = async () => {
      const files = new Map<string, string>();
      for (const entry of entriesOf(await this.git(["ls-tree", "-r", "-z", commit]))) {
        const tab = entry.indexOf("\t");
        files.set(entry.slice(tab + 1), entry.slice(0, tab).replace(/ \w+ /, " "));
      }
      return files;
    };
    const listing = this.#listings.get(commit) ?? read();
    this.#listings.set(commit, listing);
    return listing;
  }

  read(commit: string, path: string): Promise<string | undefined> {
    return this.ask(["cat-file", "blob", `${commit}:${path}`]);
  }

  /** The files of a commit that match any line of `patterns`. */
  async pathsWith(commit: string, patterns: string, syntax: "--fixed-strings" | "--extended-regexp") {
    const search = ["grep", "-zl", syntax, "--no-color", "--no-recurse-submodules", "-f", "-", commit];
    const { stdout } = await this.try(search, this.root, { input: patterns });
    return entriesOf(stdout.toString()).map((entry) => entry.slice(commit.length + 1));
  }

  /** A renamed file counts as deleted and added. */
  async changes(from: string, to: string, pathspecs: readonly string[] = []): Promise<FileChange[]> {
    const fields = entriesOf(await this.git([...PLAIN_DIFF, "-z", "--name-status", from, to, "--", ...pathspecs]));
    return fields.flatMap((status, at) => {
      return at % 2 === 0 ? [{ path: fields[at + 1] ?? "", kind: KINDS[status] ?? "update" }] : [];
    });
  }

  /** The old path of each file that has moved, by its new one. */
  async renames(from: string, to: string): Promise<Map<string, string>> {
    const listed = await this.git([
      ...PLAIN_DIFF,
      "-z",
      "--name-status",
      "--find-renames",
      "--diff-filter=R",
      from,
      to,
    ]);
    return new Map(entriesOf(listed).flatMap((path, at, all) => (at % 3 === 2 ? [[path, all[at - 1] ?? path]] : [])));
  }

  async hunks(from: string, to: string, path: string, was = path): Promise<Hunk[]> {
    const paths = [was, path].map((each) => `:(literal)${each}`);
    const patch = await this.git([...PLAIN_DIFF, "--text", "--unified=0", "--find-renames", from, to, "--", ...paths]);
    const found = [...patch.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))? @@[^\n]*((?:\n-[^\n]*)*)/gm)];
    return found.map(([, start, count = "1", old = ""]) => ({
      start: Number(start) - Number(count !== "0"),
      count: Number(count),
      removed: old.split("\n-").slice(1),
    }));
  }

  /** One NUL in a comment makes git call a file binary, and would hide its code from the reviewer. */
  async diff(from: string, to: string): Promise<string> {
    const counts = entriesOf(await this.git([...PLAIN_DIFF, "--numstat", "-z", from, to]));
    const hidden = counts.flatMap((entry) => (entry.startsWith("-\t-\t") && isCode(entry) ? entry.slice(4) : []));
    const patch = (flags: string[], magic: string) => {
      const pathspecs = hidden.map((path) => `:(${magic})${path}`);
      return this.git([...PLAIN_DIFF, "--patch", "--find-renames", ...flags, from, to, "--", ...pathspecs]);
    };
    const parts = [await patch([], "literal,exclude"), hidden.length > 0 && (await patch(["--text"], "literal"))];
    // A line that is removed, or is only context, may hold a secret that the base has.
    return withoutKnown(parts.filter(Boolean).join("\n").replaceAll("\0", "\\0"));
  }

  /** Removes this convergence's folders and refs. Its branches stay. */
  async cleanUp(): Promise<void> {
    await this.close();
    await discard(folderOf(this.plan));
    const { remote } = this.plan;
    await this.removeRefs(this.refOf());
    if (remote) await this.git([...PUSH, "--prune", "--", remote, `${this.refOf("*")}:${this.refOf("*")}`]);
  }

  /** Those below a prefix, in this repository alone. */
  async removeRefs(prefix: string): Promise<void> {
    const refs = await this.git(["for-each-ref", "--format=delete %(refname)", `${prefix}/`]);
    if (refs) await this.git(["update-ref", "--stdin"], { input: `${refs}\n` });
  }
}

export const folderOf = ({ key }: Pick<Plan, "key">) => join(smithersHome(), "converge", key);

/** What a check has made impossible to remove is no reason to lose its result. */
export const discard = (folder: string) => removeFolder(folder).catch(() => {});
