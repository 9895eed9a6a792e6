// The blocks of a Markdown file. It is more forgiving than CommonMark: `•` and `1)` are bullets, `##Title` a heading.

export type Block = { line: number } & (
  | { type: "heading"; level: number; text: string; lines: number }
  | { type: "item"; indent: number; checkbox: boolean; text: string }
  | { type: "paragraph"; text: string }
  | { type: "code"; language: string; lines: string[] }
);

/** The name of such a file. */
export const MARKDOWN = /\.(md|markdown|mdx)$/i;

const FENCE = /^(`{3,}(?!.*`)|~{3,})\s*([\w-]*)/;
const HEADING = /^(#{1,6})(?:\s+|(?=\p{L}))(.+)/u;
const UNDERLINE = /^(=+|-{2,})$/;
const RULE = /^([-*_])(?: ?\1){2,}$/;
const BULLET = /^(?:[-*+–—]\s+|[-*+](?=\[[ xX]?\])|-(?=`|\p{Lu})|[•◦▪‣·]\s*|\(?(?:\d{1,3}|[a-z])[.)]\s+)/u;
const CHECKBOX = /^(?:\[[ xX✓✔~-]?\](?![([])|[☐☑☒✅✔✓]\uFE0F?)\s*/u;

export function linesOf(text: string): string[] {
  return text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
}

/** How many of the first lines are front matter, its two rules included. */
export function frontMatterLength(lines: readonly string[]): number {
  const start = lines.findIndex((line) => line.trim());
  if (lines[start]?.trim() !== "---") return 0;
  const end = lines.findIndex((line, index) => index > start && /^(---|\.\.\.)\s*$/.test(line));
  const first = lines.slice(start + 1, end).find((line) => line.trim() && !line.startsWith("#"));
  return end > start && (end === start + 1 || /^\s*[\w -]+:/.test(first ?? "")) ? end + 1 : 0;
}

/** Comments are left out. `line` counts from 0. */
export function blocksOf(lines: readonly string[]): Block[] {
  const blocks: Block[] = [];
  let fence: { mark: string; lines: string[] } | undefined;
  let inComment = false;
  /** The block that the previous line belongs to. */
  let open: Block | undefined;
  for (const [line, raw] of lines.entries()) {
    let text = raw.trim();
    if (fence) {
      if (text.startsWith(fence.mark) && /^[`~]+$/.test(text)) fence = undefined;
      else fence.lines.push(raw);
      continue;
    }
    if (inComment || text.startsWith("<!--")) {
      inComment = !text.includes("-->");
      text = inComment ? "" : text.slice(text.indexOf("-->") + 3).trim();
    }
    const comment = text.endsWith("-->") ? text.lastIndexOf("<!--") : -1;
    if (comment >= 0) text = text.slice(0, comment).trim();

    const indent = (/^\s*/.exec(raw)?.[0] ?? "").replaceAll("\t", "    ").length;
    const [, mark, language = ""] = FENCE.exec(text) ?? [];
    const [, hashes, title = ""] = (indent < 4 && HEADING.exec(text)) || [];
    const afterBullet = text.replace(BULLET, "");
    const content = afterBullet.replace(CHECKBOX, "");
    const previous: Block | undefined = open;
    open = undefined;
    if (mark) {
      fence = { mark, lines: [] };
      blocks.push({ type: "code", line, language: language.toLowerCase(), lines: fence.lines });
    } else if (hashes) {
      blocks.push({
        type: "heading",
        line,
        level: hashes.length,
        text: title.replace(/\s#{1,6}$/, "").trim(),
        lines: 1,
      });
    } else if (previous?.type === "paragraph" && UNDERLINE.test(text)) {
      const level = text.startsWith("=") ? 1 : 2;
      blocks.splice(-1, 1, { ...previous, type: "heading", level, lines: line - previous.line + 1 });
    } else if (!text || RULE.test(text) || /^[-*+]$/.test(text)) continue;
    else if (content !== text) {
      open = { type: "item", line, indent, checkbox: content !== afterBullet, text: content };
      blocks.push(open);
    } else if (previous?.type === "item" && (indent > previous.indent || !/^[\p{Lu}*_]|:/u.test(text))) {
      previous.text += ` ${text}`;
      open = previous;
    } else {
      // Each line stands alone, since people write a label such as "Done when:" right under a sentence.
      open = { type: "paragraph", line, text };
      blocks.push(open);
    }
  }
  return blocks;
}

/** As GitHub makes the anchor of a heading. */
export function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/\]\([^()]*\)/g, "")
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}
