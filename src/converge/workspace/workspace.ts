// A workspace is the user's repository at another commit. Workers and checks both get theirs here.
import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { entriesOf } from "../../git/git.ts";
import { remapsPaths } from "../../sandbox/sandbox.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { expandHome } from "../../sandbox/secret-paths.ts";
import type { Context } from "../context.ts";
import type { Plan } from "../plan/schema.ts";
import type { WorkTree } from "../repository.ts";
import { sharedCaches } from "./caches.ts";
import { checkOut } from "./checkout.ts";
import { isVacant } from "./files.ts";
import { pythonFor } from "./python.ts";

export class Workspace implements WorkTree {
  readonly dir: string;
  /** Kept beside the files, out of a confined command's reach. */
  readonly index: string;
  /** What has been put here from the user's checkout. */
  readonly lent: string[] = [];
  shown: Seal["shown"] = [];

  /** `folder` is the workspace's own, and holds its files, its index and its caches. */
  constructor(
    readonly context: Context,
    readonly folder: string,
  ) {
    const ups = (context.plan.outside ?? []).map((path) => path.split("../").length - 1);
    // Deep enough that `../../lib` is still in the folder.
    this.dir = join(folder, ...(ups.length > 0 ? Array(Math.max(...ups)).fill("up") : []), "work");
    this.index = join(folder, "index");
  }

  /** Brings the tracked files to `commit`. `head` is what the workspace's git is on. */
  async checkOut(commit: string, head = commit): Promise<void> {
    const { repository, plan } = this.context;
    await repository.obtain(commit, head, plan.base);
    this.shown = await checkOut(repository, { dir: this.dir, index: this.index, commit, head, trusted: plan.base });
  }

  /** Copies files of the user's that git does not hold. The commit's own files come first. */
  async lend(copies: NonNullable<Plan["copy"]>): Promise<void> {
    for (const { from, to } of copies) {
      const source = resolve(this.context.repository.root, from);
      if (!existsSync(source) || !isVacant(this.dir, to)) continue;
      await cp(realpathSync(source), join(this.dir, to), { recursive: true, verbatimSymlinks: true });
      this.lent.push(to);
    }
  }

  /** How `commands` are to see it. Where paths cannot be remapped, links do what they can of the mounts' work. */
  async seal(commands: readonly string[], caches?: Seal["caches"]): Promise<Seal> {
    const { repository, plan } = this.context;
    const { root } = repository;
    const isMounted = remapsPaths();
    const python = await pythonFor(this, isMounted ? root : this.dir, commands);
    const borrowed = [...python.environments, ...(plan.outside ?? [])].filter((path) => existsSync(join(root, path)));
    for (const path of borrowed) {
      const isOutside = path.startsWith("../");
      if (isOutside ? existsSync(join(this.dir, path)) : isMounted || !isVacant(this.dir, path)) continue;
      mkdirSync(dirname(join(this.dir, path)), { recursive: true });
      symlinkSync(join(root, path), join(this.dir, path));
    }
    this.lent.push(...python.environments);
    const mounted = borrowed.map((path) => ({ path: join(root, path), source: realpathSync(join(root, path)) }));
    const own = join(this.folder, "caches");
    mkdirSync(own, { recursive: true });
    return {
      at: root,
      shown: [...this.shown, ...mounted],
      services: plan.services ?? [],
      passed: plan.env ?? [],
      env: python.env,
      writable: plan.writable.map((path) => resolve(root, expandHome(path))),
      caches: caches ?? { own, shared: sharedCaches(repository) },
    };
  }

  /** Tracked files that no longer match the index. */
  async rewritten(): Promise<string[]> {
    mkdirSync(this.dir, { recursive: true });
    return entriesOf(await this.context.repository.over(this, ["diff", "--name-only", "--ignore-submodules", "-z"]));
  }

  /** What the index does not hold, apart from what was lent. A whole folder is named as one, with a slash at its end. */
  async untracked({ ignoredToo = true } = {}): Promise<string[]> {
    const flags = ["--others", "--directory", ...(ignoredToo ? [] : ["--no-empty-directory", "--exclude-standard"])];
    const paths = entriesOf(await this.context.repository.over(this, ["ls-files", "-z", ...flags]));
    return paths.filter((path) => !this.lent.includes(path.replace(/\/$/, "")));
  }
}

/** Gives `work` a throwaway workspace at a commit. */
export function withWorkspace<T>(context: Context, commit: string, work: (workspace: Workspace) => Promise<T>) {
  return context.repository.withScratch(async (scratch) => {
    const workspace = new Workspace(context, scratch);
    await workspace.checkOut(commit);
    await workspace.lend(context.plan.copy ?? []);
    return work(workspace);
  });
}
