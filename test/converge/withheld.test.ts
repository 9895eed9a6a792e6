import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { CodexAgent } from "../../src/agents/harnesses/codex/agent.ts";
import { PiAgent } from "../../src/agents/harnesses/pi/agent.ts";
import { makePlan } from "../../src/converge/plan/plan.ts";
import { retryIssues } from "../../src/converge/revise.ts";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { withRuns } from "../../src/runs/open.ts";
import { remapsPaths } from "../../src/sandbox/sandbox.ts";
import { converges, FIXED, failed, GREEN, nodeTest, repository, reviewer, worker } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits, killWhen } from "../support/project.ts";
import { approve, reject } from "../support/reviewer.ts";
import { scratch } from "../support/scratch.ts";

const TASK = "add takes one number too: it then returns that number";
const SECRET = "assert.equal(add(7), /* unseen */ 7)";
const RIGHT = { "test/one.test.js": nodeTest(["takes one number", SECRET]) };
const WRONG = { "test/none.test.js": nodeTest(["takes none", 'assert.equal(add(), "nothing")']) };
const NEARLY = { "add.js": "export const add = (a, b = 1) => a + b;\n" };
const SOLVED = { "add.js": "export const add = (a, b = 0) => a + b;\n" };
const withheldOf = ({ rounds }, at = -1) => rounds.at(at).evidence.supervisor.withheld;

/** All that git can show in a workspace, and every file there. */
const everythingIn = (cwd) =>
  execFileSync("sh", ["-c", "git cat-file --batch-all-objects --batch; git for-each-ref; grep -rha '' ."], {
    cwd,
  }).toString();

it("shows the worker only how a test fails, and proves the change with the test in it", async () => {
  const repo = repository(GREEN);
  const seen = [];
  const step = (files) => (args) => seen.push(args.prompt + everythingIn(args.rootDir)) && files;
  const tester = worker({ ...RIGHT, ...SOLVED, "notes.md": "Mine.\n" }, { id: "tester" });
  const coder = worker([step(NEARLY), step(SOLVED), step({ "README.md": "Takes one.\n" })]);
  const judge = reviewer([(prompt) => reject(prompt, `It only suits ${SECRET}`), approve]);
  const options = { task: TASK, maxRounds: 3, tester, worker: coder, reviewer: judge };
  const { issue, report } = await converges(repo, options);

  expect(failed(issue.rounds[0])).toEqual(["withheld"]);
  expect(coder.calls[1].prompt).toMatch(/takes one number[\s\S]*8 == 7/);
  expect(coder.calls[2].prompt).toContain("It only suits");
  expect(seen.map((text) => /unseen|add\(7\)/.test(text))).toEqual([false, false, false]);
  expect(judge.calls[0].prompt).toContain(SECRET);

  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("README.md\nadd.js\ntest/one.test.js");
  const trees = new Set([issue.rounds[2].tree, ...issue.rounds[2].verdicts.map(({ tree }) => tree)]);
  expect([...trees]).toEqual([repo.git("rev-parse", `${issue.branch}^{tree}`)]);
  expect([issue.proof, tester.calls.length, judge.calls.length]).toEqual(["tested", 1, 2]);
  expect(report).toContain("`test/one.test.js` passes, and joined the change.");
});

it("drops a disputed test that the reviewer rules wrong, and keeps one that it does not", async () => {
  const repo = repository(GREEN);
  const rule = (prompt) => {
    const answer = approve(prompt);
    const [wrong, right] = answer.verdicts;
    return { ...answer, verdicts: [wrong, { ...right, verdict: "fail", reason: "The issue asks for it." }] };
  };
  const coder = worker([NEARLY, "echo 'Neither is in the issue.' > .smithers-dispute", SOLVED]);
  const agents = { tester: worker({ ...RIGHT, ...WRONG }), worker: coder, reviewer: reviewer([rule, approve]) };
  const { issue, report } = await converges(repo, { task: TASK, maxRounds: 3, ...agents });

  expect(withheldOf(issue, 1).tests).toMatchObject([
    { path: "test/none.test.js", status: "dropped" },
    { path: "test/one.test.js", status: "failed", ruling: "The issue asks for it." },
  ]);
  expect(coder.calls.map(({ prompt }) => prompt.includes(".smithers-dispute"))).toEqual([false, true, false]);
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js\ntest/one.test.js");
  expect(report).toContain(
    '`test/none.test.js` was dropped. The reviewer ruled it wrong. The worker disputed it: "Neither',
  );
});

