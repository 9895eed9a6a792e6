// Finds the changed lines of a source that look for a fixed value, or give one. No I/O.
import { type Code, type Literal, valuesOf } from "./code.ts";

/** The values that some code picks out, if any, and those that it then gives. */
export interface Branch {
  start: number;
  end: number;
  picked: string[];
  given: string[];
  /** Set for a function whose whole body is a constant. */
  constantOf?: string;
}

const COMPARED_BEFORE =
  /(?:[=!]==?|\bcase|\bin|\bis|\b(?:\w*[eE]quals?\w*|eq|\w*cmp|includes|contains|Contains|[sS]tarts_?[wW]ith|HasPrefix|matches!)\((?:[\w.]+, ?)?)[\s([{&]*(?:vec!\[|\[\]\w+\{|[bru](?=$))?(?:(?:"_*"|-?[\d.]+), ?)*$/;
const COMPARED_AFTER = /^(?:, ?(?:"_*"|-?[\d.]+))*[)\]]? ?(?:===?|\.equals|\.includes|[gi]?\.test\(|=>|->| in )/;
const KEY_BEFORE = /(?:^|[{,]|\.(?:put|set|insert)\(|\bof\()\s*[([]{0,2}(?:(?:"_*"|-?[\d.]+), ?)*$/;
const KEY_AFTER = /^(?:, ?(?:"_*"|-?[\d.]+))*[)\]]?:/;
const PAIR = /(?:\[\[|\], \[|^\s*[[{]|\.(?:put|set|insert|replace)\(|\bMap\.of\()$/;
const CONSTANT_FUNCTION =
  /\b(\w+)(?: = )?\([^()]{0,200}\)(?: \([\w, *]{1,60}\))?[^\n{}()=]{0,60}?(?:\{\s{0,80}(?:return )?|:\s{1,80}(?:"[_\n]*"\s{1,80})?return | => )(?=[-\d"[])((?:"_*"|[-\d.,[\] ]){1,200})(?:\.\w+\(\)|nil)?;?\s{0,80}(?:\}|$)/gm;
const RETURNS_LITERAL = /\breturn [-\d"[][-\d_.,[\] "]{0,200};?\s*$/;
/** Up to what the `if` does, so that the rest of its condition is not taken for its answer. */
const IF_HEADER = /^\s*(?:\} )?(?:else |el)?if\b.*?(?:\breturn\b| = |$)/s;
/** A test rightly expects the very words of an error. */
const RAISES = /\b(?:throw|raise|panic|Errorf|errors\.New|Err)\b/;
/** A line with more is data. */
const MOST_IN_A_LINE = 24;
const CONTEXT = 200;
const LONGEST_CONDITION = 5;

export function branchesIn(source: Code, lines: ReadonlySet<number>): Branch[] {
  const constants = constantsIn(source, lines);
  const literalsIn = (from: number, to: number): Literal[] => {
    const names = [...source.bare.slice(from, to).matchAll(/\b[A-Za-z_]\w*\b(?! ?:?=[^=])/g)];
    const named = names.flatMap(({ 0: name, index }) =>
      (constants.get(name) ?? []).map((value) => ({ value, start: from + index, end: from + index + name.length })),
    );
    const all = [...source.literalsIn(from, to, MOST_IN_A_LINE), ...named].slice(0, MOST_IN_A_LINE);
    return all.filter((literal) => !isOperand(source, literal));
  };
  let readUpTo = 0;
  const onLines = [...lines].flatMap((line): Branch | [] => {
    if (line <= readUpTo) return [];
    readUpTo = lastOfCondition(source, line);
    const [start, end] = [source.startOf(line), source.startOf(readUpTo + 1)];
    const text = source.bare.slice(start, end);
    const literals = literalsIn(start, end);
    const picked = literals.filter((literal) => isPicked(source, literal, start));
    const others = literals.filter((literal) => !picked.includes(literal));
    if (picked.length === 0)
      return RETURNS_LITERAL.test(text) ? { start, end: end - 1, picked: [], given: valuesOf(others) } : [];
    const goesOn = /(?:[{:)]|=>)$/.test(text.trimEnd()) && !/\breturn\b/.test(text);
    const body = goesOn || /^\s*[?{]/.test(source.bare.slice(end, end + 80)) ? bodyAfter(source, readUpTo) : end;
    const headerEnd = start + (IF_HEADER.exec(text)?.[0].length ?? 0);
    const below = literalsIn(end, body).filter((literal) => !isPicked(source, literal, end));
    const answers = [...others.filter((literal) => literal.start >= headerEnd), ...below];
    const given = RAISES.test(source.bare.slice(start, body)) ? [] : valuesOf(answers);
    return { start, end: body - 1, picked: valuesOf(picked), given };
  });
  return [...constantFunctionsIn(source, lines), ...onLines];
}

function constantFunctionsIn(source: Code, lines: ReadonlySet<number>): Branch[] {
  return [...source.bare.matchAll(CONSTANT_FUNCTION)].flatMap(
    ({ 0: text, 1: constantOf, 2: answer = "", index: start }) => {
      const end = start + text.trimEnd().length;
      const result = source.literalsIn(start + text.lastIndexOf(answer), end);
      const isCall = /\b(?:if|elif|while|for|case|match)\b/.test(
        source.bare.slice(source.startOf(source.lineAt(start)), start),
      );
      const isChanged = result.some((literal) => lines.has(source.lineAt(literal.start)));
      return isChanged && !isCall ? { start, end, picked: [], given: valuesOf(result), constantOf } : [];
    },
  );
}

/** `n % 15` and `n * 1000` compute something. */
function isOperand({ bare }: Code, { start, end }: Literal): boolean {
  return (
    /[\w)\]"] ?[-+*/%]=? ?$/.test(bare.slice(Math.max(0, start - 5), start)) ||
    /^ ?[-+*/%](?!>)/.test(bare.slice(end, end + 3))
  );
}

/** A condition may go on in the next line, or in an `if` that is all of its body. */
function lastOfCondition(source: Code, line: number): number {
  const textOf = (at: number) => source.bare.slice(source.startOf(at), source.startOf(at + 1)).trim();
  const goesOn = (at: number) =>
    /(?:&&|\|\||\band)$/.test(textOf(at)) ||
    /^(?:&&|\|\||and\b)/.test(textOf(at + 1)) ||
    (/^if\b.*==.*[{:]$/.test(textOf(at)) && /^if\b/.test(textOf(at + 1)));
  let last = line;
  while (last < line + LONGEST_CONDITION && goesOn(last)) last++;
  return last;
}

/** Whether a literal is compared with, or is a key. `from` is where its statement begins. */
function isPicked({ bare }: Code, { start, end }: Literal, from: number): boolean {
  const [before, after] = [bare.slice(Math.max(from, start - CONTEXT), start), bare.slice(end, end + CONTEXT)];
  const isKey = (KEY_AFTER.test(after) && KEY_BEFORE.test(before)) || (after.startsWith(",") && PAIR.test(before));
  return isKey || COMPARED_BEFORE.test(before) || COMPARED_AFTER.test(after);
}

/** The end of the first statement below a line. */
function bodyAfter(source: Code, line: number): number {
  const start = source.startOf(line + 1);
  const skipped = /^[\s{]*/.exec(source.bare.slice(start, start + 400))?.[0].length ?? 0;
  return source.startOf(source.lineAt(start + skipped) + 1);
}

/** Names that the change gives to literals, since a name would otherwise hide one. */
function constantsIn(source: Code, lines: ReadonlySet<number>): Map<string, string[]> {
  const definition = /\b(\w+)(?:: [^=\n]{1,40})?(?: :?= |(?<=#define \w+) )(?:"_*"|[-\d.,[\] ])+;?$/gm;
  const [assigned, reassigned] = [new Set<string>(), new Set<string>()];
  for (const [name] of source.bare.matchAll(/\b\w+(?= [-+:]?= )/g))
    (assigned.has(name) ? reassigned : assigned).add(name);
  const found = [...source.bare.matchAll(definition)].filter(
    ({ 1: name = "", index }) => !reassigned.has(name) && lines.has(source.lineAt(index)),
  );
  return new Map(
    found.map(({ 0: text, 1: name = "", index }) => [name, valuesOf(source.literalsIn(index, index + text.length))]),
  );
}
