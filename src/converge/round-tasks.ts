// The tasks of each round: work, checks, review, verdict and merge. Which rounds there are follows from the outputs so
// far, and from nothing else.
import type { AgentLike } from "../agents/contract.ts";
import { Parallel, Sandbox, Sequence, Task, type TaskRun } from "../workflow/components.ts";
import type { Children } from "../workflow/element.ts";
import { type Agents, preferOtherVendor } from "./agents.ts";
import { ArchitectureDocWatcher } from "./architecture/watcher.ts";
import { withContext } from "./context.ts";
import { decide } from "./decide.ts";
import type { Issue } from "./issues/issue.ts";
import { publishBest } from "./merge/branch.ts";
import { land } from "./merge/land.ts";
import { checkRound } from "./proof/run-checks.ts";
import { findUntested } from "./proof/untested.ts";
import { type Plan, RECORD, type Records, type RoundRecord, type Step } from "./records.ts";
import type { Repository } from "./repository.ts";
import { needsReview } from "./requirements.ts";
import { reviewRequestFor } from "./review/request.ts";
import { reviewersFor } from "./review/reviewer-agent.ts";
import { roundOf } from "./round.ts";
import { workerPrompt } from "./work/prompt.ts";
import { workerOf } from "./work/worker.ts";

export class RoundTasks {
  constructor(
    private readonly records: Records,
    private readonly plan: Plan,
    private readonly agents: Agents,
  ) {}

  /** All issues are worked on at once. Then they land in turn, each with whatever further rounds that takes. */
  all(maxConcurrency?: number): Children {
    const working: Children[] = [];
    const landing: Children[] = [];
    for (const issue of this.plan.issues) {
      const rounds = this.records.outline(this.plan, issue);
      const isProven = (round: RoundRecord) => round.verdict?.next.kind === "converged";
      const first = rounds.findIndex(isProven);
      const own = first < 0 ? rounds : rounds.slice(0, first + 1);
      working.push(Sequence({ label: issue.id, children: own.map((round) => this.#round(issue, round)) }));
      if (first < 0 || !this.plan.mergeInto) continue;

      const children = rounds.slice(first).map((round, at) => {
        return [at > 0 && this.#round(issue, round), isProven(round) && this.#merge(issue, round.number)];
      });
      landing.push(Sequence({ label: `merge ${issue.id}`, children }));
    }
    return [Parallel({ label: "issues", maxConcurrency, children: working }), landing];
  }

  #round(issue: Issue, { number, start, verdict }: RoundRecord): Children {
    const { records, plan, agents } = this;
    const read = () => roundOf(records, plan, issue, number);
    const task = (step: Step) => ({ id: records.idOf(step, issue, number), label: step, output: RECORD });
    const checks = verdict ? undefined : records.output("checks", issue, number);
    const reviewed = verdict?.reviewed ?? (checks !== undefined && needsReview(plan, checks));

    // A round whose worker, checks or reviewer fail for good still ends with a verdict, and other issues go on.
    const work = () =>
      Task({
        ...task("work"),
        agent: agents.workers.flatMap((rung, place) =>
          start.stalled.includes(place) ? [] : workerOf(rung, place, read),
        ),
        continueOnFail: true,
        children: (_: unknown, run: TaskRun) =>
          withContext(plan, run, async ({ repository }) => workerPrompt(read(), sectionsFor(repository, issue))),
      });
    const review = () =>
      Task({
        ...task("review"),
        agent: reviewersFor(verdict ? agents.reviewers : this.#reviewersOf(issue, number), (args) => {
          const round = read();
          const paths = round.checks?.evidence.filesChanged.map(({ path }) => path);
          return withContext(plan, args, ({ repository }) =>
            reviewRequestFor(repository, round, sectionsFor(repository, issue, paths)),
          );
        }),
        continueOnFail: true,
        children: `Review round ${number} of ${issue.id}.`,
      });
    const confined = (children: Children) => (plan.hosts ? Sandbox({ hosts: plan.hosts, children }) : children);
    const worked = start.kind === "work" ? { work: records.idOf("work", issue, number) } : undefined;
    const children = [
      worked && confined(work()),
      Task({
        ...task("checks"),
        // This skips the checks when there is no work.
        ...(worked && { needs: worked, deps: { work: RECORD } }),
        continueOnFail: true,
        children: (_: unknown, run: TaskRun) => withContext(plan, run, (context) => checkRound(context, read())),
      }),
      (verdict?.probed ?? checks?.probe) &&
        Task({
          ...task("untested"),
          continueOnFail: true,
          children: (_: unknown, run: TaskRun) => findUntested(plan, run, read()),
        }),
      reviewed && confined(review()),
      Task({
        ...task("verdict"),
        children: async (_: unknown, run: TaskRun) => {
          const round = read();
          const { best, ...decision } = decide(round, agents.workers.length);
          if (plan.verifies) return decision;
          if (best?.round !== number) return { ...decision, best };
          const published = await withContext(plan, run, ({ repository }) => publishBest(repository, round, best));
          return { ...decision, best: published };
        },
      }),
    ];
    return Sequence({ label: `round ${number}`, children });
  }

  #reviewersOf(issue: Issue, number: number): AgentLike[] {
    const { reviewers } = this.agents;
    if (this.plan.choseReviewers) return reviewers;
    const soFar = this.records.rounds(this.plan, issue).slice(0, number);
    const author = soFar.findLast(({ work }) => work)?.work;
    return preferOtherVendor(reviewers, author?.worker ?? {});
  }

  #merge(issue: Issue, number: number): Children {
    const { records, plan } = this;
    return Task({
      id: records.idOf("merge", issue, number),
      label: `merge into ${plan.mergeInto}`,
      output: RECORD,
      continueOnFail: true,
      children: (_: unknown, run: TaskRun) =>
        withContext(plan, run, (context) => land(context, records, roundOf(records, plan, issue, number))),
    });
  }
}

/** They are read from the user's checkout each time, so a person's edits count and a worker's do not. */
function sectionsFor({ root }: Repository, { title, body }: Issue, paths: readonly string[] = []) {
  return new ArchitectureDocWatcher({ root }).relevantTo([title, body, ...paths].join("\n"));
}
