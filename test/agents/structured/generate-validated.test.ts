import { describe, expect, it } from "vitest";
import { z } from "zod";
import { generateValidated } from "../../../src/agents/structured/generate-validated.ts";
import { SmithersError } from "../../../src/system/errors.ts";

const count = z.object({ n: z.number() });

/** Gives each reply in turn, and then keeps giving the last. */
function replying(...replies) {
  const calls = [];
  async function generate(args) {
    const reply = replies[Math.min(calls.push(args), replies.length) - 1];
    if (reply instanceof Error) throw reply;
    return typeof reply === "function" ? reply(args) : reply;
  }
  return { calls, generate };
}

const ask = (agent, outputSchema = count, more = {}, maxCorrections = undefined) =>
  generateValidated(agent, { prompt: "Count the files.", outputSchema, ...more }, maxCorrections);

describe("the first call", () => {
  it("has the task's prompt first, and the schema after it", async () => {
    const agent = replying({ output: { n: 1 } });
    await ask(agent);
    expect(agent.calls).toHaveLength(1);
    expect(agent.calls[0].prompt).toMatch(/^Count the files\.\n\n.*\n.*"n":\{"type":"number"\}/);
    expect(agent.calls[0].outputSchema).toBe(count);
  });

  it("has the prompt alone for an agent with a native mode, whose answer is still validated", async () => {
    const agent = { ...replying({ output: { n: "1" } }, { output: { n: 1 } }), supportsNativeStructuredOutput: true };
    expect((await ask(agent)).output).toEqual({ n: 1 });
    expect(agent.calls[0].prompt).toBe("Count the files.");
  });
});

describe("an answer", () => {
  const noOutput = Object.defineProperty({ text: '{"n":1}' }, "output", { get: () => expect.unreachable() });

  it.each([
    ["output, which outranks text", { output: { n: 1 }, text: '{"n":2}' }],
    ["_output", { _output: { n: 1 } }],
    ["text", { text: 'I found {"n":1}.' }],
    ["output that is text", { output: '{"n":1}' }],
    ["text beside an output getter that throws", noOutput],
  ])("is read from %s", async (_, result) => {
    expect((await ask(replying(result), count, {}, 0)).output).toEqual({ n: 1 });
  });

  it("is transformed once, and also returned as it was given", async () => {
    const schema = z.object({ n: z.number().transform((n) => n + 1), unit: z.string().default("files") });
    const result = await ask(replying({ text: '{"n":1}' }), schema);
    expect(result).toEqual({ raw: { n: 1 }, output: { n: 2, unit: "files" } });
  });

  it("is held to async refinements", async () => {
    const agent = replying({ output: { n: 1 } }, { text: '{"n":2}' });
    const even = count.refine(async ({ n }) => n % 2 === 0, "n must be even");
    expect((await ask(agent, even)).output).toEqual({ n: 2 });
    expect(agent.calls[1].prompt).toContain("n must be even");
  });

  it("is corrected when a transform throws on it", async () => {
    const agent = replying({ output: { n: "many" } }, { output: { n: "2" } });
    expect((await ask(agent, z.object({ n: z.string().transform(BigInt) }))).output).toEqual({ n: 2n });
    expect(agent.calls[1].prompt).toContain("Cannot convert many to a BigInt");
  });

  it("must be an object with text or output", async () => {
    await expect(ask(replying('{"n":1}'))).rejects.toThrow("generate() returned a string. Return an object");
    await expect(ask(replying({}))).rejects.toThrow("It is empty");
  });
});

describe("a correction", () => {
  it("continues the session, and does not repeat the task", async () => {
    const agent = replying({ text: '{"n":"one"}', sessionId: "s1" }, { text: '{"n":1}' });
    await ask(agent);
    expect(agent.calls[1].resumeSession).toBe("s1");
    expect(agent.calls[1].prompt).toMatch(/do not redo it.*expected number.*at n/s);
    expect(agent.calls[1].prompt).not.toMatch(/Count the files|previous-answer/);
  });

  it("quotes the answer once the session is lost, even after an apology", async () => {
    const lost = new SmithersError("AGENT_SESSION_LOST", "gone");
    const agent = replying({ text: "There is one.", sessionId: "s1" }, lost, { text: "Sorry." }, { text: '{"n":1}' });
    expect((await ask(agent)).output).toEqual({ n: 1 });
    expect(agent.calls[3].resumeSession).toBeUndefined();
    expect(agent.calls[3].prompt).toContain("<previous-answer>\nThere is one.\n");
  });

  it("stays short however long and wrong the answer is", async () => {
    const agent = replying({ output: Array(50_000).fill("x😀") }, { output: [] });
    await ask(agent, z.array(z.number()));
    expect(agent.calls[1].prompt.length).toBeLessThan(55_000);
    expect(agent.calls[1].prompt).toContain("and 49980 more");
    expect(agent.calls[1].prompt.isWellFormed()).toBe(true);
  });

  it.each([
    [undefined, 4],
    [0, 1],
  ])("with a limit of %s ends after %i calls", async (limit, calls) => {
    const agent = replying({ text: '{"n":1' });
    const failure = { code: "INVALID_OUTPUT", message: expect.stringContaining("cut off") };
    await expect(ask(agent, count, {}, limit)).rejects.toMatchObject(failure);
    expect(agent.calls).toHaveLength(calls);
  });

  it("lets a quota wall through, and is not asked for after an abort", async () => {
    const wall = new SmithersError("AGENT_QUOTA_EXCEEDED", "Out of quota");
    await expect(ask(replying({ text: "Hm." }, wall))).rejects.toBe(wall);
    const controller = new AbortController();
    const agent = replying(() => {
      controller.abort(new Error("Stopped"));
      return { text: "Hm." };
    });
    await expect(ask(agent, count, { abortSignal: controller.signal })).rejects.toThrow("Stopped");
    expect(agent.calls).toHaveLength(1);
  });

  it("adds to the attempt's usage, counting a streamed figure once and leaving cost unknown", async () => {
    const events = [];
    const first = ({ onEvent }) => {
      onEvent({ type: "usage", usage: { inputTokens: 10 } });
      return { text: "Hm.", usage: { inputTokens: 10, outputTokens: 1, costUsd: Number.NaN } };
    };
    const second = { output: { n: 1 }, totalUsage: { inputTokens: 5, inputTokenDetails: { cacheReadTokens: 4 } } };
    await ask(replying(first, second), count, { onEvent: (event) => events.push(event) });
    expect(events.at(-1).usage).toStrictEqual({ inputTokens: 15, outputTokens: 1, cachedInputTokens: 4 });
  });
});
