// Moves a run's worktrees between machines. A snapshot is a commit of all that git does not ignore, on top of HEAD.
// Each machine pushes to a ref of its own, so one that was given up for dead can overwrite nobody's work.

import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { claimantOf } from "../../engine/worktrees.ts";
import { describePlaces, secretsInCommits } from "../../git/added-secrets.ts";
import { askGit, git } from "../../git/git.ts";
import { hasPrivateCopy, holdPrivateCopy, type PrivateCopy, worktreeAround } from "../../git/private-copy.ts";
import { ensureWorktree, worktreePath } from "../../git/worktree.ts";
import { claimWorktree } from "../../git/worktree-claim.ts";
import type { Database } from "../../store/database.ts";
import { messageOf } from "../../system/errors.ts";
import { makePrivateFolder } from "../../system/private-folders.ts";
import { fingerprint } from "../../system/secrets.ts";
import type { WorktreeSpec } from "../../workflow/tree.ts";
import type { RunStateCache } from "./run-state-cache.ts";

const NETWORK_LIMIT_MS = 120_000;
/** An agent may have written hooks, and these commands run outside its sandbox. */
const gitWithoutHooks: typeof git = (cwd, args, options) =>
  git(cwd, ["-c", "core.hooksPath=/dev/null", ...args], options);
const AUTHOR = ["-c", "user.name=Smithers", "-c", "user.email=smithers@localhost", "-c", "commit.gpgSign=false"];

export class WorktreeSync {
  /** By path: the version that was last brought here. */
  readonly #brought = new Map<string, number>();
  /** By path: the HEAD and the tree that were last pushed. */
  readonly #pushed = new Map<string, string>();
  /** By path: the last commit that was found to hold no secret. */
  readonly #screened = new Map<string, string>();
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(
    private readonly db: Database,
    private readonly cache: RunStateCache,
    private readonly machine: string,
    private readonly remote: string | undefined,
    private readonly processTag: string,
  ) {}

  /** Whether another machine could take over a worktree that is already here. */
  isShared({ path }: WorktreeSpec): boolean {
    return this.remote !== undefined && (this.cache.worktrees.get(path)?.shared ?? true);
  }

