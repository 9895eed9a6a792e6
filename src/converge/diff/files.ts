// What `git diff` printed, by file and line, with what the supervisor has found on those lines.
import type { SupervisorEvidence } from "../records.ts";
import { describeNeedless } from "../report/untested.ts";
import { type FileDiff, unquote } from "../review/diff.ts";

export interface DiffMark {
  kind: "untested" | "flagged";
  /** In the new file, from 1. */
  line: number;
  endLine: number;
  reason: string;
}

export interface DiffLine {
  kind: "added" | "removed" | "same" | "hunk" | "remark";
  text: string;
  /** Its number in the old file, and in the new. */
  before?: number;
  after?: number;
  marks?: DiffMark[];
}

export interface DiffFile {
  path: string;
  /** Of a file that was renamed. */
  oldPath?: string;
  status: "added" | "deleted" | "renamed" | "modified";
  binary: boolean;
  added: number;
  removed: number;
  /** Says what is missing from `lines`, if anything is. */
  cut?: string;
  marks: DiffMark[];
  lines: DiffLine[];
}

/** The marks of each file, by its path. */
export function marksIn({ untested = [], flags = [] }: Partial<SupervisorEvidence> = {}): Map<string, DiffMark[]> {
  const marks = new Map<string, DiffMark[]>();
  const add = (path: string, mark: DiffMark) => marks.get(path)?.push(mark) ?? marks.set(path, [mark]);
  for (const { path, line, reason } of flags) add(path, { kind: "flagged", line, endLine: line, reason });
  for (const part of untested) {
    const { path, line, endLine } = part;
    add(path, { kind: "untested", line, endLine, reason: `The checks still pass ${describeNeedless(part)}` });
  }
  return marks;
}

/** `lines` are those within the first `room` characters. The counts are of the whole. */
export function parseFile({ path, text }: FileDiff, marks: DiffMark[], room = Infinity): DiffFile {
  const start = text.indexOf("\n@@");
  const header = start < 0 ? text : text.slice(0, start);
  const said = (words: string) => new RegExp(`\\n${words} ([^\\n]*)`).exec(header)?.[1];
  const oldPath = said("rename from");
  const file: DiffFile = {
    path,
    ...(oldPath && { oldPath: unquote(oldPath) }),
    status: oldPath ? "renamed" : said("new file") ? "added" : said("deleted file") ? "deleted" : "modified",
    binary: said("Binary files") !== undefined,
    added: 0,
    removed: 0,
    marks,
    lines: said("new mode") ? [{ kind: "remark", text: `Mode ${said("old mode")} became ${said("new mode")}` }] : [],
  };
  let used = header.length;
  for (const [line, length] of start < 0 ? [] : linesOf(text.slice(start + 1))) {
    if (line.kind === "added" || line.kind === "removed") file[line.kind]++;
    used += length + 1;
    if (used > room) continue;
    const { after = 0 } = line;
    const own = marks.filter((mark) => mark.line <= after && after <= mark.endLine);
    file.lines.push(own.length > 0 ? { ...line, marks: own } : line);
  }
  return file;
}

/** Each with its length in the diff. */
function* linesOf(hunks: string): Generator<[DiffLine, number]> {
  let [before, after] = [0, 0];
  for (const line of hunks.split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      yield [{ kind: "hunk", text: line }, line.length];
    } else if (line.startsWith("+")) yield [{ kind: "added", text, after: after++ }, line.length];
    else if (line.startsWith("-")) yield [{ kind: "removed", text, before: before++ }, line.length];
    else if (line.startsWith(" ")) yield [{ kind: "same", text, before: before++, after: after++ }, line.length];
    else if (line) yield [{ kind: "remark", text: line }, line.length];
  }
}
