// Takes in what is sent to a run, and resets the tasks that it outdates.
import type { Signature } from "../records/acts.ts";
import { type Message, messageId, messagesOn } from "../records/messages.ts";
import type { Amendment } from "../records/requests.ts";
import type { TaskRecord } from "../records/runs.ts";
import { recordAct } from "./acts.ts";
import { resetFrom, resetTask, whyIrreversible } from "./reset.ts";
import type { RunContext } from "./run-context.ts";
import type { RunState } from "./state.ts";
import { toStored } from "./values.ts";

/** Returns the reason for a refusal, if it is refused. `started` says whether tasks may be running. */
export function amend(
  context: RunContext,
  amendment: Amendment<number> & Partial<Signature>,
  started: boolean,
): string | undefined {
  const { state, planner, journal } = context;
  const { messages = [] } = amendment;
  const fresh = messages.filter(({ topic, key }) => !key || !on(state, topic).some((each) => each.key === key));
  const again = amendment.again?.flatMap((seq) => state.tasks[seq] ?? []) ?? [];
  if (fresh.length === 0 && (messages.length > 0 || again.length === 0)) return undefined;
  const named = state.tasks[amendment.outdated ?? -1];
  const outdated = named?.state === "pending" ? undefined : named;

  const isRunning = (task: TaskRecord) => task.state === "running";
  const busy =
    again.find((task) => isRunning(task) || state.open.has(task)) ?? (outdated && state.tasks.find(isRunning));
  if (started && busy) return stillGoing(busy);
  const refusal = whyIrreversible(planner, outdated ? [outdated] : [], again);
  if (refusal !== undefined) return refusal;

  for (const { topic, ...message } of fresh) {
    state.receive(messageId(topic, on(state, topic).length + 1), toStored(message, message));
    recordAct(journal, { ...amendment, ...message }, { kind: "send", topic });
  }
  if (again[0]) recordAct(journal, amendment, { kind: "retry", task: again[0] });
  if (outdated) resetFrom(planner, [outdated]);
  for (const task of again) resetTask(state, task);
  if (again.length > 0) state.reindex();
  if (outdated || again.length > 0) planner.startOver();
  return undefined;
}

/** Begins or widens a detour if the request is only for some tasks. Any other request lets the whole run go on. */
export function steerDetour({ run, planner }: RunContext, only: string | undefined, started: boolean): void {
  const { status, error, settings } = run;
  const isStopped = !started && (status === "paused" || status === "cancelled" || status === "failed");
  const before = settings.detour ?? (isStopped ? { prefixes: [], status, error } : undefined);
  if (!before || (only === undefined && !settings.detour)) return;
  const detour = only === undefined ? undefined : { ...before, prefixes: [...before.prefixes, only] };
  run.settings = { ...settings, detour };
  planner.startOver();
}

export const stillGoing = ({ nodeId, state }: TaskRecord) =>
  `The run is still going, and "${nodeId}" is ${state}. Wait for it to end, or stop it first.`;

function on({ view }: RunState, topic: string): Message[] {
  return messagesOn(topic, (nodeId) => view.output(nodeId)?.output);
}
