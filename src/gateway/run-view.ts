// What a page about one run shows, and what has changed in it since the last look.
import type { Runs } from "../control/operations.ts";
import type { Blocker } from "../control/why.ts";
import { readConvergence } from "../converge/result.ts";
import { lastEventSeq } from "../store/events.ts";
import type { RunView, ViewPatch } from "./api-types.ts";
import { plainJson } from "./operations/operation.ts";

const MOST_BLOCKERS = 200;

/** Ten thousand tasks behind one wall must not crowd out the one that waits for a person. */
export function leadingBlockers(blockers: readonly Blocker[]): Blocker[] {
  const rank = ({ kind, nodeId }: Blocker) => (kind === "waiting-approval" ? 0 : nodeId === null ? 1 : 2);
  return blockers.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_BLOCKERS);
}

/** Leaves out the tasks that have not changed. */
export function patchBetween(before: RunView, { input: _, tasks, ...rest }: RunView): ViewPatch {
  const given = new Map(before.tasks.map((task) => [task.key, JSON.stringify(task)]));
  const changed = tasks.filter((task) => given.get(task.key) !== JSON.stringify(task));
  for (const { key } of tasks) given.delete(key);
  return { ...rest, tasks: changed, removed: [...given.keys()] };
}

export class RunViewer {
  readonly #statuses: RunView["statuses"] = [];
  #lastEvent = 0;

  constructor(
    private readonly runs: Runs,
    private id: string,
  ) {}

  async view(): Promise<RunView> {
    const { runs } = this;
    const run = await runs.status(this.id);
    // A prefix may stop being unique.
    this.id = run.runId;
    const { blockers } = await runs.explain(this.id);
    const inspection = await runs.inspect(this.id);
    await this.#readStatuses();
    const tasks = inspection.nodes.map((node) => {
      const scope = Object.values(node.iterations ?? {});
      return Object.assign(node, { key: `${scope.join(".")}:${node.nodeId}` });
    });
    const statuses = [...this.#statuses];
    const converges =
      tasks.some(({ nodeId }) => nodeId.endsWith("/baseline")) &&
      (await runs.read(this.id, (db, { id }) => readConvergence(db, id) !== undefined));
    return {
      run,
      input: plainJson(inspection.run.input),
      converges,
      blockers: leadingBlockers(blockers),
      statuses,
      tasks,
    };
  }

  async #readStatuses(): Promise<void> {
    const last = await this.runs.read(this.id, (db, run) => lastEventSeq(db, run.num));
    for await (const event of this.runs.events(this.id, { after: this.#lastEvent, mentioning: ['"type":"run"'] })) {
      this.#lastEvent = event.seq;
      if (event.type === "run" && event.status !== this.#statuses.at(-1)?.status) {
        this.#statuses.push({ status: event.status, at: event.at });
      }
    }
    this.#lastEvent = Math.max(this.#lastEvent, last);
  }
}
