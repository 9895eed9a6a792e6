// A git diff, as files and as parts that each fit one request.

export interface FileDiff {
  path: string;
  /** From its `diff --git` line on. */
  text: string;
}

/** Every character of `diff` is in one of the files. A line of content starts with a sign, so it cannot pose as a header. */
export function filesOf(diff: string): FileDiff[] {
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .filter((text) => text.trim())
    .map((text) => ({ path: pathOf(text), text }));
}

function pathOf(text: string): string {
  const header = text.split("\n@@", 1)[0] ?? "";
  const moved = /\n(?:rename|copy) to ([^\n]+)/.exec(header)?.[1];
  if (moved) return unquote(moved);
  // Otherwise the first line names one path twice, which settles where a name with spaces ends.
  const both = /^diff --git ([^\n]+)/.exec(header)?.[1] ?? "";
  const [from = "", to = ""] = [both.slice(0, (both.length - 1) / 2), both.slice((both.length + 1) / 2)].map(unquote);
  return from === to ? to : to.slice(2);
}

/** Git writes an unusual name as a C string, with its bytes in octal. */
export function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const escapes: Record<string, string> = { n: "\n", t: "\t", r: "\r" };
  const bytes = Buffer.from(name.slice(1, -1))
    .toString("latin1")
    .replace(/\\(\d{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (escapes[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}

/** The lines of the hunks, each with its sign. */
export function hunkLines({ text }: FileDiff): string[] {
  const start = text.indexOf("\n@@");
  return start < 0 ? [] : text.slice(start + 1).split("\n");
}

/** What a piece of a diff costs in a prompt besides its text. */
const FRAME = 120;

/** Packs files into parts of at most `room` characters, in order. Nothing is left out. */
export function partsOf<File extends FileDiff>(files: readonly File[], room: number): File[][] {
  const parts: File[][] = [[]];
  let left = room;
  for (const file of files) {
    const frame = FRAME + file.path.length;
    for (const text of piecesOf(file.text, Math.max(room - frame, FRAME))) {
      if (text.length + frame > left && left < room) {
        parts.push([]);
        left = room;
      }
      parts.at(-1)?.push({ ...file, text });
      left -= text.length + frame;
    }
  }
  return parts;
}

/** Cuts between hunks if it can, else between lines, and else within one. */
function* piecesOf(text: string, room: number): Generator<string> {
  let start = 0;
  while (text.length - start > room) {
    const window = text.slice(start, start + room);
    const boundary = [window.lastIndexOf("\n@@"), window.lastIndexOf("\n")].find((index) => index >= room / 2);
    const length = boundary === undefined ? room - Number(/[\uD800-\uDBFF]$/.test(window)) : boundary + 1;
    yield window.slice(0, length);
    start += length;
  }
  yield text.slice(start);
}
