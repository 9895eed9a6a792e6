import type { Request } from "../records/requests.ts";
import type { Reply, RunRecord, TaskRecord } from "../records/runs.ts";
import type { OpenRequest } from "../store/requests.ts";
import { spellingsOf } from "../workflow/decision.ts";
import type { TaskNode } from "../workflow/tree.ts";
import { replyCommand, requestIdOf } from "./reply-address.ts";
import { check } from "./values.ts";

export type Said = Extract<Request, { kind: "decide" | "answer" }>;

export const isDenial = (said: Said) => said.kind === "decide" && !said.approved;

const isReply = (request: { kind: string }): request is Said => request.kind === "decide" || request.kind === "answer";

/** Those of some queued requests that are replies to the same question as `request`. */
export function rivalsOf(request: Request, queued: readonly { kind: string }[]): Said[] {
  if (!isReply(request)) return [];
  // A reply with no id is for whatever its task asks.
  const fits = ({ task, requestId = request.requestId }: Said) =>
    task === request.task && requestId === (request.requestId ?? requestId);
  return queued.filter(isReply).filter(fits);
}

/** Of the replies that are queued for one question, a denial counts, or else the last. Says why this one does not. */
export function overruled(request: Request, queue: readonly OpenRequest[]): string | undefined {
  const queued = queue.map((each) => each.request);
  const rivals = rivalsOf(request, queued);
  const winner = rivals.findLast(isDenial) ?? rivals.at(-1);
  if (!winner || winner === request) return undefined;
  return `A reply was set aside for ${isDenial(winner) ? "a denial" : "a later one"} that was queued with it.`;
}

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
