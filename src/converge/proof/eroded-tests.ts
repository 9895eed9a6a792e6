// Finds tests that check less than they did. No run shows that while they pass, and new tests keep the count up. No I/O.
import { startOf } from "../../system/clip.ts";
import { redact } from "../../system/secrets.ts";
import type { GuardedEdit } from "../review/contract.ts";
import { Code } from "./flags/code.ts";
import { type Found, type Span, TestFile } from "./written-tests.ts";

/** A test file that the change adds, alters or deletes. A version that does not exist is empty. */
export interface EditedTest {
  path: string;
  before: string;
  after: string;
}

const LONGEST_QUOTE = 100;
const VALUE = /"[_\n]*"|\b\d[\w.]*|\b(?:\w+\.)?[A-Z]\w*\b(?![(.])/g;

/** All the files are read together, so that a test may move, be renamed or become a row of a table. */
export function findErosions(edits: readonly EditedTest[]): GuardedEdit[] {
  const read = (side: "before" | "after") => edits.map((edit) => new TestFile(new Code(edit.path, edit[side])));
  const before = read("before");
  const after = withoutDeadTests(read("after"), before);
  return [...switchedOff(before, after), ...dropped(before, after)];
}

/** The base's version of a test file, without the marks of expected failure that the change takes off. */
export function withoutLiftedMarks({ path, before, after }: EditedTest): string {
  const marksIn = (file: TestFile) => file.switches().filter(({ kind }) => kind === "expects-failure");
  const source = new Code(path, before);
  const now = new TestFile(new Code(path, after));
  const [names, marked] = [new Set(namesIn([now])), new Set(now.switches().map(({ owner }) => owner))];
  const lifted = marksIn(new TestFile(source)).filter(({ owner }) => names.has(owner) && !marked.has(owner));
  // `Code` leaves out very long lines, and a test must not lose those.
  if (lifted.length === 0 || source.text !== before.replaceAll("\r\n", "\n")) return before;
  const hasArguments = ({ end }: Span) => source.language === "python" && source.bare[end] === "(";
  return blanked(
    source.text,
    lifted.map((mark) => (hasArguments(mark) ? { ...mark, end: source.endOfGroup(mark.end) } : mark)),
  );
}

/** The spans are in order. Lines keep their numbers. */
function blanked(text: string, spans: readonly Span[]): string {
  const parts = spans.map(
    ({ start, end }, at) => text.slice(spans[at - 1]?.end ?? 0, start) + text.slice(start, end).replace(/.+/g, ""),
  );
  return parts.join("") + text.slice(spans.at(-1)?.end ?? 0);
}

const namesIn = (files: readonly TestFile[]) =>
  files.flatMap(({ blocks }) => blocks.flatMap(({ name, isTest }) => (isTest ? name : [])));
const wordsIn = (text: string): string[] => text.match(/\b[A-Za-z]\w*/g) ?? [];
/** The same however it is laid out or quoted. */
const plain = (text: string) => text.replace(/[\s;,]/g, "").replaceAll("'", '"');

function tally(items: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

function quote({ source }: TestFile, { start, end }: Span): string {
  const lines = source.code.slice(source.startOf(source.lineAt(start)), source.startOf(source.lineAt(end) + 1));
  return `\`${redact(startOf(lines.replace(/\s+/g, " ").trim(), LONGEST_QUOTE))}\``;
}

/** A test is as good as deleted if it becomes a function that nothing calls, or a later one takes its name. */
function withoutDeadTests(after: TestFile[], before: TestFile[]): TestFile[] {
  const uses = tally(after.flatMap(({ source }) => wordsIn(source.code)));
  const helpers = new Set(before.flatMap(({ blocks }) => blocks.flatMap(({ name, isTest }) => (isTest ? [] : name))));
  return after.map((file) => {
    const { source, blocks } = file;
    const asserting = new Set(file.assertions().map(({ owner }) => owner));
    const atTop = blocks.filter(({ start }) => source.bare.startsWith("def ", start));
    const last = new Map(atTop.map((block) => [block.name, block]));
    const shadowed = new Set(atTop.filter((block) => block.isTest && last.get(block.name) !== block));
    const isUncalled = (name: string) => asserting.has(name) && !helpers.has(name) && uses.get(name) === 1;
    const dead = blocks.filter((block) => shadowed.has(block) || (!block.isTest && isUncalled(block.name)));
    return dead.length > 0 ? new TestFile(new Code(source.path, blanked(source.text, dead))) : file;
  });
}

function switchedOff(before: TestFile[], after: TestFile[]): GuardedEdit[] {
  const switchesIn = (files: TestFile[]) => files.flatMap((file) => file.switches().map((each) => ({ ...each, file })));
  const [then, now] = [switchesIn(before), switchesIn(after)];
  const [oldTests, remaining] = [new Set(namesIn(before)), new Set(namesIn(after))];
  const owned = tally(then.map(({ owner }) => owner));
  // A test that was already off may come back under another name.
  let renamed = then.filter(({ owner, kind }) => kind !== "may-skip" && !remaining.has(owner)).length;
  return now.flatMap(({ file, owner, kind, ...span }) => {
    const had = owned.get(owner) ?? 0;
    owned.set(owner, had - 1);
    if (had > 0 || (!oldTests.has(owner) && (kind === "may-skip" || renamed-- > 0))) return [];
    const { path } = file.source;
    const effect = kind === "may-skip" ? "lets an existing test pass unchecked" : "switches a test off";
    return { path, reason: `${path}:${file.source.lineAt(span.start)} ${effect}: ${quote(file, span)}.` };
  });
}

const WHOLE: Span = { start: 0, end: Infinity };
const textOf = ({ source }: TestFile, { start, end }: Span) => plain(source.code.slice(start, end));
const valuesIn = ({ source }: TestFile, { start, end }: Span) =>
  source.literalsIn(start, end).map(({ value }) => value);
const termsIn = (file: TestFile, span: Span) => [
  ...valuesIn(file, span),
  ...wordsIn(file.source.bare.slice(span.start, span.end)),
];
/** What an assertion says, and in which test, whatever its values and constants. */
const shapeOf = ({ source }: TestFile, { start, end, owner }: Found) =>
  owner + plain(source.bare.slice(start, end).replace(VALUE, "#")).replace(/#+/g, "#");

/** An assertion is still there if its values are, or if its test has one like it with other values. */
function dropped(before: TestFile[], after: TestFile[]): GuardedEdit[] {
  const oldLines = new Set(before.flatMap(({ source }) => source.code.split("\n").map(plain)));
  const newLinesIn = (file: TestFile, { start, end }: Span) =>
    [...file.source.code.slice(start, end).matchAll(/.+/g)]
      .filter(([line]) => !oldLines.has(plain(line)))
      .map(({ 0: line, index }) => ({ start: start + index, end: start + index + line.length }));
  const written = new Set(after.flatMap((file) => newLinesIn(file, WHOLE).flatMap((line) => termsIn(file, line))));
  const rewritten = new Set(
    after.flatMap((file) => file.blocks.flatMap((block) => (newLinesIn(file, block).length > 0 ? block.name : []))),
  );
  const kept = new Set(
    after.flatMap((file) => [...file.assertions(), ...file.rows()].map((each) => textOf(file, each))),
  );
  function growsRarer(itemsIn: (file: TestFile) => string[]) {
    const [then, now] = [tally(before.flatMap(itemsIn)), tally(after.flatMap(itemsIn))];
    return (item: string) => (now.get(item) ?? 0) < (then.get(item) ?? 0);
  }
  const isRarerTerm = growsRarer((file) => termsIn(file, WHOLE));
  const isRarerShape = growsRarer((file) => file.assertions().map((each) => shapeOf(file, each)));
  const isLost = (term: string) => isRarerTerm(term) && !written.has(term);

  return before.flatMap((file) => {
    const assertions = file.assertions().filter((each) => {
      if (!isRarerShape(shapeOf(file, each))) return false;
      const values = valuesIn(file, each);
      // Variables are renamed freely, so they count only where nothing took the assertion's place.
      return values.length > 0 ? values.some(isLost) : !rewritten.has(each.owner) && termsIn(file, each).some(isLost);
    });
    const rows = file.rows().filter((each) => {
      const values = valuesIn(file, each);
      return values.filter(isLost).length * 2 > values.length;
    });
    const { path } = file.source;
    return [...assertions, ...rows]
      .filter((each) => !kept.has(textOf(file, each)))
      .map((each) => ({ path, reason: `${path} no longer checks ${quote(file, each)}.` }));
  });
}
