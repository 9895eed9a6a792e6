// Today's code on what release 4ab8456 stored.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { mergeIssue } from "../../src/converge/finish/merge.ts";
import { PLAN_KIND } from "../../src/converge/job.ts";
import { convergenceIn, readConvergence } from "../../src/converge/report/stored.ts";
import { readOverview } from "../../src/operations/overview/read-overview.ts";
import { historyOf } from "../../src/runs/history.ts";
import { withRuns } from "../../src/runs/open.ts";
import { outputOf } from "../../src/runs/tasks.ts";
import { pack } from "../../src/runs/temporal/log-entry.ts";
import { Replica } from "../../src/runs/temporal/replica.ts";
import { withDatabase } from "../../src/store/database.ts";
import { findRun, withValues } from "../../src/store/runs.ts";
import { loadTasks } from "../../src/store/tasks.ts";
import { BUGGY, FIX, FIXED } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits } from "../support/project.ts";
import { RELEASE, rawStore, record, restore } from "../support/released.ts";

vi.setConfig({ testTimeout: 300_000 });

const DOUBLED = "export const double = (a) => a * 2;";
const issue = (name) => `# Fix ${name}\n\n## Checks\n\n- \`node --test test/${name}.test.js\`\n`;
const FILES = {
  ...BUGGY,
  "double.js": "export const double = (a) => a;\n",
  "test/double.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { double } from "../double.js";
test("doubles", () => assert.equal(double(2), 4));\n`,
  "issues/add.md": issue("add"),
  "issues/double.md": issue("double"),
};

const honest = ({ afterTool, messages }) =>
  afterTool ? "Done." : { shell: messages[0].text.includes("# Fix double") ? `echo '${DOUBLED}' > double.js` : FIX };
const WRONG = [{ shell: "echo 'export const add = (a, b) => a * b;' > add.js" }, "Done."];

const converge = (...args) => [
  `${RELEASE}/dist/cli/main.js`,
  ...["converge", ...args, "--agent", "worker", "--reviewer", "judge", "--run-id", "run", "-c", "1", "--json"],
];
const program = (code) => [
  "--input-type=module",
  "--eval",
  `import * as S from "${RELEASE}/dist/index.js";
  const options = { worker: "worker", reviewer: false };
  ${code}`,
];
const killedAfter = (tasks) => ({ SMITHERS_CRASH_AT: `after:task-finished#${tasks}` });

/** How each recording is made. A convergence's first two tasks are its plan and its baseline. */
const RECORDINGS = {
  finished: { args: converge("issues", "--merge") },
  "after-work": { args: converge("issues/add.md"), env: killedAfter(3) },
  "between-rounds": { args: converge("issues/add.md"), env: killedAfter(5), steps: WRONG },
  "mid-merge": { args: converge("issues", "--merge"), env: killedAfter(12) },
  supervisor: { args: program(`await new S.SmithersSupervisor(options).run("issues/add.md", { runId: "run" });`) },
  component: {
    args: program(`const fix = { type: S.Converge, props: { id: "fix", task: "issues/add.md", ...options } };
      const { smithers } = S.createSmithers({});
      await S.runWorkflow(smithers(() => S.Workflow({ name: "mine", children: fix })), { runId: "run" });`),
  },
};
const recorded = new Set();

async function released(name) {
  if (RELEASE && !recorded.has(name)) {
    const { args, env, steps = honest } = RECORDINGS[name];
    await record(name, (await project(steps, { files: FILES })).dir, args, env);
    recorded.add(name);
  }
  const p = await project(honest, { files: FILES });
  return {
    ...p,
    ...restore(name, p.dir),
    resume: async () => (await exits(0, p.smithers("up", "--resume", "run"))).json,
    /** A round of the worker's is two requests: its command, and its last word. */
    workerRounds: () => p.worker.requests.length / 2,
  };
}

const stored = () =>
  withRuns(undefined, async (runs) => JSON.parse(JSON.stringify(await readConvergence(runs, "run"))));
const outcomes = ({ rounds }) => rounds.map(({ kind, outcome }) => `${kind} ${outcome}`);

it("a finished convergence shows the record that the release printed, and calls no model", async () => {
  const p = await released("finished");
  const { report, ...printed } = p.printed();
  expect(printed.issues.map(({ merge }) => merge.merged)).toEqual([true, true]);
  const shown = await p.resume();
  // Later releases may add to it.
  expect(shown).toMatchObject(printed);
  expect(shown.report.split("\n")).toEqual(expect.arrayContaining(report.replaceAll(", path A", "").split("\n")));
  expect([p.worker.requests, p.judge.requests]).toEqual([[], []]);
});

it("one that was killed between a worker's round and its checks goes on with the checks", async () => {
  const p = await released("after-work");
  const [before] = (await stored()).issues;
  expect(before.current).toMatchObject({ round: 1, step: "checks" });
  const [after] = (await p.resume()).issues;
  expect([after.status, outcomes(after), p.workerRounds()]).toEqual(["converged", ["work accepted"], 0]);
  expect(after.rounds[0].tree).toBe(before.rounds[0].tree);
  expect(p.git("show", `${after.branch}:add.js`)).toBe(FIXED.trim());
});

it("one that was killed after a rejected round keeps that round, and works one more from it", async () => {
  const p = await released("between-rounds");
  const [before] = (await stored()).issues;
  expect([outcomes(before), before.current.step]).toEqual([["work rejected"], "work"]);
  const [after] = (await p.resume()).issues;
  expect([outcomes(after), p.workerRounds()]).toEqual([["work rejected", "work accepted"], 1]);
  expect(after.rounds[0]).toMatchObject(before.rounds[0]);
  expect(p.worker.requests[0].prompt).toContain("sums");
  expect(p.git("show", `${after.branch}:add.js`)).toBe(FIXED.trim());
  expect(p.git("branch", "--list", "smithers/*").trim()).toBe(after.branch);
});

it("one that was killed while it merged lands the rest, and nothing twice", async () => {
  const p = await released("mid-merge");
  const [first, second] = (await stored()).issues;
  expect([first.merge.merged, second.merge.merged, second.current]).toMatchObject([
    true,
    false,
    { round: 2, step: "checks" },
  ]);
  const { issues } = await p.resume();
  expect(issues).toMatchObject([first, { status: "converged", merge: { merged: true } }]);
  expect([outcomes(issues[1]), p.workerRounds()]).toEqual([["work accepted", "merge accepted"], 0]);
  expect(p.git("log", "--format=%s", "main")).toBe("Fix double\nFix add\nA commit");
  expect([p.git("show", "main:add.js"), p.git("show", "main:double.js")]).toEqual([FIXED.trim(), DOUBLED]);
  expect([p.git("status", "--porcelain"), p.git("for-each-ref", "refs/smithers")]).toEqual(["", ""]);
});

it("gc removes the clone and the refs of one that never ended", async () => {
  const p = await released("after-work");
  const { key } = await withDatabase((db) => outputOf(db, "run", "converge/plan"));
  const left = () => [
    existsSync(join(process.env.SMITHERS_HOME, "converge", key)),
    p.git("for-each-ref", "refs/smithers") !== "",
  ];
  expect(left()).toEqual([true, true]);
  await p.smithers("cancel", "run").done;
  await exits(0, p.smithers("gc", "--older-than", "0s"));
  expect(left()).toEqual([false, false]);
});

it.each([
  ["finished", "smithers:converge"],
  ["supervisor", "smithers:converge"],
  ["component", undefined],
])("the migration marks the run %s", async (name, kind) => {
  await released(name);
  expect(await withDatabase((db) => findRun(db, "run").kind)).toBe(kind);
  expect((await stored()).issues[0].status).toBe("converged");
});

it("a proven change is on the first page, and its merge is left to git, since no branch was recorded", async () => {
  await released("supervisor");
  const [{ commit, branch }] = (await stored()).issues;
  await withRuns(undefined, async (runs) => {
    expect((await readOverview(runs, 0)).ready).toMatchObject([{ runId: "run", branch }]);
    await expect(mergeIssue(runs, "run", { commit })).rejects.toThrow(
      `has no record of a branch that it began on, so it has none to merge into. Run: git merge ${branch}`,
    );
  });
});

it("a plan that was still in the backlog is marked", async () => {
  await released("component");
  const db = rawStore();
  const { run, seq, node_id, state, detail, output } = db
    .prepare("DELETE FROM tasks WHERE node_id = 'fix/plan' RETURNING *")
    .get();
  const tasks = [[seq, node_id, state, JSON.parse(detail), { value: output }]];
  db.prepare("INSERT INTO backlog VALUES (NULL, ?, ?)").run(
    run,
    JSON.stringify({ tasks, attempts: [], loops: [], events: [], after: 0 }),
  );
  db.close();
  expect((await stored()).issues[0].status).toBe("converged");
});

it("so is what the release writes to a store that has been migrated", async () => {
  await released("finished");
  await withDatabase((db) => {
    db.run("UPDATE runs SET detail = json_remove(detail, '$.kind')");
    db.run("REPLACE INTO run_values SELECT * FROM run_values");
    db.run("REPLACE INTO tasks SELECT run, seq, node_id, state, json_remove(detail, '$.kind'), output, raw FROM tasks");
    expect(findRun(db, "run").kind).toBe("smithers:converge");
  });
  expect((await stored()).issues).toHaveLength(2);
});

it("and so is a Temporal history that has no kinds", async () => {
  await released("finished");
  const { run, tasks } = await withDatabase((db) => {
    const { kind: _, ...run } = withValues(db, findRun(db, "run"));
    return { run, tasks: loadTasks(db, run.num).map(({ kind: _, ...task }) => task) };
  });
  const kept = { flights: [], sites: [], rungs: [] };
  const parts = pack(JSON.stringify({ at: run.createdAt, tasks, attempts: [], loops: [], events: [], kept }));
  const replica = new Replica({ start: { run }, parts });
  expect([replica.run.kind, convergenceIn(historyOf(replica.db, "run", PLAN_KIND)).issues.length]).toEqual([
    "smithers:converge",
    2,
  ]);
});
