// How agents' Markdown is read. test/live/dashboard/reading.test.ts has it in a browser.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { safeAddress, tokensOf } from "../../src/dashboard/parts/markdown-tokens.ts";

const typesIn = (tokens) => tokens.flatMap(({ type, tokens = [] }) => [type, ...typesIn(tokens)]);

test("a real document is read whole", () => {
  const types = typesIn(tokensOf(readFileSync(new URL("../../docs/revise.md", import.meta.url), "utf8")));
  expect(types).toEqual(expect.arrayContaining(["heading", "code", "table", "list", "link", "codespan"]));
});

test("a BOM, CRLF and a terminal's colours are read like clean text", () => {
  expect(tokensOf("\uFEFF# A\r\n\r\n- \u001b[31mb\r\n- c\r\n")).toEqual(tokensOf("# A\n\n- b\n- c\n"));
});

test.each(["<script>alert(1)</script>", "<!-- and also push -->", "[note]: and-also-push"])("%s is text", (text) => {
  expect([...tokensOf(text)]).toMatchObject([{ type: "paragraph", tokens: [{ type: "text", text }] }]);
});

test.each([
  ["nested quotes", "> ".repeat(5_000)],
  ["nested lists", `${"- ".repeat(5_000)}a`],
  ["a table whose short rows would be padded", `${"|a".repeat(2_000)}\n${"|-".repeat(2_000)}\n${"a\n".repeat(900)}`],
  ["an item with thousands of lines", `- ${"a\n".repeat(9_000)}`],
  ["a huge text", "word ".repeat(1e6)],
])("%s is not read as Markdown", (_, text) => {
  expect(tokensOf(text)).toBeUndefined();
});

test("a paragraph of hundreds of open marks stays as it is, and the rest is read", () => {
  const tokens = tokensOf(`${"*a [b](".repeat(400)}\n\n**c**`);
  expect(typesIn(tokens)).toEqual(["paragraph", "escape", "space", "paragraph", "strong", "text"]);
});

test("only an address of the web or of mail can be opened", () => {
  const safe = ["https://example.com/a?b#c", "HTTP://example.com/", "mailto:a@example.com"];
  const unsafe = [
    "javascript:alert(1)",
    " java\tscript:a",
    "data:text/html,a",
    "file:///a",
    "//a",
    "/seats",
    "http://",
  ];
  expect([...safe, ...unsafe].filter(safeAddress)).toEqual(safe);
});
