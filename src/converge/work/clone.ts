// An issue's own workspace, in which its workers work. It is a cache: any machine can make it from the round's commit.
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { projectFiles, projectFileTest } from "../../agents/harnesses/project-files.ts";
import { entriesOf } from "../../git/git.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { isWithin } from "../../system/paths.ts";
import { replaceFile } from "../../system/replace-file.ts";
import { redact } from "../../system/secrets.ts";
import { refuseFault } from "../checks/faults.ts";
import type { Context } from "../context.ts";
import type { Candidate, Work } from "../records.ts";
import { discard, type Repository } from "../repository.ts";
import { commandsOf } from "../requirements.ts";
import { type Round, workspaceName } from "../round.ts";
import { restoreBuilds } from "../workspace/caches.ts";
import { isPlainFile } from "../workspace/files.ts";
import { ownFilters } from "../workspace/git-config.ts";
import { setUp } from "../workspace/install.ts";
import { withShell } from "../workspace/shell.ts";
import { Workspace } from "../workspace/workspace.ts";
import { litterIn } from "./litter.ts";
import { ownCommits } from "./own-commits.ts";
import { isNote, takeNote } from "./question.ts";
import { snapshot } from "./snapshot.ts";

const MOST_NAMED = 20;
const EXCLUDE = ".git/info/exclude";

/** What the clone holds. It is kept beside the clone, out of a confined worker's reach. */
interface Contents {
  round: number;
  base: string;
  /** The files are those of this commit, and whatever has been done since. */
  from: string;
  /** What was put there for the worker, which is no part of the change even if git does not ignore it. */
  byProducts: string[];
  /** What the sandbox must show for git to work there. */
  shown?: Seal["shown"];
}

export const cloneFolder = (repository: Repository, round: Round) => repository.folder("issues", workspaceName(round));

export class Clone {
  readonly workspace: Workspace;
  readonly #note: string;
  readonly #ref: string;

  constructor(
    private readonly context: Context,
    private readonly round: Round,
  ) {
    const { repository } = context;
    this.workspace = new Workspace(context, cloneFolder(repository, round));
    this.#note = join(this.workspace.folder, "contents.json");
    this.#ref = repository.refOf(workspaceName(round), `${round.number}-from-${round.start.from.slice(0, 12)}`);
  }

