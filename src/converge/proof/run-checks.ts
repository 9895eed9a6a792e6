// The supervisor's evidence on a candidate commit, and its verdicts on all that needs no reviewer.

import { startOf } from "../../system/clip.ts";
import { redact } from "../../system/secrets.ts";
import { listed } from "../../system/wording.ts";
import { countsOf, describeRun, failingIn, namesOf } from "../checks/describe.ts";
import { runChecks } from "../checks/settle.ts";
import type { Context } from "../context.ts";
import type {
  CheckedRound,
  CheckRun,
  Requirement,
  Strength,
  SupervisorEvidence,
  TestEdit,
  Verdict,
} from "../records.ts";
import { checksOf, RULES, requirementsOf, whyTooWeak } from "../requirements.ts";
import type { GuardedEdit } from "../review/contract.ts";
import { type Round, workspaceName } from "../round.ts";
import { findContradictions } from "../trace/contradictions.ts";
import { sinceDispute } from "../withheld/dispute.ts";
import { type Joined, joinedBefore } from "../withheld/joined.ts";
import { withheldFiles } from "../withheld/standing.ts";
import { tryWithheld } from "../withheld/trial.ts";
import { wordsOfFilters } from "../workspace/git-config.ts";
import { judgeChange, judgeProtection, judgeSecrets } from "./change.ts";
import { isAutomation } from "./file-kinds.ts";
import { flagsOf } from "./flags/find-flags.ts";
import { describeFlag } from "./flags/flag.ts";
import { confirmedFlags } from "./flags/without-ci.ts";
import { strengthOf, tryNewTests, whatFailsWithout } from "./strength.ts";
import { isWrittenBy, jobOf, type Ruling, runVariant, type Subject } from "./subject.ts";
import { findTestTampering } from "./test-tampering.ts";
import { isWorthProbing } from "./untested.ts";
import { checkWithoutTampering, patchesInSetup } from "./weakening.ts";

const LONGEST_STORED_DIFF = 100_000;
const MOST_DOUBTS_NAMED = 6;

export async function checkRound(context: Context, round: Round): Promise<CheckedRound> {
  const { repository } = context;
  const { issue, start, work, baseline: onBase } = round;
  const { base } = start;
  await repository.obtain(base, work?.commit ?? start.from);
  // It is signed here, where a key that has locked itself overnight costs no worker's round.
  const isNew = work && !start.parents?.includes(work.commit);
  const commit = isNew ? await repository.signed(work, start.parents ?? base) : (work?.commit ?? start.from);
  if (work && commit !== work.commit)
    await repository.publish(repository.refOf(workspaceName(round), `${round.number}-signed`), commit);
  const tree = await repository.git(["rev-parse", `${commit}^{tree}`]);

  // To run a rejected tree again would only give a flaky check or a wavering reviewer another throw.
  const repeated = sinceDispute(round).find(
    ({ checks, work: its }) =>
      checks?.tree === tree &&
      checks.base === base &&
      checks.evidence.checks.length === onBase.length &&
      // A file that was left out for its secret is in neither tree.
      !its?.secrets === !work?.secrets,
  );
  const candidate = { ...context, issue, base, commit, tree, onBase };
  const seen = repeated?.checks
    ? { ...repeated.checks, commit, repeats: repeated.number }
    : await inspect({ ...candidate, ...(await changeOf(context, base, commit)) }, round);
  const checked = { ...seen, contradictions: work ? findContradictions(work.trace, seen.evidence) : [] };
  return { ...checked, probe: isWorthProbing(round, checked) };
}

async function changeOf({ repository }: Context, base: string, commit: string) {
  const [changes, diff] = await Promise.all([repository.changes(base, commit), repository.diff(base, commit)]);
  const added = diff.split("\n").filter((line) => line.startsWith("+"));
  return { changes, diff, added: added.join("\n") };
}

