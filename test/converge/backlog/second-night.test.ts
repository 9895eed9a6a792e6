import { expect, it } from "vitest";
import { backlog, issueFile } from "../../support/backlog.ts";
import { reviewer } from "../../support/converge.ts";
import { project } from "../../support/converge-cli.ts";
import { exits } from "../../support/project.ts";

const worked = ({ saw }) => Object.keys(saw).sort().join("");

it("repeats nothing that is proven, lands it when asked, and builds on it", async () => {
  const repo = backlog({ a: "", b: "depends_on: a" });
  const judge = reviewer();
  const first = await repo.night({ reviewer: judge });

  repo.commit({ "issues/a.md": issueFile("a", "status: In review").replaceAll("\n", "\r\n") });
  const second = await repo.night({ reviewer: judge });
  const { branch, commit, proof } = first.by.b;
  expect([second.status, worked(second)]).toEqual(["finished", ""]);
  expect(second.by.b).toMatchObject({ state: "proven", branch, commit, proof, provenIn: first.runId });

  const third = await repo.night({ reviewer: judge, merge: true });
  expect([third.status, worked(third), judge.calls.length]).toEqual(["finished", "", 2]);
  expect([third.states, repo.filesOn("main")]).toEqual([{ a: "merged", b: "merged" }, "ab"]);

  repo.git("branch", "-D", branch);
  repo.commit({ b: "edited since\n", "issues/c.md": issueFile("c", "depends_on: b") });
  const fourth = await repo.night();
  expect([fourth.saw, fourth.states]).toEqual([{ c: "ab" }, { a: "merged", b: "merged", c: "proven" }]);
  expect(fourth.by.b).toMatchObject({ branch: null, commit: third.by.b.commit, merge: { into: "main", merged: true } });
});

it("works again on an issue that was edited, or whose merge was undone, but not for its worker's notes", async () => {
  const repo = backlog(
    { a: "", b: "", c: "", d: "", e: "" },
    { "issues/c.md": issueFile("c", "", "grep -q c c"), c: "" },
  );
  const { by } = await repo.night({
    steps: { e: "touch e; printf '## Notes\\nDone like this.' >> issues/e.md" },
    merge: true,
  });
  repo.git("revert", "--no-edit", by.a.commit, by.c.commit);
  repo.git("rm", "b");
  repo.commit({ c: "other\n", "issues/d.md": issueFile("d", "checks: grep -q more d") });
  const second = await repo.night({ steps: { d: "echo more >> d" }, merge: true });
  expect([second.status, worked(second), repo.filesOn("main")]).toEqual(["finished", "abcd", "abcde"]);
});

it("knows a change that a person has squashed, and one that they have thrown away, with all that stood on it", async () => {
  const repo = backlog({ a: "", b: "", c: "depends_on: b" });
  const { by } = await repo.night();
  repo.git("merge", "--squash", by.a.branch);
  repo.commit({});
  repo.commit({ a: "edited since\n" });
  repo.git("branch", "-D", by.b.branch);
  const second = await repo.night();
  expect([worked(second), second.by.a.state]).toEqual(["bc", "merged"]);
});

it("does not take an old proof for new terms, or when told to redo it", async () => {
  const repo = backlog({ a: "" });
  await repo.night();
  expect(worked(await repo.night({ protect: ["docs/"] }))).toBe("a");
  expect(worked(await repo.night({ redo: true }))).toBe("a");
});

it("exits with 0, and calls nobody, when every issue is marked done", async () => {
  const p = await project([], { files: { "issues/a.md": issueFile("a", "status: Done") } });
  const { json, stderr } = await exits(0, p.smithers("converge", "issues", "--merge"));
  expect([json.issues, p.worker.requests, p.judge.requests]).toEqual([[], [], []]);
  expect(stderr).toContain("Marked done, and left out: a.md.");
});
