// Runs each of the tester's tests on the base, and keeps those that fail there for a reason that the issue explains.
import { posix } from "node:path";
import { listed } from "../../system/wording.ts";
import { type Context, inPhase } from "../context.ts";
import { outcomeOf } from "../proof/probes/outcome.ts";
import { testsRun } from "../proof/subject.ts";
import type { CheckRun } from "../records.ts";
import { discard } from "../repository.ts";
import type { Round } from "../round.ts";
import type { Vetting } from "./record.ts";
import { testerClone } from "./tester.ts";
import { runWith } from "./trial.ts";

/** How interpreters and compilers name what does not exist yet. */
const MISSING = new RegExp(
  String.raw`(?:${[
    "an export named",
    "Named export",
    "no exported member(?: named)?",
    "Cannot find (?:module|name)",
    "Failed to (?:load url|resolve import)",
    "Property(?= '\\w+' does not exist)",
    "cannot import name",
    "No module named",
    "undefined:",
    "no field or method",
    "cannot find (?:function|value|type|struct, variant or union type|macro)",
    "unresolved imports?",
    "no (?:method|field|variant|function or associated item) named",
    "symbol: +(?:method|class|variable)",
    "undefined reference to",
    "implicit declaration of function",
  ].join("|")}) ['"\`‘]?([\w./:@-]+)`,
  "g",
);

export async function vet(context: Context, round: Round): Promise<Vetting> {
  const { tests = [], support = [] } = round.tests ?? {};
  const { issue, start, baseline } = round;
  await discard(testerClone(context, round).workspace.folder);
  const vetting: Vetting = { kept: [], dropped: [] };
  for (const test of tests) {
    const { path } = test;
    const runs = await runWith(inPhase(context, `${path} on the base`), round, start.base, [test, ...support]);
    const reason = whyUnfit(runs, baseline, `${issue.title}\n${issue.body}`);
    if (reason) vetting.dropped.push({ path, reason });
    else vetting.kept.push({ path, isCounted: runs.some((run, at) => testsRun(run) > testsRun(baseline[at])) });
  }
  return vetting;
}

/** The worker cannot mend a test, so every check that it breaks must be one that solving the issue mends. */
export function whyUnfit(runs: CheckRun[], baseline: CheckRun[], issue: string): string | undefined {
  const words = new Set(issue.toLowerCase().match(/\w+/g));
  const isInIssue = (name: string) => {
    const own = name.includes("/") ? posix.parse(name).name : (name.split(/[.:]/).findLast(Boolean) ?? "");
    return !!own
      .toLowerCase()
      .match(/\w+/g)
      ?.every((word) => words.has(word));
  };
  const broken = runs.flatMap((run, at) => (isWorse(run, baseline[at]) ? { run, before: baseline[at] } : []));
  if (broken.length === 0) return "No check was seen to fail because of it on the base.";
  for (const { run, before } of broken) {
    // The error that the issue is about is no sign of a test that does not load.
    const output = run.output.replace(/\b\w+Error\b/g, (name) => (words.has(name.toLowerCase()) ? "" : name));
    if (outcomeOf({ ...run, output }, before) === "noticed") continue;
    const named = new Set([...run.output.matchAll(MISSING)].map(([, name = ""]) => name));
    const missing = [...named].filter((name) => !before?.output.includes(name));
    if (missing.length === 0) return `\`${run.command}\` rejects it without running it.`;
    const guessed = missing.filter((name) => !isInIssue(name));
    if (guessed.length > 0) return `It needs ${listed(guessed)}, which the issue does not name.`;
  }
  return undefined;
}

/** Where a check fails in any case, only its counts can show that a test has made it worse. */
function isWorse(run: CheckRun, before: CheckRun | undefined): boolean {
  if (run.ok || before?.ok) return !run.ok;
  return (run.report?.failed ?? 0) > (before?.report?.failed ?? 0) || (run.errors ?? 0) > (before?.errors ?? 0);
}
