// All that can be asked of runs, wherever they are. What needs the engine loads it on demand, so that reports stay quick.
import type { RunResult } from "../engine/run-workflow.ts";
import type { Request } from "../records/requests.ts";
import type { RunEvent, RunStatus } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { lastEventSeq } from "../store/events.ts";
import { type RunSummary, withValues } from "../store/runs.ts";
import { finishedOfKind, lastTaskSeq } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";
import type { Driver, Launch } from "./driver.ts";
import { historyOf } from "./history.ts";
import { inspect, nodesOf } from "./inspect.ts";
import type { Job } from "./local/job.ts";
import { wakingOf } from "./local/waking.ts";
import type { RunOverview } from "./overview.ts";
import type { Meant } from "./questions.ts";
import type { GivenAmendment } from "./requests.ts";
import { statusOf } from "./status.ts";
import { type Iteration, outputOf, recordsOf } from "./tasks.ts";
import { explain } from "./why.ts";

export interface BriefStatus {
  runId: string;
  status: RunStatus;
}

export const briefStatusOf = ({ id, status }: RunSummary): BriefStatus => ({ runId: id, status });

export interface EventQuery {
  /** Only those with a higher `seq`. */
  after?: number;
  /** They keep coming for as long as something is running it. */
  follow?: boolean;
  /** Events whose JSON holds none of these texts may be left out. */
  mentioning?: readonly string[];
}

/** Every run, newest first, and a way to learn more of the few that are wanted. One may have been removed by then. */
export interface RunIndex {
  all: BriefStatus[];
  overview(runId: string): RunOverview | undefined;
}

/** Looks at a run's records. It must not write. */
export type Reader<T> = (db: Database, run: RunSummary) => T;

/** An `id` may be any prefix that only one run has. */
export abstract class Runs {
  /** Newest first. */
  abstract list(): Promise<RunOverview[]>;
  abstract index(): Promise<RunIndex>;
  /** Differs from its last answer if a run or a seat may have changed. */
  abstract version(): string;
  /** Oldest first. */
  abstract events(id: string, query?: EventQuery): AsyncIterable<RunEvent & { seq: number }>;
  /** Starts or resumes a run. Unless the `Driver` stays with it, this resolves once the run is under way. */
  abstract launch(job: Job): Promise<RunResult>;
  abstract steer(id: string, text: string, nodeId?: string): Promise<BriefStatus>;
  abstract cancel(id: string): Promise<BriefStatus>;
  /** Makes a run cancelled, even one that has ended. Its error stays. */
  abstract dismiss(id: string): Promise<BriefStatus>;
  abstract close(): Promise<void>;
  protected abstract read<T>(id: string, reader: Reader<T>): Promise<T>;
  /** Has a request carried out, and resumes the run if it must. Throws a refusal. */
  protected abstract ask(id: string, make: Reader<Request>): Promise<BriefStatus>;

  /** `temporal` is the address of the server that has them, if one does. */
  constructor(
    protected readonly driver: Driver,
    readonly temporal?: string,
  ) {}

  protected carryOut(launch: Launch): Promise<RunResult> {
    return this.driver.carryOut?.(launch) ?? launch.inBackground();
  }

  status(id: string) {
    return this.read(id, (db, run) => statusOf(db, run.id));
  }

  explain(id: string) {
    return this.read(id, (db, run) => explain(db, run.id));
  }

  inspect(id: string, options?: { pool?: boolean }) {
    return this.read(id, (db, run) => inspect(db, run.id, options));
  }

  /** The numbers of its last event and its last task. */
  extent(id: string) {
    return this.read(id, (db, run) => ({
      ...briefStatusOf(run),
      lastEvent: lastEventSeq(db, run.num),
      lastTask: lastTaskSeq(db, run.num),
    }));
  }

  /** Its tasks from one number to another, both included. */
  tasks(id: string, first: number, last: number) {
    return this.read(id, (db, { num }) => db.snapshot(() => nodesOf(db, num, [first, last])));
  }

  /** Throws unless the run has this task. */
  checkTask(id: string, nodeId: string): Promise<void> {
    return this.read(id, (db, run) => void recordsOf(db, run, nodeId));
  }

  input(id: string): Promise<unknown> {
    return this.read(id, (db, run) => decode(withValues(db, run).input.value));
  }

  /** A task's newest output. */
  output(id: string, nodeId: string, iteration?: Iteration): Promise<unknown> {
    return this.read(id, (db, run) => outputOf(db, run.id, nodeId, iteration));
  }

  async result(id: string): Promise<RunResult> {
    const { resultOf } = await import("../engine/run-workflow.ts");
    return resultOf(await this.read(id, withValues));
  }

  waking(id: string) {
    return this.read(id, wakingOf);
  }

  hasFinished(id: string, taskKind: string): Promise<boolean> {
    return this.read(id, (db, { num }) => finishedOfKind(db, num, taskKind).length > 0);
  }

  history(id: string, taskKind: string) {
    return this.read(id, (db, run) => historyOf(db, run.id, taskKind));
  }

  async decide(id: string, approved: boolean, said: Meant & { note?: string; by?: string }) {
    const { decide } = await import("./requests.ts");
    return this.ask(id, (db, run) => decide(db, run, approved, said));
  }

  async answer(id: string, meant: Meant, value: unknown) {
    const { answer } = await import("./requests.ts");
    return this.ask(id, (db, run) => answer(db, run, meant, value));
  }

  /** With no `nodeId`, it is for whatever failed or is parked. */
  async retry(id: string, nodeId?: string, iteration?: Iteration) {
    const { retry } = await import("./requests.ts");
    return this.ask(id, (db, run) => retry(db, run, nodeId, iteration));
  }

  /** A run that has ended goes on. */
  async amend(id: string, amendment: GivenAmendment) {
    const { amend } = await import("./requests.ts");
    return this.ask(id, (db, run) => amend(db, run, amendment));
  }
}
