// Where an issue's work goes on from, once a person has given feedback, answered a question or asked for another try.
import { unlessGitFails } from "../../git/git.ts";
import { runChecks } from "../checks/settle.ts";
import type { Context } from "../context.ts";
import type { Feedback } from "../feedback.ts";
import type { Issue } from "../issues/issue.ts";
import { descends, mergeTrees } from "../merge/stack.ts";
import { unresolvedIn } from "../proof/change.ts";
import type { Records } from "../record-reader.ts";
import type { Revision, RoundRecord, Start } from "../records.ts";
import type { Repository } from "../repository.ts";
import { commandsOf } from "../requirements.ts";
import { type Round, roundOf } from "../round.ts";

type Place = Pick<Start, "base" | "from" | "parents"> & { conflicts: string[] };

/** `number` is the round that it opens. */
export async function reopen(context: Context, records: Records, issue: Issue, number: number): Promise<Revision> {
  const { repository, plan } = context;
  const last = roundOf(records, plan, issue, number - 1);
  const rounds = [...last.earlier, last];
  const sent = records.sent(plan, issue);
  const feedback = [...answerTo(last), ...sent.slice(last.heard).filter((each) => each !== undefined)];

  const { round, from } = await filesToKeep(repository, last);
  const source = roundOf(records, plan, issue, round);
  const kept = { base: source.start.base, from, parents: source.start.parents, conflicts: source.conflicts };
  const { best } = last.verdict ?? {};
  const tip = best && (await repository.tipOf(`refs/heads/${best.branch}`));
  const place = tip ? await withBranch(context, last, kept, tip) : kept;
  await repository.publish(repository.refOf(issue.id, `${number}-revised`), place.from);

  const lacksReview = last.verdict?.reviewed && !last.review && place.from === last.checks?.commit;
  const kind = feedback.length === 0 && lacksReview ? "merge" : "work";
  const { base, parents } = place;
  const job = { commit: base, setup: source.issue.setup, lists: [commandsOf(source.issue)], trusted: true };
  return {
    start: { base, from: place.from, parents, kind, roundsLeft: plan.maxRounds, stalled: [], fruitless: 0 },
    baseline: base === kept.base ? source.baseline : await runChecks(context, job),
    conflicts: await unresolvedIn(repository, place.from, place.conflicts),
    feedback,
    heard: sent.length,
    follows: rounds.findLast(({ checks }) => checks?.commit === from)?.number,
    tip,
  };
}

/** As given to `smithers answer` or on the dashboard, which do not say by whom. */
function answerTo({ verdict, answer }: RoundRecord): Feedback[] {
  if (!answer || verdict?.next.kind !== "ask") return [];
  return [{ text: answer.text, at: new Date().toISOString(), question: verdict.next.question }];
}

/** The person has seen the branch, so it goes on from there, unless the last round was cut short with more to show. */
async function filesToKeep(repository: Repository, last: Round): Promise<{ round: number; from: string }> {
  const { number, start, work, checks, verdict, earlier } = last;
  const { best, next } = verdict ?? {};
  const latest = { round: number, from: checks?.commit ?? work?.commit ?? start.from };
  const onBranch = best && { round: best.round, from: best.commit };
  const wasCut = !checks || (next?.kind === "stop" && next.interrupted);
  // Once a run has ended, nothing keeps the commits that are on no branch.
  for (const each of wasCut ? [latest, onBranch] : [onBranch, latest]) {
    if (each && (await holds(repository, each.from))) return each;
  }
  return { round: 1, from: (earlier[0] ?? last).start.from };
}

export async function holds(repository: Repository, commit: string): Promise<boolean> {
  await unlessGitFails(repository.obtain(commit));
  return (await repository.try(["cat-file", "-e", `${commit}^{commit}`])).ok;
}

/** The change is made anew only while nobody else has it. Otherwise the work goes on top of the branch as it now is. */
async function withBranch(context: Context, last: Round, kept: Place, tip: string): Promise<Place> {
  const { repository } = context;
  const { round = 0, commit: published = tip, branch = "" } = last.verdict?.best ?? {};
  const isOnBranch = kept.from === published;
  const seen = [...last.earlier, last].findLast(({ number, revision }) => number > round && revision?.tip);
  const known = (!isOnBranch && seen?.revision?.tip) || published;
  if (tip === known && !(await isShared(repository, branch, tip))) return kept;

  const base = await baseBelow(context, tip, kept.base);
  const parents = (await descends(repository, tip, base)) ? [tip] : [tip, base];
  if (tip === known) return { ...kept, parents };
  if (isOnBranch) return { ...kept, base, from: tip, parents };
  const { issue } = last;
  const { tree, conflicts } = await mergeTrees(repository, [known], tip, { id: issue.id, commit: kept.from }, branch);
  const { commit: from } = await repository.commit(tree, parents, `Revise: ${issue.title}`);
  return { base, from, parents, conflicts: [...new Set([...kept.conflicts, ...conflicts])] };
}

/** Whether the commit has been checked out, pushed, merged or built on. */
async function isShared(repository: Repository, branch: string, commit: string): Promise<boolean> {
  const own = [`refs/heads/${branch}`, `refs/remotes/${repository.plan.remote}/${branch}`];
  const listing = ["for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/remotes"];
  const refs = (await repository.git(listing)).split("\n");
  return refs.some((ref) => ref && !own.includes(ref)) || !!(await repository.checkoutOf(`refs/heads/${branch}`));
}

/** A person may have merged the target into the branch, or rebased on it. What that brought is no part of the change. */
async function baseBelow({ repository, plan }: Context, tip: string, base: string): Promise<string> {
  const target = plan.mergeInto ?? plan.startedOn;
  if (target === undefined) return base;
  const upstream = await repository.ask(["rev-parse", "--quiet", "--verify", `${target}@{upstream}`]);
  const heads = [await repository.tipOf(`refs/heads/${target}`), upstream].filter((each) => each !== undefined);
  const fork = heads.length > 0 && (await repository.ask(["merge-base", tip, ...heads]));
  return fork && fork !== tip && !(await descends(repository, base, fork)) ? fork : base;
}
