// What holds a run up, and what would help.

import type { RunView } from "../../operations/api-types.ts";
import { describeAgent } from "../../records/runs.ts";
import type { Blocker, RungReport } from "../../runs/why.ts";
import { runUrl } from "../data/location.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Reply } from "../parts/reply.tsx";
import { Mark } from "../parts/state.tsx";
import { Reason, Some, Text } from "../parts/text.tsx";
import { Clock, Countdown } from "../parts/time.tsx";
import { Unblock } from "../seats/seats-page.tsx";
import { formatCount, plain, toneOf, wordsFor } from "../wording.ts";

/** Tasks behind one wall are told of once. Each question is its own. */
function alike(blockers: Blocker[]): { blocker: Blocker; others: number }[] {
  const groups = new Map<unknown, { blocker: Blocker; others: number }>();
  for (const blocker of blockers) {
    const { kind, reason, until } = blocker;
    const key = kind === "waiting-approval" ? blocker : JSON.stringify([kind, reason, until]);
    const group = groups.get(key) ?? { blocker, others: -1 };
    group.others++;
    groups.set(key, group);
  }
  return [...groups.values()];
}

export function Why({ view }: { view: RunView }) {
  if (view.blockers.length === 0) return null;
  return (
    <section class="why" aria-label="Why it is held up">
      <Some of={alike(view.blockers)} first={3}>
        {({ blocker, others }) => (
          <Obstacle key={`${blocker.kind}:${blocker.scope}:${blocker.nodeId}`} {...{ view, blocker, others }} />
        )}
      </Some>
    </section>
  );
}

function Obstacle({ view, blocker, others }: { view: RunView; blocker: Blocker; others: number }) {
  const { runId } = view.run;
  const { kind, nodeId, scope, reason, until, rungs = [], requestId, schema, onApproval, unblocker, queued } = blocker;
  const task = view.tasks.findLast((each) => each.nodeId === nodeId && each.scope === scope);
  const isQuestion = kind === "waiting-approval";
  const saysRungs = kind === "waiting-quota" || kind === "no-worker";
  return (
    <div class={`card obstacle ${toneOf(kind)}`}>
      <Mark state={kind} silent />
      <div class="stack">
        <h2>
          {wordsFor(kind)}
          {task && (
            <span class="muted">
              {" · "}
              <a href={runUrl(runId, "", { task: task.key })}>{plain(task.nodeId)}</a>
              {others > 0 && ` and ${formatCount(others)} more`}
            </span>
          )}
          {until && (
            <span class="muted">
              {isQuestion ? " · times out " : " · goes on "}
              <Countdown to={until} />
            </span>
          )}
        </h2>
        {isQuestion ? <Markdown text={reason} /> : !saysRungs && <Text>{reason}</Text>}
        {queued && <p class="note waiting">{plain(queued)}</p>}
        {rungs.length > 0 && <Rungs rungs={rungs} />}
        {isQuestion && nodeId !== null ? (
          <Reply runId={runId} nodeId={nodeId} requestId={requestId} schema={schema} onApproval={onApproval} />
        ) : (
          <p class="muted small">
            From a shell: <code>{unblocker}</code>
          </p>
        )}
      </div>
    </div>
  );
}

function Rungs({ rungs }: { rungs: RungReport[] }) {
  return (
    <ul class="rungs">
      {rungs.map((rung) => (
        <li>
          <div>
            <strong>{describeAgent(rung)}</strong>
            {rung.until && (
              <span class="muted">
                {" "}
                is back at <Clock at={rung.until} />
              </span>
            )}
            <Reason>{rung.reason}</Reason>
          </div>
          {rung.kind === "blocked" && rung.seat && <Unblock label={rung.seat} />}
        </li>
      ))}
    </ul>
  );
}
