// Tests that have joined the change are not on the base, so later rounds would take them for the worker's own.
import type { Subject } from "../proof/subject.ts";
import type { Round } from "../round.ts";
import { holds } from "../work/revision.ts";
import { placeAll } from "./placing.ts";
import type { TestFile, WithheldEvidence, WithheldTest } from "./record.ts";
import { standingOf } from "./standing.ts";

export interface Joined {
  /** What edits to tests are measured against: the base with these tests, as they were last accepted. */
  guarded: Pick<Subject, "base" | "changes">;
  /** As the tester wrote them. */
  written: TestFile[];
  /** With what this round has done to each. */
  evidence: WithheldEvidence;
}

/** Undefined unless tests have joined the change in an earlier round. */
export async function joinedBefore({ repository, base, commit }: Subject, round: Round): Promise<Joined | undefined> {
  const accepted = round.earlier.findLast(({ verdict }) => verdict?.next.kind === "converged")?.checks;
  const evidence = standingOf(round)?.evidence;
  const tests = evidence?.tests.filter(({ joinedAs }) => joinedAs) ?? [];
  if (!accepted || !evidence || tests.length === 0) return undefined;

  // A person may have deleted the branch, and the work has then begun again.
  if (!(await holds(repository, accepted.commit))) {
    const lost = { tests: [], problem: "The tests were lost with the commit that they had joined." };
    return { guarded: { base, changes: await repository.changes(base, commit) }, written: [], evidence: lost };
  }
  const [before, after] = await Promise.all([repository.list(accepted.base), repository.list(accepted.commit)]);
  const textIn = async (commit: string, path: string) =>
    String((await repository.try(["cat-file", "blob", `${commit}:${path}`])).stdout);
  const files: TestFile[] = [];
  for (const path of [...tests.flatMap(({ joinedAs }) => joinedAs ?? []), ...(evidence.support ?? [])]) {
    if (!after.has(path)) continue;
    const was = before.has(path) ? await textIn(accepted.base, path) : undefined;
    const executable = !!after.get(path)?.startsWith("100755");
    files.push({ path, text: await textIn(accepted.commit, path), was, executable });
  }
  const { commit: withTests } = await repository.variantOf(base, await placeAll(repository, base, files));
  const changes = await repository.changes(withTests, commit);

  const now = await repository.list(commit);
  function withEdit(test: WithheldTest): WithheldTest {
    const { joinedAs: path = "" } = test;
    const isEdited = now.get(path) !== after.get(path) && changes.some((change) => change.path === path);
    return isEdited ? { ...test, edit: { round: round.number, kind: now.has(path) ? "update" : "delete" } } : test;
  }
  return {
    guarded: { base: withTests, changes },
    written: round.earlier[0]?.tests?.tests.filter(({ path }) => tests.some((test) => test.path === path)) ?? [],
    evidence: { ...evidence, tests: evidence.tests.map(withEdit) },
  };
}
