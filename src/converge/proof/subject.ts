// A candidate commit, with all that is needed to run the checks on it and on variants of it.
import { type Job, runChecks } from "../checks/settle.ts";
import { type Context, inPhase } from "../context.ts";
import type { Issue } from "../issues/issue.ts";
import type { Candidate, CheckRun, Verdict } from "../records.ts";
import type { Replacement } from "../repository.ts";
import { commandsOf } from "../requirements.ts";
import type { FileChange } from "../trace/evidence.ts";

export interface Subject extends Candidate, Context {
  issue: Issue;
  base: string;
  onBase: CheckRun[];
  changes: FileChange[];
  diff: string;
  /** The lines that the diff adds, as one text. */
  added: string;
  /** Withheld tests that fail on the base, and pass with the change. */
  provenBy?: string[];
}

export type Ruling = [verdict: Verdict["verdict"], reason: string];

export function jobOf({ issue, onBase }: Subject, commit: string): Job {
  return { commit, setup: issue.setup, lists: [commandsOf(issue)], onBase };
}

export interface Variant extends Partial<Job> {
  /** What people are told is going on. */
  phase: string;
  /** Default: the candidate. */
  of?: string;
  replacements: readonly Replacement[];
}

export async function runVariant(subject: Subject, { phase, of, replacements, ...job }: Variant): Promise<CheckRun[]> {
  const { commit } = await subject.repository.variantOf(of ?? subject.commit, replacements);
  return runChecks(inPhase(subject, phase), { ...jobOf(subject, commit), ...job });
}

export const testsRun = (run?: CheckRun) => (run?.report?.passed ?? 0) + (run?.report?.failed ?? 0);

/** Whether the change writes a test, or the file that it is in. A runner may put its suites and its file before its name. */
export function isWrittenBy({ added, changes }: Subject, test: string): boolean {
  const parts = test.split(/ [›>»] |::|#/);
  const own = parts.at(-1)?.replace(/\s*[[(].*/, "") ?? "";
  const words = own.split(" ");
  // Mocha joins suites and test with spaces.
  const endings = words.slice(0, 20).map((_, at) => words.slice(at).join(" "));
  const name = /^[\w./]+$/.test(own) && own.replace(/\/.*/, "").split(".").at(-1);
  return (
    endings.some((ending) => ending && ["'", '"', "`"].some((quote) => added.includes(quote + ending + quote))) ||
    (!!name && ["def", "func", "fn", "void"].some((keyword) => added.includes(`${keyword} ${name}(`))) ||
    changes.some(({ path }) => `/${path}`.endsWith(`/${test}`))
  );
}
