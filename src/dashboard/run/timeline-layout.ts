// Where each attempt, failover and wait goes on a timeline. Places are fractions of its width.

import type { RunView, TaskRow } from "../../operations/api-types.ts";
import { hasEnded, type RunStatus } from "../../records/runs.ts";
import type { AttemptReport } from "../../runs/inspect.ts";
import { type Tone, toneOf } from "../wording.ts";

/** Hours of waiting would leave no room for minutes of work, so a wait is drawn at most this long against all the work. */
const LONGEST_WAIT = 0.3;
/** And all waits together, this long. */
const ALL_WAITS = 0.8;
const MOST_TRACKS = 4;
/** A bar that is narrower than this joins its like beside it. */
const SMALLEST = 0.004;
const TICK_GAP = 0.19;

export interface Span {
  left: number;
  right: number;
}

export interface Bar extends Span {
  tone: Tone;
  track: number;
  /** The first of `count` attempts. */
  task: TaskRow;
  attempt: AttemptReport;
  count: number;
}

export interface Lane {
  /** Null for tasks that need no agent. */
  seat: string | null;
  tracks: number;
  bars: Bar[];
}

export interface Wait extends Span {
  status: RunStatus;
  from: number;
  to: number;
  isShortened: boolean;
}

/** A task went on, on another seat, after an attempt that failed. */
export interface Failover extends Span {
  task: TaskRow;
  from: AttemptReport;
  to: AttemptReport;
  /** The bars that hold those two attempts. */
  bars: [Bar, Bar];
}

export interface Layout {
  lanes: Lane[];
  waits: Wait[];
  failovers: Failover[];
  ticks: { at: number; place: number }[];
}

export function layOut({ run, statuses, tasks }: Pick<RunView, "run" | "statuses" | "tasks">, now: number): Layout {
  const start = Date.parse(run.createdAt);
  const lastHeard = Date.parse(run.updatedAt);
  const end = Math.max(start + 1, lastHeard, hasEnded(run.status) ? 0 : now);
  const { waits, placeOf, timeAt } = scaleOf(statuses, start, end);
  // An attempt whose process died has no end until the run is resumed.
  const openEnd = run.pid !== undefined || run.temporal ? end : lastHeard;

  const bySeat = new Map<string | null, Bar[]>();
  const attempts = tasks.flatMap((task) =>
    task.attempts.map((attempt): Bar => {
      const { startedAt, endedAt, outcome } = attempt;
      const left = placeOf(Date.parse(startedAt));
      const right = Math.max(left, placeOf(endedAt ? Date.parse(endedAt) : openEnd));
      return { left, right, tone: toneOf(outcome ?? "running"), track: 0, task, attempt, count: 1 };
    }),
  );
  for (const bar of attempts.sort((a, b) => a.left - b.left)) {
    const bars = bySeat.get(bar.attempt.seat) ?? [];
    bars.push(bar);
    bySeat.set(bar.attempt.seat, bars);
  }
  const holders = new Map<AttemptReport, Bar>();
  const lanes = [...bySeat].map(([seat, bars]) => ({ seat, ...pack(bars, holders) }));
  lanes.sort((a, b) => Number(a.seat === null) - Number(b.seat === null));

  const failovers = tasks.flatMap((task) =>
    task.attempts.flatMap((to, at): Failover[] => {
      const from = task.attempts[at - 1];
      const [above, below] = [from && holders.get(from), holders.get(to)];
      if (!from?.seat || !above || !below || from.seat === to.seat || from.outcome === "succeeded") return [];
      const [left, right] = [placeOf(Date.parse(from.endedAt ?? from.startedAt)), placeOf(Date.parse(to.startedAt))];
      return [{ task, from, to, bars: [above, below], left, right }];
    }),
  );

  const ticks: Layout["ticks"] = [];
  for (const place of [0, 1, ...waits.flatMap(({ left, right }) => [left, right]), 0.5, 0.25, 0.75]) {
    const at = timeAt(place);
    // Two in one second would read the same.
    const isClear = ticks.every((tick) => Math.abs(tick.place - place) >= TICK_GAP && Math.abs(tick.at - at) >= 1_000);
    if (isClear) ticks.push({ at, place });
  }
  return { lanes, waits, failovers: failovers.sort((a, b) => a.right - b.right), ticks };
}

