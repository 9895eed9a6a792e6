import { expect, it } from "vitest";
import { readIssues } from "../../../src/converge/issues/read-issues.ts";
import { scratch } from "../../support/scratch.ts";

function read(heads, input = ".") {
  const files = Object.entries(heads).map(([name, head]) => [`${name}.md`, `---\n${head}\n---\n# ${name}\n`]);
  const issues = readIssues(input, { cwd: scratch(Object.fromEntries(files)) });
  return Object.fromEntries(issues.map(({ id, dependsOn = [] }) => [id, dependsOn]));
}

it.each([
  "dependencies: [TASK-7]",
  "dependencies:\n  - 'task-7'\n  - task-7",
  "Depends-On: 7",
  "dependsOn: #7",
  "depends_on: ./task-007 - Dates.md",
  'depends_on: ["[[task-007 - Dates]]"]',
])("finds the issue that %j names", (head) => {
  expect(read({ "task-007 - Dates": "id: task-7", "task-70": "x: y", last: head }).last).toEqual(["task-7"]);
});

it.each(["dependencies: []", "dependencies:", "depends_on: none", "depends_on: null"])("finds none in %j", (head) => {
  expect(read({ a: head })).toEqual({ a: [] });
});

it.each(["Done", "CLOSED", '"✅ Completed"', "won't fix"])(
  "leaves out the status %s, which satisfies a dependency",
  (status) => {
    const heads = { a: `Status: ${status}\ndepends_on: gone`, b: "depends_on: a\nstatus: Not done" };
    expect(read(heads)).toEqual({ b: [] });
  },
);

it.each([
  [{ a: "depends_on: b", b: "depends_on: c", c: "depends_on: b" }, "cycle, so none of these could start: b → c → b."],
  [{ a: "depends_on: a" }, "a → a"],
  [{ a: "depends_on: bb", b: "x: y" }, 'a.md depends on "bb", and no issue in its folder has that id'],
  [{ a: "depends_on: 1", "1-x": "x: y", "1-y": "x: y" }, "which could mean 1-x.md and 1-y.md"],
])("refuses %j", (heads, message) => {
  expect(() => read(heads)).toThrow(message);
});

it("takes with a single file those that it depends on, and no other", () => {
  expect(read({ a: "x: y", b: "depends_on: a", c: "depends_on: b", d: "x: y" }, "c.md")).toEqual({
    a: [],
    b: ["a"],
    c: ["b"],
  });
});
