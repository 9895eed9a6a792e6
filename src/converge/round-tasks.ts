// The tasks of each round: work, checks, review, verdict and merge. Which rounds there are follows from the outputs so
// far, and from nothing else.
import type { AgentLike } from "../agents/contract.ts";
import { HumanTask, Parallel, Sandbox, Sequence, Task, type TaskRun } from "../workflow/components.ts";
import { useCtx } from "../workflow/context.ts";
import type { Children } from "../workflow/element.ts";
import { type Agents, preferOtherVendor } from "./agents.ts";
import type { Section } from "./architecture/sections.ts";
import { ArchitectureDocWatcher } from "./architecture/watcher.ts";
import { remember } from "./backlog/memory.ts";
import { findOrigin } from "./backlog/origin.ts";
import { nextTurnOf, type Standing, standingsOf } from "./backlog/standing.ts";
import { candidatesOf } from "./candidates/record.ts";
import { candidateTasks } from "./candidates/tasks.ts";
import { withContext } from "./context.ts";
import { decide } from "./decide.ts";
import { answerCommand, answerSchema } from "./feedback.ts";
import { pullTask } from "./forge/pull-task.ts";
import type { Issue } from "./issues/issue.ts";
import { publishBest } from "./merge/branch.ts";
import { mergeQueue, mergeTask, onceMerged } from "./merge/tasks.ts";
import { checkRound, findUntested } from "./on-demand.ts";
import type { Plan } from "./plan/schema.ts";
import type { Records } from "./record-reader.ts";
import { RECORD, type RoundRecord, type Step } from "./records.ts";
import type { Repository } from "./repository.ts";
import { needsReview } from "./requirements.ts";
import { reviewRequestFor } from "./review/request.ts";
import { reviewersFor } from "./review/reviewer-agent.ts";
import { roundOf } from "./round.ts";
import { withheldTasks } from "./withheld/tasks.ts";
import { workerPrompt } from "./work/prompt.ts";
import { reopen } from "./work/revision.ts";
import { workerOf } from "./work/worker.ts";

