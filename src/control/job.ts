// Runs a workflow file in this process, which it takes over: its directory and PATH become the run's.
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { originOf } from "../engine/run-workflow.ts";
import { DETACH, type DriveOptions, resumeRun, startRun } from "../engine/start.ts";
import type { Database } from "../store/database.ts";
import type { RunRecord, RunSettings } from "../store/records.ts";
import { messageOf, SmithersError } from "../system/errors.ts";
import { smithersHome } from "../system/home.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { loadWorkflow } from "../workflow/loader.ts";

/** Plain data, so that it can be handed to another process. */
export type Job = { settings: RunSettings } & (
  | { kind: "start"; file: string; runId?: string; input?: unknown }
  /** `file` takes the place of the recorded one. `request` is what this resume is for. */
  | { kind: "resume"; runId: string; file?: string; request?: number }
);

export type JobOptions = Omit<DriveOptions, "settings" | "signal">;

/** Ctrl-C pauses the run. A shutdown, or a stray error, stops its agents and leaves it for whoever resumes it. */
export async function runJob(db: Database, job: Job, options: JobOptions): Promise<RunRecord> {
  const stopper = new AbortController();
  let stray: SmithersError | undefined;
  const pause = () => stopper.abort();
  const detach = () => stopper.abort(DETACH);
  const fail = (cause: unknown) => {
    const message = `Code in the workflow threw outside any task: ${messageOf(cause)}`;
    stray ??= new SmithersError("UNCAUGHT_ERROR", message, {}, { cause });
    detach();
  };
  const handlers = Object.entries({ SIGINT: pause, SIGTERM: detach, SIGHUP: detach, uncaughtException: fail });
  const onStart: JobOptions["onStart"] = (run, planner) => {
    for (const [event, handler] of handlers) process.on(event, handler);
    options.onStart?.(run, planner);
  };
  try {
    const run = await drive(db, job, { ...options, settings: job.settings, signal: stopper.signal, onStart });
    if (stray) throw stray;
    return run;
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