  /** Makes the worktree here as the machine that had it last left it. Returns whether it has changed hands. */
  bring(spec: WorktreeSpec, notify: (text: string) => void, abortSignal?: AbortSignal): Promise<boolean> {
    return this.#inTurn(spec, async () => {
      const site = this.cache.worktrees.get(spec.path);
      const repoDir = this.cache.run.origin.cwd;
      const supervision = { abortSignal, processTag: this.processTag };
      const { run } = this.cache;
      const claimant = claimantOf(this.db, run, site?.worker.machine === this.machine ? run : undefined);
      const { notice } = await claimWorktree({ repoDir, ...spec }, claimant, supervision);
      if (notice) notify(notice);
      const { path } = await ensureWorktree({ repoDir, ...spec, setup: undefined }, supervision);
      if (site?.worker.machine === this.machine) return false;
      if (!site || this.#brought.get(spec.path) === site.version) return true;
      if (!this.remote)
        throw new Error(`The worktree is on ${site.worker.name}, and this checkout has no remote named origin.`);

      const ref = this.#refOf(spec, site.worker.machine);
      await this.#transfer(path, ["fetch", "--quiet", "--no-tags", "--", this.remote, `+${ref}:${ref}`]);
      // What is about to be replaced may be someone's work.
      const replaced = await this.#commit(path, await this.#stateOf(path));
      await gitWithoutHooks(path, ["update-ref", "--create-reflog", this.#refOf(spec, "replaced"), replaced]);
      await gitWithoutHooks(path, ["read-tree", replaced]);
      await gitWithoutHooks(path, ["read-tree", "--reset", "-u", ref]);
      await gitWithoutHooks(path, ["reset", "--quiet", "--mixed", `${ref}^`]);
      this.#brought.set(spec.path, site.version);
      return true;
    });
  }

  /** For a task outside any worktree, which may read them or merge their branches. */
  async catchUp(notify: (text: string) => void): Promise<void> {
    const busy = new Set([...this.cache.active].map(([, { site }]) => site?.spec.path));
    for (const [path, { spec, worker, version, shared }] of [...this.cache.worktrees]) {
      if (worker.machine === this.machine || !shared || busy.has(path) || this.#brought.get(path) === version) continue;
      await this.bring(spec, notify).catch((error) =>
        notify(`The worktree ${path} is out of date here: ${withoutLogins(error)}`),
      );
    }
  }

  /** Returns whether the remote now has the worktree's files. Never throws. */
  share(spec: WorktreeSpec, notify: (text: string) => void): Promise<boolean> {
    return this.#inTurn(spec, async () => {
      if (!this.remote) return false;
      const path = worktreePath({ repoDir: this.cache.run.origin.cwd, ...spec });
      // A task may remove its worktree. Git would then find the checkout around it.
      if (!existsSync(join(path, ".git"))) return this.#pushed.has(spec.path);
      // An agent's private copy of the git folder must not go in the middle of this.
      const places = worktreeAround(path);
      let copy: PrivateCopy | undefined;
      try {
        if (places && hasPrivateCopy(places.admin)) copy = await holdPrivateCopy(places);
        const state = await this.#stateOf(path);
        if (this.#pushed.get(spec.path) === `${state.head} ${state.tree}`) return true;
        const commit = await this.#commit(path, state);
        const base = await git(this.cache.run.origin.cwd, ["rev-parse", "HEAD"]);
        const secrets = await secretsInCommits(path, commit, base, { screened: this.#screened.get(spec.path) });
        if (secrets.length > 0) throw new Error(`Its files or commits hold a secret: ${describePlaces(secrets)}.`);
        this.#screened.set(spec.path, commit);
        const update = `+${commit}:${this.#refOf(spec, this.machine)}`;
        await this.#transfer(path, ["push", "--quiet", "--no-follow-tags", "--", this.remote, update]);
        this.#pushed.set(spec.path, `${state.head} ${state.tree}`);
        return true;
      } catch (error) {
        notify(
          `The worktree ${spec.path} cannot be pushed, so its tasks stay on this machine. ${withoutLogins(error)}`,
        );
        return false;
      } finally {
        await copy?.release().catch((error) => notify(messageOf(error)));
      }
    });
  }

  #refOf({ path }: WorktreeSpec, machine: string): string {
    return `refs/smithers/worktrees/${this.cache.run.tag}/${fingerprint(path)}/${machine}`;
  }

  /** Uses a copy of the index, since an agent may be at work. */
  async #stateOf(path: string): Promise<{ head: string; tree: string }> {
    const folder = makePrivateFolder(this.processTag);
    try {
      const env = { GIT_INDEX_FILE: join(folder, "index") };
      const index = await askGit(path, ["rev-parse", "--path-format=absolute", "--git-path", "index"]);
      if (index && existsSync(index)) copyFileSync(index, env.GIT_INDEX_FILE);
      await gitWithoutHooks(path, ["add", "--all"], { env });
      return {
        head: await git(path, ["rev-parse", "HEAD"]),
        tree: await gitWithoutHooks(path, ["write-tree"], { env }),
      };
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  #commit(path: string, { head, tree }: { head: string; tree: string }): Promise<string> {
    const message = `Uncommitted work of run ${this.cache.run.id}`;
    return git(path, [...AUTHOR, "commit-tree", "-p", head, "-m", message, tree]);
  }

  #transfer(path: string, args: string[]): Promise<string> {
    const abortSignal = AbortSignal.timeout(NETWORK_LIMIT_MS);
    return gitWithoutHooks(path, args, { abortSignal, processTag: this.processTag });
  }

  #inTurn<T>({ path }: WorktreeSpec, work: () => Promise<T>): Promise<T> {
    const done = (this.#queues.get(path) ?? Promise.resolve()).then(work, work);
    this.#queues.set(path, done);
    return done;
  }
}

/** A remote's URL may hold a token. */
const withoutLogins = (error: unknown) => messageOf(error).replace(/\/\/[^/@\s]*@/g, "//");
