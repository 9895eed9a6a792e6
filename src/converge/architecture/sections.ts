import { anchorOf, blocksOf, frontMatterLength, linesOf } from "../issues/markdown.ts";
import type { Section } from "./section.ts";

/** Splits a document at its headings. A repeated heading is numbered, as GitHub numbers it. */
export function sectionsOf(path: string, document: string): Section[] {
  const lines = linesOf(document);
  lines.splice(0, frontMatterLength(lines));
  const headings = blocksOf(lines).filter((block) => block.type === "heading");
  const textOf = (start: number, end?: number) => lines.slice(start, end).join("\n").trim();
  const preamble = textOf(0, headings[0]?.line);
  const sections = preamble ? [{ id: path, path, heading: path, text: preamble }] : [];
  const seen = new Map<string, number>();
  for (const [index, heading] of headings.entries()) {
    const anchor = anchorOf(heading.text);
    const repeats = seen.get(anchor) ?? 0;
    seen.set(anchor, repeats + 1);
    const text = textOf(heading.line + heading.lines, headings[index + 1]?.line);
    sections.push({ id: `${path}#${anchor}${repeats ? `-${repeats}` : ""}`, path, heading: heading.text, text });
  }
  return sections;
}
