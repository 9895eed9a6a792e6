import { createSmithers, runWorkflow, Task } from "smithers-orchestrator";
import { z } from "zod";

/** Runs a workflow of one task, whose output is `{ summary }`. `attempts` are the events that ended its attempts. */
export async function runChain(chain, rootDir, { retries = 0 } = {}) {
  const { Workflow, smithers, outputs } = createSmithers({ output: z.object({ summary: z.string() }) });
  const workflow = smithers(() => (
    <Workflow name="chain">
      <Task id="fix" output={outputs.output} agent={chain} retries={retries} retryPolicy={{ initialDelayMs: 0 }}>
        Fix the bug.
      </Task>
    </Workflow>
  ));
  const events = [];
  const result = await runWorkflow(workflow, { rootDir, wait: false, onProgress: (event) => events.push(event) });
  const attempts = events.filter(({ type }) => type === "attempt-ended");
  return { ...result, events, attempts, outcomes: attempts.map(({ engine, outcome }) => `${engine} ${outcome}`) };
}
