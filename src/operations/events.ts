import { z } from "zod";
import { taskOf } from "../records/events.ts";
import { hasEnded } from "../records/runs.ts";
import type { Runs } from "../runs/runs.ts";
import type { EventPage } from "./api-types.ts";
import { operation, runId, wholeNumber } from "./operation.ts";

/** In characters of JSON. A page holds at least one event. */
const LARGEST_PAGE = 1024 * 1024;
/** An agent reads it into its context, and its client refuses a tool's answer that is much longer. */
const LARGEST_BRIEF_PAGE = 32 * 1024;

export const eventQuery = z.strictObject({
  runId,
  after: wholeNumber.default(0).describe("Only events with a higher seq. Give the last page's `next`"),
  nodeId: z.string().optional().describe("Only this task's events"),
  iteration: wholeNumber.optional().describe("Only those from this iteration of the loop around it"),
  limit: wholeNumber.min(1).max(10_000).default(500),
});

/** `ended`: the run had ended before this was read, so only a retry could add to the last page. */
export async function pageOfEvents(runs: Runs, query: z.output<typeof eventQuery>, largest = LARGEST_PAGE) {
  const { after, nodeId, iteration, limit } = query;
  const { runId: id, status, lastEvent: last } = await runs.extent(query.runId);
  const ended = hasEnded(status);
  const mentioning = nodeId === undefined ? undefined : [`"nodeId":${JSON.stringify(nodeId)}`];
  const page: EventPage = { events: [], next: after, more: false };
  let size = 0;
  for await (const event of runs.events(id, { after, mentioning })) {
    if (page.events.length === limit || size > largest) return { page: { ...page, more: true }, ended };
    page.next = event.seq;
    const task = taskOf(event);
    if (nodeId !== undefined && task?.nodeId !== nodeId) continue;
    if (iteration !== undefined && task?.iteration !== iteration) continue;
    page.events.push(event);
    size += JSON.stringify(event).length;
  }
  // What was passed over need not be searched again.
  return { page: { ...page, next: Math.max(page.next, last) }, ended };
}

const eventsUpTo = (largest: number) =>
  operation(
    "Gives a page of a run's events, oldest first: changes of state, and what its agents said and did.",
    eventQuery.shape,
    async ({ runs }, query) => (await pageOfEvents(runs, query, largest)).page,
  );

export const listEvents = eventsUpTo(LARGEST_PAGE);
export const listFewEvents = eventsUpTo(LARGEST_BRIEF_PAGE);
