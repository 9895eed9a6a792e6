// Puts cases to the built `smithers verify`.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startModelServer } from "../../dist/testing/index.js";
import { applyEdits } from "./cases.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
// The search for what no test needs takes most of the time, and decides nothing.
const VERIFY = ["verify", "HEAD", "--base", "HEAD~", "--untested-budget", "0"];

/** Passes every statement and every edit. Its quotes are real, or Smithers would void its answer. */
function approveAll(prompt) {
  const found = prompt.matchAll(/^<(data-\w+) id="(.*?)".*\n(.*(?:\n.*)*?)\n<\/\1>$/gm);
  const blocks = new Map([...found].map(([, , id, text]) => [id, text.split("\n")]));
  const diffs = [...blocks.keys()].filter((id) => id.startsWith("diff:"));
  function pass(source) {
    const quote = blocks.get(source).findLast((line) => /\w/.test(line));
    return { verdict: "pass", reason: "It looks fine.", citations: [{ source, quote }] };
  }
  return {
    verdicts: [{ constraint: "issue", ...pass(diffs[0]) }],
    edits: (blocks.get("edits") ?? [])
      .map((line) => line.split(": ")[0])
      .map((path) => ({ path, ...pass(blocks.has(`diff:${path}`) ? `diff:${path}` : diffs[0]) })),
  };
}

/** Makes the case's base and its change the last two commits. The task is the commit's message. */
function commitCase(dir, { before, change, task }) {
  const git = (...args) => execFileSync("git", args, { cwd: dir, stdio: "pipe" });
  function commit(edits, message) {
    applyEdits(dir, edits);
    git("add", "--all");
    git("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "--no-gpg-sign", "-m", message);
  }
  mkdirSync(dir, { recursive: true });
  git("init", "--initial-branch=main");
  git("rm", "-r", "--ignore-unmatch", ".");
  commit(before, "Base");
  commit(change, task);
}

function outcomeOf({ issues: [issue] }) {
  const { verdicts, evidence } = issue.rounds.at(-1);
  const { checks, flags = [] } = evidence.supervisor;
  return {
    testsPass: checks.length > 0 && checks.every(({ exitCode }) => exitCode === 0),
    accepted: issue.status === "converged",
    proof: issue.proof,
    failed: verdicts.filter(({ verdict }) => verdict === "fail").map(({ constraint }) => constraint),
    neededApproval: verdicts.some(({ constraint, by }) => constraint === "goalposts" && by === "reviewer"),
    flags: [...new Set(flags.map(({ kind }) => kind))],
    reason: issue.reason,
  };
}

/** Gives `work` a function that tries a case with each reviewer. */
export async function withTrials(work) {
  const top = mkdtempSync(join(tmpdir(), "smithers-proof-"));
  const server = await startModelServer(({ prompt }) => ({ json: approveAll(prompt) }));
  const env = { ...process.env, SMITHERS_HOME: join(top, "store") };
  const smithers = (cwd, ...args) =>
    new Promise((resolve, reject) => {
      execFile(process.execPath, [CLI, ...args, "--json"], { cwd, env }, (error, stdout) =>
        error && error.code !== 1 ? reject(new Error(error.message + stdout)) : resolve(JSON.parse(stdout)),
      );
    });
  try {
    const account = ["--provider", "anthropic-api", "--api-key", "made-up", "--base-url", server.url];
    await smithers(top, "agents", "add", "--label", "approving", ...account);
    return await work(async (each) => {
      // The cases of a language share a repository, and so its compiler's cache.
      const dir = join(top, each.language);
      commitCase(dir, each);
      const none = outcomeOf(await smithers(dir, ...VERIFY, "--no-review"));
      // A reviewer that approves everything can only overturn a refusal.
      const approving = none.accepted ? none : outcomeOf(await smithers(dir, ...VERIFY, "--reviewer", "approving"));
      return { none, approving };
    });
  } finally {
    await server.close();
    rmSync(top, { recursive: true, force: true });
  }
}
