// What a pull request says, for `converge --pr` and `watch` alike.
import type { Forge, PullText } from "../../forge/forge.ts";
import { withoutPlaces } from "../../forge/text/places.ts";
import { bodyOf, titleOf } from "../../forge/text/posted.ts";
import { describeAgent } from "../../records/runs.ts";
import { counted } from "../../system/wording.ts";
import { code, costOf, evidenceOn, shownRoundOf, text } from "../report/report.ts";
import type { IssueResult, RoundResult } from "../report/result.ts";
import { Repository } from "../repository.ts";
import { filled, readTemplate } from "./template.ts";

const MOST = { files: 30, messageLines: 40, commits: 10, previewed: 60_000 };
const VERBS = { add: "added", update: "changed", delete: "deleted" };

/** `after` has the addresses of the pull requests whose changes this one builds on. */
export async function pullText(
  { longestText }: Pick<Forge, "longestText">,
  repository: Repository,
  issue: IssueResult,
  after: readonly string[] = [],
): Promise<PullText> {
  const { title, base, source } = issue;
  const round = shownRoundOf(issue);
  const commit = issue.commit ?? base;
  const template = await readTemplate(repository, base);
  const change = [
    after.length > 0 && `It builds on ${after.join(" and ")}, and is to be merged afterwards.`,
    await messagesOf(repository, base, commit, title),
    filesOf(round),
  ];
  const ending = `The commit that was proven is ${commit}. ${creditsOf(issue, round)} ${costOf(issue)}`.trim();
  const room = longestText - filled(template, joined(change), ending).length;
  const evidence = shared(evidenceOn(issue), room);
  const body = filled(template, joined(change), joined([...evidence, ending]));
  return { title, body: withoutPlaces(body, repository.root), closes: source?.number };
}

/** As a forge would be sent it. */
export async function previewPull(dir: string, issue: IssueResult): Promise<Pick<PullText, "title" | "body">> {
  const repository = await Repository.open(dir, { key: "preview" });
  const text = await pullText({ longestText: MOST.previewed }, repository, issue);
  return { title: titleOf(text.title), body: bodyOf(text.body, text.closes) };
}

const joined = (parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n\n");

/** They are the worker's own account, so they stand apart as a quotation. */
async function messagesOf(repository: Repository, base: string, commit: string, title: string): Promise<string> {
  const log = ["log", "--reverse", "--no-merges", "--no-show-signature", "--format=%B", `-${MOST.commits}`];
  const said = await repository.git([...log, `${base}..${commit}`]);
  const lines = said.trim().split("\n");
  if (lines.length === 1 && lines[0]?.replaceAll("\u200B", "") === title) return "";
  const quoted = lines.slice(0, MOST.messageLines).map((line) => `> ${text(line).replace(/^#/, "\\#")}`.trim());
  return [...quoted, ...(lines.length > MOST.messageLines ? ["> …"] : [])].join("\n");
}

function filesOf(round?: RoundResult): string {
  const { filesChanged = [], automation = [] } = round?.evidence.supervisor ?? {};
  const isAutomation = (path: string) => Number(automation.includes(path));
  const files = filesChanged.toSorted((a, b) => isAutomation(b.path) - isAutomation(a.path));
  const lines = files.slice(0, MOST.files).map(({ path, kind }) => {
    const warning = isAutomation(path) ? ". **It configures CI or Smithers, so read it yourself.**" : "";
    return `- ${code(path)}: ${VERBS[kind]}${warning}`;
  });
  const more = files.length - lines.length;
  return [...lines, ...(more > 0 ? [`- and ${counted(more, "more file")}`] : [])].join("\n");
}

function creditsOf({ rounds }: IssueResult, round?: RoundResult): string {
  const worker = round && round.worker.engine !== "none" && `Written by ${text(describeAgent(round.worker))}.`;
  const reviewer = rounds.findLast((each) => each.reviewer)?.reviewer;
  return [worker, reviewer && `Reviewed by ${text(describeAgent(reviewer))}.`].filter(Boolean).join(" ");
}

/** The longest parts lose their last lines until all fit, so that a long table cannot push out a short warning. */
function shared(parts: string[], room: number): string[] {
  const lengths = parts.map(({ length }) => length + "\n\n".length).sort((a, b) => a - b);
  let share = Number.POSITIVE_INFINITY;
  for (const [at, length] of lengths.entries()) {
    share = room / (lengths.length - at);
    if (length > share) break;
    room -= length;
  }
  return parts.map((part) => {
    if (part.length + "\n\n".length <= share) return part;
    const note = (count: number) => `\n\n${counted(count, "more line")} did not fit.`;
    const kept = part.slice(0, Math.max(0, part.lastIndexOf("\n", share - note(part.length).length - 2)));
    return kept + note(part.split("\n").length - kept.split("\n").length);
  });
}
