import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { lastVisit, noteLook } from "../../src/operations/overview/looks.ts";
import { briefOverview } from "../../src/operations/overview.ts";
import { convergeInKnown, getRepository, listRepositories } from "../../src/operations/repositories.ts";
import { cancel } from "../../src/operations/run-actions.ts";
import { listRuns } from "../../src/operations/run-reports.ts";
import { withDatabase } from "../../src/store/database.ts";
import { backlog } from "../support/backlog.ts";
import { eventually, smithers } from "../support/cli.ts";
import { repository, worker } from "../support/converge.ts";
import { FORGE, overviews, recordWatcher } from "../support/overview.ts";
import { exits, project } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const HOUR_MS = 3_600_000;

/** Adds the file that its issue asks for, at a price, unless `files` has something else for that issue. */
const priced = (files = {}) => ({
  id: "priced",
  async generate({ prompt, rootDir }) {
    const [, name] = /# Add (\w+)/.exec(prompt);
    writeFiles(rootDir, files[name] ?? { [name]: name });
    return { text: "Done.", usage: { inputTokens: 10, costUsd: 0.5 } };
  },
});

test("an issue has one row over two nights, which follows what the person does with git", async () => {
  const repo = backlog({ a: "", b: "", c: "", d: "", e: "dependencies: [d]" });
  const read = await overviews();
  expect(await read()).toMatchObject({ isEmpty: true, rows: [] });
  await repo.night({ worker: priced({ d: { wrong: "" } }), maxRounds: 1 }, { runId: "first" });
  const first = await read();
  expect(first.causes).toEqual({
    "Add a": "ready",
    "Add b": "ready",
    "Add c": "ready",
    "Add d": "failed",
    "Add e": "queued",
  });
  expect(first.row("Add a")).toMatchObject({ runId: "first", issue: "a", repository: repo.dir, proof: "tested" });
  expect(first.row("Add d").actions).toEqual(["retry", "close"]);
  expect(first.cost).toEqual({ usd: 2, atLeast: false });

  expect(await read.call(briefOverview, { limit: 1 })).toMatchObject({ counts: { ready: 3 }, ready: [{}] });
  // As an earlier release stored its verdicts.
  await withDatabase((db) =>
    db.run("UPDATE tasks SET output = json_remove(output, '$.proof') WHERE node_id GLOB '*/verdict'"),
  );
  expect((await (await overviews())()).row("Add a").proof).toBe("tested");

  // The second night's agent reports no cost.
  const { by } = await repo.night({ maxRounds: 1 }, { runId: "second" });
  const second = await read();
  expect(second.ready.map(({ runId }) => runId)).toEqual(Array(5).fill("second"));
  expect(second.rows).toHaveLength(5);
  expect(second.row("Add d").cost).toEqual({ usd: 0.5, atLeast: true });
  expect(second.cost).toEqual({ usd: 2, atLeast: true });
  expect((await read.call(listRuns)).runs.map(({ needsPerson }) => needsPerson)).toEqual([false, false]);

  repo.git("merge", "--quiet", by.a.branch);
  repo.git("merge", "--quiet", "--squash", by.b.branch);
  repo.git("commit", "--quiet", "--message=Squashed");
  repo.git("branch", "--quiet", "-D", by.b.branch, by.c.branch);
  // To try a change out is not to merge it.
  repo.git("switch", "--quiet", by.d.branch);
  expect((await read()).causes).toEqual({
    "Add a": "merged",
    "Add b": "merged",
    "Add c": "gone",
    "Add d": "ready",
    "Add e": "ready",
  });
  const later = await read({ since: new Date(Date.now() + HOUR_MS).toISOString() });
  expect(later.causes).toEqual({ "Add d": "ready", "Add e": "ready" });
  rmSync(repo.dir, { recursive: true });
  expect((await read()).ready).toEqual([]);
});

