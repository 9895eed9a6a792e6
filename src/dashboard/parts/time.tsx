import { formatClock, formatDuration, withLocalTimes } from "../../system/duration.ts";
import { Shared, useShared } from "../data/shared.ts";
import { plain } from "../wording.ts";

const ticks = new Shared(0);
setInterval(() => document.hidden || ticks.set(ticks.value + 1), 1_000);

/** The time. The component is drawn again each second. */
export function useNow(): number {
  useShared(ticks);
  return Date.now();
}

const inFull = (at: string) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

/** `14:05 UTC+1` by the browser's clock, with the day if that is not today. */
export function Clock({ at }: { at: string }) {
  return (
    <time dateTime={at} title={inFull(at)}>
      {formatClock(Date.parse(at))}
    </time>
  );
}

/** `in 2h 10m`, and `now` once it is due. */
export function Countdown({ to }: { to: string }) {
  const left = Date.parse(to) - useNow();
  return (
    <time dateTime={to} title={inFull(to)}>
      {left < 1_000 ? "now" : `in ${formatDuration(left)}`}
    </time>
  );
}

/** How a run stands, with its times by the browser's clock. */
export function Verdict({ children }: { children: string }) {
  return plain(withLocalTimes(children, useNow()));
}

/** With no `to`, it keeps counting. */
export function Elapsed({ from, to }: { from: string; to?: string }) {
  return to ? formatDuration(Date.parse(to) - Date.parse(from)) : <Counting from={from} />;
}

function Counting({ from }: { from: string }) {
  return formatDuration(Math.max(1_000, useNow() - Date.parse(from)));
}
