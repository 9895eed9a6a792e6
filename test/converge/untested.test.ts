import { expect, it } from "vitest";
import { BUGGY, converges, counter, FIX, FIXED, GREEN, repository, reviewer, worker } from "../support/converge.ts";
import { modelServer } from "../support/model-server.ts";
import { blocksIn } from "../support/reviewer.ts";
import { needsSandbox } from "../support/sandbox.ts";

const PLAIN = { checks: ["node test/add.test.js"], untestedBudgetMs: 100_000 };
const SPARE = `${FIXED}export function spare(a) {\n  return a * 2;\n}\n`;
const evidenceOf = ({ rounds }, at = -1) => rounds.at(at).evidence.supervisor;

it("tells the reviewer and the report which lines no test needs, and blocks nothing", async () => {
  const judge = reviewer();
  const files = {
    "add.js": `// Adds.\n${SPARE}`,
    "bench/add.js": "f();\n",
    "build.js": "f();\n",
    "a.md": "",
    "rates.json": "{}\n",
  };
  const options = { ...PLAIN, untestedBudgetMs: undefined, worker: worker(files), reviewer: judge };
  const { issue, report } = await converges(repository(), options);

  expect(evidenceOf(issue).untested).toMatchObject([
    { path: "add.js", line: 3, endLine: 5, kind: "remove" },
    { path: "rates.json", line: 1, endLine: 1, kind: "undo" },
  ]);
  expect(evidenceOf(issue).probes).toMatchObject({ noticed: 2, inconclusive: 0, notTried: 0 });
  expect(evidenceOf(issue).probes.budgetMs).toBeGreaterThanOrEqual(30_000);
  const said = "`add.js:3-5`: the checks still pass without `export function spare(a) { …`";
  expect(report).toContain(said);
  expect(blocksIn(judge.calls[0].prompt).find(({ id }) => id === "untested").text).toContain(said);
});

it("finds a boundary that no test is on, in a file that has moved and ends its lines with CRLF", async () => {
  const rest = "// Sums.\r\n".repeat(20);
  const repo = repository({
    ...BUGGY,
    "add.js": 'export * from "./old.js";\n',
    "old.js": `${rest}export const add = (a, b) =>\r\n  a -\r\n  b;\r\nexport const old = 1;\r\n`,
  });
  const moved = `${rest}export const add = (a, b) =>\r\n  b >= a + a ? NaN : (a + b);\r\nexport const old = 1;\r\n`;
  const step = ({ rootDir }) =>
    `rm old.js; echo 'export * from "./new.js";' > add.js; printf '%s' '${moved}' > ${rootDir}/new.js`;
  const { issue } = await converges(repo, { ...PLAIN, worker: worker(step) });
  expect(evidenceOf(issue).untested).toMatchObject([
    { path: "new.js", line: 22, kind: "mutate", replacement: "b > a + a ? NaN : (a + b);" },
  ]);
});

it("does not list a refactoring for passing when undone, but breaks its new code", async () => {
  const agent = worker({ "add.js": "export const add = (a, b) => (a > 9 ? NaN : b + a);\n" });
  const { issue } = await converges(repository(GREEN), { ...PLAIN, worker: agent, reviewer: reviewer() });
  expect(issue.proof).toBe("exercised");
  expect(evidenceOf(issue).untested).toMatchObject([
    { kind: "mutate", replacement: expect.stringContaining("a >= 9") },
  ]);
});

it("stops a mutant that loops for ever, and counts it as noticed", async () => {
  const looping = "export const add = (a, b) => {\n  for (;;) if (a !== add) return a + b;\n};\n";
  const { issue } = await converges(repository(), { ...PLAIN, worker: worker({ "add.js": looping }) });
  expect(evidenceOf(issue)).toMatchObject({ untested: [], probes: { inconclusive: 0, notTried: 0 } });
  expect(evidenceOf(issue).probes.noticed).toBeGreaterThanOrEqual(2);
});

it("learns nothing from a mutant that only a linter rejects", async () => {
  const linted = await converges(repository(), {
    ...PLAIN,
    checks: ["node test/add.test.js", "grep -q 'a - b\\|1' *.js || { echo 'a.js:1:1: error: no'; exit 1; }"],
    worker: worker({ "add.js": FIXED, "one.js": "export default 1;\n" }),
  });
  expect(evidenceOf(linted.issue)).toMatchObject({ untested: [], probes: { inconclusive: 2 } });
});

it("says what it had no time for", async () => {
  const { issue, report } = await converges(repository(), {
    ...PLAIN,
    untestedBudgetMs: 2_000,
    checks: ["sleep 4 >/dev/null & grep -qF 'a + b' add.js && wait"],
    worker: worker({ "add.js": SPARE }),
  });
  expect(evidenceOf(issue)).toMatchObject({
    untested: [],
    probes: { noticed: 0, notTriedIn: [{ path: "add.js", line: 1, endLine: 4 }] },
  });
  expect(report).toMatch(/Not tried in 2s: \d ways to break `add.js:1-4`/);
});

it("probes only a round that has passed, and not again for a merge", async () => {
  const repo = repository();
  const moveOn = () => repo.commit({ "other.txt": "" }) ?? { "add.js": SPARE };
  const steps = [{ "add.js": SPARE.replace("+", "*") }, moveOn];
  const { issue } = await converges(repo, { ...PLAIN, maxRounds: 2, merge: true, worker: worker(steps) });
  expect(issue.rounds.map(({ kind }) => kind)).toEqual(["work", "work", "merge"]);
  expect(evidenceOf(issue, 0).untested).toBeUndefined();
  expect(evidenceOf(issue, 1).untested).toHaveLength(1);
  expect(evidenceOf(issue, 2).probes).toEqual(evidenceOf(issue, 1).probes);
});

it("lets nothing that a mutant writes reach a shared folder", async () => {
  needsSandbox();
  const { tick, writable, count } = counter();
  const options = { ...PLAIN, checks: [`${tick} && node test/add.test.js`], writable };
  await converges(repository(), { ...options, worker: worker(FIX) });
  const usual = count();
  const { issue } = await converges(repository(), { ...options, worker: worker({ "add.js": SPARE }) });
  expect([evidenceOf(issue).untested.length, count()]).toEqual([1, 2 * usual]);
});

it("runs no mutant against a shared service, and says so", async () => {
  const service = new URL((await modelServer([])).url).host;
  const { issue, report } = await converges(repository(), {
    ...PLAIN,
    services: [service],
    worker: worker({ "add.js": SPARE }),
  });
  expect(evidenceOf(issue)).toMatchObject({ untested: [], probes: { noticed: 0 } });
  expect(report).toContain(`other runs of the checks share: the service ${service}`);
});

it("keeps the round if the search itself fails", async () => {
  needsSandbox();
  const broken = "grep -q 'spare\\|a - b' add.js || { echo 'bwrap: it broke'; exit 1; }; node test/add.test.js";
  const { issue } = await converges(repository(), { ...PLAIN, checks: [broken], worker: worker({ "add.js": SPARE }) });
  expect(evidenceOf(issue).probes.problem).toContain("had no sandbox");
});
