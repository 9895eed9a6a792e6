// Takes a person's message straight to the workers whose agents are at work in a run.
import type { Steering } from "../../records/requests.ts";
import { invalidInput } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { recordsOf } from "../tasks.ts";
import type { Cluster } from "./cluster.ts";
import type { Replica } from "./replica.ts";

/** Throws unless an agent has taken the message. */
export async function steerOnCluster(
  cluster: Cluster,
  { db, run, cache }: Replica,
  project: string,
  message: Steering,
  nodeId?: string,
): Promise<void> {
  const meant = nodeId === undefined ? undefined : recordsOf(db, run, nodeId).at(-1)?.seq;
  const tasks = [...cache.active].flatMap(([task, { rung }]) => (rung && (meant ?? +task) === +task ? +task : []));
  const machines = new Set(tasks.map((task) => cache.active.get(task)?.machine));
  // An attempt that has only just begun has yet to say where it is.
  const workers = (await cluster.workersOn(project)).filter(
    ({ machine }) => machines.has(machine) || machines.has(undefined),
  );
  const about = { run: { id: run.id, tag: run.tag }, tasks, ...message };
  const answers = await Promise.all(workers.map((worker) => cluster.ask(project, [worker], "steer", about)));
  const heard = answers.filter((answer) => !!answer);
  if (heard.some(({ refusal }) => refusal === undefined)) return;
  const none = `No agent is at work in run ${run.id}. See: ${ownCommand(cluster.settings.address, "why", run.id)}`;
  throw invalidInput(heard[0]?.refusal ?? none);
}
