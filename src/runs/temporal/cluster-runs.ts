import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunResult } from "../../engine/run-workflow.ts";
import type { Signature } from "../../records/acts.ts";
import type { RunEvent } from "../../records/events.ts";
import { type Request, reopens, type Steering } from "../../records/requests.ts";
import { describeAgent, hasEnded } from "../../records/runs.ts";
import { eventsAfter } from "../../store/events.ts";
import { findRun } from "../../store/runs.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import type { Driver } from "../driver.ts";
import type { Job, ResumeJob } from "../local/job.ts";
import { overviewOf, type RunOverview } from "../overview.ts";
import type { Delivery } from "../receipt.ts";
import { type BriefStatus, briefStatusOf, type EventQuery, type Reader, Runs } from "../runs.ts";
import { statusOf } from "../status.ts";
import { type Blocker, explain } from "../why.ts";
import { Cluster, memoOf } from "./cluster.ts";
import { EventReader } from "./cluster-events.ts";
import { steerOnCluster } from "./cluster-steer.ts";
import { launchOf } from "./follow.ts";
import { codeOfFile, locate, projectAt } from "./project.ts";
import type { Memo, RunRequest, WorkflowVersion } from "./protocol.ts";
import type { Replica } from "./replica.ts";
import { Replicas } from "./replicas.ts";
import { settingsFor } from "./settings.ts";
import { refuseSecondReply, submitRequest, submitRun } from "./submit.ts";
import { OVERDUE_MS, vacancyOf } from "./vacancy.ts";

const TRANSCRIPT_POLL_MS = 1_500;

/** A run that has been set going, and the first of its events that comes of that. */
export interface Launched {
  replica: Replica;
  after: number;
  /** No worker is there to carry the request out. */
  queued?: boolean;
}

/** The runs in one namespace of a Temporal server. Reports need no worker. */
export class ClusterRuns extends Runs {
  readonly #replicas: Replicas;

  private constructor(
    private readonly cluster: Cluster,
    driver: Driver,
  ) {
    super(driver, cluster.settings.address);
    this.#replicas = new Replicas(cluster);
  }

  static async connect(address: string, driver: Driver): Promise<ClusterRuns> {
    return new ClusterRuns(await Cluster.connect(settingsFor(address)), driver);
  }

