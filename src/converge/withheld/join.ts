// Once a round would be accepted, no worker follows it. The tests then go into its commit, and that commit is proven.
import { type Context, inPhase } from "../context.ts";
import { decide } from "../decide.ts";
import { checkRound } from "../proof/run-checks.ts";
import type { CheckedRound, Work } from "../records.ts";
import type { Round } from "../round.ts";
import { placeIn } from "./placing.ts";
import { type Joining, type WithheldTest, withJoined } from "./record.ts";
import { passesWithheld, withheldFiles } from "./standing.ts";

export async function joinTests(context: Context, round: Round): Promise<Joining> {
  const { repository } = context;
  const { issue, number, start, work, checks } = round;
  const files = withheldFiles(round);
  const withheld = checks?.evidence.withheld;
  const objectionTo = (judged: Round) => {
    const { next, verdicts } = decide(judged, 1);
    const failed = verdicts.find(({ verdict }) => verdict === "fail");
    return next.kind === "converged" ? undefined : (failed?.reason ?? "It was not accepted.");
  };
  if (!work || !checks || !withheld || files.length === 0 || objectionTo(round)) return {};

  /** With the tests settled, nothing is withheld from this proof. */
  async function prove(
    phase: string,
    candidate: Work,
    settle: (test: WithheldTest) => WithheldTest,
    own: CheckedRound,
  ) {
    const after = withheld?.tests.map((test) => (test.status === "passed" ? settle(test) : test)) ?? [];
    const join = { checks: { ...own, evidence: { ...own.evidence, withheld: { tests: after } } } };
    const proven = await checkRound(inPhase(context, phase), { ...round, work: candidate, earlier: [], join });
    return { ...proven, probe: own.probe };
  }

  await repository.obtain(checks.commit);
  const placed = await Promise.all(files.map((file) => placeIn(repository, checks.commit, file)));
  const { tree } = await repository.variantOf(
    checks.commit,
    placed.filter((file) => file !== undefined),
  );
  const joined = await repository.commit(tree, start.parents ?? start.base, await repository.messageOf(checks.commit));
  await repository.publish(repository.refOf(issue.id, `${number}-joined`), joined.commit);
  const joinedAs = (path: string) => placed[files.findIndex((file) => file.path === path)]?.path;
  const whole = await prove(
    "with the tests in the commit",
    { ...work, ...joined },
    (test) => ({ ...test, joinedAs: joinedAs(test.path) }),
    checks,
  );

  // The reviewer has ruled on the worker's edits to tests. The tester's only add.
  const edits = checks.edits.length > 0 ? checks.edits : whole.edits;
  const ownVerdicts = checks.verdicts.filter(passesWithheld);
  const verdicts = [...whole.verdicts, ...ownVerdicts.map((verdict) => ({ ...verdict, tree }))];
  const join = { checks: { ...whole, edits, verdicts } };
  const objection = objectionTo(withJoined({ ...round, join }));
  if (!objection) return join;
  const reason = `It passed, but could not join the change. ${objection}`;
  return { checks: await prove("without the tests", work, (test) => ({ ...test, status: "dropped", reason }), checks) };
}
