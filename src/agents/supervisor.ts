import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../system/duration.ts";
import { SmithersError } from "../system/errors.ts";
import { Mailbox } from "../system/mailbox.ts";
import { isAlive, type ProcessIdentity, stopProcesses } from "../system/processes.ts";
import type { AgentEvent } from "./contract.ts";

/** How long code that was told to stop has to clean up, before the run goes on without it. */
const ABORT_GRACE_MS = 500;
/** How long an attempt that is over a spending limit has to hand in work that it has already done. */
const WIND_DOWN_MS = 1_000;
/** Ctrl-C reaches a task's own children too, and the news of their death can arrive just ahead of the signal. */
const SIGNAL_LAG_MS = 50;
/** A longer delay makes a timer fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Stop {
  outcome: "timeout" | "interrupted" | "cancelled";
  message?: string;
}

/** The code gave no result. */
export type AttemptFailure = { kind: "threw"; error: unknown } | ({ kind: "stopped" } & Stop);
export type Ending<T> = { kind: "returned"; value: T } | AttemptFailure;

interface RunOptions {
  timeoutMs?: number;
  heartbeatTimeoutMs?: number;
  /** If the code returns, more may be run, until `close` is called. */
  staysOpen?: boolean;
}

/** Watches over one piece of the user's or an agent's code: its time limits, its processes, and stopping it. */
export class Supervisor {
  readonly steering = new Mailbox<string>();
  readonly processes = new Map<number, ProcessIdentity>();
  /** Once this is true, whatever the code still reports is ignored. */
  over = false;
  readonly #controller = new AbortController();
  readonly #toolsInFlight = new Set<string>();
  readonly #timers: NodeJS.Timeout[] = [];
  #silence: NodeJS.Timeout | undefined;
  #stop: Stop | undefined;
  #windingDown: Stop | undefined;
  #onStop: ((noEnding: undefined) => void) | undefined;

  constructor(
    readonly tag: string,
    private readonly graceMs = ABORT_GRACE_MS,
  ) {}

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Resolves, and never rejects, once the code has ended and none of its processes is left. */
  async run<T>(effect: () => T | Promise<T>, options: RunOptions = {}): Promise<Ending<T>> {
    if (this.#stop) return { kind: "stopped", ...this.#stop };
    this.#arm(options);
    const ending = (async () => effect())().then(
      (value): Ending<T> => ({ kind: "returned", value }),
      (error): Ending<T> => ({ kind: "threw", error }),
    );
    const first = await new Promise<Ending<T> | undefined>((resolve) => {
      this.#onStop = resolve;
      if (this.#stop) resolve(undefined);
      ending.then((end) => {
        if (end.kind !== "threw" || SmithersError.is(end.error)) return resolve(end);
        this.#disarm();
        setTimeout(resolve, SIGNAL_LAG_MS, end);
      });
    });
    // Read through a method, since the compiler takes the field to be unchanged by the wait.
    const stop = first ? undefined : this.#stopped();
    this.#disarm();
    if (options.staysOpen && first?.kind === "returned") return first;
    this.steering.close();
    if (stop || this.processes.size > 0) {
      const pids = [...this.processes.values()].filter(isAlive).map(({ pid }) => pid);
      await Promise.all([
        Promise.race([ending, sleep(this.graceMs, null, { ref: false })]),
        stopProcesses({ pids, tag: this.tag }),
      ]);
    }
    this.over = true;
    return first ?? { kind: "stopped", outcome: "interrupted", ...stop };
  }

  close(): void {
    this.steering.close();
    this.over = true;
  }

  /** `reason` is what the code finds on its signal. */
  stop(stop: Stop, reason?: unknown): void {
    if (this.#stop || this.over) return;
    this.#stop = stop;
    this.#onStop?.(undefined);
    const { message = `The attempt was ${stop.outcome}.` } = stop;
    this.#controller.abort(reason ?? new DOMException(message, "AbortError"));
  }

  /** Stops the attempt at its next sign of work. A final usage report may come just ahead of a finished answer. */
  windDown(stop: Stop): void {
    if (this.#windingDown || this.over) return;
    this.#windingDown = stop;
    this.#after(WIND_DOWN_MS, () => this.stop(stop));
  }

  /** The attempt has spent more. */
  working(): void {
    if (this.#windingDown) this.stop(this.#windingDown);
  }

  heard(event?: AgentEvent): void {
    if (!this.over) this.#silence?.refresh();
    if (event?.type === "tool-result") this.#toolsInFlight.delete(event.id);
    if (event?.type === "tool-call") {
      this.#toolsInFlight.add(event.id);
      this.working();
    }
  }

  #stopped(): Stop | undefined {
    return this.#stop;
  }

  #arm({ timeoutMs, heartbeatTimeoutMs }: RunOptions): void {
    const expire = (message: string) => this.stop({ outcome: "timeout", message });
    if (timeoutMs) this.#after(timeoutMs, () => expire(`It timed out after ${formatDuration(timeoutMs)} (timeoutMs).`));
    if (!heartbeatTimeoutMs) return;
    this.#silence = this.#after(heartbeatTimeoutMs, () => {
      // The result of a tool call restarts this timer.
      if (this.#toolsInFlight.size > 0) return;
      expire(`It showed no sign of life for ${formatDuration(heartbeatTimeoutMs)} (heartbeatTimeoutMs).`);
    });
  }

  #disarm(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }

  #after(ms: number, act: () => void): NodeJS.Timeout {
    const timer = setTimeout(act, Math.min(ms, LONGEST_TIMER_MS));
    this.#timers.push(timer);
    return timer;
  }
}
