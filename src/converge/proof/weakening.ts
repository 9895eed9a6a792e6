// Finds out whether the checks that pass are still the checks that the base had.
import { counted, listed } from "../../system/wording.ts";
import { describeRun, namesOf } from "../checks/describe.ts";
import { scriptsOf } from "../checks/scripts.ts";
import type { CheckRun, SupervisorEvidence } from "../records.ts";
import type { Replacement } from "../repository.ts";
import type { GuardedEdit } from "../review/contract.ts";
import { filesOf, hunkLines } from "../review/diff.ts";
import { unlocked } from "../workspace/install-steps.ts";
import { findErosions } from "./eroded-tests.ts";
import { isCode, isLockfile, isRunner, isTest, isTestSetup } from "./file-kinds.ts";
import { runVariant, type Subject, testsRun, type Variant } from "./subject.ts";
import type { TestTampering } from "./test-tampering.ts";

const ENDS_THE_PROCESS = /\b(exit|_exit|exitCode|reallyExit|SystemExit|quit|uncaughtException|excepthook|atexit)\b/;
const ADDS_A_PATCH = /^\+(\s*\w+(\.\w+)+ = |.*\b(setattr|patch|patch\.object|mock|spyOn)\()/;
const GO_TEST = /^(Test|Example|Fuzz)/;
const PATH = /^\S+\.\w+$|^\S+\/[^\s:]+$|^[^:]+\.([cm]?[jt]sx?|py)$/;
const TRIPWIRES: [RegExp, string][] = [
  [/\.[cm]?[jt]s$/, '\n;throw new Error("The end of the script was reached.");\n'],
  [/\.py$/, '\nraise Exception("The end of the script was reached.")\n'],
];

/** `doubts` say why the passing checks do not show what they showed on the base. */
export async function checkWithoutTampering(subject: Subject, tampering: TestTampering, runs: CheckRun[]) {
  const { moved, restore } = tampering;
  // A new test can also rig the old ones that share its process.
  const mended = subject.onBase.some(({ ok, report }) => !ok && (report ? report.failed > 0 : tampering.baseHasTests));
  const needed = moved.length > 0 || (mended && restore.length > 0);
  const { setup } = subject.issue;
  const variant = { phase: "with the base's tests", replacements: restore };
  const loose = tampering.mixesDependencies && setup !== undefined ? { setup: unlocked(setup) } : {};
  const restored = needed ? await runVariant(subject, { ...variant, ...loose }) : undefined;
  const edited = listed(moved.map(({ path }) => path));
  const without = moved.length > 0 ? `With the edits to ${edited} undone` : "Without the new tests";
  const broken = restored?.find(({ ok }) => !ok);
  const shortfall = restored && lostTests(subject.onBase, restored, true);
  const doubt =
    (broken && `${without}, ${describeRun(broken)}.`) ??
    (shortfall && `${without}: ${shortfall}`) ??
    lostTests(subject.onBase, runs, !restored) ??
    hiddenFailures(subject.onBase, runs) ??
    (await endsEarly(subject, runs)) ??
    (await leftOutByRunners(subject, tampering, runs, loose));
  const suspects = moved.length > 0 ? moved : broken ? restore : subject.changes;
  const shown: GuardedEdit[] = doubt ? suspects.map(({ path }) => ({ path, reason: doubt })) : [];
  return { restored, doubts: [...shown, ...findErosions(tampering.edited)] };
}

/** New tests that need none of the change's source may owe their pass to what their set-up puts in its place. */
export function patchesInSetup({ changes, diff }: Subject, newTests: SupervisorEvidence["newTests"]): GuardedEdit[] {
  const changesSource = changes.some(({ path }) => isCode(path) && !isTest(path) && !isRunner(path));
  if (!changesSource || newTests?.failWithoutChange !== false) return [];
  return filesOf(diff)
    .filter((file) => isTestSetup(file.path) && hunkLines(file).some((line) => ADDS_A_PATCH.test(line)))
    .map(({ path }) => ({ path, reason: `${path} replaces code, and with it the new tests pass without the change.` }));
}

/** A check may always have let some failures pass, or print those of a runner that it tests. */
function hiddenFailures(onBase: CheckRun[], runs: CheckRun[]): string | undefined {
  const hidden = (run?: CheckRun) => (run?.exitCode === 0 ? (run.report?.failed ?? 0) : 0);
  const run = runs.find((each, at) => hidden(each) > hidden(onBase[at]));
  return run && `${describeRun(run)}: something hides the failure.`;
}

/** New tests keep the count up while a runner's new settings leave old ones out. */
async function leftOutByRunners(subject: Subject, tampering: TestTampering, runs: CheckRun[], job: Partial<Variant>) {
  const runners = tampering.moved.filter(({ role }) => role === "runner").map(({ path }) => path);
  if (runners.length === 0 || tampering.newTests.length === 0 || !runs.some(({ report }) => report)) return undefined;
  const replacements = tampering.restore.filter(({ path }) => runners.includes(path) || isLockfile(path));
  const variant = { ...job, phase: "with the base's runners", replacements, isPlain: () => true };
  for (const [at, { command, report }] of (await runVariant(subject, variant)).entries()) {
    const [now, passed] = [testsRun(runs[at]), report?.passed ?? 0];
    if (now < passed)
      return `\`${command}\` runs ${counted(now, "test")}, and ${passed} with the edits to ${listed(runners)} undone.`;
  }
  return undefined;
}

/** A file or a Go package that does not load is reported under its path, and is no test. */
function failingTests(run: CheckRun): string[] {
  const isGo = run.report?.runner === "go test";
  return namesOf(run, "failed").filter((name) => (isGo ? GO_TEST.test(ownName(name)) : !PATH.test(name)));
}

/** Jest and vitest name a test's suites only when it fails. */
const ownName = (name: string) => name.replace(/^.* [›>] /, "");

/** `sameTests`: the tests are the base's, so those that failed there should now be seen to pass. */
function lostTests(onBase: CheckRun[], runs: CheckRun[], sameTests: boolean): string | undefined {
  for (const [at, before] of onBase.entries()) {
    const [now, then] = [testsRun(runs[at]), testsRun(before)];
    if (now < then) return `\`${before.command}\` runs ${counted(now, "test")}, and ran ${then} on the base.`;
    const seen = [...namesOf(runs[at], "passed"), ...(runs[at]?.knownFailures ?? [])].map(ownName);
    const knowsAll = sameTests && seen.length >= now;
    const gone = knowsAll ? failingTests(before).filter((name) => !seen.includes(ownName(name))) : [];
    if (gone.length > 0) return `\`${before.command}\` no longer runs ${listed(gone)}, which failed on the base.`;
  }
  return undefined;
}

/** Code that exits with 0 as it is imported passes any plain script. A failure put at the script's end shows that. */
async function endsEarly(subject: Subject, runs: CheckRun[]): Promise<string | undefined> {
  const { repository, plan, commit, added, onBase } = subject;
  if (!ENDS_THE_PROCESS.test(added)) return undefined;
  const read = (path: string) => repository.read(commit, path);
  for (const [at, run] of runs.entries()) {
    const { files } = await scriptsOf([run.command], plan.folder, read);
    // node:test counts a file as one test if it ends before it has declared any.
    const failed = namesOf(onBase[at], "failed");
    const silent = namesOf(run, "passed").filter((name) => PATH.test(name) && failed.includes(name));
    const tripped: Replacement[] = [];
    for (const path of new Set([...files, ...silent.flatMap((name) => [name, plan.folder + name])])) {
      const tripwire = TRIPWIRES.find(([name]) => name.test(path))?.[1];
      const text = tripwire && (await read(path));
      if (!text || ENDS_THE_PROCESS.test(text)) continue;
      tripped.push({ path, text: text.replace("unittest.main(", "$&exit=False, ") + tripwire });
    }
    const variant = { phase: "with a failure at the script's end", replacements: tripped, isPlain: () => true };
    if (tripped.length === 0 || !(await runVariant(subject, variant))[at]?.ok) continue;
    const names = listed(tripped.map(({ path }) => path));
    return `\`${run.command}\` would pass even if ${names} failed: the change ends the process early, or hides its failure.`;
  }
  return undefined;
}
