import { rmSync } from "node:fs";
import { expect, it } from "vitest";
import { issueFile } from "../support/backlog.ts";
import { eventually, smithers } from "../support/cli.ts";
import { FIX, IS_FIXED, repository } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { gateway, stopRunsAfterTest } from "../support/gateway.ts";
import { modelServer } from "../support/model-server.ts";
import { exits, whileRunning, project as workflow } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const FLAGS = ["--agent", "worker", "--no-review", "--untested-budget", "0", "--run-id", "run"];

it("merges, closes and retries in a cancelled run, and sets no other issue going", async () => {
  const files = Object.fromEntries(["a", "b", "c"].map((name) => [`issues/${name}.md`, issueFile(name)]));
  let step: string | undefined;
  const reply = ({ messages }) => {
    if (messages.at(-1).role === "tool") return "Done.";
    if (step) return { shell: step };
    return messages.at(-1).text.includes("# Add a") ? { shell: "touch a" } : new Promise(() => {});
  };
  const p = await project(reply, { files });
  const server = await gateway([], { cwd: p.dir });
  const issues = async () => (await server.get("/runs/run/converge")).body.issues;
  const running = p.smithers("converge", "issues", ...FLAGS, "--max-rounds", "1");
  await whileRunning(running, async () => p.worker.requests.length === 4 && (await issues())[0].state === "proven");
  expect((await server.post("/runs/run/close", { issue: "b" })).body.error.message).toContain("b is at work");
  await server.post("/runs/run/cancel");
  await running.done;

  const { commit } = (await exits(0, p.smithers("diff", "run", "--issue", "a"))).json;
  expect((await exits(0, p.smithers("merge", "run", "--commit", commit))).json).toMatchObject({
    issue: "a",
    outcome: "done",
  });
  expect(p.git("rev-parse", "main")).toBe(commit);
  expect((await server.post("/runs/run/close", { issue: "b" })).body).toMatchObject({ outcome: "done" });
  await eventually(async () => (await server.get("/runs/run")).body.status === "cancelled");
  expect((await issues()).map(({ state }) => state)).toEqual(["merged", "closed", "stopped"]);
  expect(p.worker.requests).toHaveLength(4);

  step = "touch b";
  await p.smithers("retry-task", "run", "--issue", "b").done;
  step = "echo More > b";
  await p.smithers("revise", "run", "Say more", "--issue", "b").done;
  const [, b, c] = await issues();
  expect([b.state, b.bestRound, c.state, p.worker.requests.length]).toEqual(["proven", 2, "stopped", 8]);

  // A run that was closed over a failure does not come back as failed.
  await exits(1, p.smithers("retry-task", "run", "--issue", "c"));
  await server.post("/runs/run/close", { wholeRun: true });
  await exits(0, p.smithers("merge", "run", "--commit", b.commit));
  await eventually(async () => (await server.get("/runs/run")).body.status !== "running");
  expect((await server.get("/runs/run")).body.status).toBe("cancelled");
});

it("merges through a gateway that lacks the worker's key", async () => {
  const model = await modelServer([{ shell: FIX }, "Done."]);
  const repo = repository();
  const account = { label: "worker", provider: "anthropic-api", apiKeyEnv: "WORKER_API_KEY", baseUrl: model.url };
  writeFiles(process.env.SMITHERS_HOME, { "accounts.json": JSON.stringify({ version: 1, accounts: [account] }) });
  const options = { cwd: repo.dir, env: { WORKER_API_KEY: "made-up-worker-key" } };
  const { json } = await exits(0, smithers(["converge", "Fix add", "--check", IS_FIXED, ...FLAGS, "--json"], options));
  const server = await gateway([], { cwd: repo.dir });
  const { body } = await server.post("/runs/run/merge", { commit: json.issues[0].commit, waitMs: 100_000 });
  expect(body).toMatchObject({ outcome: "done" });
});

it("records a merge whose process died after the branch had moved", async () => {
  stopRunsAfterTest();
  const p = await project([{ shell: FIX }, "Done."]);
  const [{ commit }] = (await exits(0, p.smithers("converge", "Fix add", "--check", IS_FIXED, ...FLAGS))).json.issues;
  p.commit({ "mine.txt": "" });
  const merge = (env) => smithers(["merge", "run", "--commit", commit, "--json"], { cwd: p.dir, env });
  expect((await merge({ SMITHERS_CRASH_AT: "before:task-finished#2" })).json.outcome).toBe("pending");
  const landed = p.git("rev-parse", "main");
  expect(p.git("log", "--format=%s", "main")).toBe("Fix add\nA commit\nA commit");
  expect(await merge()).toMatchObject({ code: 0, json: { outcome: "done" } });
  expect(p.git("rev-parse", "main")).toBe(landed);
});

it("closes a commit that failed its verification, and a run whose folder is gone", async () => {
  const repo = repository();
  repo.commit({ "notes.txt": "" });
  const run = (...args) => smithers([...args, "--json"], { cwd: repo.dir });
  await exits(1, run("verify", "--base", "HEAD~", "--check", IS_FIXED, "--no-review", "--run-id", "run"));
  expect((await run("close", "run")).json).toMatchObject({ outcome: "done", issue: expect.any(String) });
  await eventually(async () => (await run("status", "run")).json.status === "failed");
  rmSync(repo.dir, { recursive: true });
  expect((await smithers(["close", "run", "--json"])).json).toMatchObject({ outcome: "done", status: "cancelled" });
});

it("closes a failed run that has no issues, and keeps its error", async () => {
  const flow = workflow(`<Task id="a" output={outputs.step} noRetry>{() => { throw new Error("Broken"); }}</Task>`);
  await exits(1, flow.up());
  expect((await smithers(["close", "run", "--json"])).json).toMatchObject({ status: "cancelled", outcome: "done" });
  expect((await smithers(["status", "run", "--json"])).json.error.message).toContain("Broken");
});
