// Starts and resumes runs.
import { z } from "zod";
import { settingsOf } from "../engine/run-workflow.ts";
import { checkRunId } from "../engine/start.ts";
import { cwd, folderOf, operation, runId, word } from "./operation.ts";

const limit = z.number().positive().optional();
export const limits = {
  maxConcurrency: z.int().min(1).optional(),
  budget: z
    .strictObject({
      tokens: limit,
      costUsd: limit,
      attempts: limit,
      timeMs: limit,
      growth: limit.describe(
        "Tasks that a workflow which keeps growing may add. Default: 200, and more for a large one",
      ),
    })
    .optional()
    .describe("The run pauses when one of these is spent"),
};

export const startRun = operation(
  "Starts a workflow file in the background, and returns its run id at once.",
  {
    file: word.describe("The workflow's .tsx file: absolute, or relative to cwd"),
    input: z.record(z.string(), z.unknown()).optional().describe("It must fit the workflow's input schema"),
    cwd,
    runId: z.string().optional().describe("A name for the run. Default: a random one"),
    ...limits,
  },
  ({ runs }, { file, input, cwd, runId, ...limits }) => {
    if (runId !== undefined) checkRunId(runId);
    return runs.launch({ kind: "start", file, cwd: folderOf(cwd), runId, input, settings: settingsOf(limits) });
  },
);

export const resumeRun = operation(
  "Goes on with a run that is paused or has no process. A limit given here replaces the one that it had.",
  { runId, file: word.optional().describe("Only if the workflow's file has moved: its new absolute path"), ...limits },
  ({ runs }, { runId, file, ...limits }) => runs.resume({ runId, file, settings: settingsOf(limits) }),
);
