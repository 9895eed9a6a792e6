// Words for what no test needs, for the report, the reviewer and the dashboard.
import { formatDuration } from "../../system/duration.ts";
import { counted, listed } from "../../system/wording.ts";
import type { Place, Untested, UntestedPart } from "../proof/probes/record.ts";

type Quote = (code: string) => string;
const inTicks: Quote = (code) => `\`${code}\``;

/** `add.js:3` or `add.js:3-5`. */
export const describePlace = ({ path, line, endLine }: Place) =>
  `${path}:${line}${endLine > line ? `-${endLine}` : ""}`;

/** `quote` marks text that comes from the change. */
export const describeUntested = (part: UntestedPart, quote = inTicks) =>
  `${quote(describePlace(part))}: the checks still pass ${describeNeedless(part, quote)}`;

/** How the code was broken: "without `x`". */
export function describeNeedless(part: UntestedPart, quote = inTicks): string {
  const [code, replacement] = [part.code, part.replacement].map(
    (text) => text && quote(text.replace(/\n[\s\S]*/, " …")),
  );
  return !replacement
    ? `without ${code}`
    : code
      ? `with ${replacement} in place of ${code}`
      : `with ${replacement} put back`;
}

/** How far the search went. Empty if it had nothing to try. */
export function describeProbes({ untested = [], probes }: Partial<Untested>, quote = inTicks): string {
  if (!probes) return "";
  const { noticed, inconclusive, notTried, notTriedIn, budgetMs, problem } = probes;
  const tried = noticed + inconclusive + untested.length;
  const places = listed(notTriedIn.map(describePlace).map(quote), 10);
  const sentences = [
    tried > 0 && `The change was broken in ${counted(tried, "way")}, and the checks noticed ${noticed}.`,
    inconclusive > 0 && `${inconclusive} did not compile or lint, which shows nothing.`,
    notTried > 0 &&
      `Not tried${problem ? "" : ` in ${formatDuration(budgetMs)}`}: ${counted(notTried, "way")} to break ${places}.`,
    problem && `The search for untested code stopped: ${quote(problem)}`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** How many lines no test needs, to compare changes by. */
export function untestedLines({ untested = [] }: Partial<Untested>): number {
  return untested.reduce((sum, { line, endLine }) => sum + endLine + 1 - line, 0);
}
