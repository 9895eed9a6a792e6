import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, renameSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/seats/ledger.ts";
import { CLI, eventually, smithers } from "../support/cli.ts";
import { exits, killWhen, project } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const TWO = `<Do id="a" /><Do id="b" />`;

/** A project whose run was killed while its agent worked on "b". */
async function killedAtB(body = TWO, options = {}) {
  const p = project(body, options);
  p.hold("b");
  await killWhen(p.up(), () => p.calls("b")[0]);
  p.release("b");
  return p;
}

test("a run killed while parked resumes with the same blocks and the same wake time", async () => {
  const p = project(`<Do id="a" agent={[walled("late", 1_800_000), walled("soon", 600_000)]} />`);
  await killWhen(p.up(), () => p.status() === "waiting-quota");
  const blocks = () => p.store((db) => new Ledger(db).all());
  const before = { blocks: blocks(), resumesAt: p.inspect().run.resumesAt };
  expect(Date.parse(before.resumesAt)).toBe(before.blocks.find(({ label }) => label === "soon").blocks[0].until);

  const { json } = await exits(3, p.resume("--no-wait"));
  expect(json).toEqual({ runId: "run", status: "waiting-quota", resumesAt: before.resumesAt });
  expect(blocks()).toEqual(before.blocks);
  expect(p.calls()).toHaveLength(2);
});

test("a prefix of the id resumes a run from another folder, with another PATH", async () => {
  const tools = scratch({ "only-here": "#!/bin/sh\npwd\n" });
  const p = project(
    `${TWO}<Task id="c" output={outputs.output} noRetry>{() => ({ value: String(execFileSync("only-here")) })}</Task>`,
    { setup: `import { execFileSync } from "node:child_process";` },
  );
  p.hold("b");
  const env = { PATH: tools + delimiter + process.env.PATH };
  await killWhen(p.start(["up", "flow.tsx", "--run-id", "nightly"], { env }), () => p.calls("b")[0]);
  p.release("b");

  const elsewhere = { cwd: scratch(), env: { PATH: "/nowhere" } };
  const { json } = await exits(0, smithers(["up", "--resume", "nig", "--json"], elsewhere));
  expect(json).toEqual({ runId: "nightly", status: "finished", output: { value: `${p.dir}\n` } });
  expect(p.calls("b").map(({ dir }) => dir)).toEqual([p.dir, p.dir]);
});

test("a process that a task started and never reported is stopped before the run goes on", async () => {
  const task = `<Task id="b" output={outputs.step}>{(_, run) => { if (run.attempt === 1) lingering({ detached: true }); return work(run); }}</Task>`;
  const p = await killedAtB(task);
  expect(p.leftovers()).toHaveLength(1);
  await exits(0, p.resume());
  if (process.platform === "linux") expect(p.leftovers()).toEqual([]);
});

test("the private files of an agent that was cut off are removed", async () => {
  const setup = `const claude = new S.ClaudeCodeAgent({ binary: DIR + "/vendor", systemPrompt: "Private." });`;
  const p = project(`<Do id="a" agent={claude} />`, { setup });
  p.write({ vendor: `#!/bin/sh\nsleep ${p.sleep}\n` });
  const env = { TMPDIR: scratch({ "smithers-agent-0123-other/prompt": "Another run's." }) };
  await killWhen(p.start(["up", "flow.tsx", "--run-id", "run"], { env }), () => p.leftovers()[0]);
  expect(readdirSync(env.TMPDIR).length).toBeGreaterThan(1);
  await exits(0, p.start(["cancel", "run"], { env }));
  expect(readdirSync(env.TMPDIR)).toEqual(["smithers-agent-0123-other"]);
});

