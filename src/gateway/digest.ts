// The overview as one notice, each day at a set time by this machine's clock.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readOverview } from "../operations/overview/read-overview.ts";
import type { Overview, OverviewRow } from "../operations/overview/types.ts";
import {
  CAUSES,
  describeCost,
  headlineOf,
  repositoryName,
  SECTIONS,
  talliesOf,
} from "../operations/overview/wording.ts";
import { isoTime } from "../records/runs.ts";
import type { Runs } from "../runs/runs.ts";
import { startOf } from "../system/clip.ts";
import { homeFolder } from "../system/home.ts";
import { replaceFile } from "../system/replace-file.ts";
import type { Digest } from "./notices.ts";

export interface TimeOfDay {
  hour: number;
  minute: number;
}

const DAY_MS = 86_400_000;
const MOST = { rows: 5, title: 100, reason: 140 };

/** The last time, up to `now`, that the clock showed this. On the day that it skips it, that is an hour later. */
export function lastDue({ hour, minute }: TimeOfDay, now: number): number {
  const today = new Date(now);
  const on = (days: number) => new Date(today.getFullYear(), today.getMonth(), today.getDate() + days, hour, minute);
  return +on(0) <= now ? +on(0) : +on(-1);
}

export class DailyDigest {
  readonly #file = join(homeFolder(), "digest-sent");
  /** Missing before the first. */
  #sentAt = existsSync(this.#file) ? Date.parse(readFileSync(this.#file, "utf8")) || undefined : undefined;

  constructor(
    private readonly runs: Runs,
    private readonly time: TimeOfDay,
    /** Since when there has been somewhere to send it. No digest is due for a time before that. */
    private readonly since: number,
  ) {}

  /** The digest that is due, if one is and has anything to say. It is on record before it is sent, so never goes twice. */
  async take(now = Date.now()): Promise<Digest | undefined> {
    if (lastDue(this.time, now) <= Math.max(this.since, this.#sentAt ?? 0)) return undefined;
    const overview = await readOverview(this.runs, this.#sentAt ?? now - DAY_MS);
    replaceFile(this.#file, isoTime(now), 0o600);
    this.#sentAt = now;
    const isQuiet = overview.notices.length === 0 && SECTIONS.every(([name]) => overview[name].length === 0);
    return isQuiet ? undefined : { event: "digest", text: digestText(overview), at: isoTime(now) };
  }
}

function digestText(overview: Overview): string {
  const tallies = talliesOf(overview).join(", ");
  const head = [`${headlineOf(overview)}${tallies && `; ${tallies}`}.`, ...overview.notices.map((each) => cut(each))];
  const sections = SECTIONS.filter(([name]) => name !== "queued" && overview[name].length > 0).map(([name, title]) => {
    const left = overview[name].length - MOST.rows;
    return [title, ...overview[name].slice(0, MOST.rows).map(lineOf), ...(left > 0 ? [`- and ${left} more`] : [])];
  });
  return [head, ...sections].map((lines) => lines.map(asText).join("\n")).join("\n\n");
}

function lineOf({ cause, title, repository, proof, pull, cost, reason }: OverviewRow): string {
  const facts = [repositoryName(repository), proof, pull?.url, describeCost(cost)].filter(Boolean).join(", ");
  const { section, label } = CAUSES[cause];
  return `- ${cut(title, MOST.title)} (${facts})${section === "needsYou" ? `. ${label}: ${cut(reason)}` : ""}`;
}

const cut = (text: string, most = MOST.reason) => (text.length > most ? `${startOf(text, most)}…` : text);

/** One line, in which a chat finds no `<!channel>`, `@everyone` or `[link](…)` of an agent's or an outsider's. */
function asText(line: string): string {
  return line
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .replace(/<(?=\S)/g, "‹")
    .replace(/@(?=\w)|\](?=\()/g, "$&\u200b");
}
