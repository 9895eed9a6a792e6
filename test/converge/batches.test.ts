// Converged issues are merged in batches, which are halved when they fail.
import { expect, it } from "vitest";
import { counter, failed, GREEN, nodeTest, repository, worker } from "../support/converge.ts";

/** Issue n is to add the file `f<n>`. `checkOf` may ask more of it, and `stepOf` may do more. They are proven in order. */
async function night(
  count,
  { checkOf = (n) => `test -f f${n}`, stepOf = (n) => `touch f${n}`, files, ...options } = {},
) {
  const runs = counter();
  const numbers = Array.from({ length: count }, (_, at) => at + 1);
  const issues = numbers.map((n) => [
    `issues/${n}.md`,
    `# Feature ${n}\n\n## Checks\n\n- \`sh tick.sh && ${checkOf(n)}\`\n`,
  ]);
  const repo = repository({ ...files, "tick.sh": runs.tick, ...Object.fromEntries(issues) });
  const agent = worker(({ prompt }) => stepOf(Number(/# Feature (\d+)/.exec(prompt)[1]), prompt));
  const result = await repo.converge(
    {
      task: "issues",
      checks: [],
      worker: agent,
      merge: true,
      writable: runs.writable,
      ...options,
    },
    { maxConcurrency: 1 },
  );
  const log = repo.git("log", "--reverse", "--format=%s").split("\n").slice(1);
  return { ...result, repo, runs: runs.count(), log, titles: numbers.map((n) => `Feature ${n}`) };
}

it("lands thirty issues in batches that grow, with a commit for each", { timeout: 600_000 }, async () => {
  const { status, issues, repo, runs, log, titles } = await night(30);
  // Each check runs twice on the base, where it fails, and once on its change. The first change lands as it is, the next
  // eight each run the checks of all before them, and the rest land as the 18th and the 30th are proven.
  expect([status, log, runs]).toEqual(["finished", titles, 90 + 44 + 18 + 30]);
  expect(issues.map(({ commit }) => commit)).toEqual(repo.git("rev-list", "--reverse", "-30", "main").split("\n"));
  expect(issues.map(({ branch }) => repo.git("rev-parse", branch))).toEqual(issues.map(({ commit }) => commit));
  expect(issues[24].rounds[1]).toMatchObject({
    kind: "merge",
    batchOf: 12,
    verdicts: [{ verdict: "pass", tree: repo.git("rev-parse", "main^{tree}") }],
  });
});

it("finds the change that breaks another's check, and sends only that one back", { timeout: 600_000 }, async () => {
  const { status, issues, runs, log, titles } = await night(14, {
    checkOf: (n) => (n === 3 ? "test -f f3 -a ! -f clash" : `test -f f${n}`),
    stepOf: (n, prompt) => (n !== 12 ? `touch f${n}` : prompt.includes("rejected") ? "rm clash" : "touch f12 clash"),
  });
  expect([status, log]).toEqual(["finished", titles]);
  expect(issues.flatMap(({ id, rounds }) => rounds.flatMap(failed).map((each) => `${id}: ${each}`))).toEqual([
    "12: 3/check-1",
  ]);
  expect(runs).toBeLessThanOrEqual(160);
});

it("goes on past a change that is left for a person", async () => {
  const stepOf = (n) => (n === 2 ? "true" : `touch f${n}`);
  const { issues, log } = await night(3, { stepOf, maxRounds: 1 });
  expect([issues.map(({ merge }) => merge.merged), log]).toEqual([
    [true, false, true],
    ["Feature 1", "Feature 3"],
  ]);
});

it("does not excuse, as a known failure, a test that one change mends and the next breaks again", async () => {
  const test = nodeTest(
    ["fine", "{}"],
    ["old", "assert.fail()"],
    ["wanted", 'import("node:fs").then((fs) => assert(fs.existsSync("f1") && !fs.existsSync("f2")))'],
  );
  const { log } = await night(2, {
    files: { ...GREEN, "test/old.test.js": test },
    checkOf: (n) => `test -f f${n}`,
    checks: ["node --test"],
    knownFailures: true,
    maxRounds: 1,
  });
  expect(log).toEqual(["Feature 1"]);
});
