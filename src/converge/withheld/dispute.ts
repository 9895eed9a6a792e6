// A withheld test may be wrong. The worker can say so, and the reviewer rules on it.
import { posix } from "node:path";
import { fenced } from "../feedback.ts";
import type { RoundRecord } from "../records.ts";
import type { Repository } from "../repository.ts";
import type { ReviewInput, ReviewRequest } from "../review/contract.ts";
import { type Round, sinceRevision } from "../round.ts";
import { DISPUTE_FILE, QUESTION_FILE } from "../work/question.ts";
import { concealer } from "./conceal.ts";
import type { Dispute, TestFile, WithheldTest } from "./record.ts";
import { claimOn, standingOf, withheldFiles } from "./standing.ts";

/** The tests that stand, and that failed when they were last run. */
function failing(round: Round): WithheldTest[] {
  const stands = new Set(standingOf(round)?.tests.map(({ path }) => path));
  const runs = round.earlier.flatMap(({ checks }) => checks?.evidence.withheld?.tests ?? []);
  const latest = new Map(runs.flatMap((test) => (test.status === "not-run" ? [] : [[test.path, test]])));
  return [...latest.values()].filter(({ path, status }) => status === "failed" && stands.has(path));
}

/** A test is ruled on once, unless a person has added to the issue since. */
function disputable(round: Round): string[] {
  const ruled = sinceRevision(round).flatMap(({ work, dispute }) => (dispute && work?.dispute?.paths) ?? []);
  return failing(round).flatMap(({ path }) => (ruled.includes(path) ? [] : path));
}

/** The earlier rounds that count as judged. A dispute may have changed what a tree has to pass. */
export function sinceDispute(round: Round): RoundRecord[] {
  const judged = round.work?.dispute ? [] : sinceRevision(round);
  const disputed = judged.findLastIndex(({ work }) => work?.dispute);
  return judged.slice(Math.max(0, disputed));
}

/** An argument that names no test is against all that fail. */
export function disputeIn(round: Round, argument: string | undefined): Dispute | undefined {
  if (argument === undefined) return undefined;
  const words = new Set(argument.match(/[\w.-]*\w/g));
  const named = failing(round).flatMap(({ path }) => (words.has(posix.basename(path)) ? path : []));
  const paths = disputable(round).filter((path) => named.length === 0 || named.includes(path));
  return paths.length > 0 ? { paths, argument } : undefined;
}

/** The claim is that the test is wrong, so that an answer which proves nothing leaves it standing. */
export async function disputeRequestFor(repository: Repository, round: Round): Promise<ReviewRequest> {
  const { issue, work } = round;
  const { tests = [], support = [] } = standingOf(round) ?? {};
  if (!work?.dispute) throw new Error(`Round ${round.number} of ${issue.id} has no dispute.`);
  const { paths, argument } = work.dispute;
  await repository.obtain(work.commit);
  const failures = failing(round).filter(({ path }) => paths.includes(path));
  const evidence: ReviewInput[] = [
    ...failures.map(({ path, reason, output = "" }) => ({
      id: `failure:${path}`,
      title: "How the worker's change fails the test",
      from: "supervisor" as const,
      text: `${reason}\n${output}`,
    })),
    { id: "argument", title: "Why the worker, who cannot see the test, disputes it", from: "worker", text: argument },
  ];
  const constraints = paths.map((path) => ({
    id: claimOn(round, path),
    text: `The test ${JSON.stringify(path)}, which another agent wrote from the issue alone, is wrong: a correct solution of the issue could fail it. Give "pass" only if it is wrong, and quote the line that is. Give "fail" if the issue asks for all that it expects. Judge the test, and not the worker's change.`,
  }));
  const diff = [...tests.filter(({ path }) => paths.includes(path)), ...support].map(asNewFile).join("");
  return { issue, constraints, tree: work.tree, diff, repository: repository.root, evidence, confidential: true };
}

function asNewFile({ path, text }: TestFile): string {
  const lines = text.replace(/\n$/, "").split("\n");
  const header = `diff --git a/${path} b/${path}\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,${lines.length} @@`;
  return `${[header, ...lines.map((line) => `+${line}`)].join("\n")}\n`;
}

/** For a worker's prompt: how the tests failed, and what it can do about that. */
export function withheldFeedback(round: Round): string[] {
  const tests = failing(round);
  const [conceal, open] = [concealerOf(round), disputable(round)];
  const upheld = (path: string) => standingOf(round)?.evidence.tests.find((test) => test.path === path)?.ruling;
  const advice = round.plan.review
    ? `Such a test can be wrong. If one expects what the issue does not ask for, do not bend the code to it: write its path and your reasons to \`${DISPUTE_FILE}\` at the top of this folder, and a reviewer rules on it, once.`
    : `Such a test can be wrong, and no reviewer is there to rule on it. If one expects what the issue does not ask for, do not bend the code to it: write its path and your reasons to \`${QUESTION_FILE}\`. A person can drop it by answering with \`--drop-test PATH\`, so tell them that.`;
  return [
    ...tests.flatMap(({ path, reason, output }) => {
      const ruling = upheld(path);
      return [
        `${path}: ${reason}`,
        ...(output ? [fenced(output)] : []),
        ...(ruling ? [`It was disputed, and it stands. The reviewer said: ${conceal(ruling)}`] : []),
      ];
    }),
    ...(open.length > 0 ? [advice] : []),
  ];
}

/** A reviewer is shown the tests, and may quote them. */
export const concealerOf = (round: Round) => concealer(withheldFiles(round));

/** For the review of a change that passes them. */
export function withheldInputs(round: Round): ReviewInput[] {
  const title =
    "Written by another agent from the issue alone. The change passes it, and it joins the change if you approve. The worker can neither see nor edit it, so do not quote it in a finding";
  return withheldFiles(round).map(({ path, text, was = "" }) => {
    const old = new Set(was.split("\n"));
    const own = text.split("\n").filter((line) => !old.has(line));
    return { id: `withheld:${path}`, title, from: "supervisor", text: own.join("\n") };
  });
}
