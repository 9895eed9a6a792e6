// Takes the source of withheld tests out of text that a worker will read. Runners quote it around each failure. No I/O.
import { linesOf, MASK } from "../proof/probes/lines.ts";
import type { TestFile } from "./record.ts";

/** This many characters in a row, spaces apart, are a quote. So is a whole line of the shorter length. */
const WINDOW = 16;
const SHORTEST_LINE = 6;
const MARK = "[…]";
/** What runners put before a quoted line. */
const GUTTER = /^\s*(?:[>❯→] *)?(?:\d+ *[|│:]?)?/;

/** Names and strings stay where they stand alone, since they are what says how the test has failed. */
export function concealer(files: readonly TestFile[]): (text: string) => string {
  const [lines, quotes] = [new Set<string>(), new Set<string>()];
  for (const { text, shape } of files.flatMap(({ path, text }) => linesOf(path, text))) {
    const places = placesIn(text);
    const bare = text.replace(/\s/g, "");
    const kinds = places.map((at) => (shape[at] === MASK ? "w" : /\w/.test(shape[at] ?? "") ? "w" : "p")).join("");
    lines.add(bare);
    if (bare.length >= SHORTEST_LINE && bare.length < WINDOW) quotes.add(bare);
    for (let at = 0; at + WINDOW <= bare.length; at++) {
      if (/p.*p/.test(kinds.slice(at, at + WINDOW))) quotes.add(bare.slice(at, at + WINDOW));
    }
  }

  function conceal(line: string): string {
    const quoted = line.replace(GUTTER, "").replace(/\s/g, "");
    if (quoted && lines.has(quoted)) return MARK;
    const [places, bare] = [placesIn(line), line.replace(/\s/g, "")];
    let [kept, from] = ["", 0];
    for (let at = 0; at < bare.length; at++) {
      let length = Math.min(WINDOW, bare.length - at);
      while (length >= SHORTEST_LINE && !quotes.has(bare.slice(at, at + length))) length--;
      if (length < SHORTEST_LINE) continue;
      const start = places[at] ?? 0;
      if (start > from || !kept) kept += line.slice(from, start).replace(/\b\w+$/, "") + MARK;
      from = Math.max(from, (places[at + length - 1] ?? 0) + 1);
    }
    return kept + line.slice(from);
  }

  return (text) =>
    text
      .split("\n")
      .map(conceal)
      .filter((line, at, all) => line !== MARK || all[at - 1] !== MARK)
      .join("\n");
}

const placesIn = (line: string) => [...line.matchAll(/\S/g)].map(({ index }) => index);
