// What a later run needs to know of a proven issue. It is kept in the repository, as a tag object under `refs/proven/`,
// so it outlives the run's records, keeps its commit from git's garbage collection and travels through a remote.
import { z } from "zod";
import { parseJson } from "../../system/parse-json.ts";
import { fingerprint, redact } from "../../system/secrets.ts";
import { digestOf } from "../issues/tracking.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import type { CheckRun, Decision, Earlier, Merged, SupervisorEvidence } from "../records.ts";
import { PUSH, type Repository } from "../repository.ts";
import type { Round } from "../round.ts";
import { isProven } from "./standing.ts";

const PREFIX = "refs/proven/";
const VERSION = 1;

const commit = z.string().regex(/^[0-9a-f]{40,64}$/);
const objects = z.array(z.looseObject({}));
/** What is given to git or decides anything is checked. The rest is only shown. */
const stored = z.looseObject({
  version: z.literal(VERSION),
  origin: z.looseObject({
    base: commit,
    from: commit,
    parents: z.array(commit).optional(),
    builtOn: z.array(commit),
    baseline: objects,
  }),
  checks: z.looseObject({ evidence: z.looseObject({ checks: objects }) }),
  verdict: z.looseObject({
    verdicts: objects,
    best: z.looseObject({ commit, branch: z.string().startsWith("smithers/") }),
  }),
  merge: z.looseObject({ commit }).optional(),
});

/** The same text in two projects of one repository is two issues. */
export const refOfProof = ({ folder }: Pick<Plan, "folder">, digest: string) =>
  PREFIX + fingerprint(`${folder}\n${digest}`);

export interface Ending {
  runId: string;
  verdict: Decision;
  merge?: Merged;
}

/** Brings the memory of an issue into line with how a round has ended. */
export async function remember(repository: Repository, records: Records, round: Round, ending: Ending): Promise<void> {
  const { plan, issue, start, checks, earlier: before } = round;
  const { verdict, merge } = ending;
  const ref = issue.digest && refOfProof(plan, issue.digest);
  if (!ref) return;
  if (verdict.next.kind !== "converged" || !verdict.best || !checks) {
    // A person has asked for more, so what was proven no longer settles the issue.
    if (isProven(before.at(-1)) && before.at(-1)?.merge?.kind !== "moved") await forget(repository, ref);
    return;
  }
  const inherited = records.earlier(issue);
  const author = [...before, round].findLast(({ work }) => work)?.work ?? inherited?.author;
  const base = merge?.batch?.base ?? start.base;
  const from = merge?.commit ?? verdict.best.commit;
  const { builtOn = [] } = records.origin(issue) ?? {};
  const memory: Earlier = {
    runId: inherited && round.number === 1 ? inherited.runId : ending.runId,
    author: author && { path: author.path, worker: author.worker },
    origin: { base, from, parents: start.parents, conflicts: [], baseline: round.baseline.map(brief), builtOn },
    checks: { ...checks, evidence: briefly(checks.evidence), contradictions: [] },
    verdict: { ...verdict, held: undefined, best: { ...verdict.best, round: 1, commit: from } },
    merge: merge && { kind: "merged", commit: from },
    into: merge && round.into,
  };
  await repository.obtain(from);
  const tagger = `Smithers <smithers@localhost> ${Math.floor(Date.now() / 1000)} +0000`;
  const message = JSON.stringify({ version: VERSION, ...redact(memory) });
  const input = `object ${from}\ntype commit\ntag proven\ntagger ${tagger}\n\n${message}\n`;
  const tag = await repository.git(["mktag"], { input });
  await repository.publish(ref, tag);
  // A worker may leave notes in the issue's own file, which must not pass for a person's edit once they are merged.
  const own = checks.evidence.filesChanged.find(({ path }) => path === issue.file);
  const text = own && (await repository.read(from, own.path));
  if (text) await repository.publish(refOfProof(plan, digestOf(issue.id, text)), tag);
}

async function forget(repository: Repository, ref: string): Promise<void> {
  const { remote } = repository.plan;
  await repository.git(["update-ref", "-d", ref]);
  if (remote) await repository.git([...PUSH, "--", remote, `:${ref}`]);
}

/** Gives the function that reads one memory. One that this release cannot read counts as none. */
export async function openMemories(repository: Repository): Promise<(ref: string) => Promise<Earlier | undefined>> {
  const tags = await repository.tipsOf([PREFIX]);
  return async (ref) => {
    const tag = tags.get(ref);
    if (!tag) return undefined;
    await repository.obtain(tag);
    const object = (await repository.ask(["cat-file", "tag", tag])) ?? "";
    // Only `remember` writes this version.
    return stored.safeParse(parseJson(object.slice(object.indexOf("\n\n")))).data as Earlier | undefined;
  };
}

/** Of the tests' names only the failing ones are kept, which `--known-failures` needs. */
function brief<Run extends CheckRun>(run: Run): Run {
  const report = run.report && { ...run.report, tests: run.report.tests.filter(({ status }) => status === "failed") };
  return { ...run, output: "", report };
}

function briefly({ checks, goalposts, newTests, ...rest }: SupervisorEvidence): SupervisorEvidence {
  return {
    ...rest,
    diff: "",
    diffCut: true,
    checks: checks.map(brief),
    goalposts: goalposts && { ...goalposts, checks: goalposts.checks.map(brief) },
    newTests: newTests && { ...newTests, checks: newTests.checks.map(brief) },
  };
}
