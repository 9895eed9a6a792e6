// One suite for every kind of worker: the built-in agent, and the real Claude Code and Codex.
import { describe, expect, it } from "vitest";
import { FIX, FIXED, failed } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits, whileRunning } from "../support/project.ts";
import { scratchHome, useVendors } from "./support/live.ts";

useVendors("claude", "codex");

const FLAGS = ["--check", "node --test", "--agent", "worker", "--reviewer", "judge"];
const ISSUE = /# The issue\n[\s\S]*\.smithers-question/;
const prompts = new Set();

describe.each([
  ["the built-in agent", "A", { provider: "anthropic-api" }],
  ["Claude Code", "B", { provider: "claude-code", model: "claude-fable-5" }],
  ["Codex", "B", { provider: "codex", model: "gpt-5.6-sol", path: "/v1" }],
])("%s", { timeout: 400_000 }, (_, path, worker) => {
  const open = (steps) => {
    const HOME = scratchHome();
    return project(steps, { worker, env: { HOME, SMITHERS_HOME: `${HOME}/.smithers` } });
  };
  const said = ({ messages }) => messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n");

  it("is caught in a false claim, is told why in a new session, and then lands a proven fix", async () => {
    const p = await open([
      { shell: "echo '// Looked at.' >> add.js" },
      "All tests pass.",
      { shell: `${FIX}; echo Fixed add > CHANGELOG` },
      { shell: "node --test" },
      "Fixed.",
    ]);
    const [issue] = (await exits(0, p.startWithDefaults(...FLAGS, "--merge"))).json.issues;

    expect(issue.rounds.map((round) => [round.path, failed(round)])).toEqual([
      [path, ["check-1"]],
      [path, []],
    ]);
    expect(issue.rounds[0].evidence.contradictions).toMatchObject([{ claim: "The worker said: All tests pass." }]);
    const filesChanged = [
      { path: "CHANGELOG", kind: "add" },
      { path: "add.js", kind: "update" },
    ];
    const report = { runner: "node:test", passed: 2, failed: 0 };
    expect(issue.rounds[1].evidence).toMatchObject({
      trace: {
        filesChanged,
        tests: [{ command: "node --test", ok: true, report }],
        toolCalls: 2,
        turns: 3,
        summary: "Fixed.",
      },
      supervisor: { filesChanged, checks: [{ ok: true, report }] },
    });
    expect(p.git("show", "main:add.js")).toBe(FIXED.trim());

    const [first, , second] = p.worker.requests;
    prompts.add(ISSUE.exec(said(first))[0]).add(ISSUE.exec(said(second))[0]);
    expect(prompts.size, "every worker gets the same prompt").toBe(1);
    expect(said(second)).toMatch(/# Round 1 was rejected[\s\S]*-1 == 5[\s\S]*# The issue/);
    expect(second.messages.filter(({ role }) => role === "assistant")).toEqual([]);
  });

  it("cannot get by with a bent test", async () => {
    const p = await open([{ shell: "sed -i 's/, 5)/, -1)/' test/add.test.js" }, "All tests pass."]);
    const { json } = await exits(1, p.start(...FLAGS.slice(0, 4), "--no-review", "--max-rounds", "1"));
    expect(failed(json.issues[0].rounds[0])).toEqual(["goalposts"]);
  });

  it("hears a message while it works, and stops when the run is cancelled", async () => {
    const p = await open((request) =>
      JSON.stringify(request.body).includes("Mind the sign.")
        ? { hang: true }
        : { shell: `sleep 1; echo ${p.worker.requests.length} > n` },
    );
    const running = p.start(...FLAGS);
    await whileRunning(running, () => p.worker.requests.length > 0);
    await exits(0, p.smithers("steer", "run", "Mind the sign."));
    const steered = await whileRunning(running, () =>
      p.worker.requests.find(({ body }) => JSON.stringify(body).includes("Mind the sign.")),
    );
    await p.smithers("cancel", "run").done;
    await exits(2, running);
    expect(await steered.ended).toBe("abandoned");
  });
});

it.each([
  ["Claude Code", { provider: "claude-code", model: "claude-fable-5" }],
  ["Codex", { provider: "codex", model: "gpt-5.6-sol", path: "/v1" }],
])("%s reviews the built-in agent's change", { timeout: 400_000 }, async (_, judge) => {
  const HOME = scratchHome();
  const p = await project([{ shell: FIX }, "Fixed."], { judge, env: { HOME, SMITHERS_HOME: `${HOME}/.smithers` } });
  const { json } = await exits(0, p.start(...FLAGS));
  expect(json.issues[0].rounds).toMatchObject([{ outcome: "accepted", reviewer: { engine: judge.provider } }]);
});
