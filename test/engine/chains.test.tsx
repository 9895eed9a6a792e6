import { setTimeout as sleep } from "node:timers/promises";
import { AnthropicAgent, OpenAIAgent, Parallel, SmithersError, seatPool } from "smithers-orchestrator";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
import { describe, expect, test, vi } from "vitest";
import { Ledger } from "../../src/seats/ledger.ts";
import { withDatabase } from "../../src/store/database.ts";
import {
  blocks,
  HOUR,
  hang,
  latch,
  MINUTE,
  OK,
  resume,
  run,
  Step,
  sleepMachine,
  start,
  until,
} from "../support/engine.tsx";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";

const agent = (id, script = OK, model = undefined) => scriptedAgent(script, { id, model });
const failure = (kind) => new SmithersError("AGENT_FAILED", `It met: ${kind}`, { kind });
const tasks = (count, props) => Array.from({ length: count }, (_, n) => <Step id={`t${n}`} {...props} />);
const nap = (id, ms) => <Step id={id}>{() => ({ value: sleepMachine(ms) })}</Step>;

describe("each kind of failure", () => {
  test.each([
    // Its outcome, why the last of five tasks passes the rung over, the rung's calls, and whether it costs a retry.
    ["quota", "blocked", 1, false, quotaWall({ inMs: HOUR })],
    ["rate-limit", "blocked", 1, false, failure("rate-limit")],
    ["billing", "out", 1, false, failure("billing")],
    ["auth", "out", 1, false, failure("auth")],
    ["other", "out", 1, false, new SmithersError("AGENT_CONFIG_INVALID", "No such model")],
    ["context", "context", 5, false, failure("context")],
    ["overloaded", "disabled", 3, true, failure("overloaded")],
    ["other", "disabled", 3, true, new Error("It broke")],
    ["timeout", "failed", 5, true, new SmithersError("AGENT_TIMEOUT", "Too slow")],
    ["invalid-output", "failed", 5, true, () => []],
  ])("%s leaves the rung %s after %i calls (costs a retry: %s)", async (outcome, why, calls, costs, step) => {
    const first = agent("first", step);
    const props = { agent: first, fallbackAgent: agent("second"), maxSchemaRetries: 0 };
    const result = await run(tasks(5, props));
    expect(result.outcomes("t0")).toEqual([`first ${outcome}`, "second succeeded"]);
    expect(result.node("t4").attempts.at(-1)).toMatchObject({ outcome: "succeeded", passedOver: [{ kind: why }] });
    expect([first.calls.length, (await blocks()).length]).toEqual([calls, why === "blocked" ? 1 : 0]);
    expect((await run(<Step {...props} noRetry />)).status).toBe(costs ? "failed" : "finished");
  });

  test("the user is told how to fix a rung that is out, and a resume tries it again", async () => {
    const [first, second] = [agent("first", [failure("auth"), OK]), agent("second", hang)];
    const running = start(<Step agent={[first, second]} />);
    await until(() => second.calls.length > 0);
    const paused = await running.pause();
    expect(paused.notices).toEqual([expect.stringMatching(/first is out until the run is resumed. Log in again/)]);
    expect((await resume(<Step agent={[first, second]} />, paused)).outcomes().at(-1)).toBe("first succeeded");
  });

  test("a preflight runs once for many tasks, and its failure costs no attempt", async () => {
    const preflight = vi.fn(() => sleep(10).then(() => Promise.reject(new Error("No binary"))));
    const chain = [{ ...agent("first"), preflight }, agent("second")];
    const result = await run(<Parallel>{tasks(5, { agent: chain, noRetry: true })}</Parallel>);
    expect([result.status, result.outcomes("t0")]).toEqual(["finished", ["second succeeded"]]);
    expect(preflight).toHaveBeenCalledOnce();
  });

  test.each([
    [1, "first succeeded"],
    [2, "second succeeded"],
  ])("after %i lost races to refresh a login comes: %s", async (races, ending) => {
    const first = agent("first", [...Array(races).fill(new Error("Your refresh token was already used")), OK]);
    const result = await run(<Step agent={[first, agent("second")]} noRetry />);
    expect(result.outcomes()).toEqual([...Array(races).fill("first auth"), ending]);
  });

  test("with no rung that can ever be used, the task fails at once with each one's reason", async () => {
    const { error } = await run(<Step agent={["billing", "context"].map((kind) => agent(kind, failure(kind)))} />);
    expect(error.message).toMatch(/No agent can take this task.\n.*Add credit.*billing\n.*It met: context$/);
  });

  test("retries go round the chain, one for each further rung", async () => {
    const chain = (ids) => [...ids].map((id) => agent(id, failure("other")));
    const seats = async (ids) => (await run(<Step agent={chain(ids)} />)).node().attempts.map(({ seat }) => seat);
    expect([await seats("ab"), await seats("abcde")]).toEqual([[..."aba"], [..."abcde"]]);
  });

  test("a disabled rung is back after 10 minutes, and still works if it is the last one usable", async () => {
    const flaky = () => agent("first", [...Array(3).fill(failure("other")), OK]);
    const chain = [flaky(), agent("second")];
    const back = await run([tasks(4, { agent: chain }), nap("nap", 10 * MINUTE), <Step agent={chain} />]);
    expect([back.outcomes("t3"), back.outcomes()]).toEqual([["second succeeded"], ["first succeeded"]]);
    const last = await run(<Step agent={[flaky(), agent("broke", failure("billing"))]} retries={3} />);
    expect(last.outcomes().at(-1)).toBe("first succeeded");
  });

  test("walls never count toward disabling a rung", async () => {
    const wall = () => quotaWall({ inMs: MINUTE });
    const chain = [agent("first", [wall, wall, wall, OK]), agent("second")];
    const result = await run(tasks(4, { agent: chain }).map((task, n) => [task, nap(`nap${n}`, MINUTE)]));
    expect(result.outcomes("t3")).toEqual(["first succeeded"]);
  });
});

