// A convergence as a tree of ordinary tasks. Which rounds there are follows from the outputs so far, and from nothing else.
import { z } from "zod";
import type { AgentLike } from "../agents/contract.ts";
import { workflowError } from "../workflow/author-errors.ts";
import { type OutputTarget, Parallel, Sequence, Task, type TaskRun } from "../workflow/components.ts";
import { useCtx } from "../workflow/context.ts";
import type { Children } from "../workflow/element.ts";
import { refuseUnknownProps } from "../workflow/props.ts";
import { ArchitectureDocWatcher } from "./architecture/watcher.ts";
import { publishBest } from "./branch.ts";
import { takeBaseline } from "./checks.ts";
import { type Chain, Crew } from "./crew.ts";
import { decide } from "./decide.ts";
import { examine } from "./examine.ts";
import type { Issue } from "./issues/issue.ts";
import { land } from "./merge.ts";
import { type ConvergeOptions, checkOptions, makePlan, OPTION_NAMES } from "./plan.ts";
import { workerPrompt } from "./prompt.ts";
import { type Plan, Records, type RoundRecord, type Step } from "./records.ts";
import { reportOn } from "./report.ts";
import { Repository } from "./repository.ts";
import { withChecksOf } from "./requirements.ts";
import { type IssueResult, isDone, issuesOf, needsReview } from "./result.ts";
import { reviewersFor } from "./review/reviewer-agent.ts";
import { preferOtherVendor } from "./review/vendor.ts";
import { reviewRequestFor } from "./review-request.ts";
import { roundOf } from "./round.ts";
import { workerOf } from "./worker.ts";

export interface ConvergeProps extends ConvergeOptions {
  /** Default: `converge`. */
  id?: string;
  /** A sentence, or the path of a Markdown file or of a folder of them. */
  task: string;
  /** Receives a `ConvergeOutput`. */
  output?: OutputTarget;
  /** How many issues are worked on at once. Default: 4. */
  maxConcurrency?: number;
  skipIf?: boolean;
}

export interface ConvergeOutput {
  /** `converged` only if every issue has, and has been merged if that was asked for. */
  status: IssueResult["status"];
  converged: boolean;
  reason: string;
  /** Of the first issue. */
  branch: string | null;
  /** Markdown. */
  report: string;
  /** Without their diffs. */
  issues: IssueResult[];
}

export const ISSUES_AT_ONCE = 4;
const PROPS = ["id", "task", "output", "maxConcurrency", "skipIf", ...OPTION_NAMES];
/** Only this file's own tasks write these outputs. `records.ts` has their types. */
const RECORD = z.unknown();

/** Keeps a worker at an issue until every constraint is shown to hold. The outcome is readable as `id`. */
export function Converge(props: ConvergeProps) {
  refuseUnknownProps("Converge", props, PROPS);
  const { id = "converge", task, output, maxConcurrency = ISSUES_AT_ONCE, skipIf, ...options } = props;
  // The task may come from an output that is not there yet, so it is checked only when it is needed.
  const problem = checkOptions(options);
  if (problem) throw workflowError(`<Converge id="${id}"> ${problem}`);
  const plan = ({ rootDir }: TaskRun) => makePlan(task, rootDir, options);
  return Sequence({ skipIf, label: id, children: convergence({ id, plan, output, maxConcurrency, ...pick(options) }) });
}

const pick = ({ worker, reviewer }: ConvergeOptions) => ({ worker, reviewer: reviewer || undefined });

export interface Convergence {
  id: string;
  plan(run: TaskRun): Plan | Promise<Plan>;
  /** In place of the plan's. */
  worker?: Chain;
  reviewer?: Chain;
  /** Where the project's runtimes are looked for. */
  cwd?: string;
  output?: OutputTarget;
  maxConcurrency?: number;
}

export function convergence(given: Convergence): Children {
  const { id, output = RECORD, maxConcurrency } = given;
  const ctx = useCtx();
  const read = (nodeId: string) => ctx.outputMaybe(RECORD, { nodeId });
  const records = new Records(id, read);
  const plan = records.plan();
  const compute = (nodeId: string, label: string, work: (run: TaskRun) => unknown) =>
    Task({ id: nodeId, label, output: RECORD, noRetry: true, children: (_: unknown, run: TaskRun) => work(run) });
  const planned = async ({ rootDir, abortSignal }: TaskRun) => {
    if (!plan) throw new Error(`"${id}" has no plan.`);
    return [await Repository.open(rootDir, plan, abortSignal), plan] as const;
  };
  const conclude = async (_: unknown, run: TaskRun) => {
    const [repository] = await planned(run);
    await repository.cleanUp();
    return { ...outputOf(issuesOf(id, (nodeId) => ({ nodeId, output: read(nodeId) }))) };
  };
  return [
    compute(records.idOf("plan"), "read the issues", given.plan),
    compute(records.idOf("baseline"), "check the base", async (run) => takeBaseline(...(await planned(run)))),
    plan && new Rounds(records, plan, new Crew(plan, given)).all(maxConcurrency),
    Task({ id, label: "result", output, children: conclude }),
  ];
}

