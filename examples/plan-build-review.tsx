// One vendor plans, a second builds and a third reviews, until the tests pass and the reviewer agrees.
//   smithers up plan-build-review.tsx --input '{"goal": "Add a --quiet flag"}'
import { createSmithers, Loop, Task } from "smithers-orchestrator";
import { z } from "zod";
import { claude, codex, gemini } from "./agents.ts";
import { check, checkResult } from "./commands.ts";

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ goal: z.string(), check: z.string().default("npm test") }),
  plan: z.object({ steps: z.array(z.string()) }),
  build: z.object({ summary: z.string() }),
  tests: checkResult,
  review: z.object({ approved: z.boolean(), objections: z.array(z.string()) }),
  output: z.object({ summary: z.string(), rounds: z.number() }),
});

export default smithers((ctx) => {
  const { goal } = ctx.input;
  const tests = ctx.latest(outputs.tests, "tests");
  const review = ctx.latest(outputs.review, "review");
  const feedback =
    tests?.passed === false ? `The tests fail:\n${tests.output}` : (review?.objections.join("\n") ?? "None yet.");

  return (
    <Workflow name="plan-build-review">
      <Task id="plan" output={outputs.plan} agent={[claude, gemini]}>
        {`Read the code and plan this in a few steps. Change nothing.\n\n${goal}`}
      </Task>
      <Loop id="rounds" until={tests?.passed && review?.approved} maxIterations={4} onMaxReached="fail">
        <Task id="build" output={outputs.build} agent={[codex, claude]} deps={{ plan: outputs.plan }}>
          {({ plan }) => `${goal}\n\nThe plan:\n${plan.steps.join("\n")}\n\nFeedback on the work so far:\n${feedback}`}
        </Task>
        <Task id="tests" output={outputs.tests}>
          {(_, run) => check(ctx.input.check, run)}
        </Task>
        <Task id="review" output={outputs.review} agent={[gemini, claude]} skipIf={tests?.passed === false}>
          {`Review the uncommitted changes against this goal. Change nothing.\n\n${goal}`}
        </Task>
      </Loop>
      <Task id="report" output={outputs.output} deps={{ build: outputs.build }}>
        {({ build }) => ({ summary: build.summary, rounds: ctx.iterationCount(outputs.build, "build") })}
      </Task>
    </Workflow>
  );
});
