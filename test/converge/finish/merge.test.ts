import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { mergeIssue } from "../../../src/converge/finish/merge.ts";
import { send, subjectOf } from "../../../src/converge/finish/send.ts";
import { readConvergence } from "../../../src/converge/report/stored.ts";
import { sendMessage } from "../../../src/operations/run-actions.ts";
import { withRuns } from "../../../src/runs/open.ts";
import { eventually } from "../../support/cli.ts";
import { reviewer } from "../../support/converge.ts";
import { morning } from "../../support/finish.ts";

it("merges the commit that was read, once, after its dependency, and leaves the other issues as they were", async () => {
  const p = morning({ a: "", b: "depends_on: [a]", c: "" }, { c: ["touch wrong"] });
  const { a, b, c } = await p.run();
  expect(a).toMatchObject({
    standing: { kind: "ready" },
    target: "main",
    actions: ["revise", "merge", "pull", "close"],
  });
  expect(b.actions).not.toContain("merge");
  await expect(p.merge(b)).rejects.toThrow("Merge a first");
  await expect(p.merge(c)).rejects.toThrow("c is not proven");
  await expect(p.merge({ ...a, commit: b.commit })).rejects.toThrow(`is ${a.commit.slice(0, 12)}, and not`);
  await expect(p.merge({ ...a, commit: "main" })).rejects.toThrow("Give the commit's id");

  const first = await p.merge(a);
  expect(p.git("rev-parse", "main")).toBe(a.commit);
  expect(first.a).toMatchObject({ state: "merged", actions: [], merge: { by: "ann", at: expect.any(String) } });
  expect(first.report).toContain("Merged into `main` by ann on");
  expect(first.c).toEqual(c);

  p.commit({ z: "Mine" });
  const second = await p.merge(b);
  expect([p.filesOn("main"), second.b.rounds.at(-1).batchOf, p.calls.length]).toEqual(["abz", 1, 3]);
  expect([second.a, second.c]).toEqual([first.a, c]);
  expect(await p.merge(b)).toEqual(second);
});

it("lands what was held for a person, and tries a blocked merge again", async () => {
  const p = morning(
    { a: "", b: "" },
    { a: ["touch a; mkdir .smithers; touch .smithers/x"] },
    { merge: true, allowDirty: true, reviewer: reviewer() },
  );
  p.write({ b: "Not committed" });
  const { a, b } = await p.run();
  expect(a.standing).toMatchObject({ label: "Not merged", detail: expect.stringContaining("only a person merges it") });
  expect((await p.merge(a)).a.state).toBe("merged");

  expect((await p.merge(b)).b.standing).toMatchObject({
    kind: "not-merged",
    detail: expect.stringContaining("overwritten"),
  });
  expect(readFileSync(join(p.dir, "b"), "utf8")).toBe("Not committed");
  rmSync(join(p.dir, "b"));
  expect(await p.merge(b)).toMatchObject({ status: "finished", b: { state: "merged" } });
});

it("never lands what a worker has changed since it was read", async () => {
  const p = morning({ a: "" }, { a: ["touch a; echo One > x", "echo Two > x", "echo Both > x"] });
  const first = await p.run();
  const second = await p.revise("a", "Count on");
  await expect(p.merge(first.a)).rejects.toThrow("has moved on from");

  p.commit({ x: "Mine\n" });
  const { a } = await p.merge(second.a);
  expect(a.standing).toMatchObject({
    kind: "not-merged",
    detail: expect.stringContaining("conflicted with main in x"),
  });
  expect(p.git("show", "main:x")).toBe("Mine");
  await p.merge(a);
  expect(p.git("show", "main:x")).toBe("Both");
  await expect(p.merge(second.a)).rejects.toThrow("already merged");
});

it("adds no commit for a change that was taken by hand", async () => {
  const p = morning({ a: "" });
  const { a } = await p.run();
  p.commit({ a: "a\n" });
  const tip = p.git("rev-parse", "main");
  expect([(await p.merge(a)).a.state, p.git("rev-parse", "main")]).toEqual(["merged", tip]);
});

it("merges while the run works on another issue, and refuses that one", async () => {
  let release = (_step) => {};
  const held = new Promise((resolve) => (release = resolve));
  const p = morning({ a: "", b: "", c: "" }, { b: [() => held] });
  const running = p.run({ maxConcurrency: 2 });
  const issues = () =>
    withRuns(undefined, (runs) => readConvergence(runs, "run")).then(
      (result) => result?.issues,
      () => {},
    );
  const [a] = await eventually(async () => {
    const now = await issues();
    return now?.[0].state === "proven" && now[1].state === "working" && now;
  });
  const merge = (issue) => withRuns(undefined, (runs) => mergeIssue(runs, "run", { issue, commit: a.commit }));
  await expect(merge("b")).rejects.toThrow("b is at work");
  expect(await merge()).toMatchObject({ issue: "a", outcome: "done", status: "running" });
  release("touch b");
  expect(await running).toMatchObject({ status: "finished", a: { state: "merged" }, b: { state: "proven" } });
  expect(p.filesOn("main")).toBe("a");
});

it("brings back no commit that the target has dropped, when the change has a history of its own", async () => {
  const p = morning({ a: "" }, { a: ["touch a", "touch b"] });
  p.commit({ x: "A mistake" });
  const mistake = p.git("rev-parse", "main");
  p.git("branch", "tried", (await p.run()).a.commit);
  const { a } = await p.revise("a", "And b");
  p.git("reset", "--hard", "HEAD^");
  expect([(await p.merge(a)).a.state, p.filesOn("main")]).toEqual(["merged", "ab"]);
  expect(p.git("rev-list", "main")).not.toContain(mistake);
});

it("takes no order from a plain message, and only the first of two that were given on the same sight", async () => {
  const p = morning({ a: "" });
  const { a } = await p.run();
  const order = { order: "merge", round: 1, commit: a.commit } as const;
  await withRuns(undefined, async (runs) => {
    const seen = await subjectOf(runs, "run");
    const message = { runId: "run", topic: seen.topic, value: order };
    await expect(sendMessage.call({ runs }, message)).rejects.toThrow("smithers revise run");
    await p.close("a");
    const late = await send(seen, order, { success: () => undefined });
    expect(late).toMatchObject({ outcome: "blocked", message: expect.stringContaining("closed by ann") });
  });
  expect([(await p.retry("a")).a.state, p.filesOn("main")]).toEqual(["proven", ""]);
});
