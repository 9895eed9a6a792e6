import { expect, it, vi } from "vitest";
import { SmithersSupervisor } from "../../../src/converge/supervisor.ts";
import { issueFile } from "../../support/backlog.ts";
import { BUGGY, FIX, IS_FIXED, worker } from "../../support/converge.ts";
import { morning } from "../../support/finish.ts";
import { git } from "../../support/forges/git.ts";
import { fakeGitHub } from "../../support/forges/github/index.ts";

async function proven(steps, prepare) {
  const forge = await fakeGitHub({ files: BUGGY });
  const cwd = await forge.clone();
  await prepare?.(cwd);
  const options = { rootDir: cwd, checks: [IS_FIXED], reviewer: false, untestedBudgetMs: 0, worker: worker(steps) };
  const supervisor = new SmithersSupervisor(options);
  const [{ commit }] = (await supervisor.run("Fix add", { runId: "run" })).issues;
  const signIn = () => vi.stubEnv("GITHUB_TOKEN", forge.token);
  return { forge, cwd, supervisor, signIn, seen: { commit, forge: "github", by: "ann" } };
}

it("opens the pull request later, sends a revision to it, and merges it on the forge at the proven commit", async () => {
  const { forge, cwd, supervisor, signIn, seen } = await proven([
    FIX,
    "echo > NOTES.md; git add .; git commit -qm 'Fixes #1'",
  ]);
  await expect(supervisor.openPull("run", seen)).rejects.toThrow("GITHUB_TOKEN");
  signIn();
  const opened = await supervisor.openPull("run", seen);
  expect(await supervisor.openPull("run", seen)).toEqual(opened);
  expect(await forge.pulls()).toMatchObject([{ state: "open", base: "main", head: seen.commit }]);
  expect(opened.issues[0]).toMatchObject({ pull: { sent: true }, actions: ["revise", "merge", "close"] });

  const [{ commit, pull }] = (await supervisor.revise("run", { text: "Write it down" })).issues;
  expect(await forge.git("log", "--format=%B", commit)).not.toContain("Fixes #1");
  await expect(supervisor.merge("run", seen)).rejects.toThrow("has moved on");
  await forge.protect({ checks: ["test"] });
  await expect(supervisor.merge("run", { commit })).rejects.toThrow(`${pull.url} was not merged. The forge said`);
  await forge.playCi();
  const merged = await supervisor.merge("run", { commit, by: "ann" });
  expect(merged).toMatchObject({
    status: "finished",
    issues: [{ state: "merged", merge: { into: "main", by: "ann" } }],
  });
  expect(await forge.pulls()).toMatchObject([{ state: "merged", head: commit }]);
  expect(await git(cwd, ["rev-parse", "main"])).toBe(merged.issues[0].base);
  expect(JSON.stringify(merged)).not.toContain(forge.token);
});

it("publishes no commit but the change's own, and no message that acts on the forge", async () => {
  const commit = (cwd) => git(cwd, ["commit", "--allow-empty", "--message=Private"]);
  const { forge, cwd, supervisor, signIn, seen } = await proven(`${FIX}; git commit -qam 'Fixes #1'`, commit);
  signIn();
  await expect(supervisor.openPull("run", seen)).rejects.toThrow("on top of 1 commit that main on the forge lacks");
  await git(cwd, ["push", "--quiet", await forge.git("rev-parse", "--absolute-git-dir"), "main"]);
  await expect(supervisor.openPull("run", seen)).rejects.toThrow("could close an issue");
  expect(Object.keys(await forge.branches())).toEqual(["main"]);
});

it("is refused in a repository with no forge", async () => {
  const p = morning({ a: "" });
  await expect(p.openPull((await p.run()).a)).rejects.toThrow("origin");
});

async function stacked(more = {}) {
  const files = { "issues/a.md": issueFile("a"), "issues/b.md": issueFile("b", "depends_on: [a]") };
  const forge = await fakeGitHub({ files });
  vi.stubEnv("GITHUB_TOKEN", forge.token);
  const options = { reviewer: false, untestedBudgetMs: 0, worker: worker(["touch a", "touch b"]), ...more };
  const cwd = await forge.clone();
  const supervisor = new SmithersSupervisor({ rootDir: cwd, ...options });
  const [a, b] = (await supervisor.run("issues", { runId: "run" })).issues;
  return { forge, cwd, supervisor, a, b };
}

it("proposes an issue whose dependency was merged here, once that is pushed", async () => {
  const { forge, cwd, supervisor, a, b } = await stacked();
  await git(cwd, ["commit", "--allow-empty", "--message=Later"]);
  await supervisor.merge("run", { commit: a.commit });
  const propose = () => supervisor.openPull("run", { commit: b.commit, forge: "github" });
  await expect(propose()).rejects.toThrow("Push main first");
  await git(cwd, ["push", "--quiet", await forge.git("rev-parse", "--absolute-git-dir"), "main"]);
  await propose();
  expect(await forge.pulls()).toMatchObject([{ state: "open", base: "main", head: b.commit }]);
});

it("merges a pull request that was stacked on its dependency's into the real target", async () => {
  const { forge, supervisor, a, b } = await stacked({ pr: true, forge: "github" });
  await expect(supervisor.merge("run", { commit: b.commit })).rejects.toThrow("Merge a first");
  for (const { commit } of [a, b]) await supervisor.merge("run", { commit });
  expect(await forge.pulls()).toMatchObject([a, b].map(() => ({ state: "merged", base: "main" })));
});
