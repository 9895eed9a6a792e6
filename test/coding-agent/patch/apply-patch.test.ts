import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { applyPatch } from "../../../src/coding-agent/patch/apply-patch.ts";
import { scratch } from "../../support/scratch.ts";
import { diffOf, envelope, snapshot } from "./support.ts";

const update = (...lines) => envelope("*** Update File: f", ...lines);
const diff = (...lines) => diffOf("f", ...lines);

function patched(before, patch) {
  const cwd = scratch({ f: before });
  applyPatch(patch, { cwd });
  return readFileSync(join(cwd, "f"), "utf8");
}

/** The error, having checked that nothing under `watched` changed. */
function refusal(cwd, patch, watched = cwd) {
  const before = snapshot(watched);
  try {
    applyPatch(patch, { cwd });
  } catch (error) {
    expect(snapshot(watched)).toEqual(before);
    return error;
  }
  throw new Error("The patch was applied");
}

const TWINS = "def a():\n    x = 1\n    return x\n\ndef b():\n    x = 1\n    return x\n";
const SECOND = "def a():\n    x = 1\n    return x\n\ndef b():\n    x = 2\n    return x\n";
const FIRST = "def a():\n    x = 2\n    return x\n\ndef b():\n    x = 1\n    return x\n";
const BUMP = ["-    x = 1", "+    x = 2"];

test.each([
  ["wrong line numbers and counts", "a\nb\nc\n", diff("@@ -40,9 +77,1 @@", " a", "-b", "+B", " c"), "a\nB\nc\n"],
  ["counts that stop before the change", "a\n\nb\n", diff("@@ -1 +1 @@", " a", "", "-b", "+B"), "a\n\nB\n"],
  ["no numbers", "a\nb\n", diff("@@ ... @@", "-b", "+B"), "a\nB\n"],
  ["hunks out of order", "a\nb\nc\n", update("@@", "-c", "+C", "@@", "-a", "+A"), "A\nb\nC\n"],
  ["hunks that share context", "a\nb\nc\n", update("@@", "-a", "+A", " b", "@@", " b", "-c", "+C"), "A\nb\nC\n"],
  ["space at the ends of lines", "a  \nb\t\n", update(" a", "-b", "+B"), "a  \nB\n"],
  ["lost indentation", "  if:\n    b\n", update(" if:", "-  b", "+  c", "+    d"), "  if:\n    c\n      d\n"],
  ["extra indentation", "if:\n  b\n", update("   if:", "-    b", "+    c", "+      d"), "if:\n  c\n    d\n"],
  ["spaces for tabs", "{\n\tb\n", update(" {", "-    b", "+    c", "+        d"), "{\n\tc\n\t\td\n"],
  ["context with no leading space", "if:\n  a\n", update("if:", "  a", "+  b"), "if:\n  a\n  b\n"],
  ["space inside a line", "x  =  1\n", update("-x = 1", "+x = 2"), "x = 2\n"],
  ["retyped punctuation", "“à” — b\nc\n", update(' "à" - b', "-c", "+C"), "“à” — b\nC\n"],
  ["a blank line left out", "a\n\nb\n", update(" a", " b", "+c"), "a\n\nb\nc\n"],
  ["a blank line made up", "a\nb\n", update(" a", " ", "-b", "+B"), "a\nB\n"],
  ["an exact match before a loose one", " a\na\n", update("-a", "+b"), " a\nb\n"],
  ["an exact line number among twins", TWINS, diff("@@ -6 +6 @@", ...BUMP), SECOND],
  ["an anchor", TWINS, update("@@ def b():", ...BUMP), SECOND],
  [
    "an anchor with a twin below its block",
    TWINS,
    update("@@ def a", "-    return x", "+    pass"),
    TWINS.replace("return x", "pass"),
  ],
  [
    "an anchor that is also the end of a word",
    "a subtotal\n x\nsubtotal, total\n x\n",
    update("@@ total", "- x", "+ y"),
    "a subtotal\n x\nsubtotal, total\n y\n",
  ],
  [
    "a blank line under a later header",
    "a\n",
    diff("@@ -1 +1 @@", "-a", "+b") + diff("", "@@ -1 +1 @@", "-b", "+c"),
    "c\n",
  ],
  ["a blank line above a move", "a\n", update("", "*** Move to: f", "-a", "+b"), "b\n"],
  ["nested anchors", "A\n f\n  x\nB\n f\n  x\n", update("@@ B", "@@ f", "-  x", "+  y"), "A\n f\n  x\nB\n f\n  y\n"],
  ["an anchor that is also context", TWINS, update("@@ def a():", " def a():", ...BUMP), FIRST],
  ["an insertion under an anchor", "a\nb\n", update("@@ a", "+x"), "a\nx\nb\n"],
  ["an insertion with nothing to go by", "a\n", update("@@", "+x"), "a\nx\n"],
  ["the end of the file", "x\ny\nx\n", update("-x", "+z", "*** End of File"), "x\ny\nz\n"],
  ["a CRLF file", "a\r\nb\r\n", update(" a", "-b", "+B", "+C"), "a\r\nB\r\nC\r\n"],
  ["a CRLF patch", "a\nb\n", diff("@@", " a", "-b", "+B").replaceAll("\n", "\r\n"), "a\nB\n"],
  ["mixed endings", "a\nb\r\nc\r\nd\n", update(" b", "-c", "+C"), "a\nb\r\nC\r\nd\n"],
  ["no last line break", "a\r\nb", update(" b", "+c"), "a\r\nb\r\nc"],
  ["a byte order mark", "\uFEFFa\nb\n", `\uFEFF${update("+0", " a")}`, "\uFEFF0\na\nb\n"],
  ["prose and a fence", "a\n", `Here:\n\`\`\`diff\n${diff("@@ -1 +1 @@", "-a", "+b")}\`\`\`\n- I changed a.\n`, "b\n"],
  ["a here-document's marks", "a\n", `apply_patch <<'EOF'\n${update("-a", "+b")}EOF\n`, "b\n"],
  ["an indented envelope", "a\n", update("-a", "+b").replace(/^/gm, "    "), "b\n"],
  ["markers as context", "*** End Patch\na\n", update(" *** End Patch", "-a", "+b"), "*** End Patch\nb\n"],
  ["one file twice", "a\n", update("-a", "+b", "*** Update File: ./f", "-b", "+c"), "c\n"],
  ["a backup's name", "a\n", "--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n", "b\n"],
])("it takes %s", (_, before, patch, after) => {
  expect(patched(before, patch)).toBe(after);
});

