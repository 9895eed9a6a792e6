// What the dashboard works out before it draws. test/live/dashboard/ has it in a browser.
import fc from "fast-check";
import { expect, test } from "vitest";
import { tokensOf } from "../../src/dashboard/converge/diff/tokens.ts";
import { messagesOf } from "../../src/dashboard/data/event-stream.ts";
import { viewAfter } from "../../src/dashboard/data/live-view.ts";
import { extended, MOST_ENTRIES } from "../../src/dashboard/run/entries.ts";
import { layOut } from "../../src/dashboard/run/timeline-layout.ts";
import { rowsOf, treeOf } from "../../src/dashboard/run/tree.ts";

const MINUTE = 60_000;
const at = (minutes) => new Date(minutes * MINUTE).toISOString();
const attempt = (seat, from, to, outcome = "succeeded") => ({ seat, startedAt: at(from), endedAt: at(to), outcome });
const task = (nodeId, more) => ({ key: `:${nodeId}`, nodeId, state: "finished", attempts: [], ...more });
const ended = (minutes) => ({ status: "finished", createdAt: at(0), updatedAt: at(minutes) });

test("hours of waiting leave room for minutes of work, and a failover joins its two attempts", () => {
  const attempts = [attempt("a", 0, 5, "quota"), attempt("b", 305, 308, "other"), attempt("b", 308, 310)];
  const statuses = Object.entries({ 0: "running", 5: "waiting-quota", 305: "running", 310: "finished" }).map(
    ([minutes, status]) => ({ status, at: at(minutes) }),
  );
  const { lanes, waits, failovers, ticks } = layOut({ run: ended(310), statuses, tasks: [task("t", { attempts })] }, 0);
  const near = (thirteenths) => expect.closeTo(thirteenths / 13);
  const span = { left: near(5), right: near(8) };
  expect(waits).toMatchObject([{ ...span, from: 5 * MINUTE, to: 305 * MINUTE, isShortened: true }]);
  expect(failovers).toMatchObject([{ ...span, from: attempts[0], to: attempts[1] }]);
  expect(lanes.map(({ seat, bars }) => [seat, bars.map(({ tone }) => tone)])).toEqual([
    ["a", ["waiting"]],
    ["b", ["bad", "good"]],
  ]);
  expect(ticks.map((tick) => Math.round(tick.at / MINUTE))).toEqual([0, 310, 5, 305]);
});

test("ten thousand attempts become few bars, and the one that failed keeps its own", () => {
  const tasks = Array.from({ length: 10_000 }, (_, n) =>
    task(`t${n}`, { attempts: [attempt("a", n, n + 8, n === 7_000 ? "timeout" : "succeeded")] }),
  );
  const [{ bars }] = layOut({ run: ended(10_008), statuses: [], tasks }, 0).lanes;
  expect(bars.length).toBeLessThan(20);
  expect(bars.reduce((sum, { count }) => sum + count, 0)).toBe(10_000);
  expect(bars.filter(({ tone }) => tone === "bad")).toMatchObject([{ count: 1, task: { nodeId: "t7000" } }]);
});

