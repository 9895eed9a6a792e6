import type { Request } from "../records/requests.ts";
import type { RunRecord, TaskRecord } from "../records/runs.ts";
import type { Database } from "../store/database.ts";
import { closeRequest, fateOf, submitRequest } from "../store/requests.ts";
import { attemptsOf, totalsByModel } from "../store/tasks.ts";
import { historyOf } from "./history.ts";

/** What a view asks of the run that it shows. It asks while it draws a frame, so nothing here is awaited. */
export class Monitor {
  constructor(private readonly db: Database) {}

  totals(run: RunRecord) {
    return totalsByModel(this.db, run.num);
  }

  attempts(run: RunRecord, task: TaskRecord) {
    return attemptsOf(this.db, run.num, task);
  }

  history(runId: string, taskKind: string) {
    return historyOf(this.db, runId, taskKind);
  }

  /** Returns the request's number. */
  send(run: RunRecord, request: Request): number {
    return submitRequest(this.db, run.num, request);
  }

  /** Why the run has refused that request, if it has. A refusal is given once. */
  takeRefusal(request: number): string | undefined {
    const fate = fateOf(this.db, request);
    if (fate.kind !== "refused") return undefined;
    closeRequest(this.db, request);
    return fate.reason;
  }
}
