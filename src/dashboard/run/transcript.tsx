// What agents said and did, as it happens.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TaskRow } from "../../operations/api-types.ts";
import { describeAgent, hasEnded } from "../../records/runs.ts";
import type { Status } from "../../runs/status.ts";
import { formatClock, formatDuration } from "../../system/duration.ts";
import { pathOf } from "../data/api.ts";
import type { Message } from "../data/event-stream.ts";
import { useStream } from "../data/live.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Mark } from "../parts/state.tsx";
import { Fold, Json, Loaded, More, Reason, Text } from "../parts/text.tsx";
import { dotted, formatCount, formatTime, formatUsage, plain, type State, wordsFor } from "../wording.ts";
import { type Event, extended, type Log, subjectOf, type TranscriptEntry } from "./entries.ts";

const FIRST_ENTRIES = 200;
const NEAR_END_PX = 40;

const eventIn = ({ id, data }: Message): Event[] => (id ? [JSON.parse(data)] : []);

/** Without `task`, of the whole run. */
export function Transcript({ run, task }: { run: Status; task?: TaskRow }) {
  const { runId, status, updatedAt } = run;
  const log = useStream<Log>(
    pathOf("/runs/:runId/events", { runId, nodeId: task?.nodeId, iteration: task?.iteration }),
    (before, messages) => extended(before, messages.flatMap(eventIn)),
    // The stream ends with the run, and a retry adds to it.
    hasEnded(status) && updatedAt,
  );
  return (
    <Loaded from={{ data: log.error ? log.data : (log.data ?? { entries: [], dropped: 0 }), error: log.error }}>
      {({ entries, dropped }) => (
        <Entries
          runId={runId}
          entries={task ? entries.filter(during(task)) : entries}
          dropped={dropped}
          named={!task}
        />
      )}
    </Loaded>
  );
}

/** An event names only its innermost loop's iteration, so in nested loops a task's own are known by their time. */
function during({ iterations = {}, attempts }: TaskRow): (entry: TranscriptEntry) => boolean {
  if (Object.keys(iterations).length < 2) return () => true;
  return ({ at }) => attempts.some(({ startedAt, endedAt = at }) => startedAt <= at && at <= endedAt);
}

function Entries({ runId, entries, dropped, named }: Log & { runId: string; named: boolean }) {
  const [shown, setShown] = useState(FIRST_ENTRIES);
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries.at(-1)]);
  const earlier = entries.length - shown;
  return (
    <div
      ref={box}
      class="transcript"
      role="log"
      aria-label="Transcript"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {earlier > 0 && <More onClick={() => setShown(shown * 4)}>Show earlier ({formatCount(earlier)} left)</More>}
      {earlier <= 0 && dropped > 0 && (
        <p class="muted">
          For the {formatCount(dropped)} entries before these: <code>smithers logs {runId}</code>
        </p>
      )}
      {entries.slice(-shown).map((entry) => (
        <div key={entry.seq} class={`entry is-${entry.kind}`}>
          <time class="muted small" dateTime={entry.at}>
            {formatTime(entry.at)}
          </time>
          {named && <span class="whose muted small">{entry.nodeId}</span>}
          <div class="what">
            <Content entry={entry} />
          </div>
        </div>
      ))}
    </div>
  );
}

function Content({ entry }: { entry: TranscriptEntry }) {
  if (entry.kind === "change") return <Change event={entry.event} />;
  if (entry.kind === "text") return <Markdown text={entry.text} />;
  if (entry.kind === "notice") return <Text>{entry.text.trim()}</Text>;
  const { name, input, result } = entry;
  const summary = (
    <>
      <strong>{name}</strong>
      <code>{plain(subjectOf(input))}</code>
      {result?.isError && <Mark state="failed" />}
    </>
  );
  return (
    <Fold summary={summary}>
      {input !== undefined && <Json value={input} />}
      {result && <Text code>{result.output || "No output."}</Text>}
    </Fold>
  );
}

type Changed = Extract<TranscriptEntry, { kind: "change" }>["event"];

function Change({ event }: { event: Changed }) {
  const [state, words, cause] = describe(event);
  return (
    <>
      <p class="change">
        <Mark state={state} silent />
        {words}
      </p>
      {cause && (state === "waiting-approval" ? <Markdown text={cause} /> : <Reason>{cause}</Reason>)}
    </>
  );
}

function describe(event: Changed): [State, string, cause?: string] {
  const until = (time?: string) => (time ? ` until ${formatClock(Date.parse(time), Date.parse(event.at))}` : "");
  switch (event.type) {
    case "run":
      return [event.status, `Run: ${wordsFor(event.status).toLowerCase()}${until(event.resumesAt)}`];
    case "task": {
      const state = event.waitingFor ?? event.state;
      return [state, wordsFor(state) + until(event.until), event.reason];
    }
    case "progress":
      return ["pending", plain(event.text)];
    case "attempt-started":
      return ["pending", `Attempt ${event.attempt}${event.seat ? ` on ${describeAgent(event)}` : ""}`];
    case "attempt-ended": {
      const { outcome, durationMs, usage, error } = event;
      return [outcome, dotted(wordsFor(outcome), formatDuration(durationMs), formatUsage(usage)), error];
    }
  }
}
