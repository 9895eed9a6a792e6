// The built-in agent's overhead for each turn, and its memory over a long run.
// npm run build && node --expose-gc bench/turns.mjs [--turns 1000] [--files 50000] [--window 200000] [--provider anthropic-api]
//
// A turn is counted from one command to the next: the sandbox, the command, finding changed files, syncing the transcript,
// compaction, and sending the conversation and reading the reply through the AI SDK. Left out are the time for which the
// scripted server has the request, and the collections that are forced here to read the memory.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CodingAgent } from "../dist/index.js";

const TARGET_MS = 25;
const FILES_PER_FOLDER = 20;
const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: { turns: text("1000"), files: text("50000"), window: text("200000"), provider: text("anthropic-api") },
});
const [turns, files] = [Number(values.turns), Number(values.files)];
if (!globalThis.gc || !(turns >= 20 && files >= 1)) {
  throw new Error("Run this with node --expose-gc, at least 20 turns and at least 1 file.");
}

function makeRepository(dir) {
  for (let index = 0; index < files; index++) {
    const folder = Math.floor(index / FILES_PER_FOLDER);
    const path = join(dir, `package-${Math.floor(folder / 50)}`, `module-${folder}`);
    if (index % FILES_PER_FOLDER === 0) mkdirSync(path, { recursive: true });
    writeFileSync(join(path, `file-${index}.js`), "export {};\n");
  }
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
  ])
    execFileSync("git", args, { cwd: dir });
}

function ownCpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1_000;
}

/** Of the children that have ended, which the model server has not. */
function childrenCpuMs() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

const root = mkdtempSync(join(tmpdir(), "smithers-bench-"));
const server = fork(new URL("turns-model.mjs", import.meta.url), [String(turns)], { execArgv: [] });
try {
  const [{ url }] = await once(server, "message");
  const [cwd, home] = [join(root, "repository"), join(root, "home")];
  makeRepository(cwd);
  const account = {
    label: "bench",
    provider: values.provider,
    model: "scripted",
    baseUrl: `${url}/v1`,
    apiKey: "made-up-key",
  };
  mkdirSync(home);
  writeFileSync(join(home, "accounts.json"), JSON.stringify({ version: 1, accounts: [account] }));
  process.env.SMITHERS_HOME = home;

  // With `permissions` given, the agent refuses to run without the sandbox.
  const agent = new CodingAgent({
    cwd,
    account: "bench",
    permissions: "workspace-write",
    contextWindow: Number(values.window),
    maxTurns: Infinity,
  });
  const marks = [];
  const memory = [];
  let compactions = 0;
  let paused = { wall: 0, cpu: 0 };
  let childrenAtFirst;
  agent.subscribe(({ event }) => {
    if (event?.type === "compaction") compactions++;
    if (event?.type !== "tool-call") return;
    childrenAtFirst ??= childrenCpuMs();
    const [now, cpu] = [performance.now(), ownCpuMs()];
    marks.push({ at: now - paused.wall, cpu: cpu - paused.cpu });
    if (marks.length % Math.floor(turns / 10) !== 0) return;
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    memory.push({ turn: marks.length, "heap MB": +(heapUsed / 1e6).toFixed(1), "resident MB": Math.round(rss / 1e6) });
    paused = { wall: paused.wall + performance.now() - now, cpu: paused.cpu + ownCpuMs() - cpu };
  });
  const began = performance.now();
  const result = await agent.run("Work through the list.");
  if (
    result.phase !== "done" ||
    result.toolCalls !== turns ||
    result.filesChanged.length !== 1 + Math.floor(turns / 20)
  ) {
    throw new Error(`The run went wrong: ${JSON.stringify({ ...result, filesChanged: result.filesChanged.length })}`);
  }

  server.send("report");
  const [{ spent }] = await once(server, "message");
  // From one command to the next, less the time for which the server had the request.
  const overheads = marks.slice(1).map(({ at }, index) => at - marks[index].at - spent[index + 1]);
  const sorted = overheads.toSorted((a, b) => a - b);
  const mean = overheads.reduce((sum, ms) => sum + ms) / overheads.length;
  const ms = (value) => `${value.toFixed(1)} ms`;
  const own = (marks.at(-1).cpu - marks[0].cpu) / overheads.length;
  // The sandboxes are charged to this process only once the run has ended.
  const children = (childrenCpuMs() - childrenAtFirst) / turns;
  const percentile = (share) => ms(sorted[Math.floor(share * sorted.length)]);
  console.log(
    `${turns} turns on ${values.provider}, ${files} files, ${compactions} compactions, load ${loadavg()[0].toFixed(1)}`,
  );
  console.log(`Before the first command: ${ms(marks[0].at - began)}`);
  console.log(
    `Each turn, sandbox and command included: mean ${ms(mean)}, p50 ${percentile(0.5)}, p99 ${percentile(0.99)}`,
  );
  console.log(`CPU for each turn: ${ms(own)} in Smithers, ${ms(children)} in its children`);
  console.table(memory);
  console.log(`The target of ${TARGET_MS} ms is ${mean < TARGET_MS ? "met" : "missed"}.`);
  process.exitCode = mean < TARGET_MS ? 0 : 1;
} finally {
  server.kill();
  rmSync(root, { recursive: true, force: true });
}
