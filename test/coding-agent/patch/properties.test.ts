import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createPatch, structuredPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyHunks } from "../../../src/coding-agent/patch/apply-hunks.ts";
import { applyPatch } from "../../../src/coding-agent/patch/apply-patch.ts";
import { parsePatch } from "../../../src/coding-agent/patch/parse.ts";
import { SmithersError } from "../../../src/system/errors.ts";
import { scratch } from "../../support/scratch.ts";
import { diffOf, envelope, fill, seeded, snapshot } from "./support.ts";

/** As bytes. Few and alike, so that hunks have twins, and many look like a patch's own syntax. */
const LINES = [
  "a",
  "b",
  "a",
  "}",
  "",
  "",
  " ",
  "\ta",
  "  a ",
  "-- a/f",
  "++ b/f",
  "- ",
  "--",
  "@@ -1 +1 @@",
  "```",
  "\\ No newline at end of file",
  "diff --git a/f b/f",
  "*** Begin Patch",
  "*** End Patch",
  "*** Add File: x",
  "\xC3\xA0",
  "\xE9",
  "a\rb",
  "\xEF\xBB\xBFa",
];
const PATHS = ["f", "g", "a/f", "b/f", "d", "d/e", "d/e/f", "with space", "é à", 'q"\\\t', "-x", "f.orig", "a b/c d"];

const line = fc.oneof({ arbitrary: fc.constantFrom(...LINES), weight: 4 }, fc.stringMatching(/^[ -~]{0,12}$/));
const splices = (item) => fc.array(fc.tuple(fc.nat(30), fc.nat(3), fc.array(item, { maxLength: 3 })), { maxLength: 4 });
const edited = (lines, edits) =>
  edits.reduce((all, [at, count, added]) => all.toSpliced(at % (all.length + 1), count, ...added), lines);

/** A file's bytes before and after. */
const change = (endings) =>
  endings.chain((ending) => {
    const ended = fc.tuple(line, ending).map((parts) => parts.join(""));
    const join = (lines, open) => (open ? lines.join("").replace(/\r?\n$/, "") : lines.join(""));
    return fc
      .tuple(fc.array(ended, { maxLength: 30, size: "max" }), splices(ended), fc.boolean(), fc.boolean())
      .map(([lines, edits, wasOpen, isOpen]) => [join(lines, wasOpen), join(edited(lines, edits), isOpen)]);
  });
const anyChange = change(fc.constantFrom(fc.constant("\n"), fc.constant("\r\n"), fc.constantFrom("\n", "\r\n")));
const apply = (before, patch) => applyHunks("f", before, parsePatch(Buffer.from(patch, "latin1"))[0].hunks);

test("any diff of one file round-trips", () => {
  const property = fc.property(anyChange, fc.integer({ min: 1, max: 4 }), ([before, after], context) => {
    fc.pre(before !== after);
    expect(apply(before, createPatch("f", before, after, undefined, undefined, { context }))).toBe(after);
  });
  fc.assert(property, seeded(1_000));
});

test("any diff from git round-trips, with its renames, copies and modes", () => {
  const [repository, cwd] = [scratch(), scratch()];
  const git = (...args) => execFileSync("git", args, { cwd: repository });
  const treeOf = (files) => {
    fill(repository, files);
    git("add", "-A");
    return String(git("write-tree")).trim();
  };
  git("init", "-q");
  const path = fc.constantFrom(...PATHS);
  const file = fc.record({
    from: path,
    to: fc.array(path, { maxLength: 2 }),
    stays: fc.boolean(),
    bytes: anyChange,
    modes: fc.tuple(fc.boolean(), fc.boolean()),
  });
  const flags = fc.subarray(["-C", "--no-prefix", "-U1", "--patience", "--stat", "--full-index"]);
  const property = fc.property(fc.array(file, { minLength: 1, maxLength: 6 }), flags, (files, flags) => {
    const side = (at, paths) =>
      files.flatMap((file) => paths(file).map((path) => ({ path, bytes: file.bytes[at], executable: file.modes[at] })));
    const before = side(0, ({ from }) => [from]);
    const patch = git(
      "diff",
      "-p",
      ...flags,
      treeOf(before),
      treeOf(side(1, ({ from, to, stays }) => (stays ? [from, ...to] : to))),
    );
    fc.pre(patch.length > 0);
    fill(cwd, before);
    applyPatch(patch, { cwd });
    expect(snapshot(cwd)).toEqual(snapshot(repository));
  });
  fc.assert(property, seeded(60));
});

