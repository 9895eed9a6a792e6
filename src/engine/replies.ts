import type { Reply, RunRecord, TaskRecord } from "../records/runs.ts";
import { spellingsOf } from "../workflow/decision.ts";
import type { TaskNode } from "../workflow/tree.ts";
import { replyCommand, requestIdOf } from "./reply-address.ts";
import type { Said } from "./rival-replies.ts";
import { check } from "./values.ts";

/** Reads what a person said to a task. A string is the reason why it cannot be taken. */
export async function replyTo(node: TaskNode, record: TaskRecord, said: Said, run: RunRecord): Promise<Reply | string> {
  const { work, id } = node;
  const schema = node.output?.schema;
  if (record.reply || (record.state !== "waiting" && record.state !== "pending")) {
    return `Task "${id}" is no longer waiting for a reply.`;
  }
  const requestId = requestIdOf(record);
  if (said.requestId !== undefined && said.requestId !== requestId) {
    return `Task "${id}" no longer asks what that reply was for, so nothing was done.`;
  }
  const answer = async (value: unknown) => {
    const checked = await check(schema, value);
    if (checked.kind === "valid") return { approved: true, output: checked.stored };
    return `That answer does not fit the schema of "${id}": ${checked.problem}. The task is still waiting.`;
  };

  if (said.kind === "answer") {
    const approve = replyCommand(run, id, "approve", requestId);
    return work.kind === "question" ? answer(said.value) : `Task "${id}" wants a decision, not an answer: ${approve}`;
  }
  const { approved, note, by: decidedBy, at: decidedAt } = said;
  if (work.kind === "question" && approved) {
    if (work.suggestion !== undefined) return answer(work.suggestion);
    if (!work.optional) return `Task "${id}" wants an answer: ${replyCommand(run, id, "answer", requestId)}`;
  }
  if (work.kind !== "approval" || (!approved && work.onDeny !== "continue")) return { approved, note };

  let problem = "";
  for (const value of spellingsOf({ approved, note, decidedBy, decidedAt })) {
    const checked = await check(schema, value);
    if (checked.kind === "valid") return { approved, note, output: checked.stored };
    problem ||= checked.problem;
  }
  return `That decision does not fit the schema of "${id}": ${problem}. The task is still waiting: decide again, or give its output approvalDecisionSchema.`;
}