interface Attempting {
  waitForQuota?: boolean;
  afterWork?: Children;
}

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
    const issues = standings.map(
      (standing) => !standing.isHeldUp && standing.phase !== "closed" && this.#issue(standing),
    );
    const merges = (plan.mergeInto || standings.some(({ isDue }) => isDue)) && mergeQueue(records, plan, standings);
    const room = maxConcurrency && Math.max(maxConcurrency, plan.candidates ?? 1);
    return Parallel({ children: [merges, Parallel({ label: "issues", maxConcurrency: room, children: issues })] });
  }

  #issue(standing: Standing): Children {
    const { issue, rounds, awaited } = standing;
    const { records, plan } = this;
    const earlier = records.earlier(issue);
    const children = rounds.map((round) => {
      const isInherited = earlier && round.number === 1;
      const wasMerged = round.merge && round.order?.order !== "merged" && !(isInherited && earlier.merge);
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

  #round(issue: Issue, round: RoundRecord): Children {
    const { records, plan, agents } = this;
    const { number, verdict, answer, reopened, hasNews } = round;
    const read = () => roundOf(records, plan, issue, number);
    const task = (step: Step) => taskOf(records, step, issue, number);
    const reviewers = () => this.#reviewersOf(records, issue, number);
    const confined = (children: Children) => this.#confined(children);
    const withheld = withheldTasks({ records, plan, issue, testers: agents.testers, reviewers, confined }, number);
    const children = [
      reopened &&
        Task({
          ...task("revision"),
          children: (_: unknown, run: TaskRun) =>
            withContext(plan, run, (context) => reopen(context, records, issue, number)),
        }),
      withheld.beforeWork,
      this.#untilVerdict(issue, round, withheld.afterWork),
      withheld.afterReview,
      Task({
        ...task("verdict"),
        // What was merged on a forge has no merge task.
        irreversible: onceMerged(issue, round.merge),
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

  /** The work, the checks and the review: of one worker, or of each candidate. */
  #untilVerdict(issue: Issue, round: RoundRecord, afterWork: Children): Children {
    const { records, plan, agents } = this;
    const { number, start, verdict } = round;
    const hasCandidates = candidatesOf(records, plan, issue).length > 0;
    // The issue's verdict says nothing of a candidate that has lost.
    const open = { ...round, verdict: undefined };
    const contest =
      hasCandidates &&
      number === 1 &&
      candidateTasks(records, plan, issue, {
        workers: agents.workers,
        attempt: (own, places) => this.#attempt(own, issue, open, places, { waitForQuota: false }),
        review: (own) => this.#review(own, issue, open),
      });
    const choice = contest && records.choice(issue);
    if (contest && (!choice || choice.winner)) return contest;

    const winner = hasCandidates && number > 1 ? records.output("work", issue, 1)?.rung : undefined;
    const places = [...agents.workers.keys()]
      .filter((place) => !start.stalled.includes(place))
      .sort((a, b) => Number(b === winner) - Number(a === winner));
    const checks = verdict ? undefined : records.output("checks", issue, number);
    const reviewed = verdict?.reviewed ?? (checks !== undefined && needsReview(plan, checks));
    return [
      contest,
      this.#attempt(records, issue, round, places, { afterWork }),
      reviewed && this.#review(records, issue, round),
    ];
  }

  /** A round whose worker, checks or reviewer fail for good still ends with a verdict, and other issues go on. */
  #attempt(
    records: Records,
    issue: Issue,
    round: RoundRecord,
    places: number[],
    { waitForQuota = true, afterWork }: Attempting,
  ) {
    const { plan, agents } = this;
    const { number, start, verdict } = round;
    const read = () => roundOf(records, plan, issue, number);
    const task = (step: Step) => ({ ...taskOf(records, step, issue, number), continueOnFail: true });
    const asks = verdict ? verdict.next.kind === "ask" : records.output("work", issue, number)?.question !== undefined;
    const isProbed = verdict ? verdict.probed : records.output("checks", issue, number)?.probe;
    const worked = start.kind === "work" ? { work: records.idOf("work", issue, number) } : undefined;
    const work = () =>
      Task({
        ...task("work"),
        agent: places.flatMap((place) => {
          const rung = agents.workers[place];
          return rung ? workerOf(rung, place, read) : [];
        }),
        waitForQuota,
        children: (_: unknown, run: TaskRun) =>
          withContext(plan, run, async ({ repository }) => workerPrompt(read(), sectionsFor(repository, issue))),
      });
    return [
      worked && this.#confined(work()),
      afterWork,
      !asks &&
        Task({
          ...task("checks"),
          // This skips the checks when there is no work.
          ...(worked && { needs: worked, deps: { work: RECORD } }),
          children: (_: unknown, run: TaskRun) => withContext(plan, run, (context) => checkRound(context, read())),
        }),
      isProbed &&
        Task({ ...task("untested"), children: (_: unknown, run: TaskRun) => findUntested(plan, run, read()) }),
    ];
  }

  #review(records: Records, issue: Issue, { number, verdict }: RoundRecord): Children {
    const { plan, agents } = this;
    const review = Task({
      ...taskOf(records, "review", issue, number),
      agent: reviewersFor(verdict ? agents.reviewers : this.#reviewersOf(records, issue, number), (args) => {
        const round = roundOf(records, plan, issue, number);
        const paths = round.checks?.evidence.filesChanged.map(({ path }) => path);
        // The checkout may be the change that is verified, which must not write what it is judged by.
        const isTrusted = ({ path }: Section) => !plan.verifies || !paths?.includes(path);
        return withContext(plan, args, ({ repository }) =>
          reviewRequestFor(repository, round, sectionsFor(repository, issue, paths).filter(isTrusted)),
        );
      }),
      continueOnFail: true,
      children: `Review round ${number} of ${issue.id}.`,
    });
    return this.#confined(review);
  }

  #reviewersOf(records: Records, issue: Issue, number: number): AgentLike[] {
    const { reviewers } = this.agents;
    if (this.plan.choseReviewers) return reviewers;
    const soFar = records.rounds(this.plan, issue).slice(0, number);
    const author = soFar.findLast(({ work }) => work)?.work;
    return preferOtherVendor(reviewers, author?.worker ?? {});
  }

  #confined(children: Children): Children {
    const { hosts } = this.plan;
    return hosts ? Sandbox({ hosts, children }) : children;
  }
}

function taskOf(records: Records, step: Step, issue: Issue, round: number) {
  return { id: records.idOf(step, issue, round), label: step, output: RECORD };
}

/** They are read from the user's checkout each time, so a person's edits count and a worker's do not. */
function sectionsFor({ root }: Repository, { title, body }: Issue, paths: readonly string[] = []) {
  return new ArchitectureDocWatcher({ root }).relevantTo([title, body, ...paths].join("\n"));
}
