// Ranks sections against the text of an issue, by BM25.
import type { Section } from "./section.ts";

const COMMON = new Set(
  `about add after all also and any are because been before but can change could does each fix for from has have how into issue
  its make may more must new not now one only other our out should than that the their them then there these they this use was
  were what when where which while who why will with would you your`.split(/\s+/),
);
const HEADING_WEIGHT = 3;
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.75;
/** A section that scores below this share of the best one shares a stray word with the issue. */
const LEAST_SHARE = 0.25;

const counts = new WeakMap<Section, { terms: Map<string, number>; length: number }>();

/** The sections that share telling words with `text`, best first. */
export function rank(sections: readonly Section[], text: string): Section[] {
  const documents = sections
    .filter((section) => section.text)
    .map((section) => ({ section, ...countTerms(section), score: 0 }));
  const average = documents.reduce((sum, { length }) => sum + length, 0) / documents.length;
  const holders = new Map(termsOf(text).map((term) => [term, [] as typeof documents]));
  for (const document of documents) for (const term of document.terms.keys()) holders.get(term)?.push(document);
  for (const [term, holding] of holders) {
    const rarity = Math.log(1 + (documents.length - holding.length + 0.5) / (holding.length + 0.5));
    for (const document of holding) {
      const count = document.terms.get(term) ?? 0;
      const damping = SATURATION * (1 - LENGTH_PENALTY + (LENGTH_PENALTY * document.length) / average);
      document.score += (rarity * count) / (count + damping);
    }
  }
  documents.sort((a, b) => b.score - a.score);
  const least = (documents[0]?.score ?? 0) * LEAST_SHARE;
  return documents.filter(({ score }) => score > least).map(({ section }) => section);
}

function countTerms(section: Section) {
  let counted = counts.get(section);
  if (!counted) {
    const all = termsOf(`${section.heading} `.repeat(HEADING_WEIGHT) + section.text);
    counted = { terms: new Map(), length: all.length };
    for (const term of all) counted.terms.set(term, (counted.terms.get(term) ?? 0) + 1);
    counts.set(section, counted);
  }
  return counted;
}

/** `parseDates` and "date parser" give the same terms. Scripts without spaces are split into characters. */
function termsOf(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase();
  const words = spaced.match(/\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}]){3,}/gu) ?? [];
  return words
    .filter((word) => !COMMON.has(word))
    .map((word) => word.replace(/(?<=.{3})(ing|ers?|ed|es|e|(?<!s)s)$/, ""));
}
