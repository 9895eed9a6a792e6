import type { RunResult } from "../../engine/run-workflow.ts";
import type { Signature } from "../../records/acts.ts";
import type { Request, Steering } from "../../records/requests.ts";
import type { RunSettings } from "../../records/runs.ts";
import { Database } from "../../store/database.ts";
import { closeRequest } from "../../store/requests.ts";
import { findRun, listRuns, listStatuses, type RunSummary, runNamed } from "../../store/runs.ts";
import { SmithersError } from "../../system/errors.ts";
import { eventsOf } from "../logs.ts";
import { overviewOf } from "../overview.ts";
import type { Delivery } from "../receipt.ts";
import { briefStatusOf, type EventQuery, type Reader, Runs } from "../runs.ts";
import { sign } from "../signature.ts";
import type { Job, ResumeJob } from "./job.ts";
import { missingKeys, whoResumes } from "./waking.ts";

const SLOW_OWNER_MS = 5_000;
const SLOW_OWNER = "The process that runs it has not responded so far.";

/** The runs in this user's store. */
export class LocalRuns extends Runs {
  readonly #db = new Database();

  async list() {
    return listRuns(this.#db).map(overviewOf);
  }

  async index() {
    const overview = (id: string) => {
      const run = runNamed(this.#db, id);
      return run && overviewOf(run);
    };
    return { all: listStatuses(this.#db), overview };
  }

  version() {
    return this.#db.version();
  }

  events(id: string, query?: EventQuery) {
    return eventsOf(this.#db, id, query);
  }

  /** `before`: the settings of a run that a request resumes. */
  async launch(job: Job, before?: RunSettings): Promise<RunResult> {
    const { launchOf } = await import("./launch.ts");
    return this.carryOut(launchOf(this.#db, this.driver.prepare?.(job, before) ?? job));
  }

  async dismiss(id: string, by?: string) {
    const { dismiss } = await import("./cancel.ts");
    return briefStatusOf(await dismiss(this.#db, id, sign(by, this.driver.via)));
  }

  async close() {
    this.#db.close();
  }

  protected async tell(id: string, message: Steering, nodeId?: string) {
    const { steer } = await import("../steer.ts");
    return briefStatusOf(await steer(this.#db, id, message, nodeId));
  }

  protected async end(id: string, signature: Signature) {
    const { cancel } = await import("./cancel.ts");
    return briefStatusOf(await cancel(this.#db, id, signature));
  }

  protected async goOn(job: ResumeJob, before?: RunSettings): Promise<Delivery> {
    const { runId, status } = await this.launch(job, before);
    return { runId, status, launched: true };
  }

  protected async read<T>(id: string, reader: Reader<T>): Promise<T> {
    return reader(this.#db, findRun(this.#db, id));
  }

  protected async ask(id: string, asked: Request): Promise<Delivery> {
    const { delivery, OWNER_PATIENCE_MS, submit } = await import("../requests.ts");
    const [db, { onSlowOwner }] = [this.#db, this.driver];
    const run = findRun(db, id);
    const request = submit(db, run, asked);
    const needsNoKey = asked.kind === "amend" && asked.needsNoKey;
    const job = { kind: "resume", runId: run.id, request, needsNoKey, settings: { noWait: false } } as const;
    for (let patienceMs = onSlowOwner ? SLOW_OWNER_MS : OWNER_PATIENCE_MS; ; ) {
      const fate = await delivery(db, run.id, request, patienceMs);
      if (fate === "unanswered" && onSlowOwner) {
        onSlowOwner();
        patienceMs = Infinity;
        continue;
      }
      const now = findRun(db, run.id);
      if (fate === "done") return briefStatusOf(now);
      const awaits = fate === "unanswered" ? SLOW_OWNER : await this.#whoElseResumes(now, job);
      if (awaits !== undefined) return { ...briefStatusOf(now), awaits };
      try {
        return await this.goOn(job, run.settings);
      } catch (error) {
        if (SmithersError.is(error, "RUN_OWNED")) continue;
        // The call has failed, so its request must not take effect later.
        closeRequest(db, request);
        throw error;
      }
    }
  }

  /** Undefined if this process can resume the run. */
  async #whoElseResumes(run: RunSummary, job: ResumeJob): Promise<string | undefined> {
    if (!run.origin.file) return whoResumes(run, []);
    if (job.needsNoKey) return undefined;
    const prepared = this.driver.prepare?.(job, run.settings);
    if (prepared?.kind !== "resume" || !prepared.unattended) return undefined;
    const { seatEnvironmentOf } = await import("./seat-environment.ts");
    const { needed } = missingKeys(this.#db, run, seatEnvironmentOf(process.env).keys);
    return needed.length > 0 ? whoResumes(run, needed) : undefined;
  }
}
