import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { RunEvent } from "../records/events.ts";
import {
  type Budget,
  isoTime,
  type RunError,
  type RunOrigin,
  type RunRecord,
  type RunSettings,
  type RunStatus,
} from "../records/runs.ts";
import { withDatabase } from "../store/database.ts";
import { decode } from "../system/codec.ts";
import { invalidInput, orUndefined, SmithersError } from "../system/errors.ts";
import { listed } from "../system/wording.ts";
import { isWorkflowDefinition, type WorkflowDefinition } from "../workflow/definition.ts";
import { resumeRun, startRun } from "./start.ts";

export interface RunOptions {
  /** Ignored on resume: a run keeps the input that it began with. */
  input?: unknown;
  runId?: string;
  /** Continue the run that `runId` names, or that this names. */
  resume?: boolean | string;
  maxConcurrency?: number;
  /** Aborting it stops the agents and leaves the run `paused`. */
  signal?: AbortSignal;
  /** Hears each event, once it is on disk. What it throws is ignored. */
  onProgress?: (event: RunEvent) => void;
  /** False returns at once when the run can only wait, as `--no-wait` does. */
  wait?: boolean;
  budget?: Budget;
  /** Where agents work. Default: the current directory. */
  rootDir?: string;
}

export interface RunResult {
  runId: string;
  status: RunStatus;
  /** The newest output under the key `output`. */
  output?: unknown;
  error?: RunError;
  /** ISO 8601. */
  resumesAt?: string;
}

export function resultOf({ id, status, output, error, resumesAt }: RunRecord): RunResult {
  const result: RunResult = { runId: id, status };
  if (output !== undefined) result.output = decode(output);
  if (error) result.error = error;
  if (resumesAt !== undefined) result.resumesAt = isoTime(resumesAt);
  return result;
}

const BUDGETS = ["tokens", "costUsd", "attempts", "timeMs", "growth"];

export function settingsOf({ maxConcurrency, budget }: Pick<RunOptions, "maxConcurrency" | "budget">): RunSettings {
  if (maxConcurrency !== undefined && !(Math.floor(maxConcurrency) === maxConcurrency && maxConcurrency >= 1)) {
    throw invalidInput(`maxConcurrency must be a whole number, 1 or more, not ${maxConcurrency}.`);
  }
  const limits = Object.entries(budget ?? {}).filter(([, limit]) => limit !== undefined);
  for (const [name, limit] of limits) {
    if (BUDGETS.includes(name) && typeof limit === "number" && limit > 0) continue;
    const message = `budget.${name} cannot be ${limit}. A budget takes ${listed(BUDGETS, BUDGETS.length)}, each above 0.`;
    throw invalidInput(message);
  }
  // JSON has no Infinity.
  const finite = (limit: number) => Math.min(limit, Number.MAX_SAFE_INTEGER);
  return {
    ...(maxConcurrency && { maxConcurrency: finite(maxConcurrency) }),
    ...(limits.length > 0 && { budget: Object.fromEntries(limits.map(([name, limit]) => [name, finite(limit)])) }),
  };
}

/**
 * Runs a workflow in this process. It never prints, exits or handles signals. A run that fails resolves with its error;
 * it rejects when nothing could be started, or the store cannot be written.
 */
export async function runWorkflow(workflow: WorkflowDefinition, options: RunOptions = {}): Promise<RunResult> {
  if (!isWorkflowDefinition(workflow)) {
    const message = "runWorkflow takes what smithers((ctx) => ...) returns. For a file, use await loadWorkflow(path).";
    throw new SmithersError("INVALID_WORKFLOW", message);
  }
  checkOptions(options);
  const { input, resume, signal, onProgress, rootDir = "." } = options;
  const runId = typeof resume === "string" ? resume : options.runId;
  const onEvent = (event: RunEvent) => {
    // A fault in an observer, thrown or rejected, must not cost the run.
    orUndefined(() => Promise.resolve(onProgress?.(event)).catch(() => {}));
  };
  const waitPolicy = options.wait === false ? "none" : "all";
  const common = { settings: settingsOf(options), signal, onEvent: onProgress && onEvent, waitPolicy } as const;
  const run = await withDatabase((db) => {
    if (!resume) return startRun(db, workflow, { ...common, runId, input, origin: originOf(rootDir) });
    if (runId === undefined) throw invalidInput("To resume, say which run: { runId, resume: true }.");
    return resumeRun(db, runId, () => workflow, common);
  });
  return resultOf(run);
}

const OPTIONS = "input runId resume maxConcurrency signal onProgress wait budget rootDir".split(" ");

/** Plain JavaScript can pass anything, and a run that is already stored is too late to find out. */
function checkOptions(options: RunOptions): void {
  const refuse = (problem: string) => invalidInput(`runWorkflow: ${problem}`);
  const { signal, onProgress, rootDir } = options;
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw refuse(`there is no option "${unknown}". Its options are: ${OPTIONS.join(", ")}.`);
  if (signal && !signal.addEventListener) throw refuse("signal must be an AbortSignal, such as controller.signal.");
  if (onProgress && typeof onProgress !== "function") throw refuse("onProgress must be a function.");
  if (rootDir !== undefined && !statSync(resolve(rootDir), { throwIfNoEntry: false })?.isDirectory()) {
    throw refuse(`there is no folder at ${resolve(rootDir)}. Create it, or correct rootDir.`);
  }
}

export function originOf(rootDir: string, file?: string): RunOrigin {
  const executable = process.argv.slice(0, 2);
  return { file, cwd: resolve(rootDir), executable, path: process.env.PATH };
}
