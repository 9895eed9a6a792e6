import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ClaudeCodeAgent, seatPool } from "smithers-orchestrator";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
import { describe, expect, test } from "vitest";
import { fakeCli } from "../support/fake-cli.ts";
import { scratch } from "../support/scratch.ts";
import { HOUR, inProcess, runTasks } from "./support.ts";

const seat = (id, script = { ok: true }) => scriptedAgent(script, { id });
const calls = (...agents) => agents.map((agent) => agent.calls.length);

test("tasks are spread by weight", async () => {
  const seats = [seat("a"), seat("b"), seat("c")];
  await runTasks(seatPool(seats, { weights: [3, 2, 1] }), 24);
  expect(calls(...seats)).toEqual([12, 8, 4]);
});

test("runs of one task each are spread too", async () => {
  const seats = [seat("a"), seat("b")];
  for (let run = 0; run < 4; run++) await runTasks(seatPool(seats));
  expect(calls(...seats)).toEqual([2, 2]);
});

test("a seat with a quarter of its quota left gets a quarter as much work", async () => {
  const nearlySpent = seat("a", ({ onEvent }) => {
    onEvent({ type: "limits", windows: [{ id: "w", label: "w", usedPercent: 75, resetsAt: Date.now() + HOUR }] });
    return { ok: true };
  });
  const fresh = seat("b");
  await runTasks(seatPool([nearlySpent, fresh]), 20);
  expect(calls(nearlySpent, fresh)).toEqual([4, 16]);
});

test("the pool's other seats take over from an empty one, and the next rung only when all are empty", async () => {
  const empty = quotaWall({ inMs: HOUR });
  const seats = [seat("a", empty), seat("b", [{ ok: true }, { ok: true }, empty])];
  const backup = seat("backup");
  expect(await runTasks([seatPool(seats), backup], 4, { retries: 0 })).toMatchObject({ status: "finished" });
  expect(calls(...seats, backup)).toEqual([1, 3, 2]);
});

test("a pool of empty seats parks the run until the first reset", async () => {
  const resetAt = Date.now() + HOUR / 2;
  const pool = seatPool([seat("a", quotaWall({ inMs: 5 * HOUR })), seat("b", quotaWall({ resetAt }))]);
  expect(await runTasks(pool)).toMatchObject({ status: "waiting-quota", resumesAt: new Date(resetAt).toISOString() });
});

test.each([
  [[], {}, /at least one agent/],
  [[seat("a")], { weights: [1, 2] }, /list of 1 numbers/],
  [[seat("a")], { weights: [0] }, /above 0/],
  [[seat("a")], { weights: ["2"] }, /above 0/],
  [[seat("a")], { maxConcurrency: 0 }, /1 or more/],
  [[seat("a")], { maxConcurrency: 1.5 }, /whole number/],
  [[seat("a")], { staggerMs: "2000" }, /staggerMs/],
  [[seat("a")], { weight: [1] }, /no option "weight"/],
  [[seatPool([seat("a")])], {}, /cannot hold a pool/],
])("a pool that is wrongly made is refused: %#", (agents, options, cause) => {
  expect(() => seatPool(agents, options)).toThrow(cause);
});

describe("the cap on a seat", () => {
  // Each attempt logs its start and its end, and stays until `cap` have started.
  const RUN = `import { appendFileSync, readFileSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    const { createElement: h, createSmithers, runWorkflow, seatPool } = await dist("index");
    const { z } = await dist("../../../node_modules/zod/index");
    const [log, cap, count, fate] = args;
    async function generate() {
      appendFileSync(log, "+");
      if (fate) process.kill(process.pid, fate);
      do await sleep(100); while (readFileSync(log, "utf8").length < cap);
      appendFileSync(log, "-");
      return { output: {} };
    }
    const agent = seatPool([{ id: "shared", generate }], { maxConcurrency: Number(cap), staggerMs: 0 });
    const { smithers, Workflow, Parallel, Task, outputs } = createSmithers({ done: z.object({}) });
    const tasks = Array.from({ length: count }, (_, n) => h(Task, { id: "t" + n, output: outputs.done, agent }, "Do it."));
    console.log((await runWorkflow(smithers(() => h(Workflow, { name: "w" }, h(Parallel, {}, ...tasks))))).status);`;
  const run = async (...args) => (await inProcess(RUN, { args })).stdout.trim();

  test("holds across processes", async () => {
    const log = join(scratch(), "log");
    expect(await Promise.all([1, 2, 3].map(() => run(log, "2", "8")))).toEqual(Array(3).fill("finished"));
    let running = 0;
    const levels = [...readFileSync(log, "utf8")].map((sign) => (running += sign === "+" ? 1 : -1));
    expect([levels.length, Math.max(...levels)]).toEqual([48, 2]);
  });

  test("does not count a process that was killed", async () => {
    const log = join(scratch(), "log");
    await expect(run(log, "1", "1", "SIGKILL")).rejects.toMatchObject({ signal: "SIGKILL" });
    expect(await run(log, "1", "1")).toBe("finished");
  });

  test("does not keep a run that waits for a place from being stopped", async () => {
    const stop = new AbortController();
    const busy = seat("a", ({ abortSignal }) => {
      setTimeout(() => stop.abort(), 150);
      return new Promise((_, reject) => abortSignal.addEventListener("abort", () => reject(abortSignal.reason)));
    });
    const pool = seatPool([busy], { maxConcurrency: 1 });
    expect(await runTasks(pool, 3, { group: "Parallel", signal: stop.signal })).toMatchObject({ status: "paused" });
    expect(busy.calls).toHaveLength(1);
  });
});

describe("four tasks start on a login whose refresh token works once", () => {
  async function race(options) {
    const { agent, dir } = fakeCli(
      ClaudeCodeAgent,
      String.raw`if [ ! -e fresh ]; then
        mkdir lock 2>/dev/null || { touch lost; echo 'your refresh token was already used' >&2; exit 1; }
        sleep 1; touch fresh
      fi
      say '{\"ok\":true}'`,
    );
    const { status } = await runTasks(seatPool([agent], options), 4, { group: "Parallel", retries: 0, rootDir: dir });
    return { status, raced: existsSync(join(dir, "lost")) };
  }

  test("the first runs alone, so none loses the login", async () => {
    // The others go when the first ends, and do not wait this out.
    expect(await race({ staggerMs: HOUR })).toEqual({ status: "finished", raced: false });
  });

  test("with no stagger, those that lose the race try again at no cost", async () => {
    expect(await race({ staggerMs: 0 })).toEqual({ status: "finished", raced: true });
  });
});

test("a long first attempt holds the others back only for the stagger", async () => {
  const starts = [];
  let release = (_) => {};
  const allStarted = new Promise((resolve) => (release = resolve));
  const slow = seat("a", async () => {
    if (starts.push(Date.now()) === 3) release(true);
    await allStarted;
    return { ok: true };
  });
  const before = Date.now();
  expect(await runTasks(seatPool([slow], { staggerMs: 300 }), 3, { group: "Parallel" })).toMatchObject({
    status: "finished",
  });
  expect(starts[1] - before).toBeGreaterThanOrEqual(300);
});
