// What a convergence that never reached its end has left: its clones, and its refs in the repository.
import type { Database } from "../store/database.ts";
import { listTasks, tasksNamed } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";
import { SmithersError } from "../system/errors.ts";
import { type Plan, planSchema } from "./records.ts";
import { folderOf, Repository, removeFolder } from "./repository.ts";

export function plansOf(db: Database, run: number): Plan[] {
  const ids = listTasks(db, run, "finished").flatMap(({ nodeId }) => (nodeId.endsWith("/plan") ? nodeId : []));
  const outputs = [...new Set(ids)]
    .flatMap((id) => tasksNamed(db, run, id))
    .map(({ output }) => output && decode(output.value));
  return outputs.flatMap((output) => planSchema.safeParse(output).data ?? []);
}

/** Branches stay, and no remote is called. */
export async function removeLeftovers(dir: string, { key }: Plan): Promise<void> {
  removeFolder(folderOf({ key }));
  try {
    await (await Repository.open(dir, { key })).cleanUp();
  } catch (error) {
    // The repository is gone, and the refs with it.
    if (!SmithersError.is(error, "GIT_FAILED")) throw error;
  }
}
