import { randomBytes } from "node:crypto";
import type { Signature } from "../records/acts.ts";
import type { RunEvent } from "../records/events.ts";
import { reopens } from "../records/requests.ts";
import { hasEnded, type RunOrigin, type RunRecord, type RunSettings } from "../records/runs.ts";
import { learnAccountKeys } from "../seats/known-secrets.ts";
import type { Database } from "../store/database.ts";
import { Journal } from "../store/journal.ts";
import { closeRequest, fateOf, openRequests } from "../store/requests.ts";
import { claimRun, createRun } from "../store/runs.ts";
import { loadAttempts } from "../store/tasks.ts";
import { invalidInput, SmithersError } from "../system/errors.ts";
import { stopProcesses } from "../system/processes.ts";
import { refuseKeysIn } from "../system/secrets.ts";
import type { WorkflowDefinition } from "../workflow/definition.ts";
import { recordAct } from "./acts.ts";
import { steerDetour } from "./amend.ts";
import { refuseDeadlock } from "./deadlock.ts";
import { Planner } from "./planner.ts";
import { loadState, mergeSettings, plannerFor, reconcile, reopen, stopLeftovers } from "./restore.ts";
import { overruled } from "./rival-replies.ts";
import { RunContext } from "./run-context.ts";
import { RunLoop, type WaitPolicy } from "./run-loop.ts";
import { RunState } from "./state.ts";
import { tellOfLostWork } from "./user-work.ts";
import { check } from "./values.ts";

/** As a signal's reason, this lets a run go without pausing it: the machine is shutting down, and nobody chose that. */
export const DETACH = Symbol("detach");

export interface DriveOptions {
  settings?: RunSettings;
  waitPolicy?: WaitPolicy;
  /** Aborting it stops the agents and pauses the run. A reason that is a `SmithersError` becomes the run's error. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
  /** Fires once the run is stored and owned, before anything runs. The run waits for what it returns. */
  onStart?: (run: RunRecord, planner: Planner) => unknown;
}

export interface StartOptions extends DriveOptions {
  runId?: string;
  input?: unknown;
  origin: RunOrigin;
}

export interface ResumeOptions extends DriveOptions {
  /** A request that this resume is for. If it is refused, so is the resume. */
  request?: number;
  origin?: Partial<RunOrigin>;
  /** Who asked for it, if a person did. */
  signature?: Signature;
  /** As in `RunContext`. */
  absentKeys?: readonly string[];
}

export const newRunId = () => randomBytes(6).toString("hex");
export const newRunTag = () => randomBytes(8).toString("hex");

export function checkRunId(id: string): void {
  if (typeof id === "string" && /^[\p{L}\p{N}_][\p{L}\p{N}_.:@+=-]{0,127}$/u.test(id)) return;
  const rule = "Use up to 128 letters, digits and _ . : @ + = -, starting with a letter or a digit.";
  throw invalidInput(`${JSON.stringify(id)} cannot be a run id. ${rule}`);
}

/** The first render of a run that is not stored yet. Whatever is wrong with the input or the workflow is thrown here. */
export async function preview(workflow: WorkflowDefinition, id: string, given: unknown = {}) {
  const checked = await check(workflow.schemas.byKey.input, given);
  if (checked.kind === "invalid") {
    throw invalidInput(`The input does not fit the workflow's input schema: ${checked.problem}`);
  }
  learnAccountKeys();
  refuseKeysIn("The input", checked.stored);
  const planner = new Planner(workflow, new RunState(), { id, input: checked.stored });
  const tree = planner.render();
  if (!planner.state.wasRead) refuseDeadlock(tree);
  return { planner, tree, input: checked.stored };
}

export async function startRun(db: Database, workflow: WorkflowDefinition, options: StartOptions): Promise<RunRecord> {
  const { runId: id = newRunId(), origin, settings = {} } = options;
  checkRunId(id);
  const { planner, tree, input } = await preview(workflow, id, options.input);
  const run = createRun(db, { id, name: tree.name, kind: tree.kind, tag: newRunTag(), origin, settings, input });
  const journal = new Journal(db, run);
  journal.event({ type: "run", status: "running" });
  return drive(new RunContext(db, journal, planner), journal, options);
}

