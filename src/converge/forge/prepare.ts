// What a plan needs of the forge: the issue, and where its pull request is to go. All of it is asked before any model is.
import { needsOf } from "../../forge/dependencies.ts";
import type { Forge, ForgeIssue } from "../../forge/forge.ts";
import { openForge } from "../../forge/open.ts";
import { remoteOf } from "../../forge/remote.ts";
import { askGit, git } from "../../git/git.ts";
import { invalidInput } from "../../system/errors.ts";
import { counted, listed } from "../../system/wording.ts";
import type { IssueText } from "../issues/read-issues.ts";
import type { ConvergeOptions } from "../options.ts";
import type { Plan } from "../plan/schema.ts";
import { forgeIssue } from "./issue.ts";
import { proposedFor } from "./proposed.ts";
import type { Reference } from "./reference.ts";

interface Checkout {
  root: string;
  base: string;
  branch?: string;
}

export interface Prepared extends Pick<Plan, "base" | "pulls" | "notices"> {
  issue?: IssueText;
}

export async function prepare(
  reference: Reference | undefined,
  checkout: Checkout,
  options: ConvergeOptions,
): Promise<Prepared> {
  const { root, base } = checkout;
  const { pr = false, merge, redo } = options;
  if (pr && merge) {
    throw invalidInput(
      "--pr proposes a change, and --merge lands it in this checkout. Give one, or use: smithers watch --merge",
    );
  }
  const notices: string[] = [];
  const notify = (text: string) => void notices.push(text);
  // Before a token is even looked for.
  if (reference) await refuseIfElsewhere(reference, root);
  const forge = await openForge({ cwd: root, kind: options.forge, mustWrite: pr, onWait: notify });
  const issue = reference && (await readIssue(forge, reference, notify));
  if (!pr) return { issue, base, notices };
  if (reference && !redo) await refuseIfProposed(forge, reference.number);

  const { branch = forge.defaultBranch } = checkout;
  const own = await forge.fetch(branch);
  const target = own ? branch : forge.defaultBranch;
  const tip = own ?? (await forge.fetch(target));
  if (!tip) throw invalidInput(`${forge.url} has no branch ${target} for a pull request to go into. Push it first.`);
  const published = await publishedPartOf(checkout, { target, tip }, options, notify);
  return {
    issue,
    base: published,
    pulls: { forge: forge.kind, url: forge.url, target, ...(redo && { redo }) },
    notices,
  };
}

async function refuseIfElsewhere({ host, path, isPull }: Reference, root: string): Promise<void> {
  if (isPull)
    throw invalidInput("That is a pull request, not an issue. To prove its branch, use: smithers verify BRANCH");
  const { origin, segments, overSsh } = await remoteOf(root);
  const own = `/${segments.join("/").toLowerCase()}`;
  const fits = host ? host === new URL(origin).host && `/${path}` === own : !path || own.endsWith(`/${path}`);
  if (fits) return;
  const or = overSsh ? " If those are the pages of origin's own forge, set SMITHERS_FORGE_URL to its front page." : "";
  const next = `Run this in a clone of that repository, or save the issue as a Markdown file.${or}`;
  throw invalidInput(
    `That issue is in ${[host, path].filter(Boolean).join("/")}, and origin is ${origin}${own}. ${next}`,
  );
}

async function readIssue(forge: Forge, { number }: Reference, notify: (text: string) => void): Promise<IssueText> {
  const found = await forge.issue(number);
  if (!found) throw invalidInput(`${forge.url} has no issue #${number}. Check the number: it may be a pull request's.`);
  if (found.state === "closed") throw invalidInput(`${found.url} is closed. Reopen it first.`);
  await refuseIfBlocked(forge, found);
  const issue = await forgeIssue(forge, found);
  if (issue.untrusted) {
    notify(
      `#${number} was written or edited by someone who cannot write here, so none of its commands is run. --check adds one.`,
    );
  }
  return issue;
}

async function refuseIfBlocked(forge: Forge, issue: ForgeIssue): Promise<void> {
  const open: string[] = [];
  for (const number of await needsOf(forge, issue)) {
    const needed = await forge.issue(number);
    if (!needed)
      throw invalidInput(`#${issue.number} depends on #${number}, and there is no such issue. Correct that.`);
    if (needed.state === "open") open.push(`#${number}`);
  }
  if (open.length === 0) return;
  const next = "Merge or close that first, or remove the link. smithers watch takes labelled issues in their order.";
  throw invalidInput(`#${issue.number} depends on ${listed(open)}, still open. ${next}`);
}

async function refuseIfProposed(forge: Forge, number: number): Promise<void> {
  const [pull] = await proposedFor(forge, number, await forge.branches("smithers/"));
  if (!pull) return;
  throw invalidInput(`#${number} has a pull request already: ${pull.url}. Close it, or add --redo for a second one.`);
}

/** The last commit of the checkout that the target has too. A branch that began any later would publish the rest. */
async function publishedPartOf(
  { root, base }: Checkout,
  { target, tip }: { target: string; tip: string },
  { allowDirty }: ConvergeOptions,
  notify: (text: string) => void,
): Promise<string> {
  const common = await askGit(root, ["merge-base", base, tip]);
  if (!common) {
    throw invalidInput(
      `The checkout shares no history with ${target} on the forge. If it is shallow, run: git fetch --unshallow`,
    );
  }
  const commitsUpTo = async (commit: string) =>
    counted(Number(await git(root, ["rev-list", "--count", `${common}..${commit}`])), "commit");
  if (common !== base) {
    const unpushed = `The checkout has ${await commitsUpTo(base)} that ${target} on the forge lacks`;
    const next = "Push your branch first, or leave that work out with --allow-dirty.";
    if (!allowDirty) throw invalidInput(`${unpushed}, which a pull request would publish. ${next}`);
    notify(`${unpushed}. That work is left out, and stays on this machine.`);
  }
  if (common !== tip) notify(`${target} on the forge is ${await commitsUpTo(tip)} ahead of where the work starts.`);
  return common;
}
