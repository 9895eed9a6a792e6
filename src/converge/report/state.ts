// One word for how an issue stands, and why one that depends on others has not begun.
import type { RunStatus, TaskState } from "../../records/runs.ts";
import { listed } from "../../system/wording.ts";
import { isLost, type Standing } from "../backlog/standing.ts";

/**
 * - `queued`: its next task waits for a free slot, or for the checks of the base.
 * - `working`: one of its tasks is running.
 * - `waiting`: for a dependency, for quota or for another try, and it goes on by itself.
 * - `asking`: for a person's answer.
 * - `blocked`: a dependency has failed, or was closed.
 * - `stopped`: its run was paused or cancelled, or failed, before the issue had ended.
 * - `closed`: a person has given it up.
 */
export type IssueState =
  "queued" | "working" | "waiting" | "asking" | "blocked" | "stopped" | "failed" | "proven" | "merged" | "closed";

const HALTED: readonly (RunStatus | undefined)[] = ["paused", "cancelled", "failed", "finished"];

export const isHalted = (run?: RunStatus) => HALTED.includes(run);

/** `tasks` are the states of those that the issue is at. */
export function stateOf({ phase }: Standing, tasks: readonly (TaskState | undefined)[], run?: RunStatus): IssueState {
  if (phase !== "open" && phase !== "waiting") return phase;
  if (isHalted(run)) return "stopped";
  if (tasks.includes("running")) return "working";
  return phase === "waiting" || tasks.includes("waiting") ? "waiting" : "queued";
}

const HOW: Partial<Record<Standing["phase"], string>> = {
  failed: "did not converge",
  blocked: "could not start",
  closed: "was closed",
  asking: "waits for an answer",
  proven: "is to be merged first",
};

/** Undefined once it has begun. */
export function whyNotBegun({ phase, awaited }: Standing): string | undefined {
  if (awaited.length === 0) return undefined;
  const named = (phase === "blocked" ? awaited.filter(isLost) : awaited).map(
    (parent) => `${parent.issue.id} (which ${HOW[parent.phase] ?? "has not ended"})`,
  );
  return phase === "blocked" ? `Not started: it depends on ${listed(named)}.` : `It waits for ${listed(named)}.`;
}
