// Questions, feedback and retries: the ways in which an issue goes on at a person's word.
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readConvergence } from "../../src/converge/report/stored.ts";
import { retryIssues, revise } from "../../src/converge/revise.ts";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { withRuns } from "../../src/runs/open.ts";
import { BUGGY, FIX, FIXED, IS_FIXED, repository, reviewer, worker } from "../support/converge.ts";
import { until } from "../support/engine.tsx";
import { approve } from "../support/reviewer.ts";
import { scratch } from "../support/scratch.ts";

const ASK = "echo 'Which sign?' > .smithers-question";
const NOW = { wait: false };

/** Its run is called "run". */
function project(steps, { files = BUGGY, task = "Fix add", ...options } = {}) {
  const repo = repository(files);
  const agent = worker(steps);
  const given = { checks: [IS_FIXED], untestedBudgetMs: 0, reviewer: false, worker: agent, ...options };
  const supervisor = new SmithersSupervisor({ rootDir: repo.dir, ...given });
  const withIssue = (result) => ({ ...result, issue: result.issues[0] });
  return {
    ...repo,
    prompts: () => agent.calls.map(({ prompt }) => prompt),
    run: (more) => supervisor.run(task, { runId: "run", ...NOW, ...more }).then(withIssue),
    revise: (text, more) => supervisor.revise("run", { text, ...more }, NOW).then(withIssue),
    async retry(nodeId) {
      await withRuns(undefined, (runs) => retryIssues(runs, "run", nodeId));
      return withIssue(await supervisor.resume("run", NOW));
    },
    filesOn: (branch) => repo.git("diff", "--name-only", `main...${branch}`).split("\n"),
  };
}

/** A folder of issues, each of which asks for a file of its own name. `plays` are the steps of those that differ. */
function backlog(names, plays, options) {
  const files = Object.fromEntries(names.map((n) => [`issues/${n}.md`, `# Add ${n}\n\nCheck: \`test -s ${n}\`\n`]));
  const step = ({ prompt }) => {
    const name = /# Add (\w)/.exec(prompt)[1];
    return plays[name]?.shift() ?? `echo new > ${name}`;
  };
  return project(step, { files, task: "issues", checks: [], ...options });
}

describe("a worker's question", () => {
  it("waits unjudged, and goes on from the work so far with the answer, in no commit", async () => {
    const judge = reviewer();
    const p = project(
      [`echo half > half.txt; ${ASK}; git add -A; git -c user.name=w -c user.email=w@w commit -m Half`, FIX],
      {
        reviewer: judge,
        maxRounds: 1,
      },
    );
    const asked = await p.run();
    expect(asked).toMatchObject({ status: "waiting-approval", issue: { question: "Which sign?", branch: null } });
    expect(asked.issue.rounds).toMatchObject([{ outcome: "asked", verdicts: [] }]);
    expect(asked.report).toMatch(/smithers revise run .* --issue fix-add.*Which sign\?/s);
    expect(judge.calls).toHaveLength(0);

    const { status, issue } = await p.revise("Plus.", { by: "the owner" });
    expect([status, issue.question]).toEqual(["finished", undefined]);
    expect(issue.feedback).toMatchObject([{ text: "Plus.", by: "the owner", question: "Which sign?", round: 2 }]);
    expect(p.filesOn(issue.branch)).toEqual(["add.js", "half.txt"]);
    for (const prompt of p.prompts()) expect(prompt).toContain("`.smithers-question`");
    for (const prompt of [p.prompts()[1], judge.calls[0].prompt]) expect(prompt).toMatch(/Which sign\?.*Plus\./s);
  });

  it("is no question if its file is empty, binary, a link, a pipe or a folder, or is the base's", async () => {
    const outside = join(scratch({ private: "Not for a report" }), "private");
    const odd = [
      "printf ' \\n' > .smithers-question",
      "printf 'a\\000b' > .SMITHERS-QUESTION",
      `ln -s ${outside} .smithers-question.md`,
      "mkfifo .Smithers-question",
      "mkdir sub .smithers-Question; echo Why > sub/.smithers-question; echo Why > .smithers-Question/text",
    ];
    const p = project([FIX, ...odd].join("; "), { files: { ...BUGGY, ".smithers-question.txt": "Old?\n" } });
    const { issue } = await p.run();
    expect([issue.status, ...p.filesOn(issue.branch)]).toEqual(["converged", "add.js"]);
  });

  it("is cut short, and loses its secrets and its terminal's codes", async () => {
    const token = `ghp_${"a1B2".repeat(9)}`;
    const p = project({ ".smithers-question": `\uFEFF\u001b[2JIs ${token} right?\r\n${"More. ".repeat(1e6)}` });
    const { issue } = await p.run();
    expect(issue.question).toMatch(/^Is .* right\?\nMore\./);
    expect(issue.question.length).toBeLessThanOrEqual(4_000);
    expect(JSON.stringify(issue)).not.toContain(token);
  });

  it("holds no slot, so that other issues land, and those that depend on it wait", async () => {
    const p = backlog(["a", "b", "c"], { a: [ASK] }, { merge: true });
    p.commit({ "issues/c.md": "---\ndepends_on: [a]\n---\n# Add c\n\nCheck: `test -s c`\n" });
    expect((await p.run({ maxConcurrency: 1 })).issues.map(({ state }) => state)).toEqual([
      "asking",
      "merged",
      "waiting",
    ]);
    expect((await p.revise("Plus.")).issues.map(({ state }) => state)).toEqual(["merged", "merged", "merged"]);
  });

  it("that is denied ends the run without those that depend on it, and can still be answered", async () => {
    const p = backlog(["a", "b", "c"], { a: [ASK] });
    p.commit({
      "issues/b.md": "---\ndepends_on: [a]\n---\n# Add b\n\nCheck: `test -s b`\n",
      "issues/c.md": "---\ndepends_on: [b]\n---\n# Add c\n\nCheck: `test -s c`\n",
    });
    await p.run();
    await withRuns(undefined, (runs) => runs.decide("run", false, {}));
    const denied = await p.retry();
    expect(denied.error?.code).not.toBe("DEPENDENCY_DEADLOCK");
    expect(denied.issues.map(({ state }) => state)).toEqual(["asking", "stopped", "stopped"]);
    expect((await p.revise("Plus.")).issues.map(({ state }) => state)).toEqual(["proven", "proven", "proven"]);
  });

  it("can be answered as any task's is", async () => {
    const p = project([ASK, FIX]);
    await p.run();
    await withRuns(undefined, (runs) => runs.answer("run", {}, { text: "Plus." }));
    expect((await p.retry()).issue).toMatchObject({ status: "converged", feedback: [{ text: "Plus." }] });
  });
});

