// What a person can do to a run that exists.
import { z } from "zod";
import { invalidInput } from "../system/errors.ts";
import { by, iteration, nodeId, operation, runId, scope } from "./operation.ts";

const request = {
  requestId: z
    .string()
    .optional()
    .describe("That of the request which the user saw, from list_approvals or why. Always give it"),
  iteration,
  scope,
};

const decision = (description: string, approved: boolean) =>
  operation(
    description,
    {
      runId,
      nodeId: nodeId.optional().describe("Needed if several tasks are waiting"),
      ...request,
      note: z.string().optional().describe("The reason, kept with the decision"),
      by,
    },
    ({ runs }, { runId, scope, iteration, ...said }) =>
      runs.decide(runId, approved, { ...said, iteration: scope || iteration }),
  );

export const approve = decision("Approves a task that waits for a person. Only the user may decide that.", true);
export const deny = decision("Denies a task that waits for a person. Only the user may decide that.", false);

export const answerTask = operation(
  "Answers a task's question for the user.",
  {
    runId,
    nodeId,
    ...request,
    value: z.unknown().describe("It must fit the schema that the task's blocker gives"),
    by,
  },
  ({ runs }, { runId, value, scope, iteration, by, ...meant }) =>
    runs.answer(runId, { ...meant, iteration: scope || iteration }, value, by),
);

export const steer = operation(
  "Sends a message to the agents that are at work in a run.",
  { runId, text: z.string(), nodeId: nodeId.optional().describe("Only this task's agent"), by },
  ({ runs }, { runId, text, nodeId, by }) => runs.steer(runId, text, nodeId, by),
);

export const sendMessage = operation(
  "Sends a value to a run's workflow, which reads it with ctx.messages(topic). A run that has ended goes on.",
  {
    runId,
    topic: z.string(),
    value: z.unknown(),
    key: z.string().optional().describe("Nothing is done if the topic already has a message with this key"),
    retry: nodeId.optional().describe("A task to run again, with what depends on it, if it has run already"),
  },
  async ({ runs }, { runId, retry, ...message }) => {
    await (await import("../converge/find-issue.ts")).refuseIssueTopic(runs, runId, message.topic);
    return runs.amend(runId, { messages: [message], outdated: retry });
  },
);

export const retryTask = operation(
  "Runs a task again, with what depends on it. With no task: whatever failed or is parked, and the issues that did not converge.",
  {
    runId,
    nodeId: nodeId.optional(),
    iteration,
    scope,
    issue: z.string().optional().describe("In place of a task: one issue that has failed, was stopped or was closed"),
  },
  async ({ runs }, { runId, nodeId, iteration, scope, issue }) => {
    const { retryIssue, retryIssues } = await import("../converge/revise.ts");
    if (issue !== undefined && nodeId !== undefined) throw invalidInput("Give a task or an issue, and not both.");
    if (issue !== undefined) return retryIssue(runs, runId, issue);
    const meant = scope || iteration;
    return (!meant && (await retryIssues(runs, runId, nodeId))) || runs.retry(runId, nodeId, meant);
  },
);

export const cancel = operation("Ends a run and stops its agents.", { runId, by }, ({ runs }, args) =>
  runs.cancel(args.runId, args.by),
);
