// Lands converged issues on the target branch. Only a fast-forward does that, so what lands is a tree that was proven.
// The first issue in the queue takes with it all that follow and go cleanly on top. Their own tasks then only say so.
import { standingsOf } from "../backlog/standing.ts";
import { countsOf } from "../checks/describe.ts";
import { runChecks } from "../checks/settle.ts";
import { type Context, inPhase } from "../context.ts";
import { targetOf } from "../orders.ts";
import type { Records } from "../record-reader.ts";
import type { Landing, Merged } from "../records.ts";
import { commandsOf, withChecksOf } from "../requirements.ts";
import type { Round } from "../round.ts";
import { type Member, type Outcome, proveBatch } from "./batch.ts";
import { moveBranch } from "./branch.ts";
import { fastForward, usersWorkIn } from "./fast-forward.ts";
import { hasLanded, type QueuedChange, queueOf, whyBehind } from "./queue.ts";
import { type Placed, putOn } from "./stack.ts";

const MOST_MOVES = 5;

const blocked = (reason: string): Landing => ({ kind: "blocked", reason });

export async function land(context: Context, records: Records, round: Round): Promise<Landing> {
  const queue = queueOf(records, standingsOf(records, context.plan).values());
  const own = queue.find(({ id }) => id === round.issue.id);
  if (!own) throw new Error(`Round ${round.number} of ${round.issue.id} has nothing to merge.`);
  if (own.verdict.held && !own.followed) return blocked(own.verdict.held);
  const before = queue.flatMap(({ merge }) => (merge?.kind === "merged" ? merge : []));
  const rejected = before.findLast((each) => each.rejected?.id === own.id)?.rejected;
  const isNews = !round.earlier.some(({ merge }) => merge);
  const landing =
    own.followed ?? (await lead({ context, records, round, queue, own }, isNews ? rejected?.commands : undefined));
  if (landing.kind === "merged") await moveBranch(context.repository, own.branch, own.commit, landing.commit);
  return landing;
}

interface Turn {
  context: Context;
  records: Records;
  round: Round;
  queue: QueuedChange[];
  own: QueuedChange;
}

/** `failing` are checks that are already known to fail with this change on the target. */
async function lead(turn: Turn, failing?: string[]): Promise<Landing> {
  const { context, records, round, queue, own } = turn;
  const { repository } = context;
  const target = round.into ?? "";
  const ref = `refs/heads/${target}`;
  const keptMoving = blocked(`${target} moved ${MOST_MOVES} times while the change was being proven on it.`);
  // A person who merges is the reviewer of that, so only the checks run again.
  let isAlone = own.isOrdered;
  for (let moves = 0; moves < MOST_MOVES; moves++) {
    const tip = await repository.tipOf(ref);
    if (!tip) return blocked(`The branch ${target} is gone.`);
    const there = await commitsOn(context, queue, tip);
    const commit = there.get(own.id);
    if (commit) return { kind: "merged", commit };

    const landed = queue.filter((each) => hasLanded(each) || there.has(each.id));
    const { missing, waiting } = lineUp(turn, landed);
    if (missing.length > 0) return blocked(whyBehind(missing));
    await repository.obtain(...[own, ...waiting].flatMap(({ base, commit }) => [base, commit]));
    const placed = await putOn(repository, tip, own, target);
    // The person may have taken it by hand, in a commit of their own.
    if (own.isOrdered && (await repository.changes(tip, placed.commit)).length === 0)
      return { kind: "merged", commit: tip };
    const again = (commands: string[]) =>
      round.earlier.filter(({ merge }) => merge).length < MOST_MOVES
        ? anotherRound(turn, placed, landed, commands)
        : keptMoving;
    if (placed.conflicts.length > 0 || failing) return again(failing ?? []);
    const members = await stack(context, { entry: own, placed }, isAlone ? [] : waiting);
    const isInherited = own.round === 1 && records.earlier(own.issue) !== undefined;
    // What this run has landed is no news to the reviewer, whereas a person's commit is.
    const isOurs = tip === own.base || [...there.values()].includes(tip);
    if (members.length === 1 && !isOurs && !isAlone && !isInherited) return again([]);

    const passed = tip === own.base && !isInherited ? commandsOf(round.issue) : [];
    const baselineOf = records.baselineOf.bind(records);
    const outcome = await proveBatch(context, { members, landed, passed, baselineOf });
    const proven = members.slice(0, outcome.size);
    const top = proven.at(-1)?.placed.commit;
    if (!top) return again(outcome.failing);
    for (const { entry, placed } of proven)
      await repository.publish(repository.refOf(entry.id, "landing"), placed.commit);
    context.progress(`moving ${target}`);
    const refusal = await fastForward(repository, ref, tip, top);
    if (refusal === undefined) return recordOf(members, outcome);
    if ((await repository.tipOf(ref)) !== tip) continue;
    if (proven.length === 1)
      return blocked(`Nothing was merged into ${target}, and nothing was overwritten. Git said:\n${refusal}`);
    // It may be another's change that git refuses.
    isAlone = true;
  }
  return keptMoving;
}

