const UNIT_MS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*/gy;

/** Reads `500ms`, `30s`, `2h` or `1h 30m` as milliseconds. Undefined if the text is anything else. */
export function parseDuration(text: string): number | undefined {
  const spelled = text.trim().toLowerCase();
  const parts = [...spelled.matchAll(PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join("") !== spelled) return undefined;
  // The pattern admits only the units of the table.
  return Math.round(parts.reduce((sum, [, n, unit]) => sum + Number(n) * UNIT_MS[unit as keyof typeof UNIT_MS], 0));
}

/** A span of time in its two largest units: `850ms`, `42s`, `3m 05s`, `2h 10m`, `4d 20h`. */
export function formatDuration(ms: number): string {
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))}ms`;
  const seconds = Math.round(ms / 1_000);
  const two = (n: number) => String(Math.floor(n)).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3_600) return `${Math.floor(seconds / 60)}m ${two(seconds % 60)}s`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3_600)}h ${two((seconds % 3_600) / 60)}m`;
  return `${Math.floor(seconds / 86_400)}d ${Math.floor((seconds % 86_400) / 3_600)}h`;
}

/** A moment by this machine's clock, which may not be the reader's: `14:05 UTC+1`, or `Mon Jan 4 09:00 UTC` if that is not today. */
export function formatClock(at: number, now = Date.now()): string {
  const date = new Date(at);
  const day = date.toDateString() === new Date(now).toDateString() ? "" : `${date.toDateString().slice(0, 10)} `;
  return `${day.replace(" 0", " ")}${date.toTimeString().slice(0, 5)} ${zoneOf(date)}`;
}

/** As an offset, since a zone's short name is ambiguous, and `Intl` takes long to start. */
function zoneOf(date: Date): string {
  const behind = date.getTimezoneOffset();
  const [hours, minutes] = [Math.floor(Math.abs(behind) / 60), Math.abs(behind) % 60];
  return behind === 0 ? "UTC" : `UTC${behind > 0 ? "-" : "+"}${hours}${minutes > 0 ? `:${minutes}` : ""}`;
}

/** A verdict gives its times in ISO 8601, since it may be read in another zone. This puts them by the reader's clock. */
export function withLocalTimes(verdict: string, now = Date.now()): string {
  return verdict.replace(/(?<=until )\d{4}-\d\d-\d\dT[\d:.]{8,12}Z/g, (time) => formatMoment(Date.parse(time), now));
}

/** A moment, and how far off it is: `14:05 UTC (in 2h 10m)`, `Mon Jan 4 09:00 UTC (3d 2h ago)`. */
export function formatMoment(at: number, now = Date.now()): string {
  const span = formatDuration(Math.max(1_000, Math.abs(at - now)));
  return `${formatClock(at, now)} (${at > now ? `in ${span}` : `${span} ago`})`;
}
