// How a surface takes part in the runs that it sets going. The command line stays to show one, and a server does not.
import type { WaitPolicy } from "../engine/run-loop.ts";
import type { RunResult } from "../engine/run-workflow.ts";
import type { Signature } from "../records/acts.ts";
import type { RunSettings } from "../records/runs.ts";
import type { Job, JobOptions } from "./local/job.ts";
import type { Waking } from "./local/waking.ts";
import type { Monitor } from "./monitor.ts";
import type { Receipt } from "./receipt.ts";

export interface Driver {
  /** Adapts a job to this surface. `before` is given when a request resumes a local run: the settings that it has. */
  prepare?(job: Job, before?: RunSettings): Job;
  /** Default: `launch.inBackground()`. */
  carryOut?(launch: Launch): Promise<RunResult>;
  /** It stays with a run and shows how that ends, so it can be left to show that a resume or a retry got nowhere. */
  stays?: boolean;
  /** For the record of what is done through it. */
  via?: Signature["via"];
  /** Hears of a request that did not resume its run. */
  onRequest?(receipt: Receipt): void;
  /** Hears that a run's owner is slow. With this, a request waits for as long as that takes. */
  onSlowOwner?(): void;
}

/** A run that is about to go on. */
export interface Launch {
  /** That of its workflow, if it is known. */
  kind?: string;
  /** Missing on a cluster, which has the job already and does the work itself. */
  job?: Job;
  /** On a cluster: it has ended or paused already. */
  atRest?: boolean;
  monitor: Monitor;
  /** Whether a view can be given the workflow's tree. On a cluster, this loads the workflow. */
  prepareTree(): Promise<boolean>;
  inBackground(): Promise<RunResult>;
  /** Stays until the run ends or pauses, or is left waiting. Ctrl-C pauses it. */
  inForeground(view: Omit<View, "close">, waitPolicy: WaitPolicy): Promise<{ result: RunResult; waking?: Waking }>;
}

/** Shows a run while this process stays with it. No method may throw. */
export interface View extends Required<Pick<JobOptions, "onStart" | "onEvent">> {
  /** Called once, however the run ended, and also if it never started. */
  close(): void;
}

/**
 * A server's environment is not that of the shell that started a run, so a run that it resumes keeps its own seats.
 * `waitPolicy` is that of the processes that it starts for local runs.
 */
export const serverDriver = (waitPolicy: WaitPolicy, via: Signature["via"]): Driver => ({
  via,
  prepare: (job) => (job.kind === "start" ? { ...job, waitPolicy } : { ...job, waitPolicy, unattended: true }),
});
