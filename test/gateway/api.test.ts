import { expect, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits, project } from "../support/project.ts";

const started = async (api, p, more) =>
  expect(await api.post("/runs", { file: "flow.tsx", cwd: p.dir, runId: "run", ...more })).toEqual({
    status: 200,
    body: { runId: more?.runId ?? "run", status: "running" },
  });
const settled = async (api, id = "run") => (await api.get(`/runs/${id}?waitSeconds=100`)).body;

test("a run is started, answered, approved and read, as the command line reports it", async () => {
  const p = project(`<HumanTask id="ask" output={outputs.step} prompt={ctx.input.question} />
    <Do id="last" output={outputs.output} needsApproval />`);
  const api = await gateway();
  await started(api, p, { input: { question: "Which?" } });
  expect((await settled(api)).status).toBe("waiting-approval");
  expect((await api.get("/approvals")).body.approvals).toMatchObject([
    { runId: "run", name: "sample", nodeId: "ask", wants: "answer", reason: "Which?" },
  ]);
  const misfit = await api.post("/runs/run/answer", { nodeId: "ask", value: { value: 1 } });
  expect([misfit.status, misfit.body.error.code]).toEqual([400, "INVALID_INPUT"]);
  expect((await api.post("/runs/run/answer", { nodeId: "ask", value: { value: "this" } })).status).toBe(200);
  await eventually(async () => (await api.get("/approvals")).body.approvals[0]?.wants === "decision");
  expect((await api.post("/runs/r/approve", { by: "me" })).status).toBe(200);
  await eventually(() => p.status() === "finished" && !p.inspect().run.pid);

  const { output, ...status } = await settled(api);
  expect(output).toEqual({ value: p.calls("last")[0].value });
  expect(p.calls("last")[0].dir).toBe(p.dir);
  expect(status).toEqual((await exits(0, p.run("status", "run"))).json);
  expect((await api.get("/runs/run/output?nodeId=ask")).body).toEqual({ output: { value: "this" } });
});

test("an output that JSON lacks a type for comes as the command line prints it", async () => {
  const p = project(`<Task id="a" output={outputs.output}>{() => ({ n: 7n, seen: new Set([1]) })}</Task>`, {
    schemas: "output: z.object({ n: z.bigint(), seen: z.set(z.number()) })",
  });
  const [api, { json }] = await Promise.all([gateway(), exits(0, p.up())]);
  expect(json.output).toEqual({ n: "7", seen: [1] });
  expect((await settled(api)).output).toEqual(json.output);
  expect((await api.get("/runs/run/output?nodeId=a")).body).toEqual({ output: json.output });
  expect((await api.post("/runs/run/resume")).body).toMatchObject({ status: "finished", outcome: "unchanged" });
});

test("tasks that are named like a convergence's are viewed as the ordinary tasks that they are", async () => {
  const p = project(
    `<Task id="audit/plan" output={outputs.plan}>{{ issues: [{ id: "a" }, "b"] }}</Task><Do id="audit/baseline" />`,
    { schemas: "plan: z.object({ issues: z.array(z.unknown()) })" },
  );
  const [api] = await Promise.all([gateway(), exits(0, p.up())]);
  expect(await api.get("/runs/run/view")).toMatchObject({
    status: 200,
    body: { converges: false, tasks: [{ nodeId: "audit/plan" }, { nodeId: "audit/baseline" }] },
  });
  expect((await api.get("/runs/run/converge")).status).toBe(404);
});

