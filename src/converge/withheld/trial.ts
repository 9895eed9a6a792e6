// Runs the checks on a worker's commit with the withheld tests beside it.
import { listed } from "../../system/wording.ts";
import { describeRun, failingIn } from "../checks/describe.ts";
import { runChecks } from "../checks/settle.ts";
import { type Context, inPhase } from "../context.ts";
import { isWrittenBy, type Ruling, type Subject, testsRun } from "../proof/subject.ts";
import type { CheckRun } from "../records.ts";
import { commandsOf } from "../requirements.ts";
import type { Round } from "../round.ts";
import { whatStaysShared } from "../workspace/writable.ts";
import { concealer } from "./conceal.ts";
import { placeAll, placeIn } from "./placing.ts";
import type { TestFile, WithheldEvidence, WithheldTest } from "./record.ts";
import { type Standing, standingOf } from "./standing.ts";

type Failure = Pick<WithheldTest, "reason" | "output">;

/** A cache of the runner's could hold the tests, so the run gets its own `writable` paths where it can. */
export async function runWith(context: Context, round: Round, commit: string, files: readonly TestFile[]) {
  const { issue, baseline: onBase } = round;
  const looseFiles = await placeAll(context.repository, commit, files);
  const isolated = !(await whatStaysShared(context));
  return runChecks(context, { commit, setup: issue.setup, lists: [commandsOf(issue)], onBase, looseFiles, isolated });
}

export interface Trial {
  withheld?: WithheldEvidence;
  /** Absent if no test is withheld. */
  ruling?: Ruling;
  provenBy?: string[];
}

/** `own` are the checks on the commit by itself, if they have passed. */
export async function tryWithheld(subject: Subject, round: Round, own: CheckRun[] | undefined): Promise<Trial> {
  const { repository, commit } = subject;
  const standing = standingOf(round);
  if (!standing?.tests.length) return { withheld: standing?.evidence };
  if (!own) return { withheld: standing.evidence, ruling: ["not-judged", "The checks go first."] };
  const { tests, support, evidence } = standing;
  const conceal = concealer([...tests, ...support]);
  const count = (runs: CheckRun[] = []) => runs.reduce((sum, run) => sum + testsRun(run), 0);

  async function failureOf(chosen: Standing["tests"]): Promise<Failure | undefined> {
    for (const test of chosen) {
      if (await placeIn(repository, commit, test)) continue;
      return { reason: "The change has removed or replaced the file or the folder that it belongs in." };
    }
    const runs = await runWith(inPhase(subject, "with the withheld tests"), round, commit, [...chosen, ...support]);
    const failed = runs.find(({ ok }) => !ok);
    if (failed)
      return { reason: conceal(`${describeRun(failed)}${failingIn(failed)}.`), output: conceal(failed.output) };
    const written = { ...subject, added: chosen.map(({ text }) => text).join("\n"), changes: [] };
    const flaky = runs.flatMap(({ flaky = [] }) => flaky).filter((name) => isWrittenBy(written, name));
    if (flaky.length > 0) return { reason: conceal(`${listed(flaky)} passed only at the second try.`) };
    const isRun = count(runs) >= count(own) + chosen.filter(({ isCounted }) => isCounted).length;
    return isRun ? undefined : { reason: "The checks ran it on the base, and do not with the change." };
  }

  const together = await failureOf(tests);
  const failures = new Map<string, Failure>();
  for (const test of together && tests.length > 1 ? tests : []) {
    const alone = await failureOf([test]);
    if (alone) failures.set(test.path, alone);
  }
  if (together && failures.size === 0) for (const { path } of tests) failures.set(path, together);

  const after = (test: WithheldTest): WithheldTest => {
    const failure = failures.get(test.path);
    return test.status === "dropped" ? test : { ...test, ...failure, status: failure ? "failed" : "passed" };
  };
  const withheld = { ...evidence, tests: evidence.tests.map(after) };
  const reasons = [...failures].map(([path, { reason }]) => `${path}: ${reason}`);
  if (together) return { withheld, ruling: ["fail", reasons.join(" ")] };
  const provenBy = tests.map(({ path }) => path);
  return { withheld, ruling: ["pass", `The checks pass with ${listed(provenBy)}.`], provenBy };
}
