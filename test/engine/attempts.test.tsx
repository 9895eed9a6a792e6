import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ClaudeCodeAgent, HumanTask, OpenAIAgent, Parallel, SmithersError } from "smithers-orchestrator";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { steer } from "../../src/runs/steer.ts";
import { withDatabase } from "../../src/store/database.ts";
import { git, repository } from "../git/repository.ts";
import { HOUR, hang, latch, OK, outputs, resume, run, Step, sleepMachine, start, until } from "../support/engine.tsx";
import { fakeCli, print } from "../support/fake-cli.ts";
import { modelServer } from "../support/model-server.ts";

const agent = (id, script = OK) => scriptedAgent(script, { id });
const openai = ({ url }, apiKey = "made-up-key") =>
  new OpenAIAgent({ model: "gpt-5.6-sol", baseURL: `${url}/v1`, apiKey });
const wall = () => quotaWall({ inMs: HOUR });
/** A step that reports these events, and then ends as `last` does. */
const reporting =
  (events, last = OK) =>
  (args) => {
    for (const event of events) args.onEvent(event);
    return typeof last === "function" ? last(args) : last;
  };
const session = (sessionId) => ({ type: "session", sessionId });
const text = (said) => ({ type: "text", text: said });
const used = (usage) => ({ type: "usage", usage });
const toolCall = (input) => ({ type: "tool-call", id: "t", name: "shell", input });
const toolResult = (output) => ({ type: "tool-result", id: "t", output, isError: true });

