import type { OverviewRow } from "../../operations/overview/types.ts";
import { issueUrl, runUrl } from "../data/location.ts";

/** The page that tells the rest. A watched issue that has had no run here has only its page on the forge. */
export function rowUrl({ runId, issue }: OverviewRow): string | undefined {
  if (runId === undefined) return undefined;
  return issue === undefined ? runUrl(runId) : issueUrl(runId, issue);
}
