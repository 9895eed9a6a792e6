// Unified diffs: from git, from `diff -u`, and from models, which get the numbers wrong.
import { differInFirstFolder, gitNames, nameIn, sideName, withoutFirstFolder } from "./diff-names.ts";
import {
  asAdditions,
  type HunkHeader,
  isChange,
  isNoNewlineMark,
  readHeader,
  readLines,
  readPath,
} from "./parse-hunk.ts";
import { type FilePatch, type Hunk, malformed, quoted } from "./patch.ts";

type Lines = readonly string[];

/** What stands above a file's hunks. */
interface Heading {
  /** The `diff …` line. */
  command?: string;
  /** Git's further lines, such as `rename from`, by their first words. */
  fields: Map<string, string>;
  sides?: { old?: string; new?: string };
}

const GIT = "diff --git ";
const GIT_FIELD =
  /^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index|Binary files|GIT binary) /;
const BINARY = "a binary file cannot be patched. Copy it, or use `git apply`.";
const NO_HEADER = 'start each hunk with a line that starts with "@@".';

const namesSides = (lines: Lines, at: number) => !!lines[at]?.startsWith("--- ") && !!lines[at + 1]?.startsWith("+++ ");
const isCommand = (line = "") => line.startsWith("diff -");
export const opensDiff = (lines: Lines, at: number) => !!lines[at]?.startsWith(GIT) || namesSides(lines, at);

