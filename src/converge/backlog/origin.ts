// Where an issue that depends on others begins: at a commit that holds all their changes.
import { checkBase } from "../checks/baseline.ts";
import type { Context } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import { joinWith } from "../merge/stack.ts";
import type { Records } from "../record-reader.ts";
import type { Origin } from "../records.ts";
import { commandsOf, withChecksOf } from "../requirements.ts";
import { isProven } from "./standing.ts";

interface Result {
  id: string;
  commit: string;
}

export async function findOrigin(context: Context, records: Records, issue: Issue): Promise<Origin> {
  const { repository, plan } = context;
  const parents = plan.issues.filter(({ id }) => issue.dependsOn?.includes(id));
  const results = parents.map((parent): Result => {
    const { verdict, merge } = records.outline(plan, parent).findLast(isProven) ?? {};
    const commit = merge?.kind === "merged" ? merge.commit : verdict?.best?.commit;
    if (!commit) throw new Error(`It depends on ${parent.id}, which could not start.`);
    return { id: parent.id, commit };
  });
  const { base, from, kept, conflicts } = await join(context, issue, results);
  await repository.publish(repository.refOf(issue.id, "origin"), from);
  // Its branch will hold their changes, so it must not break them.
  const whole = withChecksOf(parents, issue, parents.flatMap(commandsOf));
  const baseline = await checkBase(context, { commit: base, setup: whole.setup, lists: [commandsOf(whole)] });
  return { base, from, parents: kept, conflicts, baseline, builtOn: results.map(({ commit }) => commit) };
}

/** The base holds the results that go together. One that conflicts is put on top, with markers for the worker. */
async function join({ repository, plan }: Context, issue: Issue, results: Result[]) {
  const all = [{ id: "base", commit: plan.base }, ...results];
  const commits = all.map(({ commit }) => commit);
  await repository.obtain(...commits);
  const tips = new Set((await repository.git(["merge-base", "--independent", ...commits])).split("\n"));
  const [first, ...rest] = all.filter(({ commit }) => tips.delete(commit));
  const add = (commit: string, result: Result) =>
    joinWith(repository, result.commit, { id: issue.id, commit }, result.id);

  let base = first?.commit ?? plan.base;
  const clashing: Result[] = [];
  for (const result of rest) {
    const joined = await add(base, result);
    if (joined.conflicts.length > 0) clashing.push(result);
    else base = joined.commit;
  }
  if (clashing.length === 0) return { base, from: base, conflicts: [] };

  let top = base;
  const conflicts = new Set<string>();
  for (const result of clashing) {
    const joined = await add(top, result);
    for (const path of joined.conflicts) conflicts.add(path);
    top = joined.commit;
  }
  const kept = [base, ...clashing.map(({ commit }) => commit)];
  const { commit: from } = await repository.commit(`${top}^{tree}`, kept, issue.title);
  return { base, from, kept, conflicts: [...conflicts] };
}
