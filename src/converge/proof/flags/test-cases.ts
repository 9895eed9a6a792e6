// Reads the examples out of a test file: what goes into a call, and what is expected near it. No I/O.
import { type Code, valuesOf } from "./code.ts";

export interface TestCase {
  path: string;
  line: number;
  /** What it calls. For a row of a table, all that its file calls with no literal. */
  callees: ReadonlySet<string>;
  /** Values of literals. */
  inputs: string[];
  expected: string[];
  /** Which of a row's values go in and which come out is not known, so each is among both. */
  isRow?: boolean;
}

const CALL = /\b([A-Za-z_]\w*)(?=\()/g;
/** What the tests are written with, as opposed to what they test. */
const OF_THE_LIBRARY =
  /^(?:(?:test_|ck_|mu_)?(?:assert|expect|require|check|should)\w*|(?:not|deep|strict)*equals?|to(?:Be|Equal|Strict|Have|Match|Throw|Contain)\w*|is|ok|same|eql|match|throws|rejects|raises|it|test|describe|suite|each|parametrize|run|(?:error|fatal|log|skip|s?print)f?|strcmp|if|for|while|return|func|function|import)$/i;
const OPENS_ROW =
  /(?<=(?:^|[,:[{(] ?|\n)[ \t]{0,40})[[{(]|\b(?:Arguments\.of|arguments|param)\(|\b(\w+)!?\((?=["\d-]|\w+: ")/g;
const ENTRY = /^[ \t]*"_*": .+/gm;
/** How many lines from a call its variables are set, and its result is looked at. */
const REACH = { before: 8, after: 3, characters: 1_000 };
const MOST_VALUES = 24;

/** `declared` are the names that the source has, which may be like the library's. */
export function casesIn(test: Code, declared: ReadonlySet<string>): TestCase[] {
  const { path, bare } = test;
  const valuesIn = (from: number, to: number) => valuesOf(test.literalsIn(from, to, MOST_VALUES));
  const calls = [...bare.matchAll(CALL)].filter(([name]) => declared.has(name) || !OF_THE_LIBRARY.test(name));
  const tabled = new Set<string>();
  const cases = calls.flatMap(({ 0: name, index }, at): TestCase[] => {
    const line = test.lineAt(index);
    const [open, lineStart] = [index + name.length, test.startOf(line)];
    const close = test.endOfGroup(open);
    const variables = new Set(bare.slice(open, close).match(/\b[A-Za-z]\w*/g));
    const above = Math.max(test.startOf(line - REACH.before), lineStart - REACH.characters);
    const settings = [...bare.slice(above, lineStart).matchAll(/\b(\w+)(?:\[\]|: [^=\n]{1,40})? :?= .*/g)];
    const setTo = ({ 0: text, index: start }: RegExpExecArray) => valuesIn(above + start, above + start + text.length);
    const given = settings.filter(([, variable = ""]) => variables.has(variable));
    const inputs = [...valuesIn(open, close), ...given.flatMap(setTo)];
    if (inputs.length === 0) {
      tabled.add(name);
      return [];
    }
    const next = calls.slice(at + 1, at + 20).find((call) => call[0] === name && test.lineAt(call.index) > line);
    const last = Math.min(test.lineAt(close) + REACH.after, next ? test.lineAt(next.index) - 1 : Infinity);
    const wanted = settings.filter(([, variable = ""]) => /^(want|expect)/i.test(variable)).flatMap(setTo);
    const expected = [...valuesIn(lineStart, open), ...valuesIn(close, test.startOf(last + 1)), ...wanted];
    return [{ path, line, callees: new Set([name]), inputs, expected }];
  });
  return tabled.size > 0 ? [...cases, ...rowsIn(test, tabled)] : cases;
}

/** A row is in brackets of its own, is an entry of a map, or is what a helper of the test file is called with. */
function rowsIn(test: Code, callees: ReadonlySet<string>): TestCase[] {
  const { path, bare } = test;
  const helpers = test.declared();
  const groups = [...bare.matchAll(OPENS_ROW)].flatMap(({ 0: opening, 1: callee, index: start }) => {
    if (callee !== undefined && !helpers.has(callee)) return [];
    const end = test.endOfGroup(start + opening.length - 1);
    const holdsRows = /[\]})],\s*[[{(]/.test(bare.slice(start, end)) && test.lineAt(end) > test.lineAt(start);
    return holdsRows ? [] : { start, end };
  });
  const entries = [...bare.matchAll(ENTRY)].map(({ 0: text, index: start }) => ({ start, end: start + text.length }));
  return [...groups, ...entries].flatMap(({ start, end }) => {
    const values = valuesOf(test.literalsIn(start, end, MOST_VALUES));
    const row = { path, line: test.lineAt(start), callees, inputs: values, expected: values, isRow: true };
    return values.length > 0 ? row : [];
  });
}