test("a view stays live through a failover, a park, an unblock and a steer", async () => {
  const heeds = `{ ...walled("second", 600_000), capabilities: { steering: "mid-turn" } }`;
  const p = project(`<Do id="quick" /><Parallel><Do id="a" agent={[walled("first", 600_000), ${heeds}]} />
    <Loop id="again" until={false} maxIterations={2}><Do id="b" /></Loop></Parallel>`);
  const api = await gateway();
  const list = await api.stream("/runs");
  await started(api, p);
  const { messages } = await api.stream("/runs/run/view");
  const latest = () => messages.findLast(({ event }) => event === "patch")?.data;
  const tasks = () => new Map(messages.flatMap(({ data }) => data.tasks ?? data).map((task) => [task.key, task]));
  await eventually(() => latest()?.run.status === "waiting-quota" && !latest().run.pid && latest().blockers[0]);
  expect(tasks().get(":a").attempts).toMatchObject([
    { seat: "first", outcome: "quota" },
    { seat: "second", outcome: "quota" },
  ]);
  expect(tasks().get("1:b").groups).toEqual([
    { kind: "parallel", id: "a" },
    { kind: "loop", id: "again", label: "again" },
  ]);
  const { reports } = (await api.get("/seats")).body;
  expect(reports.map(({ accountLabel, blocks }) => [accountLabel, blocks.length])).toEqual([
    ["first", 1],
    ["second", 1],
  ]);

  const parkedAt = messages.length;
  p.write({ lifted: "" });
  p.hold("a");
  expect((await api.post("/seats/unblock", { label: "second" })).body.lifted).toHaveLength(1);
  await eventually(() => p.calls("a").some(({ value }) => value));
  expect((await api.post("/runs/run/steer", { text: "Hurry." })).body).toMatchObject({
    status: "running",
    outcome: "done",
  });
  p.release("a");
  await eventually(() => latest().run.status === "finished" && tasks().get(":a").state === "finished");

  expect(messages.map(({ event }) => event)).toEqual(["snapshot", "tasks", ...messages.slice(2).map(() => "patch")]);
  expect([...tasks().values()]).toEqual((await api.get("/runs/run/view")).body.tasks);
  const resent = messages.slice(parkedAt).flatMap(({ data }) => data.tasks.map(({ key }) => key));
  expect([...new Set(resent)]).toEqual([":a"]);
  await eventually(() => latest().statuses.length === 4);
  expect(latest().statuses.map(({ status }) => status)).toEqual(["running", "waiting-quota", "running", "finished"]);
  await eventually(() => list.messages.at(-1).data.runs[0]?.status === "finished");
});

test("a large view comes in pages, and a change on the last page is sent alone", async () => {
  const p =
    project(`<Parallel>{Array.from({ length: 2_100 }, (_, n) => <Task id={"t" + n} output={outputs.step}>{{ value: "" }}</Task>)}</Parallel>
    <Do id="last" needsApproval />`);
  const api = await gateway();
  await started(api, p);
  await settled(api);
  const { messages } = await api.stream("/runs/run/view");
  await eventually(() => messages.at(-1)?.event === "patch");
  const pages = messages.filter(({ event }) => event === "tasks").map(({ data }) => data);
  expect(pages).toHaveLength(3);
  expect(pages.flat().map(({ nodeId }) => nodeId)).toEqual([
    ...Array.from({ length: 2_100 }, (_, n) => `t${n}`),
    "last",
  ]);

  await api.post("/runs/run/approve");
  await eventually(() => messages.at(-1).data.run.status === "finished");
  const changed = messages.flatMap(({ event, data }) => (event === "patch" ? data.tasks : []));
  expect(new Set(changed.map(({ nodeId }) => nodeId))).toEqual(new Set(["last"]));
  expect(changed.at(-1).state).toBe("finished");
});