/** Takes a run over and goes on with it. If that cannot be done, the run stays exactly as it was. */
export async function resumeRun(
  db: Database,
  id: string,
  load: (run: RunRecord) => WorkflowDefinition | Promise<WorkflowDefinition>,
  options: ResumeOptions,
): Promise<RunRecord> {
  const run = claimRun(db, id);
  const journal = new Journal(db, run);
  let context: RunContext;
  try {
    // Another owner may have come and gone since the request was made.
    const fate = options.request === undefined ? undefined : fateOf(db, options.request);
    if (fate?.kind === "refused") throw invalidInput(fate.reason);
    if (hasEnded(run.status) && !openRequests(db, run.num).some(({ request }) => reopens(request))) {
      if (fate?.kind === "open") {
        throw invalidInput(`Run ${run.id} ended before this reached it, so nothing was changed.`);
      }
      journal.abandon();
      return run;
    }
    const state = loadState(db, run);
    await stopLeftovers(run, state);
    const workflow = await load(run);
    const settings = mergeSettings(run.settings, options.settings);
    context = new RunContext(db, journal, await plannerFor(workflow, state, run), { budget: settings.budget });
    context.absentKeys = options.absentKeys ?? [];
    if (options.signature) recordAct(journal, options.signature, { kind: "resume" });
    await restore(context, journal, options.request);
    journal.update({
      settings: { ...settings, detour: run.settings.detour },
      origin: { ...run.origin, ...options.origin },
    });
  } catch (error) {
    journal.abandon();
    throw error;
  }
  return drive(context, journal, options);
}

async function restore(context: RunContext, journal: Journal, ownRequest: number | undefined): Promise<void> {
  const { state, db, run } = context;
  for (const record of state.tasks) reopen(context, record);
  const queue = openRequests(db, run.num);
  const requests = queue.map((each) => ({ ...each, refusal: overruled(each.request, queue) }));
  // A command that was killed leaves its request behind, which must not get in the way of the next one.
  requests.sort((a, b) => Number(b.id === ownRequest) - Number(a.id === ownRequest));
  await reconcile(context, requests, ({ id }, refusal) => {
    if (refusal !== undefined && id === ownRequest) {
      closeRequest(db, id);
      throw invalidInput(refusal);
    }
    journal.closeRequest(id, refusal);
    if (refusal !== undefined) context.notify(refusal);
  });
  // Whoever resumes a stopped run, and not for a request, means all of it.
  if (ownRequest === undefined && queue.length > 0 && run.status !== "running") steerDetour(context, undefined, false);
}

async function drive(context: RunContext, journal: Journal, options: DriveOptions): Promise<RunRecord> {
  const { run, planner } = context;
  const { signal, waitPolicy = "all" } = options;
  const interrupt = () => {
    const reason: unknown = signal?.reason;
    const error = SmithersError.is(reason) ? { code: reason.code, message: reason.message } : undefined;
    context.stop(reason === DETACH ? {} : { status: "paused", error });
  };
  journal.onEvent = options.onEvent;
  for (const notice of planner.workflow.notices) context.notify(notice);
  signal?.addEventListener("abort", interrupt);
  try {
    await context.trace();
    context.tracer?.catchUp(context.state.tasks, () => loadAttempts(context.db, run.num));
    if (signal?.aborted) interrupt();
    await options.onStart?.(run, planner);
    await new RunLoop(context, journal, waitPolicy).drive();
    // After a lost lease, processes with this tag are the new owner's.
    if (context.stopSignal.aborted && !context.fault) await stopProcesses({ tag: `${run.tag}/` });
    if (!context.fault) await tellOfLostWork(context);
  } catch (error) {
    context.crash(error);
  } finally {
    signal?.removeEventListener("abort", interrupt);
  }
  if (context.fault) {
    journal.abandon();
    await context.tracer?.flush();
    throw context.fault.error;
  }
  journal.release();
  await context.tracer?.close();
  return run;
}
