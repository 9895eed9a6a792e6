// The rules that a change must meet whatever its checks say.
import { join } from "node:path";
import { describePlaces, type SecretPlace, secretsInCommits } from "../../git/added-secrets.ts";
import { counted, listed } from "../../system/wording.ts";
import { pathspecsOf } from "../issues/protected-paths.ts";
import type { CheckRun } from "../records.ts";
import { folderOf, type Repository } from "../repository.ts";
import { SUBMODULE, submoduleAt } from "../workspace/checkout.ts";
import { isLockfile, isTest } from "./file-kinds.ts";
import type { Ruling, Subject } from "./subject.ts";

const LONGEST_REVIEWED_DIFF = 4_000_000;

export async function judgeChange(subject: Subject, runs: CheckRun[], conflicts: readonly string[]): Promise<Ruling> {
  const { repository, plan, commit, changes, diff, onBase } = subject;
  if (changes.length === 0) return ["fail", "The change is empty: no file that git tracks differs from the base."];

  if (plan.review && diff.length > LONGEST_REVIEWED_DIFF) {
    const size = `${counted(changes.length, "file")} and over ${LONGEST_REVIEWED_DIFF / 1e6} million characters`;
    return ["fail", `The change is too large to review: ${size}. Remove or ignore installed and generated files.`];
  }

  const folder = await ownFolderIn(subject);
  if (folder) {
    const remedy = "Use relative paths.";
    return ["fail", `The change names the worker's own folder, in ${folder}, which no other clone has. ${remedy}`];
  }

  const files = await repository.list(commit);
  for (const { path } of changes) {
    const entry = files.get(path);
    if (!entry?.startsWith(SUBMODULE)) continue;
    if (await submoduleAt(repository, plan.base, path, entry.slice(SUBMODULE.length))) continue;
    const remedy = "Put it back, and change only this repository.";
    return ["fail", `The submodule ${path} is moved to a commit that only the worker has. ${remedy}`];
  }

  // Nobody saw a given commit's conflicts, so any file may have one. A test may hold markers on purpose.
  const isMarked = plan.verifies && /^\+<{7} /m.test(subject.added);
  const suspects = isMarked ? changes.map(({ path }) => path).filter((path) => !isTest(path)) : conflicts;
  const unresolved = await unresolvedIn(repository, commit, suspects);
  if (unresolved.length > 0) return ["fail", `Conflict markers remain in ${listed(unresolved)}.`];

  const usual = new Set(onBase.flatMap(({ rewrote }) => rewrote));
  const rewritten = [...new Set(runs.flatMap(({ rewrote }) => rewrote))];
  // An install may bring a lockfile up to date.
  const unusual = rewritten.filter((path) => !usual.has(path) && !isLockfile(path));
  if (unusual.length === 0) return ["pass", `${counted(changes.length, "file")} changed.`];
  const remedy = "Make that edit part of the change, or stop it from being made.";
  return ["fail", `The set-up or the checks rewrote ${listed(unusual)}, so they did not run on the commit. ${remedy}`];
}

/** Those of `paths` that still hold conflict markers. */
export async function unresolvedIn(repository: Repository, commit: string, paths: readonly string[]) {
  const unresolved: string[] = [];
  for (const path of paths) {
    if (/^(<{7}|>{7}) /m.test((await repository.read(commit, path)) ?? "")) unresolved.push(path);
  }
  return unresolved;
}

/** A link or an absolute path to either of the workspace's places would work here, and nowhere else. */
async function ownFolderIn({ repository, plan, base, added }: Subject): Promise<string | undefined> {
  const clones = join(folderOf(plan), "issues");
  if (added.includes(clones)) return clones;
  // A container's `/app` or `/usr/src/app` is part of the project.
  const { root } = repository;
  if (root.lastIndexOf("/") === 0 || !added.includes(`${root}/`)) return undefined;
  return (await repository.try(["grep", "--quiet", "--fixed-strings", "-e", root, base])).ok ? undefined : root;
}

/** `marked` are those that were taken out of a worker's files. There is a ruling only if the rule is broken. */
export async function judgeSecrets(subject: Subject, marked?: readonly SecretPlace[]): Promise<Ruling | undefined> {
  const { repository, plan, base, commit } = subject;
  if (!plan.verifies) return marked && refuseSecrets(marked);
  const secrets = await secretsInCommits(repository.root, commit, base, { evenIfPushed: true });
  if (secrets.length === 0) return undefined;
  const remedy = "Revoke it, and rewrite the commits without it. For a made-up token in a test, put EXAMPLE in it.";
  return ["fail", `The commits add a secret: ${describePlaces(secrets)}. ${remedy}`];
}

function refuseSecrets(secrets: readonly SecretPlace[]): Ruling {
  const remedy = [
    'In a text file, a "secret removed" mark now stands in its place. Leave no such mark:',
    "delete a file that is only a dump, and have code read the value from the environment.",
    "For a made-up token in a test, put EXAMPLE in it or build it from pieces.",
  ];
  return ["fail", `A secret must not be committed: ${describePlaces(secrets)}. ${remedy.join(" ")}`];
}

export async function judgeProtection({ repository, plan, base, commit }: Subject, glob: string): Promise<Ruling> {
  const touched = await repository.changes(base, commit, pathspecsOf(glob, plan.folder));
  if (touched.length === 0) return ["pass", "No protected file changed."];
  const paths = touched.map(({ path }) => path);
  return ["fail", `The change touches the protected ${listed(paths, 10)}. Undo that.`];
}
