// Finds runs of lines in a file, with more and more tolerance.
import { misfit, textOf } from "./patch.ts";

export interface Tolerance {
  /** Two lines match if this makes the same of them. */
  key(line: string): string;
  skipsBlanks?: boolean;
}

/** Models retype typographic dashes and quotes in ASCII, and respace what they copy. */
function folded(line: string): string {
  const text = /[\x80-\xFF]/.test(line)
    ? textOf(line)
        .normalize()
        .replace(/[\u2010-\u2015\u2212]/g, "-")
        .replace(/[\u2018-\u201B]/g, "'")
        .replace(/[\u201C-\u201F]/g, '"')
    : line;
  return text.trim().replace(/\s+/g, " ");
}

export const LOOSEST: Tolerance = { key: folded, skipsBlanks: true };
/** Strictest first. */
export const TOLERANCES: readonly Tolerance[] = [
  { key: (line) => line },
  { key: (line) => line.trimEnd() },
  { key: (line) => line.trim() },
  { key: folded },
  LOOSEST,
];

/** The lines from `start` up to `end`. */
export interface Span {
  start: number;
  end: number;
}

interface Index {
  /** Each line that counts, as the number of its key. */
  ids: number[];
  /** Where each of those is in the file. */
  places: number[];
  idOf: Map<string, number>;
  /** For each key, its positions in `ids`. */
  positions: number[][];
}

/** Comparisons for one patch, a few seconds' worth. Only many hunks in lines that all look alike come near it. */
const MOST_STEPS = 300_000_000;
/** So a patch may edit files of 6,000,000 lines in all. */
const STEPS_TO_READ_A_LINE = 50;

/** The work that a patch has caused so far, over all its files. */
export interface Effort {
  steps: number;
}

export class Search {
  readonly #indexes = new Map<Tolerance, Index>();

  constructor(
    readonly path: string,
    readonly lines: readonly string[],
    private readonly effort: Effort,
  ) {
    this.spend(lines.reduce((sum, line) => sum + Math.max(STEPS_TO_READ_A_LINE, line.length / 2), 0));
  }

  /** Every place that holds `wanted`, in order. */
  find(wanted: readonly string[], tolerance: Tolerance): Span[] {
    const { ids, places, idOf, positions } = this.#index(tolerance);
    const keys = wanted.map(tolerance.key).filter((key) => key !== "" || !tolerance.skipsBlanks);
    const pattern = keys.map((key) => idOf.get(key) ?? -1);
    const occurrences = pattern.map((id) => positions[id] ?? []);
    // Starting from the rarest line keeps the work near the size of the hunk.
    const rarest = occurrences.reduce(
      (best, each, at) => (each.length < (occurrences[best]?.length ?? 0) ? at : best),
      0,
    );
    const spans: Span[] = [];
    for (const position of occurrences[rarest] ?? []) {
      const first = position - rarest;
      let same = 0;
      while (first >= 0 && same < pattern.length && ids[first + same] === pattern[same]) same++;
      this.spend(same + 10);
      if (same === pattern.length) spans.push({ start: places[first] ?? 0, end: (places[first + same - 1] ?? 0) + 1 });
    }
    return spans;
  }

  /** Counts work against the limit. */
  spend(steps: number): void {
    this.effort.steps += steps;
    if (this.effort.steps <= MOST_STEPS) return;
    throw misfit(this.path, "there is too much to search. Split the patch, and give exact line numbers.");
  }

  #index(tolerance: Tolerance): Index {
    const known = this.#indexes.get(tolerance);
    if (known) return known;
    const index: Index = { ids: [], places: [], idOf: new Map(), positions: [] };
    this.lines.forEach((line, place) => {
      const key = tolerance.key(line);
      if (key === "" && tolerance.skipsBlanks) return;
      const id = index.idOf.get(key) ?? index.positions.push([]) - 1;
      index.idOf.set(key, id);
      index.positions[id]?.push(index.ids.length);
      index.ids.push(id);
      index.places.push(place);
    });
    this.#indexes.set(tolerance, index);
    return index;
  }
}

export const isBlank = (line: string | undefined) => line !== undefined && folded(line) === "";
export const indentOf = (line: string) => /^[ \t]*/.exec(line)?.[0] ?? "";
