// The workflow behind `smithers converge` and `SmithersSupervisor`. Its input is a plan.
import { z } from "zod";
import type { WorkflowDefinition } from "../workflow/definition.ts";
import { workflowFactory } from "../workflow/factory.ts";
import { type Convergence, type ConvergeOutput, convergence } from "./converge.ts";
import { CONVERGE_KIND, NO_REMOTE } from "./job.ts";
import { planSchema } from "./plan/schema.ts";

const CONVERGENCE_ID = "converge";
export const BASELINE_ID = `${CONVERGENCE_ID}/baseline`;

export function convergeWorkflow(
  agents: Pick<Convergence, "worker" | "reviewer" | "tester" | "cwd"> = {},
): WorkflowDefinition {
  const { Workflow, Task, smithers, outputs } = workflowFactory({
    input: planSchema,
    output: z.custom<ConvergeOutput>(),
  });
  return smithers((ctx) =>
    Workflow({
      name: "converge",
      kind: CONVERGE_KIND,
      stayHere: ctx.input.remote === undefined ? NO_REMOTE : undefined,
      children: [
        convergence({ id: CONVERGENCE_ID, plan: () => ctx.input, output: outputs.output, ...agents }),
        // So that no command which resumes the run, and no list of runs, can pass it off as a success.
        Task({
          id: "proven",
          output: z.object({}),
          noRetry: true,
          deps: { [CONVERGENCE_ID]: outputs.output },
          children({ converge: { converged, reason } }) {
            if (!converged) throw new Error(reason);
            return {};
          },
        }),
      ],
    }),
  );
}
