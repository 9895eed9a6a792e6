// Reads source well enough to tell code from comments, strings and layout, in any language. No I/O.

/** Stands for each character of a string. */
export const MASK = "§";

export interface Line {
  text: string;
  /** As long as `text`, with comments blanked and strings masked. */
  shape: string;
  /** Its tokens, which a formatter leaves as they are. Empty for a line of no code. */
  meaning: string;
  /** The last line of the statement that begins here, if one does. It goes by indentation, so it can be wrong. */
  end?: number;
}

// Each pattern also matches what is never closed, so that none is tried again and again.
const DOUBLE = /"(?:\\[\s\S]|[^"\\\n])*"?/;
const SINGLE = /'(?:\\[\s\S]|[^'\\\n])*'?/;
const CHARACTER = /'(?:\\[^\n]{1,9}?|[^'\\\n])'/;
const TRIPLE = /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)/;
const TEMPLATE = /`(?:\\[\s\S]|[^`\\])*`?/;
const RAW = /`[^`]*`?/;
const REGEXP = /(?<=(?:[(,=:[!&|?]|\breturn) ?)\/(?:\\.|\[[^\]\n]{0,200}\]|[^/\\[\n]){1,500}\//;
const BLOCK = /\/\*[\s\S]*?(?:\*\/|$)/;
const SLASHES = /\/\/[^\n]*/;
const HASH = /(?<!\S)#[^\n]*/;
const MARKUP = /<!--[\s\S]*?(?:-->|$)/;
const DOCSTRING = new RegExp(String.raw`(?<=(?:^|[^(,[=\\\s])\s{0,9}\n[ \t]{0,80}|^)[rRuU]?(?:${TRIPLE.source})`);

const SYNTAXES: [name: RegExp, comments: RegExp[], strings: RegExp[]][] = [
  [/\.[cm]?[jt]sx?$/, [SLASHES, BLOCK], [DOUBLE, SINGLE, TEMPLATE, REGEXP]],
  [/\.py$/, [/#[^\n]*/, DOCSTRING], [TRIPLE, DOUBLE, SINGLE]],
  [/\.go$/, [SLASHES, BLOCK], [DOUBLE, CHARACTER, RAW]],
  [/\.(rs|java|kts?|scala|cs|swift|zig|c|cc|cpp|cxx|h|hh|hpp)$/, [SLASHES, BLOCK], [TRIPLE, DOUBLE, CHARACTER]],
  [/\.(php|dart|groovy|proto|json[c5]?|s?css|less)$/, [SLASHES, BLOCK], [DOUBLE, SINGLE]],
  [/\.(vue|svelte|html?|xml|svg)$/, [MARKUP, BLOCK, /(?<!\S)\/\/[^\n]*/], [DOUBLE]],
  [/\.(sql|lua|hs)$/, [/--[^\n]*/, BLOCK], [DOUBLE, SINGLE]],
  [/./, [HASH], [DOUBLE, SINGLE]],
];

const TOKEN = new RegExp(String.raw`${MASK}+|\w+|[^\s,;]`, "g");
const GOES_ON = /^([)\]}{]|(else|elif|elsif|except|catch|finally|rescue|ensure|end|fi|done|esac)\b)/;

export const indentOf = (line: string) => line.search(/\S/);
export const depthChangeOf = (shape: string) => shape.split(/[([{]/).length - shape.split(/[)\]}]/).length;

export function linesOf(path: string, source: string): Line[] {
  const [, comments = [], strings = []] = SYNTAXES.find(([name]) => name.test(path)) ?? [];
  const either = (patterns: RegExp[]) => patterns.map((pattern) => pattern.source).join("|");
  const literals = new RegExp(`(${either(comments)})|${either(strings)}`, "g");
  const shapes = source.replace(literals, (all, comment) => all.replace(/[^\n]/g, comment ? " " : MASK)).split("\n");
  const lines = source.split("\n").map((text, at): Line => {
    const shape = shapes[at] ?? "";
    const tokens = [...shape.matchAll(TOKEN)].map(({ 0: token, index }) => text.slice(index, index + token.length));
    return { text, shape, meaning: tokens.map((token) => token.replace(/^'|'$/g, '"')).join(" ") };
  });
  findStatements(lines, /\.(py|ya?ml)$/.test(path));
  return lines;
}

/** `isNestedByIndent`: how deep a statement lies is then part of its meaning. */
function findStatements(lines: Line[], isNestedByIndent: boolean): void {
  const open: Line[] = [];
  let [last, brackets] = [0, 0];
  for (const [at, line] of lines.entries()) {
    const [code, indent] = [line.shape.trim(), indentOf(line.shape)];
    if (!code) continue;
    const before = lines[last]?.shape ?? "";
    const isInString = at > 0 && line.shape.startsWith(MASK) && before.endsWith(MASK);
    const goesOn = GOES_ON.test(code) || (at > last && /^\s*(@|#\[)/.test(before));
    while (!isInString && indentOf(open.at(-1)?.shape ?? "") >= indent + Number(goesOn)) {
      Object.assign(open.pop() ?? {}, { end: last });
    }
    if (!isInString && !goesOn) open.push(line);
    if (isNestedByIndent && brackets === 0 && !isInString) line.meaning = `${open.length}> ${line.meaning}`;
    brackets += depthChangeOf(code);
    last = at;
  }
  for (const line of open) line.end = last;
}

/** The same for two stretches of code that differ only in comments and formatting. */
export function meaningOf(lines: readonly Line[]): string {
  const all = lines.flatMap(({ meaning }) => meaning || []).join(" ");
  return all.replace(/\( (\w+) \) = >/g, "$1 = >");
}
