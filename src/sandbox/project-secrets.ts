// The files like `.env` that one sandbox hides, kept up to date while it is open.
import { rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { identityOf } from "../system/paths.ts";
import { envFiles, harmlessVersionOf, holdsSecret, ignoring, isInMadeWorktree, placesToSearch } from "./env-files.ts";
import { onEnvFileChange } from "./env-watch.ts";
import type { Secret } from "./guard.ts";

/** For what no watch reports: a network file system, or a folder past the limit of watches. */
const SEARCH_EVERY_MS = 60_000;

interface Options {
  workspace: string;
  isSealed: boolean;
  /** The user has asked for it to be shown. */
  isShown(path: string): boolean;
  /** A command could have made it. */
  isWritable(path: string): boolean;
  /** Where to keep the list that makes git pass over the hidden files. */
  ignoreFile: string;
}

export class ProjectSecrets {
  /** Whether `ignoreFile` has been written. */
  isIgnoring = false;
  #paths: string[] = [];
  /** The paths and the identities of all that have been hidden, so that a file stays so when it is moved. */
  #known: Set<string | undefined> | undefined;
  #listener: (() => void) | undefined;
  #hasNews = false;
  #searches: Promise<void> = Promise.resolve();
  #isQueued = false;
  #stops: (() => void)[] = [];

  constructor(private readonly options: Options) {}

  get all(): Secret[] {
    return this.#paths.map((path) => ({ path, harmless: harmlessVersionOf(path), isLoose: true }));
  }

  /** The watch begins before the search, so that no file can come in between. */
  open(): Promise<void> {
    const { workspace, isSealed } = this.options;
    const again = () => this.#searchAgain();
    const timer = setInterval(again, SEARCH_EVERY_MS).unref();
    this.#stops = [
      ...placesToSearch(workspace, isSealed).map(({ root, levels }) => onEnvFileChange(root, again, levels)),
      onEnvFileChange(homedir(), again),
      () => clearInterval(timer),
    ];
    this.#searches = this.#search();
    return this.#searches;
  }

  onChange(listener: () => void): void {
    this.#listener = listener;
    if (this.#hasNews) listener();
  }

  async close(): Promise<void> {
    for (const stop of this.#stops.splice(0)) stop();
    await this.#searches.catch(() => {});
  }

  #searchAgain(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#searches = this.#searches
      .then(async () => {
        this.#isQueued = false;
        if (this.#stops.length > 0) await this.#search();
      })
      // It fails if a file goes while it looks, and that is heard too.
      .catch(() => {});
  }

  async #search(): Promise<void> {
    const { workspace, isSealed, isShown, ignoreFile } = this.options;
    const found = (await envFiles(workspace, isSealed)).filter((path) => !isShown(path));
    const known = this.#known;
    const isDue = (path: string) => !known || known.has(path) || known.has(identityOf(path)) || this.#counts(path);
    this.#paths = found.filter(isDue);
    this.#known = new Set([...(known ?? []), ...this.#paths, ...this.#paths.map(identityOf)]);
    this.#hasNews = !!known;
    this.#listener?.();
    const ignored = await ignoring(workspace, this.#paths);
    if (!ignored) return;
    // A command may have left a link there.
    rmSync(ignoreFile, { force: true, recursive: true });
    writeFileSync(ignoreFile, ignored, { flag: "wx" });
    this.isIgnoring = true;
  }

  /** Whether a file that has appeared since the sandbox opened is worth stopping a command for. */
  #counts(path: string): boolean {
    const { workspace, isSealed, isWritable } = this.options;
    if (!isInMadeWorktree(path)) return !isWritable(path) || holdsSecret(path);
    // Each worktree's set-up makes one, and would stop the agents in all the others.
    return !isSealed && !isInMadeWorktree(workspace) && holdsSecret(path);
  }
}
