import { expect, it, vi } from "vitest";
import { spread } from "../../src/converge/candidates/spread.ts";
import { getDiff } from "../../src/operations/diff.ts";
import { withRuns } from "../../src/runs/open.ts";
import { quotaWall } from "../../src/testing/index.ts";
import { smithers } from "../support/cli.ts";
import { FIX, FIXED, IS_FIXED, repository, reviewer, worker } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits } from "../support/project.ts";
import { approve, reject } from "../support/reviewer.ts";

const workers = (...steps) => steps.map((step, at) => worker(step, { id: `w${at + 1}` }));
const contest = (chain, options, runOptions) =>
  repository().converge({ checks: [IS_FIXED], worker: chain, candidates: chain.length, ...options }, runOptions);
const reasons = ({ candidates }) => candidates.map(({ reason }) => reason);
const LONG = `${FIX}; seq 5 > notes.txt`;

it.each([
  [["claude-a", "claude-b", "gpt-5"], 2, [[0, 1], [2]]],
  [["claude-a", "claude-b", "gpt-5"], 3, [[0], [2], [1]]],
  [["claude-a", "gpt-5"], 3, [[0], [1], [0]]],
])("spreads %j over %i candidates", (models, count, places) => {
  expect(
    spread(
      models.map((model) => ({ model })),
      count,
    ),
  ).toEqual(places);
});

it("runs all at once, goes on with the best by evidence, and keeps the others to look at", async () => {
  const together = (step) => () =>
    vi.waitUntil(() => chain.every(({ calls }) => calls.length > 0), { timeout: 100_000 }).then(() => step);
  const chain = workers(...["touch other.js", LONG, FIX].map(together));
  const [repo, judge] = [repository(), reviewer()];
  const options = { checks: [IS_FIXED], worker: chain, reviewer: judge, candidates: 3, merge: true };
  const { issue, report } = await repo.converge(options, { maxConcurrency: 1 });

  expect(issue).toMatchObject({ state: "merged", winner: 3, rounds: [{ worker: { seat: "w3" } }] });
  expect(reasons(issue)).toEqual([
    "It has 1 failing check, and candidate 3 has 0 failing checks.",
    "It has 7 changed lines, and candidate 3 has 2 changed lines.",
    "It has 2 changed lines, and candidate 2 has 7 changed lines.",
  ]);
  expect([judge.calls.length, report.includes(issue.candidates[2].reason)]).toEqual([1, true]);
  repo.git("prune", "--expire=now");
  expect(repo.git("show", `${issue.candidates[1].commit}:notes.txt`)).toContain("5");
  expect(issue.candidates[1].evidence.supervisor.diff).toContain("notes.txt");
});

it("prefers less untested code to a smaller diff", async () => {
  const spare = { "add.js": `${FIXED}export const spare = (a) => a * 2;\n` };
  const options = { checks: ["node --test"], untestedBudgetMs: 100_000 };
  const { issue } = await contest(workers(spare, `${FIX}; seq 5 > README.md`), options);
  expect([issue.winner, issue.candidates[1].reason]).toEqual([2, expect.stringMatching(/^It has 0 untested lines/)]);
});

it("takes the next best when the reviewer refuses the best, and has no tree reviewed twice", async () => {
  const judge = reviewer([(prompt) => reject(prompt), approve]);
  const { issue } = await contest(workers(FIX, FIX, LONG), { reviewer: judge });
  expect([issue.status, issue.winner, issue.rounds.length, judge.calls.length]).toEqual(["converged", 3, 1, 2]);
  expect(issue.candidates[0].reason).toBe("The reviewer refused it.");
});

it("lets the reviewer decide between those that the evidence does not tell apart", async () => {
  const judge = reviewer((prompt) => (prompt.includes("one.txt") ? reject : approve)(prompt));
  const { issue } = await contest(workers(`${FIX}; echo > one.txt`, `${FIX}; echo > two.txt`), { reviewer: judge });
  expect([issue.winner, issue.candidates[1].reason]).toEqual([2, "The reviewer accepted it, and refused candidate 1."]);
});

it("gives the second round to the winner's worker alone, with the winner's files", async () => {
  const chain = workers("true", ["touch half", `test -f half && ${FIX}`]);
  const { issue } = await contest(chain);
  expect([issue.status, chain.map(({ calls }) => calls.length)]).toEqual(["converged", [1, 2]]);
});

it("goes on without a candidate that is out of quota, and waits only if all are", async () => {
  const wall = quotaWall({ inMs: 3_600_000 });
  const { status, issue } = await contest(workers(wall, FIX), {}, { wait: false });
  expect([status, issue.candidates.map(({ outcome }) => outcome)]).toEqual(["finished", ["dropped", "won"]]);
  expect(issue.candidates[0].reason).toContain("out of quota");

  const all = await contest(workers(wall, wall), {}, { wait: false });
  expect([all.status, all.issue.state]).toEqual(["waiting-quota", "waiting"]);
});

it("repeats no finished candidate after a SIGKILL, and counts what each has spent", async () => {
  const play = ({ afterTool }) => (afterTool ? "Done." : { shell: FIX });
  const p = await project(play);
  const flags = ["--check", IS_FIXED, "--no-setup", "--agent", "worker", "--no-review", "--untested-budget", "0"];
  // The plan, the baseline, the work of both candidates and the checks of one.
  const crash = { cwd: p.dir, env: { SMITHERS_CRASH_AT: "after:task-finished#5" } };
  const first = await smithers(["converge", "Fix add", "--run-id", "run", "--candidates", "2", ...flags], crash);
  expect(first.signal).toBe("SIGKILL");
  const [issue] = (await exits(0, p.smithers("up", "--resume", "run"))).json.issues;
  expect(p.worker.requests).toHaveLength(4);
  const [one, two] = issue.candidates.map(({ usage }) => usage.inputTokens);
  expect([one > 0, two > 0, issue.usage.inputTokens]).toEqual([true, true, one + two]);

  const { diff } = await withRuns(undefined, (runs) => getDiff.run({ runs }, { runId: "run", candidate: 2 }));
  expect(diff).toContain(`+${FIXED.trim()}`);
  expect(p.git("for-each-ref", "refs/candidates").split("\n")).toHaveLength(2);
  await exits(0, p.smithers("gc", "--older-than", "0s"));
  expect(p.git("for-each-ref", "refs/candidates")).toBe("");
});
