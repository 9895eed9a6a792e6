import { Sequence } from "smithers-orchestrator";
import { expect, it } from "vitest";
import { z } from "zod";
import { promptText, withSchema } from "../../src/workflow/prompt.ts";

it("keeps text exactly, and leaves out what JSX leaves out", () => {
  const Greeting = ({ name }) => <>Hi {name}</>;
  expect(promptText(["  a <b> & *c*\n", 0, null, false, [<Greeting key="g" name="Ann" />, "\n"]])).toBe(
    "  a <b> & *c*\n0Hi Ann\n",
  );
});

it("sets blocks apart with one blank line", () => {
  const prompt = (
    <>
      Intro
      <h2>Task</h2>
      {"\n"}
      <p>
        Be <strong>very</strong> <em>brief</em>.<br />
        See <a href="https://a.test">this</a> and <code>{"`x`"}</code>.
      </p>
      <p>{null}</p>
      <hr />
      <blockquote>
        <p>One</p>
        <p>Two</p>
      </blockquote>
      The end
    </>
  );
  expect(promptText(prompt)).toBe(
    "Intro\n\n## Task\n\nBe **very** *brief*.\nSee [this](https://a.test) and `` `x` ``.\n\n---\n\n> One\n>\n> Two\n\nThe end",
  );
});

it("numbers and nests lists, whatever component makes their items", () => {
  const Item = ({ children }) => <li>{children}</li>;
  const prompt = (
    <ol start={9}>
      <Item>nine</Item>
      <li>
        ten
        <ul>
          <li>{"a\nb"}</li>
          {false}
          <li>c</li>
        </ul>
      </li>
    </ol>
  );
  expect(promptText(prompt)).toBe("9. nine\n10. ten\n    - a\n      b\n    - c");
});

it("fences code with more backticks than it holds", () => {
  const prompt = (
    <pre>
      <code className="language-md">{"  a\n```\n"}</code>
    </pre>
  );
  expect(promptText(prompt)).toBe("````md\n  a\n```\n````");
});

it("writes a table", () => {
  const prompt = (
    <table>
      <thead>
        <tr>
          <th>a</th>
          <th>b</th>
        </tr>
      </thead>
      <tr>
        <td>x|y</td>
        <td />
      </tr>
    </table>
  );
  expect(promptText(prompt)).toBe("| a | b |\n| --- | --- |\n| x\\|y |  |");
});

it("keeps other tags as tags", () => {
  expect(promptText(<file name="a.ts">text</file>)).toBe('<file name="a.ts">text</file>');
});

it("refuses data, and workflow components", () => {
  expect(() => promptText(["Fix ", { bug: 1 }])).toThrow("not { bug: 1 }. Use JSON.stringify");
  expect(() => promptText(Promise.resolve("Fix"))).toThrow("cannot hold a promise");
  expect(() => promptText(<Sequence />)).toThrow("<Sequence> cannot appear inside a prompt");
});

it("gives the schema to an MDX prompt that a function returns", async () => {
  const MDXContent = ({ schema, name }) => [name, JSON.parse(schema).type];
  const prompt = withSchema(async ({ name }) => <MDXContent name={name} />, z.object({}));
  expect(promptText(await prompt({ name: "an " }))).toBe("an object");
});
