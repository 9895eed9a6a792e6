// How much the passing checks show: that the change is needed, that it is run, or neither.
import { basename } from "node:path";
import { listed } from "../../system/wording.ts";
import { describeRun, namesOf } from "../checks/describe.ts";
import type { CheckRun, Strength, SupervisorEvidence } from "../records.ts";
import type { Replacement } from "../repository.ts";
import { breakAndRun } from "./exercise.ts";
import { isAutomation, isCode, isDocs, isLockfile, isManifest, isSurelyTest, isTest } from "./file-kinds.ts";
import { isWrittenBy, runVariant, type Subject, testsRun } from "./subject.ts";

type NewTests = SupervisorEvidence["newTests"];

const MOST_BROKEN_FILES = 100;
const REGULAR_FILE = "100";

/** Every install reads a manifest, so to break one would show nothing of what has changed in it. */
export const isSource = (path: string) =>
  ![isSurelyTest, isDocs, isAutomation, isManifest, isLockfile].some((is) => is(path));
const isSourceCode = (path: string) => isSource(path) && isCode(path);

/** Runs the change's tests on the base's code. */
export async function tryNewTests(subject: Subject, tests: Replacement[], runs: CheckRun[]): Promise<NewTests> {
  const { changes, commit, base, onBase } = subject;
  if (tests.length === 0) return undefined;
  // Or a test would fail for lack of the library that it is written with.
  const changesCode = changes.some(({ path }) => isSourceCode(path));
  const isDependency = ({ path }: { path: string }) =>
    changesCode && !isTest(path) && (isManifest(path) || isLockfile(path));
  const replacements = [...tests, ...changes.filter(isDependency).map(({ path }) => ({ path, from: commit }))];
  // Luck does not pick the change's own tests to fail, nor keep their files from compiling.
  const isPlain = (run: CheckRun) =>
    !run.setupFailed &&
    (namesOf(run, "failed").some((name) => isWrittenBy(subject, name)) ||
      (!run.report?.passed && !!run.errors && tests.some(({ path }) => run.output.includes(basename(path)))));
  const checks = await runVariant(subject, { phase: "the new tests on the base", of: base, replacements, isPlain });
  // Where a check fails on the base in any case, only a count can show that the new tests fail too.
  const outcomes = checks.map(({ ok, report, setupFailed, suspect }, at) => {
    const before = onBase[at];
    if (setupFailed || suspect) return undefined;
    if (ok || before?.ok) return !ok;
    return report && before?.report && report.failed > before.report.failed ? true : undefined;
  });
  const failWithoutChange = outcomes.includes(true) || (outcomes.includes(undefined) ? undefined : false);
  const files = tests.map(({ path }) => path);
  const isMore = runs.some((run, at) => testsRun(run) > testsRun(onBase[at]));
  const areAllNew = files.every((file) => changes.some(({ path, kind }) => path === file && kind === "add"));
  const isCounted = runs.some(({ report }) => report) && onBase.every(({ ok }) => ok) && !failWithoutChange;
  return { files, failWithoutChange, ran: isMore || (areAllNew && isCounted ? false : undefined), checks };
}

/** Why the change counts as tested, if it does. */
export function whatFailsWithout(
  { onBase, changes, provenBy }: Subject,
  runs: CheckRun[],
  newTests: NewTests,
): string | undefined {
  // A script that a check runs can be a test under any name. A Rust file is both.
  const changesSource = changes.some(
    ({ path }) => !isTest(path) && !isDocs(path) && (path.endsWith(".rs") || !newTests?.files.includes(path)),
  );
  for (const [at, before] of onBase.entries()) {
    // A check that the change's tests mend by themselves says nothing of its source.
    const without = changesSource && newTests && !newTests.checks[at]?.setupFailed ? newTests.checks[at] : before;
    if (before.ok || before.setupFailed || before.suspect || !without || without.suspect) continue;
    const excused = runs[at]?.knownFailures;
    const fixed = namesOf(without, "failed").filter((name) => !excused?.includes(name));
    if (excused && fixed.length > 0) return failWithout(fixed);
    if (!excused && without.exitCode !== 0) return `Without the change, ${describeRun(without)}.`;
  }
  const failing = newTests?.failWithoutChange ? newTests.files : provenBy;
  return failing && failWithout(failing);
}

export async function strengthOf(subject: Subject, runs: CheckRun[], newTests: NewTests): Promise<Strength> {
  const { repository, commit, changes } = subject;
  const changesSource = changes.some(({ path }) => isSource(path));
  const tested = whatFailsWithout(subject, runs, newTests);
  if (tested) return { proof: "tested", reason: tested, changesSource };
  const reviewed = (reason: string): Strength => ({ proof: "reviewed", reason, changesSource });
  if (runs.length === 0) return reviewed("There is no check.");

  const files = await repository.list(commit);
  const present = changes.map(({ path }) => path).filter((path) => files.get(path)?.startsWith(REGULAR_FILE));
  // That a manifest or a test is read does not show that the code beside it is run.
  const changesCode = changes.some(({ path }) => isSourceCode(path));
  const kind = changesCode ? isSourceCode : changesSource ? isSource : isTest;
  const ofKind = present.filter(kind);
  const paths = (ofKind.every(isTest) ? ofKind : ofKind.filter((path) => !isTest(path))).slice(0, MOST_BROKEN_FILES);
  if (paths.length === 0)
    return reviewed(changesSource ? "It only removes source, so there is nothing to run." : "It changes no source.");

  const noticed = await breakAndRun(subject, paths, runs);
  if (!noticed) return reviewed(`No check was seen to run the change to ${listed(paths)}.`);
  const reason = `\`${noticed}\` fails when the change to ${listed(paths)} is broken.`;
  return { proof: "exercised", reason, changesSource };
}

const failWithout = (names: readonly string[]) =>
  `Without the change, ${listed(names)} ${names.length > 1 ? "fail" : "fails"}.`;
