/** A stretch of text that starts like a JSON object or array. */
export interface Span {
  start: number;
  end: number;
  /**
   * `whole`: JSON, give or take quotes, comments and trailing commas. `garbled`: it holds something else, or never closes.
   * `cut-off`: it is sound until the text or its fence ends.
   */
  state: "whole" | "garbled" | "cut-off";
}

const MAX_DEPTH = 256;
/** How many times over the text may be read in search of brackets that turn out never to close. */
const MAX_REREADS = 16;
const OPENING = /\{(?=\s*(?:["'}/]|[\w$]+\s*:|```|$))|\[(?=\s*(?:[-\d"'{[\]]|true|false|null|```|$))/g;
const WORD = /[\w$.+-]+/y;
const LITERAL = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null|True|False|None)$/;
const COLON = /\s*:/y;
/** What comes before a member of a larger value. */
const MEMBER_POSITION = /(?:["']\s*:|[,[])\s*$/;

/** The outermost JSON-like spans of `text`, in order. Nothing that lies within a larger value is among them. */
export function findSpans(text: string): Span[] {
  const spans: Span[] = [];
  let rereadable = MAX_REREADS * text.length;
  let unclosed = false;
  for (let from = 0; ; ) {
    OPENING.lastIndex = from;
    const start = OPENING.exec(text)?.index;
    if (start === undefined) return spans;
    const { end, closed, garbledAt } = scan(text, start, rereadable > 0);
    const isMember = unclosed && MEMBER_POSITION.test(text.slice(Math.max(from, start - 200), start));
    const state = garbledAt !== undefined ? "garbled" : closed ? "whole" : "cut-off";
    // A bracket that is garbled and never closes may be mere prose, as in "[0, 1)", with the answer still to come.
    from = closed ? end : (garbledAt ?? end);
    rereadable -= end - from;
    unclosed ||= !closed;
    if (!isMember) spans.push({ start, end: from, state });
  }
}

/** Reads from the bracket at `start` to its partner, or else to the next fence or the end of the text. */
function scan(text: string, start: number, pastGarble: boolean): { end: number; closed: boolean; garbledAt?: number } {
  const closers: string[] = [];
  let garbledAt: number | undefined;
  let previous = "";
  let at = start;
  while (at < text.length && !text.startsWith("```", at) && (pastGarble || garbledAt === undefined)) {
    const char = text.charAt(at);
    if (char <= " ") {
      at++;
      continue;
    }
    if (char === "/" && (text[at + 1] === "/" || text[at + 1] === "*") && garbledAt === undefined) {
      const terminator = text[at + 1] === "/" ? "\n" : "*/";
      const found = text.indexOf(terminator, at + 2);
      at = found < 0 ? text.length : found + terminator.length;
      continue;
    }
    const valueIsDue = "{[,:".includes(previous);
    let next = at + 1;
    let sound: boolean;
    if (char === "{" || char === "[") {
      sound = closers.push(char === "{" ? "}" : "]") <= MAX_DEPTH && valueIsDue;
    } else if (char === "}" || char === "]") {
      sound = closers.at(-1) === char && previous !== ":";
      if (closers.at(-1) === char) closers.pop();
    } else if (char === "," || char === ":") {
      sound = !valueIsDue;
    } else if (char === '"' || char === "'") {
      // Anywhere else, a quote is an apostrophe or was left unescaped.
      sound = valueIsDue;
      if (sound) next = endOfString(text, at);
    } else {
      WORD.lastIndex = at;
      const word = WORD.exec(text)?.[0] ?? char;
      next = at + word.length;
      COLON.lastIndex = next;
      sound = valueIsDue && (LITERAL.test(word) || next === text.length || (previous !== ":" && COLON.test(text)));
    }
    if (!sound) garbledAt ??= at;
    previous = char;
    at = next;
    if (closers.length === 0) return { end: at, closed: true, garbledAt };
  }
  return { end: at, closed: false, garbledAt };
}

function endOfString(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === text[start]) return at + 1;
  }
  return text.length;
}
