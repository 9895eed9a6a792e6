// Which issues an issue waits for. It starts from their result by starting once they are merged.
import { listed } from "../system/wording.ts";
import type { Facts, State } from "./facts.ts";

const MOST_FOLLOWED = 200;

const PHRASE =
  /\b(?:depends[ _-]?(?:up)?on|dependent on|dependenc(?:y|ies)|blocked[ _-]?by|blockers?|prerequisites?|requires|waits? (?:for|on)|waiting (?:for|on))\b/gi;
const DENIAL = /(?:\bnot?|\bnever|\blonger|n['’]t)\W{1,4}$/i;
const SEPARATORS = /(?:[\s,;:&*_"'[\]]|\b(?:and|issues?)\b){0,40}/iy;
const LIST_ITEM = /^\s*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?)?["']?/;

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

export interface Dependency {
  /** It is closed, or its pull request is merged. */
  isDone: boolean;
  /** If it is watched. */
  state?: State;
  needs(): Promise<number[]>;
}

/** Undefined once the issue may begin. `lookUp` gives undefined for a number that is no issue's. */
export async function whyWaiting(
  issue: number,
  needs: readonly number[],
  lookUp: (issue: number) => Promise<Dependency | undefined>,
): Promise<Facts["dependencies"]> {
  const blocked = (reason: string) => ({ state: "blocked", reason }) as const;
  const paths = new Map(needs.map((number) => [number, [issue, number]]));
  const open: number[] = [];
  let trouble: string | undefined;
  for (const [number, path] of paths) {
    if (number === issue) {
      return blocked(
        `These issues depend on each other, in a cycle: ${path.map(named).join(" → ")}. Remove one of the links.`,
      );
    }
    const dependency = await lookUp(number);
    const isDirect = path.length === 2;
    if (!dependency && isDirect)
      return blocked(`It depends on ${named(number)}, and there is no such issue. Correct that.`);
    if (!dependency || dependency.isDone) continue;
    if (isDirect) open.push(number);
    if (dependency.state === "failed" || dependency.state === "stopped") {
      trouble ??= `It depends on ${named(number)}, which has ${dependency.state}. It begins once that is merged or closed.`;
    }
    for (const next of paths.size < MOST_FOLLOWED ? await dependency.needs() : []) {
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  if (trouble) return blocked(trouble);
  if (open.length === 0) return undefined;
  return {
    state: "waiting",
    reason: `It depends on ${listed(open.map(named), 10)}, and begins once that is merged or closed.`,
  };
}

const named = (issue: number) => `#${issue}`;