test("a diff with no context round-trips", () => {
  const property = fc.property(change(fc.constant(fc.constant("\n"))), ([before, after]) => {
    fc.pre(before !== after && !before.startsWith("\xEF"));
    const patch = createPatch("f", before, after, undefined, undefined, { context: 0 });
    expect(apply(before, `diff --git f f\n${patch.slice(patch.indexOf("--- "))}`)).toBe(after);
  });
  fc.assert(property, seeded(500));
});

test("wrong numbers, lost indentation and other line endings give the same result, in both formats", () => {
  const given = fc.record({
    size: fc.integer({ min: 1, max: 30 }),
    edits: splices(fc.constant(0)),
    numbers: fc.infiniteStream(fc.nat(40)),
    ending: fc.constantFrom("\n", "\r\n"),
    margin: fc.constantFrom("", "    ", "\t"),
    inEnvelope: fc.boolean(),
  });
  const property = fc.property(given, ({ size, edits, numbers, ending, margin, inEnvelope }) => {
    const before = Array.from({ length: size }, (_, n) => `old ${n}`);
    const after = edited(before, edits).map((text, n) => text || `new ${n}`);
    const text = (lines, start = "", end = "\n") => lines.map((line) => start + line + end).join("");
    fc.pre(text(before) !== text(after));
    const number = () => numbers.next().value;
    const body = structuredPatch("f", "f", text(before), text(after), "", "", { context: 2 }).hunks.flatMap(
      ({ lines }) => [
        inEnvelope ? "@@" : `@@ -${number()},${number()} +${number()},${number()} @@`,
        ...lines.map((line) => (line[0] === "+" ? line : line + " ".repeat(number() % 2))),
      ],
    );
    const patch = inEnvelope ? envelope("*** Update File: f", ...body) : diffOf("f", ...body);
    expect(apply(text(before, margin, ending), patch)).toBe(text(after, margin, ending));
  });
  fc.assert(property, seeded(500));
});

const SYNTAX = [
  "*** Begin Patch",
  "*** End Patch",
  "*** End of File",
  "@@",
  "@@ a",
  "@@ -0,0 +1 @@",
  "@@ -999999999,0 +1,999999999 @@",
  "\\ No newline",
  "new file mode 100755",
  "deleted file mode 100644",
  "old mode 100644",
  "new mode x",
  "--- /dev/null",
  "+++ /dev/null",
  "```",
  "-- ",
  "\0",
  "\r",
  'diff --git "a/\\',
  "diff -ru x y",
];
const ODD_PATHS = [
  ...PATHS,
  "",
  ".",
  "..",
  "../outside",
  "../new",
  "f/",
  "f/x",
  "d/../../outside",
  "n".repeat(300),
  `x/${"n".repeat(300)}`,
  "__proto__",
  '"\\000"',
];
const HEADS = [
  "*** Add File: ",
  "*** Update File: ",
  "*** Delete File: ",
  "*** Move to: ",
  "--- a/",
  "+++ b/",
  "rename from ",
  "rename to ",
  "copy from ",
  "copy to ",
  "diff --git a/",
];
const utf8 = (text) => Buffer.from(text).toString("latin1");
const noise = fc.oneof(
  fc.constantFrom(...SYNTAX),
  fc.tuple(fc.constantFrom(...HEADS), fc.constantFrom(...ODD_PATHS).map(utf8)).map((parts) => parts.join("")),
  fc.tuple(fc.constantFrom("+", "-", " ", ""), line).map((parts) => parts.join("")),
  fc.uint8Array({ maxLength: 8 }).map((bytes) => Buffer.from(bytes).toString("latin1").replaceAll("/", "")),
);

