// What an engine must do, as seen from the command line. It runs on the local engine and on Temporal.
import { randomUUID } from "node:crypto";
import { expect, it, onTestFinished } from "vitest";
import { openRuns } from "../../src/runs/open.ts";
import { eventually } from "../support/cli.ts";
import { exits, killWhen, project, whileRunning } from "../support/project.ts";

/** `engine()` gives the folder for a test's project, and the address of a Temporal server if the runs are there. */
export function conformance(engine) {
  async function sample(body, parts) {
    const { dir, temporal } = engine();
    const flow = project(body, { dir, ...parts });
    const runs = await openRuns(temporal);
    onTestFinished(async () => {
      await runs.cancel(id).catch(() => {});
      await runs.close();
    });
    const id = randomUUID();
    const start = (...args) => flow.start([...args, ...(temporal ? ["--temporal", temporal] : [])]);
    const nodes = async () => (await runs.inspect(id).catch(() => undefined))?.nodes ?? [];
    const node = async (nodeId) => (await nodes()).findLast((each) => each.nodeId === nodeId);
    return {
      ...flow,
      id,
      runs,
      start,
      node,
      up: (...flags) => start("up", "flow.tsx", "--run-id", id, ...flags),
      resume: (...flags) => start("up", "--resume", id, ...flags),
      states: async () => Object.fromEntries((await nodes()).map(({ nodeId, state }) => [nodeId, state])),
      outcomes: async (nodeId) =>
        (await node(nodeId)).attempts.map(({ seat, engine, outcome }) => `${seat ?? engine} ${outcome}`),
      async acts() {
        const acts = [];
        for await (const { act } of runs.events(id, { mentioning: ['"act"'] })) if (act) acts.push(act);
        return acts;
      },
      output: (nodeId) => runs.output(id, nodeId),
      waits: (running, nodeId) => whileRunning(running, async () => (await node(nodeId))?.state === "waiting"),
    };
  }

  it("passes outputs on through deps, ctx, branches and nested loops, and every report shows the run", async () => {
    const flow = await sample(
      `<Do id="first" />
      <Task id="date" output={outputs.dated}>{{ at: new Date(ctx.input.ms), big: 1n }}</Task>
      <Branch if={!!ctx.outputMaybe(outputs.step, { nodeId: "first" })} then={<Do id="yes" />} else={<Do id="no" />} />
      <Do id="skipped" skipIf />
      <Loop id="outer" maxIterations={2}><Loop id="inner" until={ctx.iterations.inner >= 2}>
        <Task id="turn" output={outputs.step}>{() => ({ value: ctx.iterations.outer + "." + ctx.iterations.inner })}</Task>
      </Loop></Loop>
      <Task id="last" output={outputs.output} deps={{ date: outputs.dated }}>
        {({ date }) => ({ value: [date.at.getTime(), typeof date.big, ...ctx.outputs.step.slice(2).map((row) => row.value)].join() })}
      </Task>`,
      { schemas: "input: z.object({ ms: z.number() }), dated: z.object({ at: z.date(), big: z.bigint() })" },
    );
    const output = { value: "7,bigint,0.0,0.1,1.0,1.1" };
    expect((await exits(0, flow.up("--input", '{"ms":7}'))).json).toEqual({
      runId: flow.id,
      status: "finished",
      output,
    });
    expect(flow.order()).toEqual(["first", "yes"]);

    const prefix = flow.id.slice(0, 13);
    await eventually(async () =>
      (await flow.runs.list()).some((run) => run.runId === flow.id && run.status === "finished"),
    );
    const [status, inspection, why, last, logs, ps] = await Promise.all(
      [
        ["status", prefix],
        ["inspect", prefix, "--pool"],
        ["why", prefix],
        ["output", prefix, "last"],
        ["logs", prefix],
        ["ps"],
      ].map((args) => exits(0, flow.start(...args))),
    );
    expect(status.json).toMatchObject({
      status: "finished",
      counts: { total: 9, finished: 8, skipped: 1 },
      modelMix: [{ engine: "custom", model: "main-1", attempts: 2, succeeded: 2, tokens: 200, costUsd: 0.5 }],
    });
    expect(inspection.json.run).toMatchObject({ runId: flow.id, name: "sample", input: { ms: 7 } });
    expect(inspection.json.pool).toEqual(status.json.modelMix);
    expect(why.json).toMatchObject({ status: "finished", blockers: [] });
    expect(last.json).toEqual(output);
    expect(ps.json.runs).toContainEqual(
      expect.objectContaining({ runId: flow.id, name: "sample", status: "finished" }),
    );
    const events = logs.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.filter(({ nodeId }) => nodeId === "first").map(({ type }) => type)).toEqual([
      "attempt-started",
      "attempt-ended",
      "task",
    ]);
    expect(events.at(-1)).toMatchObject({ type: "run", status: "finished" });
  });

  it("refuses a bad input, a taken id and an unknown run, and starts nothing", async () => {
    const flow = await sample(`<Do id="a" />`, { schemas: "input: z.object({ n: z.number() })" });
    expect((await exits(4, flow.up())).json.error.message).toMatch(/does not fit the workflow's input schema/);
    expect((await exits(4, flow.start("status", flow.id))).json.error.code).toBe("RUN_NOT_FOUND");
    await exits(0, flow.up("--input", '{"n":1}'));
    expect((await exits(4, flow.up("--input", '{"n":1}'))).json.error.message).toMatch(/already exists/);
    expect(flow.order()).toEqual(["a"]);
  });

  it("runs no more at once than a group allows", async () => {
    const flow = await sample(`<Parallel maxConcurrency={2}>{["a", "b", "c"].map((id) => <Do id={id} />)}</Parallel>`);
    flow.hold("a", "b");
    const running = flow.up();
    await whileRunning(running, () => flow.calls().length === 2);
    expect(await flow.states()).toEqual({ a: "running", b: "running", c: "pending" });
    flow.release("a");
    await whileRunning(running, () => flow.calls("c").length === 1);
    flow.release("b");
    await exits(0, running);
  });

  it("walks a chain: walls and bad logins are free, failures cost retries, and the next agent is briefed", async () => {
    const flow = await sample(
      `<Do id="a" agent={[broken, walled("primary", 3600e3), refused, flaky, agent]} noRetry={false} retries={1} retryPolicy={{}} />
      <Do id="b" agent={[refused, walled("primary", 3600e3), agent]} />`,
      {
        setup: `const broken = { ...worker("broken"), preflight() { throw new Error("It is not wired up."); } };
          const refused = worker("refused", () => { throw new Error("401 invalid api key"); });
          const flaky = worker("flaky", ({ onEvent }) => { onEvent({ type: "text", text: "Halfway there." }); throw new Error("It fell over."); });`,
      },
    );
    await exits(0, flow.up());
    expect(await flow.outcomes("a")).toEqual(["primary quota", "refused auth", "flaky other", "main succeeded"]);
    expect(await flow.outcomes("b")).toEqual(["main succeeded"]);
    expect((await flow.node("a")).attempts[3].passedOver.map(({ kind }) => kind)).toEqual([
      "out",
      "blocked",
      "out",
      "failed",
    ]);
    expect(flow.calls("a").at(-1).prompt).toMatch(/Hand-off[\s\S]*Halfway there/);
    expect((await exits(0, flow.start("logs", flow.id, "--node", "a"))).stdout).toContain("Halfway there.");
  });

  it("parks on a wall and on a timer, and wakes by itself", async () => {
    const flow = await sample(`<Do id="a" agent={brief} /><Timer id="pause" duration="300ms" /><Do id="b" />`, {
      setup: `const brief = worker("brief", ({ taskContext }) => { if (taskContext.attempt === 1) throw wall(Date.now() + 1500); });`,
    });
    await exits(0, flow.up());
    const [walled, next] = (await flow.node("a")).attempts;
    expect([walled.outcome, next.outcome]).toEqual(["quota", "succeeded"]);
    expect(Date.parse(next.startedAt) - Date.parse(walled.startedAt)).toBeGreaterThanOrEqual(1500);
    expect(await flow.states()).toEqual({ a: "finished", pause: "finished", b: "finished" });
  });

  it("says why it is parked, and retry-task tries the seat again", async () => {
    const flow = await sample(`<Do id="a" agent={walled("parked", 3600e3)} />`);
    const { json } = await exits(3, flow.up("--no-wait"));
    expect(json).toMatchObject({ status: "waiting-quota", resumesAt: expect.any(String) });
    expect((await flow.runs.explain(flow.id)).blockers).toContainEqual(
      expect.objectContaining({ kind: "waiting-quota", nodeId: "a", until: json.resumesAt }),
    );
    flow.write({ lifted: "" });
    await exits(0, flow.start("retry-task", flow.id));
    await eventually(async () => (await flow.runs.status(flow.id)).status === "finished");
    expect(await flow.outcomes("a")).toEqual(["parked quota", "parked succeeded"]);
  });

  it("shows what a task says it is doing while it runs, each thing once", async () => {
    const flow = await sample(
      `<Task id="a" output={outputs.step}>{async (_, { progress }) => {
        progress("installing");
        while (!has("go")) await sleep(20);
        progress("testing");
        progress("packing");
        return { value: "ok" };
      }}</Task>`,
    );
    const said = async () => {
      const { stdout } = await flow.start("logs", flow.id).done;
      return [...stdout.matchAll(/"type":"progress","nodeId":"a","iteration":0,"text":"(\w+)"/g)].map(
        ([, text]) => text,
      );
    };
    const running = flow.up();
    await whileRunning(running, async () => (await said()).length > 0);
    flow.write({ go: "" });
    await exits(0, running);
    expect(await said()).toEqual(["installing", "testing", "packing"]);
  });

  it("waits out a fault of the machine at no cost, and says why", async () => {
    const flow = await sample(
      `<Task id="a" output={outputs.step} noRetry>{() => { if (!has("freed")) throw full(); return { value: "ok" }; }}</Task>
      <Do id="b" agent={[shaky, agent]} noRetry />`,
      {
        setup: `const full = () => new S.SmithersError("MACHINE_FAULT", "The disk is full.");
          const shaky = worker("shaky", ({ taskContext }) => { if (taskContext.attempt === 1) throw full(); });`,
      },
    );
    const { json } = await exits(3, flow.up("--no-wait"));
    expect(json).toMatchObject({ status: "waiting-timer", resumesAt: expect.any(String) });
    // On a cluster the run goes on, so it may be in the middle of an attempt.
    await eventually(async () => (await flow.runs.status(flow.id)).verdict.includes("The disk is full."));
    await eventually(async () =>
      (await flow.runs.explain(flow.id)).blockers.some(
        ({ kind, reason }) => kind === "machine-fault" && reason === "The disk is full.",
      ),
    );
    flow.write({ freed: "" });
    await exits(0, flow.resume());
    expect([...new Set(await flow.outcomes("a"))]).toEqual(["compute machine-fault", "compute succeeded"]);
    expect(await flow.outcomes("b")).toEqual(["shaky machine-fault", "shaky succeeded"]);
  });

  it("goes past a tolerated failure, ends on another, and retry-task reopens only that", async () => {
    const flow = await sample(
      `<Do id="done" />
      <Task id="slow" output={outputs.step} timeoutMs={50} noRetry continueOnFail>{() => sleep(60_000, null, { ref: false })}</Task>
      <Task id="needy" output={outputs.step} deps={{ slow: outputs.step }}>{({ slow }) => slow}</Task>
      <Task id="bad" output={outputs.step} retries={1} retryPolicy={{ initialDelayMs: 50 }}>{() => ({ value: has("mended") ? "ok" : 1 })}</Task>
      <Do id="after" />`,
    );
    expect((await exits(1, flow.up())).json.error).toMatchObject({ code: "TASK_FAILED", nodeId: "bad" });
    expect(await flow.states()).toEqual({
      done: "finished",
      slow: "failed",
      needy: "skipped",
      bad: "failed",
      after: "pending",
    });
    expect(await flow.outcomes("slow")).toEqual(["compute timeout"]);
    flow.write({ mended: "" });
    expect((await exits(0, flow.start("retry-task", flow.id, "bad"))).json.status).toBe("finished");
    expect(await flow.outcomes("bad")).toEqual([
      "compute invalid-output",
      "compute invalid-output",
      "compute succeeded",
    ]);
    expect(flow.order()).toEqual(["done", "after"]);
  });

  it("takes approvals, denials and answers, and refuses an answer that does not fit", async () => {
    const flow = await sample(
      `<Approval id="go" output={outputs.decision} request={{ title: "Go?" }} />
      <Approval id="extra" output={outputs.decision} request={{ title: "More?" }} onDeny="skip" />
      <HumanTask id="name" output={outputs.output} prompt="Which?" />`,
    );
    const running = flow.up();
    await flow.waits(running, "go");
    expect((await flow.runs.explain(flow.id)).blockers).toMatchObject([
      { kind: "waiting-approval", nodeId: "go", reason: "Go?" },
    ]);
    await exits(0, flow.start("approve", flow.id, "--note", "Fine", "--by", "tester"));
    await flow.waits(running, "extra");
    await exits(0, flow.start("deny", flow.id, "--node", "extra"));
    await flow.waits(running, "name");
    expect((await exits(4, flow.start("answer", flow.id, "name", "--value", "3"))).json.error.message).toMatch(
      /does not fit/,
    );
    await exits(0, flow.start("answer", flow.id, "name", "--value", '{"value":"this"}', "--by", "ana"));
    expect((await exits(0, running)).json.output).toEqual({ value: "this" });
    expect(await flow.output("go")).toMatchObject({ approved: true, note: "Fine", decidedBy: "tester" });
    expect((await flow.states()).extra).toBe("skipped");
    expect(await flow.acts()).toMatchObject([
      { kind: "approve", by: "tester", said: "Fine" },
      { kind: "deny", task: { nodeId: "extra" } },
      { kind: "answer", by: "ana", said: '{"value":"this"}', at: expect.any(String) },
    ]);
  });

  it("no longer asks about an approved task that waits for a slot", async () => {
    const flow = await sample(`<Parallel><Do id="gated" needsApproval /><Do id="busy" /></Parallel>`);
    flow.hold("busy");
    const running = flow.up("--max-concurrency", "1");
    await flow.waits(running, "gated");
    await whileRunning(running, () => flow.calls("busy").length > 0);
    await exits(0, flow.start("approve", flow.id));
    await whileRunning(running, async () => (await flow.states()).gated === "pending");
    expect((await flow.runs.explain(flow.id)).blockers).toEqual([]);
    flow.release("busy");
    await exits(0, running);
  });

  it("takes a decision only for the request that it was made on", async () => {
    const flow = await sample(
      `<Loop maxIterations={3}><Approval id="go" output={outputs.decision} request={{ title: "Go?" }} /></Loop>
      <Do id="prod" needsApproval />`,
    );
    const running = flow.up();
    const asked = (nodeId, iteration) =>
      whileRunning(running, async () => {
        const { blockers = [] } = await flow.runs.explain(flow.id).catch(() => ({}));
        return blockers.find((each) => each.nodeId === nodeId && each.iteration === iteration);
      });
    const approve = (...flags) => flow.start("approve", flow.id, ...flags);
    const first = await asked("go", 0);
    await exits(0, approve());
    const second = await asked("go", 1);
    const [plain] = await Promise.all(
      [[], ["--node", "go"], ["--request", first.requestId]].map((flags) => exits(4, approve(...flags))),
    );
    expect(plain.json.error.message).toContain(second.unblocker);
    await exits(0, approve("--request", second.requestId));
    await asked("go", 2);
    await exits(0, approve("--node", "go", "--iteration", "2"));
    await asked("prod", 0);
    await exits(4, approve());
    expect(flow.calls()).toEqual([]);
    await exits(0, approve("--node", "prod"));
    await exits(0, running);
  });

  it("retries a task of nested loops by the iteration of each, and refuses a name that fits two", async () => {
    const flow = await sample(
      `<Loop id="outer" maxIterations={2}><Loop id="inner" maxIterations={2}><Do id="t" /></Loop></Loop>`,
    );
    await exits(0, flow.up());
    const retry = (iteration) => flow.start("retry-task", flow.id, "t", "--iteration", iteration);
    expect((await exits(4, retry("0"))).json.error.message).toContain("fits 0.0 and 1.0");
    await exits(0, retry("0.1"));
    const { nodes } = await flow.runs.inspect(flow.id);
    expect(nodes.map(({ scope, attempts }) => `${scope}: ${attempts.length}`)).toEqual([
      "0.0: 1",
      "0.1: 2",
      "1.0: 2",
      "1.1: 2",
    ]);
  });

  it("stops a loop whose task has a new id after each output", async () => {
    const flow = await sample(`<Loop id="l" maxIterations={2}><Do id={"t" + ctx.outputs.step.length} /></Loop>`);
    expect((await exits(4, flow.up())).json.error.message).toContain(`Loop "l" never ends an iteration`);
    expect(flow.calls()).toHaveLength(11);
  });

  it("pauses a tree that keeps growing, and goes on under the limit that it suggests", async () => {
    const flow = await sample(
      `{Array.from({ length: Math.min(9, ctx.outputs.step.length + 1) }, (_, n) => <Do id={"t" + n} />)}`,
    );
    const { stderr } = await exits(3, flow.up("--budget-growth", "2"));
    expect(stderr).toMatch(/keeps growing.*To go on: smithers up .*--budget-growth 6/s);
    expect((await flow.runs.explain(flow.id)).blockers[0].unblocker).toMatch(/--budget-growth 6$/);
    await exits(3, flow.resume());
    expect(flow.calls()).toHaveLength(5);
    await exits(0, flow.resume("--budget-growth", "6"));
  });

  it("charges no retry for an overload after progress, unless the work is only repeated", async () => {
    const flow = await sample(`<Do id="a" agent={stumbling} retryPolicy={{}} />`, {
      setup: `const stumbling = worker("main", ({ onEvent, taskContext: { attempt } }) => {
        onEvent({ type: "tool-call", id: "1", name: "bash", input: "step " + Math.min(attempt, 3) });
        onEvent({ type: "tool-result", id: "1", output: "" });
        throw new Error("529 Overloaded");
      });`,
    });
    await exits(1, flow.up());
    expect(await flow.outcomes("a")).toEqual(Array(4).fill("main overloaded"));
  });

  it("steers an agent, and cancel stops the next one with its processes", async () => {
    const flow = await sample(`<Do id="a" agent={listener} /><Do id="b" />`, {
      setup: `const listener = { async generate({ steering }) { note({ task: "a" }); for await (const value of steering) return { output: { value } }; } };`,
    });
    flow.hold("b");
    const running = flow.up();
    await whileRunning(running, () => flow.calls("a").length > 0);
    await exits(0, flow.start("steer", flow.id, "Go left.", "--by", "ana"));
    await whileRunning(running, () => flow.calls("b").length > 0);
    expect(await flow.output("a")).toEqual({ value: "Go left." });
    expect((await exits(0, flow.start("cancel", flow.id))).json).toMatchObject({
      status: "cancelled",
      outcome: "done",
    });
    expect(flow.leftovers()).toEqual([]);
    await exits(2, running);
    expect(await flow.outcomes("b")).toEqual(["main cancelled"]);
    expect(await flow.acts()).toMatchObject([
      { kind: "steer", by: "ana", said: "Go left.", task: { nodeId: "a" } },
      { kind: "cancel" },
    ]);
    expect(await flow.runs.cancel(flow.id)).toMatchObject({ outcome: "unchanged" });
    await expect(flow.runs.resume({ runId: flow.id, settings: {} })).rejects.toThrow("only a retry takes it up");
  });

  it("pauses on Ctrl-C, refuses an edit that stored outputs do not fit, and resumes under one that they do", async () => {
    const flow = await sample(`<Do id="a" /><Do id="b" />`);
    flow.hold("b");
    const paused = await killWhen(flow.up(), () => flow.calls("b").length > 0, "SIGINT");
    expect([paused.code, paused.json.status, flow.leftovers()]).toEqual([130, "paused", []]);
    flow.release("b");
    const edited = `<Do id="a" /><Do id="b" /><Task id="c" output={outputs.output} deps={{ a: outputs.step }}>{({ a }) => ({ value: a.more })}</Task>`;
    flow.edit(edited, { schemas: "step: Value.extend({ more: z.string() })" });
    expect((await exits(4, flow.resume())).json.error.code).toBe("STORED_OUTPUT_MISMATCH");
    flow.edit(edited, { schemas: 'step: Value.extend({ more: z.string().default("new") })' });
    expect((await exits(0, flow.resume())).json.output).toEqual({ value: "new" });
    expect(await flow.outcomes("b")).toEqual(["main interrupted", "main succeeded"]);
    expect(flow.order()).toEqual(["a", "b", "b"]);
  });

  it("pauses when its budget is spent, and goes on with a higher one", async () => {
    const flow = await sample(`<Do id="a" /><Do id="b" /><Do id="c" />`);
    expect((await exits(3, flow.up("--budget-tokens", "150"))).json).toMatchObject({
      status: "paused",
      error: { code: "BUDGET_SPENT" },
    });
    expect(flow.order()).toEqual(["a", "b"]);
    await exits(3, flow.resume());
    const tooLittle = flow.runs.resume({ runId: flow.id, settings: { budget: { tokens: 200 } } });
    await expect(tooLittle).rejects.toThrow("It would pause again at once");
    await exits(0, flow.resume("--budget-tokens", "1000"));
    expect(await flow.acts()).toMatchObject([{ kind: "resume" }, { kind: "resume" }]);
    expect(flow.order()).toEqual(["a", "b", "c"]);
  });

  it("names a dependency that can never arrive", async () => {
    const flow = await sample(
      `<Do id="a" />{ctx.outputMaybe(outputs.step, { nodeId: "a" }) && <Do id="b" dependsOn={["typo"]} />}`,
    );
    expect((await exits(4, flow.up())).json).toMatchObject({
      status: "failed",
      error: { code: "DEPENDENCY_DEADLOCK" },
    });
  });
}
