import type { RunError, RungNote, RunRecord } from "../records/runs.ts";
import { ownCommand } from "../system/own-command.ts";
import { listed } from "../system/wording.ts";

/**
 * A task that no agent can take has not failed, if this process only lacks a key of the shell that started the run.
 * `absent` names the variables of all such keys. Returns the reason to pause, if that may be the cause.
 */
export function pauseForKeys(run: RunRecord, nodeId: string, rungs: readonly RungNote[], absent: readonly string[]) {
  const out = rungs.filter(({ kind }) => kind === "out");
  if (out.length === 0 || absent.length === 0) return undefined;
  // A harness may say only that it is not logged in.
  const named = absent.filter((name) => out.some(({ reason }) => reason.includes(name)));
  const resume = ownCommand(run.origin.temporal, "up", "--resume", run.id);
  const lacked = listed(named.length > 0 ? named : absent);
  const message = `No agent can take "${nodeId}" here, where the run's ${lacked} is not set. Resume it from a shell that has it: ${resume}`;
  return { code: "KEY_MISSING", message, needsKeys: named.length > 0 ? named : [...absent] } satisfies RunError;
}
