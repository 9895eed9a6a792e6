// `smithers verify`: a convergence of one round, on a commit that exists already and with no worker.
import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { askGit, git } from "../../git/git.ts";
import { startOf } from "../../system/clip.ts";
import { isWithin } from "../../system/paths.ts";
import { counted, listed } from "../../system/wording.ts";
import { plainText } from "../feedback.ts";
import { type IssueText, textOfIssue } from "../issues/read-issues.ts";
import type { VerifyOptions } from "../options.ts";
import { topOf } from "../plan/checkout.ts";
import type { Request } from "../start.ts";
import { type Range, rangeOf } from "./range.ts";

const LONGEST_MESSAGES = 20_000;

export interface Verification extends Pick<Request, "cwd" | "limits"> {
  /** Default: `HEAD`. */
  rev?: string;
  /** Default: the default branch. */
  base?: string;
  /** A sentence or a Markdown file. Default: the commits' messages. */
  issue?: string;
  options: VerifyOptions;
}

/** What `startConverge` is to be asked. */
export async function requestFor({ rev = "HEAD", base, issue, cwd, options, limits }: Verification): Promise<Request> {
  const { root } = await topOf(realpathSync(cwd));
  const range = await rangeOf(root, rev, base);
  const asked = issue === undefined ? await messagesIn(root, range) : await givenIssue(root, cwd, range, issue);
  const { agents, allowDirty, ...rest } = options;
  return {
    task: [{ ...asked, id: range.commit.slice(0, 12), opening: { from: range.commit } }],
    cwd,
    options: { ...rest, reviewers: rest.reviewers ?? (rest.review === false ? undefined : agents) },
    limits,
    base: range.base,
    noWorker: true,
    notices: allowDirty ? [] : await uncommitted(root, range),
  };
}

async function messagesIn(root: string, { base, commit }: Range): Promise<IssueText> {
  const log = (...flags: string[]) =>
    git(root, ["log", "--no-show-signature", "--encoding=UTF-8", "--reverse", ...flags, `${base}..${commit}`, "--"]);
  // A pull request's merge commit says nothing of the change.
  const all = (await log("--no-merges", "--format=%B%x00")) || (await log("--format=%B%x00"));
  const messages = all.split("\0").slice(0, -1).map(plainText);
  const subject = messages[0]?.split("\n")[0] || commit.slice(0, 12);
  const title = messages.length > 1 ? `${subject}, and ${counted(messages.length - 1, "more commit")}` : subject;
  return { title, body: startOf(messages.join("\n\n"), LONGEST_MESSAGES), byAuthor: true };
}

/** The checkout may be the change, which must not write its own checks into the issue's file. */
async function givenIssue(root: string, cwd: string, { base, commit }: Range, issue: string): Promise<IssueText> {
  const body = textOfIssue(issue, cwd);
  const file = resolve(realpathSync(cwd), issue);
  if (body === issue || !isWithin(file, root)) return { title: "", body };
  const versionIn = (revision: string) => askGit(root, ["cat-file", "blob", `${revision}:${relative(root, file)}`]);
  const [before, after] = await Promise.all([versionIn(base), versionIn(commit)]);
  if (before === after) return { title: "", body };
  return before === undefined ? { title: issue, body, byAuthor: true } : { title: "", body: before };
}

async function uncommitted(root: string, { commit }: Range): Promise<string[]> {
  if ((await askGit(root, ["rev-parse", "HEAD"])) !== commit) return [];
  const status = await git(root, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"]);
  const paths = status.split("\0").flatMap((entry) => entry.slice("XY ".length) || []);
  return paths.length > 0 ? [`Only commits are verified, and not your uncommitted changes to ${listed(paths)}.`] : [];
}
