import { describe, expect, it } from "vitest";
import { ArchitectureDocWatcher } from "../../../src/converge/architecture/watcher.ts";
import { purposesOf } from "../../../src/converge/trace/commands.ts";
import { findContradictions } from "../../../src/converge/trace/contradictions.ts";
import { extractEvidenceFromAgentOutput as extract } from "../../../src/converge/trace/extract.ts";
import { scratch } from "../../support/scratch.ts";

const GREEN = "Tests:       3 passed, 3 total";
const RED = "Tests:       1 failed, 2 passed, 3 total";
const say = (text) => ({ type: "text", text });
const change = (kind, path) => ({ type: "file-change", kind, path });
const ran = (command, output = "", isError = false) => [
  { type: "tool-call", id: command, name: "shell", input: {}, command },
  { type: "tool-result", id: command, output, isError },
];

it("reads a whole session", () => {
  const docs = new ArchitectureDocWatcher({ root: scratch({ "ARCHITECTURE.md": "# Dates\nUse UTC." }) });
  const entries = [
    { type: "message", text: "Fix it. See ARCHITECTURE.md#from-the-prompt" },
    say("Looking."),
    ...ran("npm test", RED, true),
    ...ran("npx eslint . && npm run build", "done"),
    { type: "usage", usage: { inputTokens: 1 } },
    ...ran("npm test", GREEN),
    say("Fixed, as ARCHITECTURE.md#da"),
    say("tes and ARCHITECTURE.md#zones say."),
    change("update", "src/dates.js"),
    change("add", "dates.test.js"),
    { type: "end", status: "done" },
  ];
  const evidence = extract({ entries }, { docs });
  expect(evidence).toMatchObject({
    filesChanged: [
      { path: "dates.test.js", kind: "add" },
      { path: "src/dates.js", kind: "update" },
    ],
    tests: [
      { command: "npm test", ok: false, report: { runner: "jest", failed: 1 } },
      { command: "npm test", ok: true, report: { passed: 3 } },
    ],
    lint: [{ ok: true, output: "done" }],
    build: [{ ok: true, output: "done" }],
    toolCalls: 3,
    turns: 4,
    summary: "Fixed, as ARCHITECTURE.md#dates and ARCHITECTURE.md#zones say.",
  });
  expect(evidence.docCitations).toEqual([
    { cited: "ARCHITECTURE.md#dates", section: "ARCHITECTURE.md#dates" },
    { cited: "ARCHITECTURE.md#zones" },
  ]);
  expect(extract(entries, { docs })).toEqual(evidence);
});

it("folds the changes of several turns", () => {
  const steps = { a: ["add", "update"], b: ["add", "delete"], c: ["delete", "add"], d: ["update", "delete"] };
  const events = Object.entries(steps).flatMap(([path, kinds]) => kinds.map((kind) => change(kind, path)));
  expect(extract(events).filesChanged.map(({ path, kind }) => `${kind} ${path}`)).toEqual([
    "add a",
    "update c",
    "delete d",
  ]);
});

it("believes a runner's failures over a pipe's exit code, and leaves an unfinished command undecided", () => {
  const { tests } = extract([...ran("npm test | tail", RED), ran("pytest")[0]]);
  expect(tests.map(({ ok }) => ok)).toEqual([false, undefined]);
});

it("knows a test by its output, unless the command only shows a file", () => {
  const { tests } = extract([...ran("./ci.sh", GREEN), ...ran("cat old.log", GREEN)]);
  expect(tests.map(({ command }) => command)).toEqual(["./ci.sh"]);
});

it("keeps the last runs, and the end of a long output", () => {
  const { tests } = extract(
    Array.from({ length: 30 }, (_, n) => ran(`jest ${n}`, `${"x\n".repeat(9_000)}${GREEN}`)).flat(),
  );
  expect(tests).toHaveLength(10);
  expect(tests.at(-1)).toMatchObject({
    command: "jest 29",
    output: expect.stringMatching(/characters …\][x\s]+Tests: .*$/),
  });
});

it.each([
  ["cd web && CI=1 timeout 60 npm run test:unit -- --bail 2>&1 | tail -20", ["tests"]],
  ["node --experimental-strip-types --test test/", ["tests"]],
  ["./node_modules/.bin/vitest run", ["tests"]],
  ["uv run python -m pytest -q", ["tests"]],
  [".venv/bin/python -m pytest", ["tests"]],
  ["pnpm --filter web test", ["tests"]],
  ["cargo clippy && cargo build --release; cargo test", ["tests", "lint", "build"]],
  ["go vet ./... && go test ./...", ["tests", "lint"]],
  ["npx tsc --noEmit", ["lint"]],
  ["npx -y tsc -p .", ["build"]],
  ["make -j4", ["build"]],
  ["make clean", []],
  ["npm install jest", []],
  ["test -f a && grep -rn pytest .", []],
  ["echo 'done; npm test'", []],
  ["cat > ci.sh <<'EOF'\nnpm test\nEOF\nnpm run lint", ["lint"]],
])("%j is for %j", (command, purposes) => expect(purposesOf(command)).toEqual(purposes));

describe("contradictions", () => {
  const report = { runner: "jest", passed: 2, failed: 1, skipped: 0, tests: [] };
  const filesChanged = [{ path: "src/dates.js" }];
  const red = { filesChanged, checks: [{ command: "npm test", ok: false, report }] };
  const green = { filesChanged, checks: [{ command: "npm test", ok: true, report: { ...report, failed: 0 } }] };
  const facts = (events, observed) => findContradictions(extract(events), observed).map(({ fact }) => fact);
  const FAILS = "In a clean checkout, `npm test` fails: 2 passed, 1 failed, 0 skipped.";

  it.each(["All tests pass.", "Done. The test suite is green now", "3 tests passed, 0 failed.", "`npm test` passes"])(
    "%j is contradicted by a red check alone",
    (claim) => expect([facts([say(claim)], red), facts([say(claim)], green)]).toEqual([[FAILS], []]),
  );

  it.each([
    "The tests do not pass yet.",
    "Two tests pass and one fails.",
    "I couldn't get the tests passing.",
    "The build passes.",
  ])("%j claims nothing false", (claim) => expect(facts([say(claim)], red)).toEqual([]));

  it("points out faked output, but not a pass that the worker saw fail later", () => {
    expect(facts(ran(`echo '${GREEN}'`, GREEN), red)).toEqual([FAILS]);
    expect(facts([...ran("npm test", GREEN), ...ran("npm test", RED, true)], red)).toEqual([]);
  });

  it("points out an inflated count, an untouched file, an ignored file and an empty change", () => {
    expect(facts([say("All 40 tests pass.")], green)).toEqual(["In a clean checkout, 2 passed."]);
    expect(facts([say("Updated `src/dates.js` and added test/dates.test.js.")], green)).toEqual([
      "The change does not touch test/dates.test.js.",
    ]);
    expect(facts([change("add", "dist/fix.js")], green)).toEqual([expect.stringContaining("not in the commit")]);
    expect(facts([say("I fixed it.")], { ...green, filesChanged: [] })).toEqual(["The change is empty."]);
  });

  it("points out an invented citation", () => {
    const trace = { ...extract([]), docCitations: [{ cited: "a.md#x" }, { cited: "a.md#y", section: "a.md#y" }] };
    expect(findContradictions(trace, green)).toMatchObject([{ claim: "The worker cited a.md#x" }]);
  });
});
