import { parseDuration } from "../system/duration.ts";
import { leadingClockTime } from "./clock-time.ts";

const DAY_MS = 86_400_000;

/** How many mentions of a reset are tried for each source, and how many characters are read after each. */
const MAX_MENTIONS = 8;
const MAX_PHRASE = 100;

/** Reads the value that a phrase starts with, as epoch milliseconds. */
type Reader = (phrase: string, now: Date, timeZone?: string) => number | undefined;

const epoch: Reader = (phrase) => {
  const [digits] = /^(\d{13}|\d{10}(\.\d+)?)\b/.exec(phrase) ?? [];
  return digits ? Number(digits) * (Number(digits) < 1e11 ? 1000 : 1) : undefined;
};

/** An ISO or HTTP date that states its offset. */
const timestamp: Reader = (phrase) => {
  const pattern = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)|^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT(?![+-])/;
  const [stamp] = pattern.exec(phrase) ?? [];
  return stamp ? Date.parse(stamp) : undefined;
};

const DURATION_PART =
  /(?:,? (?:and )?)?(\d{1,12}(?:\.\d{1,12})? ?|an? |one )(milliseconds?|ms|seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|[smhdw])(?![a-z])(?:\(s\))?/giy;

/** "250ms", "4h28m20s", "an hour", "4 days, 20 hours and 9 minutes". */
const duration: Reader = (phrase, now) => {
  const parts = [...phrase.matchAll(DURATION_PART)].map(
    ([, amount = "", unit = ""]) => (/\d/.test(amount) ? amount : "1") + (/^(ms|milli)/i.test(unit) ? "ms" : unit[0]),
  );
  const wait = parseDuration(parts.join(" "));
  return wait === undefined ? undefined : now.getTime() + wait;
};

/** No harness backs off for this long by itself, so a longer countdown is the provider's figure. */
const LONGEST_BACK_OFF_MS = 10 * 60_000;

const longDuration: Reader = (phrase, now) => {
  const time = duration(phrase, now);
  return time !== undefined && time - now.getTime() > LONGEST_BACK_OFF_MS ? time : undefined;
};

/** A bare number of `unitMs`, which is not the start of a date, a time or a phrase with its own unit. */
function count(unitMs: number): Reader {
  return (phrase, now) => {
    const [digits] = /^\d{1,9}(\.\d+)?(?![\w:/-]|\.\d| [ap]m)/i.exec(phrase) ?? [];
    return digits ? now.getTime() + Number(digits) * unitMs : undefined;
  };
}

/** A stamp such as "2026-09-12 00:35:41" comes from the server, so this machine's zone does not apply. */
const SERVER_STAMP = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?(?![.\d]*(Z| ?\(?([+-]\d|[A-Z]{3}|\w+\/)))/;

const clockTime: Reader = (phrase, now, timeZone) =>
  SERVER_STAMP.test(phrase) ? undefined : leadingClockTime(phrase, now, timeZone);

const beijingStamp: Reader = (phrase, now) =>
  SERVER_STAMP.test(phrase) ? leadingClockTime(phrase, now, "UTC+8") : undefined;

/** The name of a field in JSON, a Python dict, a header or a log line, up to its value. */
const field = (name: string) => new RegExp(`(?<![\\w-])(?:${name})["']? ?[:=] ?\\[?["']?`, "gi");

/** Words that announce when a limit lifts. "Retrying in 5s" does not: that is the harness's own back-off. */
const LIFTS =
  /\b(?:resets?|try again|retry|wait|come back|regain access|resume using [a-z ]{1,20}?(?= (?:at|on|in) )|(?:refresh|renew|resume|refill|lift)(?:e?s|e?d)?|available(?: again)?|(?:cycle|period|window) ends|limited(?= until))(?: (?:at|on|in|after|until|for|about|approximately|around|another|least))*:? ~?/gi;

/** Where a message can state its reset, the most trustworthy first. */
const SOURCES: [cue: RegExp, ...readers: Reader[]][] = [
  [/limit reached\|/gi, epoch],
  [field("resets?_?at|(?:quota_?)?reset_?time(?:stamp)?"), epoch, timestamp],
  [field("resets?_?(?:in|after)_?seconds|reset_seconds|retry_?after_?seconds|quotaResetDelay"), duration, count(1000)],
  [field("retry[-_]?(?:after|delay)[-_]?ms"), count(1)],
  [field("retry[-_]?after"), timestamp, duration, count(1000)],
  [LIFTS, timestamp, epoch, duration, clockTime],
  // Google rounds this field down, and has the exact figure in its prose.
  [field("retry_?delay"), duration],
  [field("x-ratelimit-reset"), epoch, timestamp],
  [/retrying in ~?/gi, longDuration],
  // Z.ai's wording. Its stamps are in Beijing time wherever the user is.
  [/your limit will reset at |限额将在 ?/gi, beijingStamp],
];

/** No provider's window is longer than a year, and a reset long past belongs to some older failure. */
function plausible(time: number | undefined, now: Date): time is number {
  return time !== undefined && time >= now.getTime() - DAY_MS && time <= now.getTime() + 366 * DAY_MS;
}

/** When the limit that `text` describes lifts, if it says. `text` comes from `errorText`. */
export function resetFromText(text: string, now: Date, timeZone?: string): Date | undefined {
  for (const [cue, ...readers] of SOURCES) {
    // A log of several tries ends with the one that counts.
    for (const mention of [...text.matchAll(cue)].slice(-MAX_MENTIONS).reverse()) {
      const start = mention.index + mention[0].length;
      const time = firstRead(readers, text.slice(start, start + MAX_PHRASE), now, timeZone);
      if (plausible(time, now)) return new Date(Math.round(time));
    }
  }
  return undefined;
}

function firstRead(readers: Reader[], phrase: string, now: Date, timeZone?: string): number | undefined {
  for (const read of readers) {
    const time = read(phrase, now, timeZone);
    if (time !== undefined) return time;
  }
  return undefined;
}

/**
 * When a refused request may be sent again, from its response headers. `retry-after` decides if it is there. Otherwise
 * it is the last reset among the windows that are used up: the others reset too, but nothing waits for them.
 */
export function resetFromHeaders(headers: Record<string, string>, now: Date): Date | undefined {
  const values = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()]));
  const read = (name: string, unitMs = 1000) => {
    const time = firstRead([epoch, timestamp, duration, count(unitMs)], values.get(name) ?? "", now);
    return plausible(time, now) ? Math.round(time) : undefined;
  };
  const stated = read("retry-after-ms", 1) ?? read("retry-after");
  if (stated !== undefined) return new Date(stated);

  const windows = [...values.keys()].filter((name) => /^(anthropic-|x-)?rate-?limit-(.*-)?reset\b/.test(name));
  const resets = windows.flatMap((name) => {
    const sibling = (part: string) => values.get(name.replace("reset", part));
    const left = sibling("remaining") ?? sibling("status");
    const usedUp = left === undefined ? windows.length === 1 : left === "rejected" || Number.parseFloat(left) <= 0;
    // Paid overage is "rejected" on every account that has not bought any.
    return usedUp && !name.includes("overage") ? (read(name) ?? []) : [];
  });
  return resets.length > 0 ? new Date(Math.max(...resets)) : undefined;
}
