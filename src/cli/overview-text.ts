// The overview, for a terminal.
import type { Overview, OverviewRow, Section } from "../operations/overview/types.ts";
import {
  CAUSES,
  describeCost,
  headlineOf,
  isNews,
  repositoryName,
  SECTIONS,
  talliesOf,
} from "../operations/overview/wording.ts";
import { startOf } from "../system/clip.ts";
import { formatMoment, withLocalTimes } from "../system/duration.ts";
import { ownCommand } from "../system/own-command.ts";
import { paragraph } from "./run-text.ts";
import { table } from "./table.ts";
import { type Colour, oneLine, paint } from "./text.ts";

const MOST = { rows: 20, characters: 300 };
const COLOURS: Partial<Record<Section, Colour>> = { needsYou: "yellow", ready: "green", working: "cyan" };

export function describeOverview(overview: Overview, { all, temporal }: { all?: boolean; temporal?: string }): string {
  if (overview.isEmpty) return `Nothing has run yet. Start with: ${ownCommand(temporal, "converge", "what to change")}`;
  const since = `since ${formatMoment(Date.parse(overview.since))}`;
  const head = [
    paint("bold", headlineOf(overview)),
    paragraph(talliesOf(overview).join(", ") || `Nothing has ended ${since}.`),
    ...overview.notices.map((notice) => paint("yellow", paragraph(oneLine(notice)))),
  ];
  const sections = SECTIONS.flatMap(([name, title]) => {
    const rows = overview[name];
    if (rows.length === 0) return [];
    const shown = all ? rows : rows.slice(0, MOST.rows);
    const body = name === "needsYou" ? shown.map((row) => entryOf(row, temporal)) : [tableOf(shown)];
    const left = rows.length - shown.length;
    const more = left > 0 ? [`${left} more: ${ownCommand(temporal, "status", "--all")}`] : [];
    return [
      [
        paint(COLOURS[name] ?? "bold", `${title}${isNews(name) ? ` ${since}` : ""}: ${rows.length}`),
        ...body,
        ...more,
      ].join("\n"),
    ];
  });
  return [head.join("\n"), ...sections].join("\n\n");
}

function tableOf(rows: OverviewRow[]): string {
  const cells = rows.map(({ title, repository, runId, proof, pull, cost, reason, branch }) => {
    const note = startOf(withLocalTimes(reason), MOST.characters) || branch;
    return [title, repositoryName(repository), runId, proof, pull && `#${pull.number}`, describeCost(cost), note];
  });
  return table(["WHAT", "WHERE", "RUN", "PROOF", "PR", "COST", "NOTE"], cells, ["WHERE", "PR"]);
}

function entryOf(row: OverviewRow, temporal?: string): string {
  const { cause, title, repository, proof, pull, cost, reason } = row;
  const facts = [repositoryName(repository), proof, pull?.url, describeCost(cost)].filter(Boolean).join(", ");
  const said = oneLine(reason);
  const cut = said.length > MOST.characters ? `${startOf(said, MOST.characters)}…` : said;
  const heading = `${CAUSES[cause].label}: ${paint("bold", oneLine(title))} ${paint("dim", `(${oneLine(facts)})`)}`;
  const steps = nextSteps(row, temporal).map((step) => `  ${paint("dim", oneLine(step))}`);
  return [heading, paragraph(cut, "  "), ...steps].join("\n");
}

function nextSteps({ cause, runId, issue, source, actions, requests, run }: OverviewRow, temporal?: string): string[] {
  if (requests) return requests.map(({ unblocker }) => unblocker);
  if (runId === undefined) return source ? [source.url] : [];
  const which = issue === undefined ? [] : ["--issue", issue];
  const commands = {
    retry: ownCommand(temporal, "retry-task", runId, ...which),
    // A spent budget has to be raised, and `why` says which.
    resume: cause === "budget" ? ownCommand(temporal, "why", runId) : ownCommand(temporal, "up", "--resume", runId),
    close: ownCommand(temporal, "close", runId, ...(run || issue === undefined ? ["--whole-run"] : which)),
  };
  const answer = cause === "question" ? [ownCommand(temporal, "revise", runId, "your answer", ...which)] : [];
  const read = cause === "not-merged" ? [ownCommand(temporal, "diff", runId, ...which)] : [];
  return [...answer, ...read, ...actions.map((action) => commands[action]), ...(source ? [source.url] : [])];
}
