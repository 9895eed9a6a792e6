// The tasks of each round: work, checks, review, verdict and merge. Which rounds there are follows from the outputs so
// far, and from nothing else.
import type { AgentLike } from "../agents/contract.ts";
import { HumanTask, Parallel, Sandbox, Sequence, Task, type TaskRun } from "../workflow/components.ts";
import { useCtx } from "../workflow/context.ts";
import type { Children } from "../workflow/element.ts";
import { type Agents, preferOtherVendor } from "./agents.ts";
import { ArchitectureDocWatcher } from "./architecture/watcher.ts";
import { remember } from "./backlog/memory.ts";
import { findOrigin } from "./backlog/origin.ts";
import { nextTurnOf, type Standing, standingsOf } from "./backlog/standing.ts";
import { withContext } from "./context.ts";
import { decide } from "./decide.ts";
import { answerCommand, answerSchema } from "./feedback.ts";
import { pullTask } from "./forge/pull-task.ts";
import type { Issue } from "./issues/issue.ts";
import { publishBest } from "./merge/branch.ts";
import { mergeQueue, mergeTask } from "./merge/tasks.ts";
import { checkRound } from "./proof/run-checks.ts";
import { findUntested } from "./proof/untested.ts";
import { type Plan, RECORD, type Records, type RoundRecord, type Step } from "./records.ts";
import type { Repository } from "./repository.ts";
import { needsReview } from "./requirements.ts";
import { reviewRequestFor } from "./review/request.ts";
import { reviewersFor } from "./review/reviewer-agent.ts";
import { roundOf } from "./round.ts";
import { workerPrompt } from "./work/prompt.ts";
import { reopen } from "./work/revision.ts";
import { workerOf } from "./work/worker.ts";

export class RoundTasks {
  constructor(
    private readonly records: Records,
    private readonly plan: Plan,
    private readonly agents: Agents,
  ) {}

  /** All issues are worked on at once, each as soon as its dependencies allow. Merges get a free slot first. */
  all(maxConcurrency?: number): Children {
    const { records, plan } = this;
    const standings = [...standingsOf(records, plan).values()];
    const issues = standings.map((standing) => standing.phase !== "blocked" && this.#issue(standing));
    const merges = plan.mergeInto && mergeQueue(records, plan, standings);
    return Parallel({ children: [merges, Parallel({ label: "issues", maxConcurrency, children: issues })] });
  }

  #issue(standing: Standing): Children {
    const { issue, rounds, awaited } = standing;
    const { records, plan } = this;
    const earlier = records.earlier(issue);
    const children = rounds.map((round) => {
      const isInherited = earlier && round.number === 1;
      const wasMerged = round.merge && !(isInherited && earlier.merge);
      return [
        !isInherited && this.#round(issue, round),
        wasMerged && mergeTask(records, plan, issue, round.number),
        pullTask(records, plan, standing, round),
      ];
    });
    if (earlier || !issue.dependsOn) return Sequence({ label: issue.id, children });
    const start = Task({
      id: records.idOf("start", issue),
      label: "start from its dependencies",
      output: RECORD,
      dependsOn: awaited.map((parent) => nextTurnOf(records, parent)),
      noRetry: true,
      continueOnFail: true,
      children: (_: unknown, run: TaskRun) => withContext(plan, run, (context) => findOrigin(context, records, issue)),
    });
    // The first round is there from the outset, or the engine would take a long chain for a tree that grows without end.
    return Sequence({ label: issue.id, children: [start, Sequence({ skipIf: !records.origin(issue), children })] });
  }

  #round(issue: Issue, { number, start, verdict, answer, reopened, hasNews }: RoundRecord): Children {
    const { records, plan, agents } = this;
    const read = () => roundOf(records, plan, issue, number);
    const task = (step: Step) => ({ id: records.idOf(step, issue, number), label: step, output: RECORD });
    const checks = verdict ? undefined : records.output("checks", issue, number);
    const asks = verdict ? verdict.next.kind === "ask" : records.output("work", issue, number)?.question !== undefined;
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
      reopened &&
        Task({
          ...task("revision"),
          children: (_: unknown, run: TaskRun) =>
            withContext(plan, run, (context) => reopen(context, records, issue, number)),
        }),
      worked && confined(work()),
      !asks &&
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
          return withContext(plan, run, async ({ repository }) => {
            const published = best?.round === number ? await publishBest(repository, round, best) : best;
            const verdict = { ...decision, best: published };
            await remember(repository, records, round, { runId: run.runId, verdict });
            return verdict;
          });
        },
      }),
      // `smithers revise` answers with a message, which takes this task away.
      verdict?.next.kind === "ask" &&
        (answer || !hasNews) &&
        HumanTask({
          ...task("answer"),
          output: answerSchema,
          prompt: verdict.next.question,
          command: answerCommand(useCtx().runId, issue.id),
          continueOnFail: true,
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
}

/** They are read from the user's checkout each time, so a person's edits count and a worker's do not. */
function sectionsFor({ root }: Repository, { title, body }: Issue, paths: readonly string[] = []) {
  return new ArchitectureDocWatcher({ root }).relevantTo([title, body, ...paths].join("\n"));
}
