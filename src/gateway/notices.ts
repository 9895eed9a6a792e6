// Which events a user is told of, and in what words.
import type { RunEvent } from "../records/events.ts";
import { formatClock } from "../system/duration.ts";

export const NOTICE_KINDS = ["finished", "failed", "parked", "needs-person", "digest"] as const;
export type NoticeKind = (typeof NOTICE_KINDS)[number];

/** Texts of which the JSON of every event that is a notice holds one. */
export const NOTICE_MARKS = ['"type":"run"', '"waitingFor":"waiting-approval"'];

const LONGEST_DETAIL = 500;

export interface Notice {
  event: Exclude<NoticeKind, "digest">;
  runId: string;
  /** The workflow's. */
  name: string;
  /** One line for a person. */
  text: string;
  at: string;
  nodeId?: string;
  requestId?: string;
  resumesAt?: string;
}

/** The overview, in lines of text. It is of no one run. */
export interface Digest extends Pick<Notice, "text" | "at"> {
  event: "digest";
  runId?: undefined;
}

export function noticeOf(event: RunEvent, name: string): Notice | undefined {
  const { runId, at } = event;
  const notice = (kind: Notice["event"], what: string, detail = "", more: Partial<Notice> = {}): Notice => {
    const said = detail && `: ${detail.slice(0, LONGEST_DETAIL)}`;
    const text = `${name} (${runId}) ${what}${said || "."}`.replace(/[\s\p{Cc}]+/gu, " ");
    return { event: kind, runId, name, text, at, ...more };
  };
  if (event.type === "task" && event.waitingFor === "waiting-approval") {
    const what = event.wants === "answer" ? "needs an answer" : "needs a decision";
    const { nodeId, requestId, command } = event;
    const asked = notice("needs-person", `${what} at ${nodeId}`, event.reason, { nodeId, requestId });
    return command ? { ...asked, text: `${asked.text} To answer: ${command}` } : asked;
  }
  if (event.type !== "run") return undefined;
  const { status, error, resumesAt } = event;
  if (status === "finished") return notice("finished", "has finished");
  if (status === "failed") return notice("failed", "has failed", error?.message, { nodeId: error?.nodeId });
  // Whoever pressed Ctrl-C knows.
  if (status === "paused" && error) return notice("needs-person", "is paused", error.message);
  if (status !== "waiting-quota" && status !== "waiting-timer") return undefined;
  const until = resumesAt ? ` until ${formatClock(Date.parse(resumesAt))}` : "";
  return notice("parked", `waits for ${status === "waiting-quota" ? "quota" : "a timer"}${until}`, "", { resumesAt });
}
