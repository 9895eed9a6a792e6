import { codeOf } from "../system/errors.ts";
import { identify } from "../system/processes.ts";
import type { AgentEvent, GenerateArgs, ProcessReport } from "./contract.ts";
import { Supervisor } from "./supervisor.ts";
import { Transcript } from "./transcript.ts";

/** Where an agent's work is kept: a run's journal, or a session's folder. */
export interface AgentStorage {
  /** Hears each event as it is reported, and gives what the transcript should take of it. */
  hear(event: AgentEvent): AgentEvent | undefined;
  /** Takes the transcript's events, which are bounded. One that is not `stored` is only for those who watch now. */
  log(event: AgentEvent, size: number, stored: boolean): void;
  track(report: ProcessReport): void;
  /** The agent no longer has the conversation that it was to resume. */
  forgetSession(): void;
  /** One of the above could not write. */
  cannotSave(error: unknown): void;
}

/** Supervises an agent, in a task's attempt or in a session. It touches no file and polls nothing. */
export class AgentSupervisor extends Supervisor {
  readonly transcript: Transcript;

  constructor(
    tag: string,
    private readonly storage: AgentStorage,
    graceMs?: number,
  ) {
    super(tag, graceMs);
    this.transcript = new Transcript((event, size, stored) => storage.log(event, size, stored));
  }

  /** Call this within `run`. It adds to `request`. An agent that has lost the session to resume is called again without it. */
  call<Request extends GenerateArgs, T>(request: Request, generate: (args: Request) => Promise<T>): Promise<T> {
    // V8 puts a function that is assigned to a property straight in the old heap, where it would keep the whole attempt.
    Object.assign(request, {
      abortSignal: this.signal,
      steering: this.steering,
      processTag: this.tag,
      onEvent: (event: AgentEvent) => this.#guarded(() => this.#hear(event)),
      onProcess: (report: ProcessReport) => this.#guarded(() => this.#track(report)),
    });
    if (!request.resumeSession) return generate(request);
    return generate(request).catch((error: unknown) => {
      if (codeOf(error) !== "AGENT_SESSION_LOST") throw error;
      this.storage.forgetSession();
      return generate({ ...request, resumeSession: undefined });
    });
  }

  #hear(event: AgentEvent): void {
    this.heard(event);
    const kept = this.storage.hear(event);
    if (kept) this.transcript.add(kept);
  }

  #track(report: ProcessReport): void {
    const identity = report.phase === "started" ? identify(report.pid) : undefined;
    if (identity) this.processes.set(report.pid, identity);
    else this.processes.delete(report.pid);
    this.storage.track(report);
  }

  /** An agent's callbacks never throw, and a malformed event is no reason to lose its work. */
  #guarded(act: () => void): void {
    try {
      if (!this.over) act();
    } catch (error) {
      if (codeOf(error) === "STORE_UNAVAILABLE") this.storage.cannotSave(error);
    }
  }
}