describe("hand-off", () => {
  test("the next rung is told what was tried, said and changed, in the same directory", async () => {
    const rootDir = repository();
    writeFileSync(join(rootDir, "older.txt"), "");
    await sleep(50);
    const edit = () => {
      writeFileSync(join(rootDir, "committed.txt"), "");
      git(rootDir, "add", "committed.txt");
      git(rootDir, "commit", "-qm", "half");
      writeFileSync(join(rootDir, "a.txt"), "half done");
      rmSync(join(rootDir, "sub/b.txt"));
      return wall();
    };
    const events = [session("s"), toolCall("make"), toolResult("No rule"), text("Next: b")];
    const second = agent("second");
    await run(<Step agent={[agent("first", reporting(events, edit)), second]} />, { rootDir });
    const [{ prompt, ...args }] = second.calls;
    expect(args).toMatchObject({ rootDir, resumeSession: undefined });
    expect(prompt).toMatch(/^Do it.\n\n## Hand-off.*first, ended as quota.*shell "make".*No rule.*Next: b/s);
    expect(prompt).toContain("began:\n- a.txt\n- sub/b.txt\n- committed.txt\n\n");
  });

  test("an agent that reports nothing is known by its changes", async () => {
    const edit = ({ rootDir }) => writeFileSync(join(rootDir, "a.txt"), "half done") ?? wall();
    const second = agent("second");
    await run(<Step agent={[agent("first", edit), second]} />, { rootDir: repository() });
    expect(second.calls[0].prompt).toContain("began:\n- a.txt\n");
  });

  test("an attempt that did nothing leaves no brief, whatever others changed since", async () => {
    const rootDir = repository();
    const only = agent("only", [wall, OK]);
    const parked = await run(<Step agent={only} />, { rootDir });
    await sleep(50);
    writeFileSync(join(rootDir, "a.txt"), "someone else's");
    sleepMachine(HOUR);
    await resume(<Step agent={only} />, parked);
    expect(only.calls[1].prompt).toBe(only.calls[0].prompt);
  });

  test("the brief stays small however much was done", async () => {
    const long = `${"\n😀".repeat(3_000)}!`;
    const noise = Array(40)
      .fill([text(long), { ...toolCall(long), name: long }, toolResult(long)])
      .flat();
    const last = agent("last");
    await run(<Step agent={[...[..."abcde"].map((id) => agent(id, reporting(noise, wall))), last]} />);
    expect(last.calls[0].prompt.length).toBeGreaterThan(10_000);
    expect(last.calls[0].prompt.length).toBeLessThan(50_000);
    expect(last.calls[0].prompt.isWellFormed()).toBe(true);
  });

  test("a seat gets its own session back, also after a resume", async () => {
    const first = agent("first", [reporting([session("one")], wall), OK]);
    const workflow = <Step agent={[first, agent("second", reporting([session("two")], wall))]} />;
    const parked = await run(workflow);
    sleepMachine(HOUR);
    await resume(workflow, parked);
    expect(first.calls.map(({ resumeSession }) => resumeSession)).toEqual([undefined, "one"]);
  });

  test("two harnesses that spend one key do not get each other's session", async () => {
    const seat = () => ({ id: "key", label: "key" });
    const on = (engine, script) => ({ ...agent(engine, script), engine, model: engine, seat });
    const chain = [on("one", reporting([session("s")], new Error("It broke"))), on("other")];
    await run(<Step agent={chain} />);
    expect(chain[1].calls[0].resumeSession).toBeUndefined();
  });

  test.each([
    ["is gone", new SmithersError("AGENT_SESSION_LOST", "No such session"), 2],
    ["fails again", new Error("It broke"), 3],
  ])("a session that %s is dropped after one try", async (_, error, attempts) => {
    const only = agent("only", [reporting([session("s")], new Error("It broke")), error, OK]);
    const result = await run(<Step agent={only} />);
    expect(only.calls.map(({ resumeSession }) => resumeSession)).toEqual([undefined, "s", undefined]);
    expect([result.status, result.outcomes().length]).toEqual(["finished", attempts]);
  });
});

describe("an answer that does not fit", () => {
  const output = z.object({ count: z.number() });

  test("is corrected by the same agent in the same attempt, without redoing the work", async () => {
    const server = await modelServer(['Done! ```json\n{"count":"two"}\n```', { json: { count: 2 } }]);
    const result = await run(Step({ agent: openai(server), output, noRetry: true, children: "Count the files." }));
    expect(result.node().attempts).toMatchObject([
      { outcome: "succeeded", usage: { inputTokens: 20, outputTokens: 10 } },
    ]);
    expect(server.requests[1].prompt).toContain('"two"');
    expect(server.requests[1].prompt).not.toContain("Count the files.");
  });

  test("is corrected in its session, a bounded number of times", async () => {
    const only = agent("only", reporting([session("s")], { count: "two" }));
    const result = await run(<Step agent={only} output={output} maxSchemaRetries={2} noRetry />);
    expect(only.calls.map(({ resumeSession }) => resumeSession)).toEqual([undefined, "s", "s"]);
    expect(result.error.message).toContain("after 2 corrections");
  });
});

describe("spending", () => {
  test("is kept for each attempt, failed ones too, and what is unknown stays unknown", async () => {
    const priced = { inputTokens: 7, outputTokens: 3, costUsd: 0.5 };
    const chain = [
      scriptedAgent(reporting([used({ inputTokens: 1 }), used(priced)], wall), { model: "priced" }),
      scriptedAgent(reporting([used({ outputTokens: 4 })], wall), { model: "unpriced" }),
      scriptedAgent(OK, { model: "silent" }),
    ];
    const result = await run(<Step agent={chain} maxCostUsd={1} />);
    expect(result.node().attempts.map(({ usage }) => usage)).toEqual([priced, { outputTokens: 4 }, undefined]);
    expect(Object.fromEntries(result.pool.map(({ model, tokens, costUsd }) => [model, [tokens, costUsd]]))).toEqual({
      priced: [10, 0.5],
      unpriced: [4, null],
      silent: [null, null],
    });
    expect(result.notices).toEqual(Array(2).fill(expect.stringContaining("reports no cost")));
  });

  const runaway = async ({ onEvent, abortSignal }) => {
    for (let turn = 1; ; turn++) {
      onEvent(used({ outputTokens: 100 * turn, costUsd: turn }));
      await sleep(5, null, { signal: abortSignal });
    }
  };

  test.each([
    ["heartbeatTimeoutMs", 300, hang],
    ["timeoutMs", 300, runaway],
    ["maxTokens", 250, runaway],
    ["maxCostUsd", 2.5, runaway],
  ])("an attempt over its %s is stopped, and the chain moves on", async (limit, amount, work) => {
    const result = await run(Step({ agent: [agent("first", work), agent("second")], [limit]: amount }));
    expect(result.outcomes()).toEqual(["first timeout", "second succeeded"]);
    expect(result.node().attempts[0].error).toContain(`(${limit})`);
  });

  test("a tool in flight may be silent, and silence after its result is a stall", async () => {
    const slowTool = reporting([toolCall("make")], () => sleep(1_500, OK));
    const stalled = reporting([toolCall("make"), toolResult("")], hang);
    const result = await run(<Step agent={agent("only", [stalled, slowTool])} heartbeatTimeoutMs={700} />);
    expect(result.outcomes()).toEqual(["only timeout", "only succeeded"]);
  });

  test("an answer that arrives with the report of going over a limit is kept", async () => {
    const result = await run(<Step agent={agent("only", reporting([used({ outputTokens: 9 })]))} maxTokens={5} />);
    expect(result.outcomes()).toEqual(["only succeeded"]);
  });

  test.each([
    ["tokens", 250, "--budget-tokens"],
    ["costUsd", 2.5, "--budget-usd"],
    ["timeMs", 1_000, "--budget-time"],
  ])("a run's budget of %s stops it in mid-attempt, resumably and at no retry", async (name, amount, flag) => {
    const workflow = <Step agent={agent("only", [runaway, OK])} noRetry />;
    const paused = await run(workflow, { budget: { [name]: amount } });
    expect(paused).toMatchObject({
      status: "paused",
      error: { code: "BUDGET_SPENT", message: expect.stringContaining(flag) },
    });
    const result = await resume(workflow, paused, { budget: { [name]: Infinity } });
    expect([result.error, result.outcomes()]).toEqual([undefined, ["only interrupted", "only succeeded"]]);
  });

  test("a budget counts across parallel tasks and across resumes", async () => {
    const only = agent("only");
    const workflow = <Parallel>{[..."abcde"].map((id) => Step({ id, agent: only }))}</Parallel>;
    const paused = await run(workflow, { budget: { attempts: 2 } });
    expect([(await resume(workflow, paused)).status, only.calls.length]).toEqual(["paused", 2]);
    const result = await resume(workflow, paused, { budget: { attempts: 5 } });
    expect([result.status, only.calls.length]).toEqual(["finished", 5]);
  });
});

describe("steering", () => {
  const send = ({ runId }, text, nodeId) => withDatabase((db) => steer(db, runId, { text }, nodeId));
  const listen = async ({ steering }) => {
    for await (const message of steering) return message;
  };
  const steered = async (workflow, options) => {
    const running = start(workflow, options);
    await running.sees({ type: "attempt-started" });
    await send(running, "Use tabs.");
    return running;
  };

  test("reaches the task that it names, or else every agent at work", async () => {
    const heard = [];
    const only = agent("only", async (args) => ({
      value: heard.push(`${args.taskContext.nodeId} ${await listen(args)}`),
    }));
    const running = start(<Parallel>{[..."abc"].map((id) => Step({ id, agent: only }))}</Parallel>);
    await until(() => only.calls.length === 3);
    await send(running, "one", "b");
    await send(running, "all");
    expect([(await running.done).status, heard]).toEqual(["finished", ["b one", "a all", "c all"]]);
  });

  test("is the next turn of a CLI's session, and that turn's answer counts", async () => {
    const answer = (value, input_tokens) =>
      print({ type: "result", session_id: "s", structured_output: { value }, usage: { input_tokens } });
    const body = `case "$*" in *--resume*) cat >steered\n${answer("new", 2)};;
      *) ${print({ type: "system", session_id: "s" })} until [ -e go ]; do sleep 0.05; done\n${answer("old", 1)};; esac`;
    const { agent: claude, dir, read } = fakeCli(ClaudeCodeAgent, body, { midTurnSteering: false });
    const running = await steered(<Step agent={claude} output={outputs.output} />, { rootDir: dir });
    writeFileSync(join(dir, "go"), "");
    const result = await running.done;
    expect(result.output).toEqual({ value: "new" });
    expect(result.node().attempts).toMatchObject([{ usage: { inputTokens: 3 } }]);
    expect(read("steered")).toContain("Use tabs.");
  });

  test("carries over to the rung that takes the task next", async () => {
    const second = agent("second");
    await (await steered(<Step agent={[agent("first", (args) => listen(args).then(wall)), second]} />)).done;
    expect(second.calls[0].prompt).toContain("Use tabs.");
  });

  test("that an agent never read is reported", async () => {
    const slow = latch();
    const running = await steered(<Step agent={agent("deaf", () => slow.opened)} />);
    slow.open();
    expect((await running.done).notices.join()).toContain('finished "task" without reading: Use tabs.');
  });

  test.each([
    ["No agent is at work", { children: (_, attempt) => hang(attempt) }],
    ["takes messages while it runs", { agent: { ...agent("a", hang), capabilities: { steering: "none" } } }],
  ])("is refused with: %s", async (message, props) => {
    await expect(steered(Step(props))).rejects.toThrow(message);
  });
});

test("no key reaches the store or an event, whoever lets it slip", async () => {
  const [inherited, given] = ["sk-inherited-0123456789", "sk-given-0123456789"];
  vi.stubEnv("OPENAI_API_KEY", inherited);
  onTestFinished(() => vi.unstubAllEnvs());
  const server = await modelServer(({ credential }) => ({
    fail: "quota",
    message: `Usage limit reached for ${credential}`,
  }));
  const leaky = async ({ onEvent }) => {
    for (const event of [toolCall({ inherited }), toolResult(inherited), { type: "notice", text: inherited }])
      onEvent(event);
    for (const cut of [2, 8]) {
      onEvent(text(`It is ${inherited.slice(0, cut)}`));
      await sleep(600);
      onEvent(text(`${inherited.slice(cut)}. `));
    }
    return new SmithersError("AGENT_QUOTA_EXCEEDED", inherited);
  };
  const chain = [
    openai(server, given),
    { ...agent("unready"), preflight: () => Promise.reject(new Error(inherited)) },
    agent("leaky", leaky),
    agent("last", { value: inherited }),
  ];
  const result = await run([
    <Step agent={chain} />,
    Step({ id: "throws", continueOnFail: true, children: () => Promise.reject(new Error(inherited)) }),
    <HumanTask id="ask" output={outputs.step} prompt={`Is ${inherited} yours?`} />,
  ]);
  expect(result.states).toEqual({ task: "finished", throws: "failed", ask: "waiting" });
  const home = process.env.SMITHERS_HOME;
  const stored = readdirSync(home)
    .map((name) => readFileSync(join(home, name), "latin1"))
    .join();
  for (const written of [JSON.stringify(result.events), stored]) {
    expect(written).toContain("[redacted]");
    expect(written.match(/.{0,60}0123456789/g)).toBeNull();
  }
});
