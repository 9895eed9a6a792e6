// A person can close an issue on the dashboard, or with `smithers close`. That is stored in one of its runs.
import { summariesOf } from "../converge/report/summary.ts";
import type { Tracked } from "./tracked.ts";

/** Copies it into the memo, so that a watcher with another store leaves the issue alone too. */
export async function noteClosing(tracked: Tracked): Promise<void> {
  const { runs } = tracked.pass;
  const { overview } = await runs.index();
  for (const run of tracked.entry.runs.filter((id) => overview(id))) {
    const [issue] = await summariesOf(runs, run);
    const { closed: noted, step = 0 } = tracked.memo ?? {};
    const at = Date.parse(issue?.closed?.at ?? "");
    if (at > (noted?.at ?? 0)) tracked.change({ closed: { run, at, step } });
    else if (noted?.run === run && !issue?.closed) tracked.change({ closed: { run, at: noted.at } });
  }
}
