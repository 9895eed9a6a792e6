import { stripVTControlCharacters } from "node:util";

/** How many characters are read from each end of a message. A harness states its error first or last. */
const EDGE = 16_384;

/** Lines that belong to the user's program or tools. They may well mention 429 or a quota, but not the model's. */
const FOREIGN_LINES = [
  // Stack frames and quoted source.
  /^\s*at \S.*(:\d+\)?|<anonymous>\)|\(native\))\s*\{?$/,
  /^\s*>?\s*\d+ \| /,
  // Test runners, compilers and mistakes in code.
  /^\s*(--- )?(FAIL|PASS)\b|^\s*FAILED \S+::|^\s*(not )?ok \d|^\s*(Expected|Received):|^\s*E? *assert /,
  // Harnesses put a cross before their own errors too, but not before a lower-case title.
  /^\s*([✓✔] |[✕✗✖×●] ((?!(\w+ )?error:)[a-z]|.{0,200}( [›>] |\d ?ms\)?$)))|\b[Ee]xpected\b(?! either).{0,60}\b((got|received|was):? \d{3}|to (be|equal))\b/,
  /\b(Assertion|Reference|Name|Attribute|Import|ModuleNotFound)Error\b|^\s*(Key|Index)Error: \d|^\s*\S+\.(go|c|cc|cpp|h|java|swift|kt):\d+:|\berror (TS\d|\[?E\d)|\btests? failed\b/,
  /is not a function|is not defined|Cannot (find (module|name|package)|read propert)/,
  // Limits and logins of the disk, git, package registries and MCP servers.
  /\b(disk|storage|inode) quota|\bEDQUOT\b|^\s*(npm (ERR!|error)|fatal:|remote:|gh:)|\(publickey|pull rate limit/i,
  /API rate limit (already )?exceeded for (user|installation|\d)|secondary rate limit|GitHub API rate limit/i,
  /^\s*(curl|wget): |\btoomanyrequests:|exceeded quota: |\bDOMException\b|on 'Storage'|\b(ENOSPC|EAGAIN|BlockingIOError)\b/,
  /\bMCP (server|client)\b|\brmcp::|password authentication failed|access denied for user/i,
  // What a tool met on the web.
  /tool_use_error|\berror (executing|calling|running|in) tool\b|\btool (\S+ )?(error|failed|returned)\b|\bweb[ _]?(fetch|search)\b.{0,20}\b(error|failed)/i,
];

/** A Python frame, with the line of source under it. */
const PYTHON_FRAME = /^( *)File "[^"\n]*", line \d+.*(\n\1 {2}.*)*/gm;

/** A provider's error as one line of bounded length, without terminal codes, JSON escapes or foreign lines. */
export function errorText(message: string): string {
  const ends = message.length > 2 * EDGE ? `${message.slice(0, EDGE)}\n…\n${message.slice(-EDGE)}` : message;
  // Bodies are often JSON inside JSON, so an escape may have any number of backslashes.
  const unescaped = ends.replace(/\\+(u[\da-fA-F]{4}|[nrt"'/])?/g, (whole, code?: string) => {
    if (code === undefined) return whole;
    if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return { n: "\n", r: "\n", t: " " }[code] ?? code;
  });
  return stripVTControlCharacters(unescaped)
    .replace(/\r\n?/g, "\n")
    .replace(PYTHON_FRAME, "")
    .split("\n")
    .map((line) => line.replace(/[\s│┃]+/g, " "))
    .filter((line) => !FOREIGN_LINES.some((pattern) => pattern.test(line)))
    .join(" ")
    .replaceAll("**", "")
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/−/g, "-")
    .replace(/ +/g, " ");
}

/** Links and file names, whose words say nothing about the failure. */
const LOCATION = /^(\w+:\/\/|[.~]{0,2}\/[^/]+\/|[a-z]:\\)|\.([cm]?[jt]sx?|py|rs|go|rb|java|json|md|log)(:\d+)*[.:]?$/i;

/** The text in lower-case words, so that `RateLimitError`, `rate_limit_error` and "rate-limit error" read alike. */
export function wordsOf(text: string): string {
  return text
    .replace(/[^\s"'`()[\]{}<>,]+/g, (token) => (LOCATION.test(token.slice(0, 300)) ? " " : token))
    .replace(/([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .toLowerCase()
    .replace(/(?<![a-z])'|'(?![a-z])|["`*_\s-]/g, " ")
    .replace(/ +/g, " ")
    .replace(/ :/g, ":");
}
