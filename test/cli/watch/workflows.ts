import { scratch } from "../../support/scratch.ts";

/** A folder with `flow.tsx`. In it, `await gate("x")` waits until the test has made the file `x`. */
export function project(body, prelude = "") {
  return scratch({ "flow.tsx": workflowSource(body, prelude) });
}

export function workflowSource(body, prelude = "") {
  return `
import { existsSync, writeFileSync } from "node:fs";
import { Approval, approvalDecisionSchema, createSmithers, HumanTask, Loop, Parallel, Sequence, Task, Timer, Worktree } from "smithers-orchestrator";
import { quotaWall } from "smithers-orchestrator/testing";
import { z } from "zod";
const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ n: z.number().default(1) }),
  ok: z.object({ ok: z.boolean() }),
  decision: approvalDecisionSchema,
  release: z.object({ version: z.string().regex(/^\\d+\\.\\d+$/), notes: z.string() }),
});
const ok = { ok: true };
const gate = async (name) => { while (!existsSync(name)) await new Promise((go) => setTimeout(go, 20)); return ok; };
const agent = (id, generate) => ({ id, model: "m1", generate });
${prelude}
export default smithers((ctx) => <Workflow name="demo">${body}</Workflow>);`;
}
