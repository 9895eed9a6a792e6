import { expect, it, vi } from "vitest";
import { readConvergence } from "../../../src/converge/report/stored.ts";
import { withRuns } from "../../../src/runs/open.ts";
import { backlog, issueFile } from "../../support/backlog.ts";
import { failed } from "../../support/converge.ts";

const DIAMOND = { a: "depends_on: [b, c]", b: "depends_on: d", c: "dependencies:\n  - d", d: "" };

it.each([false, true])("starts each issue of a diamond from the results before it (merge: %s)", async (merge) => {
  const repo = backlog(DIAMOND);
  const { status, saw, by } = await repo.night({ merge });
  expect([status, saw]).toEqual(["finished", { d: "", b: "d", c: "d", a: "bcd" }]);
  expect(by.a.rounds[0].evidence.supervisor.filesChanged).toEqual([{ path: "a", kind: "add" }]);
  expect([repo.filesOn(by.a.branch), repo.filesOn("main")]).toEqual(["abcd", merge ? "abcd" : ""]);
  if (merge) expect(repo.git("log", "--format=%s")).toMatch(/^Add a\nAdd [bc]\nAdd [bc]\nAdd d\nA commit$/);
  else expect(repo.git("branch", "--merged", by.a.branch).split("\n")).toHaveLength(5);
});

it("has a conflict between two parents resolved, and lets neither's work be dropped", async () => {
  const line = (name) => issueFile(name, "", `grep -q ${name} list`);
  const repo = backlog({ c: "depends_on: a, b" }, { list: "", "issues/a.md": line("a"), "issues/b.md": line("b") });
  const resolve = ({ prompt }) => (prompt.includes("changes conflict") ? "echo a > list; touch c" : "echo ab > list");
  const { status, by } = await repo.night({ steps: { a: "echo a > list", b: "echo b > list", c: resolve } });
  expect([status, by.c.rounds.map(failed)]).toEqual(["finished", [["b/check-1"], []]]);
  expect(repo.git("branch", "--merged", by.c.branch).split("\n")).toHaveLength(4);
});

it("says what became of the dependency, down the chain, and goes on with the rest", async () => {
  const repo = backlog({ a: "", b: "depends_on: a", c: "depends_on: b", d: "" });
  const { status, by, states, saw } = await repo.night({ steps: { a: "true" }, maxRounds: 1, merge: true });
  expect([status, Object.keys(saw).sort()]).toEqual(["failed", ["a", "d"]]);
  expect(states).toEqual({ a: "failed", b: "blocked", c: "blocked", d: "merged" });
  expect([by.b.reason, by.c.reason]).toEqual([
    "Not started: it depends on a (which did not converge).",
    "Not started: it depends on b (which could not start).",
  ]);
});

it("runs a check that only its dependency brings, and fails an issue whose check nobody brings", async () => {
  const after = (name) => issueFile(name, "depends_on: a", `./${name}.sh`);
  const repo = backlog({ a: "", d: "depends_on: c" }, { "issues/b.md": after("b"), "issues/c.md": after("c") });
  const { states, by } = await repo.night({ steps: { a: "touch a; echo 'test -f b' > b.sh; chmod +x b.sh" } });
  expect(states).toEqual({ a: "proven", b: "proven", c: "failed", d: "failed" });
  expect(by.c.reason).toContain("The check `./c.sh` cannot start");
  expect(by.d.reason).toContain("It depends on c, which could not start.");
});

it("does not merge a change whose dependency was not merged", async () => {
  const repo = backlog({ a: "", b: "depends_on: a" });
  repo.write({ a: "mine\n" });
  const { states, by } = await repo.night({ merge: true });
  expect([states, repo.filesOn("main")]).toEqual([{ a: "proven", b: "proven" }, ""]);
  expect(by.b.merge.problem).toBe("It depends on a, which is not merged.");
});

it("lands a change while others are at work, and tells these from those that wait", async () => {
  const repo = backlog({ a: "", b: "", c: "depends_on: b", d: "" });
  let states = [];
  const b = async () => {
    const { issues } = await withRuns(undefined, (runs) => readConvergence(runs, "night"));
    states = [repo.filesOn("main"), ...issues.map(({ state }) => state), issues[2].reason];
    return "touch b";
  };
  const { status } = await repo.night({ steps: { b }, merge: true }, { runId: "night", maxConcurrency: 1 });
  expect(status).toBe("finished");
  expect(states).toEqual(["a", "merged", "working", "waiting", "queued", "It waits for b (which has not ended)."]);
});

it("does not keep later changes waiting for an earlier issue", async () => {
  const repo = backlog({ a: "", b: "", c: "" });
  const a = () => vi.waitUntil(() => repo.filesOn("main") === "bc", { timeout: 100_000 }).then(() => "touch a");
  expect((await repo.night({ steps: { a }, merge: true })).status).toBe("finished");
});