  list(): Promise<RunOverview[]> {
    return this.#guarded(async () =>
      (await this.cluster.list()).map(({ run, summary, open }) => {
        const cut = !open && !hasEnded(summary.status) && ({ status: "cancelled", resumesAt: undefined } as const);
        return this.#placed(overviewOf({ ...run, ...summary, ...cut, settings: {}, num: 0, fence: 0 }));
      }),
    );
  }

  async index() {
    const all = await this.list();
    const byId = new Map(all.map((run) => [run.runId, run]));
    return { all, overview: (id: string) => byId.get(id) };
  }

  /** Only asking the server would tell. */
  version() {
    return String(Math.floor(Date.now() / 1_000));
  }

  override async status(id: string) {
    const replica = await this.find(id);
    const vacancy = await this.vacancyOf(replica);
    const status = this.#placed(statusOf(replica.db, replica.run.id));
    return vacancy ? { ...status, verdict: withVacancy(status.verdict) } : status;
  }

  override async explain(id: string) {
    const replica = await this.find(id);
    const reason = await this.vacancyOf(replica);
    const explanation = explain(replica.db, replica.run.id);
    const unblocker = ownCommand(this.temporal, "worker");
    const vacant: Blocker[] = reason ? [{ kind: "no-worker", nodeId: null, reason, unblocker }] : [];
    const notes = [...replica.cache.attempts.values()].flat().flatMap(({ passedOver = [] }) => passedOver);
    const absent = new Map(notes.filter(({ kind }) => kind === "no-worker").map((note) => [describeAgent(note), note]));
    const passedOver = [...absent].map(([name, note]) => `\n${name} was passed over. ${note.reason}`).join("");
    const summary = (reason ? withVacancy(explanation.summary) : explanation.summary) + passedOver;
    return { ...explanation, summary, blockers: [...vacant, ...explanation.blockers] };
  }

  override async inspect(id: string, options?: { pool?: boolean }) {
    const found = await super.inspect(id, options);
    return { ...found, run: this.#placed(found.run) };
  }

  protected async read<T>(id: string, reader: Reader<T>): Promise<T> {
    const { db, run } = await this.find(id);
    return reader(db, findRun(db, run.id));
  }

  /** A query that cannot be for what agents say asks no worker, and its `seq` counts only the other events. */
  async *events(id: string, { after = 0, follow, mentioning }: EventQuery = {}) {
    const replica = await this.find(id);
    const spoken = mentioning?.some((text) => /nodeId|agent/.test(text)) ?? true;
    const reader = spoken && new EventReader(this.cluster, replica, (await this.#memoOf(replica)).project);
    for (let seq = reader ? 0 : after; ; ) {
      const more = follow && replica.isLive;
      const events: RunEvent[] = reader
        ? await this.#guarded(() => reader.next())
        : [...eventsAfter(replica.db, replica.run, seq)];
      for (const event of events) if (++seq > after) yield { seq, ...event };
      if (!more) return;
      if (reader) await sleep(TRANSCRIPT_POLL_MS).then(() => this.find(replica.run.id));
      else await this.awaitNews(replica);
    }
  }

  async launch(job: Job): Promise<RunResult> {
    return this.carryOut(launchOf(this, await this.#start(this.driver.prepare?.(job) ?? job)));
  }

  async #start(job: Job): Promise<Launched> {
    if (job.kind === "start") {
      const id = await this.#guarded(() => submitRun(this.cluster, job));
      return { replica: await this.find(id), after: 0 };
    }
    const replica = await this.find(job.runId);
    if (hasEnded(replica.run.status)) return { replica, after: replica.events };
    const resume = { kind: "resume", settings: job.settings, ...job.signature } as const;
    return this.request(replica, resume, await this.#codeHere(replica, job.file));
  }

  protected async goOn(job: ResumeJob): Promise<Delivery> {
    const launched = await this.#start(this.driver.prepare?.(job) ?? job);
    await this.carryOut(launchOf(this, launched));
    return deliveryOf(launched);
  }

  protected async ask(id: string, request: Request): Promise<Delivery> {
    const { resumed, ...sent } = await this.submit(id, request);
    const launched = resumed && !sent.queued;
    if (launched) await this.carryOut(launchOf(this, sent));
    return { ...deliveryOf(sent), launched };
  }

  /** `resumed`: the run was at rest. */
  async submit(id: string, request: Request) {
    const replica = await this.find(id);
    if (request.kind === "steer") throw invalidInput("A message for an agent is sent with steer.");
    const resumed = !replica.isLive;
    // As on one machine, a retry runs the file as it is now.
    const code = resumed && reopens(request) ? await this.#codeHere(replica) : undefined;
    return { ...(await this.request(replica, request, code)), resumed };
  }

  /** Resolves once the request is carried out, or is found to wait for a worker. Throws its refusal. */
  request(replica: Replica, request: RunRequest, code?: WorkflowVersion): Promise<Launched> {
    return this.#guarded(async () => {
      const id = await submitRequest(this.cluster, replica, request, code);
      const ended = `Run ${replica.run.id} ended before this reached it, so nothing was changed.`;
      await this.find(replica.run.id);
      if (id === undefined && "task" in request) throw invalidInput(ended);
      for (let checkAt = 0; id !== undefined && !replica.replies.has(id) && !replica.log.closed; ) {
        if (Date.now() > checkAt && (await this.vacancyOf(replica, true))) {
          refuseSecondReply(replica, id, request);
          return { replica, after: replica.events, queued: true };
        }
        if (Date.now() > checkAt) checkAt = Date.now() + OVERDUE_MS / 5;
        await this.awaitNews(replica);
      }
      const { refusal, events = replica.events } = replica.replies.get(id ?? "") ?? {};
      if (refusal) throw new SmithersError(refusal.code, refusal.message);
      return { replica, after: events };
    });
  }

  protected async tell(id: string, message: Steering, nodeId?: string): Promise<BriefStatus> {
    const replica = await this.find(id);
    const { project } = await this.#memoOf(replica);
    await this.#guarded(() => steerOnCluster(this.cluster, replica, project, message, nodeId));
    return briefStatusOf(replica.run);
  }

  protected async end(id: string, signature: Signature): Promise<BriefStatus> {
    const replica = await this.find(id);
    const { run } = replica;
    let vacant = !hasEnded(run.status) && (await this.request(replica, { kind: "cancel", ...signature })).queued;
    while (!hasEnded(run.status)) {
      // With no worker there is no agent to stop, and nobody to record the end.
      if (vacant)
        await this.#guarded(() => this.cluster.client.workflow.getHandle(run.id).terminate("smithers cancel"));
      await (vacant ? this.find(run.id) : this.awaitNews(replica));
      vacant = !!(await this.vacancyOf(replica, true));
    }
    return briefStatusOf(run);
  }

  async dismiss(id: string, by?: string): Promise<BriefStatus> {
    const run = await this.cancel(id, by);
    if (run.status === "cancelled") return run;
    throw invalidInput(
      `Run ${run.runId} has ended on Temporal, which cannot change that. It goes with the server's retention.`,
    );
  }

  /** Finds a run by its id or a prefix, and brings it up to the present. */
  find(id: string): Promise<Replica> {
    return this.#guarded(() => this.#replicas.find(id));
  }

  awaitNews(replica: Replica): Promise<void> {
    return this.#replicas.awaitNews(replica);
  }

  vacancyOf(replica: Replica, sure = false): Promise<string | undefined> {
    return this.#guarded(() => vacancyOf(this.cluster, replica, sure));
  }

  close(): Promise<void> {
    return this.cluster.close();
  }

  /** Where this checkout has the run's workflow, if it is a checkout of the run's project. */
  async placeOf(replica: Replica, given?: string) {
    const memo = await this.#memoOf(replica);
    const project = await projectAt(process.cwd());
    const { file, cwd } = locate(project, memo.code);
    if (project.queue === memo.project && existsSync(cwd) && (given || existsSync(file))) {
      return { project, cwd, file, workflow: given ? resolve(given) : memo.code.file };
    }
    if (!given) return undefined;
    throw invalidInput(`Run ${replica.run.id} belongs to another project. Resume it from a checkout of that.`);
  }

  async #codeHere(replica: Replica, given?: string): Promise<WorkflowVersion | undefined> {
    const place = await this.placeOf(replica, given);
    return place && codeOfFile(place.project, place.workflow, place.cwd);
  }

  #memoOf({ log }: Replica): Promise<Memo> {
    return this.#guarded(async () => memoOf(await log.refresh()));
  }

  /** No one process runs it. */
  #placed<Overview extends RunOverview>(overview: Overview): Overview {
    return { ...overview, pid: undefined, temporal: this.temporal };
  }

  async #guarded<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw this.cluster.explain(error);
    }
  }
}

const deliveryOf = ({ replica, queued }: Launched): Delivery => ({
  ...briefStatusOf(replica.run),
  awaits: queued ? `Run ${replica.run.id} goes on once it has a worker.` : undefined,
});

const withVacancy = (verdict: string) => `Waiting for a worker.${verdict === "Running." ? "" : ` ${verdict}`}`;
