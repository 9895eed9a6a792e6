// How an issue stands, in the words that a person is shown. Unlike `state`, it tells apart what became of a proven change.
import { counted } from "../../system/wording.ts";
import { whyBehind } from "../merge/queue.ts";
import type { IssueResult } from "./result.ts";

const LABELS = {
  queued: "Queued",
  working: "At work",
  waiting: "Waiting",
  asking: "Needs an answer",
  blocked: "Blocked",
  stopped: "Stopped",
  failed: "Failed",
  ready: "Ready to merge",
  landing: "Merging",
  "not-merged": "Not merged",
  merged: "Merged",
  closed: "Closed",
  verified: "Verified",
};

export interface IssueStanding {
  /** `ready`: proven, and a person's to merge. `landing`: being merged or sent. `not-merged`: that was refused. */
  kind: keyof typeof LABELS;
  label: string;
  /** Why, in a sentence or a few. */
  detail: string;
}

type Facts = Omit<IssueResult, "standing" | "actions">;

export const standing = (kind: IssueStanding["kind"], detail: string, label = LABELS[kind]) => ({
  kind,
  label,
  detail,
});

/** `isHalted`: nothing of its run goes on until a person says so. */
export function standingOf(issue: Facts, isHalted: boolean): IssueStanding {
  const { state, reason, current, merge, waitsFor, question } = issue;
  if (state === "proven") return ofProven(issue, isHalted);
  if (state === "merged") return standing(state, `Merged into ${merge?.into}${merge?.by ? ` by ${merge.by}` : ""}.`);
  if (state === "asking") return standing(state, question ?? reason);
  if (waitsFor || !current) return standing(state, reason);
  if (state === "working") return standing(state, `It is in round ${current.round}.`);
  if (state === "waiting") return standing(state, "It waits for quota or for another try, and goes on by itself.");
  if (state !== "queued") return standing(state, reason);
  return standing(state, `It waits for ${current.step === "baseline" ? "the checks of the base" : "a free slot"}.`);
}

function ofProven({ verifies, reason, current, merge, pull, behind, rounds }: Facts, isHalted: boolean): IssueStanding {
  if (verifies) return standing("verified", reason);
  if (pull?.problem) return standing("not-merged", pull.problem, "Not sent");
  if (merge?.problem) return standing("not-merged", merge.problem);
  if (pull?.state === "closed") return standing("not-merged", `Its pull request was closed: ${pull.url}`);
  const isToBeSent = pull && !pull.sent;
  if ((merge || isToBeSent) && isHalted) {
    return standing("ready", `It is proven, but its run stopped before it was ${merge ? "merged" : "sent"}.`);
  }
  if (isToBeSent && current) return standing("landing", "It is being sent to the forge.", "Opening a pull request");
  if (merge) return standing("landing", `It is being merged into ${merge.into}.`);
  if (behind) return standing("ready", whyBehind(behind), "Proven");
  if (pull?.sent) return standing("ready", `It is proven, and has a pull request: ${pull.url}`);
  return standing("ready", `It was proven in ${counted(rounds.length, "round")}.`);
}
