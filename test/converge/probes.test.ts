import { describe, expect, it } from "vitest";
import { probesOf, textWith } from "../../src/converge/proof/probes/list.ts";
import { outcomeOf } from "../../src/converge/proof/probes/outcome.ts";

/** Each line begins with a space, `-` or `+`, as in a diff. */
function fileOf(path, diff, ending = "\n") {
  const lines = diff.split("\n");
  const without = (sign) => lines.flatMap((line) => (line[0] === sign ? [] : line.slice(1) + ending)).join("");
  const hunks = [];
  let at = 0;
  for (const [index, line] of lines.entries()) {
    if (/^[-+]/.test(line) && !/^[-+]/.test(lines[index - 1] ?? "")) hunks.push({ start: at, count: 0, removed: [] });
    if (line[0] === "-") hunks.at(-1).removed.push(line.slice(1) + ending.slice(0, -1));
    else at++;
    if (line[0] === "+") hunks.at(-1).count++;
  }
  return { path, before: without("+"), after: without("-"), hunks };
}

const probes = (path, diff) =>
  probesOf([fileOf(path, diff)]).map(({ kind, line, endLine, lines }) =>
    `${kind} ${line}-${endLine} ${kind === "undo" ? "" : lines.join().trim()}`.trim(),
  );
const mutants = (path, line) => probes(path, `+${line}`).flatMap((each) => /^mutate \S+ (.*)/.exec(each)?.[1] ?? []);

it.each([
  ["a comment", "a.js", "+// a + b\n f();"],
  ["one after code", "a.go", "-x := 1\n+x := 1 // one"],
  ["a line of a long one", "a.c", " /*\n+   if (a < b) return;\n  */"],
  ["a docstring", "a.py", ' def f():\n     """Adds.\n+    a + b\n     """\n     return 1'],
  ["a shell's comment", "a.sh", "+# rm\n ls"],
  ["a comment in data", "a.yml", "+# why\n a: 1"],
  ["quotes and semicolons", "a.ts", "-f('a')\n+f(\"a\");"],
  ["wrapped lines", "a.js", "-f(a, x => b);\n+f(\n+  a,\n+  (x) => b,\n+);"],
  ["wider indentation", "a.py", " if a:\n-  f()\n+    f()"],
  ["imports", "a.ts", '+import {\n+  a,\n+} from "a";\n f();'],
  ["types", "a.ts", " interface A {\n+  b: 1;\n }"],
  ["Rust's tests", "a.rs", " fn f() {}\n #[cfg(test)]\n mod tests {\n+    fn g() { assert!(1 == 1); }\n }"],
])("leaves out %s", (_, path, diff) => {
  expect(probes(path, diff)).toEqual([]);
  expect(probes(path, `+other\n \n${diff}`).filter((each) => !/ 1-1/.test(each))).toEqual([]);
});

it.each([
  ["a space in a string", "a.js", '-f("a b");\n+f("ab");'],
  ["what looks like a comment in a string", "a.js", '-f("http://a");\n+f("http://b");'],
  ["or in a pattern", "a.js", "-f(/[/*]/, a);\n+f(/[/*]/, b);"],
  ["a line that leaves its block", "a.py", " if a:\n     f()\n-    g()\n+g()"],
  ["a string that is no docstring", "a.py", ' f(\n-    """a"""\n+    """b"""\n )'],
  ["code that was only removed", "a.js", " f();\n-g();\n h();"],
  ["data", "a.json", '-{ "a": 1 }\n+{ "a": 2 }'],
])("undoes %s", (_, path, diff) => {
  expect(probes(path, diff)[0]).toMatch(/^undo/);
});

it.each([
  [
    "a.js",
    "if (a >= 10 && b === c) f();",
    ["if (a > 10 && b === c) f();", "if (a >= 10 && b !== c) f();", "if (a >= 10 || b === c) f();"],
  ],
  ["a.py", "x = not a or True", ["x = not a and True", "x = a or True", "x = not a or False"]],
  ["a.go", "n += a*b", ["n -= a*b", "n += a+b"]],
  ["a.js", "x = x > top ? top : x;", ["x = x <= top ? top : x;"]],
  ["a.js", 'return "big";', ['return "";']],
  ["a.js", 'f("1 + 2" + a); // a < b', []],
  ["a.rs", "fn f<'a>(a: &'a Vec<u8>) -> Box<T> {}", []],
  ["a.js", "console.log(a + 1);", []],
])("in %s, mutates %s", (path, line, expected) => {
  expect(mutants(path, line)).toEqual(expected);
});

it("tries whole hunks first, then blocks, then lines, and the hunks in turn", () => {
  const diff = ` function f(a) {
+  // Small ones are free.
+  if (a === b) {
+    return c;
+  }
+  g(true);
   h();
-  return a;
+  return a * c;
 }`;
  expect(probes("a.js", diff)).toEqual([
    "undo 3-6",
    "undo 8-8",
    "remove 3-5",
    "mutate 3-3 if (a !== b) {",
    "mutate 8-8 return a + c;",
    "mutate 6-6 g(false);",
    "remove 4-4",
    "remove 8-8",
    "remove 6-6",
  ]);
});

it("removes no declaration that is used, and leaves no block of Python empty", () => {
  const diff = "+def used():\n+    g()\n+@cached\n+def other():\n+    used()";
  expect(probes("a.py", diff)).toEqual(["undo 1-5", "remove 3-5", "remove 2-2 pass", "remove 5-5 pass"]);
});

it.each(["\n", "\r\n"])("undoes a hunk exactly, with the ending %j", (ending) => {
  const file = fileOf("a.js", " f();\n-g();\n-h();\n+i();\n j();", ending);
  expect(textWith(probesOf([file])[0])).toBe(file.before);
});

describe("a run of a check on broken source", () => {
  const report = (failed, tests = []) => ({ passed: 2, failed, skipped: 0, tests });
  const old = [{ name: "old", status: "failed" }];
  it.each([
    ["unnoticed", "passes", { ok: true }],
    ["unnoticed", "fails as it did", { report: report(1, old) }, { report: report(1, old), knownFailures: ["old"] }],
    ["noticed", "fails a test", { report: report(1) }, { report: report(0) }],
    ["noticed", "fails with no test named", {}],
    ["noticed", "is stopped", { exitCode: undefined }],
    ["inconclusive", "cannot load a file", { report: report(1), output: "SyntaxError: Unexpected token" }],
    ["inconclusive", "cannot build a package", { report: report(1), output: "FAIL\tshop [build failed]" }],
    ["inconclusive", "never reaches its tests", {}, { report: report(0) }],
    ["inconclusive", "prints a compiler's errors", { errors: 2 }],
    ["inconclusive", "is a linter's", { command: "npx prettier --check ." }],
    ["inconclusive", "fails in its set-up", { setupFailed: true }],
  ])("is %s if it %s", (outcome, _, run, intact = {}) => {
    const usual = { command: "./check", output: "" };
    expect(outcomeOf({ ...usual, ok: false, exitCode: 1, ...run }, { ...usual, ...intact })).toBe(outcome);
  });
});
