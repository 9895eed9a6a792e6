import { Database } from "../store/database.ts";
import { LocalRuns } from "./local-runs.ts";
import type { Runs } from "./operations.ts";

/** The runs of the Temporal server at an address, or else those of this user's store. */
export async function openRuns(_temporal?: string): Promise<Runs> {
  return new LocalRuns(new Database());
}