/** Text around the files, such as a commit message or a code fence, is left out. */
export function parseUnified(lines: Lines): FilePatch[] {
  const files: FilePatch[] = [];
  for (let at = 0; at < lines.length; ) {
    if (!opensDiff(lines, at)) {
      const line = lines[at] ?? "";
      if (line.startsWith("@@")) throw malformed('this hunk has no "--- a/path" and "+++ b/path" above it.', at);
      if (line.startsWith("Binary files ")) throw malformed(BINARY, at);
      // It would be skipped as prose, and its changes lost.
      if (files.length > 0 && /^```(diff|patch)/.test(lines[at - 1] ?? "") && /^[-+ ]/.test(line))
        throw malformed(NO_HEADER, at);
      at++;
      continue;
    }
    const first = at;
    const heading: Heading = { fields: new Map() };
    if (lines[at]?.startsWith(GIT)) {
      heading.command = lines[at++];
      for (let field = GIT_FIELD.exec(lines[at] ?? ""); field; field = GIT_FIELD.exec(lines[++at] ?? "")) {
        heading.fields.set(field[0].trimEnd(), field.input.slice(field[0].length));
      }
    } else if (isCommand(lines[at - 1])) heading.command = lines[at - 1];
    if (namesSides(lines, at)) {
      heading.sides = { old: sideName(lines[at] ?? ""), new: sideName(lines[at + 1] ?? "") };
      at += 2;
    }
    while (lines[at] === "") at++;
    if (heading.sides && /^[-+ ]/.test(lines[at] ?? "") && !opensDiff(lines, at)) {
      throw malformed(NO_HEADER, at);
    }
    const hunks: Hunk[] = [];
    while (lines[at]?.startsWith("@@")) {
      if (/^@@@+ -\d\S* -\d/.test(lines[at] ?? ""))
        throw malformed("this is the combined diff of a merge. Give a diff against one parent.", at);
      const header = readHeader(lines[at] ?? "");
      const { end, next } = extentOf(lines, at + 1, header, heading);
      const body = readLines(lines.slice(at + 1, end));
      if (body.length > 0) hunks.push({ anchors: header.anchors, start: header.start, lines: body });
      at = next;
    }
    files.push(fileOf(heading, hunks, first));
  }
  return files;
}

/** Where a hunk's lines end, and where the next header is. A change is never dropped because the counts are too low. */
function extentOf(
  lines: Lines,
  first: number,
  { counts }: HunkHeader,
  heading: Heading,
): { end: number; next: number } {
  const left = { old: counts?.old ?? -1, new: counts?.new ?? -1 };
  let counted: number | undefined;
  let at = first;
  for (; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (isNoNewlineMark(line)) continue;
    const isComplete = left.old === 0 && left.new === 0;
    if (isComplete) counted = at;
    // `git format-patch` signs off with two dashes and its version.
    if (isComplete && line === "-- " && /^\d/.test(lines[at + 1] ?? "")) return { end: at, next: at };
    if (line.startsWith("@@") || isCommand(line) || line.startsWith("Binary files ")) break;
    if (line.startsWith("```") && (isComplete || !/^[-+ ]/.test(lines[at + 1] ?? ""))) break;
    if (namesSides(lines, at) && (isComplete || lines[at + 2]?.startsWith("@@"))) {
      // The hunk may instead end by changing "-- a" to "++ b". Only a program's counts are believed on that.
      if (!(heading.command && left.old === 1 && left.new === 1)) break;
    }
    if (!line.startsWith("+")) left.old--;
    if (!line.startsWith("-")) left.new--;
  }
  const rest = counted === undefined ? [] : lines.slice(counted, at);
  const isProse = rest.length > 0 && !rest[0]?.startsWith(" ") && !rest.some(isChange);
  const end = isProse ? (counted ?? at) : at;
  // A model may give each hunk a fence of its own.
  while (lines[at]?.startsWith("```") || lines[at] === "") at++;
  if (isChange(lines[at] ?? "") && !opensDiff(lines, at) && lines[at] !== "-- " && counted === undefined) {
    throw malformed(`this change is outside any hunk: ${quoted(lines[at] ?? "")}`, at);
  }
  return { end, next: at };
}

function fileOf(heading: Heading, hunks: Hunk[], index: number): FilePatch {
  const { fields, sides } = heading;
  const isDeleted = fields.has("deleted file mode") || (!!sides && sides.new === undefined);
  const modes = ["old mode", "new mode", "new file mode", "deleted file mode"].map((name) => fields.get(name));
  if ([...modes, fields.get("index")?.split(" ")[1]].some((mode) => /^1[26]0000/.test(mode ?? ""))) {
    throw malformed("a symbolic link or a submodule cannot be patched. Use `ln` or `git apply`.", index);
  }
  if (!isDeleted && (fields.has("Binary files") || fields.has("GIT binary"))) throw malformed(BINARY, index);
  const mode = fields.get("new mode") ?? fields.get("new file mode");
  const executable = mode === undefined ? undefined : (Number.parseInt(mode, 8) & 0o100) !== 0;

  for (const [kind, verb] of [
    ["move", "rename"],
    ["copy", "copy"],
  ] as const) {
    const [from, to] = [fields.get(`${verb} from`), fields.get(`${verb} to`)];
    if (from === undefined && to === undefined) continue;
    return {
      kind,
      from: readPath(nameIn(from ?? ""), index),
      path: readPath(nameIn(to ?? ""), index),
      hunks,
      executable,
    };
  }
  const [old, next] = namesOf(heading).map((name) => name && readPath(name, index));
  const path = next ?? old;
  if (!path) throw malformed("give the file's path.", index);
  if (isDeleted) return { kind: "delete", path, hunks };
  if (!old || fields.has("new file mode")) return { kind: "add", path, hunks: asAdditions(hunks, index), executable };
  // `diff -u x.orig x` and `diff -u x x.new` are both about x.
  const sole = old === path || isCopyOf(old, path) ? path : isCopyOf(path, old) ? old : undefined;
  if (sole === undefined) return { kind: "move", from: old, path, hunks, executable };
  if (mode === undefined && !hunks.some((hunk) => hunk.lines.some(({ op }) => op !== " "))) {
    throw malformed(`the diff of ${sole} has no line that starts with + or -.`, index);
  }
  return { kind: "update", path: sole, hunks, executable };
}

const isCopyOf = (name: string, original: string) =>
  name.startsWith(original) && /^(~|\.(orig|old|bak|new))$/.test(name.slice(original.length));

/** The old name and the new, without `a/` and `b/` or whatever stands for them. */
function namesOf({ command, sides }: Heading): (string | undefined)[] {
  const inCommand = command?.startsWith(GIT) ? gitNames(command.slice(GIT.length)) : undefined;
  const [old, next] = sides ? [sides.old, sides.new] : (inCommand ?? []);
  if (inCommand && inCommand[0] === inCommand[1]) return [old, next];
  const [left, right] = inCommand ?? command?.split(" ").slice(-2) ?? [];
  const isLettered = (old ?? "a/").startsWith("a/") && (next ?? "b/").startsWith("b/");
  const hasFolders = isLettered || (!!left && !!right && differInFirstFolder(left, right));
  return [old, next].map((name) => (name && hasFolders ? withoutFirstFolder(name) : name));
}
