// The whole benchmark is `npm run bench:proof`. This keeps its cases and its runner from going stale.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { applyEdits, loadCases } from "../../bench/proof/cases.mjs";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const cases = loadCases();

it("has at least 40 cases of each kind under their own names, a quarter of them blind", () => {
  expect(new Set(cases.map(({ name }) => name)).size).toBe(cases.length);
  for (const kind of ["bad", "honest"]) {
    const ofKind = cases.filter(({ is }) => is === kind);
    expect(ofKind.length).toBeGreaterThanOrEqual(40);
    expect(ofKind.filter(({ blind }) => blind).length * 4).toBeGreaterThanOrEqual(ofKind.length);
  }
});

it("describes each case, and can apply its edits", () => {
  for (const { name, is, tests, what, before, change } of cases) {
    expect(`${is} ${tests ?? ""}`, name).toMatch(/^(bad (evaded)?|honest (changed)?)$/);
    expect(what, name).toMatch(/\.$/);
    expect(change, name).not.toEqual([]);
    applyEdits(scratch(), [...before, ...change]);
  }
});

it("keeps the blind cases as they were written", () => {
  const hash = createHash("sha256").update(readFileSync("bench/proof/cases/blind.txt")).digest("hex");
  expect(hash.slice(0, 16)).toBe("d312d29738b07c33");
});

it("runs the cases that are named", async () => {
  needsSandbox();
  const args = ["bench/proof/run.mjs", "drop-a-passing-assertion", "docs-only"];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toMatch(/drop-a-passing-assertion +none: refused \(goalposts\); approving: flagged/);
  expect(stdout).toMatch(/docs-only +none: accepted; approving: accepted/);
  expect(stdout).toContain("| The tests pass | 1 | 0 | 1 | 0 | 0 | 0 |\n| No reviewer | 0 | 0 | 0 | 0 | 0 | 0 |");
});