describe("seats", () => {
  test("of 50 parallel tasks at a concurrency of 4, only 4 reach an empty seat, and none in a second run", async () => {
    const server = await modelServer({ fail: "quota", inMs: 5 * HOUR, delayMs: 20 });
    const workflow = () => {
      const first = new AnthropicAgent({ model: "claude-fable-5", baseURL: server.url, apiKey: "made-up-key" });
      return <Parallel>{tasks(50, { agent: [first, agent("second")] })}</Parallel>;
    };
    expect((await run(workflow, { maxConcurrency: 4 })).status).toBe("finished");
    expect(server.requests.length).toBe(4);
    expect((await run(workflow, { maxConcurrency: 4 })).status).toBe("finished");
    expect(server.requests.length).toBe(4);
  });

  test("a seat is its endpoint and key, whatever it is called", async () => {
    const server = await modelServer(({ credential }) =>
      credential === "spent-key" ? { fail: "quota" } : { json: OK },
    );
    const seat = (id, apiKey) => new OpenAIAgent({ id, model: "gpt-5.6-sol", baseURL: `${server.url}/v1`, apiKey });
    const result = await run(<Step agent={[seat("a", "spent-key"), seat("b", "spent-key"), seat("a", "fresh-key")]} />);
    expect(result.status).toBe("finished");
    expect(server.requests.map(({ credential }) => credential)).toEqual(["spent-key", "fresh-key"]);
  });

  test("a custom agent's seat is its id within the project, or else its place in the run", async () => {
    const calls = async (id, rootDir) => {
      const first = agent(id, quotaWall({ inMs: HOUR }));
      // A fresh copy at each render is still the same agent.
      await run((ctx) => [void ctx.outputs.step, tasks(2, { agent: [{ ...first }, agent("second")] })], { rootDir });
      return first.calls.length;
    };
    const project = scratch({ ".git/HEAD": "", "sub/file": "" });
    expect([await calls("a", project), await calls("a", `${project}/sub`), await calls("a")]).toEqual([1, 0, 1]);
    expect([await calls(undefined, project), await calls(undefined, project)]).toEqual([1, 1]);
  });

  test("a pool is one rung that spreads work by weight, within each seat's cap, around a blocked seat", async () => {
    const atOnce = [];
    let busy = 0;
    const work = async () => ({ value: [atOnce.push(++busy), await sleep(5), busy--] });
    const seats = [agent("big", work), agent("small"), agent("spent", quotaWall({ inMs: HOUR }))];
    await run(tasks(12, { agent: seatPool(seats, { weights: [3, 1, 1] }) }));
    expect(seats.map(({ calls }) => calls.length)).toEqual([9, 3, 1]);
    await run(<Parallel>{tasks(8, { agent: seatPool([seats[0]], { maxConcurrency: 2 }) })}</Parallel>);
    expect(Math.max(...atOnce)).toBe(2);
  });
});

