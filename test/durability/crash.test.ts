import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RUN_STATUSES } from "../../src/records/runs.ts";
import { repository } from "../git/repository.ts";
import { exits, project, whileRunning } from "../support/project.ts";

const SRC = fileURLToPath(new URL("../../src", import.meta.url));

/** Stands in for Claude Code. It leaves one child in its process group and, where it can, one outside it. */
const vendorCli = (p) => String.raw`#!/bin/sh
read -r prompt
sleep ${p.sleep} >/dev/null 2>&1 &
command -v setsid >/dev/null && setsid sleep ${p.sleep} >/dev/null 2>&1 &
echo "{\"task\":\"cli\",\"iteration\":0,\"value\":\"$$\"}" >>${p.dir}/calls
echo '{"type":"system","subtype":"init","session_id":"s1"}'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"At work."}]}}'
echo "{\"type\":\"result\",\"subtype\":\"success\",\"is_error\":false,\"result\":\"\",\"structured_output\":{\"value\":\"$$\"}}"
`;

// No task has a retry, so a run in which an interrupted attempt cost one would fail.
const WORK = `
  <Do id="first" agent={[walled("spent", 3_600_000), agent]} />
  <Do id="skipped" skipIf />
  <Task id="broken" output={outputs.step} noRetry continueOnFail>{() => { throw new Error("As planned."); }}</Task>
  <Parallel>
    <Do id="cli" agent={new S.ClaudeCodeAgent({ binary: DIR + "/vendor", permissions: "full" })} />
    <Loop id="loop" maxIterations={2}><Do id="round" /></Loop>
    <Timer id="timer" duration="50ms" />
  </Parallel>
  <Task id="last" output={outputs.output} noRetry deps={{ first: outputs.step, cli: outputs.step, round: outputs.step }}>
    {(inputs, run) => { run.progress("Adding up."); return work(run, { inputs }); }}
  </Task>`;

function workload(body = WORK, options = {}) {
  const p = project(body, options);
  p.write({ vendor: vendorCli(p) });
  return p;
}

const nameOf = ({ task, iteration }) => (task === "round" ? `round#${iteration}` : task);

/** Notes how the run stands after each crash, and at the end checks the guarantee against all of those moments. */
function witness(p) {
  const moments = [];
  return {
    look() {
      if (p.inspect()) moments.push({ outputs: p.outputs(), calls: p.calls().length });
    },
    verify() {
      const outputs = p.outputs();
      const calls = p.calls();
      for (const moment of moments) {
        expect(outputs, "no output is lost or replaced").toMatchObject(moment.outputs);
        const again = calls.slice(moment.calls).filter((call) => nameOf(call) in moment.outputs);
        expect(again, "no finished task runs again").toEqual([]);
      }
      for (const { nodeId, iteration, attempts } of p.inspect().nodes) {
        const made = calls.filter((call) => call.task === nodeId && (call.iteration ?? 0) === iteration);
        expect(made.length, `each call for ${nodeId} was recorded first`).toBeLessThanOrEqual(attempts.length);
        expect(attempts.map(({ outcome }) => outcome)).not.toContain(null);
        const output = outputs[nameOf({ task: nodeId, iteration })];
        if (output?.value) expect(output.value).toBe(made.at(-1).value);
      }
      for (const { inputs } of calls.filter((call) => call.inputs)) {
        const stored = { first: outputs.first, cli: outputs.cli, round: outputs["round#1"] };
        expect(inputs, "a task sees only outputs that are on disk").toEqual(stored);
      }
      expect(p.leftovers(), "no agent process is left").toEqual([]);
    },
  };
}

const carryOn = (p, flags = []) =>
  p.inspect() ? ["up", "--resume", "run", ...flags] : ["up", "flow.tsx", "--run-id", "run", ...flags];

