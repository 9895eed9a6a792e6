// Has the user's uncommitted work saved before a run's first agent starts, and says afterwards if any of it is gone.

import { isOurs } from "../git/worktree-records.ts";
import type { RunRecord } from "../records/runs.ts";
import { numbersOf, type Snapshot, type SnapshotOwner } from "../snapshots/series.ts";
import { bareTag } from "../system/processes.ts";
import type { Planner } from "./planner.ts";
import type { RunContext } from "./run-context.ts";

interface Saving {
  snapshot: Promise<Snapshot | undefined>;
  isDone?: boolean;
}

/** By folder. A planner lasts from a start or a resume until the run is let go, here and on a Temporal worker. */
const savings = new WeakMap<Planner, Map<string, Saving>>();

export const snapshotOwnerOf = ({ id, tag }: Pick<RunRecord, "id" | "tag">): SnapshotOwner => ({
  id,
  key: `run-${bareTag(tag)}`,
});

/** Undefined if there is nothing to wait for. An agent that is not confined reaches the checkout from a worktree too. */
export function saveUserWork(context: RunContext, rootDir: string): Promise<void> | undefined {
  const known = savings.get(context.planner) ?? new Map<string, Saving>();
  savings.set(context.planner, known);
  const dirs = [...new Set([context.run.origin.cwd, rootDir])].filter((dir) => !known.get(dir)?.isDone);
  if (dirs.length === 0) return undefined;
  async function save(dir: string) {
    // A worktree that was made for the run holds no work of the user's.
    if (dir !== context.run.origin.cwd && isOurs(dir)) return undefined;
    const { takeSnapshot } = await import("../snapshots/take.ts");
    return takeSnapshot(snapshotOwnerOf(context.run), dir, (text) => context.notify(text));
  }
  return (async () => {
    for (const dir of dirs) {
      const saving = known.get(dir) ?? { snapshot: save(dir) };
      known.set(dir, saving);
      await saving.snapshot.catch((error) => {
        known.delete(dir);
        throw error;
      });
      saving.isDone = true;
    }
  })();
}

/** Never throws. */
export async function tellOfLostWork(context: RunContext): Promise<void> {
  const owner = snapshotOwnerOf(context.run);
  if (numbersOf(owner).length === 0) return;
  const done = [...(savings.get(context.planner)?.values() ?? [])].filter(({ isDone }) => isDone);
  const { lossNotices } = await import("../snapshots/losses.ts");
  const notices = await lossNotices(owner, await Promise.all(done.map(({ snapshot }) => snapshot)));
  for (const text of notices) context.notify(text);
}
