// The one next step for an issue, from what a pass has read.
import { describe, expect, it } from "vitest";
import { decide } from "../../src/watch/decide.ts";
import { NOTHING } from "../../src/watch/memo.ts";

const [TIP, MOVED, HEAD, THEIRS] = ["a", "b", "c", "d"].map((digit) => digit.repeat(40));
const NOW = 1_000_000_000;
const ALLOWED = { costUsd: 20, attempts: 40 };
const NOTE = { key: "note", createdAt: NOW };

const job = (name, state) => ({ name, state, summary: "" });
const ci = (state, ...jobs) => ({ state, jobs, required: ["test"] });
const RED = ci("red", job("test", "failed"));

/** An issue that a writer has labelled, and that has been accepted. Each part is changed by what is given for it. */
function next({ memo, rules, ...facts } = {}) {
  const accepted = { labelling: "7", step: 1, repairs: [], questions: 0, spent: NOTHING };
  return decide(
    {
      now: NOW,
      memo: memo === null ? undefined : { ...accepted, ...memo },
      isOpen: true,
      labelling: { id: "7", login: "owner", byWriter: true },
      notes: [],
      target: { name: "main", tip: TIP },
      hasSlot: true,
      allowance: { kind: "granted", allowed: ALLOWED },
      ...facts,
    },
    { merge: true, ciQuietMs: 20_000, ...rules },
  );
}

/** The same, with a run of ours at work. */
function atWork({ run, work, memo, ...facts } = {}) {
  const running = { status: "running", hasProcess: true, progress: 2, round: 1, reason: "Stalled." };
  return next({
    memo: { ...memo, work: { purpose: "start", notes: [], ...work } },
    claim: "ours",
    run: run === null ? undefined : { ...running, ...run },
    ...facts,
  });
}

/** The same, with a pull request that is proven and green. */
function withPull({ pull, proven, memo, ...facts } = {}) {
  const open = { number: 2, state: "open", head: HEAD, target: "main", isSealed: true, isUpToDate: true };
  return next({
    memo: { proven: { head: HEAD, on: TIP, proof: "tested", ...proven }, ...memo },
    head: HEAD,
    pull: { ...open, ci: ci("green", job("test", "passed")), ciSince: NOW, stamp: "s", ...pull },
    ...facts,
  });
}

const rests = (state, detail = "") => ({ kind: "rest", state, detail: expect.stringContaining(detail) });
const begins = (purpose) => ({ kind: "begin", purpose, allowed: ALLOWED });
const MERGES = { kind: "merge", commit: HEAD };

describe("the label", () => {
  it("starts work only if it is a writer's", () => {
    expect(next({ memo: null })).toEqual({ kind: "accept" });
    expect(next()).toEqual(begins("start"));
    const labelling = { id: "8", login: "outsider", byWriter: false };
    expect(next({ memo: null, labelling })).toMatchObject(rests("ignored", "outsider, who has no write access"));
    expect(next({ labelling })).toMatchObject(rests("stopped"));
  });

  it("gives a failed issue another try when it is put on again, and opens no closed pull request", () => {
    const labelling = { id: "8", byWriter: true };
    expect(next({ labelling, memo: { failed: { reason: "Stalled." } } })).toEqual({ kind: "accept" });
    expect(withPull({ labelling, pull: { state: "closed" } })).toMatchObject(rests("stopped", "Reopen it"));
  });

  it("starts nothing from an outsider's text that has changed since", () => {
    expect(next({ frozen: "changed" })).toMatchObject(rests("blocked", "changed since it was labelled"));
    expect(withPull({ frozen: "changed", notes: [NOTE] })).toMatchObject(rests("blocked"));
    expect(next({ frozen: "kept" })).toEqual(begins("start"));
  });
});