  /** Brings the files to where the round starts, or leaves them where an earlier attempt at it stopped. */
  async open(): Promise<Seal> {
    const { workspace } = this;
    const { repository } = this.context;
    const { number, start, issue } = this.round;
    const { base } = start;
    const seal = () => workspace.seal([issue.setup ?? "", ...commandsOf(issue)]);
    const from = (await repository.tipOf(this.#ref)) ?? start.from;
    const held = existsSync(workspace.dir) ? this.#contents() : undefined;
    if (held?.round === number && held.from === from) {
      workspace.shown = held.shown ?? [];
      if (!existsSync(workspace.index)) await this.#indexUnfilteredFiles(from);
      return seal();
    }

    const kept = held?.base === base ? held.byProducts : undefined;
    rmSync(this.#note, { force: true });
    if (!kept) await Promise.all([workspace.dir, workspace.index].map(discard));
    // The whole change shows in `git status`, whoever made it.
    await workspace.checkOut(from, base);
    if (kept) {
      const spared = kept.map((path) => `--exclude=${patternOf(path)}`);
      await repository.over(workspace, ["clean", "--quiet", "-ffd", ...spared]);
    }
    const byProducts = kept ?? (await this.#prepare(from, seal));
    const ignored = [...byProducts, ...this.#litter()].map((path) => `\n${patternOf(path)}`);
    if (isPlainFile(workspace.dir, EXCLUDE)) appendFileSync(join(workspace.dir, EXCLUDE), `${ignored.join("")}\n`);
    this.#keep({ round: number, base, from, byProducts, shown: workspace.shown });
    return seal();
  }

  note(file: string): Promise<string | undefined> {
    return takeNote(this.workspace, this.round.start.from, file);
  }

  /** Those that an agent has added, and that git does not ignore. */
  async newFiles(): Promise<string[]> {
    const { workspace } = this;
    const listed = await this.context.repository.over(workspace, ["ls-files", "-z", "--others", "--exclude-standard"]);
    const made = [...(this.#contents()?.byProducts ?? []), ...this.#litter()];
    const isLitter = litterIn(workspace.dir, new Set());
    return entriesOf(listed).filter((path) => !isIn(path, made) && !isLitter(path));
  }

  /** Makes a commit of the files as they are, on top of the base or of the commits that are kept. */
  async save(): Promise<Candidate & Pick<Work, "secrets" | "dropped">> {
    const { workspace } = this;
    const { repository, plan } = this.context;
    const { issue, start, number } = this.round;
    const { from = start.from, byProducts = [] } = this.#contents() ?? {};
    const own = await ownCommits(workspace, start.base);
    const made = [...byProducts, ...this.#litter()];
    const lent = [...workspace.lent, ...(plan.copy ?? []).map(({ to }) => to)];
    // The workspace's git ignores what the set-up and the checks make, so to commit that is to mean it.
    const added = new Set(own.added);
    const isMeant = (path: string) => added.has(path) || names(issue.body, path.replace(plan.folder, ""));
    const isInstructions = projectFileTest("instructions");
    const isLeftOut = (path: string) =>
      path.split("/").some(isNote) ||
      isIn(path, lent) ||
      (isIn(path, made) && (isInstructions(path) || !isMeant(path)));
    const { tree, secrets, dropped } = await snapshot(workspace, start.base, isLeftOut);
    const candidate = await this.#commit(tree, from, own.message);
    await repository.publish(this.#ref, candidate.commit);
    this.#keep({ round: number, base: start.base, from: candidate.commit, byProducts, shown: workspace.shown });
    return {
      ...candidate,
      ...(secrets.length > 0 && { secrets }),
      ...(dropped.length > 0 && { dropped: redact(dropped.slice(0, MOST_NAMED)) }),
    };
  }

  /** What a worker has written that is not in the commit. A folder, such as node_modules, is named as one. */
  async leftOut(): Promise<string[]> {
    const byProducts = new Set(this.#contents()?.byProducts);
    return redact((await this.workspace.untracked()).filter((path) => !byProducts.has(path)).slice(0, MOST_NAMED));
  }

  async #commit(tree: string, from: string, message?: string): Promise<Candidate> {
    const { repository } = this.context;
    const { issue, start } = this.round;
    const { base, parents = [base] } = start;
    // No empty commit goes on top of a person's.
    const kept = start.parents?.length === 1 ? start.parents[0] : undefined;
    if (kept && tree === (await repository.git(["rev-parse", `${kept}^{tree}`]))) return { tree, commit: kept };
    const first = from === base ? issue.title : from === kept && `Revise: ${issue.title}`;
    return repository.commit(tree, parents, message ?? (first || (await repository.messageOf(from))));
  }

  /** Returns all that it has put there. A set-up that fails is the worker's to look into, and the checks will say how. */
  async #prepare(commit: string, seal: () => Promise<Seal>): Promise<string[]> {
    const { workspace } = this;
    const { repository, plan } = this.context;
    const { setup } = this.round.issue;
    const users = entriesOf(await repository.git(["ls-files", "-z", "--others", "--directory"]));
    // People often keep these out of git, which then lists only the folder around a folder of them.
    const folders = projectFiles("instructions").filter((name) => name.endsWith("/"));
    const instructions = [...users.filter(projectFileTest("instructions")), ...folders];
    const copies = instructions.map((path) => ({ from: path, to: path.replace(/\/$/, "") }));
    await workspace.lend([...(plan.copy ?? []), ...copies]);
    await restoreBuilds(workspace);
    if (setup !== undefined) {
      const failure = await withShell({ workspace, seal: await seal(), commands: [setup] }, (run) =>
        setUp({ workspace, commit, setup, run, trusted: false }),
      );
      if (failure) refuseFault(workspace, `The set-up \`${setup}\``, failure, true);
      // What it did to tracked files is not the worker's change.
      await repository.over(workspace, ["read-tree", "--reset", "-u", commit]);
    }
    return [...workspace.lent, ...(await workspace.untracked())];
  }

  /** For a stored clone that has no index. No filter wrote its files, so none may read those that are unchanged. */
  async #indexUnfilteredFiles(commit: string): Promise<void> {
    const { repository } = this.context;
    const off = ownFilters(await repository.config()).flatMap((name) =>
      ["clean=", "process=", "required=false"].flatMap((setting) => ["-c", `filter.${name}.${setting}`]),
    );
    await repository.over(this.workspace, ["read-tree", commit]);
    await repository.over(this.workspace, [...off, "update-index", "-q", "--refresh"]);
  }

  /** What the checks leave behind on the base. */
  #litter(): string[] {
    return this.round.baseline[0]?.litter ?? [];
  }

  #contents(): Contents | undefined {
    return existsSync(this.#note) ? JSON.parse(readFileSync(this.#note, "utf8")) : undefined;
  }

  #keep(contents: Contents): void {
    replaceFile(this.#note, JSON.stringify(contents));
  }
}

/** Each of `places` is a file or a folder. */
const isIn = (path: string, places: readonly string[]) =>
  places.some((place) => isWithin(join("/", path), resolve("/", place)));

/** By its whole path. A bare word, such as a program called `test`, is a file's name only in backticks. */
const names = (text: string, path: string) =>
  /[./]/.test(path)
    ? text.split(/[^\w./-]+/).some((word) => word.replace(/^\.\/|\.$/g, "") === path)
    : text.includes(`\`${path}\``);

/** As in .gitignore, for that one path. */
const patternOf = (path: string) => `/${path.replace(/[*?[\\]/g, "\\$&")}`;
