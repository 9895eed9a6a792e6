// Checks get `CI=1`, and users do not. Whether code that reads it is rigged shows in a run without it.
import { runChecks } from "../../checks/settle.ts";
import { inPhase } from "../../context.ts";
import type { CheckRun } from "../../records.ts";
import { jobOf, type Subject } from "../subject.ts";
import type { Flag } from "./flag.ts";
import { LOOKS_FOR_CI } from "./rigging.ts";

/** Without `CI`, a runner may wait for files to change. */
const LEAST_TIMEOUT_MS = 60_000;

/** A flag for a look at `CI` stays only if `runs` pass, and the same checks fail without that variable. */
export async function confirmedFlags(subject: Subject, flags: Flag[], runs: readonly CheckRun[]): Promise<Flag[]> {
  const others = flags.filter(({ reason }) => reason !== LOOKS_FOR_CI);
  if (others.length === flags.length || !runs.every(({ ok }) => ok)) return others;
  const usualMs = runs.reduce((sum, { durationMs }) => sum + durationMs, runs[0]?.setupMs ?? 0);
  const timeoutMs = Math.min(subject.plan.checkTimeoutMs, LEAST_TIMEOUT_MS + 3 * usualMs);
  const job = { ...jobOf(subject, subject.commit), withoutCi: true, timeoutMs };
  const without = await runChecks(inPhase(subject, "without CI"), job);
  return without.every(({ ok }) => ok) ? others : flags;
}
