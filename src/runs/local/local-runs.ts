import type { RunResult } from "../../engine/run-workflow.ts";
import type { Request } from "../../records/requests.ts";
import type { RunSettings } from "../../records/runs.ts";
import { Database } from "../../store/database.ts";
import { closeRequest } from "../../store/requests.ts";
import { findRun, listRuns, listStatuses, runNamed } from "../../store/runs.ts";
import { SmithersError } from "../../system/errors.ts";
import { eventsOf } from "../logs.ts";
import { overviewOf } from "../overview.ts";
import { type BriefStatus, briefStatusOf, type EventQuery, type Reader, Runs } from "../runs.ts";
import type { Job } from "./job.ts";

const SLOW_OWNER_MS = 5_000;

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

  async steer(id: string, text: string, nodeId?: string) {
    const { steer } = await import("../steer.ts");
    return briefStatusOf(await steer(this.#db, id, text, nodeId));
  }

  async cancel(id: string) {
    const { cancel } = await import("./cancel.ts");
    return briefStatusOf(await cancel(this.#db, id));
  }

  async dismiss(id: string) {
    const { dismiss } = await import("./cancel.ts");
    return briefStatusOf(await dismiss(this.#db, id));
  }

  async close() {
    this.#db.close();
  }

  protected async read<T>(id: string, reader: Reader<T>): Promise<T> {
    return reader(this.#db, findRun(this.#db, id));
  }

  protected async ask(id: string, make: Reader<Request>): Promise<BriefStatus> {
    const { delivery, OWNER_PATIENCE_MS, submit } = await import("../requests.ts");
    const [db, { onRequest, onSlowOwner }] = [this.#db, this.driver];
    const run = findRun(db, id);
    const request = submit(db, run, make(db, run));
    for (let patienceMs = onSlowOwner ? SLOW_OWNER_MS : OWNER_PATIENCE_MS; ; ) {
      const fate = await delivery(db, run.id, request, patienceMs);
      if (fate === "unanswered" && onSlowOwner) {
        onSlowOwner();
        patienceMs = Infinity;
      } else if (fate !== "unowned" || !run.origin.file) {
        // It stays queued for an owner that is slow, and for a run that only its program can resume.
        const now = briefStatusOf(findRun(db, run.id));
        onRequest?.(fate === "done" ? fate : "queued", now);
        return now;
      } else {
        try {
          const job = { kind: "resume", runId: run.id, request, settings: { noWait: false } } as const;
          const { runId, status } = await this.launch(job, run.settings);
          return { runId, status };
        } catch (error) {
          if (SmithersError.is(error, "RUN_OWNED")) continue;
          // The call has failed, so its request must not take effect later.
          closeRequest(db, request);
          throw error;
        }
      }
    }
  }
}
