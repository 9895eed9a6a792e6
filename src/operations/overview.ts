import { z } from "zod";
import { isoTime } from "../records/runs.ts";
import { parseDuration } from "../system/duration.ts";
import { invalidInput } from "../system/errors.ts";
import { operation, wholeNumber } from "./operation.ts";
import { lastVisit, noteLook } from "./overview/looks.ts";
import { readOverview } from "./overview/read-overview.ts";
import { SECTIONS } from "./overview/wording.ts";

const since = z
  .string()
  .optional()
  .describe("A span such as 12h or 7d, or an ISO 8601 date or time. Default: when the user last looked");

export const overview = operation(
  "Says how all issues and runs stand: what needs the user, what is ready to merge, what was merged since they last " +
    "looked, what is at work and what is queued, with proofs, pull requests and costs. Start here.",
  { since },
  ({ runs }, { since }) => readOverview(runs, since === undefined ? lastVisit() : momentOf(since)),
);

/** A thousand rows would fill an agent's context. */
export const briefOverview = operation(
  overview.description,
  { since, limit: wholeNumber.default(25).describe("The most rows of each section. `counts` has their full numbers") },
  async (context, { since, limit }) => {
    const whole = await overview.run(context, { since });
    const counts = Object.fromEntries(SECTIONS.map(([name]) => [name, whole[name].length]));
    for (const [name] of SECTIONS) whole[name].splice(limit);
    return { counts, ...whole };
  },
);

export const markLooked = operation("Notes that the user has just looked at the overview.", {}, async () => {
  await noteLook();
  return { since: isoTime(lastVisit()) };
});

function momentOf(given: string): number {
  const span = parseDuration(given);
  if (span !== undefined) return Math.max(0, Date.now() - span);
  const [, day, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d\S*))?$/.exec(given.trim().toUpperCase()) ?? [];
  const moment = Date.parse(`${day}T${time}`);
  // `Date` would take February 30 for a day in March.
  if (day && !Number.isNaN(moment) && new Date(day).toISOString().startsWith(day)) return moment;
  throw invalidInput("Give since as a span such as 12h or 7d, or as a time such as 2026-03-01 or 2026-03-01T18:00.");
}
