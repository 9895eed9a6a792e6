// The overview's sections and words, which the page, the terminal and the digest share.
import { counted } from "../../system/wording.ts";
import type { Cause, Cost, Overview, Section } from "./types.ts";

/** In the order in which they are shown. */
export const SECTIONS: readonly (readonly [Section, title: string])[] = [
  ["needsYou", "Needs you"],
  ["ready", "Ready to merge"],
  ["merged", "Merged"],
  ["working", "At work"],
  ["queued", "Queued"],
  ["ended", "Ended"],
];

/** These sections hold only what came after `since`. */
export const isNews = (section: Section) => section === "merged" || section === "ended";

/** Within a section, rows are in this order. */
export const CAUSES: Record<Cause, { section: Section; label: string }> = {
  question: { section: "needsYou", label: "Question" },
  approval: { section: "needsYou", label: "Approval" },
  budget: { section: "needsYou", label: "Budget spent" },
  paused: { section: "needsYou", label: "Paused" },
  "no-owner": { section: "needsYou", label: "No owner" },
  "not-merged": { section: "needsYou", label: "Not merged" },
  failed: { section: "needsYou", label: "Failed" },
  ready: { section: "ready", label: "Ready" },
  merged: { section: "merged", label: "Merged" },
  working: { section: "working", label: "Working" },
  waiting: { section: "working", label: "Waiting" },
  queued: { section: "queued", label: "Queued" },
  finished: { section: "ended", label: "Finished" },
  gone: { section: "ended", label: "Branch deleted" },
  closed: { section: "ended", label: "Closed" },
};

export function headlineOf({ needsYou, ready }: Overview): string {
  if (needsYou.length > 0) return `${counted(needsYou.length, "thing")} ${needsYou.length > 1 ? "need" : "needs"} you`;
  if (ready.length === 0) return "Nothing needs you";
  return `${counted(ready.length, "change")} ${ready.length > 1 ? "are" : "is"} ready to merge`;
}

/** What the headline leaves out: `3 merged`, `2 at work`, `at least $4.10`. */
export function talliesOf(overview: Overview): string[] {
  const rest = SECTIONS.slice(overview.needsYou.length > 0 ? 1 : 2).filter(([name]) => overview[name].length > 0);
  const tallies = rest.map(([name, title]) => `${overview[name].length} ${title.toLowerCase()}`);
  const cost = describeCost(overview.cost);
  return cost ? [...tallies, cost] : tallies;
}

/** Empty if nothing was spent. */
export function describeCost({ usd, atLeast }: Cost): string {
  if (usd === 0) return atLeast ? "cost unknown" : "";
  return `${atLeast ? "at least " : ""}$${usd.toFixed(usd < 0.01 ? 4 : 2)}`;
}

/** The last part of a folder, or all of an address but its host. */
export function repositoryName(repository: string): string {
  const [, onForge] = /^https?:\/\/[^/]+\/(.+)/.exec(repository) ?? [];
  return onForge ?? repository.split("/").findLast(Boolean) ?? repository;
}
