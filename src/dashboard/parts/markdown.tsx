// What agents write, drawn as elements. No part of it is ever given to the browser as HTML.
import type { MarkedToken, Token, Tokens } from "marked";
import type { ComponentChild, ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { plain } from "../wording.ts";
import { decoded, LONGEST_TEXT, safeAddress, tokensOf } from "./markdown-tokens.ts";
import { Code, Fold, Json, Text } from "./text.tsx";

export function Markdown({ text }: { text: string }) {
  // The same elements again let Preact pass over an entry of a transcript that has not changed.
  return useMemo(() => {
    const tokens = tokensOf(text);
    return tokens ? <div class="markdown">{all(tokens)}</div> : <Text>{text}</Text>;
  }, [text]);
}

/** A heading, a list, a fence, a table, a link, bold words or code among words. */
const MARKS = /^(#{1,6} |[-*] |1\. |```|\|.*\|$)|\]\(http|\*\*\w|(^|\s)`[^`\s]/m;
const isMarkdown = (value: unknown): value is string =>
  typeof value === "string" && MARKS.test(value.slice(0, LONGEST_TEXT));
const MOST_FIELDS = 20;

/** A task's or a run's output. Where it has Markdown that is drawn, and the exact value is a click away. */
export function Result({ value }: { value: unknown }) {
  const fields = typeof value === "object" && value && !Array.isArray(value) ? Object.entries(value) : [];
  const hasProse = fields.length <= MOST_FIELDS && fields.some(([, field]) => isMarkdown(field));
  if (!hasProse && !isMarkdown(value)) return <Json value={value} />;
  return (
    <>
      {isMarkdown(value) ? (
        <Markdown text={value} />
      ) : (
        <dl class="result">
          {fields.map(([name, field]) => (
            <div key={name}>
              <dt class="mono muted">{plain(name)}</dt>
              <dd>{isMarkdown(field) ? <Markdown text={field} /> : <Json value={field} />}</dd>
            </div>
          ))}
        </dl>
      )}
      <Fold summary={<span class="muted small">{hasProse ? "As JSON" : "As written"}</span>}>
        <Json value={value} />
      </Fold>
    </>
  );
}

// Only an extension makes other tokens.
const all = (tokens: Token[] = []): ComponentChild[] => (tokens as MarkedToken[]).map(one);

function one(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      // An agent's headings are no part of the page's own outline.
      return <p class={token.depth < 3 ? "heading major" : "heading"}>{all(token.tokens)}</p>;
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map(({ task, tokens }) => <li class={task ? "todo" : undefined}>{all(tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return <input type="checkbox" disabled checked={token.checked} aria-label={token.checked ? "Done" : "To do"} />;
    case "table":
      return <Table {...token} />;
    case "code":
      return <Code>{token.text}</Code>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del": {
      const Tag = token.type;
      return <Tag>{all(token.tokens)}</Tag>;
    }
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <Link href={token.autolink ? token.href : decoded(token.href)}>{all(token.tokens)}</Link>;
    case "image":
      // To load it would tell its host who is reading, and whatever the agent put in its address.
      return <Link href={decoded(token.href)}>{token.text ? `Image: ${token.text}` : "Image"}</Link>;
    case "text":
      return token.tokens ? all(token.tokens) : plain(decoded(token.text));
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

/** One that cannot be opened, such as a path in the agent's workspace, keeps its words. */
function Link({ href, children }: { href: string; children: ComponentChildren }) {
  const address = safeAddress(href);
  return address ? (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <span title={href}>{children}</span>
  );
}

function Table({ header, rows }: Tokens.Table) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map(({ align, tokens }) => (
              <th scope="col" class={align ?? undefined}>
                {all(tokens)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map(({ align, tokens }) => (
                <td class={align ?? undefined}>{all(tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
