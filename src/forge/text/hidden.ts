// A maintainer vouches for what the forge's page shows, and a model reads what its API gives. This removes the difference.
// Code is shown as it is written, so it is kept. Where forges could disagree on whether something is code, it is not.
import { languageIn } from "./languages.ts";

const INVISIBLE = /\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]|[\uFFF9-\uFFFB]/gu;
/** To remove one thing can uncover another. Only a text that was made to do so needs more passes. */
const MOST_PASSES = 6;

/** The quotes, bullets and indentation that a line may start with. On Gitea, a colon begins a definition. */
const LEAD = String.raw`(?:[ \t>]|[-+*:][ \t]|\d{1,9}[.)][ \t])*`;
const OWN_LEAD = new RegExp(LEAD, "y");
const FENCE = new RegExp(String.raw`(${LEAD})(\x60{3,}(?![^\n]*\x60)|~{3,})([^\n]*)`, "y");
const STARTS_HTML = new RegExp(String.raw`${LEAD}<(?:[!?]|/?[a-z][a-z\d-]*(?![^\s/>]))`, "iy");
const BLANK = /[ \t]*(?:\n|$)/y;
const TITLE = String.raw`(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\((?:\\.|[^()\\])*\))`;
/** It takes in the lines that follow it, and any paragraph that is indented. */
const FOOTNOTE = String.raw`[^\n]*(?:\n(?!\[\^)[^\n]+|\n+[ \t][^\n]*)*`;
const DEFINITION = new RegExp(
  String.raw`${LEAD}\[((?:\\.|[^[\]\\]){1,999})\]:(?:(?<=\[\^[^\]]+\]:)${FOOTNOTE}|\s*(<[^<>\n]*>|\S+)(?:\s+${TITLE})?[ \t]*(?=\n|$))`,
  "y",
);
const LINK_END = new RegExp(String.raw`\]\(\s*(<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*)(?:\s+${TITLE})?\s*\)`, "y");
/** For an address whose brackets are nested deeply, or do not match. */
const ODD_LINK_END = new RegExp(String.raw`\]\(\s*(?=(\S{1,500}))\1\s+${TITLE}\s*\)`, "y");
const ALT_TEXT = /!\[(?:\\.|[^[\]\\]|\[[^[\]]*\])*\](?=[([])/y;
const AUTOLINK = /<(?:[a-z][\w+.-]{1,31}:|[\w.+-]+@)[^\s<>]*>/iy;
const tagWith = (filler: string) =>
  new RegExp(String.raw`<(/?)([a-z][a-z\d-]*)((?=[\s/])(?:=\s*(?:"[^"]*"|'[^']*'|[^\s<>]*)|${filler})*)?(>?)`, "iy");
const [TAG, TAG_IN_HTML] = [tagWith(String.raw`[\w\s:./-]`), tagWith("[^<>]")];
/** Some forges drop these with all that is in them. */
const DROPPED_WHOLE =
  /^(script|style|iframe|object|noscript|noembed|noframes|frameset|title|template|svg|math|textarea)$/i;
const BREAKS_LINE = /^(br|p|div|li|tr|h\d|summary|details|pre)$/i;
const ENTITY = /&(?:#(\d{1,7})|#x([\da-f]{1,6})|(\w{2,24}));/iy;
/** The others stand for something that shows, and are left as they are written. */
const NAMED: Record<string, string> = { lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };
const NAMED_INVISIBLE = /^(zwn?j|shy|lrm|rlm|af|it|ic|NoBreak|ApplyFunction|ZeroWidthSpace|Invisible\w+|Negative\w+)$/;
const PLAIN = /[^\n\\`<!\]&[]+|./sy;

/** For plain text, such as a title or a log. Lines end in LF. */
export function withoutInvisible(text: string): string {
  return text.replace(/\r\n?|[\u2028\u2029]/g, "\n").replace(INVISIBLE, "");
}

/** For Markdown. */
export function withoutHidden(markdown: string): string {
  let text = markdown.replace(/\r\n?/g, "\n");
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    // Invisible characters go second, since one before a fence keeps it from being one.
    const shown = withoutInvisible(new Reader(text).shown());
    if (shown === text) return text.trim();
    text = shown;
  }
  return text.replace(/[<&[]/g, " ").trim();
}

class Reader {
  #at = 0;
  /** Within a block of HTML, backticks mean nothing. It says what ends the block: a comment's ends with its line. */
  #html: "no" | "line" | "blank" | "pre" = "no";
  /** A backtick that its line does not close may be closed on the next, so the paragraph's others cannot be paired. */
  #hasLooseTick = false;
  /** Where the text of the paragraph that is under way begins on its lines. */
  #margin: number | undefined;
  /** The ends that are known not to come, so that each is searched for in vain only once. */
  readonly #absent = new Set<string>();
  #labels: Set<string> | undefined;

  constructor(private readonly text: string) {}

  shown(): string {
    let shown = "";
    while (this.#at < this.text.length) {
      const startsLine = this.#at === 0 || this.text[this.#at - 1] === "\n";
      shown += (startsLine ? this.#block() : undefined) ?? this.#inline();
    }
    return shown;
  }

  #block(): string | undefined {
    const isBlank = this.#peek(BLANK) !== null;
    if (isBlank) this.#hasLooseTick = false;
    if (this.#html === "line" || (this.#html === "blank" && isBlank)) this.#html = "no";
    if (this.#html !== "no") return undefined;
    const opening = this.#peek(STARTS_HTML)?.[0];
    if (opening) this.#html = /[!?]$/.test(opening) ? "line" : "blank";
    const fence = this.#fence();
    const lead = this.#peek(OWN_LEAD)?.[0] ?? "";
    this.#margin = isBlank || fence ? undefined : lead.trim() ? lead.length : (this.#margin ?? 0);
    return fence ?? this.#definition();
  }

  #fence(): string | undefined {
    const [opening, lead = "", fence = "", info = ""] = this.#peek(FENCE) ?? [];
    if (!opening || this.#continuesParagraph(lead)) return undefined;
    // Indented by four, it is a fence only in a list. If it is none, the lines that are indented as far are still code.
    const indent = lead.replace(/[^>\t]/g, " ");
    const closing = new RegExp(`^[ \\t>]*${fence}${fence[0]}*[ \\t]*$`);
    let end = this.#at + opening.length;
    const start = end;
    while (end < this.text.length && !lead.includes(":")) {
      const next = this.text.indexOf("\n", end + 1);
      const line = this.text.slice(end + 1, next < 0 ? undefined : next);
      const closes = closing.test(line) && line.indexOf(fence) < indent.length + 4;
      if (!closes && !line.startsWith(indent) && line.trim() !== indent.trim()) break;
      end += line.length + 1;
      if (closes) break;
    }
    this.#at = end;
    const [language, code] = [languageIn(info), this.text.slice(start, end)];
    // A diagram is drawn, and its comments are not.
    return lead + fence + language + (language === "mermaid" ? code.replace(/%%.*/g, "") : code);
  }

  /** Only a list that starts at 1 can break into a paragraph, and nothing that is indented by four can. */
  #continuesParagraph(lead: string): boolean {
    if (this.#margin === undefined) return false;
    const indent = /^[ \t>]*/.exec(lead)?.[0].replaceAll("\t", "    ") ?? "";
    return indent.length >= this.#margin + 4 || /(?<!\d)(?!1[.)])\d/.test(lead);
  }

  /** `[label]: address "title"`, and a footnote. One that nothing refers to is a common way to write a comment. */
  #definition(): string | undefined {
    const [whole, label = "", address = ""] = this.#peek(DEFINITION) ?? [];
    if (!whole) return undefined;
    this.#labels ??= new Set(this.text.toLowerCase().match(/(?<=\[)[^[\]]+(?=\](?!:))/g));
    const isUsed = this.#labels.has(label.toLowerCase());
    if (isUsed && label.startsWith("^")) return undefined;
    this.#at += whole.length;
    return isUsed && !/\s/.test(address) ? `[${label}]: ${address}` : "";
  }

  #inline(): string {
    switch (this.text[this.#at]) {
      case "\\":
        return this.#take(this.#html === "no" ? /\\[!-~]?/y : PLAIN)?.[0] ?? "";
      case "`":
        return this.#codeSpan();
      case "<":
        return this.#take(AUTOLINK)?.[0] ?? this.#comment() ?? this.#tag() ?? this.#plain();
      case "!":
        return this.#take(ALT_TEXT) ? `![${this.#reopenLink()}` : this.#plain();
      case "[":
        return this.#emptyLink() ?? this.#plain();
      case "]":
        return this.#linkEnd() ?? this.#plain();
      case "&":
        return this.#entity() ?? this.#plain();
      default:
        return this.#plain();
    }
  }

  #codeSpan(): string {
    const ticks = this.#take(/`+/y)?.[0] ?? "";
    if (this.#html !== "no" || this.#hasLooseTick) return ticks;
    const code = this.#peek(new RegExp(`[^\\n]*?(?<!\`)${ticks}(?!\`)`, "y"))?.[0];
    // In a table, a bar ends the cell and the code with it.
    this.#hasLooseTick = code === undefined || (code.includes("|") && code.includes("<!--"));
    if (code === undefined || this.#hasLooseTick) return ticks;
    this.#at += code.length;
    return ticks + code;
  }

  /** With its kin: `<?…?>`, `<![CDATA[…]]>` and `<!DOCTYPE …>`. */
  #comment(): string | undefined {
    const opening = this.#peek(/<!--|<\?|<!\[CDATA\[|<![a-z]/iy)?.[0];
    if (!opening) return undefined;
    const closing = { "<!--": "-->", "<?": "?>", "<![CDATA[": "]]>" }[opening] ?? ">";
    if (!this.#skipPast(closing)) {
      if (this.#html === "no") return undefined;
      this.#at = this.text.length;
    }
    return "";
  }

  #tag(): string | undefined {
    const [whole, slash, name = "", attributes = "", end] = this.#peek(this.#html === "no" ? TAG : TAG_IN_HTML) ?? [];
    if (!whole || (!end && this.#html === "no" && !attributes.includes("<"))) return undefined;
    const followsWord = /\w/.test(this.text[this.#at - 1] ?? "");
    this.#at += whole.length;
    if (/^pre$/i.test(name) && this.#html !== "no") this.#html = slash ? "blank" : "pre";
    if (!slash && DROPPED_WHOLE.test(name)) {
      if (!this.#skipPast(`</${name}>`) && this.#html !== "no") this.#at = this.text.length;
      return "";
    }
    if (BREAKS_LINE.test(name)) return this.#peek(BLANK) ? "" : " ";
    const source = /^img$/i.test(name) && /\ssrc=["']?(https?:[^\s"'<>()]+)/i.exec(attributes)?.[1];
    if (source) return `![](${source})`;
    // As in `Promise<void>`, whose author meant it to be seen.
    return followsWord && /^<[a-z\d]{1,24}>$/i.test(whole) && !/^(b|i|em|su[bp]|code|kbd)$/.test(name) ? whole : "";
  }

  /** After an image's text, whose closing bracket has been taken. */
  #reopenLink(): string {
    this.#at--;
    return this.#linkEnd() ?? this.#plain();
  }

  #emptyLink(): string | undefined {
    const start = this.#at;
    if (this.#take(/\[\s*(?=\]\([a-z]+:|\]\([#<])/y) && this.#take(LINK_END)) return "";
    this.#at = start;
    return undefined;
  }

  #linkEnd(): string | undefined {
    const address = (this.#take(LINK_END) ?? this.#take(ODD_LINK_END))?.[1];
    return address === undefined ? undefined : `](${/[\s<]/.test(address) ? "" : address})`;
  }

  #entity(): string | undefined {
    const [whole, decimal, hex, name] = this.#take(ENTITY) ?? [];
    if (!whole) return undefined;
    if (name) return NAMED_INVISIBLE.test(name) ? "" : Object.hasOwn(NAMED, name) ? NAMED[name] : whole;
    const code = decimal ? Number(decimal) : Number(`0x${hex}`);
    return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? "" : String.fromCodePoint(code);
  }

  #plain(): string {
    return this.#take(PLAIN)?.[0] ?? "";
  }

  #skipPast(closing: string): boolean {
    if (this.#absent.has(closing.toLowerCase())) return false;
    const pattern = new RegExp(closing.replace(/[?\]]/g, "\\$&"), "gi");
    pattern.lastIndex = this.#at;
    if (pattern.test(this.text)) this.#at = pattern.lastIndex;
    else this.#absent.add(closing.toLowerCase());
    return pattern.lastIndex > 0;
  }

  #peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.text);
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    const found = this.#peek(pattern);
    this.#at += found?.[0].length ?? 0;
    return found;
  }
}
