import { createRequire } from "node:module";
import type { Chrono, ParsedResult } from "chrono-node";
import type { DateTime } from "luxon";

// Classification is synchronous, and most messages hold no clock time, so the libraries are required on first use.
const load = createRequire(import.meta.url);
const luxon = (): typeof import("luxon") => load("luxon");
const chrono = (language: string): Chrono => load(`chrono-node/${language}`).casual;

/** A clock time this recently past means that the limit is about to lift, not that it lifts tomorrow. */
const JUST_PASSED_MS = 30 * 60_000;

/** Desktop apps put a date in the user's language into an English sentence. */
const OTHER_LANGUAGES = ["pt", "es", "fr", "de", "it", "nl"];

/** The zones that an abbreviation or name can mean. "PST" and "CET" are often written all year, so they are regions. */
const ZONE_NAMES: [name: RegExp, ...zones: string[]][] = [
  [/^(UTC|GMT|Z)$/i, "UTC"],
  [/^(P[SD]?T|Pacific)$/i, "America/Los_Angeles"],
  [/^(MD?T|Mountain)$/, "America/Denver"],
  [/^MST$/, "UTC-7"],
  [/^(CD?T|Central)$/, "America/Chicago"],
  [/^(E[SD]?T|Eastern)$/i, "America/New_York"],
  [/^CST$/, "America/Chicago", "Asia/Shanghai"],
  [/^IST$/, "Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"],
  [/^BST$/, "UTC+1"],
  [/^CES?T$/, "Europe/Paris"],
  [/^EES?T$/, "Europe/Athens"],
  [/^MSK$/, "UTC+3"],
  [/^(SGT|HKT|AWST|Beijing)$/, "UTC+8"],
  [/^[JK]ST$/, "UTC+9"],
  [/^AEST$/, "UTC+10"],
  [/^AEDT$/, "UTC+11"],
  [/^NZ[SD]T$/, "Pacific/Auckland"],
  [/^BRT$/, "UTC-3"],
];

/** Whatever looks like a zone after a time, known or not: an offset, an IANA name, an abbreviation, "Pacific Time". */
const ZONE =
  /(?<=\d|[ap]\.?m\.?|[AP]M|midnight|noon) ?\(?(?:(?:UTC|GMT| |(?<=:\d\d))(?<offset>[+-]\d\d?(?::?\d\d)?)|(?<region>[A-Z][A-Za-z]+(?:\/[\w+-]+){1,2})|(?<name>(?![AP]M)[A-Z]{2,5}|Z|utc|gmt|Pacific|Eastern|[A-Z][a-z]+(?=(?: \w+)? [Tt]ime)))\b\)?/;

function zoneOf(named: Record<string, string | undefined>, local: string, now: Date): string | undefined {
  const { offset, region, name } = named;
  if (offset) return `UTC${offset.replace(/(?<=\d)(\d\d)$/, ":$1")}`;
  // ICU prints Etc/Unknown when it has no name for the machine's own zone.
  if (!name) return region === undefined || region === "Etc/Unknown" ? local : region;
  const [, ...zones] = ZONE_NAMES.find(([pattern]) => pattern.test(name)) ?? [];
  if (zones.length === 1) return zones[0];
  const offsetIn = (zone: string) => luxon().DateTime.fromJSDate(now, { zone }).offset;
  return zones.find((zone) => offsetIn(zone) === offsetIn(local));
}

/** Parses the date or time that `phrase` starts with. A part of one is worse than none, so it must all be understood. */
function parseWhole(phrase: string, today: DateTime): ParsedResult | undefined {
  const reference = { instant: today.toJSDate(), timezone: today.offset };
  const languages = /\b20\d\d\b/.test(phrase) ? ["en", ...OTHER_LANGUAGES] : ["en"];
  for (const language of languages) {
    const text = language === "en" ? phrase : phrase.replace(/(?<=\p{L})\.(?= )/gu, "");
    const [result] = chrono(language).parse(text, reference);
    if (!result || result.end || !/^(the )?$/i.test(text.slice(0, result.index))) continue;
    if (!/^\W*(\p{L}{1,3}\W+)?\d/u.test(text.slice(result.index + result.text.length))) return result;
  }
  return undefined;
}

/** Every moment that the parsed fields could mean, earliest first. */
function occurrences({ start, text }: ParsedResult, today: DateTime): DateTime[] {
  const field = (name: "year" | "month" | "day" | "hour" | "minute" | "second") => start.get(name) ?? 0;
  const timed = start.isCertain("hour") || /midnight|noon/i.test(text);
  const time = timed ? { hour: field("hour"), minute: field("minute"), second: field("second") } : {};
  const on = ({ year, month, day }: { year: number; month: number; day: number }) =>
    luxon().DateTime.fromObject({ year, month, day, ...time }, { zone: today.zone });

  if (start.isCertain("day") && !/midnight/i.test(text)) {
    const years = start.isCertain("year") ? [field("year")] : [today.year - 1, today.year, today.year + 1];
    return years.map((year) => on({ year, month: field("month"), day: field("day") }));
  }
  const days = [-1, 0, 1, 2, 3, 4, 5, 6, 7].map((days) => today.plus({ days }));
  if (start.isCertain("weekday")) return days.filter((day) => day.weekday % 7 === start.get("weekday")).map(on);
  return timed ? days.map(on) : [];
}

/**
 * The epoch milliseconds of the clock time or date that `text` starts with, such as "Jan 30, 11:30am (Asia/Calcutta)".
 * `localZone` applies if it names no zone. A date alone means the start of that day.
 */
export function leadingClockTime(text: string, now: Date, localZone = "system"): number | undefined {
  if (!/^[^.]{0,24}\d|^(midnight|noon|tomorrow|\w+day)/i.test(text)) return undefined;
  // The phrase ends with its sentence or field. A full stop inside "jul. de 2026" or "Dec. 28" ends nothing.
  const [sentence = ""] = text.split(/\. (?=[A-Z])|["'·∙•|;[\]{}]| [-–—] /, 1);
  const named = ZONE.exec(sentence);
  const zone = zoneOf(named?.groups ?? {}, localZone, now);
  if (zone === undefined) return undefined;
  const today = luxon().DateTime.fromJSDate(now, { zone });
  if (!today.isValid) return undefined;
  const parsed = parseWhole(sentence.slice(0, named?.index).replace(/ \(.*/, ""), today);
  if (!parsed) return undefined;

  const moments = occurrences(parsed, today)
    .filter((moment) => moment.isValid)
    // When clocks go back, an hour happens twice.
    .flatMap((moment) => moment.getPossibleOffsets())
    .map((moment) => moment.toMillis())
    .sort((a, b) => a - b);
  const ahead = moments.find((moment) => moment >= now.getTime() - JUST_PASSED_MS);
  // A date without a year that seems many months away is really a stale one.
  const stale = !parsed.start.isCertain("year") && ahead !== undefined && ahead - now.getTime() > 183 * 86_400_000;
  return stale ? undefined : ahead;
}
