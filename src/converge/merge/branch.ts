// Keeps an issue's best round on a branch of the user's repository.
import { branchOf, type Decision } from "../records.ts";
import type { Repository } from "../repository.ts";
import type { Round } from "../round.ts";

type Best = NonNullable<Decision["best"]>;

/** A branch that the user has checked out or committed to has become theirs, so the work goes on under another name. */
export async function publishBest(
  repository: Repository,
  { plan, issue, start, earlier }: Round,
  best: Best,
): Promise<Best> {
  const { commit } = best;
  const ref = `refs/heads/${best.branch}`;
  await repository.obtain(commit);
  const here = await repository.ask(["rev-parse", "--quiet", "--verify", ref]);
  const ours = [undefined, commit, ...(start.parents ?? []), ...earlier.map(({ checks }) => checks?.commit)];
  const hasMoved = !ours.includes(here) || !ours.includes(await repository.tipOf(ref));
  const isTheirs = hasMoved || (here !== commit && (await repository.checkoutOf(ref)) !== undefined);
  const branch = isTheirs ? `${branchOf(plan, issue)}-${commit.slice(0, 7)}` : best.branch;
  await repository.publish(`refs/heads/${branch}`, commit);
  return { ...best, branch };
}

/** Points an issue's branch at the commit that has landed, unless it has become the user's. */
export async function moveBranch(repository: Repository, branch: string, from: string, to: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  if (from === to || (await repository.tipOf(ref)) !== from || (await repository.checkoutOf(ref))) return;
  await repository.obtain(to);
  await repository.publish(ref, to);
}
