import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { widthOf } from "../../../src/cli/layout.ts";
import { draw } from "../../../src/cli/watch/draw.ts";
import { fold } from "../../../src/cli/watch/fold.ts";
import { noCounts } from "../../../src/cli/watch/scene.ts";

const NOW = Date.parse("2027-01-04T09:00:00Z");
const CLAUDE = { engine: "claude-code", seat: "claude-code", model: "fable", rung: "claude" };
const CODEX = { engine: "codex", seat: "codex", model: "sol", rung: "codex" };

const task = (id, state = "pending", more = {}) => ({ kind: "task", id, record: { state, attempts: [], ...more } });
const section = (kind, children, more = {}) => ({ kind: "section", node: { kind, ...more }, children });
const tasksOf = (items) => items.flatMap((item) => (item.kind === "task" ? item : tasksOf(item.children)));

function sceneOf(outline, more = {}) {
  const counts = noCounts();
  for (const { record } of tasksOf(outline)) counts[record.state]++;
  const run = { id: "r1", name: "demo", status: "running", createdAt: NOW - 95_000 };
  return {
    run,
    now: NOW,
    outline,
    counts,
    recordOf: (node) => node.record,
    workOn: (record) => record,
    iterationOf: () => 1,
    ...more,
  };
}

const picture = (scene, columns, rows) => `\n${draw(scene, { columns, rows, colour: false }).join("\n")}\n`;

const RUN = sceneOf(
  [
    task("plan", "finished", { attempts: [{ ...CLAUDE, startedAt: 0, endedAt: 42_000, outcome: "succeeded" }] }),
    section("parallel", [
      task("build", "running", {
        attempts: [
          { ...CODEX, outcome: "quota" },
          { ...CLAUDE, startedAt: NOW - 12_900 },
        ],
        activity: "Bash npm test",
      }),
      task("文档", "waiting", { wait: { kind: "waiting-quota", until: NOW + 7_800_000 } }),
      task("lint", "failed", { reason: "No such\nfile." }),
    ]),
    section("loop", [task("polish")], { label: "tidy", maxIterations: 5 }),
  ],
  { spend: { tokens: 12_400, costUsd: 0.5, uncounted: false, unpriced: false } },
);

test("a run that fits is drawn whole", () => {
  expect(picture(RUN, 100, 20)).toMatchInlineSnapshot(`
    "
    demo  r1  running  1m 35s
    ✓ plan      claude-code (fable)        42s
    ▸ parallel  1/3  1 failed
      ⠋ build   claude-code (fable)        12s  ↪ from codex (quota)  Bash npm test
      ◷ 文档                         in 2h 10m  parked: no quota until 11:10 UTC
      ✗ lint                                    No such file.
    ○ tidy  round 2 of 5  0/1
      ○ polish
    ██████████░░░░░░░░░░░░░░░ 2/5  1 failed  1 running  1 waiting  12.4k tokens · $0.50
    "
  `);
});

test("a narrow window keeps states, times and progress", () => {
  expect(picture(RUN, 36, 20)).toMatchInlineSnapshot(`
    "
    demo  r1  running  1m 35s
    ✓ plan     claud…        42s
    ▸ parallel  1/3  1 failed
     ⠋ build   claud…        12s  ↪ fro…
     ◷ 文档            in 2h 10m  parke…
     ✗ lint                       No su…
    ○ tidy  round 2 of 5  0/1
     ○ polish
    ███░░░░░░ 2/5  1 failed  1 running
    12.4k tokens · $0.50
    "
  `);
});

test("a short window keeps what is happening", () => {
  expect(picture(RUN, 80, 4)).toMatchInlineSnapshot(`
    "
    demo  r1  running  1m 35s
    ⠋ build  claude-code (fable)  12s  ↪ from codex (quota)  Bash npm test
    ✗ lint                             No such file.
    ████████░░░░░░░░░░░░ 2/5  1 failed  1 running  1 waiting  12.4k tokens · $0.50
    "
  `);
});

