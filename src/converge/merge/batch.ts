// Proves several changes together, and finds by halving how many of them can land.
import { counted } from "../../system/wording.ts";
import { runChecks, upTo } from "../checks/settle.ts";
import { type Context, inPhase } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import type { CheckRun } from "../records.ts";
import { commandsOf, jointSetup } from "../requirements.ts";
import type { QueuedChange } from "./queue.ts";
import type { Placed } from "./stack.ts";

export interface Member {
  entry: QueuedChange;
  /** On top of the member before it. */
  placed: Placed;
}

export interface Batch {
  members: Member[];
  /** Their checks must go on passing. */
  landed: readonly QueuedChange[];
  /** The checks that have already passed on the first member as it is placed. */
  passed: readonly string[];
  baselineOf(issue: Issue): CheckRun[];
}

export interface Outcome {
  /** How many members are proven together, from the first on. */
  size: number;
  runs: CheckRun[];
  /** What fails with one member more. */
  failing: string[];
}

export async function proveBatch(context: Context, batch: Batch): Promise<Outcome> {
  let size = batch.members.length;
  let failing: CheckRun[] = [];
  while (size > 0) {
    const runs = await runOn(context, batch, size);
    const failed = runs.filter(({ ok }) => !ok);
    if (failed.length === 0) return { size, runs, failing: failing.map(({ command }) => command) };
    failing = failed;
    // Only what has failed is run again until the change that broke it is found.
    let good = 0;
    while (size - good > 1) {
      const half = Math.floor((good + size) / 2);
      const still = (await runOn(context, batch, half, failing)).filter(({ ok }) => !ok);
      if (still.length === 0) good = half;
      else [size, failing] = [half, still];
    }
    size = good;
  }
  return { size, runs: [], failing: failing.map(({ command }) => command) };
}

async function runOn(context: Context, batch: Batch, size: number, only?: CheckRun[]): Promise<CheckRun[]> {
  const members = batch.members.slice(0, size);
  const entries = [...batch.landed, ...members.map(({ entry }) => entry)];
  const isDue = (list: string[]) => size > 1 || list.some((command) => !batch.passed.includes(command));
  const lists = entries.map(({ issue }) => commandsOf(issue)).filter(isDue);
  return runChecks(inPhase(context, `${counted(size, "change")} together`), {
    commit: members.at(-1)?.placed.commit ?? "",
    setup: jointSetup(entries.map(({ issue }) => issue)),
    lists: only ? upTo(lists, only) : lists,
    onBase: stillKnownToFail(entries, batch),
  });
}

/** The base's runs, less the failures that one of these changes has mended. */
function stillKnownToFail(entries: readonly QueuedChange[], { baselineOf }: Batch): CheckRun[] {
  const runs = new Map<string, CheckRun>();
  for (const { issue, verdict } of entries) {
    for (const own of baselineOf(issue)) {
      const { report, ...run } = runs.get(own.command) ?? own;
      const excused = verdict.knownFailures?.[own.command] ?? [];
      const failed = report?.tests.filter(({ status }) => status === "failed") ?? [];
      const tests = failed.filter(({ name }) => excused.includes(name));
      const left = report && { ...report, tests, failed: report.failed - failed.length + tests.length };
      runs.set(own.command, { ...run, report: left });
    }
  }
  return [...runs.values()];
}
