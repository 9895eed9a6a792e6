// Tells a file's comments and literals from the rest of its code, well enough to search it. No I/O.
import { posix } from "node:path";

export type Language = "js" | "python" | "go" | "rust" | "c" | "java";

export interface Literal {
  start: number;
  end: number;
  /** The same for `'a'` and `"a"`, and for `1_000` and `1000`. A string's begins with `"`. */
  value: string;
}

// An end is optional in each, so that no search starts over and the time stays linear.
const SLASHES = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
const DOUBLE = String.raw`"(?:[^"\\\n]|\\[^])*"?`;
const SINGLE = String.raw`'(?:[^'\\\n]|\\[^])*'?`;
const TRIPLE = `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)`;
const CHARACTER = String.raw`'(?:[^'\\\n]|\\.{1,9}?)'`;
const TEMPLATE = "`(?:[^`\\\\]|\\\\[^])*`?";
const REGEXP = String.raw`(?<=[=(,:!&|?] ?|return )/(?:[^/\\\n]|\\.){1,200}/`;
const NUMBER = String.raw`(?:(?<![\w)\]] ?)-)?(?<![\w.])\d[\w]*(?:\.\d\w*)?`;

const tokens = (comment: string, ...strings: string[]) =>
  new RegExp(`(${comment})|(${strings.join("|")})|${NUMBER}`, "g");

const LANGUAGES: [Language, name: RegExp, tokens: RegExp][] = [
  ["js", /\.([cm]?[jt]sx?|json|vue|svelte)$/, tokens(SLASHES, DOUBLE, SINGLE, TEMPLATE, REGEXP)],
  ["python", /\.py$/, tokens("#.*", TRIPLE, DOUBLE, SINGLE)],
  ["go", /\.go$/, tokens(SLASHES, DOUBLE, CHARACTER, "`[^`]*`?")],
  ["rust", /\.rs$/, tokens(SLASHES, '(?<=r#)"[^]*?(?:"(?=#)|$)', String.raw`"(?:[^"\\]|\\[^])*"?`, CHARACTER)],
  ["c", /\.(c|cc|cpp|cxx|h|hh|hpp)$/, tokens(SLASHES, DOUBLE, CHARACTER)],
  ["java", /\.(java|kt|scala|cs)$/, tokens(SLASHES, TRIPLE, DOUBLE, CHARACTER)],
];

const LONGEST_LINE = 2_000;
const LONGEST_GROUP = 2_000;
const DECLARATION =
  /\b(?:function\*?|def|fn|fun|class|macro_rules!|func(?: \([^()\n]*\))?) (\w+)|\b(\w+) ?[=:] (?:async )?(?:function\b|lambda\b|(?:\([^()\n]*\)(?:: [^=\n]{1,80})?|\w+) ?=>)|\b(?!(?:if|for|while|switch|catch|function|func)\b)(\w+) ?\([^()]{0,300}\)(?:[:\w ][\w ,.<>[\]|]{0,80})?\s{0,20}\{/g;

const blank = (text: string, filler = " ") => text.replace(/[^\n]/g, filler);

export const valuesOf = (literals: readonly Literal[]) => literals.map(({ value }) => value);

export const isSearchable = (path: string) => LANGUAGES.some(([, name]) => name.test(path));

/** Its three views have the same length, so an offset in one holds in the others. */
export class Code {
  readonly language: Language;
  /** As it is written, except for minified lines. */
  readonly text: string;
  /** Without comments. */
  readonly code: string;
  /** Without comments, and with `_` for each character inside a string. */
  readonly bare: string;
  readonly #literals: Literal[] = [];
  readonly #lineStarts: number[];
  #groups?: Map<number, number>;

  constructor(
    readonly path: string,
    written: string,
  ) {
    const [language = "c", , pattern = /$^/g] = LANGUAGES.find(([, name]) => name.test(path)) ?? [];
    const lines = written.split(/\r?\n/).map((line) => (line.length > LONGEST_LINE ? "" : line));
    this.language = language;
    this.text = lines.join("\n");
    this.#lineStarts = [0, ...[...this.text.matchAll(/\n/g)].map(({ index }) => index + 1)];
    this.code = this.text.replace(pattern, (token, comment) => (comment ? blank(token) : token));
    this.bare = this.text.replace(pattern, (token: string, comment, string, start: number) => {
      if (comment) return blank(token);
      this.#literals.push({ start, end: start + token.length, value: string ? stringOf(token) : numberOf(token) });
      return string && token.length > 1 ? `"${blank(token.slice(1, -1), "_")}"` : token;
    });
  }

  /** From 1. */
  lineAt(offset: number): number {
    return countUpTo(this.#lineStarts, (start) => start <= offset);
  }

  /** Where a line begins. Past the last line, that is the end of the text. */
  startOf(line: number): number {
    return this.#lineStarts[Math.max(0, line - 1)] ?? this.text.length;
  }

  literalsIn(from = 0, to = Infinity, most = Infinity): Literal[] {
    const before = (offset: number) => countUpTo(this.#literals, ({ start }) => start < offset);
    const first = before(from);
    return this.#literals.slice(first, Math.min(before(to), first + most));
  }

  isInString(offset: number): boolean {
    return this.bare[offset] !== this.code[offset];
  }

  /** Just past the bracket that closes the one at `open`. A very long group counts as empty. */
  endOfGroup(open: number): number {
    this.#groups ??= groupsIn(this.bare);
    const end = this.#groups.get(open) ?? Infinity;
    return end - open > LONGEST_GROUP ? open + 1 : end;
  }

  /** The names of its functions and classes, and its own, which a default export goes by. */
  declared(): Set<string> {
    const names = [...this.bare.matchAll(DECLARATION)].map(([, a, b, c]) => a ?? b ?? c ?? "");
    return new Set([...names, posix.parse(this.path).name]);
  }
}

function groupsIn(bare: string): Map<number, number> {
  const groups = new Map<number, number>();
  const open: number[] = [];
  for (const { 0: bracket, index } of bare.matchAll(/[()[\]{}]/g)) {
    if ("([{".includes(bracket)) open.push(index);
    else groups.set(open.pop() ?? -1, index + 1);
  }
  return groups;
}

/** A regular expression counts as the text that it spells out. */
function stringOf(token: string): string {
  const inner = token.replace(/^("""|'''|.)(.*?)\1?$/s, "$2");
  return `"${inner.replace(token.startsWith("/") ? /^\^|\$$|\\(?=\W)/g : /\\(?=["'])/g, "")}`;
}

function numberOf(token: string): string {
  const number = Number(token.replace(/_|(?<=\d)(?:[iuf]\d+|usize|[ulnf]+)$/gi, ""));
  return Number.isNaN(number) ? token : String(number);
}

/** How many items at the start of a sorted list meet a condition. */
function countUpTo<T>(sorted: readonly T[], holds: (item: T) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    // The index is within the list.
    if (holds(sorted[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}
