// What the two formats share: a hunk's header and lines, and a file's name.
import { isUtf8 } from "node:buffer";
import { type Hunk, type HunkLine, malformed, quoted, textOf } from "./patch.ts";

export interface HunkHeader extends Pick<Hunk, "anchors" | "start"> {
  /** How many lines it claims for the old side and the new. Models miscount, so this only settles doubts. */
  counts?: { old: number; new: number };
}

const NUMBERED = /^@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))?/;

export function readHeader(line: string): HunkHeader {
  const [, first, old = "1", added = "1"] = NUMBERED.exec(line) ?? [];
  if (first !== undefined) {
    // A hunk with no old lines names the line that it follows.
    const start = Math.max(0, Number(first) - (Number(old) === 0 ? 0 : 1));
    return { anchors: [], start, counts: { old: Number(old), new: Number(added) } };
  }
  const words = line.trim().slice(2).replace(/@@$/, "").trim();
  const anchor = words.replace(/^(\.\.\.)? ?@@/, "").trim();
  return { anchors: anchor && anchor !== "..." ? [anchor] : [] };
}

export const isChange = (line: string) => line.startsWith("+") || line.startsWith("-");
export const isNoNewlineMark = (line: string) => line.startsWith("\\ ");

export function readLines(body: readonly string[]): HunkLine[] {
  const lines: HunkLine[] = [];
  // Blank lines at the end only set the hunk apart from what follows.
  for (const raw of body.slice(0, body.findLastIndex((line) => line !== "") + 1)) {
    const last = lines.at(-1);
    if (last && isNoNewlineMark(raw)) {
      if (last.ending === "\r\n") last.text += "\r";
      last.ending = "";
      continue;
    }
    const [line, ending] = raw.endsWith("\r") ? ([raw.slice(0, -1), "\r\n"] as const) : ([raw, "\n"] as const);
    const op = line[0];
    // Models and editors drop the space that starts a line of context.
    lines.push(
      op === "+" || op === "-" || op === " " ? { op, text: line.slice(1), ending } : { op: " ", text: line, ending },
    );
  }
  return lines;
}

/** The hunks of a new file. A blank line in one has lost its `+`, and any other line without one is a mistake. */
export function asAdditions(hunks: readonly Hunk[], index: number): Hunk[] {
  const all = hunks.flatMap((hunk) => hunk.lines);
  const stray = all.find(({ op, text }) => op === "-" || (op === " " && text !== ""));
  if (stray)
    throw malformed(`every line of a new file must start with +, and this does not: ${quoted(stray.text)}`, index);
  return [{ anchors: [], lines: all.map((line) => ({ ...line, op: "+" })) }];
}

export function readPath(bytes: string, index: number): string {
  if (bytes === "" || bytes.includes("\0") || !isUtf8(Buffer.from(bytes, "latin1"))) {
    throw malformed("give the file's path, in UTF-8.", index);
  }
  return textOf(bytes);
}
