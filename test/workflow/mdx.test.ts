import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { scratch } from "../support/scratch.ts";
import { DIST, load, workflow } from "./load.ts";

function prompt(mdx, { props = "", files = {}, dist = DIST } = {}) {
  const flow = workflow('import Prompt from "./prompt.mdx";', `<Prompt ${props} />`, "agent={{ generate() {} }}");
  return load({ "flow.tsx": flow, "prompt.mdx": mdx, ...files }, { dist });
}

const MARKDOWN = `# Review

Setext
------

Some *emphasis*, __strength__, \`code {x}\`, snake_case, \\*stars\\*, R&D and a [link](https://a.test "title").
A second line, with [a reference][ref].

3. three
4. four
   * nested
     + deeper

- [ ] todo

> quoted
>
> > twice

~~~ts
if (a < b) { return "\\{"; }
~~~

| a | b |
|---|--:|
| 1 | 2 |

***

[ref]: https://b.test`;

it("keeps Markdown exactly as it was written", async () => {
  expect(await prompt(`${MARKDOWN}\n`)).toMatchObject({ value: MARKDOWN, stderr: "" });
});

it("reads CRLF and a BOM, and leaves out front matter", async () => {
  const saved = `\uFEFF---\ntitle: {a <b\n---\n\n${MARKDOWN}\n`.replaceAll("\n", "\r\n");
  expect((await prompt(saved)).value).toBe(MARKDOWN);
});

it("keeps a rule at the start that is not front matter", async () => {
  expect((await prompt("---\nRead this.\n\n---")).value).toBe("---\nRead this.\n\n---");
});

it("fills in props, components and imports, and drops comments", async () => {
  const mdx = `import Rules from "./rules.mdx"
export const limit = 3

{/* a note */}

## Fix **{props.bug}**

| file | tries |
|---|---|
| {props.files[0]} | {limit} |

> {props.bug}

{props.files.map((file) => "- " + file).join("\\n")}

<Rules tone="brief" />

<context source="git">
  Line one
    and {props.bug}

  - item
</context>

<ol>
  {props.files.map((file) => <li>{file}</li>)}
</ol>

Write \\{ "a": \\<b&gt; \\}.`;
  const files = { "rules.mdx": "Be {props.tone}.\n" };
  expect(
    (await prompt(mdx, { props: 'bug="a<b & *c*" files={["x.ts", "y.ts"]}', files })).value,
  ).toBe(`## Fix **a<b & *c***

| file | tries |
|---|---|
| x.ts | 3 |

> a<b & *c*

- x.ts
- y.ts

Be brief.

<context source="git">
Line one
  and a<b & *c*

- item
</context>

1. x.ts
2. y.ts

Write { "a": <b> }.`);
});

it("gives the task's schema as props.schema, unless the author gives one", async () => {
  expect(JSON.parse((await prompt("{props.schema}")).value).required).toEqual(["ok"]);
  expect((await prompt("{props.schema}", { props: 'schema="mine"' })).value).toBe("mine");
});

it("takes an empty file", async () => {
  expect((await prompt("")).value).toBe("");
});

it.each([
  ["---\na: b\n---\n\nReply { ok: true, n: 1 }", 5],
  ["Title\n\n<context>\ntext", 3],
  ["Title\nwhen a <3", 2],
])("gives the file and line of the syntax error in %j", async (mdx, line) => {
  expect((await prompt(mdx)).message).toMatch(new RegExp(`prompt\\.mdx:${line}: Syntax error: .*For a plain \\{`));
});

it("gives the file and line of an expression that throws", async () => {
  expect((await prompt("# Title\n\nFix {props.bug.title}")).stack).toMatch(/prompt\.mdx:3:/);
});

it("says what to install when the compiler is absent", async () => {
  const project = fileURLToPath(new URL("..", DIST));
  const copy = scratch();
  for (const name of ["dist", "package.json"]) cpSync(join(project, name), join(copy, name), { recursive: true });
  mkdirSync(join(copy, "node_modules"));
  const installed = fileURLToPath(new URL("../../node_modules", import.meta.url));
  for (const name of readdirSync(installed).filter((name) => name !== "@mdx-js")) {
    symlinkSync(join(installed, name), join(copy, "node_modules", name));
  }
  const { message } = await prompt("Hello", { dist: pathToFileURL(join(copy, "dist/")).href });
  expect(message).toMatch(/prompt\.mdx: .*npm install @mdx-js\/mdx$/);
});