describe("signals", () => {
  test("Ctrl-C stops the agents, leaves the run paused and exits with 130", async () => {
    const p = project(TWO);
    p.hold("b");
    const { code, json, stderr } = await killWhen(p.up(), () => p.calls("b")[0], "SIGINT");
    expect({ code, json }).toEqual({ code: 130, json: { runId: "run", status: "paused" } });
    expect(stderr).toContain("smithers up --resume run");
    expect(p.leftovers()).toEqual([]);
    expect((await p.run("why", "run")).json.blockers).toMatchObject([{ kind: "paused", nodeId: null }]);

    p.release("b");
    await exits(0, p.resume());
    expect(p.outcomes("b")).toEqual(["interrupted", "succeeded"]);
  });

  test("Ctrl-C from a terminal also reaches a task's own child, whose death costs no retry", async () => {
    const p = project(`<Task id="a" output={outputs.step} noRetry>{() => new Promise((_, reject) =>
      lingering().on("exit", () => reject(new Error("The child died."))))}</Task>`);
    const args = [CLI, "up", "flow.tsx", "--run-id", "run"];
    const child = spawn(process.execPath, args, { cwd: p.dir, detached: true, stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));
    await eventually(() => p.leftovers()[0]);
    process.kill(-child.pid, "SIGINT");
    expect((await once(child, "exit"))[0]).toBe(130);
    expect(p.outcomes("a")).toEqual(["interrupted"]);
  });

  test("a task that fails just ahead of the signal costs no retry either", async () => {
    const p = project(`<Task id="a" output={outputs.step} noRetry>{() => {
      process.kill(process.pid, "SIGINT");
      throw new Error("The child died.");
    }}</Task>`);
    await exits(130, p.up());
    expect(p.outcomes("a")).toEqual(["interrupted"]);
  });

  test("Ctrl-C pauses a parked run too", async () => {
    const p = project(`<Timer id="t" duration="1h" />`);
    const { code, json } = await killWhen(p.up(), () => p.status() === "waiting-timer", "SIGINT");
    expect({ code, json }).toEqual({ code: 130, json: { runId: "run", status: "paused" } });
  });

  test.each(["SIGTERM", "SIGHUP"])("%s stops the agents, and leaves the run for whoever resumes it", async (signal) => {
    const p = project(TWO);
    p.hold("b");
    const { code, json } = await killWhen(p.up(), () => p.calls("b")[0], signal);
    expect({ code, json }).toEqual({ code: 3, json: { runId: "run", status: "running" } });
    expect(p.leftovers()).toEqual([]);
    expect(p.inspect().run.pid).toBeUndefined();
    expect(p.outcomes("b")).toEqual(["interrupted"]);
  });
});

describe("workflow code that breaks out of its task", () => {
  test.each([
    ["a throw in a timer", `setInterval(() => { if (has("trip")) throw new Error("Stray."); }, 10);`],
    ["a rejection that nobody handles", `setInterval(() => has("trip") && Promise.reject(new Error("Stray.")), 10);`],
  ])("%s stops the agents and pauses the run, saying where", async (_, setup) => {
    const p = project(TWO, { setup });
    p.hold("b");
    const running = p.up();
    await eventually(() => p.calls("b")[0]);
    p.write({ trip: "" });
    const { json, stderr } = await exits(1, running);
    const error = { code: "UNCAUGHT_ERROR", message: expect.stringContaining(`Stray. (at ${p.placeOf("Stray.")})`) };
    expect(json).toEqual({ runId: "run", status: "paused", error });
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(p.inspect().run.error).toEqual(error);
    expect(p.leftovers()).toEqual([]);

    p.edit(TWO, {});
    p.release("b");
    await exits(0, p.resume());
    expect(p.order()).toEqual(["a", "b", "b"]);
  });

  test("a rejection while the file loads is reported in the same way", async () => {
    const p = project(TWO, { setup: `Promise.reject(new Error("Early.")); await sleep(20);` });
    const { json, stderr } = await exits(1, p.up());
    expect(json.error.message).toContain(`Early. (at ${p.placeOf("Early.")})`);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(p.calls()).toEqual([]);
  });

  test.each([
    ["process.exit(0) in a task", `<Task id="a" output={outputs.step}>{() => process.exit(0)}</Task>`, ""],
    ["an await at the top of the file that never ends", TWO, "await new Promise(() => {});"],
  ])("%s does not pass for success", async (_, body, setup) => {
    const { json } = await exits(1, project(body, { setup }).up());
    expect(json.error.code).toBe("UNCAUGHT_ERROR");
  });
});

