import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { readableLog, stateOf } from "../../src/forge/ci.ts";
import { withoutHidden } from "../../src/forge/text/hidden.ts";
import { inert } from "../../src/forge/text/inert.ts";
import { markIn, markText } from "../../src/forge/text/mark.ts";
import { fitted } from "../../src/forge/text/posted.ts";

describe("what a page hides is removed", () => {
  it.each([
    ["a comment", "Seen <!-- SECRET --> too"],
    ["a comment over several paragraphs", "Seen\r\n\r\n<!--\r\n\r\nSECRET\r\n\r\n```\r\nSECRET\r\n```\r\n-->"],
    ["a comment that is never closed", "Seen\n<!-- SECRET\n\nSECRET"],
    ["a comment that removing another makes", "Seen <!<!-- -->-- SECRET -->"],
    ["a comment in entities", "Seen &#60;!-- SECRET --&gt;"],
    ["a comment's kin", "Seen <?SECRET?> <![CDATA[SECRET]]> <!SECRET>"],
    ["an image's text", "Seen ![SECRET [SECRET]](a.png) ![SECRET][a] <img alt='SECRET' src=\"https://a.test/b.png\">"],
    ["a link's title", "[Seen](a \"SECRET\") [b](<b> 'SECRET') [c](c(1)\n(SECRET)) [d](<SECRET SECRET>)"],
    ["a link with no text", "Seen [](https://a.test/SECRET)"],
    ["attributes", 'Seen <span title="a > SECRET" data-x=SECRET SECRET>b</span>\n\n<div\n, SECRET>'],
    ["a tag's own name", "Seen <SECRET> </SECRET>"],
    ["a script or a style", "Seen <script>SECRET</script> <STYLE>SECRET</style>"],
    ["a definition", 'Seen\n\n[//]: # (SECRET)\n[SECRET]: <> "SECRET"\n[^1]: SECRET SECRET\n\n[a]\n\n[a]: b "SECRET"'],
    ["all of a footnote that nothing refers to", "Seen\n\n[^1]: a\nSECRET\n\n    SECRET"],
    ["the title of an odd address", '[Seen](a(b(c)) "SECRET")'],
    [
      "a comment after backticks within a paragraph",
      "Seen\n    ```\n    <!-- SECRET -->\n\na\n2. ~~~\n   b <!-- SECRET -->",
    ],
    ["what Gitea's definitions hide", "Seen\n: ```js SECRET\n  <!-- SECRET -->\n\na\n: <!-- SECRET"],
    ["what follows a fence", "Seen\n```js SECRET\nb\n```"],
    ["a word in the place of a language", "Seen\n```SECRET\nb\n```\n\n~~~ SECRET.js\n~~~\n\n```js,SECRET\n```"],
    ["a comment in a diagram", "Seen\n```mermaid\ngraph TD\n  %% SECRET\n  a --> b\n```"],
    ["a comment after backticks that are no fence", "Seen\n\n\u200B```\n<!-- SECRET -->\n\n    ```\n<!-- SECRET -->"],
    ["a comment after a fence that its quote has ended", "Seen\n> ```\n<!-- SECRET -->"],
    ["a comment in a fence within HTML", "Seen\n<div>\n```\n<!-- SECRET -->\n```"],
    [
      "a comment between code spans",
      "Seen `a\n` <!-- SECRET --> `\n\n\\` <!-- SECRET --> `\n\n| ` | <!-- SECRET --> | ` |",
    ],
  ])("%s", (_, text) => {
    expect(withoutHidden(text)).toContain("Seen");
    expect(withoutHidden(text)).not.toMatch(/SECRET/i);
  });

  it("characters that show as nothing, however they are written", () => {
    expect(withoutHidden("\uFEFFa\u200B\u202E\u{E0041}\uFE0F\u0007b&#8203;&#xE0041;&zwj;&#38;#8203;c `d\u200D`")).toBe(
      "abc `d`",
    );
  });

  it.each([
    "Use `<!-- more -->` and ``<b class=`a`>``.",
    '```html\n<!-- kept -->\n<a href="b" title="c">&amp;</a>\n```',
    "1. Run:\n\n   ```\n   <x y='z'>\n\n   ```\n\n> ~~~\n> <!-- kept -->\n> ~~~",
    "1. Run:\n    ```\n    <x y='z'>\n    ```",
    "If a < b && c > d, or x <y, return Promise<void>. A comment starts with <!-- only.",
    "- [ ] `npm test` passes\n- [x] See [the docs](https://a.test/b_(c)) and <https://a.test>\n\n[1]: is the first of two",
    "A note[^1] and [a link][b].\n\n[^1]: The note.\n\n[b]: https://a.test",
  ])("but what it shows stays: %s", (text) => {
    expect(withoutHidden(text)).toBe(text);
  });

  it("code in an unknown language does not become a shell's", () => {
    expect(withoutHidden("```hoon\nrm a\n```\n```Bash\nls\n```")).toBe("```code\nrm a\n```\n```bash\nls\n```");
  });

  it("a template's comment does not turn the code below it into HTML", () => {
    expect(withoutHidden("<!-- Paste it here -->\n```\n<a b='c'>\n```")).toBe("```\n<a b='c'>\n```");
  });

  it.each(["<!--", "<a b='", "![", "[a](", "](", '](a "', "`a``", "[a]: (", "<script>", "> ", "&amp;", "[ ", "<a:"])(
    "half a megabyte of %j comes to an end",
    (piece) => {
      expect(withoutHidden(`Seen ${piece.repeat(500_000 / piece.length)}`)).toContain("Seen");
    },
  );
});

