// The commands that change a run from another terminal.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resumeRun } from "../../src/engine/start.ts";
import { decision } from "../../src/runs/requests.ts";
import { withDatabase } from "../../src/store/database.ts";
import { submitRequest } from "../../src/store/requests.ts";
import { findRun } from "../../src/store/runs.ts";
import { exits, killWhen, project, whileRunning } from "../support/project.ts";

describe("cancel", () => {
  const CANCELLED = { runId: "run", status: "cancelled" };

  test("makes a live owner stop its agents and exit with 2, and only retry-task reopens the run", async () => {
    const p = project(`<Do id="a" /><Do id="b" />`);
    p.hold("b");
    const owner = p.up();
    await whileRunning(owner, () => p.calls("b")[0]);
    expect((await exits(0, p.run("cancel", "run"))).json).toMatchObject(CANCELLED);
    expect([p.leftovers(), p.outcomes("b")]).toEqual([[], ["cancelled"]]);
    expect((await exits(2, owner)).json).toEqual(CANCELLED);

    p.release("b");
    expect((await exits(2, p.resume())).json).toEqual(CANCELLED);
    await exits(0, p.run("retry-task", "run", "b"));
    expect(p.order()).toEqual(["a", "b", "b"]);
    expect((await exits(0, p.run("cancel", "run"))).json.status).toBe("finished");
  });

  test("with no owner stops what the dead one left, and needs no workflow file", async () => {
    const p = project(`<Do id="a" />`);
    p.hold("a");
    await killWhen(p.up(), () => p.calls()[0]);
    rmSync(join(p.dir, "flow.tsx"));
    expect(p.leftovers()).toHaveLength(1);
    expect((await exits(0, p.run("cancel", "run"))).json).toMatchObject(CANCELLED);
    expect([p.leftovers(), p.outcomes("a")]).toEqual([[], ["cancelled"]]);
  });

  test("ends an owner that hangs", async () => {
    const hang = `() => { note({ task: "a" }); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }`;
    const p = project(`<Do id="a" agent={worker("stuck", ${hang})} />`);
    const owner = p.up();
    await whileRunning(owner, () => p.calls()[0]);
    expect((await exits(0, p.run("cancel", "run"))).json).toMatchObject(CANCELLED);
    expect((await owner.done).signal).toBe("SIGKILL");
    expect(p.leftovers()).toEqual([]);
  });
});

describe("retry-task", () => {
  test("runs a task again with what depends on it, and nothing else", async () => {
    const p = project(`<Do id="before" /><Parallel>
      <Do id="a" /><Do id="beside" /><Do id="reader" deps={{ a: outputs.step }}>{({ a }) => a.value}</Do>
    </Parallel><Do id="after" />`);
    await exits(0, p.up());
    expect((await exits(0, p.run("retry-task", "run", "a"))).json).toEqual({ runId: "run", status: "finished" });
    expect(p.order().slice(5)).toEqual(["a", "reader", "after"]);
    expect(p.calls("reader")[1].prompt).toContain(p.calls("a")[1].value);
    expect((await exits(4, p.run("retry-task", "run", "ghost"))).json.error.message).toContain('no task "ghost"');
  });

  test("gives a failed task its retries back", async () => {
    const p = project(`<Task id="a" output={outputs.step} retries={1} retryPolicy={{ initialDelayMs: 0 }}>
      {(_, run) => (run.attempt < 4 ? {} : work(run))}</Task><Do id="b" />`);
    await exits(1, p.up());
    const { blockers } = (await p.run("why", "run")).json;
    expect(blockers).toMatchObject([{ kind: "failed", nodeId: "a", unblocker: "smithers retry-task run a" }]);
    await exits(0, p.run("retry-task", "run", "a"));
    expect(p.outcomes("a")).toEqual(["invalid-output", "invalid-output", "invalid-output", "succeeded"]);
    expect(p.order()).toEqual(["a", "b"]);
  });

  test("has a live owner try a blocked rung again, and refuses a task that has finished there", async () => {
    const p = project(`<Do id="a" /><Do id="b" agent={walled("spent", 600_000)} />`);
    const owner = p.up();
    await whileRunning(owner, () => p.status() === "waiting-quota");
    expect((await exits(4, p.run("retry-task", "run", "a"))).json.error.message).toContain("still going");
    p.write({ lifted: "" });
    await exits(0, p.run("retry-task", "run", "b"));
    await exits(0, owner);
    expect(p.outcomes("b")).toEqual(["quota", "succeeded"]);
  });

  test("with no task goes on after a loop's limit was raised, or a dependency mended", async () => {
    const flow = (most, id) => `<Loop id="loop" maxIterations={${most}} onMaxReached="fail"
      until={ctx.iterationCount(outputs.step, "a") >= 2}><Do id="a" /></Loop><Do id="b" dependsOn={["${id}"]} />`;
    const p = project(flow(1, "ghost"));
    expect((await exits(1, p.up())).json.error.code).toBe("LOOP_MAX_REACHED");
    p.edit(flow(3, "ghost"));
    expect((await exits(4, p.run("retry-task", "run"))).json.error.code).toBe("DEPENDENCY_DEADLOCK");
    p.edit(flow(3, "a"));
    await exits(0, p.run("retry-task", "run"));
    expect(p.order()).toEqual(["a", "a", "b"]);
  });

  test("that is killed takes effect once when it is given again", async () => {
    const p = project(`<Do id="a" />`);
    await exits(0, p.up());
    const killed = p.start(["retry-task", "run", "a"], { env: { SMITHERS_CRASH_AT: "after:run-claimed" } });
    expect((await killed.done).signal).toBe("SIGKILL");
    await exits(0, p.run("retry-task", "run", "a"));
    await exits(0, p.resume());
    expect(p.order()).toEqual(["a", "a"]);
  });
});

