// Whole runs, in which one real CLI takes over from another.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ClaudeCodeAgent, CodexAgent, createSmithers, runWorkflow, Sequence, Task } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { z } from "zod";
import { withDatabase } from "../../src/store/database.ts";
import { listSeats } from "../../src/store/seats.ts";
import { modelServer } from "../support/model-server.ts";
import { runChain } from "../support/run-chain.tsx";
import { scratch } from "../support/scratch.ts";
import { scratchHome, useVendors } from "./support/live.ts";
import { claudeLogin, codexLogin, codexSettings } from "./support/logins.ts";

useVendors("claude", "codex");

const HOUR = 3_600_000;
const OUTPUT = { summary: "Fixed." };
const WALL = { fail: "quota", inMs: 2 * HOUR };
const claudeSeat = (server, id) =>
  new ClaudeCodeAgent({
    id,
    model: "claude-fable-5",
    configDir: scratch(claudeLogin(`${id}-token`)),
    baseUrl: server.url,
  });
const credentialsOf = (server) => server.requests.map(({ credential }) => credential);

test("two Claude subscriptions rotate when the first runs out, and no later task or run calls it", async () => {
  let left = 1;
  const server = await modelServer(({ credential }) =>
    credential === "work-token" && left-- <= 0 ? WALL : { json: OUTPUT },
  );
  const seats = [claudeSeat(server, "work"), claudeSeat(server, "home")];
  const { Workflow, smithers, outputs } = createSmithers({ output: z.object({ summary: z.string() }) });
  const workflow = smithers(() => (
    <Workflow name="rotate">
      <Sequence>
        {["one", "two", "three"].map((id) => (
          <Task id={id} output={outputs.output} agent={seats} noRetry>
            Fix the bug.
          </Task>
        ))}
      </Sequence>
    </Workflow>
  ));
  const ended = [];
  const onProgress = ({ type, nodeId, seat, outcome }) =>
    type === "attempt-ended" && ended.push(`${nodeId} ${seat} ${outcome}`);

  expect(await runWorkflow(workflow, { rootDir: scratch(), onProgress })).toMatchObject({
    status: "finished",
    output: OUTPUT,
  });
  expect(ended).toEqual(["one work succeeded", "two work quota", "two home succeeded", "three home succeeded"]);
  expect((await runChain(seats, scratch())).attempts).toMatchObject([{ seat: "home", outcome: "succeeded" }]);
  expect(credentialsOf(server)).toEqual(["work-token", "work-token", "home-token", "home-token", "home-token"]);
});

test("when both subscriptions are out, the run waits for the earlier reset", async () => {
  const soon = Math.ceil(Date.now() / 1000) * 1000 + HOUR / 2;
  const server = await modelServer([WALL, { fail: "quota", resetAt: soon }]);
  const run = await runChain([claudeSeat(server, "work"), claudeSeat(server, "home")], scratch());
  expect(run).toMatchObject({ status: "waiting-quota", resumesAt: new Date(soon).toISOString() });
});

test("Claude edits a file and hits the wall, and Codex's first request carries the hand-off", async () => {
  const rootDir = scratch({ "older.txt": "Not this task's.\n" });
  execFileSync("git", ["init", "-q"], { cwd: rootDir });
  const write = { name: "Write", input: { file_path: join(rootDir, "parser.txt"), content: "first half\n" } };
  const server = await modelServer([
    { text: "The second half is still to do.", toolCalls: [write] },
    WALL,
    { shell: "echo second half >> parser.txt" },
    { json: OUTPUT },
  ]);
  const configDir = scratchHome({ ...codexLogin("codex-token"), ...codexSettings(server.url) });
  const codex = new CodexAgent({ model: "gpt-5.6-sol", configDir, baseUrl: `${server.url}/v1` });

  const run = await runChain([claudeSeat(server, "work"), codex], rootDir);
  expect(run).toMatchObject({ output: OUTPUT, outcomes: ["claude-code quota", "codex succeeded"] });
  expect(credentialsOf(server)).toEqual(["work-token", "work-token", "codex-token", "codex-token"]);
  const { prompt } = server.requests[2];
  expect(prompt).toMatch(/^Fix the bug\.\s+## Hand-off/);
  expect(prompt).toMatch(/ended as quota.*Its last actions:\n- Write.*parser\.txt/s);
  expect(prompt).toContain("The second half is still to do.");
  expect(prompt).toMatch(/Files changed since the task began:\n- parser\.txt$/);
  expect(readFileSync(join(rootDir, "parser.txt"), "utf8")).toBe("first half\nsecond half\n");
});

test.each(["allowed", "rejected"])(
  "an answer that comes with a rejected limit leaves the seat free (overage: %s)",
  async (overage) => {
    const reset = `${Math.ceil((Date.now() + HOUR) / 1000)}`;
    const limits = {
      status: "rejected",
      reset,
      "representative-claim": "five_hour",
      "5h-utilization": "1",
      "5h-reset": reset,
      "overage-status": overage,
    };
    const headers = Object.fromEntries(
      Object.entries(limits).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
    );
    const server = await modelServer({ json: OUTPUT, headers });
    const seat = claudeSeat(server, "work");

    expect((await runChain([seat], scratch())).outcomes).toEqual(["claude-code succeeded"]);
    expect(await withDatabase(listSeats)).toMatchObject([{ windows: [{ id: "five_hour" }], blocks: [] }]);
    expect((await runChain([seat], scratch())).outcomes).toEqual(["claude-code succeeded"]);
  },
);
