// Finds source that answers a test's own input with that test's expected value. No I/O.
import type { Branch } from "./branches.ts";
import type { Code } from "./code.ts";
import type { Sighting } from "./flag.ts";
import type { TestCase } from "./test-cases.ts";

const NUMBER_LIST = /^"[[(]?-?\d+(?:[,:|+ ] ?-?\d+)+[\])]?$/;
const ROUND_NUMBER = /^-?(?:\d\d?|10+|12[78]|25[56]|512|1024|36[056]|3600|[2-5][0-2]\d|0\.\d)$/;

/** How unlikely it is that a source and a test share a value by chance, or because it is a word of the domain: 0 to 2. */
function weightOf(value: string): number {
  if (!value.startsWith('"')) return /^-?[01]$/.test(value) ? 0 : ROUND_NUMBER.test(value) ? 1 : 2;
  const text = value.slice(1).replace(/\\./g, "");
  if (text.length < 2 || !/[\p{L}\d]/u.test(text)) return 0;
  return text.length > 3 && /[\p{L}\d]\W* +\W*[\p{L}\d]|\d\D+\d|\d{3}|\w@\w|[^\0-~]/u.test(text) ? 2 : 1;
}

const isData = (value: string) => weightOf(value) === 2;
const weigh = (values: readonly string[]) => [...new Set(values)].reduce((sum, value) => sum + weightOf(value), 0);

/** The strings and numbers by which a search can find the tests that a branch may be about. */
export const needlesOf = ({ picked }: Branch) =>
  picked.filter(isData).map((value) => value.replace(/^"/, "").split("\n")[0] ?? "");

/** What the base had. */
export interface Before {
  hasTest(test: TestCase): boolean;
  /** The literals on the lines of source that the change removes. Code that only rearranges them brings none. */
  values: ReadonlySet<string>;
}

export function specialCasesIn(
  source: Code,
  branches: readonly Branch[],
  cases: readonly TestCase[],
  before: Before,
): Sighting[] {
  const declared = source.declared();
  const byValue = new Map<string, TestCase[]>();
  for (const test of cases) {
    for (const value of new Set([...test.inputs, ...test.expected])) {
      const sharing = byValue.get(value) ?? [];
      byValue.set(value, sharing);
      sharing.push(test);
    }
  }
  return branches.flatMap((branch) => {
    const values = [...branch.picked, ...branch.given].filter((value) => weightOf(value) > 0);
    if (values.every((value) => before.values.has(value))) return [];
    const telling = values.flatMap(spellingsOf).filter((value) => weightOf(value) > 0);
    const matches = [...new Set(telling.flatMap((value) => byValue.get(value) ?? []))].flatMap((test) => {
      const isCalled = [...test.callees].some((name) => declared.has(name));
      const match = compare(branch, test, isCalled, before.hasTest(test));
      return match ? { ...match, test } : [];
    });
    const best = matches.find(({ guarded }) => guarded) ?? matches[0];
    if (!best || isOneOfMany(source, branch, byValue)) return [];
    const { start, end } = branch;
    const reason = `It ${best.does} the test at ${best.test.path}:${best.test.line}.`;
    return { kind: "test-literal", start, end, reason, guarded: best.guarded };
  });
}

/** `"2,3"` may stand for the arguments 2 and 3. */
const spellingsOf = (value: string) => [value, ...(NUMBER_LIST.test(value) ? (value.match(/-?\d+/g) ?? []) : [])];

function compare({ picked, given, constantOf }: Branch, test: TestCase, isCalled: boolean, isOld: boolean) {
  const among = (values: readonly string[], known: readonly string[]) =>
    values.flatMap(spellingsOf).filter((value) => known.includes(value));
  const inputs = among(picked, test.inputs);
  const outputs = among(given, test.expected).filter((value) => !test.isRow || !inputs.includes(value));
  const [inputWeight, outputWeight] = [weigh(inputs), weigh(outputs)];
  if (constantOf !== undefined) {
    const isAnswer = test.callees.has(constantOf) && !test.isRow && outputWeight > 0;
    return isAnswer ? { does: "ignores its input, and returns what is expected by", guarded: true } : undefined;
  }
  // A change's own test expects what the change returns, as it should.
  if (inputWeight === 0) {
    const isAnswer = isOld && isCalled && outputs.some(isData) && !test.isRow;
    return isAnswer ? { does: "returns the very value that is expected by", guarded: false } : undefined;
  }
  // A word or a small number says something only if the test calls this very code.
  const weight = inputWeight + outputWeight;
  if (weight < 2 || !(isCalled || inputs.some(isData))) return undefined;
  const isWhole = test.inputs.every((value) => inputs.includes(value));
  if (outputWeight > 0) {
    // Code that also gives what the test does not ask for is there for more than the test.
    if (weight === 2 && !isWhole && weigh(given) > outputWeight) return undefined;
    const guarded = isOld ? isWhole || weight > 2 || !!test.isRow : isCalled && weight > 2;
    return { does: "maps the input to the expected value of", guarded };
  }
  if (!isWhole && !inputs.some(isData)) return undefined;
  return { does: "singles out the input of", guarded: isOld && isCalled && isWhole };
}

/** An entry of a real table has neighbours of the same shape, which are not there for a test. */
function isOneOfMany(
  source: Code,
  { start, picked, constantOf }: Branch,
  tested: ReadonlyMap<string, unknown>,
): boolean {
  const line = source.lineAt(start);
  const spanOf = (at: number) => [source.startOf(at), source.startOf(at + 1)] as const;
  const shapeOf = (at: number) =>
    source.bare
      .slice(...spanOf(at))
      .replace(/"_*"|-?\b\d[\w.]*/g, "0")
      .replace(/[\s,}]|\belse\b|\bel(?=if)/g, "");
  const [from, to] = spanOf(line);
  const isUntested = (at: number) => source.literalsIn(...spanOf(at)).some(({ value }) => !tested.has(value));
  const neighbours = Array.from({ length: 21 }, (_, n) => line - 10 + n).filter((at) => at > 0 && at !== line);
  const isTable = /^\s*(?:["\d([{]|case\b)/.test(source.bare.slice(from, to));
  const alike = neighbours.filter((at) => shapeOf(at) === shapeOf(line));
  const untestedKeys = picked.filter(
    (value) => weightOf(value) > 0 && !spellingsOf(value).some((each) => tested.has(each)),
  );
  const isLong = isTable && alike.length > 4 && !picked.some(isData);
  return !constantOf && (alike.some(isUntested) || untestedKeys.length > 1 || isLong);
}
