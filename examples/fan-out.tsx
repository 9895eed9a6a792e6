// Does several jobs at once, each in its own git worktree, and merges those that pass into the current branch.
//   smithers up fan-out.tsx --input '{"jobs": {"typos": "Fix the typos in docs/", "lint": "Fix the lint warnings"}}'
import { createSmithers, MergeQueue, Parallel, Task, Worktree } from "smithers-orchestrator";
import { z } from "zod";
import { claude, codex } from "./agents.ts";
import { check, git } from "./commands.ts";

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({
    jobs: z.record(z.string().regex(/^\w[\w-]*$/), z.string()),
    check: z.string().default("npm test"),
    setup: z.string().optional(),
  }),
  change: z.object({ commitMessage: z.string() }),
  commit: z.object({ hash: z.string() }),
  merge: z.object({ job: z.string() }),
  output: z.object({ merged: z.array(z.string()), left: z.array(z.string()) }),
});

export default smithers((ctx) => {
  const { jobs, setup } = ctx.input;
  const names = Object.keys(jobs);
  return (
    <Workflow name="fan-out">
      <Parallel maxConcurrency={4}>
        {Object.entries(jobs).map(([name, prompt]) => (
          <Worktree
            path={`.worktrees/${ctx.runId}/${name}`}
            branch={`job/${ctx.runId}/${name}`}
            baseBranch="HEAD"
            setup={setup}
          >
            <Task id={name} output={outputs.change} agent={[codex, claude]} continueOnFail>
              {`${prompt}\n\nLeave your changes uncommitted.`}
            </Task>
            <Task
              id={`commit ${name}`}
              output={outputs.commit}
              deps={{ change: outputs.change }}
              needs={{ change: name }}
              noRetry
              continueOnFail
            >
              {async ({ change }, run) => {
                const { passed, output } = await check(ctx.input.check, run);
                if (!passed) throw new Error(`The check fails:\n${output}`);
                await git(run, "add", "--all");
                // After a crash this task runs again, and may find its commit already made.
                if (await git(run, "status", "--porcelain"))
                  await git(run, "commit", "--message", change.commitMessage);
                return { hash: await git(run, "rev-parse", "HEAD") };
              }}
            </Task>
          </Worktree>
        ))}
      </Parallel>
      <MergeQueue>
        {names.map((job) => (
          <Task
            id={`merge ${job}`}
            output={outputs.merge}
            deps={{ commit: outputs.commit }}
            needs={{ commit: `commit ${job}` }}
            noRetry
            continueOnFail
          >
            {async ({ commit }, run) => {
              // Finds a conflict without touching the checkout, so that the next merge starts clean.
              await git(run, "merge-tree", "--write-tree", "HEAD", commit.hash);
              await git(run, "merge", "--no-edit", commit.hash);
              return { job };
            }}
          </Task>
        ))}
      </MergeQueue>
      <Task id="report" output={outputs.output}>
        {() => {
          const merged = ctx.outputs.merge.map(({ job }) => job);
          return { merged, left: names.filter((name) => !merged.includes(name)) };
        }}
      </Task>
    </Workflow>
  );
});
