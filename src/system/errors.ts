import { inspect } from "node:util";

/** Every error code, and when it arises. `docs/errors.md` gives the user's next step for each. */
export type ErrorCode =
  /** A flag, argument or input value is wrong. */
  | "INVALID_INPUT"
  /** The workflow file does not load, or its tree breaks a rule. */
  | "INVALID_WORKFLOW"
  /** A task waits for something that can never arrive. */
  | "DEPENDENCY_DEADLOCK"
  /** `ctx.output` was asked for an output that does not exist yet. */
  | "MISSING_OUTPUT"
  /** On resume, a stored output no longer fits its schema. */
  | "STORED_OUTPUT_MISMATCH"
  /** A task's output was asked for, and it has none. */
  | "NO_OUTPUT"
  /** The workflow's code threw where no task could be charged with it: in a timer, say. The run is paused. */
  | "UNCAUGHT_ERROR"
  /** No run, or more than one, matches an id. */
  | "RUN_NOT_FOUND"
  /** No session, or more than one, matches an id. */
  | "SESSION_NOT_FOUND"
  /** A session is running and so cannot be opened again, or its process does not respond. */
  | "SESSION_BUSY"
  /** Another live process owns the run. */
  | "RUN_OWNED"
  /** Another process took the run over, so this one may no longer write to it. */
  | "LEASE_LOST"
  /** The store cannot be opened or written: a full disk, say, or a newer format. */
  | "STORE_UNAVAILABLE"
  /** The Temporal server cannot be reached or refuses, or the `@temporalio` packages are not installed. */
  | "TEMPORAL_UNAVAILABLE"
  /** An error of the system, or a bug of ours. Only the command line reports it. */
  | "INTERNAL"
  /** A task ran out of retries or of rungs. */
  | "TASK_FAILED"
  /** A loop with `onMaxReached="fail"` ran its last iteration. */
  | "LOOP_MAX_REACHED"
  /** A worktree cannot be made as asked, or its `setup` command failed. */
  | "WORKTREE_FAILED"
  /** The user's uncommitted work cannot be saved, so no agent starts. */
  | "SNAPSHOT_FAILED"
  /** `restore` was asked for a run or session in which no agent started. */
  | "NO_SNAPSHOT"
  /** Git is not installed, or one of its commands failed. */
  | "GIT_FAILED"
  /** The forge is unknown, or refuses the token or a request, so a person has to act. */
  | "FORGE_REFUSED"
  /** The forge cannot be reached, fails or limits the rate. Details: `retryAtMs`, for the last. */
  | "FORGE_UNAVAILABLE"
  /** The gateway resumed a run five times in a row, and no task ended. */
  | "RUN_CRASHED"
  /** A request to the gateway has no token, or a wrong one. */
  | "UNAUTHORIZED"
  /** A request to the gateway names a foreign host, or comes from a page of another origin. */
  | "FORBIDDEN"
  /** The gateway has no such route. */
  | "NO_ROUTE"
  /** A request's body is over the gateway's limit. */
  | "TOO_LARGE"
  /** A patch does not fit the files, or names a path that is refused. Details: `path`. */
  | "PATCH_FAILED"
  /** A run's budget is spent, so the run is paused. */
  | "BUDGET_SPENT"
  /** A daemon resumed a run without a key that its agents need, so the run is paused. */
  | "KEY_MISSING"
  /** The machine failed, and not the work: a full disk, say. A task that throws it waits, and spends no retry. */
  | "MACHINE_FAULT"
  /** An answer does not fit the task's schema. */
  | "INVALID_OUTPUT"
  /** A quota wall or rate limit. Details: `quotaResetAtMs`, `model`, and `kind: "rate-limit"` for the latter. */
  | "AGENT_QUOTA_EXCEEDED"
  /** The agent cannot run as it is set up: no binary, no login, an unknown model, a policy that it cannot enforce. */
  | "AGENT_CONFIG_INVALID"
  /** The agent went over a time limit. */
  | "AGENT_TIMEOUT"
  /** The harness no longer has the session that `resumeSession` named. */
  | "AGENT_SESSION_LOST"
  /** Any other failure of an agent. Details: `kind`, if the harness said which. */
  | "AGENT_FAILED";

const BRAND = Symbol.for("smithers.error");

/** An error whose message is written for the user: it names the cause and the next step. */
export class SmithersError extends Error {
  override readonly name = "SmithersError";

  constructor(
    // Custom agents may bring codes of their own.
    readonly code: ErrorCode | (string & {}),
    message: string,
    readonly details: Record<string, unknown> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Unlike `instanceof`, this also holds for an error made by another installed copy of Smithers. */
  static is(error: unknown, code?: ErrorCode): error is SmithersError {
    if (!(error instanceof Error && BRAND in error && "code" in error)) return false;
    return code === undefined || error.code === code;
  }
}

export const invalidInput = (message: string) => new SmithersError("INVALID_INPUT", message);

/** Undefined if `work` throws, for a caller to whom the reason makes no difference. */
export function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The message of anything that can be thrown. */
export function messageOf(error: unknown): string {
  const message = typeof error === "object" && error !== null && "message" in error ? error.message : error;
  return typeof message === "string" ? message : inspect(message);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return typeof error === "object" && error !== null && "code" in error ? error.code : undefined;
}

/** An agent cannot run as it is set up, so trying again would not help. */
export function setupError(message: string, details?: Record<string, unknown>): SmithersError {
  return new SmithersError("AGENT_CONFIG_INVALID", message, details);
}

/** Undefined if `step` throws a `SmithersError`, with this `code` if one is given. Any other error is thrown on. */
export function unlessSmithersError<T>(step: () => T, code?: ErrorCode): T | undefined {
  try {
    return step();
  } catch (error) {
    if (SmithersError.is(error, code)) return undefined;
    throw error;
  }
}
