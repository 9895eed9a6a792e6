// A file's content and its hunks give its new content. No I/O.
import { locate, type Place, type Progress } from "./locate.ts";
import { BOM, type Hunk, type HunkLine, MAX_BYTES, MAX_LINES, misfit } from "./patch.ts";
import { type Matched, reindenter } from "./reindent.ts";
import { type Effort, isBlank, Search } from "./search.ts";

type Line = Pick<HunkLine, "text" | "ending">;

/** A hunk laid over the file: each of its lines at the index of the line that it matches or goes before. */
type Layout = { line: HunkLine; at: number }[];

/** Every hunk is matched against the file as it was. Lines that no hunk changes keep their bytes. */
export function applyHunks(
  path: string,
  content: string,
  hunks: readonly Hunk[],
  effort: Effort = { steps: 0 },
): string {
  if (hunks.length === 0) return content;
  if (/^(\xFF\xFE|\xFE\xFF)/.test(content)) throw misfit(path, "it is in UTF-16. Convert it with `iconv` first.");
  const says = (test: (line: HunkLine) => boolean) => hunks.some((hunk) => hunk.lines.some(test));
  // A byte order mark stays in front, unless the patch itself deals with it.
  const bom = content.startsWith(BOM) && !says(({ op, text }) => op !== "+" && text.startsWith(BOM)) ? BOM : "";
  const file = splitLines(path, content.slice(bom.length));
  const search = new Search(
    path,
    file.map(({ text }) => text),
    effort,
  );
  const statesEndings = says(({ ending }) => ending === "\r\n");
  const usual = file[0]?.ending || "\n";

  const removed = new Set<number>();
  const inserted = new Map<number, Line[]>();
  let endsOpen = file.at(-1)?.ending === "";
  let progress: Progress = { after: 0, drift: 0 };
  let size = content.length;
  for (const [index, hunk] of hunks.entries()) {
    const name = `hunk ${index + 1} of ${hunks.length}`;
    const place = locate(search, hunk, name, progress);
    const layout = layOut(hunk, place, search);
    const old = layout.filter(({ line }) => line.op !== "+");
    if (old.some(({ line, at }) => line.op === "-" && removed.has(at))) {
      throw misfit(path, `${name} changes lines that an earlier hunk has changed. Make one hunk of them.`);
    }
    const reindent = reindenter(old.map(({ line, at }): Matched => [line, file[at]?.text ?? ""]));
    const ended = old.filter(({ line, at }) => line.ending && file[at]?.ending);
    const agrees = ended.every(({ line, at }) => line.ending === file[at]?.ending);
    const trustsEndings = agrees && (ended.length > 0 || statesEndings);

    let after = place.start;
    for (const { line, at } of layout) {
      if (line.op === " ") continue;
      after = line.op === "-" ? at + 1 : at;
      if (line.op === "-") removed.add(at);
      else {
        const nearby = file[at - 1]?.ending || file[at]?.ending || usual;
        const added = { text: reindent(line.text), ending: trustsEndings ? line.ending : nearby };
        size += added.text.length;
        if (size > 2 * MAX_BYTES) throw misfit(path, "the result would be too large. Split the patch.");
        inserted.get(at)?.push(added) ?? inserted.set(at, [added]);
      }
    }
    if (layout.some(({ line, at }) => at + (line.op === "+" ? 0 : 1) === file.length)) {
      const isOpen = (side: string) => hunk.lines.some(({ op, ending }) => op === side && ending === "");
      if (isOpen("+") || isOpen("-")) endsOpen = isOpen("+");
    }
    progress = { after, drift: old[0] && hunk.start !== undefined ? old[0].at - hunk.start : progress.drift };
  }

  const result: Line[] = [];
  for (let at = 0; at <= file.length; at++) {
    for (const line of inserted.get(at) ?? []) result.push(line);
    const kept = removed.has(at) ? undefined : file[at];
    if (kept) result.push(kept);
  }
  const last = result.length - 1;
  const body = result
    .map(({ text, ending }, at) => (at === last && endsOpen ? text : text + (ending || usual)))
    .join("");
  return body.startsWith(BOM) ? body : bom + body;
}

function splitLines(path: string, content: string): Line[] {
  const pieces = content.split("\n", MAX_LINES + 2);
  if (pieces.length > MAX_LINES + 1) throw misfit(path, `it has over ${MAX_LINES} lines. Change it with another tool.`);
  const rest = pieces.pop();
  const lines = pieces.map(
    (text): Line => (text.endsWith("\r") ? { text: text.slice(0, -1), ending: "\r\n" } : { text, ending: "\n" }),
  );
  if (rest) lines.push({ text: rest, ending: "" });
  return lines;
}

function layOut(hunk: Hunk, { start, skipsBlanks }: Place, search: Search): Layout {
  const { lines } = search;
  let at = start;
  if (!skipsBlanks) return hunk.lines.map((line) => ({ line, at: line.op === "+" ? at : at++ }));

  // A blank line that only the hunk has is passed over. One that only the file has stays, unless its neighbours go.
  for (const { op, text } of hunk.lines) {
    if (op === "+") continue;
    if (!isBlank(text) || !isBlank(lines[at - 1])) break;
    at--;
  }
  const layout: Layout = [];
  for (const line of hunk.lines) {
    if (line.op === "+") layout.push({ line, at });
    else if (isBlank(line.text)) {
      if (isBlank(lines[at])) layout.push({ line, at: at++ });
    } else {
      const goes = line.op === "-" && layout.at(-1)?.line.op === "-";
      for (; isBlank(lines[at]); at++) {
        search.spend(20);
        if (goes) layout.push({ line: { ...line, text: "" }, at });
      }
      layout.push({ line, at: at++ });
    }
  }
  return layout;
}
