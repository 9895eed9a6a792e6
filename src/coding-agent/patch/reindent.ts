// A hunk whose old lines are indented differently from the file has its new lines wrong in the same way.
import type { HunkLine } from "./patch.ts";
import { indentOf, isBlank } from "./search.ts";

/** A line of a hunk, and the line of the file that it matched. */
export type Matched = readonly [line: HunkLine, found: string];

export function reindenter(matched: readonly Matched[]): (line: string) => string {
  const telling = matched
    .filter(([{ text }]) => !isBlank(text))
    .map(([{ op, text }, found]) => ({ op, given: indentOf(text), real: indentOf(found) }));
  const removed = telling.filter(({ op }) => op === "-");
  // Context that was written without its leading space looks one short, and says nothing about the changed lines.
  const isSound =
    removed.length > 0
      ? removed.every(({ given, real }) => given === real)
      : telling.every(({ given, real }) => given === real || ` ${given}` === real);
  if (isSound) return (line) => line;

  const known = new Map([...telling, ...removed].map(({ given, real }) => [given, real]));
  const convert = ruleFor([...known]);
  return (line) => {
    const indent = indentOf(line);
    return indent === line ? line : (known.get(indent) ?? convert(indent)) + line.slice(indent.length);
  };
}

/** For a depth that no matched line has: the shift or the change of unit that explains all the others. */
function ruleFor(pairs: readonly (readonly [given: string, real: string])[]): (indent: string) => string {
  const [given, real] = pairs.find((pair) => pair[0] !== pair[1]) ?? ["", ""];
  const added = real.slice(0, Math.max(0, real.length - given.length));
  if (pairs.every(([from, to]) => added + from === to)) return (indent) => added + indent;
  const dropped = given.slice(0, Math.max(0, given.length - real.length));
  if (pairs.every(([from, to]) => from === dropped + to)) return (indent) => indent.slice(dropped.length);
  if (given && pairs.every(([from, to]) => from.length * real.length === to.length * given.length)) {
    return (indent) => real.charAt(0).repeat(Math.round((indent.length * real.length) / given.length));
  }
  return (indent) => indent;
}