test("all of a timeline is within its width, whatever the clocks said", () => {
  const minute = fc.integer({ min: -5, max: 50 });
  const status = fc.record({ status: fc.constantFrom("running", "paused", "failed"), at: minute.map(at) });
  const property = fc.property(fc.array(fc.tuple(minute, minute)), fc.array(status), minute, (spans, statuses, end) => {
    const tasks = [task("t", { attempts: spans.map(([from, to], n) => attempt(`s${n % 2}`, from, to, "other")) })];
    const { lanes, waits, failovers } = layOut({ run: ended(end), statuses, tasks }, 0);
    for (const { left, right } of [...lanes.flatMap(({ bars }) => bars), ...waits, ...failovers]) {
      expect(Math.min(left, right)).toBeGreaterThanOrEqual(0);
      expect(Math.max(left, right)).toBeLessThanOrEqual(1 + 1e-9);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test("tasks are grouped as the workflow has them, with past iterations folded", () => {
  const groups = [
    { kind: "parallel", id: "a" },
    { kind: "loop", id: "again" },
  ];
  const inLoop = (again, state) => task("a", { key: `${again}:a`, groups, iterations: { again }, state });
  const tree = treeOf([inLoop(0, "finished"), task("b", { groups: groups.slice(0, 1) }), inLoop(1, "failed")]);
  const outline = (shown) =>
    rowsOf(tree, new Map(), shown).map(({ node, depth }) => " ".repeat(depth) + (node.label ?? node.key));
  expect(outline()).toEqual(["In parallel", " again", "  Iteration 0", "  Iteration 1", "   1:a", " :b"]);
  expect(outline("0:a")).toContain("   0:a");
  expect(tree.children[0]).toMatchObject({ done: 2, total: 3, state: "failed" });
});

test("a step that was added late is listed where it ran", () => {
  const ran = (nodeId, from) => task(nodeId, { attempts: [attempt("a", from, from + 1)] });
  const { children } = treeOf([
    ran("work", 0),
    ran("verdict", 2),
    task("merge", { state: "pending" }),
    ran("review", 1),
  ]);
  expect(children.map(({ nodeId }) => nodeId)).toEqual(["work", "review", "verdict", "merge"]);
});

test("a transcript joins one agent's pieces, pairs calls with results, and is bounded", () => {
  let seq = 0;
  const from = (nodeId, event) => ({ seq: ++seq, type: "agent", nodeId, iteration: 0, attempt: 1, event });
  const call = { type: "tool-call", id: "1", name: "Bash", input: "ls" };
  const first = extended(undefined, [from("a", call), from("b", call), from("a", { type: "text", text: "He" })]);
  const log = extended(first, [
    from("a", { type: "text", text: "llo" }),
    from("b", { type: "text", text: "Hi" }),
    from("a", { type: "tool-result", id: "1", output: "files" }),
  ]);
  expect(log.entries.map(({ text, result }) => text ?? result?.output)).toEqual(["files", undefined, "Hello", "Hi"]);
  expect(first.entries[2].text).toBe("He");
  const long = extended(
    log,
    Array.from({ length: MOST_ENTRIES }, () => from("a", call)),
  );
  expect([long.entries.length, long.dropped]).toEqual([MOST_ENTRIES, 4]);
});

test("highlighting keeps each line's text, whatever the code is", () => {
  const code = fc.array(fc.constantFrom("/*", "*/", "`", "${", "}", '"', "\n", "\r\n", "<b>", "&lt;", "if ", "é"));
  fc.assert(
    fc.property(fc.constantFrom("a.tsx", "b/c.PY", "d.html", "Makefile"), code, (path, pieces) => {
      const lines = tokensOf(path, pieces.join("")).map((tokens) => tokens.map(([text]) => text).join(""));
      expect(lines).toEqual(pieces.join("").split("\n"));
    }),
  );
  expect(["notes.unknown", "constructor", "a.__proto__"].map((path) => tokensOf(path, "if"))).toEqual(Array(3));
});

test("a stream's messages are the same wherever its bytes are split", async () => {
  const bytes = Buffer.from(':\n\nevent: patch\ndata: {"a": "é\u2028"}\n\ndata: 2\nid: 7\n\n');
  for (let cut = 1; cut < bytes.length; cut++) {
    const body = new Response(ReadableStream.from([bytes.subarray(0, cut), bytes.subarray(cut)])).body;
    const messages = [];
    for await (const batch of messagesOf(body)) messages.push(...batch);
    expect(messages).toEqual([
      { event: "patch", data: '{"a": "é\u2028"}' },
      { id: "7", data: "2" },
    ]);
  }
});

test("a view shows its head at once, and keeps its tasks through a lost connection until the new ones are all here", () => {
  let live = null;
  const hear = (event, data) => {
    live = viewAfter(live, { event, data: JSON.stringify(data) });
    return [live.view.run, live.isWhole, live.view.tasks.map(({ key }) => key).join("")];
  };
  const patch = (run, tasks = [], removed = []) => hear("patch", { run, tasks, removed });
  expect(hear("snapshot", { run: 1, input: "given", tasks: [] })).toEqual([1, false, ""]);
  hear("tasks", [{ key: "a" }]);
  expect(hear("tasks", [{ key: "b" }])).toEqual([1, false, ""]);
  expect(patch(1)).toEqual([1, true, "ab"]);
  expect(patch(2, [{ key: "b" }, { key: "c" }], ["a"])).toEqual([2, true, "bc"]);

  hear("snapshot", { run: 3, input: "given", tasks: [] });
  hear("tasks", [{ key: "cut off" }]);
  hear("snapshot", { run: 4, input: "given", tasks: [] });
  expect(hear("tasks", [{ key: "d" }])).toEqual([2, true, "bc"]);
  expect(patch(4)).toEqual([4, true, "d"]);
  expect(live.view.input).toBe("given");
});
