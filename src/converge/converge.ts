// A convergence as a tree of ordinary tasks: a plan, a baseline, the rounds of each issue, and a result.
import { workflowError } from "../loader/author-errors.ts";
import { type OutputTarget, Sequence, Task, type TaskRun } from "../workflow/components.ts";
import { useCtx } from "../workflow/context.ts";
import type { Children } from "../workflow/element.ts";
import { refuseUnknownProps } from "../workflow/props.ts";
import { agentsOf, type Chain } from "./agents.ts";
import { takeBaseline } from "./checks/baseline.ts";
import { type Context, withContext } from "./context.ts";
import { NO_REMOTE, PLAN_KIND } from "./job.ts";
import { makePlan } from "./on-demand.ts";
import { type ConvergeOptions, checkOptions, DEFAULTS, OPTION_NAMES } from "./options.ts";
import type { Plan } from "./plan/schema.ts";
import { Records } from "./record-reader.ts";
import { RECORD } from "./records.ts";
import { reportOn } from "./report/report.ts";
import { type IssueResult, isDone, issuesOf } from "./report/result.ts";
import { RoundTasks } from "./round-tasks.ts";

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

const PROPS = ["id", "task", "output", "maxConcurrency", "skipIf", ...OPTION_NAMES];

/** Keeps a worker at an issue until every constraint is shown to hold. The outcome is readable as `id`. */
export function Converge(props: ConvergeProps) {
  refuseUnknownProps("Converge", props, PROPS);
  const { id = "converge", task, output, maxConcurrency = DEFAULTS.issuesAtOnce, skipIf, ...options } = props;
  // The task may come from an output that is not there yet, so it is checked only when it is needed.
  const problem = checkOptions(options);
  if (problem) throw workflowError(`<Converge id="${id}"> ${problem}`);
  // With no network for the agents, a set-up still has to reach the registries.
  const plan = ({ rootDir, sandbox }: TaskRun) =>
    makePlan(task, rootDir, options, { outerHosts: sandbox?.network === false ? [] : sandbox?.hosts });
  const agents = { worker: options.worker, reviewer: options.reviewer || undefined, tester: options.tester };
  return Sequence({ skipIf, label: id, children: convergence({ id, plan, output, maxConcurrency, ...agents }) });
}

export interface Convergence {
  id: string;
  plan(run: TaskRun): Plan | Promise<Plan>;
  /** In place of the plan's. */
  worker?: Chain;
  reviewer?: Chain;
  tester?: Chain;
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
  const planned = <T>(run: TaskRun, work: (context: Context) => Promise<T>) => {
    if (!plan) throw new Error(`"${id}" has no plan.`);
    return withContext(plan, run, work);
  };
  const readIssues = async (_: unknown, run: TaskRun) => {
    const made = await given.plan(run);
    if (made.remote === undefined) run.stayHere(NO_REMOTE);
    return made;
  };
  const conclude = async (_: unknown, run: TaskRun) => {
    await planned(run, ({ repository }) => repository.cleanUp());
    return { ...outputOf(issuesOf(id, (nodeId) => ({ nodeId, output: read(nodeId) }))) };
  };
  return [
    Task({
      id: records.idOf("plan"),
      label: "read the issues",
      kind: PLAN_KIND,
      output: RECORD,
      noRetry: true,
      children: readIssues,
    }),
    Task({
      id: records.idOf("baseline"),
      label: "check the base",
      output: RECORD,
      noRetry: true,
      children: (_: unknown, run: TaskRun) => planned(run, takeBaseline),
    }),
    plan && new RoundTasks(records, plan, agentsOf(plan, given)).all(maxConcurrency),
    Task({ id, label: "result", output, children: conclude }),
  ];
}

function outputOf(issues: IssueResult[]): ConvergeOutput {
  const open = issues.filter((issue) => !isDone(issue));
  const reasonOf = ({ id, status, reason, merge, closed }: IssueResult) => {
    const unfinished = merge ? (merge.problem ?? "It could not be merged.") : "It could not be sent to the forge.";
    return `${id}: ${status === "converged" && !closed ? unfinished : reason}`;
  };
  const report = reportOn(issues);
  for (const { evidence } of issues.flatMap(({ rounds, candidates = [] }) => [...rounds, ...candidates])) {
    if (evidence?.supervisor) Object.assign(evidence.supervisor, { diff: "", diffCut: true });
  }
  return {
    status: open.length === 0 ? "converged" : "not-converged",
    converged: open.length === 0,
    reason: open.map(reasonOf).join("\n") || "Every constraint holds.",
    branch: issues[0]?.branch ?? null,
    report,
    issues,
  };
}