describe("approve, deny and answer", () => {
  const gate = (id, props = "") =>
    `<Approval id="${id}" output={outputs.decision} request={{ title: "Go?" }} ${props} />`;
  const QUESTION = `<HumanTask id="q" output={outputs.output} prompt="Name?" />`;

  test("reach a live owner, and ask which task is meant when several wait", async () => {
    const p = project(`<Parallel>${gate("x")}${gate("y", 'onDeny="continue"')}</Parallel>${QUESTION}`);
    const owner = p.up();
    await whileRunning(owner, () => p.status() === "waiting-approval");
    expect((await exits(4, p.run("approve", "run"))).json.error.message).toMatch(/x.*y.*--node/);
    const { json } = await exits(0, p.run("approve", "run", "--node", "x", "--note", "Fine.", "--by", "lee"));
    expect(json).toEqual({ runId: "run", status: "waiting-approval", outcome: "done", message: "Approved x." });
    expect((await exits(4, p.run("deny", "run", "--node", "x"))).json.error.message).toContain("not waiting");
    await exits(0, p.run("deny", "run"));

    const bad = await exits(4, p.run("answer", "run", "q", "--value", '{"value":1}'));
    expect(bad.json.error.message).toMatch(/does not fit.*value.*still waiting/);
    await exits(0, p.run("answer", "run", "q", "--value", '{"value":"x"}'));
    expect((await exits(0, owner)).json.output).toEqual({ value: "x" });
    expect(p.outputs()).toMatchObject({
      x: { approved: true, note: "Fine.", decidedBy: "lee" },
      y: { approved: false },
    });
  });

  test("continue a run that has no owner, as far as its next question", async () => {
    const p = project(`${gate("x")}<Do id="a" />${QUESTION}`);
    await killWhen(p.up(), () => p.status() === "waiting-approval");
    expect((await p.run("approve", "run")).json).toEqual({ runId: "run", status: "waiting-approval" });
    expect(p.order()).toEqual(["a"]);

    expect((await exits(4, p.run("answer", "run", "q", "--value", '"x"'))).json.error.message).toContain(
      "does not fit",
    );
    expect((await exits(4, p.run("approve", "run", "--node", "q"))).json.error.message).toMatch(
      /smithers answer run q --request \w+ --value/,
    );
    const { json } = await exits(0, p.start(["answer", "run", "q", "--value", "-"], { input: '{"value":"x"}' }));
    expect(json).toEqual({ runId: "run", status: "finished", output: { value: "x" } });
  });

  test("a denial fails the run, and the task behind it never starts", async () => {
    const p = project(`<Do id="a" needsApproval />`);
    await exits(3, p.up("--no-wait"));
    const { json } = await exits(1, p.run("deny", "run", "--note", "Too risky."));
    expect(json).toMatchObject({ status: "failed", error: { message: expect.stringContaining("denied: Too risky.") } });
    expect(p.calls()).toEqual([]);
  });

  test("of two opposite replies at once, one counts, and the other is told so", async () => {
    const p = project(gate("x", 'onDeny="continue"'));
    await exits(3, p.up("--no-wait"));
    const codes = (await Promise.all([p.run("approve", "run"), p.run("deny", "run")])).map(({ code }) => code);
    expect(codes).toEqual(p.outputs().x.approved ? [0, 4] : [4, 0]);
  });

  test("a reply is refused if another process has ended the run before its own could claim it", async () => {
    const p = project(gate("x"));
    await exits(3, p.up("--no-wait"));
    const approve = () => p.store((db) => submitRequest(db, findRun(db, "run").num, decision({ task: 0 }, true)));
    const early = approve();
    await exits(0, p.run("approve", "run"));
    const late = approve();
    const resumeFor = (request) => withDatabase((db) => resumeRun(db, "run", expect.unreachable, { request }));
    await expect(resumeFor(early)).rejects.toMatchObject({ code: "INVALID_INPUT" });
    await expect(resumeFor(late)).rejects.toThrow("ended before this reached it");
    expect(p.inspect().run).toMatchObject({ status: "finished", pid: undefined });
  });

  test("a reply that cannot be carried out does not take effect later", async () => {
    const p = project(gate("x"));
    await exits(3, p.up("--no-wait"));
    p.edit("<oops");
    await exits(4, p.run("approve", "run"));
    p.edit(gate("x"));
    expect((await exits(3, p.resume("--no-wait"))).json.status).toBe("waiting-approval");
  });
});

