// The runs of a cluster that this process has lately read, each kept up to date from its log.
import { setTimeout as sleep } from "node:timers/promises";
import { SmithersError } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import type { Cluster } from "./cluster.ts";
import { recentRuns } from "./recent.ts";
import { Replica } from "./replica.ts";
import { RunLog } from "./run-log.ts";

const TICK_MS = 250;

export class Replicas {
  readonly #recent = recentRuns<Replica>();

  constructor(private readonly cluster: Cluster) {}

  /** `id` may be a prefix. */
  async find(id: string): Promise<Replica> {
    const replica = this.#recent.get(id) ?? (await this.#open(id));
    await replica.log.refresh().catch((error) => {
      this.#recent.delete(replica.run.id);
      throw error;
    });
    replica.absorb();
    this.#recent.set(replica.run.id, replica);
    return replica;
  }

  /** Returns once there is news of the run, or after a moment. A server that is away is no news. */
  async awaitNews(replica: Replica): Promise<void> {
    const pause = sleep(TICK_MS);
    const reading = replica.log.closed ? pause.then(() => replica.log.refresh()) : replica.log.next();
    await Promise.race([reading, pause]).catch((error) => {
      if (!SmithersError.is(this.cluster.explain(error), "TEMPORAL_UNAVAILABLE")) throw error;
      return pause;
    });
    if (replica.log.closed || replica.cache.position < replica.log.parts.length) replica.absorb();
  }

  async #open(id: string): Promise<Replica> {
    const { address } = this.cluster.settings;
    // Only the letters of an id may reach the server's query language.
    const plausible = /^[\p{L}\p{N}_.:@+=-]{1,128}$/u.test(id);
    const exact = plausible && (await RunLog.open(this.cluster, id));
    if (exact) return new Replica(exact, address);
    const listed = plausible ? await this.cluster.list(`WorkflowId STARTS_WITH '${id}'`) : [];
    const [first, ...more] = listed.map(({ run }) => run.id).filter((each) => each !== id && each.startsWith(id));
    if (first && more.length === 0) return this.#recent.get(first) ?? this.#open(first);
    const message = first
      ? `Several runs start with "${id}": ${[first, ...more].sort().slice(0, 6).join(", ")}. Give more of the id.`
      : `There is no run "${id}". List the runs with: ${ownCommand(address, "ps")}`;
    throw new SmithersError("RUN_NOT_FOUND", message);
  }
}