test.each([
  [
    "an envelope",
    envelope(
      "*** Add File: d/é à",
      "+1",
      "",
      "+2",
      "*** Delete File: old/x",
      "*** Update File: m",
      "*** Move to: n",
      "-m",
      "+n",
      "*** Update File: u",
      "-u",
      "+v",
    ),
  ],
  [
    "a diff whose counts run into the next header",
    [
      "--- /dev/null\n+++ b/d/é à\n@@ -0,0 +1 @@\n+1\n\n+2",
      "--- a/old/x\n+++ /dev/null\n@@ -1,2 +0,1 @@\n-x",
      "--- a/m\n+++ b/n\n@@ -1,2 +1,2 @@\n-m\n+n",
      diffOf("u", "@@", "-u", "+v"),
    ].join("\n"),
  ],
])("%s adds, deletes, moves and updates", (_, patch) => {
  const cwd = scratch({ "old/x": "x\n", m: "m\n", u: "u\n" });
  expect(applyPatch(patch, { cwd }).filesChanged.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
    "add d/é à",
    "delete old/x",
    "delete m",
    "add n",
    "update u",
  ]);
  expect(snapshot(cwd)).toEqual(snapshot(scratch({ "d/é à": "1\n\n2\n", n: "n\n", u: "v\n" })));
});

test("it takes a series from git format-patch", () => {
  const cwd = scratch({ f: "a\n" });
  const git = (...args) => execFileSync("git", args, { cwd });
  git("init", "-q");
  for (const text of ["a\n", "b\n", "b\nc\n"]) {
    writeFileSync(join(cwd, "f"), text);
    git("add", ".");
    git("commit", "-qm", "Change\n\n- a point\n+ another");
  }
  expect(patched("a\n", git("format-patch", "--stdout", "-2"))).toBe("b\nc\n");
});

test.each([
  ["1970-01-01 00:00:00.000000000 +0000", "delete"],
  ["1969-12-31 19:00:00.000000000 -0500", "delete"],
  ["1970-01-01 05:30:00.000000000 +0530", "delete"],
  ["1970-01-01 00:00:00.000000000 -0500", "update"],
])("to diff -N, an emptied file dated %s is a case of %s", (stamp, kind) => {
  const patch = `diff -ruN a/f b/f\n--- a/f\n+++ b/f\t${stamp}\n@@ -1 +0,0 @@\n-a\n`;
  expect(applyPatch(patch, { cwd: scratch({ f: "a\n" }) }).filesChanged).toEqual([{ path: "f", kind }]);
});

