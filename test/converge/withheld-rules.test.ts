import { expect, it } from "vitest";
import { aroundFailures } from "../../src/converge/checks/describe.ts";
import { concealer } from "../../src/converge/withheld/conceal.ts";
import { besides } from "../../src/converge/withheld/placing.ts";
import { whyUnfit } from "../../src/converge/withheld/vetting.ts";

const JS = `// The spec says so, in its third part.
it("parses the leap day of 2024", () => {
  const x = 1;
  expect(parse("2024-02-29").day).toBe(29);
});`;
const PYTHON = `def test_leap_days_parse_in_february():
    day = parse("2024-02-29").day
    assert day == 29`;

it.each([
  ["a code frame", ' 3 |   const x = 1;\n>  4 |   expect(parse("2024-02-29").day).toBe(29);\n  5 | });', "[…]"],
  [
    "pytest's listing",
    '    day = parse("2024-02-29").day\n>       assert day == 29\nE       assert 1 == 29',
    "[…]\nE       assert 1 == 29",
  ],
  ["a part of a line", 'Failed: parse("2024-02-29").day is 1', "Failed: […] is 1"],
  ["a comment", "It notes: The spec says so, in its third part.", "It notes: […]"],
  ["no test's name", "✖ parses the leap day of 2024\nFAILED test_leap_days_parse_in_february"],
  ["no message", "Expected: 29\nReceived: 1\nRangeError: 2024-02-29"],
])("conceals %s", (_, output, expected = output) => {
  const conceal = concealer([
    { path: "a.test.js", text: JS },
    { path: "test_a.py", text: PYTHON },
  ]);
  expect(conceal(output)).toBe(expected);
});

it.each([
  ["test/a.test.ts", "test/a_withheld.test.ts"],
  ["a_test.go", "a_withheld_test.go"],
  ["tests/test_a.py", "tests/test_a_withheld.py"],
  ["v1.2/AddTest.java", "v1.2/Add_withheldTest.java"],
])("puts a second %s at %s", (path, other) => {
  expect(besides(path)).toBe(other);
});

it("finds a test's message in the middle of a long output", () => {
  const passes = "--- PASS: TestOther (0.00s)\n".repeat(1_000);
  const failure = "    a_test.go:9: want 2\n--- FAIL: TestSums (0.00s)\n";
  const tests = [{ name: "shop › TestSums", status: "failed" }];
  const shown = aroundFailures(passes + failure + passes, { report: { tests } });
  expect([shown.includes(failure), shown.length < 2_000]).toEqual([true, true]);
});

const report = (failed) => ({ passed: 1, failed, skipped: 0, tests: [] });
const run = (output, more) => ({ command: "check", ok: false, exitCode: 1, output, report: report(1), ...more });
const GREEN = run("", { ok: true, report: report(0) });

it.each([
  ["an assertion", run("AssertionError"), GREEN],
  ["a function that the issue asks for", run("SyntaxError: does not provide an export named 'refund'"), GREEN],
  ["a module that it asks for", run("Error: Cannot find module '../src/refund.js'"), GREEN],
  ["the same in Go", run("./a_test.go:6:2: undefined: shop.Refund\nFAIL\tshop [build failed]"), GREEN],
  ["one failure more", run("", { report: report(2) }), run("")],
])("keeps a test that fails by %s", (_, failing, before) => {
  expect(whyUnfit([failing], [before], "Add `refund`.")).toBeUndefined();
});

it("keeps a test that fails by the error that the issue names", () => {
  const failing = run("SyntaxError: Unexpected token in JSON at position 0");
  expect(whyUnfit([failing], [GREEN], "`load` throws a SyntaxError on a BOM.")).toBeUndefined();
});

it.each([
  [/needs lodash/, run("ModuleNotFoundError: No module named 'lodash'"), GREEN],
  [/rejects it without running it/, run("SyntaxError: Unexpected token"), GREEN],
  [/rejects it without running it/, run("a.js:1:1: error: no", { report: undefined, errors: 1 }), GREEN],
  [/No check was seen to fail/, run(""), run("")],
])("drops one with %s", (reason, failing, before) => {
  expect(whyUnfit([failing], [before], "Add `refund`.")).toMatch(reason);
});
