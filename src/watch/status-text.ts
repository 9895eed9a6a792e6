// What Smithers says on an issue. The forge makes it inert.
import { withoutPlaces } from "../forge/text/places.ts";
import { clip } from "../system/clip.ts";
import { redact } from "../system/secrets.ts";
import { counted } from "../system/wording.ts";
import type { State } from "./facts.ts";
import type { Memo, Spend } from "./memo.ts";
import type { Entry } from "./record.ts";

const LONGEST_REASON = 800;

const HEADLINES: Record<State, string> = {
  ignored: "leaves this alone",
  queued: "has this in its queue",
  working: "is at work",
  waiting: "is waiting",
  question: "has a question",
  paused: "has paused",
  ready: "has a pull request ready",
  blocked: "needs a person",
  failed: "could not finish this",
  merged: "is done",
  stopped: "has stopped",
};

export function statusText({ state, detail, pull }: Entry, { proven, spent }: Memo, cwd: string): string {
  const facts = [
    pull && `- Pull request: ${pull.url}`,
    proven && `- Proven: ${proven.head}${proven.proof ? ` (${proven.proof})` : ""}`,
    spent.attempts > 0 && `- Spent: ${spendText(spent)}`,
  ];
  return `**Smithers ${HEADLINES[state]}.** ${forThePublic(detail, cwd)}\n\n${facts.filter(Boolean).join("\n")}`.trim();
}

export function spendText(spent: Spend): string {
  return `${spent.costUsd > 0 ? `${costText(spent)}, in ` : ""}${counted(spent.attempts, "call")} to agents`;
}

export function costText({ costUsd, partlyPriced }: Spend): string {
  if (partlyPriced) return `at least $${costUsd.toFixed(costUsd < 0.01 ? 4 : 2)}`;
  return costUsd < 0.01 ? "under $0.01" : `$${costUsd.toFixed(2)}`;
}

/** A reason may quote a log, or name this machine's folders. */
export const forThePublic = (text: string, cwd: string) => clip(redact(withoutPlaces(text, cwd)), LONGEST_REASON);

export function questionText(question: string, cwd: string): string {
  const quoted = withoutPlaces(question, cwd).replace(/^/gm, "> ");
  return `**The worker has a question.**\n\n${quoted}\n\nA reply from someone with write access answers it, and the work goes on.`;
}