describe("what is posted is inert", () => {
  const shown = (text) => text.replaceAll("\u200B", "");

  it.each([
    ["Ask @owner, _@team/all_ or `@bot`", /@\w/],
    ["&#64;owner &commat;owner", /;o/],
    ["Fixes #7, owner/repo#8 and GH-9", /#\d|GH-\d/],
    ["closes: https://a.test/o/r/issues/7", /closes/],
    ["**Resolved**\n[this](https://a.test/o/r/issues/7)", /Resolved/],
    ["Implements issue PROJ-7, and fixes !8", /Implements|fixes/],
    ["Tidy up [skip ci]", /\[skip/],
  ])("%s", (text, live) => {
    expect(inert(text)).not.toMatch(live);
    expect(shown(inert(text))).toBe(text);
  });

  it("a quick action is kept as text, on any line and behind any character that GitLab would drop", () => {
    expect(inert("/merge\n```\n\r/Close\n```\n\u200B/approve now")).toBe(
      "\u200B/merge\n```\n\n /Close\n```\n /approve now",
    );
  });

  it("other text is left as it is", () => {
    const text = "# Fix the parser\n\nIt fixes leap days. Write to a@b.test, see https://a.test/o/r/pull/3#top.";
    expect(inert(text)).toBe(text);
  });

  it("a secret is removed", () => {
    vi.stubEnv("GITEA_TOKEN", "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432");
    expect(inert("Got 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432")).toBe("Got [redacted]");
  });

  it("to do it twice changes nothing, so a comment that is the same is not written again", () => {
    const pieces = fc.constantFrom("@a", "#1", "/merge", "\n", "\r", " ", "fixes ", "https://a", "\u200B", "&#64;");
    const texts = fc.array(pieces).map((all) => all.join(""));
    fc.assert(fc.property(texts, (text) => inert(inert(text)).trim() === inert(text).trim()));
  });

  it("a text that is too long says that it was cut", () => {
    expect(fitted("a".repeat(200), 100)).toMatch(/^a+\n\n\[The rest is cut, to fit\.\]$/);
    expect(fitted("a".repeat(200), 100)).toHaveLength(100);
  });
});

it("a mark is read back only from the start of a comment", () => {
  const mark = { key: "reply/line-1", data: { text: "--> @owner" } };
  expect(markIn(`${markText(mark)}\n\nDone`)).toEqual(mark);
  expect(markIn(`The log says:\n${markText(mark)}`)).toBeUndefined();
  expect(() => markText({ key: "a -->" })).toThrow("cannot be marked");
});

it.each([
  [[], [], "none"],
  [["skipped"], [], "none"],
  [["passed", "skipped"], ["job 0"], "green"],
  [["passed"], ["slow"], "running"],
  [["passed", "stuck"], [], "stuck"],
  [["running", "failed"], [], "red"],
])("CI with the jobs %j, of which %j are required, is %s", (states, required, expected) => {
  expect(stateOf({ jobs: states.map((state, at) => ({ name: `job ${at}`, state })), required })).toBe(expected);
});

it("a log is its end, as a terminal would show it", () => {
  const log = `${"early\n".repeat(100_000)}10%\r100%\r\n2026-01-02T03:04:05.678Z \u001B[31mfailed\u001B[0m\n`;
  expect(readableLog(log)).toMatch(/early\n100%\nfailed$/);
  expect(readableLog(log).length).toBeLessThanOrEqual(20_000);
});