async function inspect(subject: Subject, round: Round): Promise<Omit<CheckedRound, "contradictions">> {
  const { plan, issue, base, commit, tree, onBase, changes, diff } = subject;
  const runs =
    changes.length === 0 ? onBase : await failFlakyTests(subject, await runChecks(subject, jobOf(subject, commit)));
  const checks = runs.map((run, at) => {
    const { ok = false, ending = "", report } = onBase[at] ?? {};
    return { ...run, id: checksOf(issue)[at]?.id ?? "", onBase: { ok, ending, report: countsOf(report) } };
  });
  // A merge would run the change's own version of a filter's script, in the user's checkout.
  const scripts = wordsOfFilters(await subject.repository.config());
  const automation = changes
    .map(({ path }) => path)
    .filter((path) => isAutomation(path) || scripts.some((word) => `/${word}`.endsWith(`/${path}`)));
  const joined = await joinedBefore(subject, round);
  const flags = await confirmedFlags(subject, await flagsOf(subject, joined?.written ?? withheldFiles(round)), runs);
  const evidence: SupervisorEvidence = {
    filesChanged: changes,
    diff: redact(startOf(diff, LONGEST_STORED_DIFF)),
    diffCut: diff.length > LONGEST_STORED_DIFF,
    checks,
    ...(automation.length > 0 && { automation }),
    ...(flags.length > 0 && { flags }),
  };

  const rulings = new Map<string, Ruling>([[RULES.change.id, await judgeChange(subject, runs, round.conflicts)]]);
  const secrets = await judgeSecrets(subject, round.work?.secrets);
  if (secrets) rulings.set(RULES.secrets.id, secrets);
  for (const run of checks) rulings.set(run.id, [run.ok ? "pass" : "fail", reasonFor(run)]);
  for (const constraint of issue.constraints) {
    if (constraint.kind === "protect") rulings.set(constraint.id, await judgeProtection(subject, constraint.glob));
  }
  const passes = [...rulings.values()].every(([verdict]) => verdict === "pass");
  const { withheld, ruling, provenBy } = await tryWithheld(subject, round, passes ? runs : undefined);
  if (ruling) rulings.set(RULES.withheld.id, ruling);
  const isOpen = passes && ruling?.[0] !== "fail";
  const closer = isOpen ? await lookCloser({ ...subject, provenBy }, round, runs, evidence, joined) : undefined;
  for (const [id, ruling] of closer?.rulings ?? []) rulings.set(id, ruling);

  const rule = ({ id, kind, text }: Requirement): Verdict => {
    const [verdict, reason] = rulings.get(id) ?? ["not-judged", "The checks go first."];
    return { constraint: id, kind, text, verdict, reason, tree, by: "supervisor" };
  };
  const requirements = requirementsOf(plan, issue, automation.length > 0 || flags.some(({ guarded }) => guarded));
  const verdicts = [...(secrets ? [RULES.secrets] : []), ...requirements, ...(ruling ? [RULES.withheld] : [])].map(
    rule,
  );
  return {
    base,
    commit,
    tree,
    evidence: { ...evidence, ...closer?.evidence, withheld: joined?.evidence ?? withheld },
    edits: closer?.edits ?? [],
    verdicts,
  };
}

/** A test that the change writes or has to mend must pass every time. Where no test is named, twice in a row will do. */
async function failFlakyTests(subject: Subject, runs: CheckRun[]): Promise<CheckRun[]> {
  const isUnnamed = ({ ok, flaky }: CheckRun, at: number) => ok && flaky?.length === 0 && !subject.onBase[at]?.ok;
  const third =
    runs.some(isUnnamed) &&
    (await runVariant(subject, { phase: "a third time", replacements: [], isPlain: () => true }));
  return runs.map((run, at) => {
    const last = third && isUnnamed(run, at) ? third[at] : undefined;
    if (last && !last.ok) return { ...last, flaky: [] };
    const owed = run.flaky?.filter(
      (name) => namesOf(subject.onBase[at], "failed").includes(name) || isWrittenBy(subject, name),
    );
    if (!run.ok || !owed?.length) return run;
    return { ...run, ok: false, ending: `passed only at its second try, and ${listed(owed)} must pass every time` };
  });
}

function reasonFor(run: CheckRun): string {
  const { ok, flaky, knownFailures } = run;
  const excuse = knownFailures && ` These fail on the base too: ${listed(knownFailures, 10)}.`;
  const luck =
    flaky && (flaky.length > 0 ? ` Flaky: ${listed(flaky, 10)}.` : " It is flaky: one run failed and another passed.");
  return `${describeRun(run)}${ok ? "" : failingIn(run)}.${excuse ?? ""}${luck ?? ""}`;
}

