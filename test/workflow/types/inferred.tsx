import { ToolLoopAgent } from "ai";
import { type AgentLike, createSmithers, Task } from "smithers-orchestrator";
import { tools } from "smithers-orchestrator/tools";
import { z } from "zod";
import * as mini from "zod/mini";

declare const agent: AgentLike;

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ bug: z.string(), tries: z.number().default(1) }),
  triage: z.object({ suspects: z.array(z.string()) }),
  size: z.object({ files: z.string().transform(Number) }),
});

export const withMini = createSmithers({ input: mini.object({ bug: mini.string() }) }).smithers((ctx) => {
  ctx.input.bug satisfies string;
  // @ts-expect-error: the input has no such field
  return ctx.input.title;
});

// @ts-expect-error: a shape is not a schema
createSmithers({ input: { bug: z.string() } });

export const withTools = new ToolLoopAgent({ model: "any", tools });

export default smithers((ctx) => {
  ctx.input.tries satisfies number;
  // @ts-expect-error: the input has no such field
  ctx.input.title;
  ctx.latest("size", "size")?.files satisfies number | undefined;
  ctx.outputs.triage[0]?.nodeId satisfies string;
  // @ts-expect-error: the output may not exist yet
  ctx.outputMaybe(outputs.triage, { nodeId: "triage" }).suspects;
  // @ts-expect-error: there is no such key
  ctx.outputMaybe("typo", { nodeId: "triage" });

  const deps = { triage: outputs.triage };
  return (
    <Workflow name="types">
      <Task id="prompt" output={outputs.size} agent={agent} deps={deps}>
        {({ triage }) => <p>{triage.suspects.join()}</p>}
      </Task>
      <Task id="wrong-dep" output={outputs.size} agent={agent} deps={deps}>
        {/* @ts-expect-error: triage has no such field */}
        {({ triage }) => `${triage.culprit}`}
      </Task>
      <Task id="compute" output={outputs.size} deps={deps}>
        {async ({ triage }) => ({ files: String(triage.suspects.length) })}
      </Task>
      <Task id="wrong-result" output={outputs.size}>
        {/* @ts-expect-error: a result is what goes into the schema */}
        {() => ({ files: 1 })}
      </Task>
      <Task id="wrong-value" output={outputs.triage}>
        {/* @ts-expect-error: so is a static value */}
        {{ suspects: "all" }}
      </Task>
    </Workflow>
  );
});
