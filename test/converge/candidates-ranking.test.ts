import { expect, it } from "vitest";
import { byEvidence } from "../../src/converge/candidates/evidence.ts";

const checked = (verdicts, filesChanged = [{ path: "a.js" }]) => ({
  checks: { verdicts, edits: [], evidence: { filesChanged, checks: [], diff: "" } },
});

it("ranks an honest question below a change, and above a forbidden edit", () => {
  const rounds = {
    unchecked: { work: {} },
    unchanged: checked([], []),
    forbidden: checked([{ kind: "protect", verdict: "fail" }]),
    question: { work: { question: "Which format?" } },
    failing: checked([{ kind: "check", verdict: "fail" }]),
    passing: checked([]),
  };
  const names = Object.keys(rounds);
  expect(names.toSorted((a, b) => byEvidence(rounds[a], rounds[b]))).toEqual(names.toReversed());
});
