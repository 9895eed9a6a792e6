// Puts a change on top of another commit, with no checkout of either.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../../git/git.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import type { Candidate } from "../records.ts";
import type { Repository } from "../repository.ts";

export interface Change {
  /** Its issue's. */
  id: string;
  base: string;
  commit: string;
}

export interface Placed extends Candidate {
  base: string;
  /** These files hold conflict markers. */
  conflicts: string[];
  /** Set if it keeps other commits below it: those that a commit in its place must have as parents. */
  parents?: string[];
}

/**
 * One commit on its base is made anew. A longer history is kept, unless it would bring along what lies below the change
 * and `tip` has dropped. `target` names the other side in conflict markers.
 */
export async function putOn(repository: Repository, tip: string, change: Change, target: string): Promise<Placed> {
  const { base, commit } = change;
  const [tree = "", ...parents] = (await repository.git(["rev-parse", `${commit}^{tree}`, `${commit}^@`])).split("\n");
  const joined = parents.join() === base ? undefined : await joinWith(repository, tip, change, target);
  if (joined && (joined.conflicts.length > 0 || (await descends(repository, tip, base)))) return joined;
  if (tip === base) return { base, commit, tree, conflicts: [] };
  const merged = await mergeTrees(repository, [base], tip, change, target);
  if (joined?.tree === merged.tree) return joined;
  const moved = await repository.commit(merged.tree, tip, await repository.messageOf(commit));
  return { ...merged, commit: await repository.signed(moved, tip), base: tip };
}

/** A commit that descends from both, as `git merge` would make it. */
export async function joinWith(
  repository: Repository,
  tip: string,
  change: Omit<Change, "base">,
  target: string,
): Promise<Placed> {
  const { id, commit } = change;
  const bases = (await repository.ask(["merge-base", "--all", tip, commit]))?.split("\n");
  if (!bases) {
    const next = "If the clone is shallow, run: git fetch --unshallow";
    throw invalidInput(`The commit ${commit.slice(0, 12)} has no history in common with ${target}. ${next}`);
  }
  if (bases.includes(tip)) {
    const tree = await repository.git(["rev-parse", `${commit}^{tree}`]);
    return { base: tip, commit, tree, conflicts: [], parents: [commit] };
  }
  const parents = [commit, tip];
  const merged = await mergeTrees(repository, bases, tip, change, target);
  const joined = await repository.commit(merged.tree, parents, `Merge ${target} into ${id}`);
  return { ...merged, commit: await repository.signed(joined, parents), base: tip, parents };
}

export function mergeTrees(
  repository: Repository,
  bases: string[],
  tip: string,
  { id, commit }: Omit<Change, "base">,
  target: string,
): Promise<Pick<Placed, "tree" | "conflicts">> {
  return repository.withScratch(async (scratch) => {
    // Git writes only the files that it merges, and takes the others for unchanged.
    const files = { dir: join(scratch, "files"), index: join(scratch, "index") };
    mkdirSync(files.dir);
    await repository.over(files, ["read-tree", tip]);
    const env = { [`GITHEAD_${tip}`]: target, [`GITHEAD_${commit}`]: id, GIT_LFS_SKIP_SMUDGE: "1" };
    const refusal = await repository.over(files, ["merge-recursive", ...bases, "--", tip, commit], { env }).then(
      () => undefined,
      (error: unknown) => (SmithersError.is(error, "GIT_FAILED") ? error : Promise.reject(error)),
    );
    const unmerged = refusal ? entriesOf(await repository.over(files, ["ls-files", "--unmerged", "-z"])) : [];
    const conflicts = [...new Set(unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
    if (refusal && conflicts.length === 0) throw refusal;
    if (refusal) await repository.stage(files, conflicts);
    return { tree: await repository.over(files, ["write-tree"]), conflicts };
  });
}

export async function descends(repository: Repository, commit: string, ancestor: string): Promise<boolean> {
  return (await repository.try(["merge-base", "--is-ancestor", ancestor, commit])).ok;
}