test("a wide fan-out is folded, and its failures stay in sight", () => {
  const stateAt = (n) => (n === 17 ? "failed" : n < 6000 ? "finished" : n < 6002 ? "running" : "pending");
  const files = Array.from({ length: 10_000 }, (_, n) => task(`file-${n}`, stateAt(n)));
  expect(
    picture(sceneOf([task("list", "finished"), section("parallel", files), task("report")]), 60, 11),
  ).toMatchInlineSnapshot(`
    "
    demo  r1  running  1m 35s
    ✓ list
    ▸ parallel  6,000/10,000  1 failed
      ✗ file-17    failed
      ✓ file-5999
      ⠋ file-6000
      ⠋ file-6001
      ○ file-6002
      ⋯ 5,998 finished, 3,997 pending
    ○ report
    ████████░░░░░░░ 6,001/10,002  1 failed  2 running
    "
  `);
});

test.each([
  [{ uncounted: true, unpriced: true }, "tokens unknown · cost unknown"],
  [{ tokens: 900, unpriced: true }, "900 tokens · cost unknown"],
  [{ tokens: 900, costUsd: 2, uncounted: true, unpriced: true }, "≥ 900 tokens · ≥ $2.00"],
  [{ tokens: 900, costUsd: 0 }, "900 tokens · $0.00"],
])("spending of %o reads %s", (spend, text) => {
  expect(picture({ ...RUN, spend }, 100, 20)).toContain(`  ${text}\n`);
});

const pieces = [
  "a",
  "word ",
  "文",
  "𠮷",
  "👩‍💻",
  "e\u0301",
  "\n",
  "\r",
  "\t",
  "\x1b[2J",
  "\x1b]0;t\x07",
  "\x1b",
  "\x9b1m",
  "\u202e",
  "\b",
];
const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 60, size: "max" });
const states = fc.constantFrom("pending", "running", "finished", "failed", "skipped", "cancelled");
const anyTask = fc.tuple(text, states, text).map(([id, state, said]) =>
  task(id, state, {
    reason: said,
    activity: said,
    attempts: [{ engine: said, seat: said, model: id, startedAt: 0 }],
  }),
);
const { items } = fc.letrec((tie) => ({
  items: fc.array(
    fc.oneof({ maxDepth: 4 }, { arbitrary: anyTask, weight: 3 }, { arbitrary: tie("section"), weight: 1 }),
    { minLength: 1, maxLength: 8 },
  ),
  section: fc
    .tuple(fc.constantFrom("sequence", "parallel", "loop"), tie("items"), text)
    .map(([kind, children, label]) => section(kind, children, { label })),
}));
const prompts = fc.record({
  nodeId: text,
  text,
  others: fc.nat(3),
  problem: text,
  hint: text,
  label: text,
  typed: text,
  caret: fc.constant(0),
});

test("any scene fits any window, and no control character in it gets through", () => {
  const windows = fc.record({ columns: fc.integer({ min: 1, max: 140 }), rows: fc.integer({ min: 1, max: 40 }) });
  const property = fc.property(
    items,
    fc.option(prompts, { nil: undefined }),
    text,
    windows,
    (outline, prompt, name, window) => {
      const scene = sceneOf(outline, { prompt: prompt && { ...prompt, caret: prompt.typed.length } });
      scene.run.name = name;
      const lines = draw(scene, { ...window, colour: false });
      expect(lines.length).toBeLessThanOrEqual(window.rows);
      for (const line of lines) {
        expect(widthOf(line)).toBeLessThanOrEqual(window.columns);
        expect(line).not.toMatch(/[\p{Cc}\p{Cs}\u202e]/u);
      }
      if (prompt && window.columns > 20) expect(lines.at(-1)).toMatch(/^› .*▏$/);
      expect(draw(scene, { ...window, colour: true }).map((line) => stripVTControlCharacters(line).trimEnd())).toEqual(
        lines,
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("folding loses no task, and always shows a running one", () => {
  const property = fc.property(items, fc.integer({ min: 16, max: 30 }), (outline, most) => {
    const rows = fold(sceneOf(outline), most);
    expect(rows.length).toBeLessThanOrEqual(most);
    const leaves = rows.filter(({ depth }, at) => (rows[at + 1]?.depth ?? 0) <= depth).map(({ item }) => item);
    expect(new Set(tasksOf(leaves))).toEqual(new Set(tasksOf(outline)));
    expect(tasksOf(leaves)).toHaveLength(tasksOf(outline).length);
    const running = tasksOf(outline).find(({ record }) => record.state === "running");
    if (running) expect(leaves).toContain(running);
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});
