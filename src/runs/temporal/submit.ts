// Starts a run's executions, and sends them requests.

import { randomBytes, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import { rivalsOf } from "../../engine/rival-replies.ts";
import { checkRunId, newRunId, newRunTag } from "../../engine/start.ts";
import { reopens } from "../../records/requests.ts";
import { invalidInput, type SmithersError } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { refuseKeysIn } from "../../system/secrets.ts";
import { isBuiltIn, workflowFile } from "../../workflow/built-ins.ts";
import type { StartJob } from "../local/job.ts";
import { type Cluster, memoOf, RUN_WORKFLOW } from "./cluster.ts";
import { PAYLOAD_LIMIT } from "./log-entry.ts";
import { codeOfFile, machineOf, type Project, projectAt } from "./project.ts";
import type { Memo, PlannerInput, RunRequest, RunStart, WorkerRef, WorkflowVersion } from "./protocol.ts";
import type { Replica } from "./replica.ts";
import { WorkflowProcess } from "./workflow-process.ts";

/** Checks the workflow and its input as a local start does, and returns the run's id. */
export async function submitRun(cluster: Cluster, job: StartJob) {
  const cwd = resolve(job.cwd ?? ".");
  const { runId: id = newRunId(), input, settings } = job;
  checkRunId(id);
  const project = await projectAt(cwd);
  const file = workflowFile(job.file, cwd);
  const code = codeOfFile(project, isBuiltIn(job.file) ? job.file : file, cwd);
  const child = new WorkflowProcess(cwd, `p${randomBytes(6).toString("hex")}`, {});
  const { stayHere, ...checked } = await child.calls.preview(file, id, { input }).finally(() => child.stop());
  if (!PAYLOAD_LIMIT.fits(checked.input.value, checked.input.raw)) throw tooLarge("input");

  const createdAt = Date.now();
  const origin = { file, cwd, executable: [], temporal: cluster.settings.address };
  const run = { id, tag: newRunTag(), ...checked, origin, settings, createdAt };
  const start = { run, code, summary: { status: "running", updatedAt: createdAt }, position: 0, archived: 0 } as const;
  const news: PlannerInput[] = stayHere ? [{ kind: "bound", worker: checkoutOf(project), because: stayHere }] : [];
  if (await begin(cluster, project.queue, { ...start, news })) return id;
  const resume = ownCommand(origin.temporal, "up", "--resume", id);
  throw invalidInput(`Run ${id} already exists. Choose another id, or continue it: ${resume}`);
}

/** Returns the request's id, or undefined if the run has ended and the request is not one that reopens it. */
export async function submitRequest(cluster: Cluster, replica: Replica, request: RunRequest, code?: WorkflowVersion) {
  refuseKeysIn("What you sent", request);
  const { log } = replica;
  const news: PlannerInput = { kind: "request", id: randomUUID(), request, code };
  if (request.kind === "answer" && !PAYLOAD_LIMIT.fits(JSON.stringify(request.value))) throw tooLarge("answer");
  refuseSecondReply(replica, news.id, request);
  while (!(await cluster.tell(log.id, news))) {
    if (!reopens(request)) return undefined;
    const memo = memoOf(await log.refresh());
    const { run, archived } = log.start;
    const next = { run, code: code ?? memo.code, summary: memo.summary, position: log.parts.length, archived };
    // The last execution may have been terminated, and its assignments with it.
    const lost: PlannerInput[] = log.closed?.completed
      ? []
      : [{ kind: "request", id: randomUUID(), request: { kind: "cancel" } }];
    replica.absorb();
    for (const [task, { serial }] of replica.cache.active)
      lost.push({ kind: "landed", task: Number(task), serial, lost: "recalled" });
    if (await begin(cluster, memo.project, { ...next, previous: log.execution, news: [...lost, news] })) break;
  }
  return news.id;
}

/** A cluster takes requests in order, so a reply behind another to the same question would not count. */
export function refuseSecondReply({ log, replies, run }: Replica, id: string, request: RunRequest): void {
  if (request.kind !== "decide" && request.kind !== "answer") return;
  const queued = [...log.requests].filter(([each]) => !replies.has(each));
  const place = queued.findIndex(([each]) => each === id);
  const ahead = (place < 0 ? queued : queued.slice(0, place)).map(([, each]) => each);
  const [rival] = rivalsOf(request, ahead);
  if (!rival) return;
  const what = rival.kind === "answer" ? "An answer to" : rival.approved ? "An approval of" : "A denial of";
  const stop = ownCommand(run.origin.temporal, "cancel", log.id);
  const message = `${what} that request is already queued for a worker, so nothing was done. To keep it from taking effect: ${stop}`;
  throw invalidInput(message);
}

/** Stands for whichever worker runs in this checkout, now or later. */
function checkoutOf(project: Project): WorkerRef {
  return { name: `${hostname()}:${project.top}`, machine: machineOf(project), queue: project.queue };
}

/** False if the id is taken. */
async function begin(cluster: Cluster, project: string, start: RunStart): Promise<boolean> {
  const { input, settings, ...run } = start.run;
  try {
    await cluster.client.workflow.start(RUN_WORKFLOW, {
      workflowId: run.id,
      taskQueue: project,
      workflowIdReusePolicy: start.previous ? "ALLOW_DUPLICATE" : "REJECT_DUPLICATE",
      memo: { run, project, code: start.code, summary: start.summary } satisfies Memo,
      args: [start],
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

function tooLarge(what: string): SmithersError {
  return invalidInput(`The ${what} is over ${PAYLOAD_LIMIT.name}. Commit the data as a file, and give its path.`);
}
