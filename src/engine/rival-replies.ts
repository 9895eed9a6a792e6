// Which of several queued replies to one question counts.
import type { Request } from "../records/requests.ts";
import type { OpenRequest } from "../store/requests.ts";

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

/** Of the replies that are queued for one question, a denial counts, or else the last. */
export function countingReply(request: Request, queued: readonly Request[]): Said | undefined {
  const rivals = rivalsOf(request, queued);
  return rivals.findLast(isDenial) ?? rivals.at(-1);
}

/** Why this reply does not count, if it does not. */
export function overruled(request: Request, queue: readonly OpenRequest[]): string | undefined {
  const queued = queue.map((each) => each.request);
  const winner = countingReply(request, queued);
  if (!winner || winner === request) return undefined;
  return `A reply was set aside for ${isDenial(winner) ? "a denial" : "a later one"} that was queued with it.`;
}
