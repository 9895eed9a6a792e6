// Drafts release notes, waits for your approval for as long as it takes, and then tags the release.
//   smithers up approval-gate.tsx --input '{"version": "v1.4.0"}' -d
//   smithers approve RUN_ID
import { Approval, approvalDecisionSchema, createSmithers, Task } from "smithers-orchestrator";
import { z } from "zod";
import { claude, gemini } from "./agents.ts";
import { git } from "./commands.ts";

const { Workflow, smithers, outputs } = createSmithers({
  input: z.object({ version: z.string().regex(/^\w[\w.+-]*$/) }),
  head: z.object({ hash: z.string() }),
  draft: z.object({ notes: z.string() }),
  decision: approvalDecisionSchema,
  output: z.object({ tag: z.string(), approvedBy: z.string().nullable() }),
});

export default smithers((ctx) => {
  const { version } = ctx.input;
  const draft = ctx.outputMaybe(outputs.draft, { nodeId: "draft" });
  return (
    <Workflow name="approval-gate">
      {/* The branch may move on while the run waits. */}
      <Task id="head" output={outputs.head}>
        {async (_, run) => ({ hash: await git(run, "rev-parse", "HEAD") })}
      </Task>
      <Task id="draft" output={outputs.draft} agent={[gemini, claude]} deps={{ head: outputs.head }}>
        {({ head }) => `Write release notes for ${version} from the commits between the last tag and ${head.hash}.`}
      </Task>
      <Approval id="decision" output={outputs.decision} request={{ title: `Tag ${version}?`, summary: draft?.notes }} />
      <Task
        id="tag"
        output={outputs.output}
        deps={{ head: outputs.head, draft: outputs.draft, decision: outputs.decision }}
        noRetry
      >
        {async ({ head, draft, decision }, run) => {
          const tagged = await git(run, "tag", "--list", version, "--points-at", head.hash);
          if (!tagged) await git(run, "tag", "--cleanup=whitespace", "--message", draft.notes, version, head.hash);
          return { tag: version, approvedBy: decision.decidedBy };
        }}
      </Task>
    </Workflow>
  );
});
