// All that can be asked of runs, wherever they are. What needs the engine loads it on demand, so that reports stay quick.
import type { RunResult } from "../engine/run-workflow.ts";
import type { Signature } from "../records/acts.ts";
import type { RunEvent } from "../records/events.ts";
import type { Request, Steering } from "../records/requests.ts";
import { hasEnded, type RunStatus } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { lastEventSeq } from "../store/events.ts";
import { type RunSummary, withValues } from "../store/runs.ts";
import { finishedOfKind, lastTaskSeq } from "../store/tasks.ts";
import { decode } from "../system/codec.ts";
import { invalidInput } from "../system/errors.ts";
import type { Driver, Launch } from "./driver.ts";
import { historyOf, type Wanted } from "./history.ts";
import { inspect, nodesOf } from "./inspect.ts";
import type { Job, ResumeJob } from "./local/job.ts";
import { wakingOf } from "./local/waking.ts";
import type { RunOverview } from "./overview.ts";
import type { Meant } from "./questions.ts";
import {
  type Delivery,
  type Receipt,
  receiptOf,
  type Wording,
  whyNotResume,
  whyNotRetry,
  wordingOf,
} from "./receipt.ts";
import type { GivenAmendment } from "./requests.ts";
import { sign } from "./signature.ts";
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
  /** Makes a run cancelled, even one that has ended. Its error stays. */
  abstract dismiss(id: string, by?: string): Promise<BriefStatus>;
  abstract close(): Promise<void>;
  protected abstract read<T>(id: string, reader: Reader<T>): Promise<T>;
  /** Has a request carried out, and resumes the run if it must. Throws a refusal. */
  protected abstract ask(id: string, request: Request): Promise<Delivery>;
  /** Throws unless an agent has taken the message. */
  protected abstract tell(id: string, message: Steering, nodeId?: string): Promise<BriefStatus>;
  /** Resolves once the run has ended. */
  protected abstract end(id: string, signature: Signature): Promise<BriefStatus>;
  protected abstract goOn(job: ResumeJob): Promise<Delivery>;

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

  history(id: string, taskKind: string, wanted?: Wanted) {
    return this.read(id, (db, run) => historyOf(db, run.id, taskKind, wanted));
  }

  async decide(id: string, approved: boolean, said: Meant & { note?: string; by?: string }) {
    const { decide } = await import("./requests.ts");
    return this.#request(id, said.by, (db, run) => decide(db, run, approved, said));
  }

  async answer(id: string, meant: Meant, value: unknown, by?: string) {
    const { answer } = await import("./requests.ts");
    return this.#request(id, by, (db, run) => answer(db, run, meant, value));
  }

  /** With no `nodeId`, it is for whatever failed or is parked. */
  async retry(id: string, nodeId?: string, iteration?: Iteration, by?: string) {
    const { retry } = await import("./requests.ts");
    if (nodeId === undefined) this.refuseIfFutile(await this.read(id, whyNotRetry));
    return this.#request(id, by, (db, run) => retry(db, run, nodeId, iteration));
  }

  /** A run that has ended goes on. */
  async amend(id: string, amendment: GivenAmendment, by?: string) {
    const { amend } = await import("./requests.ts");
    return this.#request(id, by, (db, run) => amend(db, run, amendment, by), amendment.wording);
  }

  async steer(id: string, text: string, nodeId?: string, by?: string): Promise<Receipt> {
    if (text.trim() === "") throw invalidInput("The message is empty. Say what the agent should do.");
    const run = await this.tell(id, { text, ...sign(by, this.driver.via) }, nodeId);
    return { ...run, outcome: "done", message: "Sent." };
  }

  async cancel(id: string, by?: string): Promise<Receipt> {
    const before = await this.read(id, (_, run) => briefStatusOf(run));
    const { runId, status } = await this.end(before.runId, sign(by, this.driver.via));
    if (status === "cancelled" && !hasEnded(before.status))
      return { runId, status, outcome: "done", message: `Run ${runId} is cancelled.` };
    const ending = status === "cancelled" ? "been cancelled" : status;
    return { runId, status, outcome: "unchanged", message: `Run ${runId} had already ${ending}.` };
  }

  async resume(job: Pick<ResumeJob, "runId" | "file" | "settings">, by?: string): Promise<Receipt> {
    const { runId, status } = await this.read(job.runId, (_, run) => briefStatusOf(run));
    // A run that has failed still takes its file's new path, for a retry to use.
    const isOver = status === "finished" || (hasEnded(status) && job.file !== undefined);
    if (!isOver) this.refuseIfFutile(await this.read(runId, (db, run) => whyNotResume(db, run, job.settings.budget)));
    const delivery = await this.goOn({ kind: "resume", ...job, signature: sign(by, this.driver.via) });
    const done = isOver ? `Run ${runId} has ended, so there is nothing to resume.` : "Resumed.";
    return receiptOf(delivery, { noun: "resume", done, isRepeat: isOver });
  }

  /** Throws the reason why an action would get nowhere, unless the `Driver` stays with the run to show that. */
  refuseIfFutile(reason: string | undefined): void {
    if (reason !== undefined && !this.driver.stays) throw invalidInput(reason);
  }

  async #request(id: string, by: string | undefined, make: Reader<Request>, words?: Wording): Promise<Receipt> {
    const { runId, request, wording } = await this.read(id, (db, run) => {
      const request = { ...make(db, run), ...sign(by, this.driver.via) };
      return { runId: run.id, request, wording: wordingOf(db, run, request, words) };
    });
    const delivery = await this.ask(runId, request);
    const receipt = receiptOf(delivery, wording);
    if (!delivery.launched) this.driver.onRequest?.(receipt);
    return receipt;
  }
}
