import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { smithers } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const project = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Runs an example in a new repository. `scripts` has the source of each agent's script. */
async function example(name, input, scripts, ...flags) {
  const examples = scratch();
  cpSync(project("examples"), examples, { recursive: true });
  const agents = ["gemini", "codex", "claude"].map(
    (id) => `export const ${id} = scriptedAgent(${scripts[id] ?? "[]"}, { id: "${id}" });`,
  );
  writeFiles(examples, {
    "agents.ts": `import { writeFileSync } from "node:fs";
      import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
      const write = ({ rootDir }, file, text, output) => (writeFileSync(rootDir + "/" + file, text), output);
      ${agents.join("\n")}`,
  });
  const cwd = scratch({ "state.txt": "broken\n" });
  const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8" }).trim();
  git("init", "--quiet", "--initial-branch=work");
  git("add", ".");
  git("commit", "--quiet", "--message=Start");
  const args = ["up", join(examples, name), "--run-id", "r", "--input", JSON.stringify(input), "--json", ...flags];
  return { ...(await smithers(args, { cwd })), cwd, git };
}

const check = "grep fixed state.txt";

it("type-checks every example", () => {
  const args = [project("node_modules/typescript/bin/tsc"), "-p", project("examples")];
  expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});

it("npm start fails over, rejects a round and merges a proven change", () => {
  const { status, stdout, stderr } = spawnSync(process.execPath, [project("demo/run.mjs")], {
    encoding: "utf8",
    timeout: 100_000,
  });
  expect(stderr).toMatch(/gpt.*: quota[\s\S]*round 1 rejected[\s\S]*round 2 accepted[\s\S]*merged into main/);
  expect(stdout).toMatch(/the models are a script[\s\S]*\n\+.*Math\.round[\s\S]*with real agents/);
  expect(stdout).toMatch(/would open this pull request[\s\S]*## What changed[\s\S]*Proof: \*\*tested/);
  expect(status).toBe(0);
});

it("fix-bug fails when an agent only says that it has fixed the bug", async () => {
  const scripts = { gemini: `{ suspects: ["state.txt"] }`, codex: `{ summary: "Fixed." }` };
  const { json, code } = await example("fix-bug.tsx", { bug: "It is broken", check }, scripts);
  expect(json.error.message).toContain(`${check} still fails`);
  expect(code).toBe(1);
});

it("plan-build-review goes round until the tests pass and the reviewer agrees", async () => {
  const { json } = await example(
    "plan-build-review.tsx",
    { goal: "Fix it", check },
    {
      claude: `[{ steps: ["Edit state.txt"] }]`,
      codex: `[{ summary: "Nothing" }, (call) => write(call, "state.txt", "fixed", { summary: "Terse" }),
      ({ prompt }) => ({ summary: prompt.includes("Too terse") ? "Polished" : "Deaf" })]`,
      gemini: `[{ approved: false, objections: ["Too terse"] }, { approved: true, objections: [] }]`,
    },
  );
  expect(json).toMatchObject({ status: "finished", output: { summary: "Polished", rounds: 3 } });
});

it("fan-out merges the jobs that pass, and leaves those that fail or conflict on their branches", async () => {
  const jobs = { first: "state.txt", rival: "state.txt", other: "other.txt", bad: "bad.txt" };
  const { json, cwd, git } = await example(
    "fan-out.tsx",
    { jobs, check: "test ! -e bad.txt" },
    {
      codex: `(call) => write(call, call.prompt.split("\\n")[0], call.taskContext.nodeId, { commitMessage: "Do it" })`,
    },
  );
  expect(json).toMatchObject({ status: "finished", output: { merged: ["first", "other"], left: ["rival", "bad"] } });
  expect(readFileSync(join(cwd, "state.txt"), "utf8")).toBe("first");
  expect(existsSync(join(cwd, "other.txt"))).toBe(true);
  expect(git("status", "--porcelain")).toBe("");
  expect(git("show", "job/r/rival:state.txt")).toBe("rival");
});

it("cheap-first asks the strong model only when the cheap one is unsure", async () => {
  const { json } = await example(
    "cheap-first.tsx",
    { failure: "CI fails" },
    {
      gemini: `[{ cause: "Luck", confidence: 0.2 }]`,
      claude: `[{ cause: "A race", confidence: 0.9 }]`,
    },
  );
  expect(json).toMatchObject({ status: "finished", output: { cause: "A race" } });
});

it("approval-gate tags nothing until a person approves", async () => {
  const { code, git } = await example(
    "approval-gate.tsx",
    { version: "v1" },
    { gemini: `[{ notes: "# News" }]` },
    "--no-wait",
  );
  expect([code, git("tag")]).toEqual([3, ""]);
  const { json } = await smithers(["approve", "r", "--by", "owner", "--json"]);
  expect(json).toMatchObject({ status: "finished", output: { tag: "v1", approvedBy: "owner" } });
  expect(git("tag", "--format=%(contents)", "--list", "v1")).toBe("# News");
});
