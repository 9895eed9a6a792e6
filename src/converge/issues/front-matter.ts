/**
 * The top-level keys of front matter, each with its values. It is not read as YAML, which would refuse what people
 * write there: `title: Fix: the parser`, `protect: *.lock`.
 */
export function readFrontMatter(lines: readonly string[]): [key: string, values: string[]][] {
  const entries: { key: string; head: string; rest: string[] }[] = [];
  const margin = lines.find((line) => /^\s*\w/.test(line))?.search(/\S/) ?? 0;
  for (const line of lines.filter((line) => !/^(---|\.\.\.)$/.test(line.trim()))) {
    const [, key, head = ""] = /^(\w[\w -]*):(.*)/.exec(line.slice(margin)) ?? [];
    if (key) entries.push({ key, head: head.trim(), rest: [] });
    else if (line.trim() && !line.trim().startsWith("#")) entries.at(-1)?.rest.push(line.trim());
  }
  return entries.map(({ key, head, rest }) => [key, valuesOf(head, rest).filter(Boolean)]);
}

function valuesOf(head: string, rest: string[]): string[] {
  if (/^[|>][+-]?$/.test(head)) return [head.startsWith("|") ? ["", ...rest].join("\n").trim() : rest.join(" ")];
  if (/^(#|$)/.test(head) && /^[-*]\s/.test(rest[0] ?? "")) {
    return `\n${rest.join("\n")}`.split(/\n[-*]\s/).map((item) => scalar(item.replaceAll("\n", " ")));
  }
  const text = [head, ...rest].join(" ").trim();
  // `[ -f x ]` is a command.
  const list = /^\[(?! [-!])(.*)\](?:\s+#.*)?$/.exec(text)?.[1];
  if (list === undefined) return [scalar(text)];
  return (list.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|\{[^{}]*\}|[^,])+/g) ?? []).map(scalar);
}

function scalar(written: string): string {
  const text = written.trim();
  const quoted = /^(?:"((?:\\.|[^"\\])*)"|'((?:''|[^'])*)'|[“`]([^”`]*)[”`])(?:\s+#.*)?$/.exec(text);
  if (quoted) return quoted[1]?.replace(/\\(["\\])/g, "$1") ?? quoted[2]?.replaceAll("''", "'") ?? quoted[3] ?? "";
  // `#12` is an issue's number, and a quoted `#` belongs to its command.
  return /["']/.test(text) ? text : text.replace(/(^|\s)# .*|^(null|~)$/, "").trim();
}
