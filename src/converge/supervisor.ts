import { resolve } from "node:path";
import { type RunOptions, runWorkflow } from "../engine/run-workflow.ts";
import { withRuns } from "../runs/open.ts";
import type { Runs } from "../runs/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { convergeWorkflow } from "./definition.ts";
import type { Closing } from "./finish/close.ts";
import type { Seen } from "./finish/pin.ts";
import { makePlan } from "./on-demand.ts";
import { type ConvergeOptions, checkOptions } from "./options.ts";
import { reportOn } from "./report/report.ts";
import type { ConvergeResult } from "./report/result.ts";
import { readConvergence } from "./report/stored.ts";
import { revise, type Said } from "./revise.ts";
import { withRoomFor } from "./start.ts";

export interface SupervisorOptions extends ConvergeOptions {
  /** A folder of the repository, where the checks run. Default: the current directory. */
  rootDir?: string;
}

export type SupervisorRunOptions = Omit<RunOptions, "input" | "resume" | "rootDir">;

type Resuming = Omit<SupervisorRunOptions, "runId">;

/** What `smithers converge --json` prints. */
export type SupervisorResult = ConvergeResult & { report: string };

/** `smithers converge`, for a program. Its runs are ordinary ones, which `status`, `steer` and `cancel` reach. */
export class SmithersSupervisor {
  readonly #rootDir: string;
  readonly #options: ConvergeOptions;

  constructor({ rootDir = ".", ...options }: SupervisorOptions = {}) {
    const problem = checkOptions(options);
    if (problem) throw invalidInput(`SmithersSupervisor ${problem}`);
    this.#rootDir = resolve(rootDir);
    this.#options = options;
  }

  /** `task` is a sentence, a Markdown file or a folder of them. It rejects if the work cannot start. */
  async run(task: string, options: SupervisorRunOptions = {}): Promise<SupervisorResult> {
    const input = await makePlan(task, this.#rootDir, this.#options);
    return this.#drive(withRoomFor(input, { ...options, input }));
  }

  /** The run keeps its issues and constraints. Of this supervisor's options, only the agents count. */
  resume(runId: string, options: Resuming = {}): Promise<SupervisorResult> {
    return this.#drive({ ...options, resume: runId });
  }

  /** Answers a worker's question, or gives feedback on a change, and goes on as `resume` does. */
  revise(runId: string, said: Said, options: Resuming = {}): Promise<SupervisorResult> {
    return this.#after(runId, options, (runs) => revise(runs, runId, said));
  }

  /** Merges exactly the commit that is named, and goes on as `resume` does. */
  merge(runId: string, seen: Omit<Seen, "waitMs">, options: Resuming = {}): Promise<SupervisorResult> {
    return this.#after(runId, options, async (runs) =>
      (await import("./finish/merge.ts")).mergeIssue(runs, runId, seen),
    );
  }

  /** Opens the pull request for exactly the commit that is named, and goes on as `resume` does. */
  openPull(runId: string, seen: Omit<Seen, "waitMs">, options: Resuming = {}): Promise<SupervisorResult> {
    return this.#after(runId, options, async (runs) =>
      (await import("./finish/pull.ts")).proposeIssue(runs, runId, seen),
    );
  }

  /** Gives an issue up, and goes on as `resume` does. */
  close(runId: string, closing: Omit<Closing, "waitMs"> = {}, options: Resuming = {}): Promise<SupervisorResult> {
    return this.#after(runId, options, async (runs) => (await import("./finish/close.ts")).close(runs, runId, closing));
  }

  async #after(runId: string, options: Resuming, ask: (runs: Runs) => Promise<unknown>): Promise<SupervisorResult> {
    await withRuns(undefined, ask);
    return this.resume(runId, options);
  }

  async #drive(options: RunOptions): Promise<SupervisorResult> {
    const { worker, reviewer, tester } = this.#options;
    const workflow = convergeWorkflow({ worker, reviewer: reviewer || undefined, tester, cwd: this.#rootDir });
    const { output: _, ...run } = await runWorkflow(workflow, { ...options, rootDir: this.#rootDir });
    const result = (await withRuns(undefined, (runs) => readConvergence(runs, run.runId))) ?? { ...run, issues: [] };
    return { ...result, report: reportOn(result.issues) };
  }
}
