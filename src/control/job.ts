// Runs a workflow file in this process, which it takes over: its directory and PATH become the run's.
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { originOf } from "../engine/run-workflow.ts";
import { DETACH, type DriveOptions, resumeRun, startRun } from "../engine/start.ts";
import type { Database } from "../store/database.ts";
import type { RunRecord, RunSettings } from "../store/records.ts";
import { SmithersError } from "../system/errors.ts";
import { smithersHome } from "../system/home.ts";
import { TAG_VARIABLE } from "../system/processes.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { describeThrown } from "../workflow/author-errors.ts";
import { loadWorkflow } from "../workflow/loader.ts";

/** Plain data, so that it can be handed to another process. */
export type Job = { settings: RunSettings } & (
  | { kind: "start"; file: string; runId?: string; input?: unknown }
  /** `file` takes the place of the recorded one. `request` is what this resume is for. */
  | { kind: "resume"; runId: string; file?: string; request?: number }
);

export type JobOptions = Omit<DriveOptions, "settings" | "signal">;

/** Ctrl-C or a stray error pauses the run. A shutdown stops its agents, and leaves it for whoever resumes it. */
export async function runJob(db: Database, job: Job, options: JobOptions): Promise<RunRecord> {
  const stopper = new AbortController();
  const pause = () => stopper.abort();
  const detach = () => stopper.abort(DETACH);
  // This one stays: the workflow's timers start when its file is loaded, and outlive the run.
  process.on("uncaughtException", (error) => {
    const message = `Code in the workflow threw outside any task: ${describeThrown(error)}`;
    stopper.abort(new SmithersError("UNCAUGHT_ERROR", message));
  });
  const handlers = Object.entries({ SIGINT: pause, SIGTERM: detach, SIGHUP: detach });
  const onStart: JobOptions["onStart"] = (run, planner) => {
    for (const [event, handler] of handlers) process.on(event, handler);
    // Whatever the workflow starts inherits this, so it can be found after a crash even if nobody reported it.
    process.env[TAG_VARIABLE] = `${run.tag}/`;
    options.onStart?.(run, planner);
  };
  try {
    return await drive(db, job, { ...options, settings: job.settings, signal: stopper.signal, onStart });
  } finally {
    for (const [event, handler] of handlers) process.off(event, handler);
  }
}

async function drive(db: Database, job: Job, options: DriveOptions): Promise<RunRecord> {
  if (job.kind === "start") {
    const origin = originOf(".", resolve(job.file));
    return startRun(db, await loadWorkflow(job.file), { ...options, runId: job.runId, input: job.input, origin });
  }
  const file = job.file && resolve(job.file);
  const load = (run: RunRecord) => loadWorkflow(enter(run, file));
  return resumeRun(db, job.runId, load, { ...options, request: job.request, origin: file ? { file } : {} });
}

/** Makes this process like the one that started the run, and returns the file to load. */
function enter({ id, origin }: RunRecord, file = origin.file): string {
  if (file === undefined) {
    const message = `Run ${id} was started by a program (${origin.executable.join(" ")}), which must resume it with runWorkflow(workflow, { runId, resume: true }).`;
    throw new SmithersError("INVALID_INPUT", message);
  }
  if (!existsSync(origin.cwd)) {
    throw new SmithersError("INVALID_INPUT", `Run ${id} works in ${origin.cwd}, which is gone. Restore that folder.`);
  }
  if (!existsSync(file)) {
    const moved = `${shellCommand("smithers", "up", "--resume", id)} NEW_PATH`;
    throw new SmithersError("INVALID_INPUT", `There is no workflow file at ${file}. If it has moved, run: ${moved}`);
  }
  // It may be relative to the directory that is about to be left.
  process.env.SMITHERS_HOME = smithersHome();
  process.chdir(origin.cwd);
  process.env.PWD = origin.cwd;
  const folders = [origin.path, process.env.PATH].flatMap((path) => path?.split(delimiter) ?? []);
  process.env.PATH = [...new Set(folders)].join(delimiter);
  return file;
}
