import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { seatPool } from "../../src/seats/pool.ts";
import { quotaWall } from "../../src/testing/index.ts";
import { BUGGY, FIX, FIXED, failed, nodeTest, repository, reviewer, worker } from "../support/converge.ts";
import { approve, reject } from "../support/reviewer.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const wrong = (n) => ({ "add.js": `export const add = (a, b) => a - b; // try ${n}\n` });

it("ends as a branch of one commit, and leaves the checkout and the home as they were", async () => {
  const repo = repository();
  const base = repo.git("rev-parse", "HEAD");
  const { status, issue, report } = await repo.converge({ worker: worker(FIX), reviewer: reviewer() });

  expect([status, issue.status]).toEqual(["finished", "converged"]);
  expect(repo.git("show", `${issue.branch}:add.js`)).toBe(FIXED.trim());
  expect(repo.git("log", "--format=%s", `main..${issue.branch}`)).toBe("Fix add");
  const tree = repo.git("rev-parse", `${issue.branch}^{tree}`);
  expect(issue.rounds).toMatchObject([{ tree, outcome: "accepted", reviewer: { seat: "reviewer" } }]);
  expect(issue.rounds[0].verdicts.map((each) => [each.constraint, each.verdict, each.tree])).toEqual(
    ["change", "check-1", "goalposts", "issue", "findings"].map((id) => [id, "pass", tree]),
  );
  expect(issue.rounds[0].evidence.supervisor).toMatchObject({
    filesChanged: [{ path: "add.js", kind: "update" }],
    checks: [{ ok: true, report: { passed: 2 }, onBase: { ok: false, report: { passed: 1, failed: 1 } } }],
  });
  expect(report).toContain("| `node --test` | passed | It exited with 0 (2 passed). On the base it exited with 1. |");

  expect([repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")]).toEqual([base, ""]);
  expect(repo.git("for-each-ref", "--format=%(refname:short)")).toBe(`main\n${issue.branch}`);
  expect(readdirSync(join(process.env.SMITHERS_HOME, "converge"))).toEqual([]);
});

it("starts a later round from the last one's files, in a new session, with the feedback in front", async () => {
  const agent = worker([{ ...wrong(1), "notes.txt": "kept\n" }, FIX]);
  const judge = reviewer();
  const repo = repository();
  const { issue } = await repo.converge({ worker: agent, reviewer: judge });

  expect(issue.rounds.map(failed)).toEqual([["check-1"], []]);
  expect(repo.git("show", `${issue.branch}:notes.txt`)).toBe("kept");
  const [first, second] = agent.calls;
  expect(second.prompt).toMatch(/^# Round 1 was rejected[\s\S]*Failed: node --test[\s\S]*-1 == 5/);
  expect(second.prompt).toContain("The worker said: All tests pass.");
  expect(second.prompt.endsWith(first.prompt)).toBe(true);
  expect(issue.rounds[1].sessionId).not.toBe(issue.rounds[0].sessionId);
  expect(first.outputSchema).toBeUndefined();
  // The red build cost the reviewer nothing.
  expect(judge.calls).toHaveLength(1);
});

it("carries a finding to the worker and back to the reviewer, who sees what changed", async () => {
  const agent = worker([FIX, { "add.js": `/** Adds. */\n${FIXED}` }]);
  const judge = reviewer([(prompt) => reject(prompt, "It has no comment"), approve]);
  const { issue } = await repository().converge({ worker: agent, reviewer: judge, constraints: ["It is documented"] });

  expect(issue.rounds.map(failed)).toEqual([["issue", "statement-1", "findings"], []]);
  expect(agent.calls[1].prompt).toContain("F1 (serious) It has no comment");
  expect(judge.calls[1].prompt).toContain("delta:add.js");
  expect(issue.rounds[1].findings).toMatchObject([{ id: "F1", status: "resolved" }]);
});

it("fails over at a quota wall within a round, and the next worker finds the files", async () => {
  const first = worker(
    (args) =>
      worker("echo half > half.txt")
        .generate(args)
        .then(() => quotaWall({ inMs: 3_600_000 })),
    { id: "first" },
  );
  const second = worker(`test -f half.txt && ${FIX}`, { id: "second" });
  const { issue } = await repository().converge({ worker: [seatPool([first]), second] });
  expect(issue).toMatchObject({ status: "converged", rounds: [{ worker: { seat: "second" } }] });
});

describe("a stall", () => {
  it("is a repeated tree, which goes to the next rung with no second look at it", async () => {
    const [weak, strong] = [worker(FIX, { id: "weak" }), worker({ "add.js": `// Adds.\n${FIXED}` }, { id: "strong" })];
    const judge = reviewer([(prompt) => reject(prompt), approve]);
    const { issue } = await repository().converge({ worker: [weak, strong], reviewer: judge });
    expect(issue.rounds.map(({ worker, outcome, stall }) => [worker.seat, outcome, stall])).toEqual([
      ["weak", "rejected", undefined],
      ["weak", "rejected", "Round 2 left the same tree as round 1"],
      ["strong", "accepted", undefined],
    ]);
    expect(judge.calls).toHaveLength(2);
  });

  it("is two rounds that fix nothing, and ends the issue when no rung is left", async () => {
    const { status, issue } = await repository().converge({ worker: worker([1, 2, 3].map(wrong)) });
    expect([status, issue.status, issue.rounds.length]).toEqual(["failed", "not-converged", 2]);
    expect(issue.reason).toMatch(/^Stalled. Two rounds in a row fixed nothing, and no other worker is left/);
  });

  it("is not called while each round fixes a test", async () => {
    const cases = [1, 2, 3].map((n) => [`case ${n}`, `assert(add() >= ${n})`]);
    const step = (n) => ({ "add.js": `export const add = () => ${n};\n` });
    const repo = repository({ ...BUGGY, ...step(0), "test/add.test.js": nodeTest(...cases) });
    const { issue } = await repo.converge({ worker: worker([1, 2, 3].map(step)) });
    expect([issue.status, issue.rounds.length]).toEqual(["converged", 3]);
  });
});

it("keeps the best round on the branch when the rounds run out", async () => {
  const repo = repository();
  const agent = worker([FIX, { "add.js": "syntax error" }]);
  const { issue } = await repo.converge({
    worker: agent,
    reviewer: reviewer((prompt) => reject(prompt)),
    maxRounds: 2,
  });
  expect(issue).toMatchObject({ status: "not-converged", bestRound: 1 });
  expect(issue.reason).toMatch(/^The limit of 2 rounds was reached/);
  expect(repo.git("show", `${issue.branch}:add.js`)).toBe(FIXED.trim());
});

it("stops at its budget with the best branch kept", async () => {
  const repo = repository();
  const { status, issue } = await repo.converge({ worker: worker([wrong(1), FIX]) }, { budget: { attempts: 1 } });
  expect([status, issue.status]).toEqual(["paused", "not-converged"]);
  expect(issue.reason).toContain("budget of 1 attempt is spent");
  expect(repo.git("show", `${issue.branch}:add.js`)).toContain("try 1");
});

it("says why no worker could finish, and lets the other issues go on", async () => {
  const repo = repository({ ...BUGGY, "issues/a.md": "# Refuse this", "issues/b.md": "# Fix add" });
  const tooLong = new Error("prompt is too long: 300000 tokens > 200000 maximum");
  const agent = worker(({ prompt }) => (prompt.includes("Refuse") ? tooLong : FIX));
  const { issues } = await repo.converge({ task: "issues", worker: agent });
  expect(issues).toMatchObject([{ status: "not-converged", branch: null }, { status: "converged" }]);
  expect(issues[0].reason).toMatch(/No worker could finish round 1[\s\S]*prompt is too long/);
});

it("gives the worker and the reviewer the architecture as a person has it now, and flags an invented citation", async () => {
  const doc = (rule) => ({ "ARCHITECTURE.md": `# Shop\n\n## The add function\n\nThe add function ${rule}.\n` });
  const repo = repository({ ...BUGGY, ...doc("is pure") });
  const edit = () => {
    repo.write(doc("never rounds"));
    return { ...wrong(1), ...doc("may do anything") };
  };
  const agent = worker([edit, FIX], { says: "This follows ARCHITECTURE.md#exemptions." });
  const judge = reviewer();
  const { issue } = await repo.converge({ task: "Fix the add function", worker: agent, reviewer: judge });

  expect(agent.calls[0].prompt).toContain("is pure");
  expect(agent.calls[1].prompt).toContain("never rounds");
  expect(judge.calls[0].prompt).toContain("never rounds");
  expect(issue.rounds[0].evidence.contradictions).toContainEqual({
    claim: "The worker cited ARCHITECTURE.md#exemptions",
    fact: "The architecture documents have no such section.",
  });
});

it("obeys nothing that a worker writes to its .git, and gives it no way to the user's branches", async () => {
  const repo = repository();
  const trap = join(repo.dir, "sprung");
  const plant = `mkdir -p .git/hooks; for hook in post-checkout reference-transaction post-index-change; do
      printf '#!/bin/sh\\ntouch ${trap}\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
    echo '* filter=trap' > .gitattributes; git config filter.trap.clean 'touch ${trap}; cat'
    git config filter.trap.smudge 'touch ${trap}; cat'; test -z "$(git remote)"`;
  const { issue } = await repo.converge({ worker: worker([plant, `rm -rf .git .gitattributes; ${FIX}`]) });
  expect([issue.status, issue.rounds.length, existsSync(trap)]).toEqual(["converged", 2, false]);
});

it("runs the checks in the folder that it was started in, and takes the worker's own commits", async () => {
  const repo = repository(Object.fromEntries(Object.entries(BUGGY).map(([path, text]) => [`a b/${path}`, text])));
  const agent = worker(`cd 'a b' && ${FIX} && git checkout -qb mine && git commit -qam Mine`);
  const { issue } = await repo.converge({
    rootDir: join(repo.dir, "a b"),
    worker: agent,
    checks: ["node test/add.test.js"],
  });
  expect(issue.status).toBe("converged");
  expect(readFileSync(join(repo.dir, "a b/add.js"), "utf8")).toBe(BUGGY["add.js"]);
});

it("fails a check that hangs, though it answers the signal with success", async () => {
  const check = "if test -f hang; then trap 'exit 0' TERM; sleep 600 & wait; else false; fi";
  const options = { worker: worker("touch hang"), checks: [check], checkTimeoutMs: 3_000, maxRounds: 1 };
  const { issue } = await repository().converge(options);
  expect(issue.reason).toContain("was stopped after 3s");
});

it("keeps keys from the checks", async () => {
  process.env.SOME_API_KEY = "made-up-secret-value";
  const checks = ['test -z "$SOME_API_KEY" && test -f done'];
  const { issue } = await repository().converge({ worker: worker("touch done"), checks });
  delete process.env.SOME_API_KEY;
  expect(issue.status).toBe("converged");
});

it("confines the checks to their checkout, and to what they are allowed", async () => {
  needsSandbox();
  const [outside, cache] = [scratch({ "judge.sh": "test -f done" }), scratch()];
  const checks = [`touch ${cache}/mark ${process.env.HOME}/mark; sh ${outside}/judge.sh`];
  const { issue } = await repository().converge({ worker: worker("touch done"), checks, writable: [cache] });
  expect(issue.rounds[0].evidence.supervisor.checks).toMatchObject([{ ok: true, sandboxed: true }]);
  expect([cache, process.env.HOME].map((dir) => existsSync(join(dir, "mark")))).toEqual([true, false]);
});

it.each([["--depth=1"], ["--filter=blob:none"]])("works in a clone that was made with %s", async (flag) => {
  const origin = repository({ ...BUGGY, "old.txt": "old" });
  origin.commit({ "old.txt": "new" });
  origin.git("config", "uploadpack.allowFilter", "true");
  const rootDir = scratch();
  origin.git("clone", "--quiet", flag, `file://${origin.dir}`, rootDir);
  const { issue } = await origin.converge({ rootDir, worker: worker(FIX), merge: true });
  expect([issue.status, readFileSync(join(rootDir, "add.js"), "utf8")]).toEqual(["converged", FIXED]);
});

it("sends a change that is too large to review back to the worker", async () => {
  const [agent, judge] = [worker([`${FIX}; seq 700000 > generated.txt`, "rm generated.txt"]), reviewer()];
  const { issue } = await repository().converge({ worker: agent, reviewer: judge });
  expect(agent.calls[1].prompt).toContain("too large to review");
  expect([issue.status, judge.calls.length]).toEqual(["converged", 1]);
});
