import { fork } from "node:child_process";
import { closeSync, existsSync, openSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RunResult } from "../engine/run-workflow.ts";
import { SmithersError } from "../system/errors.ts";
import { homeFolder } from "../system/home.ts";
import type { Job } from "./job.ts";

/** The one message that a background process sends: the run is under way, or why it is not. */
export type Receipt = { result: RunResult } | { error: { code: string; message: string } };

/** Holds what a background run's own code prints. */
export const printoutPath = (runId: string) => join(homeFolder("logs"), `${runId}.log`);

/** Hands a job to a process that outlives this one, and resolves once that owns the run. */
export function runInBackground(job: Job & { runId: string }): Promise<RunResult> {
  const path = printoutPath(job.runId);
  const isNew = job.kind === "start" && !existsSync(path);
  const printout = openSync(path, "a", 0o600);
  const child = fork(new URL("../control/background-main.js", import.meta.url), {
    detached: true,
    stdio: ["ignore", printout, printout, "ipc"],
  });
  closeSync(printout);
  // The input may be large or private, so it stays off the command line.
  child.send(job);
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", () => reject(new Error(`The background process ended before the run began. See ${path}.`)));
    child.once("message", (receipt: Receipt) => {
      child.disconnect();
      child.unref();
      if ("result" in receipt) return resolve(receipt.result);
      // No run was made, so nothing else would remove this.
      if (isNew && statSync(path).size === 0) rmSync(path);
      reject(new SmithersError(receipt.error.code, receipt.error.message));
    });
  });
}