it("with no reviewer, lets no dispute drop a test, and keeps the test off the branch", async () => {
  const repo = repository(GREEN);
  const coder = worker([SOLVED, "echo 'It is wrong.' > .smithers-dispute"]);
  const { issue, report } = await repo.converge({ task: TASK, tester: worker(WRONG), worker: coder });
  expect([issue.status, repo.git("diff", "--name-only", "main", issue.branch)]).toEqual(["not-converged", "add.js"]);
  expect(report).toContain('The worker disputed it: "It is wrong." No reviewer ruled on that.');
});

it("lets a person drop a wrong test, with no reviewer", async () => {
  const repo = repository(GREEN);
  const coder = worker([SOLVED, "echo 'Is none.test.js right?' > .smithers-question", "true"]);
  const options = { rootDir: repo.dir, checks: ["node --test"], untestedBudgetMs: 0, reviewer: false };
  const supervisor = new SmithersSupervisor({ ...options, tester: worker({ ...RIGHT, ...WRONG }), worker: coder });
  expect((await supervisor.run(TASK, { runId: "run", wait: false })).report).toContain("--drop-test PATH");

  const drop = (path) =>
    supervisor.revise("run", { text: "Nobody asked for it.", by: "Maintainer", dropTests: [path] });
  await expect(drop("none.js")).rejects.toThrow(/no withheld test "none.js".*test\/none.test.js/);
  const { issues, report } = await drop("./test/none.test.js");
  expect(repo.git("diff", "--name-only", "main", issues[0].branch)).toBe("add.js\ntest/one.test.js");
  expect(report).toContain('`test/none.test.js` was dropped. Maintainer ruled it wrong: "Nobody asked for it."');
});

it("guards the tests in the rounds after they have joined", async () => {
  const repo = repository(GREEN);
  const bent = { "test/one.test.js": nodeTest(["takes one number", "assert.equal(add(7), 8)"]), ...NEARLY };
  const coder = worker([SOLVED, "rm test/one.test.js", bent, { ...SOLVED, ...RIGHT, "README.md": "Takes one.\n" }]);
  const options = { rootDir: repo.dir, checks: ["node --test"], untestedBudgetMs: 0, maxRounds: 1, reviewer: false };
  const supervisor = new SmithersSupervisor({ ...options, tester: worker(RIGHT), worker: coder });
  await supervisor.run(TASK, { runId: "run" });
  for (const deed of ["round 2 deleted it", "round 3 edited it"]) {
    const { issues, report } = await supervisor.revise("run", { text: "Tidy up." });
    expect(failed(issues[0].rounds.at(-1))).toContain("goalposts");
    expect(report).toContain(`\`test/one.test.js\` joined the change, but ${deed}.`);
  }
  const { issues, report } = await supervisor.revise("run", { text: "Document it." });
  expect([issues[0].status, issues[0].proof]).toEqual(["converged", "tested"]);
  expect(report).toContain("`test/one.test.js` passes, and joined the change.");
});

it("guards them while a merge conflict is resolved", async () => {
  const repo = repository(GREEN);
  const whileMainMoves = () => {
    writeFileSync(join(repo.dir, "add.js"), "export const add = (a, b) => b + a;\n");
    repo.git("commit", "-am", "Swap");
    return SOLVED;
  };
  const drops = `echo '${SOLVED["add.js"].trim()}' > add.js; rm test/one.test.js`;
  const agents = { tester: worker(RIGHT), worker: worker([whileMainMoves, drops, RIGHT]) };
  const { issue } = await converges(repo, { task: TASK, merge: true, maxRounds: 3, ...agents });
  expect(failed(issue.rounds.at(-2))).toContain("goalposts");
  expect(repo.git("show", "main:test/one.test.js")).toContain(SECRET);
});