describe("steer", () => {
  test("reaches the agent at work, and says so when there is none", async () => {
    const setup = `const listener = { async generate({ steering }) {
      note({ task: "a" });
      for await (const value of steering) return { output: { value } };
    } };`;
    const p = project(`<Do id="a" output={outputs.output} agent={listener} />`, { setup });
    const owner = p.up();
    await whileRunning(owner, () => p.calls()[0]);
    expect((await exits(0, p.run("steer", "run", "Use tabs."))).json.runId).toBe("run");
    expect((await exits(0, owner)).json.output).toEqual({ value: "Use tabs." });
    expect((await exits(4, p.run("steer", "run", "Late."))).json.error.message).toContain("No agent is at work");
  });

  test("is refused when it is empty, or when the owner does not respond", async () => {
    const block = `() => { note({ task: "a" }); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }`;
    const p = project(`<Task id="a" output={outputs.step}>{${block}}</Task>`);
    await whileRunning(p.up(), () => p.calls()[0]);
    expect((await exits(4, p.run("steer", "run", " "))).json.error.message).toContain("is empty");
    expect((await exits(4, p.run("steer", "run", "Use tabs."))).json.error.message).toContain("does not respond");
  });

  test("is refused when the agent would never read it", async () => {
    const p = project(`<Do id="a" agent={{ ...agent, capabilities: { steering: "none" } }} />`);
    p.hold("a");
    await whileRunning(p.up(), () => p.calls()[0]);
    expect((await exits(4, p.run("steer", "run", "Use tabs."))).json.error.message).toContain("takes messages");
  });
});

test("send reopens a run that has ended, and the workflow reads the message", async () => {
  const p = project(`{ctx.messages("hosts").map(({ value }) => <Do id={value} />)}<Do id="summary" />`);
  await exits(0, p.up());
  await exits(0, p.run("send", "run", "hosts", "--value", '"eu-1"', "--key", "1"));
  await exits(0, p.run("send", "run", "hosts", "--value", '"eu-2"', "--key", "1"));
  const { nodes } = (await exits(0, p.run("inspect", "run"))).json;
  expect(nodes.map(({ nodeId }) => nodeId)).toEqual(["summary", "hosts#1", "eu-1"]);
  await exits(4, p.run("send", "run", "", "--value", "1"));
});