test("a file keeps its mode through an update, a move and a replacement", () => {
  const cwd = scratch({ f: "a\n", m: "a\n", r: "a\n" });
  for (const [name, mode] of Object.entries({ f: 0o750, m: 0o444, r: 0o600 })) chmodSync(join(cwd, name), mode);
  applyPatch(
    update("-a", "+b", "*** Update File: m", "*** Move to: n", "*** Delete File: r", "*** Add File: r", "+b"),
    { cwd },
  );
  expect(["f", "n", "r"].map((name) => statSync(join(cwd, name)).mode & 0o777)).toEqual([0o750, 0o444, 0o600]);
});

test.each([
  ["twins", TWINS, update(...BUMP), /^f: hunk 1 of 1 is ambiguous: it matches at lines 2 and 6/],
  ["twins, near a stated line", TWINS, diff("@@ -5 +5 @@", ...BUMP), /ambiguous/],
  ["twins in an anchor's block", "f\n a\n x\n x\n", update("@@ f", "- x", "+ y"), /ambiguous/],
  ["twins under an anchor that is not there", TWINS, update("@@ def c():", ...BUMP), /ambiguous/],
  ["a match above its anchor", "a\n x\nb\n y\n", update("@@ b", "- x", "+ z"), /does not match under "b"/],
  ["an insertion under twin anchors", "a\na\n", update("@@ a", "+x"), /ambiguous/],
  ["an insertion past the end", "a\n", diff("@@ -9,0 +10 @@", "+x"), /the file has 1/],
  ["overlapping hunks", "a\n", update("@@", "-a", "+b", "@@", "-a", "+c"), /earlier hunk/],
  ["a patch that is in already", "a\nB\n", update(" a", "-b", "+B"), /applied already/],
  ["adding what exists", "a\n", envelope("*** Add File: f", "+b"), /already exists/],
  [
    "moving onto what exists",
    "a\n",
    envelope("*** Add File: g", "*** Update File: g", "*** Move to: f"),
    /already exists/,
  ],
  ["a missing file", "", envelope("*** Delete File: g"), /^g: there is no such file/],
  ["a deletion of other lines", "a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", /does not list, such as: b/],
  ["a file inside a file", "", envelope("*** Add File: f/g", "+a"), /f is a file/],
  ["a name too long to write", "a\n", update("-a", "+b", `*** Add File: d/${"n".repeat(300)}`, "+a"), /ENAMETOOLONG/],
])("it refuses %s", (_, f, patch, message) => {
  expect(refusal(scratch({ f }), patch)).toMatchObject({
    code: "PATCH_FAILED",
    message: expect.stringMatching(message),
  });
});

test.each([
  ["nothing", "", /is empty/],
  ["prose", "Change a to b.\n", /names no file/],
  ["an envelope that was cut off", "*** Begin Patch\n*** Add File: g\n+a\n", /cut off/],
  ["a new file with no plus signs", envelope("*** Add File: g", "text"), /must start with \+/],
  ["an unknown section", envelope("*** Rename File: g"), /^Line 2 .*found: \*\*\* Rename/],
  ["an unknown section after a new file", envelope("*** Add File: g", "*** Rename File: g"), /Rename/],
  ["a hunk with no change", update(" a"), /no line that starts with/],
  ["a hunk with no file", `@@\n-a\n${diff("@@", "-a")}`, /has no "--- a/],
  [
    "a change in a later fence, with no header",
    `\`\`\`diff\n${diff("@@ -1 +1 @@", "-a", "+b")}\`\`\`\nAlso:\n\`\`\`diff\n+c\n\`\`\`\n`,
    /start each hunk/,
  ],
  ["the combined diff of a merge", diff("@@@ -1,1 -1,1 +1,2 @@@", "  a", "++b"), /combined diff/],
  ["both formats at once", diff("@@ -1 +1 @@", "-a", "+b") + envelope("*** Delete File: f"), /one format/],
  ["a diff after an envelope", update("-a", "+b") + diffOf("g", "@@", "+b"), /one format/],
  ["a binary change", "diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n", /binary/],
  ["a link", "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/\n", /symbolic link/],
  ["UTF-16", Buffer.from(`\uFEFF${update("-a")}`, "utf16le"), /UTF-16/],
  ["too many lines", "\n".repeat(1_000_001), /Split it/],
])("it cannot read %s", (_, patch, message) => {
  expect(refusal(scratch({ f: "a\n" }), patch)).toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringMatching(message),
  });
});

