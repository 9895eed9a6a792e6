// The `*** Begin Patch` format, which OpenAI's models write.
import { asAdditions, readHeader, readLines, readPath } from "./parse-hunk.ts";
import { opensDiff } from "./parse-unified.ts";
import { type FilePatch, type Hunk, MIXED, malformed, quoted } from "./patch.ts";

const BEGIN = "*** Begin Patch";
const END = "*** End Patch";
export const SECTION = /^\*\*\* (Add|Update|Delete) File:/;
const MOVE = "*** Move to:";

export const opensEnvelope = (line: string) => line.trim().startsWith(BEGIN) || SECTION.test(line);

/** `first` is the line that opens it. What comes before and after, such as a here-document's marks, is left out. */
export function parseEnvelope(given: readonly string[], first: number): FilePatch[] {
  const opening = given[first] ?? "";
  const margin = opening.slice(0, opening.indexOf("*"));
  const lines = given.map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line));
  const closing = lines.findLastIndex((line) => line.trim().startsWith(END));
  // Output that was cut off at a token limit must not be taken for the whole change.
  const isOpen = lines.some(
    (line, at) => at > closing && (line.startsWith(BEGIN) || (closing >= 0 && SECTION.test(line))),
  );
  if (isOpen) throw malformed(`The patch has no closing "${END}", so it may have been cut off. Send all of it.`);
  const end = closing < 0 ? lines.length : closing;
  const stray = lines.findIndex((_, at) => at > end && opensDiff(lines, at));
  if (stray >= 0) throw malformed(MIXED, stray);

  const isBoundary = (line = "") => SECTION.test(line) || line.startsWith(BEGIN) || line.startsWith(END);
  const files: FilePatch[] = [];
  for (let at = first; at < end; ) {
    const line = lines[at]?.trim() ?? "";
    const [marker, verb] = SECTION.exec(line) ?? [];
    if (!marker) {
      const expected = `expected "*** Add File: path", "*** Update File: path" or "*** Delete File: path"`;
      if (line !== "" && !isBoundary(line)) throw malformed(`${expected}, and found: ${quoted(line)}`, at);
      at++;
      continue;
    }
    let next = at + 1;
    while (next < end && !isBoundary(lines[next])) next++;
    const path = pathAfter(marker, lines, at);
    const body = lines.slice(at + 1, next);
    if (verb === "Add") files.push({ kind: "add", path, hunks: asAdditions(readHunks(body), at) });
    else if (verb === "Delete") files.push({ kind: "delete", path, hunks: readHunks(body) });
    else files.push(readUpdate(path, lines, at, next));
    at = next;
  }
  return files;
}

function pathAfter(marker: string, lines: readonly string[], at: number): string {
  const line = lines[at] ?? "";
  const rest = line.slice(line.indexOf(marker) + marker.length);
  // It is trimmed as text: as bytes, the end of "à" would pass for a space.
  return readPath(rest.trim() === "" ? "" : rest, at).trim();
}

function readUpdate(path: string, lines: readonly string[], header: number, end: number): FilePatch {
  let at = header + 1;
  while (at < end && lines[at] === "") at++;
  const to = at < end && lines[at]?.trim().startsWith(MOVE) ? pathAfter(MOVE, lines, at++) : undefined;
  // Models mix the formats.
  if (/^--- (a\/|\/dev\/null)/.test(lines[at] ?? "") && lines[at + 1]?.startsWith("+++ ")) at += 2;
  const hunks = readHunks(lines.slice(at, end));
  if (to !== undefined) return { kind: "move", from: path, path: to, hunks };
  if (!hunks.some((hunk) => hunk.lines.some(({ op }) => op !== " "))) {
    throw malformed(`the update of ${path} has no line that starts with + or -.`, header);
  }
  return { kind: "update", path, hunks };
}

function readHunks(body: readonly string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let header: Omit<Hunk, "lines"> = { anchors: [] };
  let raw: string[] = [];
  const close = (atEnd?: boolean) => {
    const lines = readLines(raw);
    raw = [];
    // Headers in a row narrow the search, and blank lines between them say nothing.
    if (lines.length === 0) return;
    hunks.push({ ...header, lines, atEnd });
    header = { anchors: [] };
  };
  for (const line of body) {
    if (line.startsWith("@@")) {
      close();
      const { anchors, start } = readHeader(line);
      header.anchors.push(...anchors);
      header.start = start;
    } else if (line.trimEnd() === "*** End of File") close(true);
    else if (line !== "" || raw.length > 0) raw.push(line);
  }
  close();
  return hunks;
}
