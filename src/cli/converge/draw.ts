// Constraints against rounds, as lines for a terminal.
import type { IssueResult, RoundResult, Verdict } from "../../converge/report/result.ts";
import { counted, listed } from "../../system/wording.ts";
import { columnWidth, fit, pad, type Window } from "../layout.ts";
import { type Colour, oneLine, styled } from "../text.ts";

/** What each task is doing just now, by its id. */
export type Activity = ReadonlyMap<string, string>;

type Mark = [text: string, colour: Colour];

const MARKS: Record<Verdict["verdict"], Mark> = {
  pass: ["✓", "green"],
  fail: ["✗", "red"],
  "not-judged": ["·", "dim"],
};
const PENDING: Mark = ["…", "cyan"];
const STEPS = {
  baseline: "checking the base",
  revision: "taking up the feedback",
  tests: "writing tests",
  vetting: "trying the tests on the base",
  work: "working",
  dispute: "ruling on a test",
  checks: "checking",
  untested: "looking for untested code",
  review: "in review",
  join: "adding the tests",
  verdict: "deciding",
  answer: "asking",
  merge: "merging",
  pull: "opening a pull request",
};
const CELL = 3;
const WIDEST_LABEL = 60;

/** A table for each issue if there is room, and otherwise a line. */
export function draw(issues: readonly IssueResult[], activity: Activity, window: Window): string[] {
  const ink = ([text, colour]: Mark) => (window.colour ? styled(colour, text) : text);
  const statusCell = (issue: IssueResult, room: number) => {
    const [text, colour] = issueStatusOf(issue, activity);
    return ink([fit(oneLine(text), room), colour]);
  };

  function table(issue: IssueResult): string[] {
    const labels = [issue.title, ...issue.constraints.map(({ text }) => `  ${oneLine(text)}`)];
    const numbers = roundNumbers(issue).slice(-Math.max(1, Math.floor(window.columns / 2 / CELL)));
    const width = Math.min(columnWidth(labels, WIDEST_LABEL), window.columns - numbers.length * CELL - 1);
    const label = (at: number) => pad(fit(at === 0 ? oneLine(issue.title) : (labels[at] ?? ""), width), width);
    const cells = (id: string) =>
      numbers.map((number) => {
        const round = issue.rounds.find((each) => each.round === number);
        const verdict = round?.verdicts.find(({ constraint }) => constraint === id)?.verdict;
        const isOpen = number === issue.current?.round && !round?.outcome && verdict !== "pass" && verdict !== "fail";
        return `  ${ink(isOpen ? PENDING : MARKS[verdict ?? "not-judged"])}`;
      });
    return [
      ink([label(0), "bold"]) + ink([numbers.map((number) => String(number).padStart(CELL)).join(""), "dim"]),
      ...issue.constraints.map(({ id }, at) => label(at + 1) + cells(id).join("")),
      `  ${statusCell(issue, window.columns - 3)}`,
    ];
  }

  const tables = issues.flatMap((issue, at) => (at > 0 ? ["", ...table(issue)] : table(issue)));
  if (tables.length <= window.rows) return tables;

  const ids = issues.map(({ id }) => id);
  const width = columnWidth(ids, Math.floor(window.columns / 3));
  const most = Math.min(8, Math.max(...issues.map(({ rounds }) => rounds.length)));
  const isBusy = ({ current }: IssueResult) => Number(activity.has(current?.nodeId ?? ""));
  const fitting = issues.length < window.rows ? issues : issues.toSorted((a, b) => isBusy(b) - isBusy(a));
  const lines = fitting.slice(0, Math.max(0, window.rows - 1)).map((issue) => {
    const marks = issue.rounds.slice(-most).map((round) => ink(markOf(round)));
    const start = `${pad(fit(issue.id, width), width)} ${marks.join("")}${" ".repeat(most - marks.length)}`;
    return `${start} ${statusCell(issue, window.columns - width - most - 3)}`;
  });
  return [...lines, ink([fit(tally(issues), window.columns - 1), "bold"])];
}

function roundNumbers({ rounds, current }: IssueResult): number[] {
  return Array.from({ length: current?.round ?? rounds.at(-1)?.round ?? 1 }, (_, at) => at + 1);
}

const OUTCOMES: Record<NonNullable<RoundResult["outcome"]>, Mark> = {
  accepted: MARKS.pass,
  rejected: MARKS.fail,
  asked: ["?", "yellow"],
};
const markOf = ({ outcome }: RoundResult) => (outcome ? OUTCOMES[outcome] : PENDING);

function issueStatusOf(issue: IssueResult, activity: Activity): Mark {
  const { status, state, reason, current, merge, pull, branch, proof, waitsFor, verifies, question } = issue;
  if (state === "closed") return [`closed by ${issue.closed?.by}`, "dim"];
  if (question !== undefined) return [`asks: ${question}`, "yellow"];
  const doing = current && activity.get(current.nodeId);
  if (current && doing !== undefined) return [[STEPS[current.step], doing].filter(Boolean).join(" · "), "cyan"];
  if (waitsFor && current) return [`waits for ${listed(waitsFor)}`, "dim"];
  if (status !== "converged")
    return current ? [state, "dim"] : [`not ${verifies ? "verified" : "converged"}: ${reason}`, "red"];
  const strength = proof ? ` · ${proof}` : "";
  if (verifies) return [`verified${strength}`, "green"];
  if (pull?.sent) return [`converged${strength} · ${pull.url}`, "green"];
  if (pull?.problem) return [`converged on ${branch}, but not sent to the forge${strength}`, "yellow"];
  if (merge?.problem) return [`converged on ${branch}, but not merged${strength}`, "yellow"];
  return [(merge?.merged ? `converged, and merged into ${merge.into}` : `converged on ${branch}`) + strength, "green"];
}

/** `3 of 4 issues converged, 2 merged`. */
export function tally(issues: readonly IssueResult[]): string {
  const converged = issues.filter(({ status }) => status === "converged").length;
  if (issues[0]?.verifies) return converged > 0 ? "verified" : "not verified";
  if (issues.length === 0) return "no issue is open";
  const merged = issues.some(({ merge }) => merge)
    ? `, ${issues.filter(({ merge }) => merge?.merged).length} merged`
    : "";
  const earlier = issues.filter(({ provenIn }) => provenIn).length;
  const repeated = earlier > 0 ? ` (${earlier} proven earlier)` : "";
  return `${converged} of ${counted(issues.length, "issue")} converged${repeated}${merged}`;
}
