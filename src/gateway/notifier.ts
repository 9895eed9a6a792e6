// Reads notices from the runs' stored events, so that one is neither lost nor repeated when the gateway restarts.

import { hasEnded } from "../records/runs.ts";
import type { ChangedRun } from "../runs/local/run-watcher.ts";
import type { Runs } from "../runs/runs.ts";
import { messageOf, SmithersError } from "../system/errors.ts";
import type { Destination } from "./destinations.ts";
import { type Digest, NOTICE_MARKS, type Notice, type NoticeKind, noticeOf } from "./notices.ts";
import type { Watch } from "./watch.ts";

export interface NotifierOptions extends Watch {
  destinations: readonly Destination[];
  kinds: readonly NoticeKind[];
  /** Older events are passed over. */
  since: number;
  /** The gateway's. */
  url: string;
}

export class Notifier {
  /** A run stays here while it is running, since a task may come to need a person with no change to the run. */
  readonly #unread = new Map<string, ChangedRun & { seq?: number }>();
  /** The end of each run's present wait. A run that probes a long block parks again every hour. */
  readonly #parkedUntil = new Map<string, string | undefined>();

  constructor(
    private readonly runs: Runs,
    private readonly options: NotifierOptions,
  ) {}

  get since(): number {
    return this.options.since;
  }

  note(run: ChangedRun): void {
    this.#unread.set(run.id, { ...run, seq: this.#unread.get(run.id)?.seq });
  }

  /** Sends what is new, one notice at a time. */
  async send(): Promise<void> {
    for (const run of [...this.#unread.values()]) {
      try {
        await this.#read(run);
      } catch (error) {
        if (!SmithersError.is(error, "RUN_NOT_FOUND")) throw error;
        this.#unread.delete(run.id);
      }
    }
  }

  async #read(run: ChangedRun & { seq?: number }): Promise<void> {
    const { id, name, status, bookmark } = run;
    const { since, kinds } = this.options;
    const { lastEvent: last } = await this.runs.extent(id);
    let seq = run.seq ?? bookmark.read();
    for await (const event of this.runs.events(id, { after: seq, mentioning: NOTICE_MARKS })) {
      seq = event.seq;
      if (event.type === "run" && hasEnded(event.status)) this.#parkedUntil.delete(id);
      const notice = Date.parse(event.at) >= since ? noticeOf(event, name) : undefined;
      if (!notice || this.#isRepeat(notice) || !kinds.includes(notice.event)) continue;
      await this.deliver(notice);
      bookmark.save(seq);
    }
    run.seq = Math.max(seq, last);
    const latest = this.#unread.get(id);
    if (latest && latest !== run) latest.seq = run.seq;
    else if (status !== "running") this.#unread.delete(id);
  }

  #isRepeat({ event, runId, resumesAt }: Notice): boolean {
    const repeats = event === "parked" && this.#parkedUntil.get(runId) === resumesAt;
    if (event === "parked") this.#parkedUntil.set(runId, resumesAt);
    return repeats;
  }

  async deliver(notice: Notice | Digest): Promise<void> {
    const { destinations, url, signal, log } = this.options;
    const { runId } = notice;
    const linked = { ...notice, url: runId === undefined ? `${url}/` : `${url}/runs/${encodeURIComponent(runId)}` };
    const what = runId === undefined ? "The digest" : `A notification of run ${runId}`;
    const complain = (error: unknown) => signal.aborted || log(`${what} was not sent: ${messageOf(error)}`);
    await Promise.all(destinations.map((send) => send(linked, signal).catch(complain)));
    // The next gateway sends it again.
    signal.throwIfAborted();
  }
}