test("a damaged patch never crashes, changes nothing if it fails, and otherwise only what it reports", () => {
  const top = scratch({ outside: "a\n" });
  const cwd = join(top, "work");
  mkdirSync(cwd);
  const outcomes = new Set();
  const property = fc.property(
    fc.tuple(anyChange, anyChange, anyChange),
    splices(noise),
    fc.boolean(),
    (changes, damage, inEnvelope) => {
      const paths = ["f", "d/e", "g"];
      fill(
        cwd,
        changes.map(([bytes], at) => ({ path: paths[at], bytes })),
      );
      const sections = changes.flatMap(([before, after], at) => {
        const hunks = createPatch("f", before, after).split("\n").slice(4, -1);
        if (hunks.length === 0) return inEnvelope ? `*** Delete File: ${paths[at]}` : [];
        return inEnvelope
          ? [`*** Update File: ${paths[at]}`, ...hunks]
          : [`--- a/${paths[at]}`, `+++ b/${paths[at]}`, ...hunks];
      });
      const lines = inEnvelope ? ["*** Begin Patch", ...sections, "*** End Patch"] : sections;
      const spread = damage.map(([at, ...rest]) => [Math.floor((at * lines.length) / 30), ...rest]);
      const before = snapshot(top);
      let reported = [];
      try {
        reported = applyPatch(Buffer.from(edited(lines, spread).join("\n"), "latin1"), { cwd }).filesChanged;
      } catch (error) {
        if (!SmithersError.is(error)) throw error;
        outcomes.add(error.code);
        return void expect(snapshot(top)).toEqual(before);
      }
      outcomes.add("applied");
      const unreported = (all) =>
        Object.entries(all).filter(
          ([name, state]) => state !== "folder" && !reported.some(({ path }) => `work/${path}` === name),
        );
      expect(unreported(snapshot(top))).toEqual(unreported(before));
    },
  );
  fc.assert(property, seeded(500));
  expect([...outcomes].sort()).toEqual(["INVALID_INPUT", "PATCH_FAILED", "applied"]);
});

// Work that grows with the square of these would outlast the test's timeout.
const MANY = 200_000;
test.each([
  [
    "a long hunk in lines that are all alike",
    "a\n".repeat(MANY),
    diffOf("f", "@@", " a\n".repeat(MANY / 2), "+b"),
    /too much to search/,
  ],
  [
    "a long line of spaces",
    `${" ".repeat(MANY * 10)}x\n`,
    diffOf("f", "@@", `-${" ".repeat(MANY * 10)}y`),
    /does not match/,
  ],
  ["a long header", "a\n", `diff --git "${"\\ ".repeat(MANY * 5)}\n--- x${" ".repeat(MANY * 5)}x\n+++ y\n`, /too long/],
  ["many anchors", "a\n".repeat(MANY), envelope("*** Update File: f", "@@ a", "@@ a", "-a"), /too much to search/],
])("it gives up quickly on %s", (_, f, patch, message) => {
  expect(() => applyPatch(patch, { cwd: scratch({ f }) })).toThrow(message);
});

test("many misnumbered hunks in a long file are found", () => {
  const lines = Array.from({ length: MANY }, (_, n) => `line ${n}\n`);
  const hunks = lines.filter((_, n) => n % 4 === 0).map((text) => `@@ -1 +1 @@\n-${text}`);
  expect(apply(lines.join(""), diffOf("f", hunks.join("")))).toBe(lines.filter((_, n) => n % 4 !== 0).join(""));
});
