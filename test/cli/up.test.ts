import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { exits, project, whileRunning } from "../support/project.ts";

const ECHO = `<Task id="echo" output={outputs.output}>{{ value: ctx.input.name }}</Task>`;
const NAMED = { schemas: `input: z.object({ name: z.string() })` };

describe("input", () => {
  const SAVED = '\uFEFF\r\n{\r\n  "name": "Zoë"\r\n}\r\n\r\n';
  test.each([
    ["as JSON", '{"name":"Zoë"}'],
    ["from a file with a BOM, CRLF and blank lines", "@my input.json"],
    ["on stdin", "-"],
  ])("is read %s", async (_, given) => {
    const p = project(ECHO, { ...NAMED, files: { "my input.json": SAVED } });
    const { json } = await exits(0, p.start(["up", "flow.tsx", "--input", given], { input: SAVED }));
    expect(json).toEqual({ runId: expect.any(String), status: "finished", output: { value: "Zoë" } });
  });

  test("in another encoding than UTF-8 is refused, and never misread", async () => {
    const p = project(ECHO, NAMED);
    writeFileSync(join(p.dir, "old.json"), '{"name":"Zoë"}', "latin1");
    expect((await exits(4, p.up("--input", "@old.json"))).json.error.message).toMatch(/old\.json.*UTF-8/);
  });
});

test("stdout holds only the JSON, whatever the workflow prints", async () => {
  const p = project(`<Task id="a" output={outputs.output}>{() => (console.log("chatter"), { value: "x" })}</Task>`);
  const { stdout, stderr } = await exits(0, p.up());
  expect(stdout).toBe('{"runId":"run","status":"finished","output":{"value":"x"}}\n');
  expect(stderr).toContain("chatter");
});

test("a task that fails shows its own error and line, and a resume leaves the run failed", async () => {
  const p = project(`<Task id="a" output={outputs.step} noRetry>{async (_, run) => { await work(run);
    throw new Error("The disk ate it."); }}</Task>`);
  const message = `Task "a" failed: The disk ate it. (at ${p.placeOf("The disk ate it.")})`;
  const result = { runId: "run", status: "failed", error: { code: "TASK_FAILED", nodeId: "a", message } };
  const { json, stderr } = await exits(1, p.up());
  expect(json).toEqual(result);
  expect(stderr).toContain(message);
  expect((await exits(1, p.resume())).json).toEqual(result);
  expect(p.calls()).toHaveLength(1);
});

test("-c limits the tasks in flight, and flags work in both spellings", async () => {
  const p = project(
    `<Parallel>{["a", "b", "c", "d"].map((id) => <Do id={id} />)}</Parallel><Timer id="t" duration="1h" />`,
  );
  p.hold("a", "b", "c", "d");
  const camel = p.start(["up", "flow.tsx", "--runId=camel", "--maxConcurrency", "2", "--noWait"]);
  const short = p.up("-c", "3", "--no-wait");
  await whileRunning(camel, () => p.calls().length === 5);
  const running = (id) => p.inspect(id).nodes.filter(({ state }) => state === "running").length;
  expect([running("camel"), running("run")]).toEqual([2, 3]);
  p.release("a", "b", "c", "d");
  for (const run of [camel, short]) expect((await exits(3, run)).json.status).toBe("waiting-timer");
});

test("an id that is taken is refused, with the command that continues that run", async () => {
  const p = project(`<Do id="a" />`);
  await exits(0, p.up());
  expect((await exits(4, p.up())).json.error.message).toContain("smithers up --resume run");
  expect(p.calls()).toHaveLength(1);
});

describe("-d", () => {
  test("returns once the run is under way, and logs -f follows it to its end", async () => {
    const p = project(
      `<Do id="a" /><Task id="b" output={outputs.step}>{() => (console.log("chatter"), ctx.input)}</Task>`,
    );
    p.hold("a");
    const { json } = await exits(0, p.start(["up", "flow.tsx", "-d", "--input", "-"], { input: '{"value":"x"}' }));
    expect(json).toEqual({ runId: expect.any(String), status: "running" });

    const logs = p.start(["logs", json.runId, "-f"]);
    await whileRunning(logs, () => logs.stdout.includes("attempt-started"));
    p.release("a");
    const events = (await exits(0, logs)).stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.at(-1)).toMatchObject({ type: "run", status: "finished", runId: json.runId });
    expect(p.outputs(json.runId).b).toEqual({ value: "x" });
    expect(readFileSync(join(process.env.SMITHERS_HOME, "logs", `${json.runId}.log`), "utf8")).toBe("chatter\n");
  });

  test("reports bad input itself, and leaves nothing behind", async () => {
    const p = project(ECHO, NAMED);
    expect((await exits(4, p.up("-d"))).json.error.code).toBe("INVALID_INPUT");
    expect(p.inspect()).toBeUndefined();
    expect(readdirSync(join(process.env.SMITHERS_HOME, "logs"))).toEqual([]);
  });
});

describe("a spent budget pauses the run", () => {
  test.each([
    ["--budget-tokens", "150", "1000"],
    ["--budget-usd", "0.4", "5"],
    ["--budget-attempts", "2", "3"],
  ])("%s, until it is resumed with more", async (flag, little, more) => {
    const p = project(`<Do id="a" /><Do id="b" /><Do id="c" />`);
    const paused = { status: "paused", error: { code: "BUDGET_SPENT", message: expect.stringContaining(flag) } };
    expect((await exits(3, p.up(flag, little))).json).toMatchObject(paused);
    expect((await exits(3, p.resume())).json).toMatchObject(paused);
    expect(p.order()).toEqual(["a", "b"]);
    expect((await exits(0, p.resume(flag, more))).json).toEqual({ runId: "run", status: "finished" });
    expect(p.order()).toEqual(["a", "b", "c"]);
  });

  test("--budget-time, and stops the agent at work", async () => {
    const p = project(`<Do id="a" />`);
    p.hold("a");
    expect((await exits(3, p.up("--budget-time", "500ms"))).json.error.code).toBe("BUDGET_SPENT");
    expect([p.outcomes("a"), p.leftovers()]).toEqual([["interrupted"], []]);
  });
});

test("a run goes on when nobody reads what it prints any more", async () => {
  const p = project(`<Do id="a" /><Do id="b" />`);
  p.hold("a");
  const { child } = p.up();
  await eventually(() => p.calls()[0]);
  child.stdout.destroy();
  child.stderr.destroy();
  p.release("a");
  await eventually(() => child.exitCode !== null);
  expect([child.exitCode, p.status()]).toEqual([0, "finished"]);
});
