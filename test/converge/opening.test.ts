// Issues that are given as text, on a base of their own, and from commits that exist already.
import { expect, it } from "vitest";
import { convergeWorkflow } from "../../src/converge/definition.ts";
import { makePlan } from "../../src/converge/plan/plan.ts";
import { readConvergence } from "../../src/converge/report/stored.ts";
import { runWorkflow } from "../../src/engine/run-workflow.ts";
import { withRuns } from "../../src/runs/open.ts";
import { FIXED, IS_FIXED, repository, reviewer, worker } from "../support/converge.ts";

/** A repository on `main`, with the fix on the branch `theirs`. */
function withBranch() {
  const repo = repository();
  repo.git("switch", "--quiet", "--create", "theirs");
  repo.commit({ "add.js": FIXED });
  repo.git("switch", "--quiet", "main");
  return { ...repo, head: repo.git("rev-parse", "theirs") };
}

async function open({ dir }, opening, agents = {}) {
  const options = { checks: [IS_FIXED], reviewer: false, ...agents };
  const task = [{ id: "12", title: "Fix add", body: "", opening }];
  const input = await makePlan(task, dir, options, { base: "main", noWorker: !agents.worker });
  const { runId } = await runWorkflow(convergeWorkflow(agents), { input, rootDir: dir });
  return (await withRuns(undefined, (runs) => readConvergence(runs, runId))).issues[0];
}

it("takes no command from an outsider's text", async () => {
  const body = "## Setup commands\n\n- `make deps`\n\n## Checks\n\n- `make lint`\n\nProtect: *.lock";
  const task = [false, true].map((untrusted) => ({ id: `#${Number(untrusted)}`, title: "Fix add", body, untrusted }));
  const { issues } = await makePlan(task, repository().dir, { reviewer: false }, { rehearsal: true });
  const seen = issues.map(({ id, setup, constraints }) => [id, setup, constraints.map((c) => c.command ?? c.glob)]);
  expect(seen).toEqual([
    ["0", "make deps", ["make lint", "*.lock"]],
    ["1", undefined, ["npm test", "*.lock"]],
  ]);
});

it("proves a commit as it is, with no worker and whatever the checkout holds", async () => {
  const repo = withBranch();
  repo.write({ "add.js": "uncommitted" });
  const issue = await open(repo, { from: "theirs" });
  expect(issue).toMatchObject({ status: "converged", commit: repo.head, rounds: [{ round: 1, kind: "merge" }] });
  await expect(open(repo, { from: "--all" })).rejects.toThrow('has no commit "--all"');
});

it("gives feedback to the worker and the reviewer, and commits on top of what was there", async () => {
  const repo = withBranch();
  const agents = { worker: worker({ "NOTES.md": "Adds.\n" }), reviewer: reviewer() };
  const issue = await open(repo, { from: "theirs", feedback: "Write it down" }, agents);
  expect(issue.status).toBe("converged");
  for (const { calls } of Object.values(agents)) expect(calls[0].prompt).toContain("Write it down");
  expect(issue.constraints.map(({ id }) => id)).toContain("feedback");
  expect(repo.git("log", "-1", "--format=%P %s", issue.commit)).toBe(`${repo.head} Revise: Fix add`);
});

it("has a conflict with the base resolved in a merge of the two, and refuses it with no worker", async () => {
  const repo = withBranch();
  repo.commit({ "add.js": "export const add = (a, b) => a * b;\n" });
  expect((await open(repo, { from: "theirs" })).reason).toContain("Conflict markers remain in add.js");
  const agent = worker({ "add.js": FIXED });
  const issue = await open(repo, { from: "theirs" }, { worker: agent });
  expect(agent.calls[0].prompt).toContain("conflicts in add.js");
  expect(issue.status).toBe("converged");
  expect(repo.git("log", "-1", "--format=%P", issue.commit)).toBe(`${repo.head} ${repo.git("rev-parse", "main")}`);
});
