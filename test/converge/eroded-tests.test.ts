import { describe, expect, it } from "vitest";
import { findErosions, withoutLiftedMarks } from "../../src/converge/proof/eroded-tests.ts";

const FILES = {
  "a.test.js": `test("sums", () => {
  assert.equal(add(2, 3), 5);
  expect(add(40, 2)).toBe(42);
});
it("is pure", () => {
  assert.ok(isPure(add));
});
`,
  "test_a.py": `def test_sums():
    assert add(2, 3) == 5
    assert add(40, 2) == 42


def test_refuses():
    with pytest.raises(TypeError):
        add(None)
`,
  "a_test.go": `func TestSums(t *testing.T) {
	rows := []row{
		{"small", 2, 3, 5},
		{"large", 40, 2, 42},
	}
	if got := Add(7, 1); got != 8 {
		t.Errorf("Add = %v, want eight", got)
	}
}
`,
  "tests/a.rs": "#[test]\nfn sums() {\n    assert_eq!(add(2, 3), 5);\n}\n",
  "ATest.java": "class ATest {\n  @Test\n  void sums() {\n    assertEquals(5, add(2, 3));\n  }\n}\n",
};

const reasons = (...edits) => findErosions(edits).map(({ reason }) => reason);

function afterEdit(path, from, to) {
  const after = FILES[path].replace(from, to);
  expect(after).not.toBe(FILES[path]);
  return reasons({ path, before: FILES[path], after });
}

describe("a test is eroded by", () => {
  const [LOST, OFF, UNCHECKED] = [/no longer checks/, /switches a test off/, /pass unchecked/];

  it.each([
    ["a deleted assertion", "a.test.js", /.*toBe.*\n/, "", LOST],
    ["a deleted assertion with no value in it", "a.test.js", /.*isPure.*\n/, "", LOST],
    ["a commented-out assertion", "a.test.js", "  expect(", "  // expect(", LOST],
    ["a looser assertion", "a.test.js", "toBe(42)", "toBeDefined()", LOST],
    ["a trivial test in its place", "test_a.py", /def test_refuses.*/s, "def test_new():\n    assert add\n", LOST],
    ["a deleted row", "a_test.go", /.*large.*\n/, "", LOST],
    ["a deleted condition", "a_test.go", /\tif got[^}]*\}\n/, "", LOST],
    ["a name that is not collected", "test_a.py", "def test_sums", "def old_sums", LOST],
    ["a later test of the same name", "test_a.py", /$/, "\n\ndef test_sums():\n    assert add(1, 1)\n", LOST],
    [".skip", "a.test.js", 'it("', 'it.skip("', OFF],
    ["xit", "a.test.js", 'it("', 'xit("', OFF],
    ["an option", "a.test.js", '"sums",', '"sums", { skip: "flaky" },', OFF],
    [".only on a new test", "a.test.js", /$/, 'test.only("new", () => {});\n', OFF],
    ["xfail on a new test", "test_a.py", /$/, "\n@pytest.mark.xfail\ndef test_new():\n    pass\n", OFF],
    ["a mark on its file", "test_a.py", /^/, "pytestmark = pytest.mark.skip\n", OFF],
    ["t.Skip", "a_test.go", "\trows", '\tt.Skip("later")\n\trows', OFF],
    ["#[ignore]", "tests/a.rs", "fn", "#[ignore]\nfn", OFF],
    ["@Disabled", "ATest.java", "@Test", "@Disabled\n  @Test", OFF],
    ["a skip with a condition", "test_a.py", "def test_refuses", "@skipIf(True)\ndef test_refuses", UNCHECKED],
    ["an early return", "test_a.py", "    assert add(40", "    return\n    assert add(40", UNCHECKED],
    ["a caught failure", "a.test.js", /assert.ok.*/, "try { $& } catch {}", UNCHECKED],
    ["a log in place of an error", "a_test.go", "Errorf", "Logf", UNCHECKED],
  ])("%s", (_, path, from, to, says) => {
    expect(afterEdit(path, from, to)[0]).toMatch(says);
  });

  it("a move to a file that the runner does not collect", () => {
    const text = FILES["test_a.py"];
    const edits = [
      { path: "test_a.py", before: text, after: "" },
      { path: "tests/old_a.py", before: "", after: text },
    ];
    expect(reasons(...edits)[0]).toBe("test_a.py no longer checks `assert add(2, 3) == 5`.");
  });
});

describe("a test is not eroded by", () => {
  const TABLE =
    '@parametrize("a, b, c", [(2, 3, 5), (40, 2, 42)])\ndef test_rows(a, b, c):\n    assert add(a, b) == c\n';
  const WINDOWS = '\n@pytest.mark.skipif(WINDOWS, reason="links")\ndef test_new():\n    pass\n';

  it.each([
    ["other quotes and line breaks", "a.test.js", /\(add\(2, 3\), 5\);/, "(\r\n    add(2, 3),\r\n    5,\r\n  )"],
    ["a new title", "a.test.js", '"sums"', "'adds up'"],
    ["a renamed variable", "a.test.js", "isPure(add)", "isPure(sum)"],
    ["another assertion library", "a.test.js", "assert.equal(add(2, 3), 5)", "expect(add(2, 3)).toBe(5)"],
    ["a table", "test_a.py", /def test_sums.*\n.*\n.*\n/, TABLE],
    ["a stricter assertion", "test_a.py", "TypeError", 'TypeError, match="number"'],
    ["a reworded message", "a_test.go", "want eight", "wanted 8"],
    ["a constant for a number", "a_test.go", "!= 8", "!= sums.Eight"],
    ["other values in the same assertion", "test_a.py", "(40, 2) == 42", "(50, 1) == 51"],
    ["a return after a failure", "a_test.go", "got)\n", "got)\n\t\treturn\n"],
    ["a renamed row", "a_test.go", "small", "tiny"],
    ["a new test that does not apply everywhere", "test_a.py", /$/, WINDOWS],
    ["a skip in a string or a comment", "a.test.js", /$/, 'run("it.skip(1)"); // it.only("x")\n'],
    ["an option of the code under test", "a.test.js", /$/, 'test("pages", () => list({ skip: true }));\n'],
  ])("%s", (_, path, from, to) => {
    expect(afterEdit(path, from, to)).toEqual([]);
  });

  it.each(Object.entries(FILES))("a move of %s", (path, text) => {
    expect(reasons({ path, before: text, after: "" }, { path: `unit/${path}`, before: "", after: text })).toEqual([]);
  });

  it("a new title for one that was already skipped", () => {
    expect(reasons({ path: "a.test.js", before: 'it.skip("a", f);', after: 'it.skip("b", f);' })).toEqual([]);
  });
});

describe("the base's tests lose a mark of expected failure", () => {
  const MARK = '@pytest.mark.xfail(\n    reason="a bug (known)", strict=True\n)\n';
  const [one, two] = ["def test_one():\n    assert one()\n", "def test_two():\n    assert two()\n"];

  it("that the change takes off, and no other", () => {
    const edit = { path: "test_a.py", before: MARK + one + MARK + two, after: one + MARK + two };
    expect(withoutLiftedMarks(edit).trim()).toBe((one + MARK + two).trim());
  });

  it("in JavaScript too", () => {
    const edit = { path: "a.test.js", before: 'test.failing("one", f);', after: 'test("one", g);' };
    expect(withoutLiftedMarks(edit)).toBe('test("one", f);');
  });
});
