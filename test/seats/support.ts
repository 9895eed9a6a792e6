import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { promisify } from "node:util";
import { createElement, createSmithers, runWorkflow } from "smithers-orchestrator";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { Ledger } from "../../src/seats/ledger.ts";
import { Database } from "../../src/store/database.ts";
import { MODULES } from "../support/modules.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

export const KEY = "sk-made-up-0123456789";
export const [MINUTE, HOUR] = [60_000, 3_600_000];

export function openLedger() {
  const db = new Database();
  onTestFinished(() => db.close());
  return new Ledger(db);
}

/** Writes accounts.json as a person would: `content` is its text, or its list of accounts. */
export function saveAccounts(content) {
  const text = typeof content === "string" ? content : JSON.stringify({ version: 1, accounts: content }, null, 2);
  writeFiles(process.env.SMITHERS_HOME, { "accounts.json": text });
}

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** Puts shell scripts on PATH, by name, for the current test. Returns their folder. */
export function onPath(scripts) {
  const bin = scratch(Object.fromEntries(Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}`])));
  setEnv({ PATH: bin + delimiter + process.env.PATH });
  return bin;
}

/** A `codex` that answers `app-server` with the file `limits.json` of its config directory, and logs each start. */
export const CODEX_APP_SERVER = `
  echo "$*" >> "$CODEX_HOME/calls"
  read -r line; echo '{"id":1,"result":{}}'
  read -r line; read -r line; cat "$CODEX_HOME/limits.json"; echo
  cat > /dev/null`;

export function setCodexLimits(configDir, usedPercent, more = {}) {
  const primary = { usedPercent, windowDurationMins: 300, resetsAt: Math.floor((Date.now() + 2 * HOUR) / 1000) };
  const result = { rateLimits: { primary, secondary: null, planType: "plus", ...more } };
  writeFiles(configDir, { "limits.json": JSON.stringify({ id: 2, result }) });
  return new Date(primary.resetsAt * 1000).toISOString();
}

/** Runs `count` tasks on `agent`, in one `Sequence` or `Parallel`. */
export function runTasks(agent, count = 1, { group = "Sequence", retries = undefined, ...options } = {}) {
  const { smithers, outputs, ...parts } = createSmithers({ answer: z.object({ ok: z.boolean() }) });
  const task = (_, n) => createElement(parts.Task, { id: `t${n}`, output: outputs.answer, agent, retries }, "Do it.");
  const tasks = () => createElement(parts[group], {}, ...Array.from({ length: count }, task));
  const workflow = smithers(() => createElement(parts.Workflow, { name: "seats" }, tasks()));
  return runWorkflow(workflow, { wait: false, rootDir: process.env.HOME, ...options });
}

/** Runs `program` in another Node process. `dist(module)` imports from the build, and `args` holds the arguments. */
export function inProcess(program, { args = [], env = {}, cwd = process.env.HOME } = {}) {
  const dist = JSON.stringify(MODULES);
  const head = `const dist = (name) => import(${dist} + name + ".js"); const args = process.argv.slice(1);`;
  const argv = ["--input-type=module", "-e", head + program, ...args];
  return promisify(execFile)(process.execPath, argv, { cwd, env: { ...process.env, ...env } });
}

/** A `codex` that knows its version, its flags and how to log in. */
export function fakeCodex() {
  return `home="\${CODEX_HOME:-$HOME/.codex}"
  case "$*" in
    --version) echo "codex-cli 0.177.3" ;;
    *--help) echo "--json --model --sandbox --output-schema --skip-git-repo-check -c --config --cd --color --ignore-rules
      --dangerously-bypass-approvals-and-sandbox " ;;
    login) touch "$home/auth.json" ;;
    "login status") test -e "$home/auth.json" || { echo "Not logged in" >&2; exit 1; } ;;
  esac`;
}
