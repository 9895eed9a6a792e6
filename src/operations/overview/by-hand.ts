// What has become of changes outside Smithers: a person has merged one with git, or has deleted its branch.
import { existsSync } from "node:fs";
import { git, unlessGitFails } from "../../git/git.ts";
import { type Change, takenBy } from "../../git/taken.ts";
import { fingerprint } from "../../system/secrets.ts";

export interface OpenChange extends Change {
  /** Missing where this machine need not have it. */
  branch?: string;
  /** Default: the repository's main branch. */
  into?: string;
}

export type Fate = { kind: "merged"; into: string; at: number } | { kind: "gone" };

/** For each folder and target: the last question and its answer. Nothing but a ref that moves can change that. */
const answers = new Map<string, { asked: string; taken: Map<string, number> }>();

/** For each change, its fate or nothing. While no ref moves, it costs one git command. */
export async function fatesIn(dir: string, changes: readonly OpenChange[]): Promise<(Fate | undefined)[]> {
  if (!existsSync(dir)) return changes.map(({ branch }) => (branch ? { kind: "gone" } : undefined));
  return (await unlessGitFails(askGit(dir, changes))) ?? [];
}

async function askGit(dir: string, changes: readonly OpenChange[]): Promise<(Fate | undefined)[]> {
  const branches = await branchesIn(dir);
  const main = ["main", "master"].find((name) => branches.has(name)) ?? "HEAD";
  const targetOf = ({ into }: OpenChange) => (into !== undefined && branches.has(into) ? into : main);
  // A person may have rebased the branch, or added to it, before they merged it.
  const formsOf = ({ base, commit, after, branch = "" }: OpenChange): Change[] =>
    [...new Set([commit, ...(branches.get(branch) ?? [])])].flatMap((each) =>
      each === base ? [] : { base, commit: each, after },
    );
  const taken = new Map<string, Map<string, number>>();
  for (const target of new Set(changes.map(targetOf))) {
    const tips = branches.get(target) ?? [];
    const forms = changes.filter((change) => targetOf(change) === target).flatMap(formsOf);
    const [place, asked] = [`${target} ${dir}`, fingerprint(JSON.stringify([tips, forms]))];
    const known = answers.get(place);
    const answer = known?.asked === asked ? known : { asked, taken: await takenBy(dir, tips, forms) };
    answers.set(place, answer);
    taken.set(target, answer.taken);
  }
  return changes.map((change) => {
    const into = targetOf(change);
    const [at] = formsOf(change).flatMap(({ commit }) => taken.get(into)?.get(commit) ?? []);
    if (at !== undefined) return { kind: "merged", into, at };
    return change.branch && !branches.has(change.branch) ? { kind: "gone" } : undefined;
  });
}

/** The tips of each branch, here and on the remotes as last fetched. */
async function branchesIn(dir: string): Promise<Map<string, string[]>> {
  const listed = await git(dir, ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"]);
  const branches = new Map<string, string[]>();
  for (const [, tip = "", name = ""] of listed.matchAll(/^(\w+) refs\/(?:heads|remotes\/[^/]+)\/(.+)$/gm)) {
    branches.set(name, [...(branches.get(name) ?? []), tip]);
  }
  return branches;
}
