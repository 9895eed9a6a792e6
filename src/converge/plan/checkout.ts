// Looks at the user's checkout: where the work starts, and what would make it go wrong.
import { join, relative } from "node:path";
import { askGit, entriesOf, git, tryGit } from "../../git/git.ts";
import { invalidInput } from "../../system/errors.ts";
import { listed } from "../../system/wording.ts";
import { scriptsOf } from "../checks/scripts.ts";
import type { Issue } from "../issues/issue.ts";
import { pathspecsOf } from "../issues/protected-paths.ts";
import { checksOf } from "../requirements.ts";
import { SETTINGS_FILE } from "./settings.ts";

export async function commitOf(dir: string, revision: string): Promise<string> {
  const commit = await askGit(dir, ["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
  if (commit && /^[0-9a-f]+$/.test(commit)) return commit;
  throw invalidInput(`This repository has no commit "${revision}". Check the name, or fetch it first.`);
}

/** The top of the checkout, and the way from there to `cwd`. */
export async function topOf(cwd: string) {
  const { ok, stdout, stderr } = await tryGit(cwd, ["rev-parse", "--show-toplevel", "--show-prefix"]);
  if (!ok && !/not a git repository/i.test(stderr)) throw invalidInput(`Git cannot work in ${cwd}:\n${stderr}`);
  if (!ok) {
    const next =
      "Run it in your project, or start one here with: git init && git add -A && git commit -m 'First commit'";
    throw invalidInput(`${cwd} is not in a git repository, and a change is made as a branch. ${next}`);
  }
  const [root = cwd, folder = ""] = stdout.toString().split("\n");
  return { root, folder };
}

/** `revision` is the base. Default: the last commit. */
export async function locate(cwd: string, revision?: string) {
  const { root, folder } = await topOf(cwd);
  const base = await (revision === undefined
    ? askGit(cwd, ["rev-parse", "--quiet", "--verify", "HEAD^{commit}"])
    : commitOf(cwd, revision));
  if (!base) {
    throw invalidInput(
      "This repository has no commits to start from. Make one with: git add -A && git commit -m 'First commit'",
    );
  }
  if (folder && !(await askGit(root, ["ls-tree", base, folder]))) {
    throw invalidInput(
      `The ${revision === undefined ? "last commit" : "base"} has nothing in ${join(root, folder)}. Commit that folder, or run this from ${root}.`,
    );
  }
  const branch = (await askGit(cwd, ["symbolic-ref", "--quiet", "HEAD"]))?.replace("refs/heads/", "");
  return { root, folder, base, branch };
}

export async function checkRoomForBranches(root: string): Promise<void> {
  if (!(await askGit(root, ["rev-parse", "--quiet", "--verify", "refs/heads/smithers"]))) return;
  throw invalidInput(
    'The branch "smithers" is in the way of the branches under smithers/. Rename it with git branch -m.',
  );
}

/** The work starts from the last commit, which may not be what the user has in mind. What `seen` names is read as it is. */
export async function checkUncommitted(
  root: string,
  folder: string,
  issues: Issue[],
  seen: string[],
  allowDirty = false,
): Promise<string[]> {
  const issueFiles = new Set(issues.flatMap(({ file }) => (file ? relative(root, file) : [])));
  const isSeen = (path: string) =>
    issueFiles.has(path) || path.endsWith(SETTINGS_FILE) || seen.some((each) => `${path}/`.startsWith(`${each}/`));
  const status = await git(root, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
  const [changed, untracked]: [string[], string[]] = [[], []];
  for (const entry of entriesOf(status)) {
    const path = entry.slice("XY ".length);
    if (!isSeen(path) && !/^\?\? (.*\/)?\.smithers\//.test(entry))
      (entry.startsWith("??") ? untracked : changed).push(path);
  }
  if (changed.length > 0 && !allowDirty) {
    const next = "Commit or stash them, or leave them out with --allow-dirty.";
    throw invalidInput(
      `The checkout has uncommitted changes in ${listed(changed)}, and the work starts from the last commit. ${next}`,
    );
  }
  // Otherwise the worker would get to write that script itself.
  const commands = [...new Set(issues.flatMap(checksOf).map(({ command }) => command))];
  const { files } = await scriptsOf(commands, folder, (path) => askGit(root, ["cat-file", "blob", `HEAD:${path}`]));
  const missing = untracked.filter((path) => files.has(path));
  if (missing.length > 0) {
    throw invalidInput(
      `A check runs ${listed(missing)}, which is not committed. Checks run in a clean checkout, so commit it.`,
    );
  }
  const unseen = [...changed, ...untracked];
  return unseen.length > 0 ? [`Workers and checks will not see what is uncommitted: ${listed(unseen)}.`] : [];
}

/** Notices of constraints that are unlikely to mean what they say. */
export async function doubtfulConstraints(root: string, folder: string, issues: Issue[]): Promise<string[]> {
  const constraints = issues.flatMap((issue) => issue.constraints);
  const notices = issues.flatMap(checksOf).flatMap(({ command }) => {
    const isAstray = `${command}/`.replace(/[\s"';]/g, "/").includes(`${root}/`);
    if (!isAstray) return [];
    return `\`${command}\` names your own checkout, which holds the change only inside a sandbox. Use a relative path.`;
  });
  for (const glob of new Set(constraints.flatMap((each) => (each.kind === "protect" ? each.glob : [])))) {
    const matches = await git(root, ["ls-files", "--", ...pathspecsOf(glob, folder)]);
    if (!matches) notices.push(`The protected "${glob}" matches no file yet.`);
  }
  return notices;
}
