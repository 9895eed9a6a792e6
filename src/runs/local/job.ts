// Runs a workflow file in this process, which it takes over: its directory and PATH become the run's.
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { WaitPolicy } from "../../engine/run-loop.ts";
import { originOf } from "../../engine/run-workflow.ts";
import { DETACH, type DriveOptions, resumeRun, startRun } from "../../engine/start.ts";
import { describeThrown } from "../../loader/author-errors.ts";
import type { Signature } from "../../records/acts.ts";
import {
  hasEnded,
  type RunOrigin,
  type RunRecord,
  type RunSettings,
  type SeatEnvironment,
} from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { checkUnclaimed, findRun, moveWorkflow, type RunSummary } from "../../store/runs.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { smithersHome } from "../../system/home.ts";
import { TAG_VARIABLE } from "../../system/processes.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { isBuiltIn, workflowFile } from "../../workflow/built-ins.ts";
import { loadWorkflow } from "../../workflow/loader.ts";
import { adoptSeats, seatEnvironmentOf } from "./seat-environment.ts";
import { missingKeys, whoResumes } from "./waking.ts";

/** Plain data, so that it can be handed to another process. */
export type Job = StartJob | ResumeJob;

interface AnyJob {
  settings: RunSettings;
  /** For a background process, in place of what `settings.noWait` says. The run does not remember it. */
  waitPolicy?: WaitPolicy;
}

export interface StartJob extends AnyJob {
  kind: "start";
  /** A path, or the kind of a built-in workflow. */
  file: string;
  /** Where a background process starts, and so where the run works. */
  cwd?: string;
  runId?: string;
  input?: unknown;
}

export interface ResumeJob extends AnyJob {
  kind: "resume";
  runId: string;
  /** Takes the place of the recorded one. */
  file?: string;
  /** What this resume is for. */
  request?: number;
  /** Who asked for it, if a person did and it is for no request. */
  signature?: Signature;
  /** The resume is refused if the run has had an owner since it had this fencing number. */
  fence?: number;
  /** A daemon asks for it, so the run keeps its own seats. Otherwise it takes those of this process. */
  unattended?: boolean;
  /** No agent is expected to work, so the daemon need not have the run's keys. */
  needsNoKey?: boolean;
}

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
    return options.onStart?.(run, planner);
  };
  try {
    return await drive(db, job, { ...options, settings: job.settings, signal: stopper.signal, onStart });
  } finally {
    for (const [event, handler] of handlers) process.off(event, handler);
  }
}

async function drive(db: Database, job: Job, options: DriveOptions): Promise<RunRecord> {
  const seats = seatEnvironmentOf(process.env);
  if (job.kind === "start") {
    const file = workflowFile(job.file);
    const origin = { ...originOf(".", file), seats };
    return startRun(db, await loadWorkflow(file), { ...options, runId: job.runId, input: job.input, origin });
  }
  const found = findRun(db, job.runId);
  const builtIn = job.file ? undefined : ownCopyOf(found);
  const file = job.file ? resolve(job.file) : builtIn?.file;
  // An ended run is not loaded, and `retry-task` has no other way to learn of the new path.
  if (file && !builtIn && hasEnded(found.status) && found.origin.file && existsSync(file))
    moveWorkflow(db, found, file);
  const load = (run: RunRecord) => {
    // This process's own claim has raised the number by one.
    checkUnclaimed(run, job.fence === undefined ? undefined : job.fence + 1);
    const path = enter(run, file);
    if (job.unattended && !job.needsNoKey) refuseIfKeysLack(db, run, seats);
    if (job.unattended && run.origin.seats) adoptSeats(process.env, run.origin.seats);
    return loadWorkflow(path);
  };
  // Asked before the claim too, which would void the number that a rival holds.
  checkUnclaimed(found, job.fence);
  const origin = { ...builtIn, ...(file && { file }), ...(!job.unattended && { seats }) };
  const absentKeys = job.unattended ? Object.values(missingKeys(db, found, seats.keys)).flat() : [];
  const { request, signature } = job;
  return resumeRun(db, job.runId, load, { ...options, request, signature, origin, absentKeys });
}

/**
 * A built-in workflow goes with the engine that runs it, and outlives the installation that started it. One that a
 * program started has that program's agents, so it has no file.
 */
function ownCopyOf({ kind, origin }: RunSummary): Pick<RunOrigin, "file" | "executable"> | undefined {
  if (!isBuiltIn(kind) || origin.file === undefined) return undefined;
  return { file: workflowFile(kind), executable: originOf(".").executable };
}

function refuseIfKeysLack(db: Database, run: RunRecord, own: SeatEnvironment): void {
  const { needed } = missingKeys(db, run, own.keys);
  if (needed.length > 0) {
    throw invalidInput(`Run ${run.id} cannot go on here. ${whoResumes(run, needed)}`);
  }
}

/** Makes this process like the one that started the run, and returns the file to load. */
function enter({ id, origin }: RunRecord, file = origin.file): string {
  if (file === undefined) {
    const message = `Run ${id} was started by a program (${origin.executable.join(" ")}), which must resume it with runWorkflow(workflow, { runId, resume: true }).`;
    throw invalidInput(message);
  }
  if (!existsSync(origin.cwd)) {
    throw invalidInput(`Run ${id} works in ${origin.cwd}, which is gone. Restore that folder.`);
  }
  if (!existsSync(file)) {
    const moved = `${shellCommand("smithers", "up", "--resume", id)} NEW_PATH`;
    throw invalidInput(`There is no workflow file at ${file}. If it has moved, run: ${moved}`);
  }
  // It may be relative to the directory that is about to be left.
  process.env.SMITHERS_HOME = smithersHome();
  process.chdir(origin.cwd);
  process.env.PWD = origin.cwd;
  const folders = [origin.path, process.env.PATH].flatMap((path) => path?.split(delimiter) ?? []);
  process.env.PATH = [...new Set(folders)].join(delimiter);
  return file;
}