/** The dependencies of `own` that have not landed, and the changes behind it that have all of theirs ahead of them. */
function lineUp({ context, queue, own }: Turn, landed: QueuedChange[]) {
  const earlier = Object.entries(context.plan.earlier ?? {}).flatMap(([id, { merge }]) => (merge ? id : []));
  const ahead = new Set([...earlier, ...landed.map(({ id }) => id), own.id]);
  const missingFor = ({ issue }: QueuedChange) => issue.dependsOn?.filter((id) => !ahead.has(id)) ?? [];
  const missing = missingFor(own);
  const waiting: QueuedChange[] = [];
  for (const each of queue.slice(queue.indexOf(own) + 1)) {
    if (!each.isDue || each.isOrdered || each.verdict.held || ahead.has(each.id) || missingFor(each).length > 0)
      continue;
    ahead.add(each.id);
    waiting.push(each);
  }
  return { missing, waiting };
}

/** The issues that are on the target already, with their commits. A crash may have come between a merge and its record. */
async function commitsOn(
  { repository, plan }: Context,
  queue: QueuedChange[],
  tip: string,
): Promise<Map<string, string>> {
  const history = new Set((await repository.git(["rev-list", tip, "--not", plan.base])).split("\n"));
  const tips = await repository.tipsOf([`${repository.refOf()}/`, "refs/heads/smithers/"]);
  const found = new Map<string, string>();
  for (const { id, commit, branch } of queue) {
    const known = [commit, tips.get(repository.refOf(id, "landing"))].find((each) => each && history.has(each));
    // `retry-task` forgets how a change landed, but the issue's branch remembers.
    const head = tips.get(`refs/heads/${branch}`) ?? "";
    const isOurs =
      !known && history.has(head) && (await repository.messageOf(head)) === (await repository.messageOf(commit));
    if (known || isOurs) found.set(id, known ?? head);
  }
  return found;
}

/** It ends before a change that conflicts, that adds nothing, or that would overwrite the user's work. */
async function stack({ repository, plan }: Context, first: Member, waiting: QueuedChange[]): Promise<Member[]> {
  const members = [first];
  const target = targetOf(plan) ?? "";
  const checkout =
    plan.remote || waiting.length === 0 ? undefined : await repository.checkoutOf(`refs/heads/${target}`);
  const isTheirs = checkout ? await usersWorkIn(checkout) : () => false;
  const fits = async ({ base, commit, conflicts }: Placed) => {
    const changes = await repository.changes(base, commit);
    return conflicts.length === 0 && changes.length > 0 && !changes.some(isTheirs);
  };
  let top = first.placed;
  for (const entry of (await fits(top)) ? waiting : []) {
    top = await putOn(repository, top.commit, entry, target);
    if (!(await fits(top))) break;
    members.push({ entry, placed: top });
  }
  return members;
}

/** The change goes through a round on the target, with its own checks and those of landed issues that it has broken. */
async function anotherRound(
  { context, round }: Turn,
  placed: Placed,
  landed: QueuedChange[],
  broken: string[],
): Promise<Landing> {
  const { repository, plan } = context;
  const { base, commit, conflicts, parents } = placed;
  await repository.publish(repository.refOf(round.issue.id, `${round.number}-moved`), commit);
  const owners = landed
    .map(({ issue }) => issue)
    .filter((issue) => commandsOf(issue).some((each) => broken.includes(each)));
  const issue = withChecksOf(owners, round.issue, owners.flatMap(commandsOf));
  const job = { commit: base, setup: issue.setup, lists: [commandsOf(issue)], trusted: true };
  const kind = conflicts.length > 0 ? "work" : "merge";
  return {
    kind: "moved",
    start: {
      base,
      from: commit,
      parents,
      kind,
      roundsLeft: plan.maxRounds,
      stalled: round.start.stalled,
      fruitless: 0,
    },
    conflicts,
    baseline: await runChecks(inPhase(context, `on ${round.into}`), job),
  };
}

function recordOf(members: Member[], { size, runs, failing }: Outcome): Merged {
  const proven = members[size - 1]?.placed.tree ?? "";
  const byCommand = new Map(runs.map((run) => [run.command, run]));
  const [first, ...rest] = members.slice(0, size).map(({ entry, placed: { commit, base, tree } }): [string, Merged] => {
    const checks = commandsOf(entry.issue).flatMap((each) => byCommand.get(each) ?? []);
    const brief = checks.map(({ command, ending, report, flaky }) => ({
      command,
      ending,
      report: countsOf(report),
      flaky,
    }));
    const batch = commit === entry.commit ? undefined : { base, tree, proven, size, checks: brief };
    return [entry.id, { kind: "merged", commit, round: entry.round, batch }];
  });
  if (!first) throw new Error("A batch has landed with no change in it.");
  const next = members[size]?.entry;
  return { ...first[1], followers: Object.fromEntries(rest), rejected: next && { id: next.id, commands: failing } };
}
