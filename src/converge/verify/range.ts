// Which commits are to be verified: from where a revision left its base, up to that revision.
import { askGit, git } from "../../git/git.ts";
import { invalidInput } from "../../system/errors.ts";
import { shellCommand } from "../../system/shell-quote.ts";

export interface Range {
  /** The last commit that both have, so what the base has gained since is no part of the change. */
  base: string;
  commit: string;
}

const USUAL_BRANCHES = ["main", "master", "trunk", "develop"];
const DEEPEN =
  "This clone is shallow: run `git fetch --unshallow`, or in GitHub Actions check out with fetch-depth: 0.";

export async function rangeOf(root: string, revision: string, givenBase: string | undefined): Promise<Range> {
  const isShallow = (await git(root, ["rev-parse", "--is-shallow-repository"])) === "true";
  const refuse = (problem: string, next: string) => invalidInput(`${problem} ${next}${isShallow ? ` ${DEEPEN}` : ""}`);
  // A CI job's clone has most branches only as the remote's.
  const resolve = async (name: string) => {
    const commit = (await find(root, name)) ?? (await find(root, `refs/remotes/origin/${name}`));
    if (commit) return commit;
    const next = name.includes("..") ? "Give a range as: verify END --base START." : "Check the name, or fetch it.";
    throw refuse(`This repository has no commit "${name}".`, next);
  };
  const commit = await resolve(revision);
  const target =
    givenBase === undefined ? await defaultBranch(root) : { name: givenBase, tips: [await resolve(givenBase)] };
  if (!target) throw refuse("This repository has no default branch to compare with.", "Name one with --base.");

  const bases = await Promise.all(target.tips.map((tip) => askGit(root, ["merge-base", commit, tip])));
  const earlier = bases.filter((base): base is string => base !== undefined && base !== commit);
  if (earlier.length > 0) {
    const [base = ""] = (await git(root, ["merge-base", "--independent", ...earlier])).split("\n");
    return { base, commit };
  }
  if (!bases.includes(commit))
    throw refuse(`${revision} has no history in common with ${target.name}.`, "Name another base with --base.");
  const last = shellCommand("--base", `${revision}~1`);
  const next = `Commit the change first, or verify the last commit with ${last}.`;
  throw refuse(`There is nothing to verify: ${target.name} has all the commits of ${revision}.`, next);
}

async function find(root: string, name: string): Promise<string | undefined> {
  const commit = await askGit(root, ["rev-parse", "--quiet", "--verify", "--end-of-options", `${name}^{commit}`]);
  return commit && /^[0-9a-f]+$/.test(commit) ? commit : undefined;
}

/** Either the remote's branch or the local one may be ahead, so both are given. */
async function defaultBranch(root: string): Promise<{ name: string; tips: string[] } | undefined> {
  const remotes = (await askGit(root, ["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])) ?? "";
  const preferred = (await askGit(root, ["config", "init.defaultBranch"])) ?? "";
  for (const name of [remotes.replace("refs/remotes/origin/", ""), ...USUAL_BRANCHES, preferred].filter(Boolean)) {
    const found = await Promise.all(
      [`refs/remotes/origin/${name}`, `refs/heads/${name}`].map((ref) => find(root, ref)),
    );
    const tips = found.filter((tip) => tip !== undefined);
    if (tips.length > 0) return { name, tips };
  }
  return undefined;
}
