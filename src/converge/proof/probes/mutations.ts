// Small faults of the kind that people make, put into one line. No I/O.
import { type Line, MASK } from "./lines.ts";

type Mutation = [pattern: RegExp, swaps: Record<string, string> | ((found: string) => string)];

/** With a space on both sides or on neither, and no string beside it. */
const binary = (operator: string) =>
  new RegExp(String.raw`(?<=[\w)\]] )${operator}(?= [\w(])|(?<=[\w)\]])${operator}(?=[\w(])`);
const ORDER = /(?<=[\w)\]] )[<>]=?(?= )|(?<=[\w)\]])[<>](=|(?=\d))/;
const BOUNDARY: Mutation = [ORDER, { "<": "<=", "<=": "<", ">": ">=", ">=": ">" }];
const REVERSAL: Mutation = [ORDER, { "<": ">=", "<=": ">", ">": "<=", ">=": "<" }];

/** The most telling first. Each keeps the line's types and its layout, so that few are lost to a compiler or a formatter. */
const MUTATIONS: Mutation[] = [
  [/(?<![=!<>])[=!]==?(?!=)/, { "===": "!==", "!==": "===", "==": "!=", "!=": "==" }],
  [/(?<=[^\s(,=] )(&&|\|\||and\b|or\b)/, { "&&": "||", "||": "&&", and: "or", or: "and" }],
  [/(?<=[ (])(!(?=[\w(])|not )/, () => ""],
  [/\b([Tt]rue|[Ff]alse)\b/, { true: "false", false: "true", True: "False", False: "True" }],
  [binary("[-+]=?"), { "+": "-", "-": "+", "+=": "-=", "-=": "+=" }],
  [binary("[*/%]"), { "*": "+", "/": "*", "%": "*" }],
  [/\b(min|max)(?=\()/, { min: "max", max: "min" }],
  [/(?<![\w.])\d{1,9}(?![\w.])/, (digits) => String(Number(digits) + 1)],
  [new RegExp(`(?<=(\\breturn|=>) )${MASK}{3,}(?=;?\\s*$)`), (text) => text.replace(/^(["'`]).*\1$/, "$1$1")],
];

const MOST_PER_LINE = 3;

/** Other texts for `line`. `next` is the line after it. */
export function mutantsOf({ text, shape }: Line, next = ""): string[] {
  const mutants = [picksAnOperand(shape, next) ? REVERSAL : BOUNDARY, ...MUTATIONS].flatMap(([pattern, swaps]) => {
    const match = pattern.exec(shape);
    if (!match) return [];
    const [start, end] = [match.index, match.index + match[0].length];
    const found = text.slice(start, end);
    const swapped = (typeof swaps === "function" ? swaps(found) : swaps[found]) ?? found;
    return swapped === found ? [] : text.slice(0, start) + swapped + text.slice(end);
  });
  return mutants.slice(0, MOST_PER_LINE);
}

/** In `x > max ? max : x` both sides are equal at the boundary, so no test could notice that it has moved. */
function picksAnOperand(shape: string, next: string): boolean {
  const match = /([\w.]+) ?[<>]=? ?([\w.]+)/.exec(shape);
  if (!match) return false;
  const [all, left, right] = match;
  const rest = `${shape.slice(match.index + all.length)} ${next.trim()}`;
  const results = [...rest.matchAll(/(?:\breturn|[^=!<>]=|[?:{]) (-?[\w.]+)/g)].map(([, result]) => result);
  return results.includes(right) || results.includes(`-${left}`);
}
