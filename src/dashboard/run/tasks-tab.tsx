// The timeline, the task tree, and the details of one task.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { RunView, TaskRow } from "../../operations/api-types.ts";
import { describeAgent } from "../../records/runs.ts";
import type { Status } from "../../runs/status.ts";
import { counted } from "../../system/wording.ts";
import { useRead } from "../data/live.ts";
import { navigate, runUrl, useParameter } from "../data/location.ts";
import { Result } from "../parts/markdown.tsx";
import { Badge } from "../parts/state.tsx";
import { Empty, Fold, Loaded, Reason } from "../parts/text.tsx";
import { dotted, formatAttempts, plain, stateOf } from "../wording.ts";
import { TaskControls } from "./controls.tsx";
import { TaskTree } from "./task-tree.tsx";
import { Timeline } from "./timeline.tsx";
import { Transcript } from "./transcript.tsx";
import { mostTelling } from "./tree.ts";

export function TasksTab({ view }: { view: RunView }) {
  const { run, tasks } = view;
  const chosen = useParameter("task");
  const task = useMemo(() => tasks.find(({ key }) => key === chosen) ?? mostTelling(tasks), [tasks, chosen]);
  const panel = useRef<HTMLElement>(null);
  // On a phone the details are below the tree. If they have the focus, a scroll would move a button in mid-click.
  useLayoutEffect(() => {
    if (!chosen || panel.current?.contains(document.activeElement)) return;
    panel.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  if (!task) return <Empty title="No tasks yet" />;
  return (
    <>
      <Timeline view={view} />
      <div class="split">
        <TaskTree tasks={tasks} shown={task.key} onOpen={({ key }) => navigate(runUrl(run.runId, "", { task: key }))} />
        <section
          ref={panel}
          class="card task"
          aria-label="Task"
          // The page follows the run from task to task, until someone takes an interest in one.
          onFocusIn={() => navigate(runUrl(run.runId, "", { task: task.key }), "replace")}
        >
          <Details key={task.key} run={run} task={task} />
        </section>
      </div>
    </>
  );
}

function Details({ run, task }: { run: Status; task: TaskRow }) {
  const { nodeId, label, state, reason, attempts, iterations = {} } = task;
  const passedOver = attempts.at(-1)?.passedOver ?? [];
  return (
    <>
      <header>
        <div>
          <h2>
            {plain(label ?? nodeId)} <Badge state={stateOf(task)} />
          </h2>
          <p class="muted small">
            {dotted(
              label !== undefined && nodeId,
              ...Object.entries(iterations).map(([loop, iteration]) => `iteration ${iteration} of ${loop}`),
              attempts.length > 0 && counted(attempts.length, "attempt"),
              formatAttempts(attempts),
              attempts.at(-1)?.worker,
            )}
          </p>
        </div>
        <TaskControls run={run} task={task} />
      </header>
      <Transcript run={run} task={task} />
      {state === "pending" && <p class="muted part">It has yet to start.</p>}
      {state === "skipped" && !reason && <p class="muted part">The workflow skipped it.</p>}
      {passedOver.length > 0 && (
        <div class="part">
          <Fold summary={`${counted(passedOver.length, "agent")} passed over for the last attempt`}>
            {passedOver.map((rung) => (
              <Reason>{`${describeAgent(rung)}: ${rung.reason}`}</Reason>
            ))}
          </Fold>
        </div>
      )}
      {state === "finished" && <Output runId={run.runId} task={task} />}
    </>
  );
}

function Output({ runId, task: { nodeId, scope, attempts } }: { runId: string; task: TaskRow }) {
  const answer = useRead("/runs/:runId/output", { runId, nodeId, scope }, attempts.length);
  // A timer, for one, has none.
  if (answer.error?.status === 404) return null;
  return (
    <section class="part stack" aria-label="Output">
      <h3 class="label">Output</h3>
      <Loaded from={answer}>{({ output }) => <Result value={output} />}</Loaded>
    </section>
  );
}