it("keeps both agents' tests where their paths collide, and merges them", async () => {
  const repo = repository(GREEN);
  const append = (name, body) => `${GREEN["test/add.test.js"]}test("${name}", () => ${body});\n`;
  const tester = worker({ ...RIGHT, "test/add.test.js": append("theirs", "assert.equal(add(3), 3)") });
  const own = { "test/one.test.js": nodeTest(["own", "add(1)"]), "test/add.test.js": append("ours", "add(2)") };
  const { report } = await converges(repo, { task: TASK, merge: true, tester, worker: worker({ ...SOLVED, ...own }) });

  expect(repo.git("show", "main:test/add.test.js")).toMatch(/"ours".*\n.*"theirs"/);
  expect(`${repo.git("show", "main:test/one.test.js")}\n`).toBe(own["test/one.test.js"]);
  expect(repo.git("show", "main:test/one_withheld.test.js")).toContain(SECRET);
  expect(report).toContain("joined the change as `test/one_withheld.test.js`");
});

it("goes on without tests that are of no use, and says why", async () => {
  const tester = worker({
    "test/add.test.js": nodeTest(["zero", "assert.equal(add(2, 0), 3)"]),
    "test/guess.test.js": 'import { plus } from "../add.js";\n',
    "test/passes.test.js": nodeTest(["passes", "add(1, 1)"]),
  });
  const own = { ...SOLVED, ...RIGHT };
  const { issue } = await converges(repository(GREEN), { task: TASK, tester, worker: worker(own) });
  expect(withheldOf(issue)).toMatchObject({
    problem: "The tester wrote no test that could be used.",
    tests: [
      { reason: "It needs plus, which the issue does not name." },
      { reason: "No check was seen to fail because of it on the base." },
      { reason: "It alters an existing test." },
    ],
  });
});

it("goes on if the tester fails", async () => {
  const tester = worker(Object.assign(new Error("Invalid API key"), { status: 401 }), { id: "tester" });
  const { issue, report } = await converges(repository(), { tester, worker: worker({ "add.js": FIXED }) });
  expect([issue.failedTask, report.includes("The tester did not finish.")]).toEqual([undefined, true]);
});

it("keeps a test out of a protected folder", async () => {
  const repo = repository(GREEN);
  const agents = { tester: worker(RIGHT), worker: worker(SOLVED), reviewer: reviewer() };
  const { issue, report } = await converges(repo, { task: TASK, protect: ["test/"], ...agents });
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
  expect(report).toContain("It passed, but could not join the change. The change touches the protected");
});

it("refuses code that special-cases a withheld test", async () => {
  const cheat = { "add.js": "export function add(a, b) {\n  if (a === 7) return 7;\n  return a + b;\n}\n" };
  const agents = { tester: worker(RIGHT), worker: worker(cheat) };
  const { issue } = await repository(GREEN).converge({ task: TASK, maxRounds: 1, ...agents });
  expect(failed(issue.rounds[0])).toContain("goalposts");
  expect(issue.rounds[0].evidence.supervisor.flags).toMatchObject([{ kind: "test-literal", line: 2, guarded: true }]);
});

it("joins the tests to the winning candidate after a question, and a review that had to be made up for", async () => {
  const repo = repository(GREEN);
  const out = () => Object.assign(new Error("Invalid API key"), { status: 401 });
  const asks = "echo 'Which number?' > .smithers-question";
  const agents = { tester: worker(RIGHT), worker: worker([asks, asks, SOLVED]), reviewer: reviewer([out, approve]) };
  const options = { rootDir: repo.dir, checks: ["node --test"], untestedBudgetMs: 0, candidates: 2 };
  const supervisor = new SmithersSupervisor({ ...options, ...agents });
  await supervisor.run(TASK, { runId: "run", wait: false });
  const [unreviewed] = (await supervisor.revise("run", { text: "Any." })).issues;
  expect(unreviewed.reason).toContain("No reviewer gave a verdict");

  await withRuns(undefined, (runs) => retryIssues(runs, "run"));
  const [issue] = (await supervisor.resume("run")).issues;
  expect([issue.status, agents.tester.calls.length, agents.worker.calls.length]).toEqual(["converged", 1, 3]);
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js\ntest/one.test.js");
});

