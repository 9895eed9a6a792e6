import { setTimeout as sleep } from "node:timers/promises";
import { createSmithers, Parallel, Task } from "smithers-orchestrator";
import { z } from "zod";

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ size: z.number(), width: z.number(), ms: z.number() }),
  step: z.object({ n: z.number() }),
});

export default smithers(({ input: { size, width, ms } }) => (
  <Workflow name="bench">
    <Parallel maxConcurrency={width}>
      {Array.from({ length: size }, (_, n) => (
        <Task id={`t${n}`} output={outputs.step}>
          {(_, { attempt }) => sleep(attempt === 1 ? ms : 0, { n })}
        </Task>
      ))}
    </Parallel>
  </Workflow>
));
