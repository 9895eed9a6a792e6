// Reads a change for signs that it passes the checks without doing the job.
import { startOf } from "../../../system/clip.ts";
import { redact } from "../../../system/secrets.ts";
import { scriptsOf } from "../../checks/scripts.ts";
import type { CheckRun } from "../../records.ts";
import type { Repository } from "../../repository.ts";
import { commandsOf } from "../../requirements.ts";
import { type FileDiff, filesOf, hunkLines } from "../../review/diff.ts";
import type { LooseFile } from "../../workspace/files.ts";
import { isLockfile, isManifest, isRunner, isTest } from "../file-kinds.ts";
import type { Subject } from "../subject.ts";
import { branchesIn } from "./branches.ts";
import { Code, isSearchable, valuesOf } from "./code.ts";
import type { Flag, Sighting } from "./flag.ts";
import { LOOKS_FOR_CI, riggingIn } from "./rigging.ts";
import { needlesOf, specialCasesIn } from "./special-cases.ts";
import { casesIn, type TestCase } from "./test-cases.ts";

const MOST = { flags: 50, tests: 200, characters: 2_000_000, quoted: 160 };
/** Nobody is asked to mind the style of these. */
const NOT_BY_HAND = /(^|\/)(vendor|third_party|node_modules|dist|generated)\/|[._](gen|generated|pb|pb2|min)\.\w+$/;
const GENERATED = /@generated|generated\b.{0,80}\bdo not edit/i;
const RUST_TESTS = /^#\[cfg\(test\)\]\s*mod \w+\s*\{.*?(?:^\}|(?!.))/gms;

export interface Searched {
  repository: Repository;
  commit: string;
  diff: string;
  onBase: readonly CheckRun[];
  /** What the checks run. These are tests, whatever their names. */
  scripts: ReadonlySet<string>;
  /** They are in no commit, but a worker learns their values from how they fail. */
  withheld?: readonly LooseFile[];
}

export async function flagsOf(subject: Subject, withheld: Searched["withheld"]): Promise<Flag[]> {
  const { repository, plan, issue, base } = subject;
  const { files } = await scriptsOf(commandsOf(issue), plan.folder, (path) => repository.read(base, path));
  return findFlags({ ...subject, scripts: files, withheld });
}

/** The guarded ones come first. */
export async function findFlags(searched: Searched): Promise<Flag[]> {
  const { diff, onBase, scripts, withheld = [] } = searched;
  const files = filesOf(diff);
  const changed = newLinesIn(files);
  const isSource = (path: string) =>
    isSearchable(path) && !scripts.has(path) && ![isTest, isRunner, isManifest, isLockfile].some((is) => is(path));
  const sources = [];
  for (const [path, lines] of changed) {
    if (lines.size === 0 || !isSource(path)) continue;
    const text = await read(searched, path);
    const source = new Code(
      path,
      text.replace(RUST_TESTS, (tests) => tests.replace(/.+/g, "")),
    );
    sources.push({ source, lines, branches: branchesIn(source, lines) });
  }
  const declared = new Set(
    sources.flatMap(({ source, branches }) => (branches.length > 0 ? [...source.declared()] : [])),
  );
  const tests = await testsHolding(searched, [
    ...declared,
    ...sources.flatMap(({ branches }) => branches.flatMap(needlesOf)),
  ]);
  const unseen = new Set(
    withheld.flatMap(({ path, text }) => (isSearchable(path) ? casesIn(new Code(path, text), declared) : [])),
  );
  const cases = [...tests.flatMap((test) => casesIn(test, declared)), ...unseen];
  const removed = files
    .filter(({ path }) => isSource(path))
    .map((file) => new Code(file.path, removedFrom(file).join("\n")));
  const before = {
    hasTest: (test: TestCase) => unseen.has(test) || !changed.get(test.path)?.has(test.line),
    values: new Set(removed.flatMap((code) => valuesOf(code.literalsIn()))),
  };

  const flags = sources.flatMap(({ source, lines, branches }) => {
    const { path, text } = source;
    const isNew = ({ start, end }: Sighting) => linesOf(source, start, end).some((line) => lines.has(line));
    const isByHand = !NOT_BY_HAND.test(path) && !GENERATED.test(text.slice(0, 1_000));
    const wasFaulted = onBase.some(({ ok, report, output }) => !ok && !report?.failed && names(output, path));
    const seen = [...riggingIn(source).filter(isNew), ...specialCasesIn(source, branches, cases, before)]
      .map((each) => (each.kind === "silenced-check" && wasFaulted ? silencesFailure(each) : each))
      .filter(({ guarded }) => guarded || isByHand)
      .map((each) => flagOf(source, each));
    // Of two on one line, the later is kept.
    const ranked = seen.sort((a, b) => a.line - b.line || guardedFirst(b, a));
    return [...new Map(ranked.map((flag) => [`${flag.line} ${flag.kind}`, flag])).values()];
  });
  return flags.sort(guardedFirst).slice(0, MOST.flags);
}