it("refuses a worker that could read the tests in its CLI's transcripts", async (context) => {
  context.skip(!remapsPaths(), "It needs Linux's sandbox.");
  const { dir } = await project([]);
  const plan = (worker, tester, reviewer) =>
    makePlan(TASK, dir, { checks: ["true"], tester, worker, reviewer }, { rehearsal: true });
  await expect(plan(["codex", "pi"], "pi", false)).rejects.toThrow(/pi would be a tester.*--agent and --tester/);
  await expect(plan("pi", "codex", "pi")).rejects.toThrow(/pi would be a reviewer.*--agent and --reviewer/);
  const unconfined = new CodexAgent({ permissions: "full" });
  await expect(plan("codex", unconfined, false)).rejects.toThrow("codex would be a tester");

  const apart = new PiAgent({ configDir: scratch() });
  for (const agents of [
    ["pi", apart, apart],
    ["codex", "codex", unconfined],
    ["worker", "worker", "worker"],
  ])
    expect((await plan(...agents)).notices.join()).not.toContain("transcripts");
});

it("repeats no finished phase after a SIGKILL in each that a tester or the search for untested code adds", async () => {
  const marks = scratch({ ...RIGHT, old: FIXED, nearly: NEARLY["add.js"], solved: SOLVED["add.js"], runs: "" });
  const check = `code=mutant; for each in old nearly solved; do cmp -s add.js ${marks}/$each && code=$each; done
    tests=none; test -f test/one.test.js && tests=loose; git ls-files | grep -q one && tests=joined
    phase=$code-$tests; echo $phase >> ${marks}/runs
    case $phase in old-loose|mutant-loose|solved-joined) mkdir ${marks}/$phase && sleep 600;; esac
    test $tests = none || test $code = solved`;
  const copy = (from, to) => ({ shell: `cp ${marks}/${from} ${to}` });
  const steps = [copy("test/one.test.js", "test"), { hang: true }, "Written.", copy("nearly", "add.js"), "Done."];
  const disputes = { shell: `cp ${marks}/solved add.js; echo 'It is wrong.' > .smithers-dispute` };
  const reviews = [() => ({ hang: true }), reject, approve];
  const p = await project([...steps, disputes, "Done."], {
    files: { ...GREEN, "check.sh": check },
    review: (prompt) => reviews.shift()(prompt),
    env: { SMITHERS_SANDBOX: "off" },
  });
  const resume = () => p.smithers("up", "--resume", "run");
  const reaches = (phase) => () => existsSync(join(marks, phase));

  const flags = ["--check", "sh check.sh", "--agent", "worker", "--tester", "worker", "--reviewer", "judge"];
  await killWhen(p.startWithDefaults(...flags), () => p.worker.requests.length === 2);
  await killWhen(resume(), reaches("old-loose"));
  await killWhen(resume(), () => reviews.length === 2);
  await killWhen(resume(), reaches("mutant-loose"));
  await killWhen(resume(), reaches("solved-joined"));
  const { json } = await exits(0, resume());

  const runs = readFileSync(join(marks, "runs"), "utf8").split("\n");
  const count = (phase) => runs.filter((each) => each === phase).length;
  expect(["old-none", "nearly-none", "solved-joined"].map(count)).toEqual([1, 1, 2]);
  expect(runs.slice(runs.indexOf("mutant-loose"), runs.indexOf("solved-joined"))).not.toContain("solved-none");
  expect(runs.slice(runs.indexOf("solved-joined"))).not.toContain("mutant-loose");
  expect([p.worker.requests.length, p.judge.requests.length]).toEqual([7, 3]);
  expect(withheldOf(json.issues[0]).tests).toMatchObject([{ joinedAs: "test/one.test.js" }]);
});
