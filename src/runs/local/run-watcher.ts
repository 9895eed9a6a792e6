// A daemon's watch over this user's runs. While nobody writes to the store, no run is read.
import type { RunStatus } from "../../records/runs.ts";
import { Database } from "../../store/database.ts";
import { readNotified, saveNotified } from "../../store/gateway.ts";
import { changedRuns } from "../../store/runs.ts";
import { Waker, type WakerOptions } from "./waker.ts";

/** Small, so that a page is garbage before the collector next runs, and the heap does not grow for it. */
const PAGE = 20;

export interface ChangedRun {
  id: string;
  name: string;
  status: RunStatus;
  /** Keeps the number of the last event that has been dealt with. */
  bookmark: { read(): number; save(seq: number): void };
}

export class RunWatcher {
  readonly #db = new Database();
  readonly #waker: Waker;
  #seen = { version: "", change: 0 };

  constructor(options: WakerOptions) {
    this.#waker = new Waker(this.#db, options);
  }

  /** Tells of each run that has changed since the last look, and resumes those that are due. */
  look(onChange: (run: ChangedRun, updatedAt: number) => void): void {
    const db = this.#db;
    for (const version = db.version(); this.#seen.version !== version; ) {
      const page = changedRuns(db, this.#seen.change, PAGE);
      const runs = page.map(([, run]) => run);
      this.#waker.update(runs, Date.now());
      for (const { id, num, name, status, updatedAt } of runs) {
        const bookmark = { read: () => readNotified(db, num), save: (seq: number) => saveNotified(db, num, seq) };
        onChange({ id, name, status, bookmark }, updatedAt);
      }
      this.#seen = { version: page.length < PAGE ? version : "", change: page.at(-1)?.[0] ?? this.#seen.change };
    }
    this.#waker.sweep(Date.now());
  }

  close(): void {
    this.#db.close();
  }
}
