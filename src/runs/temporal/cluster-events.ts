// The events of a run on a cluster: those of its log, and between them the transcripts that its workers keep.

import type { RunEvent } from "../../records/events.ts";
import { isoTime } from "../../records/runs.ts";
import { eventsAfter } from "../../store/events.ts";
import type { Cluster } from "./cluster.ts";
import type { Replica } from "./replica.ts";

/** Reads each event once. */
export class EventReader {
  #seq = 0;
  /** By machine: how much of its transcript has been read, and how many of its attempts had ended by then. */
  readonly #read = new Map<string, { offset: number; ended: number }>();
  readonly #unreachable = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly replica: Replica,
    private readonly project: string,
  ) {}

  /** All that is new, in order of time. */
  async next(): Promise<RunEvent[]> {
    const logged = [...eventsAfter(this.replica.db, this.replica.run, this.#seq)];
    this.#seq += logged.length;
    const spoken = (await this.#transcripts()).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
    const merged: RunEvent[] = [];
    let index = 0;
    for (const { seq, ...event } of logged) {
      for (let next = spoken[index]; next && next.at < event.at; next = spoken[++index]) merged.push(next);
      merged.push(event);
    }
    return merged.concat(spoken.slice(index));
  }

  async #transcripts(): Promise<RunEvent[]> {
    const machines = new Map<string, { name: string; ended: number; busy: boolean }>();
    for (const { worker, seatId, outcome } of [...this.replica.cache.attempts.values()].flat()) {
      if (!worker || seatId === undefined) continue;
      const { ended = 0, busy = false } = machines.get(worker.machine) ?? {};
      machines.set(worker.machine, { name: worker.name, ended: ended + (outcome ? 1 : 0), busy: busy || !outcome });
    }
    const due = [...machines].filter(
      ([machine, { ended, busy }]) => busy || ended > (this.#read.get(machine)?.ended ?? 0),
    );
    const reads = due.map(([machine, { name, ended }]) => this.#transcriptOf(machine, name, ended));
    return (await Promise.all(reads)).flat();
  }

  async #transcriptOf(machine: string, name: string, ended: number): Promise<RunEvent[]> {
    const { cluster, project } = this;
    const { id, tag } = this.replica.run;
    const workers = (await cluster.workersOn(project)).filter((worker) => worker.machine === machine);
    const events: RunEvent[] = [];
    for (;;) {
      const offset = this.#read.get(machine)?.offset ?? 0;
      const answer = await cluster.ask(project, workers, "transcript", { run: { id, tag }, offset });
      if (!answer) break;
      this.#read.set(machine, { offset: answer.offset, ended });
      for (const line of answer.lines.split("\n").slice(0, -1)) events.push(JSON.parse(line));
      if (!answer.more) return events;
    }
    if (this.#unreachable.has(machine)) return events;
    this.#unreachable.add(machine);
    const text = `What agents said on ${name} is kept on its machine, where no worker answers now.`;
    return [...events, { runId: id, at: isoTime(Date.now()), type: "notice", text }];
  }
}
