// What a person's merge or pull request needs of the forge. It is asked in the caller's process, which has the token.
import type { ForgeKind, MergeOutcome } from "../../forge/forge.ts";
import { openForge } from "../../forge/open.ts";
import { inert } from "../../forge/text/inert.ts";
import { entriesOf } from "../../git/git.ts";
import { invalidInput } from "../../system/errors.ts";
import { counted } from "../../system/wording.ts";
import type { Plan } from "../plan/schema.ts";
import { Repository } from "../repository.ts";
import type { Subject } from "./send.ts";

async function forgeOf({ runs, history, plan }: Subject, kind = plan.pulls?.forge) {
  const { cwd } = await runs.status(history.run.runId);
  return { cwd, forge: await openForge({ cwd, kind }) };
}

const REFUSALS: Partial<Record<MergeOutcome["kind"], string>> = {
  "head-moved": "Someone has just pushed to it.",
  behind: "The forge wants its branch brought up to date first.",
  "not-yet": "The forge is still working out whether it can be. Try again in a moment.",
};

/** One that was opened into the branch of its dependency is pointed at the real target first. */
export async function mergeOnForge(
  subject: Subject,
  { number, url }: { number: number; url: string },
  commit: string,
  kind?: ForgeKind,
): Promise<{ kind: "merged" | "queued"; into: string }> {
  const { records, plan, issue, all } = subject;
  const planned = plan.issues.find(({ id }) => id === issue.id);
  const pulls = planned && records.outline(plan, planned).at(-1)?.pulls;
  const { forge } = await forgeOf(subject, pulls?.forge ?? kind);
  const refused = (reason: string) => invalidInput(`${url} was not merged. ${reason}`);
  if (!url.startsWith(`${forge.url}/`)) throw refused(`The checkout's origin is now ${forge.url}. Set it back.`);
  let pull = await forge.pull(number);
  if (pull.head !== commit)
    throw refused(`Its head is ${pull.head.slice(0, 12)}, and not the proven ${commit.slice(0, 12)}.`);
  if (pull.state === "merged") return { kind: "merged", into: pull.target };
  if (pull.state === "closed") throw refused("It is closed. Reopen it on the forge.");
  if (pulls && all.some((each) => each.issue.pull?.branch === pull.target)) {
    await forge.editPull(number, { target: pulls.target });
    pull = await forge.pull(number);
  }
  const outcome = await forge.merge(pull, commit);
  if (outcome.kind === "merged" || outcome.kind === "queued") return { kind: outcome.kind, into: pull.target };
  throw refused(outcome.kind === "refused" ? `The forge said: ${outcome.reason}` : (REFUSALS[outcome.kind] ?? ""));
}

/** Where the pull request goes. It refuses one that would publish more than the change, or do more than propose it. */
export async function destinationOf(
  subject: Subject,
  commit: string,
  kind?: ForgeKind,
): Promise<NonNullable<Plan["pulls"]>> {
  const { plan, issue, all, convergence } = subject;
  const { cwd, forge } = await forgeOf(subject, kind);
  if (plan.pulls) return plan.pulls;
  const parents = all.flatMap((each) =>
    each.convergence === convergence && issue.dependsOn?.includes(each.issue.id) ? each.issue : [],
  );
  const unsent = parents.find(({ pull, merge }) => !pull?.sent && !merge?.merged);
  if (unsent)
    throw invalidInput(`${issue.id} holds the change of ${unsent.id}, which has no pull request. Open that first.`);

  const { startedOn = forge.defaultBranch } = plan;
  const own = await forge.fetch(startedOn);
  const target = own ? startedOn : forge.defaultBranch;
  const tip = own ?? (await forge.fetch(target));
  if (!tip) throw invalidInput(`${forge.url} has no branch ${target} for a pull request to go into. Push it first.`);

  const repository = await Repository.open(cwd, plan);
  await repository.obtain(commit, issue.base);
  const proposed = parents.flatMap(({ pull, provenIn, commit }) => ((pull?.sent || provenIn) && commit) || []);
  const published = ["--not", tip, ...proposed];
  // A dependency that was merged here onto a moved target is another commit there, with the same change.
  const below = ["--no-merges", "--cherry-pick", "--right-only", `${tip}...${issue.base}`];
  const unpushed = Number(await repository.git(["rev-list", "--count", ...below, "--not", ...proposed]));
  if (unpushed > 0) {
    const problem = `The change is on top of ${counted(unpushed, "commit")} that ${target} on the forge lacks`;
    throw invalidInput(`${problem}, which a pull request would publish. Push ${startedOn} first.`);
  }
  // A run that was not bound for a forge has left its messages as the worker wrote them.
  const messages = entriesOf(
    await repository.git(["log", "-z", "--no-show-signature", "--format=%B", commit, ...published]),
  );
  if (!plan.usesForge && messages.some((message) => inert(message) !== message)) {
    const problem = "Its commit message could close an issue, call a person or skip CI on the forge.";
    throw invalidInput(`${problem} Read it, and if that is fine, push it yourself: git push origin ${issue.branch}`);
  }
  return { forge: forge.kind, url: forge.url, target };
}