/** Kills the run at each of these points in turn, and then lets it end. */
async function sweep(p, points, next = () => carryOn(p)) {
  const seen = witness(p);
  for (const point of points) {
    const { signal, stderr } = await p.start(next(), { env: { SMITHERS_CRASH_AT: point } }).done;
    expect(signal, `${point} was never reached:\n${stderr}`).toBe("SIGKILL");
    seen.look();
  }
  const ending = await p.start(next()).done;
  seen.verify();
  return ending;
}

async function inWork(points) {
  const p = workload();
  const { json, stderr } = await sweep(p, points);
  expect(json, stderr).toEqual({ runId: "run", status: "finished", output: p.outputs().last });
  expect(Object.keys(p.outputs()).sort()).toEqual(["cli", "first", "last", "round#0", "round#1"]);
}

/** A run that ends, or stops to wait, with this status. */
const endingAs =
  (status, body, ...flags) =>
  async (points) => {
    const p = project(`<Do id="first" />${body}`);
    const { json, stderr } = await sweep(p, points, () => carryOn(p, ["--no-wait", ...flags]));
    expect(json.status, stderr).toBe(status);
    expect(p.outcomes("first").at(-1)).toBe("succeeded");
  };

/** A command given to a run whose owner was killed with an agent at work. */
const afterKill =
  (status, ...command) =>
  async (points) => {
    const p = project(`<Do id="first" /><Parallel><Do id="second" /><Approval id="gate" output={outputs.decision}
      request={{ title: "Go?" }} /></Parallel>`);
    p.hold("second");
    const owner = p.up();
    await whileRunning(owner, () => p.calls("second")[0]);
    owner.child.kill("SIGKILL");
    await owner.done;
    p.release("second");
    const replied = () => command[0] === "approve" && p.node("gate").state !== "waiting";
    const { json, stderr } = await sweep(p, points, () => (replied() ? carryOn(p) : command));
    expect(json.status, stderr).toBe(status);
    expect(p.calls("first")).toHaveLength(1);
  };

async function afterParking(points) {
  const p = project(`<Do id="gated" needsApproval />`);
  await exits(3, p.up("--no-wait"));
  const next = () => (p.status() === "running" ? carryOn(p) : ["approve", "run"]);
  expect((await sweep(p, points, next)).json.status).toBe("finished");
}

async function inWorktree(points) {
  const p = project(`<Worktree path="tree" setup="echo ready >>ready"><Do id="inside" /></Worktree>`, {
    dir: repository(),
  });
  expect((await sweep(p, points)).json.status).toBe("finished");
  expect(p.read("tree/a.txt")).toBe("one\ntwo\n");
  // Only a kill between the command's end and the record of it runs the command again.
  expect(p.read("tree/ready")).toBe("ready\n".repeat(points.includes("before:worktree-setup-done") ? 2 : 1));
}

const SCENARIOS = {
  commit: inWork,
  "run-created": inWork,
  "run-running": afterParking,
  "attempt-started": inWork,
  "attempt-ended": inWork,
  agent: inWork,
  progress: inWork,
  "seat-blocked": inWork,
  "task-finished": inWork,
  "task-skipped": inWork,
  "task-failed": inWork,
  "run-finished": inWork,
  "task-waiting": endingAs("waiting-timer", `<Timer id="t" duration="1h" />`),
  "run-waiting-timer": endingAs("waiting-timer", `<Timer id="t" duration="1h" />`),
  "run-waiting-quota": endingAs("waiting-quota", `<Do id="parked" agent={walled("spent", 600_000)} />`),
  "run-waiting-approval": endingAs("waiting-approval", `<Do id="gated" needsApproval />`),
  "run-paused": endingAs("paused", `<Do id="second" />`, "--budget-attempts", "1"),
  "run-failed": endingAs("failed", `<Task id="bad" output={outputs.step} noRetry>{() => ({})}</Task>`),
  "run-claimed": afterKill("finished", "approve", "run"),
  notice: afterKill("finished", "approve", "run"),
  "run-cancelled": afterKill("cancelled", "cancel", "run"),
  "task-cancelled": afterKill("cancelled", "cancel", "run"),
  "snapshot-saved": inWork,
  "worktree-add": inWorktree,
  "worktree-unlock": inWorktree,
  "worktree-setup-done": inWorktree,
};

