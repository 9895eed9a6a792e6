// A program that dies in the middle of its run, which nobody else can resume.
import { z } from "zod";
import { createSmithers, runWorkflow, Task } from "../../../../dist/index.js";
import { jsx } from "../../../../dist/workflow/jsx-runtime.js";

const { Workflow, smithers, outputs } = createSmithers({ rates: z.object({ count: z.number() }) });
const task = jsx(Task, { id: "fetch", output: outputs.rates, children: () => process.kill(process.pid, "SIGKILL") });
const workflow = smithers(() => jsx(Workflow, { name: "Refresh exchange rates", children: task }));
await runWorkflow(workflow, { runId: "rates" });