it.each([
  ["the issue is closed", { isOpen: false }, "stopped"],
  ["the label is removed", { labelling: undefined }, "stopped"],
  ["the pull request is closed", { pull: { state: "closed" } }, "stopped"],
  ["a person merges the pull request", { pull: { state: "merged" } }, "merged"],
])("the run is dropped, and none begins, when %s", (_, facts, state) => {
  expect(atWork({ ...facts, run: { converged: true, hasProcess: false } })).toEqual({ kind: "drop", crashed: false });
  expect(next({ ...facts, notes: [NOTE] })).toMatchObject(rests(state));
});

it("an issue waits for its dependencies, a slot and a budget", () => {
  expect(next({ dependencies: { state: "waiting", reason: "#3" } })).toMatchObject(rests("waiting", "#3"));
  expect(next({ hasSlot: false })).toMatchObject(rests("queued"));
  expect(next({ allowance: { kind: "reserved" } })).toMatchObject(rests("queued"));
  expect(next({ allowance: { kind: "spent", reason: "Spent." } })).toMatchObject(rests("paused", "Spent."));
});

describe("a run", () => {
  const idle = (run, facts) => atWork({ ...facts, run: { hasProcess: false, ...run } });

  it("is published once it has converged, and is otherwise the issue's failure", () => {
    expect(atWork()).toMatchObject(rests("working", "round 1"));
    expect(idle({ status: "finished", converged: true })).toEqual({ kind: "publish" });
    expect(idle({ status: "failed" })).toEqual({ kind: "fail", reason: "Stalled." });
    expect(idle({ status: "cancelled" })).toMatchObject({ kind: "fail" });
    expect(idle({ status: "paused", pausedBy: "error" })).toMatchObject({ kind: "fail" });
  });

  it("that failed is tried again only after a comment, a push, or a new base if the base was at fault", () => {
    const failed = { reason: "Stalled." };
    expect(next({ memo: { failed }, target: { tip: MOVED } })).toMatchObject(rests("failed", "Stalled."));
    expect(next({ memo: { failed }, notes: [NOTE] })).toEqual(begins("start"));
    expect(next({ memo: { failed }, head: THEIRS })).toEqual(begins("prove"));
    expect(next({ memo: { failed: { ...failed, base: TIP } } })).toMatchObject(rests("failed"));
    expect(next({ memo: { failed: { ...failed, base: MOVED } } })).toEqual(begins("start"));
    expect(withPull({ memo: { failed: { ...failed, head: HEAD } } })).toMatchObject(rests("failed"));
  });

  it("waits for quota, and goes on when that or a budget allows", () => {
    const parked = { status: "waiting-quota", resumesAt: NOW + 5 };
    expect(idle(parked)).toMatchObject({ ...rests("paused", "out of quota"), againAt: NOW + 5 });
    expect(idle({ ...parked, isDue: true })).toEqual({ kind: "resume", allowed: ALLOWED, crashed: false });
    const spent = { status: "paused", pausedBy: "budget" };
    expect(idle(spent, { allowance: { kind: "spent", reason: "" } })).toMatchObject(rests("paused"));
    expect(idle(spent)).toMatchObject({ kind: "resume", allowed: ALLOWED });
  });

  it("is dropped when a person pushes to the branch", () => {
    expect(atWork({ work: { head: HEAD }, head: THEIRS })).toEqual({ kind: "drop", crashed: false });
  });

  it("asks once, and only a new comment answers", () => {
    const run = { status: "waiting-approval", question: { key: "q" } };
    expect(idle(run)).toEqual({ kind: "ask" });
    expect(idle(run, { work: { asked: "q", notes: ["note"] }, notes: [NOTE] })).toMatchObject(rests("question"));
    expect(idle(run, { work: { asked: "q" }, notes: [NOTE] })).toEqual({ kind: "answer", notes: ["note"] });
    const elsewhere = { run: null, claim: "abandoned", work: { asked: "q" } };
    expect(atWork(elsewhere)).toMatchObject(rests("question"));
    expect(atWork({ ...elsewhere, notes: [NOTE] })).toEqual({ kind: "drop", crashed: false });
  });

  it("of another watcher is left alone until that is gone", () => {
    expect(atWork({ run: null, claim: "theirs" })).toMatchObject(rests("working", "another watcher"));
    expect(atWork({ run: null, claim: "abandoned" })).toEqual({ kind: "drop", crashed: true });
    expect(atWork({ run: null, claim: "abandoned", work: { parked: true } })).toEqual({ kind: "drop", crashed: false });
  });

  it("failure 11: recovery from a crash has a growing pause and a limit, with or without the store", () => {
    const after = (count, ago, progress = 2) => ({ memo: { crashes: { count, at: NOW - ago, progress } } });
    const resumes = { kind: "resume", allowed: ALLOWED, crashed: true };
    expect(idle({})).toEqual(resumes);
    expect(idle({}, after(2, 1_000))).toMatchObject({ ...rests("paused"), againAt: NOW + 9_000 });
    expect(idle({}, after(2, 10_000))).toEqual(resumes);
    expect(idle({}, after(5, 0))).toMatchObject({ kind: "fail" });
    expect(idle({}, after(5, 0, 1))).toEqual(resumes);
    expect(next(after(4, 1_000))).toMatchObject(rests("paused"));
    expect(next(after(6, 0))).toMatchObject({ kind: "fail" });
  });
});