/** Writes that this workload does not make, and the test that kills a process at each. */
const ELSEWHERE = {
  "before:worktree-returned": "../git/private-copy.test.ts",
  "before:snapshot-restored": "../cli/restore.test.ts",
  "before:file-replaced": "../seats/accounts.test.ts",
  "before:forge-write": "../converge/forge/pull.test.ts",
  "after:forge-write": "../converge/forge/pull.test.ts",
};

/** Every point in the source: those named in a call, and one on each side of a commit, also under each kind of event. */
function pointsInSource() {
  const read = (name) => readFileSync(join(SRC, name), "utf8");
  const files = readdirSync(SRC, { recursive: true }).filter((name) => name.endsWith(".ts"));
  const calls = files.flatMap((name) => [...read(name).matchAll(/faultPoint\("(\w+)", (.*?)\);/g)]);

  const records = read("records/runs.ts");
  const words = (text, pattern = /"([\w-]+)"/g) => [...text.matchAll(pattern)].map(([, word]) => word);
  const members = (type) => words(records.match(new RegExp(`type ${type} =[^;]*`))[0]);
  const events = [
    ...RUN_STATUSES.map((status) => `run-${status}`),
    // These states are stored with no event of their own.
    ...members("TaskState").flatMap((state) => (/pending|running|dropped/.test(state) ? [] : `task-${state}`)),
    ...words(read("records/events.ts"), /\btype: "([\w-]+)"/g).filter((type) => type !== "run" && type !== "task"),
  ];
  return [
    ...new Set(calls.map(([, moment, write]) => `${moment}:${write.replaceAll('"', "")}`)),
    ...["commit", ...events].flatMap((write) => [`before:${write}`, `after:${write}`]),
  ];
}

const POINTS = pointsInSource();

test("every write point in the source has a scenario", () => {
  for (const [point, file] of Object.entries(ELSEWHERE)) {
    expect(readFileSync(new URL(file, import.meta.url), "utf8")).toContain(point.split(":")[1]);
  }
  const writes = POINTS.filter((point) => !ELSEWHERE[point]).map((point) => point.split(":")[1]);
  expect([...new Set(writes)].sort()).toEqual(Object.keys(SCENARIOS).sort());
});

test.each(Object.keys(SCENARIOS))("a run survives SIGKILL around the write %s", (write) =>
  SCENARIOS[write]([`before:${write}`, `after:${write}`].filter((point) => POINTS.includes(point))),
);

test.each(["before", "after"])("a run survives SIGKILL %s its first commit, then its second, and so on", (moment) =>
  inWork([1, 2, 3, 4, 5].map((nth) => `${moment}:commit#${nth}`)),
);

const SEEDS = Array.from({ length: Number(process.env.SMITHERS_TEST_CRASH_SEEDS ?? 1) }, (_, index) => index + 1);

test.each(SEEDS)("a run survives SIGKILL at random moments (seed %i)", async (seed) => {
  const lanes = `<Parallel maxConcurrency={3}>{Array.from({ length: 30 }, (_, n) => <Do id={"lane" + n} />)}</Parallel>`;
  const p = workload(WORK.replace("<Parallel>", `<Parallel>${lanes}`));
  const seen = witness(p);
  // The last task is held, so that no run can end before its kill.
  p.hold("last");
  for (const [calls, ms] of fc.sample(fc.tuple(fc.nat(6), fc.nat(25)), { seed, numRuns: 8, unbiased: true })) {
    const before = p.calls().length;
    const running = p.start(carryOn(p));
    const atEnd = () => p.calls("last").some(({ owner }) => owner === running.child.pid);
    await whileRunning(running, () => p.calls().length > before + calls || atEnd());
    await sleep(ms);
    running.child.kill("SIGKILL");
    expect((await running.done).signal).toBe("SIGKILL");
    seen.look();
  }
  p.release("last");
  await exits(0, p.resume());
  expect(Object.keys(p.outputs())).toHaveLength(35);
  seen.verify();
});
