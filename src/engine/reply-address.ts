// How a reply says which request it is for.
import { createHash } from "node:crypto";
import type { TaskRecord, Wait } from "../records/runs.ts";
import { ownCommand } from "../system/own-command.ts";

/**
 * Undefined unless the task waits for a person. The id is stored with the wait, since redaction may change its text.
 * A wait that was stored without one gets the id that the next owner will give it.
 */
export function requestIdOf({ wait, seq, since }: Pick<TaskRecord, "wait" | "seq" | "since">): string | undefined {
  if (wait?.kind !== "waiting-approval") return undefined;
  if (wait.id) return wait.id;
  const asked = JSON.stringify([seq, since, wait.text, wait.schema, wait.onApproval]);
  return createHash("sha256").update(asked).digest("hex").slice(0, 8);
}

/** The command that a question names as the way to answer it, if it names one. */
export function namedCommand(run: { origin: { temporal?: string } }, wait: Wait | undefined): string | undefined {
  const [name, ...words] = (wait?.kind === "waiting-approval" && wait.command) || [];
  return name && ownCommand(run.origin.temporal, name, ...words);
}

/** The command that replies to exactly this request. */
export function replyCommand(
  run: { id: string; origin: { temporal?: string } },
  nodeId: string,
  verb: "approve" | "deny" | "answer",
  requestId?: string,
) {
  const request = requestId === undefined ? [] : ["--request", requestId];
  const words = verb === "answer" ? [nodeId, ...request, "--value", "JSON"] : ["--node", nodeId, ...request];
  return ownCommand(run.origin.temporal, verb, run.id, ...words);
}
