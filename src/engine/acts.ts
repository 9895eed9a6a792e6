// Puts what a person did in the run's record, with who and when.
import type { Act, Signature } from "../records/acts.ts";
import type { Request } from "../records/requests.ts";
import { addressOf, type TaskRecord } from "../records/runs.ts";
import { clip } from "../system/clip.ts";
import type { Recorder } from "./run-context.ts";

const LONGEST_QUOTE = 4_000;

const DID: Record<Act["kind"], string> = {
  approve: "approved",
  deny: "denied",
  answer: "answered",
  steer: "steered",
  send: "sent a message to",
  retry: "retried",
  resume: "resumed",
  cancel: "cancelled",
};

interface Deed {
  kind: Act["kind"];
  /** With neither of these, it was done to the whole run. */
  task?: TaskRecord;
  topic?: string;
  said?: string;
}

/** A request that an earlier release left has no signature. */
export function recordAct(journal: Pick<Recorder, "event">, signature: Partial<Signature>, deed: Deed): void {
  const { by = "Someone", at = new Date().toISOString(), via } = signature;
  const said = deed.said ? clip(deed.said, LONGEST_QUOTE) : undefined;
  const act = { kind: deed.kind, by, at, via, task: deed.task && addressOf(deed.task), said };
  journal.event({ type: "notice", text: describeAct({ by, via }, { ...deed, said }), act });
}

export function describeAct({ by = "Someone", via }: Partial<Signature>, { kind, task, topic, said }: Deed): string {
  const name = task?.nodeId ?? topic;
  // There, an agent speaks in the user's name.
  const who = via === "mcp" ? `${by}, through MCP,` : by;
  return `${who} ${DID[kind]} ${name === undefined ? "the run" : `"${name}"`}${said ? `: ${said}` : "."}`;
}

export function deedOfReply(reply: Extract<Request, { kind: "decide" | "answer" }>, task: TaskRecord): Deed {
  if (reply.kind === "answer") return { kind: "answer", task, said: JSON.stringify(reply.value) };
  return { kind: reply.approved ? "approve" : "deny", task, said: reply.note };
}
