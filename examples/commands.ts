// Commands that the workflow runs itself, so that no agent's word has to be taken for their result.
import { exec, execFile } from "node:child_process";
import { promisify } from "node:util";
import type { TaskRun } from "smithers-orchestrator";
import { z } from "zod";

export const checkResult = z.object({ passed: z.boolean(), output: z.string() });

/** Runs a shell command of the user's in the task's directory. */
export function check(command: string, { rootDir, abortSignal }: TaskRun): Promise<z.infer<typeof checkResult>> {
  return new Promise((resolve) => {
    exec(command, { cwd: rootDir, signal: abortSignal, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve({ passed: !error, output: (stdout + stderr).slice(-4_000) }),
    );
  });
}

export async function git({ rootDir, abortSignal }: TaskRun, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)("git", args, { cwd: rootDir, signal: abortSignal });
  return stdout.trim();
}
