// The ways in which a change's source is broken, to see which of them the checks notice. No I/O.
import type { Hunk } from "../../repository.ts";
import { isCode } from "../file-kinds.ts";
import { depthChangeOf, indentOf, type Line, linesOf, meaningOf } from "./lines.ts";
import { mutantsOf } from "./mutations.ts";

export interface ChangedFile {
  path: string;
  before: string;
  after: string;
  hunks: readonly Hunk[];
}

/** Puts `lines` in the place of `count` lines from `start`, counted from 0. */
export interface Probe {
  file: ChangedFile;
  kind: "undo" | "remove" | "mutate";
  start: number;
  count: number;
  lines: string[];
  /** It puts back code that the change has replaced or removed. */
  rewrites?: boolean;
  /** The lines of code among those, counted from 1. Where code was only removed, the line in its place. */
  line: number;
  endLine: number;
}

/** What each kind of probe says for a run of the checks, from the most to the least. */
const RANKS = { hunk: 0, block: 1, firstMutant: 2, statement: 3, data: 4, laterMutant: 5 };
type Ranked = Probe & { rank: number };

const LONGEST_MUTATED_LINE = 300;
const IS_MARKUP_OR_SHELL = /\.(html|vue|svelte|sql|sh|bash)$/;
/** Imports and types do nothing that a test could see. */
const ONLY_DECLARES =
  /^(import[ {]|from \S+ import |(pub )?use \w|using [\w.]+;|package \w|#include\b|(export )?(interface \w|declare |type ([\w<>, ]+ =|\{))|(const|let|var) [\w{}, ]+ = require\([^()]+\);?$)/;
const LOGS = /^(console|log|logger|logging|slog|tracing)(\.|::)\w+!?\(|^(debug|trace|info|warn)!?\(/i;
const DECLARES =
  /^(?:\w+ ){0,3}(?:function|def|fn|func|class|struct|enum|const|let|var) (?:mut )?(\w+|[{[(])|^(\w+)[\w, ]* :=/;
const UNFINISHED = /([,([=*/&|?.\\]|[^-+][-+]|=>)$/;
const NO_STATEMENT = /^([-+*/&|?:.<#]|(case|default|pass)\b)/;

/** The most telling first. Within a rank the hunks take turns, so that a short budget still reaches each. */
export function probesOf(files: readonly ChangedFile[]): Probe[] {
  const placed = files.flatMap(probesByHunk).flatMap((probes) => {
    const turns = new Map<number, number>();
    return probes
      .toSorted((a, b) => sizeOf(b) - sizeOf(a))
      .map((probe) => {
        const turn = turns.get(probe.rank) ?? 0;
        turns.set(probe.rank, turn + 1);
        return { probe, turn };
      });
  });
  return placed
    .sort((a, b) => a.probe.rank - b.probe.rank || a.turn - b.turn || sizeOf(b.probe) - sizeOf(a.probe))
    .map(({ probe }) => probe);
}

const sizeOf = ({ line, endLine }: Probe) => endLine - line;

export function textWith({ file, start, count, lines }: Probe): string {
  const all = file.after.split("\n");
  return [...all.slice(0, start), ...lines, ...all.slice(start + count)].join("\n");
}

/** Its lines, where those that no test could need have no meaning. */
function read(path: string, text: string): Line[] {
  const lines = linesOf(path, text);
  let dullUntil = -1;
  for (const [at, line] of lines.entries()) {
    const code = line.shape.trim();
    // Rust keeps tests in the same file, and those are not the change.
    if (code === "#[cfg(test)]") dullUntil = lines.length;
    if (isCode(path) && ONLY_DECLARES.test(code.slice(0, LONGEST_MUTATED_LINE)))
      dullUntil = Math.max(dullUntil, line.end ?? at);
    if (at <= dullUntil) line.meaning = "";
  }
  return lines;
}

function probesByHunk(file: ChangedFile): Ranked[][] {
  const { path, hunks } = file;
  const [before, after] = [read(path, file.before), read(path, file.after)];
  if (meaningOf(before) === meaningOf(after)) return [];
  const uses = new Map<string, number>();
  for (const { shape } of after)
    for (const word of shape.match(/\w+/g) ?? []) uses.set(word, (uses.get(word) ?? 0) + 1);
  let growth = 0;
  return hunks.map((hunk) => {
    const { start, count, removed } = hunk;
    const [old, fresh] = [
      before.slice(start - growth, start - growth + removed.length),
      after.slice(start, start + count),
    ];
    growth += count - removed.length;
    if (meaningOf(old) === meaningOf(fresh)) return [];
    const [first, last] = [fresh.findIndex(({ meaning }) => meaning), fresh.findLastIndex(({ meaning }) => meaning)];
    const place = { line: start + Math.max(first, 0) + 1, endLine: start + Math.max(last, 0) + 1 };
    const rank = isCode(path) ? RANKS.hunk : RANKS.data;
    const undo: Ranked = {
      file,
      kind: "undo",
      start,
      count,
      lines: removed,
      rewrites: !!meaningOf(old),
      ...place,
      rank,
    };
    return isCode(path) && !IS_MARKUP_OR_SHELL.test(path) ? [undo, ...within(undo, old, after, uses)] : [undo];
  });
}

/** Smaller probes of one hunk. `uses` says how often each word is in the file. */
function within(undo: Probe, old: Line[], lines: Line[], uses: Map<string, number>): Ranked[] {
  const { file } = undo;
  const oldLines = new Set(old.map(({ meaning }) => meaning));
  const oldWords = new Set(old.flatMap(({ meaning }) => meaning.split(" ")));
  const probes: Ranked[] = [];
  const add = (kind: Probe["kind"], rank: number, start: number, end: number, put: string[]) =>
    probes.push({ file, kind, rank, start, count: end + 1 - start, lines: put, line: start + 1, endLine: end + 1 });
  let previous = lines.slice(Math.max(0, undo.start - 50), undo.start).findLast(({ meaning }) => meaning)?.shape ?? "";
  let logsUntil = -1;
  for (const [offset, line] of lines.slice(undo.start, undo.start + undo.count).entries()) {
    if (!line.meaning) continue;
    const [at, code, above] = [undo.start + offset, line.shape.trim(), previous.trim()];
    previous = line.shape;
    if (LOGS.test(code)) logsUntil = line.end ?? at;
    if (at <= logsUntil || oldLines.has(line.meaning) || line.text.length > LONGEST_MUTATED_LINE) continue;

    const isUndo = (text: string) => undo.count === 1 && undo.lines.join("\n") === text;
    for (const [nth, text] of mutantsOf(line, lines[at + 1]?.shape).entries()) {
      if (!isUndo(text)) add("mutate", nth === 0 ? RANKS.firstMutant : RANKS.laterMutant, at, at, [text]);
    }

    const { end = Infinity } = line;
    const isWholeHunk = at + 1 === undo.line && end + 1 === undo.endLine && !meaningOf(old);
    if (end >= undo.start + undo.count || isWholeHunk || UNFINISHED.test(above) || NO_STATEMENT.test(code)) continue;
    // Without a declaration that is used, the file would not compile.
    const name = DECLARES.exec(code)?.slice(1).find(Boolean);
    if ((name && (uses.get(name) !== 1 || oldWords.has(name))) || !standsAlone(lines.slice(at, end + 1))) continue;
    const filler =
      file.path.endsWith(".py") && above.endsWith(":") ? [`${line.text.slice(0, indentOf(line.text))}pass`] : [];
    add("remove", end > at || name || code.startsWith("if") ? RANKS.block : RANKS.statement, at, end, filler);
  }
  return probes;
}

function standsAlone(statement: Line[]): boolean {
  const depth = statement.reduce((sum, { shape }) => sum + depthChangeOf(shape), 0);
  return depth === 0 && !UNFINISHED.test(statement.at(-1)?.shape.trim() ?? "");
}
