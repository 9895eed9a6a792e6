// What an issue and a day have spent, and what a run may therefore spend. No I/O.
import { type Memo, NOTHING, type Spend, type Work } from "./memo.ts";
import type { Limits, WatchOptions } from "./options.ts";

const MEASURES = ["costUsd", "tokens", "attempts"] as const;
type Measure = (typeof MEASURES)[number];

const FLAGS: Record<Measure, string> = { costUsd: "usd", tokens: "tokens", attempts: "attempts" };
/** A run with less than this would pause before it had done anything. */
const LEAST: Spend = { costUsd: 0.0001, tokens: 1, attempts: 1 };

const each = (value: (measure: Measure) => number): Spend => ({
  costUsd: value("costUsd"),
  tokens: value("tokens"),
  attempts: value("attempts"),
});
export const sum = (spends: readonly Spend[]): Spend => ({
  ...each((measure) => spends.reduce((n, one) => n + one[measure], 0)),
  ...(spends.some(({ partlyPriced }) => partlyPriced) && { partlyPriced: true }),
});
const less = (a: Partial<Spend>, b: Spend) => each((measure) => Math.max(0, (a[measure] ?? 0) - b[measure]));

/** In UTC, on which every machine agrees. */
export const dayOf = (now: number) => new Date(now).toISOString().slice(0, 10);

export const spentOn = ({ today }: Memo, now: number) => (today?.day === dayOf(now) ? today.spent : NOTHING);

/** What a run at work may still spend. */
export const reservedBy = ({ allowed, spent }: Work) => less(allowed, spent);

/** The memo, once its run is known to have spent this much in all. */
export function charged(memo: Memo, total: Spend, now: number): Memo {
  const { work } = memo;
  const more = { ...total, ...less(total, work?.spent ?? total) };
  const isSame = MEASURES.every((measure) => more[measure] === 0) && (work?.spent.partlyPriced || !total.partlyPriced);
  if (!work || isSame) return memo;
  const today = { day: dayOf(now), spent: sum([spentOn(memo, now), more]) };
  return { ...memo, work: { ...work, spent: sum([work.spent, more]) }, spent: sum([memo.spent, more]), today };
}

export interface Day {
  spent: Spend;
  /** By the runs of other issues. */
  reserved: Spend;
}

export type Allowance =
  /** The budget for its run, with what that has spent already. */
  | { kind: "granted"; allowed: Limits }
  | { kind: "spent"; reason: string }
  /** The rest of the day's budget is with runs that are at work. */
  | { kind: "reserved" };

type Budgets = Pick<WatchOptions, "perIssue" | "perDay" | "maxConcurrency">;

/** Each run gets at most its share of the day's budget at a time, so that together they cannot pass it. */
export function allowanceOf(memo: Memo, day: Day, { perIssue, perDay, maxConcurrency }: Budgets): Allowance {
  const left = (limits: Limits, used: Spend) => each((measure) => (limits[measure] ?? Infinity) - used[measure]);
  const lacking = (room: Spend) => MEASURES.find((measure) => room[measure] < LEAST[measure]);
  const [ofIssue, ofDay] = [left(perIssue, memo.spent), left(perDay, day.spent)];
  const free = left(perDay, sum([day.spent, day.reserved]));

  const issueLacks = lacking(ofIssue);
  if (issueLacks) {
    const next = `Put the label on again for a new one, or raise --budget-${FLAGS[issueLacks]}.`;
    return { kind: "spent", reason: `The issue's budget of ${amountOf(perIssue, issueLacks)} is spent. ${next}` };
  }
  const dayLacks = lacking(ofDay);
  if (dayLacks) {
    const next = `The work goes on at midnight UTC, or with a higher --daily-${FLAGS[dayLacks]}.`;
    return { kind: "spent", reason: `The day's budget of ${amountOf(perDay, dayLacks)} is spent. ${next}` };
  }
  if (lacking(free)) return { kind: "reserved" };
  const share = (measure: Measure) => Math.ceil((perDay[measure] ?? Infinity) / maxConcurrency);
  const more = each((measure) => Math.min(ofIssue[measure], free[measure], share(measure)));
  const { tokens, partlyPriced: _, ...allowed } = sum([memo.work?.spent ?? NOTHING, more]);
  return { kind: "granted", allowed: Number.isFinite(tokens) ? { ...allowed, tokens } : allowed };
}

/** Whether a text is the reason of an allowance that is spent. */
export const saysSpent = (text: string) => /^The (issue|day)'s budget of /.test(text);

function amountOf(limits: Limits, measure: Measure): string {
  if (measure === "costUsd") return `$${limits.costUsd}`;
  return `${limits[measure]} ${measure === "tokens" ? "tokens" : "calls to agents"}`;
}
