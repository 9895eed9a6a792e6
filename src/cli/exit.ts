import { CommanderError } from "commander";
import type { RunStatus } from "../records/runs.ts";
import { type ErrorCode, messageOf, SmithersError } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";
import { printJson, say } from "./print.ts";
import { paint, plain } from "./text.ts";

export const EXIT = { done: 0, failed: 1, cancelled: 2, suspended: 3, usage: 4, interrupted: 130 } as const;

/** Node's own code for a module whose top-level await can never end. */
const UNSETTLED_AWAIT = 13;

const BAD_INPUT: readonly string[] = [
  "INVALID_INPUT",
  "INVALID_WORKFLOW",
  "DEPENDENCY_DEADLOCK",
  "MISSING_OUTPUT",
  "STORED_OUTPUT_MISMATCH",
  "RUN_NOT_FOUND",
  "SESSION_NOT_FOUND",
  "RUN_OWNED",
  "FORGE_REFUSED",
] satisfies ErrorCode[];

export const exitCodeOfError = (code = "") => (BAD_INPUT.includes(code) ? EXIT.usage : EXIT.failed);

export function exitCodeOf({ status, error }: { status: RunStatus; error?: { code: string } }): number {
  if (status === "finished") return EXIT.done;
  if (status === "failed" || error?.code === "UNCAUGHT_ERROR") return exitCodeOfError(error?.code);
  // Only Ctrl-C pauses a run without a reason.
  if (status === "paused" && !error) return EXIT.interrupted;
  return status === "cancelled" ? EXIT.cancelled : EXIT.suspended;
}

export function reportError(error: unknown, json: boolean): void {
  const { code, message } = redact(describe(error));
  say(`${paint("red", "error:", process.stderr)} ${plain(message)}`);
  if (json) printJson({ error: { code, message } });
  process.exitCode = exitCodeOfError(code);
}

/** Until the result is called, an exit that would pass for success is reported as a failure. */
export function forbidExit(json: boolean): () => void {
  const report = (code: number) => {
    if (code !== EXIT.done && code !== UNSETTLED_AWAIT) return;
    const message =
      "The process ended in the middle of the workflow. Its code calls process.exit(), or awaits what can never happen.";
    reportError(new SmithersError("UNCAUGHT_ERROR", message), json);
  };
  process.on("exit", report);
  return () => process.off("exit", report);
}

function describe(error: unknown): { code: string; message: string } {
  if (SmithersError.is(error)) return error;
  if (error instanceof CommanderError) {
    // What follows the `=` of a mistyped flag may be a key.
    const problem = error.message.replace(/^error: /, "").replace(/^(unknown option '[^=']*)=.*'/, "$1'");
    return { code: "INVALID_INPUT", message: `${problem}\nAdd --help to see what the command takes.` };
  }
  // An error from the system says enough. Any other is a bug of ours, and its stack belongs in the report.
  const isBug = error instanceof Error && !("syscall" in error);
  return { code: "INTERNAL", message: (isBug && error.stack) || messageOf(error) };
}