describe("a pull request", () => {
  it("gets a round for feedback, then for a conflict, then for a head that is not the proven one", () => {
    const pull = { conflicts: true, head: THEIRS, ci: RED };
    expect(withPull({ pull, head: THEIRS, notes: [NOTE] })).toEqual(begins("revise"));
    expect(withPull({ pull, head: THEIRS })).toEqual(begins("resolve"));
    expect(withPull({ pull: { head: THEIRS }, head: THEIRS })).toEqual(begins("prove"));
  });

  it("is repaired three times, once for each head", () => {
    const red = (repairs) => withPull({ pull: { ci: RED }, memo: { repairs } });
    const earlier = ["1", "2", "3"].map((head) => ({ head, over: true }));
    expect(red(earlier.slice(1))).toEqual({ ...begins("repair"), jobs: RED.jobs });
    expect(red(earlier)).toMatchObject(rests("failed", "3 repairs have not helped"));
    expect(red([...earlier.slice(1), { head: HEAD }])).toMatchObject(begins("repair"));
    expect(red([{ head: HEAD, over: true }])).toMatchObject(rests("failed", "no repair"));
    expect(withPull({ memo: { repairs: earlier } })).toEqual(MERGES);
  });

  it("is not repaired for what the target fails too, and takes the target in once that is mended", () => {
    const excuse = withPull({ pull: { ci: RED, targetCi: RED } });
    const memo = { inherited: excuse };
    expect(excuse).toMatchObject({ kind: "excuse", head: HEAD });
    expect(withPull({ memo, pull: { ci: RED, targetCi: RED } })).toMatchObject(rests("blocked", "fails on main too"));
    expect(withPull({ pull: { ci: RED, targetCi: ci("running", job("test", "running")) } })).toMatchObject(
      rests("waiting"),
    );
    expect(withPull({ memo, pull: { ci: RED, isUpToDate: false } })).toEqual(begins("update"));
    const both = ci("red", job("test", "failed"), job("lint", "failed"));
    expect(withPull({ pull: { ci: both, targetCi: RED } }).jobs).toEqual([job("lint", "failed")]);
  });

  it.each(["none", "running", "stuck"])("is neither merged nor repaired while CI is %s", (state) => {
    expect(withPull({ pull: { ci: ci(state) } }).kind).toBe("rest");
  });

  it("waits for a slow job to register if none is required", () => {
    const pull = { ci: { ...ci("green"), required: [] } };
    expect(withPull({ pull })).toMatchObject({ ...rests("waiting"), againAt: NOW + 20_000 });
    expect(withPull({ pull, now: NOW + 20_000 })).toEqual(MERGES);
  });

  it.each([
    ["there is no --merge", { rules: { merge: false } }, "CI is green."],
    ["it is a draft", { pull: { draft: true } }, "draft"],
    ["it edits CI", { proven: { automation: [".ci/run"] } }, ".ci/run"],
    ["no check runs the change", { proven: { proof: "reviewed" } }, '"exercised" is needed'],
    ["the settings ask for more", { proven: { proof: "exercised", minProof: "tested" } }, '"tested" is needed'],
    [
      "--min-proof asks for more",
      { proven: { proof: "exercised" }, rules: { minProof: "tested" } },
      '"tested" is needed',
    ],
  ])("is left for a person to merge if %s", (_, facts, why) => {
    expect(withPull(facts)).toMatchObject(rests("ready", why));
  });

  it("is not merged over feedback that no commit has met", () => {
    const at = (head) => ({ revised: { head, since: NOW } });
    expect(withPull({ memo: at(HEAD), objectors: ["ann"] })).toMatchObject(rests("blocked", "feedback from ann"));
    expect(withPull({ memo: at(HEAD), objectors: [] })).toEqual(MERGES);
    expect(withPull({ memo: at(THEIRS), objectors: ["ann"] })).toEqual(MERGES);
  });

  it("is proven again before its merge if the target has moved, or the proof has no seal of ours", () => {
    expect(withPull({ proven: { on: MOVED } })).toEqual(begins("land"));
    expect(withPull({ pull: { isSealed: false } })).toEqual(begins("land"));
    expect(withPull({ landing: 3 })).toMatchObject(rests("queued"));
  });

  it("is not merged into another branch, or while the forge shows another head than git", () => {
    expect(withPull({ pull: { target: "release" } })).toMatchObject(rests("blocked", "release"));
    expect(withPull({ head: THEIRS })).toMatchObject(rests("waiting"));
  });

  it("that the forge never makes up its mind on gets a push, and then goes to a person", () => {
    const memo = { unmerged: { kind: "not-yet", reason: "It never finishes", stamp: "s", on: TIP, at: NOW - 900_000 } };
    const justAsked = { triedAt: NOW - 1_000 };
    const young = { unmerged: { ...memo.unmerged, at: NOW - 60_000 } };
    expect(withPull({ memo: young, pull: justAsked })).toMatchObject(rests("waiting", "working out"));
    expect(withPull({ memo, pull: { isUpToDate: false } })).toEqual(MERGES);
    expect(withPull({ memo, pull: { ...justAsked, isUpToDate: false } })).toEqual(begins("update"));
    expect(withPull({ memo, pull: justAsked })).toMatchObject(rests("blocked", "It never finishes"));
    expect(withPull({ memo, pull: { triedAt: NOW - 300_000 } })).toEqual(MERGES);
    expect(withPull({ memo: young, pull: justAsked, target: { name: "main", tip: MOVED } })).toEqual(begins("land"));
  });

  it("that the forge refuses costs no proof, and few requests, until something changes", () => {
    const memo = { unmerged: { kind: "refused", reason: "Needs an approval", stamp: "s", at: NOW } };
    expect(withPull({ memo, pull: { triedAt: NOW - 60_000 } })).toMatchObject(rests("blocked", "Needs an approval"));
    expect(withPull({ memo, pull: { triedAt: NOW - 300_000 } })).toEqual(MERGES);
    expect(withPull({ memo, proven: { on: MOVED } })).toMatchObject(rests("blocked"));
    expect(withPull({ memo, proven: { on: MOVED }, pull: { stamp: "approved" } })).toEqual(begins("land"));
    const behind = { unmerged: { ...memo.unmerged, kind: "behind" } };
    expect(withPull({ memo: behind, pull: { isUpToDate: false } })).toEqual(begins("update"));
  });
});
