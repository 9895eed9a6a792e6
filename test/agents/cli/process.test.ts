import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ClaudeCodeAgent } from "smithers-orchestrator";
import { describe, expect, test, vi } from "vitest";
import { identify } from "../../../src/system/processes.ts";
import { fakeCli, print } from "../../support/fake-cli.ts";

const fake = (body, options) => fakeCli(ClaudeCodeAgent, body, options);
const INIT = print({ type: "system", subtype: "init", session_id: "s" });
const TOOL_CALL = print({ type: "assistant", message: { content: [{ type: "tool_use", id: "t", name: "Bash" }] } });
const TOOL_RESULT = print({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: "t" }] } });
const DONE = { text: "done" };

describe("pipes", () => {
  test("stdin is closed after the prompt", async () => {
    await expect(fake('cat >/dev/null; echo "$OK"').run()).resolves.toMatchObject(DONE);
  });

  test("prompts far over the limit of an argument arrive whole, and their files are private and removed", async () => {
    const long = "é".repeat(500_000);
    const body = `cat >prompt; until [ "$1" = --append-system-prompt-file ]; do shift; done
      cp "$2" system; echo "$2" >path; ls -ld "$(dirname "$2")" >mode; echo "$OK"`;
    const { run, read } = fake(body, { systemPrompt: long });
    await run({ prompt: long });
    expect([read("prompt") === long, read("system") === long]).toEqual([true, true]);
    expect(read("mode")).toMatch(/^drwx------/);
    expect(existsSync(dirname(read("path")))).toBe(false);
  });

  test("a CLI that leaves without reading its prompt is reported in its own words", async () => {
    const error = await fake("echo 'it broke' >&2; exit 3").error({ prompt: "x".repeat(5_000_000) });
    expect(error).toMatchObject({
      code: "AGENT_FAILED",
      message: expect.stringMatching(/code 3 and gave no result: it broke/),
    });
  });

  test("an enormous line is skipped with a notice, and the result after it counts", async () => {
    const body = String.raw`printf '{"type":"user","x":"'; head -c 70000000 /dev/zero | tr '\0' a; echo '"}'; echo "$OK"`;
    const { run, events } = fake(body);
    await expect(run()).resolves.toMatchObject(DONE);
    expect(events).toContainEqual({ type: "notice", text: expect.stringContaining("skipped") });
  });

  test("a character split between chunks, U+2028 and a last line with no LF all survive", async () => {
    const body = String.raw`printf '{"type":"result","result":"\342\202'; sleep 0.2; printf '\254\342\200\250b"}'`;
    await expect(fake(body).run()).resolves.toMatchObject({ text: "€\u2028b" });
  });

  test("banners, broken lines and events of an odd shape are passed over", async () => {
    const odd = print({ type: "assistant", message: 7, session_id: null }, { type: ["result"] });
    await expect(fake(`echo 'Update available'; echo '{"cut'; ${odd} echo "$OK"`).run()).resolves.toMatchObject(DONE);
  });
});

describe("the end of a process", () => {
  test.each([
    ["a child holds its pipes", 'sleep 600 & echo $! >pid; echo "$OK"'],
    ["a child has left its process group", 'setsid sleep 600 & echo $! >pid; echo "$OK"'],
    ["the CLI itself stays", 'echo $$ >pid; echo "$OK"; sleep 600'],
  ])("a result stands and nothing is left when %s", async (_, body) => {
    const { run, read } = fake(body);
    await expect(run()).resolves.toMatchObject(DONE);
    expect(identify(Number(read("pid")))).toBeUndefined();
  });

  test("an abort kills children that ignore SIGTERM before it rejects", async () => {
    const { error, read, dir } = fake(`trap '' TERM; while :; do sleep 1; done & echo $! >p; mv p pid; wait`);
    const abort = new AbortController();
    const phases = [];
    const ended = error({ abortSignal: abort.signal, onProcess: ({ phase }) => phases.push(phase) });
    await vi.waitUntil(() => existsSync(join(dir, "pid")), 60_000);
    abort.abort(new Error("cancelled"));
    expect(await ended).toBe(abort.signal.reason);
    expect(identify(Number(read("pid")))).toBeUndefined();
    expect(phases).toEqual(["started", "exited"]);
  });

  test("a CLI that sleeps on a wall is stopped", async () => {
    const error = await fake("echo 'ERROR Monthly usage limit reached' >&2; sleep 600").error();
    expect(error).toMatchObject({ code: "AGENT_QUOTA_EXCEEDED" });
  });

  test("a tool's output on stderr is no wall", async () => {
    const body = `${TOOL_CALL} sleep 1; echo 'Monthly usage limit reached' >&2; sleep 4; echo "$OK"`;
    await expect(fake(body).run()).resolves.toMatchObject(DONE);
  });
});

describe("time limits", () => {
  test("a running tool may be silent past the idle limit", async () => {
    const { run } = fake(`${TOOL_CALL} sleep 1; echo "$OK"`, { idleTimeoutMs: 200, startupTimeoutMs: 60_000 });
    await expect(run()).resolves.toMatchObject(DONE);
  });

  test.each([
    ["startup", "startupTimeoutMs", "sleep 600"],
    ["idle", "idleTimeoutMs", `${TOOL_CALL}${TOOL_RESULT} sleep 600`],
    ["tool", "toolTimeoutMs", `${TOOL_CALL} sleep 600`],
    ["total", "timeoutMs", `while :; do ${INIT} sleep 0.05; done`],
  ])("the %s limit says that it fired, and names %s", async (limit, option, body) => {
    const error = await fake(body, { startupTimeoutMs: 60_000, [option]: 300 }).error();
    expect(error).toMatchObject({
      code: "AGENT_TIMEOUT",
      details: { limit },
      message: expect.stringContaining(option),
    });
  });
});
