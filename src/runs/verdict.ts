import { isoTime, type TaskRecord, type Wait } from "../records/runs.ts";
import type { RunSummary } from "../store/runs.ts";
import { formatDuration } from "../system/duration.ts";
import { counted, listed } from "../system/wording.ts";
import type { Waking } from "./local/waking.ts";

/** How a run stands, in a sentence or two. `tasks` are those that are running, waiting or failed. Show it `withLocalTimes`. */
export function verdictOf(run: RunSummary, live: boolean, tasks: readonly TaskRecord[], waking?: Waking): string {
  const { status, error } = run;
  const named = (chosen: readonly TaskRecord[]) => listed(chosen.map(({ nodeId }) => nodeId));
  const inState = (state: TaskRecord["state"]) => tasks.filter((task) => task.state === state);
  if (waking?.kept) return waking.text;
  if (status === "finished") {
    const failed = inState("failed");
    const despite = failed.length > 0 ? `, though ${counted(failed.length, "task")} failed: ${named(failed)}` : "";
    return `Finished in ${formatDuration(run.updatedAt - run.createdAt)}${despite}.`;
  }
  if (status === "failed") return error?.message.split("\n", 1)[0] ?? "Failed.";
  if (status === "cancelled") return "Cancelled.";
  if (status === "paused") return `Paused. ${error?.message ?? "It goes on when you resume it."}`;

  const waiting = (kind: Wait["kind"], what: string) => {
    const held = tasks.filter(({ wait }) => wait?.kind === kind);
    const until = held.reduce((earliest, { wait }) => Math.min(earliest, wait?.until ?? Infinity), Infinity);
    return held.length > 0 && `Waiting ${what}${until < Infinity ? ` until ${isoTime(until)}` : ""}: ${named(held)}.`;
  };
  const [fault] = tasks.flatMap(({ wait }) => (wait?.kind === "machine-fault" ? wait.reason.split("\n", 1) : []));
  const running = inState("running");
  const unowned = status === "running" ? "Its process ended before it did." : "No process is running it.";
  const sentences = [
    live && running.length > 0 && `Running ${named(running)}.`,
    waiting("waiting-approval", "for you"),
    waiting("waiting-quota", "for quota"),
    waiting("no-worker", "for a worker"),
    waiting("retry-backoff", "to retry"),
    waiting("machine-fault", "after a fault of the machine"),
    fault && (/[.!?]$/.test(fault) ? fault : `${fault}.`),
    waiting("waiting-timer", "for a timer"),
    !live &&
      status !== "waiting-approval" &&
      (waking?.by === "gateway" ? waking.text : `${unowned} Resume it to go on.`),
  ];
  return sentences.filter(Boolean).join(" ") || "Running.";
}
