// How a watched repository stands, as text and as an exit code.
import { codeOf } from "../../system/errors.ts";
import type { State } from "../../watch/facts.ts";
import type { WatchedIssue, WatchedRepository } from "../../watch/report.ts";
import { costText, spendText } from "../../watch/status-text.ts";
import { EXIT, exitCodeOfError } from "../exit.ts";
import { table } from "../table.ts";
import { type Colour, oneLine } from "../text.ts";

const COLOURS: Partial<Record<State, Colour>> = {
  merged: "green",
  ready: "green",
  question: "yellow",
  blocked: "yellow",
  paused: "yellow",
  failed: "red",
};

export function watchedText({ repository, label, kept, error, spentToday, issues }: WatchedRepository): string {
  const rows = issues.map(({ number, title, state, detail, pull, proof, spent }) => [
    `#${number}`,
    title,
    { text: state, colour: COLOURS[state] ?? "dim" },
    pull && `#${pull.number}`,
    proof,
    spent.costUsd > 0 ? costText(spent) : undefined,
    detail,
  ]);
  return [
    oneLine(`${repository}, label "${label}"${kept ? ", under the gateway" : ""}. Today: ${spendText(spentToday)}.`),
    error && oneLine(`The last pass met an error: ${error}`),
    rows.length > 0
      ? table(["ISSUE", "TITLE", "STATE", "PULL", "PROOF", "COST", "DETAIL"], rows, ["COST", "PROOF"])
      : "No open issue has the label.",
  ]
    .filter(Boolean)
    .join("\n");
}

/** To wait for CI, for another issue or for a person to merge is what a finished pass comes to. */
export function exitCodeOfWatch(issues: readonly WatchedIssue[], errors: readonly unknown[]): number {
  const has = (...states: State[]) => issues.some(({ state }) => states.includes(state));
  if (errors.length > 0) return Math.max(...errors.map((error) => exitCodeOfError(String(codeOf(error)))));
  if (has("failed")) return EXIT.failed;
  return has("question", "blocked", "paused") ? EXIT.suspended : EXIT.done;
}