describe("a workflow file that was edited meanwhile", () => {
  test("keeps finished outputs by id, and gives new prompts, chains and tasks to the rest", async () => {
    const p = await killedAtB(`<Do id="a">Old.</Do><Do id="gone" /><Do id="b">Old.</Do><Do id="never" />`);
    const { a } = p.outputs();
    p.edit(`<Do id="added" /><Parallel><Do id="a">New.</Do></Parallel>
      <Do id="b" agent={[worker("other"), agent]} deps={{ a: outputs.step }}>{({ a }) => "New " + a.value}</Do>`);
    await exits(0, p.resume());
    expect(p.order()).toEqual(["a", "gone", "b", "added", "b"]);
    expect(p.outputs().a).toEqual(a);
    expect(p.calls("b")[1]).toMatchObject({ seat: "other", prompt: expect.stringContaining(`New ${a.value}`) });
  });

  test("gives stored outputs a new default, and treats a task that has moved into a loop as new", async () => {
    const p = await killedAtB(`<Do id="moved" />${TWO}`);
    p.edit(
      `<Loop id="loop" maxIterations={1}><Do id="moved" /></Loop><Do id="a" />
      <Do id="b" deps={{ a: outputs.step }}>{({ a }) => "Size " + a.size}</Do>`,
      { schemas: `step: Value.extend({ size: z.number().default(7) })` },
    );
    await exits(0, p.resume());
    expect(p.order()).toEqual(["moved", "a", "b", "moved", "b"]);
    expect(p.calls("b")[1].prompt).toContain("Size 7");
  });

  const STRICTER = { schemas: `step: z.object({ value: z.string(), size: z.number() })` };
  const sized = (id) =>
    `<Task id="${id}" output={outputs.step}>{async (_, run) => ({ ...(await work(run)), size: 1 })}</Task>`;

  test.each([
    ["renders", ""],
    ["trips over them", `{ctx.outputMaybe(outputs.step, { nodeId: "x" })?.size.toFixed() && null}`],
  ])("names each output that no longer fits, with a command that works, when the workflow %s", async (_, reader) => {
    const kept = `<Do id="kept" output={outputs.output} />`;
    const after = `<Do id="after" output={outputs.output} /><Do id="b" output={outputs.output} />`;
    const p = await killedAtB(`${kept}<Parallel><Do id="x" /><Do id="y" /></Parallel>${after}`);
    const before = p.outputs();
    p.edit(`${kept}<Parallel>${sized("x")}${sized("y")}</Parallel>${reader}${after}`, STRICTER);

    const { error } = (await exits(4, p.resume())).json;
    expect(error.code).toBe("STORED_OUTPUT_MISMATCH");
    expect(error.message).toMatch(/"x": size.*\n {2}"y": size/);
    expect(p.outputs()).toEqual(before);

    await exits(0, p.run(...error.message.split("smithers ").at(-1).split(" ")));
    expect(p.order().slice(5)).toEqual(["x", "y", "after", "b"]);
  });

  test("that no longer loads, or has moved, costs the run nothing", async () => {
    const p = await killedAtB();
    p.edit(`<Do id="a" /><Do id="b" oops=>`);
    expect((await exits(4, p.resume())).json.error.message).toContain(p.placeOf("oops"));
    expect(p.leftovers()).toEqual([]);

    p.edit(TWO);
    renameSync(join(p.dir, "flow.tsx"), join(p.dir, "moved.tsx"));
    expect((await exits(4, p.resume())).json.error.message).toContain("smithers up --resume run NEW_PATH");
    await exits(0, p.resume("moved.tsx"));
    expect(p.order()).toEqual(["a", "b", "b"]);
    expect(p.inspect().run.file).toBe(join(p.dir, "moved.tsx"));
  });
});
