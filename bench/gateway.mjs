// node bench/gateway.mjs [--parked N] [--tasks N] [--seconds N], after `npm run build`. It reads /proc, so it needs Linux.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { CLI, scratchProject } from "./project.mjs";

const number = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({ options: { parked: number(10_000), tasks: number(10_000), seconds: number(30) } });
const [PARKED, TASKS, SECONDS] = [values.parked, values.tasks, values.seconds].map(Number);
const WAKES = 5;

const { cwd, env } = scratchProject();
writeFileSync(
  join(cwd, "parks.tsx"),
  `import { createSmithers, SmithersError, Task, Timer } from "smithers-orchestrator";
import { z } from "zod";
const { Workflow, smithers, outputs } = createSmithers({ step: z.object({}) });
const wall = new SmithersError("AGENT_QUOTA_EXCEEDED", "Weekly limit reached.", { quotaResetAtMs: Date.now() + 864e5 });
const spent = { id: "spent", generate: () => Promise.reject(wall) };
export default smithers((ctx) => (
  <Workflow name="parks">
    {ctx.runId === "parked" ? <Task id="t" output={outputs.step} agent={spent}>Work.</Task> : <Timer id="t" duration="2s" />}
  </Workflow>
));`,
);

function up(file, runId, expected, ...flags) {
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [CLI, "up", file, "--run-id", runId, "--json", ...flags],
    { cwd, env, maxBuffer: 2 ** 30 },
  );
  if (status !== expected) throw new Error(`${runId}: ${stderr.subarray(-2000)}`);
  return JSON.parse(stdout);
}

/** One run really parks, and the others are copies of its rows: starting each would take half an hour. */
function park() {
  up("parks.tsx", "parked", 3, "--no-wait");
  const db = new DatabaseSync(join(env.SMITHERS_HOME, "smithers.db"));
  const copies = `WITH RECURSIVE copy(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copy WHERE n < ${PARKED})`;
  const columnsOf = (table) => db.prepare(`SELECT name FROM pragma_table_info('${table}')`).all();
  for (const table of ["runs", "run_values", "tasks", "attempts", "events"]) {
    const columns = columnsOf(table).map(({ name }) => ({ num: "n", run: "n", id: "'parked-' || n" })[name] ?? name);
    db.exec(`${copies} INSERT INTO ${table} SELECT ${columns} FROM copy, ${table}`);
  }
  db.close();
}

const TICKS_A_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));
function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}
const mebibytes = (pid, field) => readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1] / 1024;

function report(what, value, unit, limit) {
  const verdict = limit === undefined ? "" : ` (under ${limit}: ${value < limit ? "met" : "**missed**"})`;
  console.log(`${what}: ${value.toFixed(value < 10 ? 2 : 0)} ${unit}${verdict}`);
}

async function measure({ pid, url }) {
  const get = async (path) => {
    // A kept connection could close unnoticed while `up` blocks this process.
    const headers = { authorization: "Bearer bench", connection: "close" };
    const response = await fetch(`${url}/api${path}`, { headers });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };
  const timed = async (path, check) => {
    const times = [];
    for (let round = 0; round < 5; round++) {
      const before = performance.now();
      if (!check(await get(path))) throw new Error(`${path} gave the wrong answer.`);
      times.push(performance.now() - before);
    }
    return { first: times[0], median: times.toSorted((a, b) => a - b)[2] };
  };

  // It answers only once it has read every run.
  await get("/runs/parked");
  report("Processor time to start", cpuSeconds(pid), "s");
  const before = cpuSeconds(pid);
  await sleep(SECONDS * 1_000);
  report(`${PARKED} parked runs, over ${SECONDS} s`, ((cpuSeconds(pid) - before) / SECONDS) * 100, "% of a core", 1);
  report("Peak memory", mebibytes(pid, "VmHWM"), "MiB", 120);

  const delays = [];
  for (let round = 0; round < WAKES; round++) {
    const { runId, resumesAt } = up("parks.tsx", `timer-${round}`, 3, "--no-wait");
    const { status, updatedAt } = await get(`/runs/${runId}?waitSeconds=60`);
    if (status !== "finished") throw new Error(`${runId} did not wake.`);
    delays.push(Date.parse(updatedAt) - Date.parse(resumesAt));
  }
  report(`From a timer to the end of its run, worst of ${WAKES}`, Math.max(...delays), "ms", 2_000);

  up("workflow.tsx", "large", 0, "--input", JSON.stringify({ shape: "parallel", size: TASKS }));
  const view = await timed("/runs/large/view", ({ tasks }) => tasks.length === TASKS);
  report(`The view of ${TASKS} tasks, first time`, view.first, "ms", 1_000);
  report("The same, median of 5", view.median, "ms");
  const list = await timed("/runs", ({ total }) => total === PARKED + WAKES + 1);
  report("The first page of all runs, median of 5", list.median, "ms");
  report("Peak memory after those", mebibytes(pid, "VmHWM"), "MiB");
}

let gateway;
try {
  park();
  const options = { cwd, env: { ...env, SMITHERS_GATEWAY_TOKEN: "bench" }, stdio: ["ignore", "pipe", "ignore"] };
  gateway = spawn(process.execPath, [CLI, "gateway", "--port", "0", "--json"], options);
  await measure(JSON.parse((await once(gateway.stdout, "data"))[0]));
} finally {
  if (gateway?.kill()) await once(gateway, "exit");
  rmSync(cwd, { recursive: true, force: true });
}
