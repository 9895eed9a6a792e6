// A result as Markdown.

import { describeAgent } from "../../records/runs.ts";
import { wellFormed } from "../../system/clip.ts";
import { counted, listed } from "../../system/wording.ts";
import { backticks } from "../../workflow/prompt.ts";
import { fenced } from "../feedback.ts";
import { RULES } from "../requirements.ts";
import type { Finding } from "../review/contract.ts";
import type { GivenFeedback } from "./feedback.ts";
import type { IssueResult, RoundResult, SupervisorEvidence, Verdict } from "./result.ts";
import { describeProbes, describeUntested } from "./untested.ts";
import { describeWithheld, lastWithheldOf } from "./withheld.ts";

const LONGEST_CELL = 400;
const MOST_UNTESTED = 20;
const WORDS = { pass: "passed", fail: "**failed**", "not-judged": "not judged" };

const ENDINGS = { accepted: "accepted", rejected: "rejected", asked: "asked a question" };

export function reportOn(issues: readonly IssueResult[]): string {
  return issues.map(reportOnIssue).join("\n\n") || "No issue is open.";
}

function reportOnIssue(issue: IssueResult): string {
  const { title, rounds } = issue;
  const shown = shownRoundOf(issue);
  // A backlog's old issues must not bury those of this run.
  if (issue.provenIn && issue.merge?.merged) {
    const merged = `Merged into ${code(issue.merge.into)} (commit ${code(issue.commit?.slice(0, 12) ?? "")}).`;
    return `## ${text(title)}\n\n**Converged** in the earlier run ${code(issue.provenIn)}. ${merged}`;
  }
  return [
    `## ${text(title)}`,
    issue.verifies ? verificationOf(issue) : statusOf(issue, shown),
    issue.question !== undefined && fenced(issue.question),
    ...evidenceOn(issue),
    issue.verifies
      ? shown?.reviewer && `Reviewed by ${text(describeAgent(shown.reviewer))}.`
      : rounds.map(lineOf).join("\n"),
    candidatesTable(issue),
    issue.feedback?.map((each) => feedbackLine(each, issue)).join("\n"),
    (!issue.verifies || shown?.reviewer) && costOf(issue),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function shownRoundOf({ rounds, bestRound }: IssueResult): RoundResult | undefined {
  return (
    rounds.find(({ round }) => round === bestRound) ?? rounds.findLast(({ outcome }) => outcome && outcome !== "asked")
  );
}

/** In blocks. A pull request has them too. */
export function evidenceOn(issue: IssueResult): string[] {
  const shown = shownRoundOf(issue);
  const notes = shown?.findings.filter(({ status }) => status === "open") ?? [];
  const noteOf = ({ id, severity, title, path }: Finding) =>
    `- Finding ${id} (${severity}): ${text(title)}${path ? `, in ${code(path)}` : ""}`;
  return [
    proofOf(issue, shown),
    shown && tableOf(shown),
    guardedEditsIn(shown),
    flagsIn(shown?.evidence.supervisor),
    droppedIn(issue),
    withheldIn(issue),
    untestedIn(shown),
    notes.map(noteOf).join("\n"),
  ].flatMap((block) => block || []);
}

function guardedEditsIn({ guardedEdits = [] }: Partial<RoundResult> = {}): string | undefined {
  const lines = guardedEdits.map(({ path, reason, ruling }) => {
    const ruled = ruling && ` The reviewer ${ruling.approved ? "approved" : "refused"} it: ${text(ruling.reason)}`;
    return `- ${code(path)}: ${text(reason)}${ruled ?? ""}`;
  });
  return lines.length > 0 ? `Guarded edits, which could weaken the tests:\n\n${lines.join("\n")}` : undefined;
}

function verificationOf({ status, reason, base, commit }: IssueResult): string {
  const range = code(`${base.slice(0, 12)}..${commit?.slice(0, 12)}`);
  return status === "converged" ? `**Verified:** ${range}.` : `**Not verified:** ${range}. ${text(reason, 2_000)}`;
}

function statusOf(issue: IssueResult, shown?: RoundResult): string {
  const { status, reason, branch, merge, pull, rounds, provenIn, closed } = issue;
  const place = branch && shown && `${code(branch)} (tree ${code(shown.tree.slice(0, 12))})`;
  if (closed) {
    const note = closed.note ? ` "${text(closed.note)}"` : "";
    return `**Closed** by ${text(closed.by)}${onDate(closed.at)}.${note}${place ? ` Its change stays on ${place}.` : ""}`;
  }
  if (status !== "converged")
    return `**Not converged.** ${text(reason, 2_000)}${place ? ` The best attempt is on ${place}.` : ""}`;
  const count = counted(rounds.filter(({ kind }) => kind === "work").length, "round");
  const converged = `**Converged** in ${provenIn ? `the earlier run ${code(provenIn)}` : count}${place ? `, on ${place}` : ""}.`;
  if (pull?.sent) return `${converged} Pull request${pull.state === "open" ? "" : `, ${pull.state}`}: ${pull.url}`;
  if (pull) return `${converged} **Not sent to the forge.** ${text(pull.problem ?? "", 2_000)}`.trim();
  if (!merge) return converged;
  const by = merge.by ? ` by ${text(merge.by)}${onDate(merge.at)}` : "";
  if (merge.merged) return `${converged} Merged into ${code(merge.into)}${by}.`;
  return `${converged} **Not merged.** ${text(merge.problem ?? "", 2_000)}`;
}

function proofOf({ proof, rounds }: IssueResult, shown?: RoundResult): string {
  const { strength } = rounds.findLast(({ evidence }) => evidence.supervisor?.strength)?.evidence.supervisor ?? {};
  const runs = rounds.flatMap(({ evidence }) => evidence.supervisor?.checks ?? []);
  const flaky = runs.flatMap(({ flaky, command }) => (flaky?.length === 0 ? command : (flaky ?? [])));
  const known = shown?.evidence.supervisor?.checks.flatMap(({ knownFailures = [] }) => knownFailures) ?? [];
  const names = (all: string[]) => listed([...new Set(all)].map(code), 20);
  return [
    proof && `Proof: **${proof}**. ${text(strength?.reason ?? "")}`,
    flaky.length > 0 && `Flaky, having both failed and passed on one commit: ${names(flaky)}.`,
    known.length > 0 && `Still failing, as on the base: ${names(known)}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function flagsIn({ flags }: Partial<SupervisorEvidence> = {}): string | undefined {
  const lines = flags?.map((flag) => `- ${code(`${flag.path}:${flag.line}`)}: ${text(flag.reason)} ${code(flag.text)}`);
  return lines && `**Lines to look at**\n\n${lines.join("\n")}`;
}

function droppedIn({ rounds }: IssueResult): string | undefined {
  const paths = [...new Set(rounds.flatMap(({ dropped = [] }) => dropped))];
  if (paths.length === 0) return undefined;
  const why = "They are inside a submodule or another repository, or would have lost their encryption.";
  return `**Not in the change:** the worker's edits to ${listed(paths.map(code), 20)}. ${why} Make them yourself if they are needed.`;
}

function withheldIn(issue: IssueResult): string | undefined {
  const withheld = lastWithheldOf(issue);
  if (!withheld) return undefined;
  const lines = describeWithheld(withheld, code, text).map((line) => `- ${line}`);
  const command = code(`smithers revise RUN WHY --issue ${issue.id} --drop-test PATH`);
  const next = withheld.tests.some(({ status }) => status === "failed")
    ? [`To drop a test that is wrong: ${command}`]
    : [];
  return ["**Withheld tests**", lines.join("\n"), ...next].join("\n\n");
}

function untestedIn(round: RoundResult | undefined): string {
  const { untested = [], probes } = round?.evidence.supervisor ?? {};
  const lines = untested.slice(0, MOST_UNTESTED).map((part) => `- ${describeUntested(part, code)}`);
  if (untested.length > MOST_UNTESTED) lines.push(`- and ${untested.length - MOST_UNTESTED} more`);
  const found = untested.length > 0 ? ["**What no test needs**", lines.join("\n")] : [];
  return [...found, describeProbes({ untested, probes }, code)].join("\n\n");
}

function candidatesTable({ candidates = [], winner }: IssueResult): string {
  if (!candidates.some(({ outcome }) => outcome)) return "";
  const rows = candidates
    .toSorted((a, b) => (a.rank ?? candidates.length + 1) - (b.rank ?? candidates.length + 1))
    .map(({ candidate, worker, commit, outcome = "open", reason = "" }) => [
      `${candidate}`,
      worker ? text(describeAgent(worker)) : "",
      commit ? code(commit.slice(0, 12)) : "",
      `${candidate === winner ? "**won**" : outcome}. ${text(reason)}`,
    ]);
  return table(["Candidate", "Worker", "Commit", "Outcome"], rows);
}

function table(headings: string[], rows: string[][]): string {
  const lines = [headings, headings.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`).join("\n");
}

function tableOf(round: RoundResult): string {
  const rows = round.verdicts.map((verdict) => [
    verdict.kind === "check" ? code(verdict.text) : text(verdict.text),
    WORDS[verdict.verdict],
    evidenceFor(verdict, round),
  ]);
  return table(["Constraint", "Verdict", "Evidence"], rows);
}

function evidenceFor(
  { constraint, kind, verdict, reason, citations = [], text: name }: Verdict,
  { evidence }: RoundResult,
): string {
  if (verdict === "not-judged") return "";
  const { checks = [], newTests } = evidence.supervisor ?? {};
  const run = checks.find(({ id }) => id === constraint);
  if (kind === "check" && run) {
    const before = run.onBase && ` On the base it ${text(run.onBase.ending)}.`;
    return `It ${text(reason.slice(name.length + "`` ".length))}${before ?? ""}`;
  }
  const cited = citations.filter(({ verified }) => verified).slice(0, 2);
  const tests = constraint === RULES.testTampering.id && newTests && text(describeNewTests(newTests));
  return [text(reason), ...cited.map(({ source, quote }) => `${text(source)}: ${code(quote)}`), tests]
    .filter(Boolean)
    .join(" ");
}

/** It says that tests pass only if they were seen to run. */
export function describeNewTests(newTests: NonNullable<SupervisorEvidence["newTests"]>): string {
  const { files, failWithoutChange, ran } = newTests;
  const tests = `tests in ${listed(files)}`;
  if (failWithoutChange) return `The ${tests} fail without the change.`;
  if (ran === false) return `No check was seen to run the ${tests}.`;
  if (failWithoutChange === undefined) return `It cannot be told whether the ${tests} fail without the change.`;
  return ran ? `The ${tests} also pass without the change.` : `No check fails with only the ${tests} changed.`;
}

function lineOf(result: RoundResult): string {
  const { round, kind, worker, reviewer, outcome, verdicts, stall, conflicts, batchOf = 1 } = result;
  const others = batchOf > 1 ? `, with ${counted(batchOf - 1, "other change")}` : "";
  const unworked = round === 1 ? "As it was given" : `On the merged tree${others}`;
  const who = kind === "merge" ? unworked : text(describeAgent(worker));
  const failed = verdicts.filter(({ verdict }) => verdict === "fail");
  const why = listed(failed.map((each) => (each.kind === "check" ? code(each.text) : `"${text(each.text, 80)}"`)));
  return [
    `${round}. ${who}: ${outcome ? ENDINGS[outcome] : "not finished"}${outcome === "rejected" ? ` on ${why}` : ""}.`,
    reviewer && `Reviewed by ${text(describeAgent(reviewer))}.`,
    stall && `${stall}.`,
    conflicts && `It then conflicted in ${listed(conflicts.map(code))}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const onDate = (at?: string) => (at ? ` on ${at.slice(0, 16).replace("T", " ")} UTC` : "");

function feedbackLine(said: GivenFeedback, issue: IssueResult): string {
  const { by = "A person", at, question } = said;
  const verb = question === undefined ? "said" : `answered "${text(question, 200)}"`;
  const comments = said.comments?.map((each) => `on ${code(`${each.path}:${each.line}`)}, "${text(each.text)}"`) ?? [];
  const words = [...(said.text ? [`"${text(said.text)}"`] : []), ...comments].join("; ");
  return `- ${text(by)} ${verb}${onDate(at)}: ${words} ${fateOf(said, issue)}`;
}

function fateOf({ round }: GivenFeedback, { status, rounds, merge }: IssueResult): string {
  if (round === undefined)
    return merge?.merged ? "**It came too late for the merge.**" : "No round has taken it up yet.";
  const before = rounds.findLast((each) => each.round < round && each.outcome === "accepted");
  const isUnchanged = status === "converged" && before?.tree === rounds.at(-1)?.tree;
  return isUnchanged ? "**No file has changed since.**" : `Round ${round} took it up.`;
}

export function costOf({
  usage: { inputTokens, outputTokens, costUsd },
  partlyPriced,
  provenIn,
  waitsFor,
}: IssueResult): string {
  if (provenIn || waitsFor) return "";
  if (inputTokens === undefined && outputTokens === undefined && costUsd === undefined) return "Cost: not reported.";
  const dollars =
    costUsd === undefined
      ? "no price reported"
      : `${partlyPriced ? "at least " : ""}$${costUsd.toFixed(costUsd > 0 && costUsd < 0.01 ? 4 : 2)}`;
  return `Cost: ${counted((inputTokens ?? 0) + (outputTokens ?? 0), "token")}, ${dollars}.`;
}

function oneLine(given: string, longest: number): string {
  const line = given.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > longest ? `${wellFormed(line.slice(0, longest))}…` : line;
}

/** What agents and checks wrote must not become a link, an image, a mention or HTML. Code spans are inert, and stay. */
export function text(given: string, longest = LONGEST_CELL): string {
  return oneLine(given, longest).replace(/(?<!`)`[^`]+`(?!`)|[\\`*<[\]]|(?<!\w)@(?=\w)/g, (found) => {
    return found.length > 1 ? found : found === "@" ? "@\u200b" : `\\${found}`;
  });
}

export function code(given: string): string {
  const line = oneLine(given, 200);
  const ticks = backticks(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}
