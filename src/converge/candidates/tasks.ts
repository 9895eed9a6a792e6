// A first round that several workers try at once. It ends with a choice, after which the winner's outputs are the round's.
import type { AgentLike } from "../../agents/contract.ts";
import { Parallel, Sequence, Task, type TaskRun } from "../../workflow/components.ts";
import type { Children } from "../../workflow/element.ts";
import { withContext } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { RECORD } from "../records.ts";
import { discard } from "../repository.ts";
import { roundOf } from "../round.ts";
import { cloneFolder } from "../work/clone.ts";
import { choose, rank, toReview } from "./choose.ts";
import { candidatesOf, candidatesRef } from "./record.ts";
import { spread } from "./spread.ts";

/** The tasks of an ordinary round, for the records of one candidate. */
export interface Stages {
  workers: readonly AgentLike[];
  /** From its work up to its review, with the workers at these places of the chain. */
  attempt(own: Records, places: number[]): Children;
  review(own: Records): Children;
}

export function candidateTasks(records: Records, plan: Plan, issue: Issue, stages: Stages): Children {
  const candidates = candidatesOf(records, plan, issue);
  const places = spread(stages.workers, candidates.length);
  const read = (candidate: number) => roundOf(records.as(candidate), plan, issue, 1);
  const ranking = records.ranking(issue);
  const reviewed = records.choice(issue)?.reviewed ?? (ranking ? toReview(ranking, read) : []);
  const attempts = candidates.map((candidate, at) =>
    Sequence({ label: `candidate ${candidate}`, children: stages.attempt(records.as(candidate), places[at] ?? []) }),
  );
  const keepAndChoose = (_: unknown, run: TaskRun) =>
    withContext(plan, run, async ({ repository }) => {
      for (const candidate of candidates) {
        const round = read(candidate);
        await discard(cloneFolder(repository, round));
        const { commit } = round.checks ?? round.work ?? {};
        if (!commit) continue;
        await repository.obtain(commit);
        await repository.publish(`${candidatesRef(plan)}/${issue.id}/${candidate}`, commit);
      }
      return choose(rank(candidates, read), read);
    });
  return [
    Parallel({ label: "candidates", children: attempts }),
    Task({ id: records.idOf("rank", issue, 1), label: "rank", output: RECORD, children: () => rank(candidates, read) }),
    Parallel({ label: "reviews", children: reviewed.map((candidate) => stages.review(records.as(candidate))) }),
    Task({ id: records.idOf("choose", issue, 1), label: "choose", output: RECORD, children: keepAndChoose }),
  ];
}
