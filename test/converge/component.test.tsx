import { Converge, createSmithers, runWorkflow, SmithersSupervisor } from "smithers-orchestrator";
import { expect, it } from "vitest";
import { z } from "zod";
import { mergeIssue } from "../../src/converge/finish/merge.ts";
import { PLAN_KIND } from "../../src/converge/job.ts";
import { readConvergence } from "../../src/converge/report/stored.ts";
import { revise } from "../../src/converge/revise.ts";
import { withRuns } from "../../src/runs/open.ts";
import { FIX, FIXED, IS_FIXED, repository, reviewer, worker } from "../support/converge.ts";

const { Workflow, Task, smithers, outputs } = createSmithers({
  triage: z.object({ task: z.string() }),
  fix: z.object({ status: z.string(), branch: z.string().nullable() }),
  output: z.object({ said: z.string() }),
});

const flow = (props) =>
  smithers((ctx) => (
    <Workflow name="fix">
      <Task id="triage" output={outputs.triage}>
        {{ task: "Fix add" }}
      </Task>
      <Converge
        id="fix"
        task={ctx.outputMaybe(outputs.triage, "triage")?.task}
        checks={["node --test"]}
        output={outputs.fix}
        {...props}
      />
      <Task id="tell" output={outputs.output} deps={{ fix: outputs.fix }}>
        {({ fix }) => ({ said: `${fix.status} ${fix.branch}` })}
      </Task>
    </Workflow>
  ));

it("takes its task from an earlier step, and gives its outcome to a later one", async () => {
  const repo = repository();
  const { runId, output } = await runWorkflow(flow({ worker: worker(FIX), reviewer: reviewer() }), {
    rootDir: repo.dir,
  });
  const [status, branch] = output.said.split(" ");
  expect([status, repo.git("show", `${branch}:add.js`)]).toEqual(["converged", FIXED.trim()]);
  expect((await withRuns(undefined, (runs) => readConvergence(runs, runId))).issues).toMatchObject([{ branch }]);
});

it("is revised after its run has ended, and the later steps then get the new outcome", async () => {
  const workflow = flow({ worker: worker(["true", FIX]), reviewer: false, maxRounds: 1, untestedBudgetMs: 0 });
  const { runId } = await runWorkflow(workflow, { rootDir: repository().dir });
  await withRuns(undefined, (runs) => revise(runs, runId, { text: "It is the sign." }));
  expect((await runWorkflow(workflow, { resume: runId })).output.said).toMatch(/^converged smithers/);
});

it("is merged by a person after its run has ended, and the later steps do not run again", async () => {
  const repo = repository();
  const workflow = flow({ worker: worker(FIX), reviewer: false, untestedBudgetMs: 0, checks: [IS_FIXED] });
  const { runId, output } = await runWorkflow(workflow, { rootDir: repo.dir });
  const commit = repo.git("rev-parse", output.said.split(" ")[1]);
  await withRuns(undefined, (runs) => mergeIssue(runs, runId, { commit }));
  expect(await runWorkflow(workflow, { resume: runId })).toMatchObject({ status: "finished", output });
  expect(repo.git("rev-parse", "main")).toBe(commit);
  const { tasks } = await withRuns(undefined, (runs) => runs.history(runId, PLAN_KIND));
  expect(tasks.get("tell").attempts).toHaveLength(1);
});

it("outputs not-converged for the workflow to act on", async () => {
  const props = { worker: worker("true"), reviewer: false, maxRounds: 1 };
  const { output } = await runWorkflow(flow(props), { rootDir: repository().dir });
  expect(output.said).toBe("not-converged null");
});

it.each([
  [{ check: "npm test" }, /does not support "check"/],
  [{ checks: "npm test" }, /checks: .*expected array/],
  [{ worker: [] }, /worker: Give an agent/],
  [{ maxRounds: 0 }, /maxRounds/],
])("refuses %j", async (props, message) => {
  await expect(runWorkflow(flow(props))).rejects.toThrow(message);
});

it("is resumed by a supervisor, and can be read while it is unfinished", async () => {
  const stop = new AbortController();
  const agent = worker(FIX);
  const judge = reviewer((_, { abortSignal }) => {
    stop.abort();
    return new Promise((_, reject) => (abortSignal.aborted ? reject() : abortSignal.addEventListener("abort", reject)));
  });
  const options = { rootDir: repository().dir, checks: ["node --test"], worker: agent };
  const paused = await new SmithersSupervisor({ ...options, reviewer: judge }).run("Fix add", { signal: stop.signal });
  expect(paused).toMatchObject({
    status: "paused",
    issues: [{ status: "not-converged", current: { round: 1, step: "review" } }],
  });
  expect(paused.issues[0].rounds[0].evidence.supervisor.diff).toContain(`+${FIXED.trim()}`);

  const resumed = await new SmithersSupervisor({ ...options, reviewer: reviewer() }).resume(paused.runId);
  expect([resumed.issues[0].status, agent.calls.length]).toEqual(["converged", 1]);
});
