// A folder as a fresh clone has it. The user's checkout also holds build output, which must not decide anything.
import { existsSync, readdirSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { entriesOf, tryGitSync } from "../../../git/git.ts";
import { orUndefined } from "../../../system/errors.ts";
import { foldersUpToTop } from "../../../system/folders-up.ts";
import { readIfThere, realPath } from "../../../system/paths.ts";
import { shellCommand } from "../../../system/shell-quote.ts";

export interface Proposal {
  command: string;
  /** The file that shows it. */
  from: string;
}

/** How deep files are looked for where there is no repository. */
const DEEPEST = 4;

export function openFolder(dir: string, given?: string, commit?: string): Folder {
  const here = realPath(dir);
  const top = realPath(given ?? foldersUpToTop(here)?.at(-1) ?? here);
  const listing = commit ? ["ls-tree", "-r", "--name-only", "-z", commit] : ["ls-files", "-z"];
  const tracked = existsSync(join(top, ".git")) ? askGit(top, ...listing) : undefined;
  const files = tracked === undefined ? filesOnDisk(top, DEEPEST) : entriesOf(tracked);
  return new Folder(top, relative(top, here) || ".", new Set(files.sort()), commit);
}

export class Folder {
  #files?: string[];

  constructor(
    private readonly top: string,
    /** From the top of the repository, which is ".". */
    readonly path: string,
    private readonly all: ReadonlySet<string>,
    /** Where its files are read. Default: on disk. */
    private readonly commit = "",
  ) {}

  /** Those below it too. */
  get files(): string[] {
    const start = this.path === "." ? "" : `${this.path}/`;
    this.#files ??= [...this.all].filter((file) => file.startsWith(start)).map((file) => file.slice(start.length));
    return this.#files;
  }

  has(file: string): boolean {
    return this.all.has(posix.join(this.path, file));
  }

  /** The first of its own files with such a name, and such a text. */
  find(name: RegExp, holding?: RegExp): string | undefined {
    const holds = (file: string) => !holding || holding.test(this.read(file));
    return this.files.find((file) => !file.includes("/") && name.test(file) && holds(file));
  }

  /** With no byte order mark or carriage returns. Empty if it is not there. */
  read(file: string): string {
    if (!this.has(file)) return "";
    const onDisk = this.locate(file);
    // A sparse checkout has some files only in its index.
    const text =
      !this.commit && existsSync(onDisk)
        ? readIfThere(onDisk)
        : askGit(this.top, "cat-file", "blob", `${this.commit}:${posix.join(this.path, file)}`);
    return (text ?? "").replace(/^\uFEFF|\r/g, "");
  }

  locate(file: string): string {
    return join(this.top, this.path, file);
  }

  at(path: string): Folder {
    return new Folder(this.top, posix.join(this.path, path), this.all, this.commit);
  }

  /** Itself, and each folder above it up to the top. */
  upward(): Folder[] {
    return this.path === "." ? [this] : [this, ...this.at("..").upward()];
  }

  pathTo(other: Folder, file = ""): string {
    return posix.relative(`/${this.path}`, posix.join("/", other.path, file)) || ".";
  }

  /** The same path, quoted for a shell. */
  wordFor(other: Folder, file?: string): string {
    return shellCommand(this.pathTo(other, file));
  }
}

function askGit(top: string, ...args: string[]): string | undefined {
  const { ok, stdout } = tryGitSync(top, args, { maxBuffer: Infinity });
  return ok ? stdout : undefined;
}

function filesOnDisk(dir: string, depth: number): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    if (!entry.isDirectory()) return entry.name;
    if (depth === 0 || /^(node_modules|\.git|\.?venv)$/.test(entry.name)) return [];
    const inner = orUndefined(() => filesOnDisk(join(dir, entry.name), depth - 1)) ?? [];
    return inner.map((file) => `${entry.name}/${file}`);
  });
}
