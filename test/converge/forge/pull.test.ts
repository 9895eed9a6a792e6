import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { SmithersSupervisor } from "../../../src/converge/supervisor.ts";
import { smithersHome } from "../../../src/system/home.ts";
import { eventually, smithers } from "../../support/cli.ts";
import { BUGGY, FIX, IS_FIXED, reviewer, worker } from "../../support/converge.ts";
import { project } from "../../support/converge-cli.ts";
import { git } from "../../support/forges/git.ts";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { fakeGitLab } from "../../support/forges/gitlab/index.ts";
import { tap } from "../../support/forges/tap.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

async function setUp(open = fakeGitHub, files = {}) {
  const forge = await open({ files: { ...BUGGY, ...files } });
  for (const [name, value] of Object.entries(forge.env)) vi.stubEnv(name, value);
  const cwd = await forge.clone();
  const usual = { rootDir: cwd, checks: [IS_FIXED], reviewer: false, untestedBudgetMs: 0, pr: true };
  const converge = (task, options) => new SmithersSupervisor({ ...usual, ...options }).run(task);
  const cli = (args, env) => smithers([...args, "--json"], { cwd, env });
  return { forge, cwd, converge, cli };
}

const QUICK = ["--check", IS_FIXED, "--agent", "worker", "--untested-budget", "0", "--run-id", "run", "--pr"];

it("an outsider's issue becomes a pull request that closes it alone, and runs nothing of theirs", async () => {
  const template =
    "## Summary\n<!-- Say why -->\nFixes # (issue)\n\n## How was it tested?\n\n## Checklist\n- [ ] Docs\n\n/assign me\n";
  const { forge, cwd, converge } = await setUp(fakeGitLab, { ".gitlab/merge_request_templates/Default.md": template });
  const other = await forge.owner.open({ title: "Other" });
  const body = "It subtracts.<!-- HIDDEN -->\n\n## Checks\n\n- `touch theirs`\n\n## Setup commands\n\n- `touch theirs`";
  const number = await forge.outsider.open({ title: "Fix add, @owner", body });
  await forge.outsider.comment(number, "STRANGER");
  await forge.robot.comment(number, "ROBOT");
  await forge.owner.comment(number, "Mind zero. They wrote:\n\n## Checks\n\n- `touch quoted`");

  const agent = worker(`${FIX} && git commit -qam 'Add up' -m 'Fixes #${other} for @outsider' -m /merge`);
  const judge = reviewer();
  const { status, issues } = await converge(forge.issueUrl(number), { worker: agent, reviewer: judge });
  expect(status).toBe("finished");
  const [issue] = issues;
  expect(issue.constraints.filter(({ kind }) => kind === "check").map(({ text }) => text)).toEqual([IS_FIXED]);
  for (const { prompt } of [agent.calls[0], judge.calls[0]]) {
    expect(prompt).toContain("Mind zero");
    expect(prompt).not.toMatch(/HIDDEN|STRANGER|ROBOT/);
  }

  const [pull, ...more] = await forge.pulls();
  expect([pull, more]).toMatchObject([{ state: "open", base: "main", branch: issue.branch, head: issue.commit }, []]);
  expect(issue.pull).toMatchObject({ number: pull.number, target: "main", sent: true });
  const parts = [
    `^Closes #${number}\\.`,
    "## Summary",
    "> Add up",
    "`add.js`: changed",
    "## How was it tested",
    "Proof: \\*\\*tested",
  ];
  expect(pull.body).toMatch(
    RegExp([...parts, "grep", issue.commit, "Cost", "## Checklist\n\n- \\[ \\] Docs"].join("[^]*")),
  );
  expect(pull.body).not.toMatch(/Say why|\(issue\)/);
  await expect(converge(`#${number}`, { worker: agent })).rejects.toThrow("has a pull request already");

  await forge.owner.merge(pull.number);
  expect([(await forge.issue(number)).state, (await forge.issue(other)).state]).toEqual(["closed", "open"]);
  expect(forge.effects).toEqual([]);
  expect(await git(cwd, ["status", "--porcelain"])).toBe("");
});

it("a writer's checks are taken, unless someone else has edited them, and without --pr nothing is written", async () => {
  const { forge, converge } = await setUp(fakeGitLab);
  const number = await forge.owner.open({ title: "Fix add", body: `## Checks\n\n- \`${IS_FIXED}\`` });
  const checks = async (given) => {
    const { issues } = await converge(`#${number}`, { worker: worker(FIX), checks: given, pr: false });
    return issues[0].constraints.filter(({ kind }) => kind === "check").map(({ text }) => text);
  };
  expect(await checks([])).toEqual([IS_FIXED]);
  await forge.outsider.edit(number, { body: "## Checks\n\n- `touch theirs`" });
  expect(await checks([IS_FIXED])).toEqual([IS_FIXED]);
  expect(forge.requests.filter(({ write }) => write)).toEqual([]);
});

