// How an issue, its proof and its rounds are put to a person.
import type { Proof } from "../../converge/options.ts";
import type { IssueResult, RoundResult } from "../../converge/report/result.ts";
import type { State } from "../wording.ts";

/** The state whose colour and shape each standing borrows. */
const STANDINGS: Record<IssueResult["standing"]["kind"], State> = {
  queued: "pending",
  working: "running",
  landing: "running",
  waiting: "waiting",
  asking: "waiting-approval",
  ready: "ready",
  stopped: "paused",
  blocked: "fail",
  failed: "fail",
  "not-merged": "paused",
  merged: "pass",
  verified: "pass",
  closed: "cancelled",
};

export const markOf = ({ standing }: IssueResult) => STANDINGS[standing.kind];

export const PROOFS: Record<Proof, { name: string; meaning: string }> = {
  tested: { name: "Tested", meaning: "A test or check fails without this change, and passes with it." },
  exercised: { name: "Exercised", meaning: "The checks run this code, but none fails without the change." },
  reviewed: { name: "Not tested", meaning: 'No check was seen to run this change, so its proof is only "reviewed".' },
};

export function outcomeOf({ outcome }: RoundResult): [State, string] {
  if (outcome === "asked") return ["not-judged", "Asked a question"];
  if (outcome) return outcome === "accepted" ? ["pass", "Accepted"] : ["fail", "Rejected"];
  return ["pending", "Not decided"];
}
