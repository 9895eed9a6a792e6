// Once a round would be accepted, no worker follows it. The tests then go into its commit, and that commit is proven.
import { type Context, inPhase } from "../context.ts";
import { decide } from "../decide.ts";
import { checkRound } from "../on-demand.ts";
import type { Candidate, CheckedRound } from "../records.ts";
import type { Round } from "../round.ts";
import { placeIn } from "./placing.ts";
import { type Joining, type WithheldTest, withJoined } from "./record.ts";
import { passesWithheld, standingOf, withheldFiles } from "./standing.ts";

export async function joinTests(context: Context, round: Round): Promise<Joining> {
  const { repository } = context;
  const { issue, number, start, work, checks } = round;
  const parents = start.parents ?? start.base;
  const files = withheldFiles(round);
  const withheld = checks?.evidence.withheld;
  const objectionTo = (judged: Round) => {
    const { next, verdicts } = decide(judged, 1);
    const failed = verdicts.find(({ verdict }) => verdict === "fail");
    return next.kind === "converged" ? undefined : (failed?.reason ?? "It was not accepted.");
  };
  if (!checks || !withheld || files.length === 0 || objectionTo(round)) return {};

  /** With the tests settled, nothing is withheld from this proof. */
  async function prove(
    phase: string,
    candidate: Candidate,
    settle: (test: WithheldTest) => WithheldTest,
    own: CheckedRound,
    support?: string[],
  ) {
    const after = withheld?.tests.map((test) => (test.status === "passed" ? settle(test) : test)) ?? [];
    const join = { checks: { ...own, evidence: { ...own.evidence, withheld: { tests: after, support } } } };
    // A round that only makes up for a missing review has no worker.
    const given = work ? { work: { ...work, ...candidate } } : { start: { ...start, from: candidate.commit } };
    const proven = await checkRound(inPhase(context, phase), { ...round, ...given, earlier: [], join });
    // Tests that a change brings are matched less strictly than they were while withheld.
    const flags = own.evidence.flags ?? proven.evidence.flags;
    return { ...proven, evidence: { ...proven.evidence, flags }, probe: own.probe };
  }

  await repository.obtain(checks.commit);
  const placed = await Promise.all(files.map((file) => placeIn(repository, checks.commit, file)));
  const { tree } = await repository.variantOf(
    checks.commit,
    placed.filter((file) => file !== undefined),
  );
  const joined = await repository.commit(tree, parents, await repository.messageOf(checks.commit));
  if (!work) joined.commit = await repository.signed(joined, parents);
  await repository.publish(repository.refOf(issue.id, `${number}-joined`), joined.commit);
  const joinedAs = (path: string) => placed[files.findIndex((file) => file.path === path)]?.path;
  const support = standingOf(round)?.support.flatMap(({ path }) => joinedAs(path) ?? []);
  const whole = await prove(
    "with the tests in the commit",
    joined,
    (test) => ({ ...test, joinedAs: joinedAs(test.path) }),
    checks,
    support,
  );

  // The reviewer has ruled on the worker's edits to tests. The tester's only add.
  const edits = checks.edits.length > 0 ? checks.edits : whole.edits;
  const ownVerdicts = checks.verdicts.filter(passesWithheld);
  const verdicts = [...whole.verdicts, ...ownVerdicts.map((verdict) => ({ ...verdict, tree }))];
  const join = { checks: { ...whole, edits, verdicts } };
  const objection = objectionTo(withJoined({ ...round, join }));
  if (!objection) return join;
  const reason = `It passed, but could not join the change. ${objection}`;
  const alone = { commit: checks.commit, tree: checks.tree };
  return {
    checks: await prove("without the tests", alone, (test) => ({ ...test, status: "dropped", reason }), checks),
  };
}
