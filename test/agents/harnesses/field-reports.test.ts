// Ways in which vendors' CLIs have misled other orchestrators, each followed through a whole run.
import { ClaudeCodeAgent, CodexAgent, KimiAgent, OpenClawAgent, OpenCodeAgent, PiAgent } from "smithers-orchestrator";
import { scriptedAgent } from "smithers-orchestrator/testing";
import { expect, test } from "vitest";
import { identify } from "../../../src/system/processes.ts";
import { fakeCli, print } from "../../support/fake-cli.ts";
import { runChain } from "../../support/run-chain.tsx";

const OUTPUT = { summary: "Fixed." };
const ANSWER = JSON.stringify(OUTPUT);
const WALL = "Monthly usage limit reached";
const HOUR = 3_600_000;
const piSays = (message) => ({ type: "message_end", message: { role: "assistant", ...message } });
const PI_ANSWER = piSays({ stopReason: "stop", content: [{ type: "text", text: ANSWER }] });

test.each([
  ["opencode", OpenCodeAgent, `case "$*" in *--print-logs*) echo 'ERROR service=llm ${WALL}' >&2;; esac`],
  ["pi", PiAgent, print({ type: "auto_retry_start", attempt: 1, delayMs: 2_000, errorMessage: WALL })],
  ["kimi", KimiAgent, print({ type: "turn.step.retrying", failed_attempt: 1, delay_ms: HOUR, error_message: WALL })],
  [
    "openclaw",
    OpenClawAgent,
    `echo 'run agent end: runId=r isError=true model=m error=${WALL}' >&2
     echo 'transient same-model retry 1/9 for m reason=rate_limit: delayMs=${HOUR}' >&2`,
  ],
])(
  "field report 1: %s is stopped when it sleeps on a wall, and the next agent takes over",
  async (engine, Agent, says) => {
    const { agent, dir, read } = fakeCli(Agent, `echo $$ >pid\n${says}\nexec sleep 600`);
    const run = await runChain([agent, scriptedAgent(OUTPUT)], dir);
    expect(run).toMatchObject({ output: OUTPUT, outcomes: [`${engine} quota`, expect.stringMatching(/succeeded/)] });
    expect(identify(Number(read("pid")))).toBeUndefined();
  },
);

test("field report 1: a CLI that says nothing at all meets the deadline on its first output", async () => {
  const { error } = fakeCli(OpenCodeAgent, "sleep 600", { startupTimeoutMs: 200 });
  expect(await error()).toMatchObject({ code: "AGENT_TIMEOUT", message: expect.stringContaining("startupTimeoutMs") });
});

test.each(["allowed", "rejected", undefined])(
  "field report 2: a turn that succeeds after a rejected limit leaves its seat free (overage: %s)",
  async (overageStatus) => {
    const window = { utilization: 1, resetsAt: (Date.now() + HOUR) / 1000 };
    const rate_limit_info = { status: "rejected", overageStatus, rateLimitType: "five_hour", ...window };
    const body = print({ type: "rate_limit_event", rate_limit_info }, { type: "result", structured_output: OUTPUT });
    const { agent, dir } = fakeCli(ClaudeCodeAgent, body);
    expect((await runChain([agent], dir)).outcomes).toEqual(["claude-code succeeded"]);
    expect((await runChain([agent], dir)).outcomes).toEqual(["claude-code succeeded"]);
  },
);

// Each pause outlasts the time that a process is given to leave after its verdict.
test.each([
  [
    "Codex's notice of reconnecting",
    CodexAgent,
    [{ type: "error", message: "Reconnecting... 1/5" }],
    [{ type: "item.completed", item: { type: "agent_message", text: ANSWER } }, { type: "turn.completed" }],
  ],
  [
    "Pi's agent_end before a retry",
    PiAgent,
    [
      piSays({ stopReason: "error", errorMessage: "500 Internal server error" }),
      { type: "agent_end" },
      { type: "auto_retry_start", attempt: 1, delayMs: 2_000, errorMessage: "500 Internal server error" },
    ],
    [PI_ANSWER, { type: "agent_end" }, { type: "agent_settled" }],
  ],
  [
    "an error that OpenCode gets over",
    OpenCodeAgent,
    [{ type: "error", error: { name: "ContextOverflowError" } }],
    [
      { type: "step_start" },
      { type: "text", part: { text: ANSWER } },
      { type: "step_finish", part: { reason: "stop" } },
    ],
  ],
])("field report 11: %s does not end the turn", async (_, Agent, before, after) => {
  const { agent, dir } = fakeCli(Agent, `${print(...before)}sleep 3.5\n${print(...after)}`);
  expect(await runChain([agent], dir)).toMatchObject({ output: OUTPUT, attempts: [{ outcome: "succeeded" }] });
});

test.each([
  [
    "claude-code",
    ClaudeCodeAgent,
    {
      begun: print({ type: "system", session_id: "dead" }, { type: "result", is_error: true, result: "500 It broke" }),
      // The error carries the dead id again.
      lost: print({
        type: "result",
        is_error: true,
        session_id: "dead",
        errors: ["No conversation found with session ID: dead"],
      }),
      done: print({ type: "result", structured_output: OUTPUT }),
    },
  ],
  [
    "pi",
    PiAgent,
    {
      begun: print({ type: "session", id: "dead" }, piSays({ stopReason: "error", errorMessage: "500 It broke" })),
      lost: `echo "No session found matching 'dead'" >&2; exit 1`,
      done: print(PI_ANSWER, { type: "agent_settled" }),
    },
  ],
])(
  "field report 24: %s is given a dead session once, and then the whole prompt",
  async (engine, Agent, { begun, lost, done }) => {
    const body = `head -n 1 >prompt
    case "$*" in
      *" dead"*) echo resumed >>calls\n${lost}\n;;
      *) echo fresh >>calls; if [ -e begun ]; then\n${done}\nelse touch begun\n${begun}\nfi;;
    esac`;
    const { agent, dir, read } = fakeCli(Agent, body);
    const run = await runChain([agent], dir, { retries: 1 });
    expect(run).toMatchObject({ output: OUTPUT, outcomes: [expect.anything(), `${engine} succeeded`] });
    expect(read("calls")).toBe("fresh\nresumed\nfresh\n");
    expect(read("prompt")).toContain("Fix the bug.");
  },
);
