// Which other issues an issue says that it needs.
import type { Forge, ForgeIssue } from "./forge.ts";

const PHRASE =
  /\b(?:depends[ _-]?(?:up)?on|dependent on|dependenc(?:y|ies)|blocked[ _-]?by|blockers?|prerequisites?|requires|waits? (?:for|on)|waiting (?:for|on))\b/gi;
const DENIAL = /(?:\bnot?|\bnever|\blonger|n['’]t)\W{1,4}$/i;
const SEPARATORS = /(?:[\s,;:&*_"'[\]]|\b(?:and|issues?)\b){0,40}/iy;
const LIST_ITEM = /^\s*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?)?["']?/;

/** By the forge's own links, and by its text. */
export async function needsOf(forge: Forge, issue: ForgeIssue): Promise<number[]> {
  return [...new Set([...(await forge.blockers(issue)), ...dependenciesIn(issue.body, forge.url)])];
}

/** From "Depends on #3 and #4", from a list under such a heading, and from such a key in front matter. */
export function dependenciesIn(body: string, repositoryUrl: string): number[] {
  const page = repositoryUrl.replace(/[^\w]/g, "\\$&");
  const reference = new RegExp(String.raw`(?:#|${page}/(?:-/)?(?:issues|work_items)/)(\d{1,9})\b`, "iy");
  const found = new Set<number>();
  const readFrom = (line: string, start: number) => {
    for (let at = start; ; at = reference.lastIndex) {
      SEPARATORS.lastIndex = at;
      reference.lastIndex = at + (SEPARATORS.exec(line)?.[0].length ?? 0);
      const number = reference.exec(line)?.[1];
      if (!number) return;
      found.add(Number(number));
    }
  };
  let isList = false;
  for (const line of proseOf(body)) {
    if (isList) readFrom(line, LIST_ITEM.exec(line)?.[0].length ?? 0);
    if (/^\s*(?![-*+]\s|\d+[.)]\s|#\d|http)\S/.test(line)) isList = false;
    for (const { index, 0: phrase } of line.matchAll(PHRASE)) {
      if (DENIAL.test(line.slice(Math.max(0, index - 12), index))) continue;
      readFrom(line, index + phrase.length);
      isList ||= line.length < 200 && !/\w/.test(line.slice(index + phrase.length));
    }
  }
  return [...found];
}

/** The lines with no code, quotation or struck-out text. In front matter, a bare number is made a reference. */
function proseOf(body: string): string[] {
  const lines = body.replace(/^\uFEFF/, "").split(/\r?\n/);
  const frontMatter = lines[0]?.trim() === "---" ? lines.findIndex((line, at) => at > 0 && line.trim() === "---") : 0;
  let inCode = false;
  return lines.flatMap((line, at) => {
    if (at < frontMatter) return line.replace(/(?<=[\s,["'])\d+\b/g, "#$&");
    const isFence = /^\s*(```|~~~)/.test(line);
    if (isFence) inCode = !inCode;
    return inCode || isFence || /^\s*>/.test(line) ? [] : line.replace(/`[^`]*`|~~[^~]*~~/g, " … ");
  });
}