describe("feedback", () => {
  it("remakes the one commit of a converged change, stays in later prompts, and is given once for a key", async () => {
    const judge = reviewer();
    const p = project([FIX, "echo > add.js", `${FIX}; echo Adds. > NOTES.md`], { reviewer: judge });
    const { branch } = (await p.run()).issue;
    const { issue, report } = await p.revise("Write it down", { key: "review-1" });
    expect(issue).toMatchObject({ status: "converged", branch, bestRound: 3 });
    expect(p.git("rev-parse", `${branch}^`)).toBe(p.git("rev-parse", "main"));
    expect(p.filesOn(branch)).toEqual(["NOTES.md", "add.js"]);
    for (const prompt of [...p.prompts().slice(1), judge.calls[1].prompt]) expect(prompt).toContain("Write it down");
    expect(report).toMatch(/said on \d{4}-.* UTC: "Write it down" Round 2 took it up/);

    expect((await p.revise("Write it down", { key: "review-1" })).issue).toEqual(issue);
    await expect(p.revise(" \n")).rejects.toThrow("The feedback is empty");
    await expect(p.revise("x", { issue: "other" })).rejects.toThrow("The ids are fix-add");
  });

  it("leaves the proven change on its branch if the revision fails, and says so if nothing changed", async () => {
    const p = project([FIX, "echo > add.js", "true"], { maxRounds: 1 });
    const { commit } = (await p.run()).issue;
    expect(await p.revise("Shorter")).toMatchObject({ status: "failed", issue: { status: "not-converged", commit } });
    const { status, report } = await p.revise("Never mind");
    expect([status, report]).toEqual([
      "finished",
      expect.stringContaining('"Never mind" **No file has changed since.**'),
    ]);
  });

  it("builds on a person's commits, and does not count a target that they merged in as the change", async () => {
    const p = project([FIX, { "NOTES.md": "Adds.\n" }], { protect: ["upstream"] });
    const { branch } = (await p.run()).issue;
    p.commit({ upstream: "Theirs.\n" });
    p.git("switch", "--quiet", branch);
    p.commit({ mine: "Mine.\n" });
    p.git("merge", "--quiet", "--no-edit", "main");
    const mine = p.git("rev-parse", "HEAD");
    p.git("switch", "--quiet", "main");

    const { issue } = await p.revise("Write it down");
    expect(issue).toMatchObject({ status: "converged", branch, base: p.git("rev-parse", "main") });
    expect(p.git("rev-parse", `${branch}^`)).toBe(mine);
    expect(p.filesOn(branch)).toEqual(["NOTES.md", "add.js", "mine"]);
  });

  it("keeps both the worker's unjudged files and what a person committed while it asked", async () => {
    const p = project([FIX, `echo half > half; ${ASK}`, "true"]);
    const { branch } = (await p.run()).issue;
    await p.revise("More");
    p.git("switch", "--quiet", branch);
    p.commit({ mine: "Mine.\n" });
    const { issue } = await p.revise("Plus.");
    // The branch is checked out, so it is not moved.
    expect(p.git("rev-parse", `${issue.branch}^`)).toBe(p.git("rev-parse", branch));
    expect(p.filesOn(issue.branch)).toEqual(["add.js", "half", "mine"]);
  });

  it("comes before the merge if it is sent during a round, and is refused after it", async () => {
    const speak = () => withRuns(undefined, (runs) => revise(runs, "run", { text: "Write it down" })).then(() => FIX);
    const p = project([speak, { "NOTES.md": "Adds.\n" }], { merge: true });
    expect((await p.run()).issue).toMatchObject({ merge: { merged: true }, feedback: [{ round: 2 }] });
    expect(p.git("show", "--name-only", "--format=")).toBe("NOTES.md\nadd.js");
    await expect(p.revise("More")).rejects.toThrow("already merged into main");
  });

  it("reaches a proven change that waits for its dependency to be merged", async () => {
    const p = backlog(["a", "b"], { b: ["echo new > b", "echo newer > b"] }, { merge: true });
    p.commit({ "issues/b.md": "---\ndepends_on: [a]\n---\n# Add b\n\nCheck: `test -s b`\n" });
    p.write({ a: "mine\n" });
    await p.run();
    await expect(p.revise("Newer")).rejects.toThrow("The ids are a and b");
    const { issues } = await p.revise("Newer", { issue: "b" });
    expect(p.git("show", `${issues[1].branch}:b`)).toBe("newer");
  });

  it("lands a change that was held, once it is no longer", async () => {
    const p = project([`${FIX}; mkdir -p .github/workflows; echo > .github/workflows/ci.yml`, "rm -r .github"], {
      merge: true,
      reviewer: reviewer(),
    });
    expect((await p.run()).issue.merge).toMatchObject({ merged: false, problem: expect.stringContaining("ci.yml") });
    expect((await p.revise("Leave CI alone")).issue.merge.merged).toBe(true);
    expect(p.git("show", "main:add.js")).toBe(FIXED.trim());
  });
});

