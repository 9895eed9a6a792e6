// What the search for untested code adds to `smithers verify`, on commits of a real repository.
//   node bench/mutants.mjs CHECKOUT COMMIT...
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const CLI = resolve(import.meta.dirname, "../dist/cli/main.js");
const [cwd, ...commits] = process.argv.slice(2);
if (commits.length === 0) {
  console.error("Give a checkout and some of its commits: node bench/mutants.mjs CHECKOUT COMMIT...");
  process.exit(2);
}
const env = { ...process.env, SMITHERS_HOME: mkdtempSync(join(tmpdir(), "smithers-bench-")) };
const seconds = (ms) => `${(ms / 1_000).toFixed(1)} s`;

function verify(commit, ...flags) {
  const args = [CLI, "verify", commit, "--base", `${commit}~`, "--no-review", "--json", ...flags];
  const began = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: "utf8" });
  if (status !== 0) throw new Error(stderr);
  const { checks, untested = [], probes } = JSON.parse(stdout).issues[0].rounds[0].evidence.supervisor;
  const started = stderr.split("\n").filter((line) => line.endsWith(`: ${checks[0].command}`));
  return { ms: performance.now() - began, runs: started.length, checks, untested, probes };
}

try {
  // It warms the caches.
  verify(commits[0], "--untested-budget=0");
  console.log("| Commit | The checks | Without the search | With it | Not tried | Finds |\n|---|---|---|---|---|---|");
  for (const commit of commits) {
    const both = [verify(commit, "--untested-budget=0"), verify(commit)];
    const { checks, probes, untested } = both[1];
    const once = seconds(checks.reduce((sum, { durationMs }) => sum + durationMs, 0));
    const costs = both.map(({ runs, ms }) => `${runs} runs, ${seconds(ms)}`);
    console.log(`| ${[commit, once, ...costs, probes?.notTried ?? 0, untested.length].join(" | ")} |`);
  }
} finally {
  rmSync(env.SMITHERS_HOME, { recursive: true, force: true });
}
