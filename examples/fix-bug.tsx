// Finds a bug, fixes it and proves the fix, with whichever agent has quota left.
//   smithers up fix-bug.tsx --input '{"bug": "Totals are a cent short", "check": "npm test"}'
import { createSmithers, Task } from "smithers-orchestrator";
import { z } from "zod";
import { claude, codex, gemini } from "./agents.ts";
import { check } from "./commands.ts";

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ bug: z.string(), check: z.string().default("npm test") }),
  triage: z.object({ suspects: z.array(z.string()) }),
  fix: z.object({ summary: z.string() }),
  output: z.object({ summary: z.string(), provenBy: z.string() }),
});

export default smithers(({ input }) => (
  <Workflow name="fix-bug">
    <Task id="triage" output={outputs.triage} agent={gemini} fallbackAgent={claude}>
      {`Which files could cause this bug? Change nothing.\n\n${input.bug}`}
    </Task>
    <Task id="fix" output={outputs.fix} agent={[codex, claude]} deps={{ triage: outputs.triage }}>
      {({ triage }) => `Fix this bug. Start with ${triage.suspects.join(", ")}.\n\n${input.bug}`}
    </Task>
    <Task id="verify" output={outputs.output} deps={{ fix: outputs.fix }} noRetry>
      {async ({ fix }, run) => {
        const { passed, output } = await check(input.check, run);
        if (!passed) throw new Error(`${input.check} still fails:\n${output}`);
        return { summary: fix.summary, provenBy: input.check };
      }}
    </Task>
  </Workflow>
));
