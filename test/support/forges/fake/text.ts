// What a forge finds in a text and acts on.

/** Each line, and whether it is in a fenced block. Any fence that is long enough closes one, as in Markdown. */
export function linesOf(text) {
  let open = null;
  return text.split("\n").map((line) => {
    const [, fence, rest] = /^ {0,3}(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    const fenced = Boolean(open || fence);
    if (!open) open = fence;
    else if (fence?.startsWith(open) && !rest.trim()) open = null;
    return { line, fenced };
  });
}

export const outsideCode = (text) =>
  linesOf(text)
    .map(({ line, fenced }) => (fenced ? "" : line.replace(/(?<![`\\])(`+)(?!`).*?(?<!`)\1(?!`)/g, " ")))
    .join("\n")
    .replace(/<!--.*?-->/gs, "");

export const mentionsIn = (text) => [...outsideCode(text).matchAll(/(?<![\w/])@(\w[\w-]*)/g)].map(([, login]) => login);

const REFERENCE = String.raw`(?:(?:[\w./-]+)?#|GH-|https?://\S+/issues/)(\d+)`;

/** `keywords` and `separator` are patterns. With a separator, one keyword closes a whole list. */
export function issuesClosedBy(text, { keywords, separator }) {
  const list = separator ? `(?:${REFERENCE}${separator})+` : REFERENCE;
  const phrases = text.match(new RegExp(String.raw`\b(?:${keywords}):?\s+${list}`, "gi")) ?? [];
  return phrases.flatMap((phrase) => [...phrase.matchAll(new RegExp(REFERENCE, "gi"))].map(([, n]) => Number(n)));
}
