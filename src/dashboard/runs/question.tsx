import type { Blocker } from "../../runs/why.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Reply } from "../parts/reply.tsx";
import { Countdown } from "../parts/time.tsx";

/** What a task asks, and the form for the reply, under the row of its run. */
export function Question(request: Blocker & { runId: string; nodeId: string }) {
  const { runId, nodeId, requestId, reason, until, schema, onApproval } = request;
  return (
    <div class="question stack">
      <div>
        <Markdown text={reason} />
        <p class="muted small">
          Asked by the task {nodeId}
          {until && (
            <>
              {" · "}times out <Countdown to={until} />
            </>
          )}
        </p>
      </div>
      <Reply runId={runId} nodeId={nodeId} requestId={requestId} schema={schema} onApproval={onApproval} />
    </div>
  );
}