test("a failure names the file and shows the nearest match", () => {
  const cwd = scratch({ "total.py": "import os\n\ndef total(items):\n    return len(items)\n" });
  const patch = (...lines) => envelope("*** Add File: new", "+a", "*** Update File: total.py", ...lines);
  expect(refusal(cwd, patch(" def total(items):", "-    return 0", "+    return 1")).message.split("\n")).toEqual([
    "total.py: hunk 1 of 1 does not match. The nearest match is at line 3 (! marks what differs):",
    "      3 | def total(items):",
    "!     4 |     return len(items)",
    "The first line of the hunk that differs is:     return 0",
    "Copy the lines as the file has them, and send the whole patch again.",
    "No file was changed.",
  ]);
  expect(refusal(cwd, patch("-return len(item)")).message).toContain("!     4 |     return len(items)");
});

test("a write that fails late takes back the earlier ones, down to the files' identity", () => {
  const cwd = scratch({ f: "a\n", "d/gone": "a\n" });
  const identity = () =>
    ["f", "d/gone"].map((name) => statSync(join(cwd, name))).map(({ ino, mtimeMs }) => [ino, mtimeMs]);
  const before = identity();
  const patch = update(
    "-a",
    "+b",
    "*** Delete File: d/gone",
    "*** Add File: d",
    "*** Add File: e/new",
    `*** Add File: x/${"n".repeat(300)}`,
  );
  expect(refusal(cwd, patch).message).toContain("cannot be written");
  expect(identity()).toEqual(before);
});

describe("the workspace", () => {
  function nested() {
    const top = scratch({ "out/secret": "secret\n", "work/f": "a\n", "work/sub/g": "a\n", "work-2/x": "" });
    const cwd = join(top, "work");
    const links = {
      file: "../out/secret",
      folder: "../out",
      broken: "../out/new",
      loop: "loop",
      inner: "f",
      git: ".git",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
    execFileSync("git", ["init", "-q"], { cwd });
    return { top, cwd };
  }

  test.each([
    "../out/secret",
    "../work-2/new",
    "TOP/out/new",
    "file",
    "folder/secret",
    "folder/a/b",
    "broken",
    "broken/x",
    "loop",
    ".git/hooks/pre-commit",
    "sub/.GIT/config",
    "git/config",
  ])("%s is out of reach", (given) => {
    const { top, cwd } = nested();
    const path = given.replace("TOP", top);
    for (const patch of [
      envelope(`*** Add File: ${path}`, "+x"),
      envelope(`*** Delete File: ${path}`),
      envelope(`*** Update File: ${path}`, "-secrets", "+x"),
      envelope("*** Update File: f", `*** Move to: ${path}`),
      `diff --git a/x b/y\ncopy from ${path}\ncopy to y\n`,
    ]) {
      expect(refusal(cwd, patch, top).message).toMatch(/outside the workspace|broken symbolic link|git's own/);
    }
  });

  test("a link inside it is followed for an update, and is itself deleted", () => {
    const { cwd } = nested();
    applyPatch(envelope("*** Update File: inner", "-a", "+b"), { cwd });
    expect(snapshot(cwd)).toMatchObject({ inner: { link: "f" }, f: { bytes: "b\n" } });
    expect(applyPatch(envelope("*** Delete File: inner"), { cwd }).filesChanged).toEqual([
      { path: "inner", kind: "delete" },
    ]);
    expect(snapshot(cwd).f.bytes).toBe("b\n");
  });

  test("a link that the patch deletes leads no later file into its folder", () => {
    const { cwd } = nested();
    symlinkSync("sub", join(cwd, "link"));
    const patch = envelope("*** Delete File: link", "*** Add File: link/new", "+a");
    expect(refusal(cwd, patch).message).toContain("link that this patch deletes");
  });

  test("a hard link does not carry a change outside", () => {
    const { top, cwd } = nested();
    linkSync(join(top, "out/secret"), join(cwd, "hard"));
    applyPatch(envelope("*** Update File: hard", "-secret", "+x"), { cwd });
    expect(snapshot(top)).toMatchObject({ "out/secret": { bytes: "secret\n" }, "work/hard": { bytes: "x\n" } });
  });

  test("paths start from the current folder, which is never removed", () => {
    const { cwd } = nested();
    const patch = envelope("*** Delete File: g", "*** Update File: ../f", "-a", "+b", `*** Add File: ${cwd}/..h`);
    expect(applyPatch(patch, { cwd: join(cwd, "sub"), workspace: cwd }).filesChanged.map(({ path }) => path)).toEqual([
      "sub/g",
      "f",
      "..h",
    ]);
    expect(snapshot(cwd).sub).toBe("folder");
  });

  test("what is not a regular file is not read", async () => {
    const cwd = scratch();
    const server = createServer();
    onTestFinished(() => void server.close());
    await new Promise((resolve) => server.listen(join(cwd, "f"), () => resolve(undefined)));
    expect(() => applyPatch(update("-a"), { cwd })).toThrow("not a regular file");
  });
});