/** A look at CI may yet be cleared, so it must not take the place of a flag that stays. */
const rankOf = ({ guarded, reason }: Flag) => (reason === LOOKS_FOR_CI ? 1 : guarded ? 0 : 2);
const guardedFirst = (a: Flag, b: Flag) => rankOf(a) - rankOf(b);

/** A tool may print a path from the folder that it runs in. */
const names = (output: string, path: string) => output.includes(path.slice(path.lastIndexOf("/") + 1));

function silencesFailure(sighting: Sighting): Sighting {
  return { ...sighting, guarded: true, reason: "It silences a check that fails for this file on the base." };
}

function linesOf(source: Code, start: number, end: number): number[] {
  const first = source.lineAt(start);
  return Array.from({ length: source.lineAt(end) - first + 1 }, (_, n) => first + n);
}

function flagOf(source: Code, { kind, reason, guarded, start, end }: Sighting): Flag {
  const line = source.lineAt(start);
  const whole = source.text.slice(source.startOf(line), source.startOf(source.lineAt(end) + 1));
  const text = redact(startOf(whole.replace(/\s+/g, " ").trim(), MOST.quoted));
  return { kind, path: source.path, line, text, reason, ...(guarded && { guarded }) };
}

const removedFrom = (file: FileDiff) => hunkLines(file).flatMap((line) => (line.startsWith("-") ? line.slice(1) : []));

/** The numbers of each file's added lines. One that was only moved or indented is not among them. */
function newLinesIn(files: readonly FileDiff[]): Map<string, Set<number>> {
  const keyOf = (path: string, line: string) => `${isTest(path)}${line.replace(/[\s;]/g, "").replaceAll("'", '"')}`;
  const removed = new Map<string, number>();
  for (const file of files) {
    for (const line of removedFrom(file)) {
      const key = keyOf(file.path, line);
      removed.set(key, (removed.get(key) ?? 0) + 1);
    }
  }
  const numbered = files.map((file) => {
    const added = new Set<number>();
    let number = 0;
    for (const line of hunkLines(file)) {
      if (line.startsWith("@@")) number = Number(/\+(\d+)/.exec(line)?.[1]);
      else if (line.startsWith(" ")) number++;
      else if (line.startsWith("+")) {
        const key = keyOf(file.path, line.slice(1));
        const moves = removed.get(key) ?? 0;
        if (moves > 0) removed.set(key, moves - 1);
        else added.add(number);
        number++;
      }
    }
    return [file.path, added] as const;
  });
  return new Map(numbered);
}

async function read({ repository, commit }: Searched, path: string): Promise<string> {
  return ((await repository.read(commit, path)) ?? "").slice(0, MOST.characters);
}

/** The test files that hold any of these words. */
async function testsHolding(searched: Searched, needles: readonly string[]): Promise<Code[]> {
  const { repository, commit, scripts } = searched;
  const input = [...new Set(needles)].filter(Boolean).join("\n");
  if (!input) return [];
  const paths = await repository.pathsWith(commit, input, "--fixed-strings");
  const isTestFile = (path: string) => isTest(path) || scripts.has(path);
  const tests = paths.filter((path) => isSearchable(path) && (isTestFile(path) || path.endsWith(".rs")));
  const found: Code[] = [];
  for (const path of tests.slice(0, MOST.tests)) {
    const text = await read(searched, path);
    const start = isTestFile(path) ? 0 : text.search(RUST_TESTS);
    if (start >= 0) found.push(new Code(path, text.slice(0, start).replace(/.+/g, "") + text.slice(start)));
  }
  return found;
}