test("a question and a merge that is refused need the person, and the terminal says what to do", async () => {
  const repo = backlog({ a: "", b: "", c: "" });
  const files = { b: { ".smithers-question": "Which \u001b[31mcolour?" } };
  repo.write({ c: "The person's own file is in the way." });
  await repo.night({ worker: priced(files), merge: true }, { runId: "night", maxConcurrency: 1, wait: false });
  const overview = await (await overviews())();
  expect(overview.causes).toEqual({ "Add a": "merged", "Add b": "question", "Add c": "not-merged" });

  const { stdout } = await exits(0, smithers(["status"]));
  expect(stdout).toMatch(/^2 things need you\n1 merged, \$1\.50\n/);
  expect(stdout).toContain("smithers revise night 'your answer' --issue b");
  expect(stdout).not.toContain("\u001b");
  const { json } = await exits(0, smithers(["status", "--json", "--since", "1h"]));
  expect(json.needsYou.map(({ issue }) => issue)).toEqual(["b", "c"]);
  expect((await smithers(["status", "--since", "2026-02-30"])).stderr).toContain("Give since as a span");
});

test("issues at work and queued are told apart, and a spent budget is one row for all of them", async () => {
  const repo = backlog({ a: "", b: "", c: "" });
  const read = await overviews();
  let during = null;
  const agent = worker(async () => {
    during ??= await read();
    return { wrong: "" };
  });
  await repo.night({ worker: agent }, { maxConcurrency: 1, budget: { attempts: 1 } });
  expect(during.causes).toEqual({ "Add a": "working", "Add b": "queued", "Add c": "queued" });
  const { needsYou, queued } = await read();
  expect(needsYou).toMatchObject([{ title: "A run with 3 issues to go", cause: "budget" }]);
  expect(queued).toHaveLength(3);
});

test("a failed run, a killed run and an approval need the person until they are dealt with", async () => {
  const p = project(`{ctx.runId === "gate"
    ? <Approval id="ship" output={outputs.decision} request={{ title: "Ship it?" }} />
    : <><Do id={ctx.runId} />{ctx.runId === "broken" && <Task id="b" output={outputs.step} noRetry>{() => { throw new Error("It broke."); }}</Task>}</>}`);
  const up = (id) => p.start(["up", "flow.tsx", "--run-id", id, "--no-wait"]);
  p.hold("killed");
  const killed = up("killed");
  await Promise.all([
    exits(1, up("broken")),
    exits(3, up("gate")),
    exits(0, up("fine")),
    eventually(() => p.calls("killed").length > 0),
  ]);
  const read = await overviews();
  const byRun = async () => Object.fromEntries((await read()).rows.map(({ runId, cause }) => [runId, cause]));
  expect(await byRun()).toEqual({ broken: "failed", gate: "approval", fine: "finished", killed: "working" });
  killed.child.kill("SIGKILL");
  await killed.done;

  expect((await read()).needsYou).toMatchObject([
    { runId: "gate", requests: [{ nodeId: "ship", reason: "Ship it?" }] },
    { runId: "killed", cause: "no-owner", actions: ["resume", "close"] },
    { runId: "broken", reason: expect.stringContaining("It broke."), cost: { usd: 0.25 }, actions: ["retry", "close"] },
  ]);
  const needy = async () => (await read.call(listRuns)).runs.flatMap((run) => (run.needsPerson ? run.runId : []));
  expect((await needy()).sort()).toEqual(["broken", "gate", "killed"]);

  await Promise.all([exits(0, p.run("close", "broken")), exits(0, p.run("close", "killed"))]);
  expect(await byRun()).toEqual({ broken: "closed", gate: "approval", fine: "finished", killed: "closed" });
  expect(await needy()).toEqual(["gate"]);
});

