// The buttons that act on a run or on one of its tasks. What came of each is said by the gateway.

import type { TaskRow } from "../../operations/api-types.ts";
import { hasEnded } from "../../records/runs.ts";
import type { RunOverview } from "../../runs/overview.ts";
import type { Status } from "../../runs/status.ts";
import { post } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { ActionButton, AskFirst } from "../parts/actions.tsx";
import { RaiseBudget } from "./budget.tsx";

type Stopped = Pick<RunOverview, "runId" | "status" | "error" | "file">;

export function RunControls({ run }: { run: Status }) {
  const { runId, status, counts, pid, temporal } = run;
  const isStranded = status === "paused" || (status === "running" && pid === undefined && !temporal);
  return (
    <div class="buttons">
      <Steer runId={runId} isAtWork={!hasEnded(status) && counts.running > 0 && !isStranded} />
      {isStranded && <Resume run={run} />}
      {(status === "failed" || status === "cancelled" || status === "waiting-quota") && <Retry run={run} />}
      {!hasEnded(status) && (
        <AskFirst
          label="Cancel run"
          title={`Cancel ${run.name}?`}
          confirm="Cancel the run"
          danger
          work={() => post("/runs/:runId/cancel", {}, runId)}
        >
          <p>Its agents are stopped. What has finished is kept.</p>
        </AskFirst>
      )}
    </div>
  );
}

/** Nothing, for a run that only its own program or shell can resume. */
export function Resume({ run: { runId, error, file } }: { run: Stopped }) {
  if (!file || error?.code === "KEY_MISSING") return null;
  if (error?.code === "BUDGET_SPENT") return <RaiseBudget runId={runId} suggested={error.resumeWith} />;
  return <ActionButton work={() => post("/runs/:runId/resume", {}, runId)}>Resume</ActionButton>;
}

export function Retry({ run: { runId, status } }: { run: Stopped }) {
  const retry = () => post("/runs/:runId/retry", {}, runId);
  return <ActionButton work={retry}>{hasEnded(status) ? "Retry" : "Retry now"}</ActionButton>;
}

export function TaskControls({ run, task }: { run: Status; task: TaskRow }) {
  const isAtWork = task.state === "running" && !!task.attempts.at(-1)?.seat;
  return (
    <div class="buttons">
      <Steer runId={run.runId} nodeId={task.nodeId} isAtWork={isAtWork} />
      <RetryTask run={run} task={task} />
    </div>
  );
}

function RetryTask({ run, task: { nodeId, scope, state, waitingFor } }: { run: Status; task: TaskRow }) {
  const retry = () => post("/runs/:runId/retry", { nodeId, scope }, run.runId);
  if (waitingFor === "waiting-quota" || waitingFor === "retry-backoff" || waitingFor === "machine-fault") {
    return <ActionButton work={retry}>Retry now</ActionButton>;
  }
  // A run that is going takes no retry of a task that has ended.
  if (run.pid !== undefined || run.status === "running") return null;
  if (state === "failed") return <ActionButton work={retry}>Retry task</ActionButton>;
  return state !== "finished" ? null : (
    <AskFirst label="Run again" title={`Run ${nodeId} again?`} confirm="Run it again" work={retry}>
      <p>Its output is discarded, and the tasks that depend on it also run again.</p>
    </AskFirst>
  );
}

/** It stays after the work has ended, for as long as it holds a message that was not sent. */
function Steer({ runId, nodeId, isAtWork }: { runId: string; nodeId?: string; isAtWork: boolean }) {
  const [text, setText] = useDraft(`steer:${runId}:${nodeId ?? ""}`);
  if (!isAtWork && text === "") return null;
  const send = async () => {
    const receipt = await post("/runs/:runId/steer", { nodeId, text }, runId);
    setText("");
    return receipt;
  };
  const whose = nodeId ? "A message for its agent" : "A message for every agent that is at work";
  return (
    <AskFirst
      label={!isAtWork ? "Unsent message" : nodeId ? "Steer task" : "Steer"}
      title={`Steer ${nodeId ?? "the run"}`}
      confirm="Send"
      work={send}
    >
      <label class="field">
        {whose}
        <textarea rows={4} required class="tall" value={text} onInput={(event) => setText(event.currentTarget.value)} />
      </label>
      {!isAtWork && (
        <p class="muted" role="status">
          No agent is at work there now. Your message is kept here until you send or{" "}
          <button type="button" class="more inline" onClick={() => setText("")}>
            discard it
          </button>
          .
        </p>
      )}
    </AskFirst>
  );
}