/** For a change whose checks pass: are they still the base's checks, and how much do they show? */
async function lookCloser(subject: Subject, round: Round, runs: CheckRun[], seen: SupervisorEvidence, joined?: Joined) {
  const { automation = [], flags = [] } = seen;
  const { repository, plan, issue, base, commit, changes } = subject;
  const commands = [issue.setup ?? "", ...runs.map(({ command }) => command)];
  const comparison = { base, commit, changes, commands, folder: plan.folder };
  const own = await findTestTampering(repository, comparison);
  // Tests that have joined are guarded as old ones, and still prove the change as new ones.
  const tampering = joined
    ? { ...(await findTestTampering(repository, { ...comparison, ...joined.guarded })), newTests: own.newTests }
    : own;
  const shown = round.start.kind === "merge" ? round.earlier.at(-1)?.checks?.evidence : undefined;

  const weakening = runs.length > 0 ? checkWithoutTampering(subject, tampering, runs) : undefined;
  // A service is shared, so two runs would trip over each other there.
  if (plan.services?.length) await weakening;
  const trial = shown || runs.length === 0 ? shown?.newTests : tryNewTests(subject, tampering.newTests, runs);
  await Promise.allSettled([weakening, trial]);
  const [{ restored, doubts = [] } = {}, newTests] = await Promise.all([weakening, trial]);

  const { moved } = tampering;
  doubts.push(...patchesInSetup(subject, newTests));
  const guarded =
    automation.length > 0 && `The change edits ${listed(automation)}, which says what CI, git or Smithers runs.`;
  for (const flag of flags) if (flag.guarded) doubts.push({ path: flag.path, reason: describeFlag(flag) });
  const reasons = [...new Set(doubts.map(({ reason }) => reason))].slice(0, MOST_DOUBTS_NAMED);
  const objection = [...reasons, guarded].filter(Boolean).join(" ");
  const paths = new Set([...doubts.map(({ path }) => path), ...automation]);
  const edits: GuardedEdit[] = [...paths].map((path) => ({ path, reason: objection }));
  const weakened: Ruling = objection
    ? [plan.review ? "not-judged" : "fail", objection]
    : ["pass", untouched(restored ? moved : [])];

  const { strength, ruling } = shown
    ? { strength: shown.strength, ruling: ["pass", "That was shown before the target branch moved."] satisfies Ruling }
    : await judgeProof(subject, runs, newTests, weakened[0] === "fail");
  const rulings: [string, Ruling][] = [
    [RULES.testTampering.id, weakened],
    [RULES.proof.id, ruling],
  ];
  const goalposts = restored && { moved, checks: restored };
  const { untested, probes } = shown ?? {};
  return { edits, rulings, evidence: { goalposts, newTests, strength, untested, probes } };
}

function untouched(moved: TestEdit[]): string {
  if (moved.length === 0) return "No existing test or runner was edited.";
  return `The checks also pass with the edits to ${listed(moved.map(({ path }) => path))} undone.`;
}

/** The ruling counts only with no reviewer. No run is spent on the strength of a round that is lost in any case. */
async function judgeProof(
  subject: Subject,
  runs: CheckRun[],
  newTests: SupervisorEvidence["newTests"],
  isLost: boolean,
) {
  if (subject.plan.verifies)
    return judgeStrength(subject, isLost ? undefined : await strengthOf(subject, runs, newTests));
  const tested = whatFailsWithout(subject, runs, newTests);
  // It failed for lack of the change's own test, which is worth something only if that test runs the change.
  const mended = subject.onBase.find(({ ok, suspect }, at) => !ok && !suspect && runs[at]?.exitCode === 0);
  const mayConverge = !isLost && (subject.plan.review || tested || mended);
  const strength = mayConverge ? await strengthOf(subject, runs, newTests) : undefined;
  const reason = tested ?? (mended && strength?.proof === "exercised" && `Without the change, ${describeRun(mended)}.`);
  const ruling: Ruling = reason ? ["pass", reason] : ["fail", whyUnproven(newTests)];
  return { strength, ruling };
}

function judgeStrength({ plan }: Subject, strength: Strength | undefined): { strength?: Strength; ruling: Ruling } {
  if (!strength) return { ruling: ["not-judged", "The tests go first."] };
  const weak = whyTooWeak(plan, strength);
  const next = `Add a test that fails without the change, or give --min-proof ${strength.proof}.`;
  return { strength, ruling: weak ? ["fail", `${weak} ${next}`] : ["pass", `It is "${strength.proof}".`] };
}

function whyUnproven(newTests: SupervisorEvidence["newTests"]): string {
  const unneeded = newTests?.ran === false ? "they do not run its new tests" : "no test of its own fails either";
  const cause = newTests ? unneeded : "it adds no test";
  return `Nothing is proven: the checks pass without the change, and ${cause}. Add a test that fails without it.`;
}