test("a watched issue has one row, in which the watcher's word counts for more than its runs'", async () => {
  const repo = repository({ "README.md": "" });
  const source = { number: 1, url: `${FORGE}/issues/1` };
  const options = { rootDir: repo.dir, worker: priced(), reviewer: false, checks: ["test -f a"], untestedBudgetMs: 0 };
  for (const runId of ["one", "two"]) {
    await new SmithersSupervisor(options).run([{ title: "Add a", body: "# Add a", source }], { runId });
  }
  const pull = { number: 9, url: `${FORGE}/pull/9` };
  const issues = {
    "Add a": { state: "merged", runs: ["one", "two"], pull },
    Asks: { state: "question", question: "Which?" },
    Spent: { state: "paused", detail: "The issue's budget of $5 is spent." },
    Quota: { state: "paused" },
    Red: { state: "blocked", pull },
    Green: { state: "ready", pull },
    Later: { state: "queued" },
    Stranger: { state: "ignored" },
  };
  recordWatcher(repo.dir, issues);
  const read = await overviews();
  const { causes, rows, row, notices } = await read();
  const others = { Asks: "question", Spent: "budget", Red: "not-merged", Green: "ready", Later: "queued" };
  expect(causes).toEqual({ ...others, "Add a": "merged", Quota: "waiting" });
  expect([rows.length, notices]).toEqual([7, []]);
  expect(row("Add a")).toMatchObject({ repository: FORGE, runId: "two", pull, source, cost: { usd: 1 } });

  recordWatcher(repo.dir, issues, { lookedAt: Date.now() - 2 * HOUR_MS });
  expect(await read()).toMatchObject({
    causes: { Quota: "no-owner" },
    notices: ["No watcher is running for acme/shop, which has 1 issue queued."],
  });
});

test("a run that the watcher gave up has failed, and one that a person cancelled is closed", async () => {
  const repo = repository({ "README.md": "" });
  const source = { number: 1, url: `${FORGE}/issues/1` };
  const worker = priced({ a: { ".smithers-question": "Which?" } });
  const options = { rootDir: repo.dir, worker, reviewer: false, checks: ["test -f a"], untestedBudgetMs: 0 };
  await new SmithersSupervisor(options).run([{ title: "Add a", body: "# Add a", source }], {
    runId: "one",
    wait: false,
  });
  const read = await overviews();
  await read.call(cancel, { runId: "one" });
  const causeWith = async (state, detail) => {
    recordWatcher(repo.dir, { "Add a": { state, detail, runs: ["one"] } });
    return (await read()).row("Add a").cause;
  };
  expect(await causeWith("question", "It asks.")).toBe("closed");
  expect(await causeWith("stopped", "Its run was cancelled. Try again.")).toBe("closed");
  expect(await causeWith("failed", "The work was cut short 6 times in a row.")).toBe("failed");
});

test("looks that follow closely are one visit, and the next visit starts where that one ended", async () => {
  const evening = Date.now();
  await noteLook(evening);
  expect(lastVisit(evening + 1_000)).toBe(evening - 24 * HOUR_MS);
  const morning = evening + 10 * HOUR_MS;
  expect(lastVisit(morning)).toBe(evening);
  await noteLook(morning);
  await noteLook(morning + 2 * HOUR_MS);
  expect(lastVisit(morning + 4 * HOUR_MS)).toBe(evening);
  expect(lastVisit(morning + 6 * HOUR_MS)).toBe(morning + 2 * HOUR_MS);
});

test("a task starts only in a known repository, and names nothing outside it", async () => {
  const repo = repository({ ".smithers/config.toml": 'checks = ["make test"]\nagents = ["mine"]\n' });
  const stranger = repository({ "task.md": "# Do it" });
  const read = await overviews();
  recordWatcher(scratch(), {}, { label: "no checkout" });
  recordWatcher(repo.dir, {});
  expect(await read.call(listRepositories)).toEqual({ repositories: [{ path: repo.dir }] });
  expect(await read.call(getRepository, { repository: repo.dir })).toMatchObject({
    branch: "main",
    hasOrigin: false,
    checks: ["make test"],
    agents: ["mine"],
  });
  const start = (args) => read.call(convergeInKnown, { repository: repo.dir, task: "Do it", ...args });
  await expect(start({ repository: stranger.dir })).rejects.toThrow("has not worked in a repository at");
  await expect(read.call(getRepository, { repository: stranger.dir })).rejects.toThrow("has not worked");
  await expect(start({ task: `${stranger.dir}/task.md` })).rejects.toThrow("is outside");
  await expect(start({ task: " \r\n" })).rejects.toThrow("The task is empty");
});
