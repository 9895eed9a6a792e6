// Tasks that wait for the clock or for a person.

import { jsonSchemaOf } from "../agents/structured/json-schema.ts";
import type { Wait } from "../records/runs.ts";
import { toJson } from "../system/codec.ts";
import { promptText } from "../workflow/prompt.ts";
import type { Step } from "./node-state.ts";
import { requestIdOf } from "./reply-address.ts";
import type { TaskChange } from "./state.ts";

/** A limit of centuries is as good as none, and a longer one may be past what a date can hold. */
const NO_DEADLINE_MS = 1e13;

/** What becomes of a task that takes no slot, as of `now`. */
export function passGate({ node, record }: Step, now: number): TaskChange {
  const { work } = node;
  const { reply, since = now } = record;
  if (work.kind === "timer") {
    const until = "at" in work.due ? work.due.at : since + Math.ceil(work.due.afterMs);
    return until <= now ? { state: "finished" } : { state: "waiting", since, wait: { kind: "waiting-timer", until } };
  }

  if (reply?.output) return { state: "finished", outputKey: node.output?.key, output: reply.output };
  if (reply) {
    const reason = `It was ${reply.approved ? "approved with no answer" : "denied"}${reply.note ? `: ${reply.note}` : "."}`;
    const isSkipped = reply.approved || (work.kind === "approval" && work.onDeny === "skip");
    return { state: isSkipped ? "skipped" : "failed", reason };
  }

  // On a task that needs approval, timeoutMs is for the work.
  const limit = node.needsApproval ? Infinity : (node.timeoutMs ?? Infinity);
  const until = limit < NO_DEADLINE_MS ? since + Math.ceil(limit) : undefined;
  if (until !== undefined && until <= now) return { state: "failed", reason: "Nobody replied in time (timeoutMs)." };
  const wait: Wait = { kind: "waiting-approval", until, wants: "decision", text: `Run ${node.label ?? node.id}?` };
  if (work.kind === "approval") wait.text = [work.request.title, work.request.summary].filter(Boolean).join("\n");
  if (work.kind === "question") {
    wait.wants = "answer";
    wait.text = promptText(work.prompt);
    wait.command = work.command;
    wait.schema = node.output && jsonSchemaOf(node.output.schema);
    if (work.suggestion !== undefined) wait.onApproval = { suggestion: toJson(work.suggestion) };
    else if (work.optional) wait.onApproval = "skip";
  }
  wait.id = requestIdOf({ wait, seq: record.seq, since });
  return { state: "waiting", since, wait };
}
