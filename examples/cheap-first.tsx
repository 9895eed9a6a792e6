// Asks a cheap model first, a strong one only if that is unsure, and you only if both are.
//   smithers up cheap-first.tsx --input '{"failure": "CI fails in the upload test since Tuesday"}'
import { createSmithers, EscalationChain, Task } from "smithers-orchestrator";
import { z } from "zod";
import { claude, codex, gemini } from "./agents.ts";

const diagnosis = z.object({ cause: z.string(), confidence: z.number().min(0).max(1) });
const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ failure: z.string() }),
  diagnosis,
  output: z.object({ cause: z.string() }),
});

const unsure = ({ confidence }: z.infer<typeof diagnosis>) => confidence < 0.8;

export default smithers((ctx) => (
  <Workflow name="cheap-first">
    <EscalationChain
      id="diagnose"
      levels={[
        { label: "cheap", agent: gemini, output: outputs.diagnosis, escalateIf: unsure },
        { label: "strong", agent: [claude, codex], output: outputs.diagnosis, escalateIf: unsure },
      ]}
      humanFallback
    >
      {`Find the cause of this failure. Change nothing.\n\n${ctx.input.failure}`}
    </EscalationChain>
    <Task id="report" output={outputs.output} deps={{ diagnose: outputs.diagnosis }}>
      {({ diagnose }) => ({ cause: diagnose.cause })}
    </Task>
  </Workflow>
));
