import { listed } from "../../system/wording.ts";
import type { Baseline, CheckRun } from "../records.ts";

export function namesOf(run: Pick<CheckRun, "report"> | undefined, wanted: "passed" | "failed"): string[] {
  return run?.report?.tests.flatMap(({ name, status }) => (status === wanted ? name : [])) ?? [];
}

/** A report without its names, for records that are kept small. */
export const countsOf = (report: CheckRun["report"]) => report && { ...report, tests: [] };

/** "`npm test` exited with 1 (3 passed, 1 failed)". */
export function describeRun({ command, ending, report }: Pick<CheckRun, "command" | "ending" | "report">): string {
  const counts = (["passed", "failed", "skipped"] as const).flatMap((kind) => {
    return report?.[kind] ? `${report[kind]} ${kind}` : [];
  });
  return `\`${command}\` ${ending}${counts.length > 0 ? ` (${counts.join(", ")})` : ""}`;
}

/** ": sums and rounds down", to follow `describeRun`. Empty if the runner named none. */
export function failingIn(run: Pick<CheckRun, "report">, most = 5): string {
  const names = namesOf(run, "failed");
  return names.length > 0 ? `: ${listed(names, most)}` : "";
}

/** Runners print a test's message this many lines before or after its name, at most. */
const AROUND_FAILURE = { before: 5, after: 30, names: 20 };

/** The lines of `output` that are near the name of a test that failed. All of it, if none is. */
export function aroundFailures(output: string, run: Pick<CheckRun, "report">): string {
  const failed = namesOf(run, "failed").slice(0, AROUND_FAILURE.names);
  const names = failed.flatMap((name) => name.split(/ [›>»] |::|#/).at(-1) || []);
  const lines = output.split("\n");
  const near = lines.map(() => false);
  for (const [at, line] of lines.entries()) {
    if (!names.some((name) => line.includes(name))) continue;
    near.fill(true, Math.max(0, at - AROUND_FAILURE.before), at + AROUND_FAILURE.after);
  }
  if (!near.includes(true)) return output;
  return lines.flatMap((line, at) => (near[at] ? line : near[at - 1] ? "[…]" : [])).join("\n");
}

/** One check on the base, as a person is told of it. */
export interface BaseCheck
  extends Pick<CheckRun, "command" | "ok" | "ending" | "durationMs" | "setupMs" | "report" | "flaky"> {
  failingTests: string[];
  /** The end of it, if it failed and no test is named. */
  output?: string;
}

export function summaryOf(baseline: Baseline): BaseCheck[] {
  const distinct = new Map(Object.values(baseline).flatMap((runs) => runs.map((run) => [run.command, run])));
  return [...distinct.values()].map((run) => {
    const { command, ok, ending, durationMs, setupMs, report, flaky } = run;
    const failingTests = namesOf(run, "failed");
    const output = ok || failingTests.length > 0 ? undefined : run.output.split("\n").slice(-10).join("\n");
    return { command, ok, ending, durationMs, setupMs, report: countsOf(report), flaky, failingTests, output };
  });
}

/** The tests that fail in `run`, if it failed by them alone and each of them fails on the base. */
export function knownFailuresIn(run: CheckRun, base: Pick<CheckRun, "report" | "errors">): string[] | undefined {
  const [now, before] = [namesOf(run, "failed"), namesOf(base, "failed")];
  if (run.ok || !run.report || !base.report || now.length === 0 || run.exitCode === undefined) return undefined;
  // Other tests never ran: nothing was built, or the runner stopped.
  if (run.report.passed === 0 || now.some((name) => name.endsWith("(ended early)"))) return undefined;
  // Two tests can share a name, and a runner can leave one out.
  const isAccountedFor = run.report.failed - now.length <= base.report.failed - before.length;
  // A linter or a compiler that runs beside the tests has no names.
  const isNoWorse = (run.errors ?? 0) <= (base.errors ?? 0);
  return isAccountedFor && isNoWorse && now.every((name) => before.includes(name)) ? now : undefined;
}
