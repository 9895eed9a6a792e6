// The process that a `WorkflowProcess` starts. All of a workflow's code runs here, and nothing here knows of Temporal's SDK.

import { blankMemory } from "../../engine/agent-health.ts";
import { CANNOT_STEER } from "../../engine/requests.ts";
import { plannerFor } from "../../engine/restore.ts";
import { preview } from "../../engine/start.ts";
import { describeThrown } from "../../loader/author-errors.ts";
import type { Steering } from "../../records/requests.ts";
import { Database } from "../../store/database.ts";
import { TAG_VARIABLE } from "../../system/processes.ts";
import type { WorkflowDefinition } from "../../workflow/definition.ts";
import { loadWorkflow } from "../../workflow/loader.ts";
import { AssignmentRun, type WorkerContext } from "./assignment.ts";
import { seatsHeldFor } from "./available-seats.ts";
import { openChannel } from "./channel.ts";
import { Coordinator } from "./coordinator.ts";
import type {
  AttemptRequest,
  LogPosition,
  Part,
  Report,
  RunHeader,
  RunRef,
  Turn,
  WorkerRef,
  WorkerSeats,
} from "./protocol.ts";
import { recentRuns } from "./recent.ts";
import { RunStateCache } from "./run-state-cache.ts";
import { WorktreeSync } from "./worktree-sync.ts";

/** What a workflow process asks of its worker. */
export interface WorkerCalls {
  read(run: RunRef, from: number, to: number): Promise<{ header?: RunHeader; parts: Part[] }>;
  findSeats(about: LogPosition & { task: number }): Promise<WorkerSeats[]>;
  report(assignment: string, report: Report, urgent: boolean): void;
}

export type ProcessCalls = { [Name in keyof Service]: Service[Name] };

const tag = process.env[TAG_VARIABLE]?.slice(0, -1) ?? "";

/** Serves the runs of one workflow. */
class Service {
  // Set by `load`, which is called first.
  #workflow!: WorkflowDefinition;
  #place!: { db: Database; worker: WorkerRef; remote?: string };
  readonly #coordinators = recentRuns<Coordinator>();
  readonly #workerContexts = recentRuns<Promise<WorkerContext & { epoch: number }>>();
  readonly #assignments = new Map<string, AssignmentRun | "starting" | "recalled">();

  async load(file: string, worker: WorkerRef, remote?: string): Promise<void> {
    this.#workflow = await loadWorkflow(file);
    this.#place = { db: new Database(), worker, remote: remote ?? undefined };
  }

  /** Checks a run that has yet to start. */
  async preview(file: string, id: string, { input }: { input?: unknown }) {
    const checked = await preview(await loadWorkflow(file), id, input);
    const { name, kind, stayHere } = checked.tree;
    return { name, kind, stayHere, input: checked.input };
  }

  async plan(turn: Turn) {
    const { run, code } = turn;
    const { db, worker, remote } = this.#place;
    const findSeats = (task: number, position: number) => channel.findSeats({ run, code, position, task });
    const setting = { db, worker, code, findSeats, workflow: this.#workflow, hasRemote: !!remote };
    // One that throws is left in no known state.
    const last = this.#coordinators.get(run.tag);
    this.#coordinators.delete(run.tag);
    const [coordinator, planned] = await Coordinator.take(turn, last, () => readRunState(turn), setting);
    if (!planned.ended) this.#coordinators.set(run.tag, coordinator);
    return planned;
  }

  async seats(about: LogPosition & { task: number }): Promise<WorkerSeats> {
    return seatsHeldFor(await this.#contextAt(about), about.code, about.task);
  }

  async attempt(id: string, request: AttemptRequest): Promise<Report> {
    this.#assignments.set(id, "starting");
    try {
      const local = await this.#contextAt(request);
      if (this.#assignments.get(id) === "recalled") return { worker: local.worker };
      const assignment = new AssignmentRun(local, request, (report, urgent) => void channel.report(id, report, urgent));
      this.#assignments.set(id, assignment);
      return await assignment.run();
    } finally {
      this.#assignments.delete(id);
    }
  }

  recall(id: string): void {
    const assignment = this.#assignments.get(id);
    if (assignment instanceof AssignmentRun) assignment.context.stop({});
    else if (assignment) this.#assignments.set(id, "recalled");
  }

  steer(run: RunRef, tasks: number[], message: Steering): { refusal?: string } | undefined {
    const atWork = [...this.#assignments.values()]
      .filter((assignment) => assignment instanceof AssignmentRun)
      .filter(({ request }) => request.run.tag === run.tag && tasks.includes(request.task))
      .flatMap(({ context }) => [...context.agents]);
    if (atWork.length === 0) return undefined;
    return { refusal: atWork.filter((attempt) => attempt.steer(message)).length > 0 ? undefined : CANNOT_STEER };
  }

  /** The run as of a position, or a later one. */
  #contextAt(about: LogPosition): Promise<WorkerContext> {
    const { run, position } = about;
    const advance = async (local: WorkerContext & { epoch: number }) => {
      const { cache } = local;
      if (cache.position < position) cache.follow((await channel.read(run, cache.position, position)).parts);
      if (local.epoch !== cache.mode.epoch) Object.assign(local, { epoch: cache.mode.epoch, memory: blankMemory() });
      return local;
    };
    const open = async () => {
      const cache = await readRunState(about);
      const { db, worker, remote } = this.#place;
      const planner = await plannerFor(this.#workflow, cache.state, cache.run);
      const worktreeSync = new WorktreeSync(db, cache, worker.machine, remote, `${tag}/git/`);
      return { db, worker, tag, cache, planner, worktreeSync, memory: blankMemory(), epoch: cache.mode.epoch };
    };
    const local = this.#workerContexts.get(run.tag)?.then(advance, open) ?? open();
    this.#workerContexts.set(run.tag, local);
    return local;
  }
}

async function readRunState({ run, position }: LogPosition): Promise<RunStateCache> {
  const { header, parts } = await channel.read(run, 0, position);
  if (!header) throw new Error("A read from the start of a log brings its header.");
  const cache = new RunStateCache({ ...header, origin: { ...header.origin, cwd: process.cwd() } });
  cache.follow(parts);
  return cache;
}

const channel = openChannel<WorkerCalls>(process, new Service());
process.on("disconnect", () => process.exit());
// Other runs share this process, so it goes on.
process.on("uncaughtException", (error) =>
  console.error(`Code in the workflow threw outside any task: ${describeThrown(error)}`),
);