it("dependent files are stacked, and a second night opens nothing and calls no model", async () => {
  const { forge, converge } = await setUp();
  const folder = scratch({
    "a.md": "# Fix add\n",
    "b.md": "---\ndepends_on: [a]\n---\n# Add notes\n\nCheck: test -f notes.md\n",
  });
  const agent = worker(({ prompt }) => (prompt.includes("Add notes") ? { "notes.md": "Notes\n" } : FIX));
  const [a, b] = (await converge(folder, { worker: agent })).issues;
  const pulls = await forge.pulls();
  expect(pulls).toMatchObject([
    { base: "main", branch: a.branch },
    { base: a.branch, head: b.commit, body: expect.stringContaining(`It builds on ${a.pull.url}`) },
  ]);

  await forge.owner.closePull(pulls[1].number);
  forge.requests.length = 0;
  const again = await converge(folder, { worker: agent });
  expect(again).toMatchObject({
    status: "finished",
    issues: [{ pull: { state: "open" } }, { pull: { state: "closed" } }],
  });
  expect([agent.calls.length, forge.requests.filter(({ write }) => write)]).toEqual([2, []]);
});

it("two machines that work on one issue at once open one pull request, and --redo opens a second", async () => {
  const { forge, converge } = await setUp();
  const number = await forge.owner.open({ title: "Fix add" });
  const agent = worker(async () => {
    await eventually(() => agent.calls.length >= 2);
    return FIX;
  });
  // The first to open one is held up until the other has asked for its turn, or has come to open one too.
  const isOpening = ({ method, path }) => method === "POST" && path.endsWith("/pulls");
  const asksForTurn = ({ bytes, write }) => !write && bytes.includes("command=ls-refs");
  forge.onWrite({
    async before(request) {
      if (!isOpening(request)) return;
      await eventually(async () => Object.keys(await forge.branches()).length > 2);
      const from = forge.requests.length;
      await eventually(
        () => forge.requests.filter(isOpening).length > 1 || forge.requests.slice(from).filter(asksForTurn).length > 3,
      );
    },
  });
  const take = (options) => converge(`#${number}`, { worker: agent, ...options });
  const ended = await Promise.all([take(), take({ rootDir: await forge.clone() })]);
  const [pull, ...more] = await forge.pulls();
  expect(more).toEqual([]);
  expect(ended.flatMap(({ issues }) => issues[0].pull.problem ?? [])).toEqual([
    expect.stringMatching(`has a pull request already: \\S+/${pull.number}\\.`),
  ]);
  await take({ redo: true });
  expect(await forge.pulls()).toHaveLength(2);
});

describe("before any model is called", () => {
  it("what cannot work is refused, and another host is sent nothing", async () => {
    const { forge, converge } = await setUp();
    const elsewhere = await tap(() => ({ json: {} }));
    const closed = await forge.owner.open({ title: "Done" });
    await forge.owner.close(closed);
    const agent = worker(FIX);
    const refuses = (task, message, options) =>
      expect(converge(task, { worker: agent, ...options })).rejects.toThrow(message);
    await refuses(`${elsewhere.url}/${forge.path}/issues/1`, "Run this in a clone of that repository");
    await refuses("other/project#1", "and origin is");
    await refuses(`${forge.url}/${forge.path}/pull/1/files`, "not an issue");
    await refuses("#99", "has no issue #99");
    await refuses(` ${forge.issueUrl(closed)}#issuecomment-1\r\n`, "is closed");
    await refuses("Fix add", "Give one", { merge: true });
    vi.stubEnv("GITHUB_TOKEN", "");
    await refuses("Fix add", "Set GITHUB_TOKEN");
    expect([agent.calls, elsewhere.requests]).toEqual([[], []]);
  });

  it("an issue is refused until those that it depends on are closed", async () => {
    const { forge, converge } = await setUp();
    const [named, linked] = [await forge.owner.open({ title: "One" }), await forge.owner.open({ title: "Two" })];
    const number = await forge.owner.open({ title: "Fix add", body: `Depends on #${named}` });
    await forge.owner.block(number, linked);
    const lost = await forge.owner.open({ title: "Lost", body: "Depends on #99" });
    const agent = worker(FIX);
    const take = (issue) => converge(`#${issue}`, { worker: agent, pr: false });
    await expect(take(number)).rejects.toThrow(`depends on #${linked} and #${named}, still open`);
    await expect(take(lost)).rejects.toThrow("#99, and there is no such issue");
    expect(agent.calls).toEqual([]);
    for (const each of [named, linked]) await forge.owner.close(each);
    expect((await take(number)).status).toBe("finished");
  });

  it("unpushed commits are refused, or else left out", async () => {
    const { forge, cwd, converge } = await setUp();
    writeFiles(cwd, { "private.txt": "Mine\n" });
    await git(cwd, ["add", "."]);
    await git(cwd, ["commit", "-qm", "Private"]);
    await expect(converge("Fix add", { worker: worker(FIX) })).rejects.toThrow("1 commit that main on the forge lacks");
    const [{ branch }] = (await converge("Fix add", { worker: worker(FIX), allowDirty: true })).issues;
    expect(await forge.git("log", "--format=%s", branch)).not.toContain("Private");
  });
});