test("events stream across a park, resume from Last-Event-ID, and come in pages", async () => {
  const talks = `worker("w", ({ onEvent }) => { for (let n = 0; n < 150; n++) onEvent({ type: "tool-result", id: "t", output: "<b>\\n" + n }); })`;
  const p = project(`<Do id="a" agent={${talks}} /><Do id="2" needsApproval />`);
  const api = await gateway();
  await started(api, p);
  const whole = await api.stream("/runs/run/events");
  await settled(api);
  await api.post("/runs/run/approve");
  await whole.ended;
  expect(whole.messages.pop().event).toBe("end");
  const events = whole.messages.map(({ data }) => data);
  const { stdout } = await exits(0, p.run("logs", "run"));
  expect(events).toEqual(stdout.trim().split("\n").map(JSON.parse));
  expect(whole.messages.map(({ id }) => Number(id))).toEqual(events.map((_, index) => index + 1));

  const rest = await api.stream("/runs/run/events", { "last-event-id": "70" });
  await rest.ended;
  expect(rest.messages.slice(0, -1)).toEqual(whole.messages.slice(70));
  for (const nodeId of ["a", "2"]) {
    const paged = [];
    for (let page = { next: 0, more: true }; page.more; paged.push(...page.events)) {
      page = (await api.get(`/runs/run/events?nodeId=${nodeId}&limit=40&after=${page.next}`)).body;
    }
    expect(paged).toEqual(events.filter((event) => (event.act?.task ?? event).nodeId === nodeId));
  }
});

test("runs that need a person come first, and a run can be denied, retried and cancelled", async () => {
  const p = project(`<Parallel>{ctx.runId === "asks" && <Do id="ask" needsApproval />}<Do id="a" /></Parallel>`);
  const api = await gateway();
  p.hold("a");
  for (const runId of ["asks", "works", "ended"]) await started(api, p, { runId });
  expect((await api.post("/runs/ended/cancel")).body).toMatchObject({ runId: "ended", status: "cancelled" });
  expect((await settled(api, "asks")).status).toBe("running");
  const rows = async (query) => (await api.get(`/runs${query}`)).body.runs.map((run) => [run.runId, run.needsPerson]);
  expect(await rows("")).toEqual([
    ["asks", true],
    ["works", false],
    ["ended", false],
  ]);
  expect(await rows("?limit=1&offset=1")).toEqual([["works", false]]);
  expect(await rows("?status=cancelled")).toEqual([["ended", false]]);

  await api.post("/runs/asks/deny", { note: "Not now" });
  p.release("a");
  await eventually(() => p.status("asks") === "failed");
  expect((await api.get("/runs/asks/why")).body.blockers[0].reason).toContain("Not now");
  await api.post("/runs/ended/retry");
  await eventually(() => p.status("ended") === "finished");
});

test("a wrong request gets its cause, and leaves the gateway standing", async () => {
  const p = project(`<Do id="a" />`, { files: { "exits.tsx": "process.exit(7)", "broken.tsx": "export default <" } });
  const api = await gateway();
  const raw = (body) =>
    fetch(`${api.url}/api/runs`, { method: "POST", body, headers: { authorization: `Bearer ${api.token}` } }).then(
      async (response) => ({ status: response.status, body: await response.json() }),
    );
  const start = (body) => api.post("/runs", { cwd: p.dir, ...body });
  for (const [answer, status, text] of [
    [await api.get("/runs/ghost"), 404, 'no run "ghost"'],
    [await api.get("/runs?limit=many"), 400, "limit"],
    [await api.get("/runs?limit="), 400, "limit"],
    [await api.get("/runs?constructor=1"), 400, "constructor"],
    [await api.post("/runs/ghost/retry", { iteration: null }), 400, "iteration"],
    [await api.post("/converge", { task: "Go.", reviewers: ["a"], review: false }), 400, "contradict"],
    [await raw("{oops"), 400, "must be a JSON object"],
    [await raw("[]"), 400, "must be a JSON object"],
    [await start({ path: "flow.tsx" }), 400, "The fields are: file,"],
    [await start({ file: "flow.tsx", cwd: `${p.dir}/gone` }), 400, "no folder at"],
    [await start({ file: "flow.tsx", cwd: `${p.dir}/flow.tsx/below` }), 400, "no folder at"],
    [await start({ file: "flow.tsx", runId: "../up" }), 400, "cannot be a run id"],
    [await start({ file: "broken.tsx" }), 400, "broken.tsx"],
    [await start({ file: "exits.tsx" }), 500, "ended before the run began"],
  ]) {
    expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(text)]);
  }
  expect((await api.stream("/runs/ghost/events")).status).toBe(404);
  expect((await api.get("/runs")).body).toEqual({ runs: [], total: 0 });
});
