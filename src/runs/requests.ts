// What a person asks of a run, and how that reaches its owner.
import { setTimeout as sleep } from "node:timers/promises";
import { requestIdOf } from "../engine/reply-address.ts";
import { isDenial, rivalsOf, type Said } from "../engine/rival-replies.ts";
import type { Message } from "../records/messages.ts";
import type { Amendment, Request } from "../records/requests.ts";
import { hasEnded, type TaskRecord } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { closeRequest, fateOf, openRequests, submitRequest } from "../store/requests.ts";
import { findRun, hasLiveOwner, type RunSummary } from "../store/runs.ts";
import { invalidInput } from "../system/errors.ts";
import { awaitingPerson, type Meant } from "./questions.ts";
import type { Wording } from "./receipt.ts";
import { sign } from "./signature.ts";
import { type Iteration, recordsOf } from "./tasks.ts";

const LARGEST_MESSAGE = 1_000_000;
export const OWNER_POLL_MS = 40;
/** An owner that has not answered a request by then is taken to be stuck. */
export const OWNER_PATIENCE_MS = 15_000;

/** The request that a reply is for. */
export type Asked = Pick<Said, "task" | "requestId">;

export const askedBy = (task: TaskRecord): Asked => ({ task: task.seq, requestId: requestIdOf(task) });

export function decision(asked: Asked, approved: boolean, note?: string, by?: string): Request {
  return { kind: "decide", ...asked, approved, note, ...sign(by) };
}

export function decide(db: Database, run: RunSummary, approved: boolean, said: Meant & { note?: string; by?: string }) {
  return decision(askedBy(awaitingPerson(db, run, said, approved ? "approve" : "deny")), approved, said.note, said.by);
}

export function answer(db: Database, run: RunSummary, meant: Meant, value: unknown): Request {
  return { kind: "answer", ...askedBy(awaitingPerson(db, run, meant, "answer")), value };
}

/** With no `nodeId`, it is for whatever failed or is parked. */
export function retry(db: Database, run: RunSummary, nodeId?: string, iteration?: Iteration): Request {
  return nodeId === undefined ? { kind: "retry" } : { kind: "retry", task: seqOf(db, run, nodeId, iteration) };
}

/** By the tasks' ids. A message is the user's own, unless it says otherwise. */
export type GivenAmendment = Amendment<string, Omit<Message, "by" | "at"> & { by?: string }> & {
  /** For its receipt. */
  wording?: Wording;
};

export function amend(db: Database, run: RunSummary, given: GivenAmendment, sender?: string): Request {
  const messages = given.messages?.map(({ by = sender, ...message }) => ({ ...message, ...sign(by) })) ?? [];
  if (!messages.every(({ topic }) => /^[^\p{Cc}\p{Cs}]{1,400}$/u.test(topic)))
    throw invalidInput("That cannot be a topic. Give 1 to 400 characters on one line.");
  if (Buffer.byteLength(JSON.stringify(messages)) > LARGEST_MESSAGE)
    throw invalidInput(`The message is over ${LARGEST_MESSAGE / 1e6} MB. Put the data in a file, and give its path.`);
  const again = given.again?.map((nodeId) => seqOf(db, run, nodeId));
  const outdated = given.outdated === undefined ? undefined : seqOf(db, run, given.outdated);
  return {
    kind: "amend",
    messages,
    again,
    outdated,
    only: given.only,
    needsNoKey: given.needsNoKey,
    afresh: given.afresh || hasEnded(run.status),
  };
}

function seqOf(db: Database, run: RunSummary, nodeId: string, iteration?: Iteration): number {
  const records = recordsOf(db, run, nodeId, iteration);
  const begun = records.findLast(({ attemptCount, state }) => attemptCount > 0 || state !== "pending");
  return (begun ?? records[0])?.seq ?? -1;
}

/** Leaves a request for the run's owner. A reply that a queued denial would overrule is refused at once. */
export function submit(db: Database, run: RunSummary, request: Request): number {
  return submitRequest(db, run.num, request, () => {
    const queued = openRequests(db, run.num).map((each) => each.request);
    if (!rivalsOf(request, queued).some(isDenial) || (request.kind === "decide" && !request.approved)) return;
    const message =
      "A denial of that request is already queued, so nothing was done. It takes effect when the run goes on.";
    throw invalidInput(message);
  });
}

/**
 * Waits for the run's owner to carry a submitted request out, and throws if it refuses. `unowned`: there is no owner
 * any more, and the request is still open.
 */
export async function delivery(db: Database, runId: string, request: number, patienceMs = Infinity) {
  for (const giveUpAt = performance.now() + patienceMs; performance.now() < giveUpAt; await sleep(OWNER_POLL_MS)) {
    const owned = hasLiveOwner(findRun(db, runId));
    const fate = fateOf(db, request);
    if (fate.kind === "done") return "done";
    if (fate.kind === "refused") {
      closeRequest(db, request);
      throw invalidInput(fate.reason);
    }
    if (!owned) return "unowned";
  }
  return "unanswered";
}