function outputOf(issues: IssueResult[]): ConvergeOutput {
  const open = issues.filter((issue) => !isDone(issue));
  const reasons = open.map(({ id, reason, merge }) => `${id}: ${merge?.problem ?? reason}`);
  const report = reportOn(issues);
  for (const { evidence } of issues.flatMap(({ rounds }) => rounds)) {
    if (evidence.supervisor) Object.assign(evidence.supervisor, { diff: "", diffCut: true });
  }
  return {
    status: open.length === 0 ? "converged" : "not-converged",
    converged: open.length === 0,
    reason: reasons.join("\n") || "Every constraint holds.",
    branch: issues[0]?.branch ?? null,
    report,
    issues,
  };
}

/** The tasks of the rounds. */
class Rounds {
  constructor(
    private readonly records: Records,
    private readonly plan: Plan,
    private readonly crew: Crew,
  ) {}

  /** All issues are worked on at once. Then they land in turn, each with whatever further rounds that takes. */
  all(maxConcurrency?: number): Children {
    const working: Children[] = [];
    const landing: Children[] = [];
    const landed: Issue[] = [];
    for (const issue of this.plan.issues) {
      const rounds = this.records.outline(this.plan, issue);
      const isProven = (round: RoundRecord) => round.verdict?.next.kind === "converged";
      const first = rounds.findIndex(isProven);
      const own = first < 0 ? rounds : rounds.slice(0, first + 1);
      working.push(Sequence({ label: issue.id, children: own.map((round) => this.#round(issue, round)) }));
      if (first < 0 || !this.plan.mergeInto) continue;

      const merged = withChecksOf(landed, issue);
      const children = rounds.slice(first).map((round, at) => {
        return [at > 0 && this.#round(merged, round), isProven(round) && this.#merge(merged, round.number)];
      });
      landing.push(Sequence({ label: `merge ${issue.id}`, children }));
      if (rounds.at(-1)?.merge?.kind === "merged") landed.push(issue);
    }
    return [Parallel({ label: "issues", maxConcurrency, children: working }), landing];
  }

  #round(issue: Issue, { number, start, verdict }: RoundRecord): Children {
    const { records, plan, crew } = this;
    const read = () => roundOf(records, plan, issue, number);
    const task = (step: Step) => ({ id: records.idOf(step, issue, number), label: step, output: RECORD });
    const checks = verdict ? undefined : records.output("checks", issue, number);
    const reviewed = verdict?.reviewed ?? (checks !== undefined && needsReview(plan, checks));

    // A round whose worker or reviewer fails on every rung still ends with a verdict, and other issues go on.
    const work = () =>
      Task({
        ...task("work"),
        agent: crew.workers.flatMap((rung, place) =>
          start.stalled.includes(place) ? [] : workerOf(rung, place, read),
        ),
        continueOnFail: true,
        children: async (_: unknown, run: TaskRun) => workerPrompt(read(), sectionsFor(await this.#open(run), issue)),
      });
    const review = () =>
      Task({
        ...task("review"),
        agent: reviewersFor(verdict ? crew.reviewers : this.#reviewersOf(issue, number), async (args) => {
          const [repository, round] = [await this.#open(args), read()];
          const paths = round.checks?.evidence.filesChanged.map(({ path }) => path);
          return reviewRequestFor(repository, round, sectionsFor(repository, issue, paths));
        }),
        continueOnFail: true,
        children: `Review round ${number} of ${issue.id}.`,
      });
    const worked = start.kind === "work" ? { work: records.idOf("work", issue, number) } : undefined;
    const children = [
      worked && work(),
      Task({
        ...task("checks"),
        // This skips the checks when there is no work.
        ...(worked && { needs: worked, deps: { work: RECORD } }),
        children: async (_: unknown, run: TaskRun) => examine(await this.#open(run), read()),
      }),
      reviewed && review(),
      Task({
        ...task("verdict"),
        children: async (_: unknown, run: TaskRun) => {
          const round = read();
          const { best, ...decision } = decide(round, crew.workers.length);
          return {
            ...decision,
            best: best?.round === number ? await publishBest(await this.#open(run), round, best) : best,
          };
        },
      }),
    ];
    return Sequence({ label: `round ${number}`, children });
  }

  #reviewersOf(issue: Issue, number: number): AgentLike[] {
    const { reviewers, choseReviewers } = this.crew;
    if (choseReviewers) return reviewers;
    const author = this.records
      .rounds(this.plan, issue)
      .slice(0, number)
      .findLast(({ work }) => work)?.work;
    return preferOtherVendor(reviewers, author?.worker ?? {});
  }

  #merge(issue: Issue, number: number): Children {
    const { records, plan } = this;
    return Task({
      id: records.idOf("merge", issue, number),
      label: `merge into ${plan.mergeInto}`,
      output: RECORD,
      children: async (_: unknown, run: TaskRun) => land(await this.#open(run), roundOf(records, plan, issue, number)),
    });
  }

  #open({ rootDir = ".", abortSignal }: { rootDir?: string; abortSignal?: AbortSignal }): Promise<Repository> {
    return Repository.open(rootDir, this.plan, abortSignal);
  }
}

/** They are read from the user's checkout each time, so a person's edits count and a worker's do not. */
function sectionsFor({ root }: Repository, { title, body }: Issue, paths: readonly string[] = []) {
  return new ArchitectureDocWatcher({ root }).relevantTo([title, body, ...paths].join("\n"));
}