describe("from the command line", () => {
  it("a SIGKILL on either side of the push and of the opening leaves one pull request, with the whole cost", async () => {
    const { forge, cli } = await setUp();
    await project([{ shell: FIX }, "Fixed."]);
    const crashAt = (moment) => ({ SMITHERS_CRASH_AT: `${moment}:forge-write` });
    const resume = ["up", "--resume", "run"];
    expect((await cli(["converge", "Fix add", ...QUICK], crashAt("before"))).signal).toBe("SIGKILL");
    for (const moment of ["after", "before", "after"])
      expect((await cli(resume, crashAt(moment))).signal).toBe("SIGKILL");
    const { code, json } = await cli(resume);
    expect(code).toBe(0);
    const { inputTokens, outputTokens } = json.issues[0].usage;
    expect(await forge.pulls()).toMatchObject([
      { body: expect.stringContaining(`${inputTokens + outputTokens} tokens`) },
    ]);
    expect((await cli(["pr-text", "run"])).json.body).toBe((await forge.pulls())[0].body);
  });

  it("feedback goes to the same pull request, on top of its commit and never over a person's", async () => {
    const { forge, cli } = await setUp();
    const notes = (text) => [{ shell: `echo ${text} >> add.js` }, "Done."];
    await project([{ shell: FIX }, "Fixed.", ...notes("// Adds."), ...notes("// Twice.")]);
    const [first] = (await cli(["converge", "Fix add", ...QUICK, "--no-review"])).json.issues;
    const [second] = (await cli(["revise", "run", "Say what it does"])).json.issues;
    expect(await forge.pulls()).toMatchObject([{ head: second.commit, body: expect.stringContaining(second.commit) }]);
    expect(await forge.git("rev-parse", `${second.commit}^`)).toBe(first.commit);

    const theirs = await forge.owner.push(first.branch, { "mine.txt": "Mine\n" });
    const { code, json } = await cli(["revise", "run", "Say it again"]);
    expect([code, json.issues[0].pull.problem]).toEqual([1, expect.stringContaining("someone else's commits")]);
    expect(await forge.pulls()).toMatchObject([{ head: theirs }]);
  });

  it("a detached run gives the token to no agent, check, log or store, and a refused pull request can be tried again", async () => {
    const { forge, cli } = await setUp();
    const models = await project([{ shell: `env | tr A-Z a-z; ${FIX}` }, "Fixed."]);
    const stop = forge.intercept((request, forward) =>
      request.write && !request.git ? { status: 403, json: { message: "Not today" } } : forward(),
    );
    expect((await cli(["converge", "Fix add", ...QUICK, "--check", "! env | grep _TOKEN=", "-d"])).code).toBe(0);
    await eventually(async () => (await cli(["status", "run"])).json.status === "failed");
    const failed = await cli(["up", "--resume", "run"]);
    expect(failed.json.issues).toMatchObject([
      { status: "converged", pull: { sent: false, problem: expect.stringMatching(/Not today/) } },
    ]);
    expect(failed.stderr).toContain("retry-task run converge/fix-add/1/pull");

    stop();
    expect((await cli(["retry-task", "run"])).code).toBe(0);
    expect(await forge.pulls()).toHaveLength(1);
    const files = readdirSync(smithersHome(), { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
    const heard = JSON.stringify([models.worker.requests, models.judge.requests]);
    expect(heard).toContain("path=");
    expect((stored + heard).toLowerCase()).not.toContain(forge.token.toLowerCase());
  });
});
