// Which of the tester's tests stand at a round, from the outputs so far. No I/O.
import { posix } from "node:path";
import { clip } from "../../system/clip.ts";
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Verdict } from "../records.ts";
import { checksOf, RULES } from "../requirements.ts";
import type { Round } from "../round.ts";
import type { TestFile, WithheldEvidence, WithheldTest } from "./record.ts";

const LONGEST_REASON = 400;

export interface Standing {
  /** Those that are still withheld, and that the change must pass. */
  tests: (TestFile & { isCounted: boolean })[];
  support: TestFile[];
  /** Of all that the tester wrote, before this round has run any. */
  evidence: WithheldEvidence;
}

/** An issue that begins from a commit has its change already, and one with no check has nothing to run a test with. */
export const hasTester = (plan: Plan, issue: Issue) =>
  plan.testers !== undefined && !Object.hasOwn(plan.openings ?? {}, issue.id) && checksOf(issue).length > 0;

export const passesWithheld = ({ constraint, verdict }: Verdict) =>
  constraint === RULES.withheld.id && verdict === "pass";

/** The id of the statement that a test is wrong. */
export const claimOn = (round: Round, path: string) =>
  `withheld-${1 + ((round.earlier[0] ?? round).tests?.tests.findIndex((test) => test.path === path) ?? 0)}`;

export function standingOf(round: Round): Standing | undefined {
  if (!hasTester(round.plan, round.issue)) return undefined;
  const rounds = [...round.earlier, round];
  // From then on, they are part of the change, and guarded as the base's tests are.
  const accepted = rounds.findLast(({ join, verdict }) => join?.checks || verdict?.next.kind === "converged");
  const evidence = (accepted?.join?.checks ?? accepted?.checks)?.evidence.withheld;
  const ruled = (test: WithheldTest) => afterFeedback(round, test);
  if (accepted)
    return evidence && { tests: [], support: [], evidence: { ...evidence, tests: evidence.tests.map(ruled) } };
  const { tests: written, vetting } = rounds[0] ?? round;
  if (!written || !vetting) {
    const problem = written ? "Its tests could not be run on the base." : "The tester did not finish.";
    return { tests: [], support: [], evidence: { tests: [], problem } };
  }

  const kept = vetting.kept.map(({ path }) => ruled(afterDisputes(round, path)));
  const dropped = [...vetting.dropped, ...written.dropped].map((each) => ({ ...each, status: "dropped" as const }));
  const tests = written.tests.flatMap((test) => {
    const stands = kept.some(({ path, status }) => path === test.path && status !== "dropped");
    return stands
      ? { ...test, isCounted: vetting.kept.some(({ path, isCounted }) => path === test.path && isCounted) }
      : [];
  });
  const isForOthers = (file: TestFile) =>
    written.tests.some((test) => mentions(test, file)) && !tests.some((test) => mentions(test, file));
  const problem = kept.length === 0 ? "The tester wrote no test that could be used." : undefined;
  return {
    tests,
    support: tests.length > 0 ? written.support.filter((file) => !isForOthers(file)) : [],
    evidence: { tests: [...kept, ...dropped], problem },
  };
}

export function withheldFiles(round: Round): TestFile[] {
  const { tests = [], support = [] } = standingOf(round) ?? {};
  return [...tests, ...support];
}

/** By its name without the ending, in a string or an import. */
export function mentions({ text }: TestFile, { path }: TestFile): boolean {
  const name = posix.parse(path).name.replace(/\W/g, "\\$&");
  return new RegExp(String.raw`(["'/.]|\b(import|from|mod) )${name}(["'./;]| import\b|\r?$)`, "m").test(text);
}

/** A person's word is the last, also on a test that has joined. */
function afterFeedback({ feedback }: Round, test: WithheldTest): WithheldTest {
  const said = feedback.find(({ dropTests }) => dropTests?.includes(test.path));
  if (!said) return test;
  const { path, dispute, ruling } = test;
  const reason = `${said.by ?? "The user"} ruled it wrong: "${clip(said.text, LONGEST_REASON)}"`;
  return { path, dispute, ruling, status: "dropped", reason };
}

/** A test stands unless the reviewer has shown that it is wrong. */
function afterDisputes(round: Round, path: string): WithheldTest {
  const last = [...round.earlier, round].findLast(({ work }) => work?.dispute?.paths.includes(path));
  const ruling = last?.dispute?.verdicts.find(({ constraint }) => constraint === claimOn(round, path));
  const test = { path, dispute: last?.work?.dispute?.argument, ruling: ruling?.reason };
  return ruling?.pass
    ? { ...test, status: "dropped", reason: "The reviewer ruled it wrong." }
    : { ...test, status: "not-run" };
}