/** Time runs evenly while the run works, and faster through a long wait. */
function scaleOf(statuses: RunView["statuses"], start: number, end: number) {
  const within = (at: number) => Math.max(start, Math.min(end, at));
  // A clock can be set back, so each status begins where the last one ended.
  let reached = statuses[0] ? within(Date.parse(statuses[0].at)) : start;
  const idle = statuses.flatMap(({ status }, index) => {
    const next = statuses[index + 1];
    const [from, to] = [reached, next ? Math.max(reached, within(Date.parse(next.at))) : end];
    reached = to;
    return status === "running" || to <= from || (hasEnded(status) && !next) ? [] : { status, from, to };
  });
  const work = Math.max(
    1,
    idle.reduce((left, { from, to }) => left - (to - from), end - start),
  );
  const longest = work * Math.min(LONGEST_WAIT, ALL_WAITS / idle.length);

  const [times, lengths] = [[start], [0]];
  const reach = (at: number, most = Infinity) => {
    lengths.push((lengths.at(-1) ?? 0) + Math.min(at - (times.at(-1) ?? 0), most));
    times.push(at);
  };
  for (const { from, to } of idle) {
    reach(from);
    reach(to, longest);
  }
  reach(end);
  const places = lengths.map((length) => length / (lengths.at(-1) ?? 1));
  const placeOf = (at: number) => interpolate(times, places, within(at));
  const waits = idle.map((wait): Wait => {
    return { ...wait, left: placeOf(wait.from), right: placeOf(wait.to), isShortened: wait.to - wait.from > longest };
  });
  return { waits, placeOf, timeAt: (place: number) => interpolate(places, times, place) };
}

/** Reads the line through the points (`xs`, `ys`) at `x`. `xs` never falls. */
function interpolate(xs: number[], ys: number[], x: number): number {
  let [low, high] = [0, xs.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((xs[middle] ?? 0) <= x) low = middle;
    else high = middle;
  }
  const [x0 = 0, x1 = 0, y0 = 0, y1 = 0] = [xs[low], xs[high], ys[low], ys[high]];
  return x1 === x0 ? y1 : y0 + ((x - x0) / (x1 - x0)) * (y1 - y0);
}

/**
 * Puts attempts that overlap on tracks of their own, and joins those that are too many or too small to tell apart.
 * Only bars of one tone are joined, so a lone failure among thousands still shows.
 */
function pack(attempts: Bar[], holders: Map<AttemptReport, Bar>): Pick<Lane, "tracks" | "bars"> {
  const bars: Bar[] = [];
  const ends: number[] = [];
  const latest = new Map<string, Bar>();
  for (const bar of attempts) {
    const free = ends.findIndex((end) => end <= bar.left);
    bar.track = free >= 0 ? free : ends.length < MOST_TRACKS ? ends.length : ends.indexOf(Math.min(...ends));
    ends[bar.track] = Math.max(ends[bar.track] ?? 0, bar.right);
    const before = latest.get(`${bar.track} ${bar.tone}`);
    const isSmall = bar.right - bar.left < SMALLEST;
    const joins = before && bar.left < before.right + (isSmall ? SMALLEST : 0);
    holders.set(bar.attempt, joins ? before : bar);
    if (joins) {
      before.right = Math.max(before.right, bar.right);
      before.count++;
    } else {
      bars.push(bar);
      latest.set(`${bar.track} ${bar.tone}`, bar);
    }
  }
  return { tracks: ends.length, bars };
}