describe("a parked run", () => {
  const parked = (running) => running.sees({ type: "run", status: "waiting-quota" });

  test("names the earliest reset, lets other work finish first, and resumes with no call", async () => {
    const resetAt = Date.now() + 2 * HOUR;
    const chain = [agent("late", [quotaWall({ inMs: 3 * HOUR })]), agent("early", [quotaWall({ resetAt })])];
    const workflow = <Parallel>{[<Step agent={chain} />, <Step id="other">{() => sleep(50, OK)}</Step>]}</Parallel>;
    const expected = {
      status: "waiting-quota",
      resumesAt: new Date(resetAt).toISOString(),
      states: { task: "waiting", other: "finished" },
    };
    const first = await run(workflow);
    expect(first).toMatchObject(expected);
    expect(await resume(workflow, first)).toMatchObject(expected);
    expect(chain.map(({ calls }) => calls.length)).toEqual([1, 1]);
  });

  test.each([0, 40 * MINUTE])("wakes within 2 s of the reset, after the machine slept for %i ms", async (slept) => {
    let resetAt = 0;
    const wall = () => {
      resetAt = Date.now() + slept + 1_500;
      return quotaWall({ resetAt });
    };
    const running = start(<Step agent={agent("only", [wall, OK])} noRetry />);
    await parked(running);
    await sleep(50);
    sleepMachine(slept);
    const late = Date.parse((await running.done).node().attempts[1].startedAt) - resetAt;
    expect(late).toBeGreaterThan(0);
    expect(late).toBeLessThan(2_000);
  });

  test.each([
    ["no reset", () => quotaWall()],
    ["a reset just past", () => quotaWall({ inMs: -30_000 })],
  ])("with %s tries again in 1 minute, doubling to 30", async (_, wall) => {
    const workflow = <Step agent={agent("only", wall)} noRetry />;
    const result = await run(workflow);
    const minutes = [];
    while (minutes.length < 7) {
      const [block] = await blocks();
      minutes.push((block.until - block.since) / MINUTE);
      sleepMachine(block.until - block.since);
      await resume(workflow, result);
    }
    expect(minutes).toEqual([1, 2, 4, 8, 16, 30, 30]);
  });

  test("lets one attempt an hour through a long block, and all follow when it works", async () => {
    const lifted = latch();
    const wall = quotaWall({ inMs: 100 * HOUR });
    const only = agent("only", () => (only.calls.length <= 4 ? wall : lifted.opened));
    const running = start(<Parallel>{tasks(3, { agent: only })}</Parallel>);
    await parked(running);
    for (const calls of [4, 5]) {
      sleepMachine(HOUR + 1_000);
      await until(() => only.calls.length >= calls);
      await sleep(500);
      expect(only.calls.length).toBe(calls);
    }
    lifted.open();
    expect([(await running.done).status, await blocks()]).toEqual(["finished", []]);
  });

  test("wakes when its seat is unblocked, however soon after the wall", async () => {
    const wall = quotaWall({ inMs: HOUR });
    const unblock = (db) => new Ledger(db).unblock(new Ledger(db).all()[0]);
    const onProgress = ({ status }) => status === "waiting-quota" && withDatabase(unblock);
    const workflow = <Step agent={agent("only", [wall, wall, wall, OK])} />;
    expect((await start(workflow, { onProgress, budget: { timeMs: 20_000 } }).done).status).toBe("finished");
  });
});

describe("context fit", () => {
  const prompt = "word ".repeat(1_000);
  const sized = (id, contextWindow, script) => ({ ...agent(id, script), contextWindow });

  test.each([[prompt], [() => prompt]])("a rung too small for the prompt gets no call, case %#", async (children) => {
    const result = await run(Step({ agent: [sized("small", 1_000), sized("large", 2_000)], children }));
    expect(result.outcomes()).toEqual(["large succeeded"]);
    expect(result.node().attempts[0].passedOver[0].reason).toMatch(/about 1250 tokens, is over its window of 1000/);
  });

  test("the window of a known model comes from the registry", async () => {
    const { error } = await run(<Step agent={agent("a", OK, "claude-haiku-4-5")}>{prompt.repeat(200)}</Step>);
    expect(error.message).toContain("over its window of 200000");
  });

  test.each([[prompt], [() => prompt]])(
    "a task does not park for a rung too small for it, case %#",
    async (children) => {
      const small = sized("small", 1_000, quotaWall({ inMs: HOUR }));
      const result = await run([<Step id="short" agent={[small, agent("other")]} />, Step({ agent: small, children })]);
      expect(result.error?.message).toContain("over its window");
    },
  );
});

test("a task with waitForQuota={false} fails over, and then fails where it would park", async () => {
  const chain = ["first", "second"].map((id) => agent(id, quotaWall({ inMs: HOUR })));
  const { status, node, outcomes } = await run(<Step agent={chain} waitForQuota={false} />);
  expect([status, outcomes()]).toEqual(["failed", ["first quota", "second quota"]]);
  expect(node().reason).toContain("out of quota");
  expect(await blocks()).toHaveLength(2);
});
