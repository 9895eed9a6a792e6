// Reads Markdown that anyone may have written, with work in proportion to its length.
import { Lexer, type MarkedToken, type Token, Tokenizer } from "marked";
import { plain } from "../wording.ts";

/** A longer text is a log or a dump. The lexer also reads an item of a list again for each line that follows it. */
export const LONGEST_TEXT = 20_000;
const MOST_LINES = 1_000;
/** Lists, quotes and emphasis within each other. The lexer recurses for each. */
const MOST_DEPTH = 16;
/** It may search the rest of a paragraph for the partner of each mark, so a longer one stays as it was written. */
const LONGEST_PARAGRAPH = 4_000;
const MOST_MARKS = 300;
/** Characters read for each that was written. Nesting reads them again, and a table pads its short rows. */
const MOST_READS = 24;
const READS_PER_PIECE = 16;

class TooMuchWork extends Error {}

/** What Markdown would obey or leave out is read as ordinary text: HTML, and the definition of a link. */
class LiteralTokenizer extends Tokenizer {
  override html = () => undefined;
  override tag = () => undefined;
  override def = () => undefined;
}

class BoundedLexer extends Lexer {
  #depth = 0;

  constructor(private reads: number) {
    super({ gfm: true, breaks: true, tokenizer: new LiteralTokenizer() });
  }

  override blockTokens<List extends Token[]>(text: string, tokens: List, clipped?: boolean): List {
    this.#within(text, () => super.blockTokens(text, tokens, clipped));
    return tokens;
  }

  override inline(text: string, tokens?: Token[]): Token[] {
    return this.#within(text, () => super.inline(text, tokens));
  }

  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    const isPlain = text.length > LONGEST_PARAGRAPH || text.split(/[*_~[<(]/).length > MOST_MARKS;
    if (isPlain) tokens.push({ type: "escape", raw: text, text });
    else this.#within(text, () => super.inlineTokens(text, tokens));
    return tokens;
  }

  #within<T>(text: string, read: () => T): T {
    this.reads -= text.length + READS_PER_PIECE;
    if (this.reads < 0 || ++this.#depth > MOST_DEPTH) throw new TooMuchWork();
    const result = read();
    this.#depth--;
    return result;
  }
}

/** Nothing, if the text is too long or too tangled to read. */
export function tokensOf(text: string): MarkedToken[] | undefined {
  if (text.length > LONGEST_TEXT || text.split(/\r\n?|\n/).length > MOST_LINES) return undefined;
  const lexer = new BoundedLexer((text.length + READS_PER_PIECE) * MOST_READS);
  try {
    // Only an extension makes other tokens.
    return lexer.lex(plain(text.replace(/^\uFEFF/, ""))) as MarkedToken[];
  } catch {
    return undefined;
  }
}

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

/** The lexer decodes entities that are numbers, and leaves those with names to a browser that reads HTML. */
export function decoded(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (whole, name: string) => ENTITIES[name] ?? whole);
}

/** The address, if it is one that is safe to open: of the web, or of mail. */
export function safeAddress(href: string): string | undefined {
  return /^(https?:\/\/|mailto:)/i.test(href) && URL.canParse(href) ? new URL(href).href : undefined;
}