describe("a retry", () => {
  const out = () => Object.assign(new Error("invalid x-api-key"), { status: 401 });

  it("with no task calls the workers of the issues that gave up, and leaves the others' records alone", async () => {
    const p = backlog(["a", "b", "c"], { b: ["true"] }, { merge: true, maxRounds: 1 });
    const before = await p.run();
    const after = await p.retry();
    expect(after.status).toBe("finished");
    expect(p.prompts()).toHaveLength(4);
    expect([after.issues[0], after.issues[2]]).toEqual([before.issues[0], before.issues[2]]);
    await expect(p.retry("converge/a/1/work")).rejects.toThrow("already merged");

    // These reach the engine, as a task before the convergence, `--iteration` or `send --retry` does.
    for (const nodeId of ["converge/a/1/work", "converge/baseline", "converge/plan"])
      await withRuns(undefined, (runs) => runs.retry("run", nodeId));
    expect((await p.retry()).issues).toEqual(after.issues);
    expect(p.prompts()).toHaveLength(4);
  });

  it("of one issue's task changes no other issue's record", async () => {
    const p = backlog(["a", "b", "c"], {}, { merge: true });
    p.write({ a: "mine\n" });
    const before = await p.run();
    await expect(p.retry()).rejects.toThrow("To try a merge again: smithers retry-task run converge/a/1/merge");
    const after = await p.retry("converge/a/1/work");
    expect(p.prompts()).toHaveLength(4);
    expect(after.issues.slice(1)).toEqual(before.issues.slice(1));
    expect(after.issues.map(({ merge }) => merge.merged)).toEqual([false, true, true]);
  });

  it("reaches an issue while the run's process waits for another's answer", async () => {
    const p = backlog(["a", "b"], { a: [ASK], b: [out()] });
    const going = p.run({ wait: true, maxConcurrency: 1 });
    const states = () =>
      withRuns(undefined, (runs) =>
        readConvergence(runs, "run").then(
          (r) => r?.issues.map(({ state }) => state).join(),
          () => "",
        ),
      );
    await until(async () => (await states()) === "asking,failed");
    await withRuns(undefined, (runs) => retryIssues(runs, "run", "converge/b/1/work"));
    await until(async () => (await states()) === "asking,proven");
    await withRuns(undefined, (runs) => revise(runs, "run", { text: "Plus." }));
    expect((await going).status).toBe("finished");
  });

  it("calls a worker that was out, and then only the reviewer that was", async () => {
    const p = project([out, FIX], { reviewer: reviewer([out, approve]) });
    expect((await p.run()).issue.failedTask).toBe("converge/fix-add/1/work");
    expect((await p.retry()).issue.failedTask).toBe("converge/fix-add/2/review");
    expect((await p.retry()).status).toBe("finished");
    expect(p.prompts()).toHaveLength(2);
  });
});
