// Starts a convergence for the command line, HTTP and MCP alike.
import { settingsOf } from "../engine/run-workflow.ts";
import type { RunSettings } from "../records/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { takeBaseline } from "./checks/baseline.ts";
import { type BaseCheck, summaryOf } from "./checks/describe.ts";
import { type Caller, withContext } from "./context.ts";
import { CONVERGE_KIND } from "./job.ts";
import { makePlan } from "./on-demand.ts";
import { DEFAULTS, type Options, withAgents } from "./options.ts";
import type { Circumstances, GivenTask } from "./plan/plan.ts";
import type { Plan } from "./plan/schema.ts";

export interface Request extends Pick<Circumstances, "base" | "noWorker"> {
  task: GivenTask;
  cwd: string;
  options: Options;
  /** What the user should know, besides what the plan finds. */
  notices?: string[];
  /** How many issues are worked on at once, and the budget. */
  limits?: Pick<RunSettings, "maxConcurrency" | "budget">;
}

export interface ConvergeJob {
  kind: "start";
  file: string;
  cwd: string;
  input: Plan;
  settings: RunSettings;
}

/** `launch` is given the job once nothing stands in its way. It is to show the plan's notices, which the job leaves out. */
export async function startConverge<T>(
  request: Request,
  launch: (job: ConvergeJob, plan: Plan) => T | Promise<T>,
): Promise<T> {
  const {
    task,
    cwd,
    options,
    base,
    noWorker,
    limits: { maxConcurrency = DEFAULTS.issuesAtOnce, budget } = {},
  } = request;
  if (options.reviewers && options.review === false) {
    throw invalidInput("Reviewers are named, and the review is off. These contradict each other: give only one.");
  }
  const settings = settingsOf({ maxConcurrency, budget });
  const plan = await makePlan(task, cwd, withAgents(options), { base, noWorker });
  const shown = { ...plan, notices: [...(request.notices ?? []), ...plan.notices] };
  return launch(
    { kind: "start", file: CONVERGE_KIND, cwd, input: { ...plan, notices: [] }, settings: withRoomFor(plan, settings) },
    shown,
  );
}

/** An issue's candidates run at once, whatever the limit. */
export function withRoomFor<Limits extends { maxConcurrency?: number }>(
  { candidates = 1 }: Plan,
  limits: Limits,
): Limits {
  const { maxConcurrency = DEFAULTS.issuesAtOnce } = limits;
  return { ...limits, maxConcurrency: maxConcurrency > 0 ? Math.max(maxConcurrency, candidates) : maxConcurrency };
}

/** Runs the set-up and the checks on the base, as a convergence begins by doing. It leaves only warm caches behind. */
export async function rehearse(
  { task, cwd, options, base }: Request,
  caller: Caller,
  onPlan: (plan: Plan) => void,
): Promise<BaseCheck[]> {
  const plan = await makePlan(task, cwd, withAgents(options), { base, rehearsal: true });
  onPlan(plan);
  return withContext(plan, { ...caller, rootDir: cwd }, (context) =>
    takeBaseline(context)
      .then(summaryOf)
      .finally(() => context.repository.cleanUp()),
  );
}
