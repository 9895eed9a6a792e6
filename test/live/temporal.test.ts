// Several machines: each worker has its own home, its own clone and its own accounts.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { historyToJSON } from "@temporalio/common/proto-utils";
import { afterEach, expect, it, onTestFinished } from "vitest";
import { openCluster } from "../../src/runs/open.ts";
import { CLI, eventually, start } from "../support/cli.ts";
import { BUGGY, FIX, FIXED, IS_FIXED, repository } from "../support/converge.ts";
import { modelServer } from "../support/model-server.ts";
import { exits, project, whileRunning } from "../support/project.ts";
import { approve } from "../support/reviewer.ts";
import { writeFiles } from "../support/scratch.ts";
import { scratchHome } from "./support/live.ts";
import { git, useTemporal } from "./support/temporal.ts";

const HOUR = 3_600_000;
const LONG = 600_000;
const STAYS = /no git remote .* this run stays on the machine of/;
const temporal = useTemporal();
afterEach(temporal.stopWorkers);

const keyOf = (label) => `sk-planted-${label}-0123456789`;

/** Commits a folder, and gives it a remote. `clone` is another machine's checkout. */
function share(dir, files) {
  const origin = temporal.folder();
  git(origin, "init", "--quiet", "--bare", "--initial-branch=main");
  repository(files, dir).git("remote", "add", "origin", origin);
  git(dir, "push", "--quiet", "origin", "main");
  const clone = () => {
    const checkout = temporal.folder();
    git(checkout, "clone", "--quiet", origin, ".");
    return checkout;
  };
  return { origin, clone };
}

/** A worker whose one account is on a scripted model. */
function seatedWorker(checkout, label, model, variables) {
  const env = temporal.machine(variables);
  const account = {
    label,
    provider: "openai-compatible",
    baseUrl: `${model.url}/v1`,
    apiKey: keyOf(label),
    model: "scripted",
  };
  writeFiles(env.SMITHERS_HOME, { "accounts.json": JSON.stringify({ version: 1, accounts: [account] }) });
  return temporal.worker(checkout, env);
}

async function client(cwd, env = temporal.machine()) {
  const runs = await openCluster(temporal.address);
  onTestFinished(() => runs.close());
  const attempts = async (id, nodeId) => (await runs.inspect(id)).nodes.find((node) => node.nodeId === nodeId).attempts;
  return {
    env,
    runs,
    attempts,
    smithers: (...args) => start([...args, "--json"], { cwd, env }),
    outcomes: async (id, nodeId) => (await attempts(id, nodeId)).map(({ seat, outcome }) => `${seat} ${outcome}`),
  };
}

/** All that any payload on the server says, with the entries of logs unpacked. */
async function allHistory() {
  const { workflow } = temporal.cluster.client;
  const texts = [];
  for await (const { workflowId, runId } of workflow.list()) {
    const history = await workflow
      .getHandle(workflowId, runId)
      .fetchHistory()
      .catch(() => ({}));
    const json = JSON.stringify(history.events ?? []);
    const payloads = [...json.matchAll(/"data":"([^"]*)"/g)].map(([, data]) => Buffer.from(data, "base64").toString());
    const entries = [...payloads.join().matchAll(/"text":"(H4sI[^"]*)"/g)].map(([, text]) =>
      gunzipSync(Buffer.from(text, "base64")),
    );
    texts.push(json, ...payloads, ...entries);
  }
  return texts.join("\n");
}

it("a run outlives a quota wall, a killed worker and a restart of the server, and its files follow it", {
  timeout: LONG,
}, async () => {
  const outside = join(scratchHome(), "escaped");
  const flow = project(
    `{ctx.input.short ? <Do id="spared" agent={[first, third]} /> : <>
      <Worktree path=".worktrees/notes" branch="notes">
        <Do id="draft" agent={[S.accountAgent("nobody"), first, second]} />
        <Do id="finish" agent={[first, second, third]} />
      </Worktree>
      <Do id="parked" agent={third} />
      <Task id="read" output={outputs.output}>
        {async (_, run) => (await work(run), { value: readFileSync(run.rootDir + "/.worktrees/notes/notes.txt", "utf8") })}
      </Task>
    </>}`,
    {
      schemas: "input: z.object({ short: z.boolean().optional() })",
      setup: `const [first, second, third] = ["first", "second", "third"].map((label) => S.accountAgent(label));`,
    },
  );
  const { clone } = share(flow.dir, { ".gitignore": "calls\n" });
  const json = { value: "done" };
  const models = {
    first: await modelServer([
      { text: `My key is ${keyOf("first")}.`, shell: `echo half > notes.txt; touch ${outside}` },
      { fail: "quota", inMs: HOUR, message: `The limit of ${keyOf("first")} is reached.` },
    ]),
    second: await modelServer([
      { shell: "echo whole >> notes.txt" },
      { json: { value: keyOf("second") } },
      { shell: `exec sleep ${flow.sleep}` },
    ]),
    third: await modelServer([
      { text: "Taking over.", shell: "echo finished >> notes.txt" },
      { json },
      { fail: "quota", inMs: 15_000 },
      { json },
      { json },
    ]),
  };
  const [first, second, third] = await Promise.all(
    Object.entries(models).map(([label, model]) => seatedWorker(clone(), label, model)),
  );
  const { runs, smithers, attempts, outcomes } = await client(flow.dir);
  const running = smithers("up", "flow.tsx", "--run-id", "story");

  await whileRunning(running, () => flow.leftovers().length > 0);
  expect((await runs.explain("story")).summary).toMatch(/nobody was passed over\. No live worker holds this seat/);
  await whileRunning(running, async () => (await attempts("story", "finish")).length > 0);
  await second.stop("SIGKILL");
  const killedAt = Date.now();
  await eventually(() => flow.leftovers().length === 0);

  await whileRunning(running, async () => (await runs.status("story")).status === "waiting-quota");
  await temporal.stopServer();
  await temporal.startServer();
  expect((await exits(0, running)).json.output).toEqual({ value: "half\nwhole\nfinished\n" });

  expect(await outcomes("story", "draft")).toEqual(["first quota", "second succeeded"]);
  // Every task has noRetry, so none of this cost a retry.
  expect(await outcomes("story", "finish")).toEqual(["second interrupted", "third succeeded"]);
  expect(await outcomes("story", "parked")).toEqual(["third quota", "third succeeded"]);
  const [lost, heir] = await attempts("story", "finish");
  expect([lost.worker, heir.worker]).toEqual([second.name, third.name]);
  console.log(`Another worker took over after ${Date.parse(heir.startedAt) - killedAt} ms.`);
  expect(flow.order()).toEqual(["read"]);
  expect(existsSync(outside)).toBe(false);

  await exits(0, smithers("up", "flow.tsx", "--run-id", "later", "--input", '{"short":true}'));
  expect(await outcomes("later", "spared")).toEqual(["third succeeded"]);
  expect(Object.values(models).map(({ requests }) => requests.length)).toEqual([2, 3, 5]);

  const history = await allHistory();
  expect(history).toContain("half\\\\nwhole");
  expect(history).toContain("[redacted]");
  expect(history).not.toContain("sk-planted");
  expect(history).not.toContain('Taking over."}');
  const { stdout: logs } = await exits(0, smithers("logs", "story"));
  expect(logs).toContain("My key is [redacted].");
  expect(logs).toContain("Taking over.");
  expect(logs).toContain(`What agents said on ${second.name} is kept on its machine`);
  expect((await first.stop("SIGTERM"))[0]).toBe(0);

  if (!process.env.SMITHERS_TEST_RECORD) return;
  const recorded = historyToJSON(await temporal.cluster.client.workflow.getHandle("story").fetchHistory());
  writeFileSync(new URL("../fixtures/temporal/failover.json.gz", import.meta.url), gzipSync(recorded));
});

it("converge finishes with its candidates and agents on other machines than the one that started it", {
  timeout: LONG,
}, async () => {
  const dir = temporal.folder();
  const { origin, clone } = share(dir, { ...BUGGY, "README.md": "Adds.\n" });
  const expects = (sum, name) => `sed 's/2, 3), 5/3, 4), ${sum}/' test/add.test.js > test/${name}.test.js`;
  const dispute = "echo 'wrong.test.js is not in the issue.' > .smithers-dispute";
  const models = {
    first: await modelServer([{ shell: "echo 'Adds two numbers.' > README.md" }, { fail: "quota", inMs: HOUR }]),
    second: await modelServer([{ shell: `${FIX}; echo 'spare();' > spare.js` }, "Done.", { shell: dispute }, "Done."]),
    idle: await modelServer(["Done."]),
    walled: await modelServer([{ fail: "quota", inMs: HOUR }]),
    tester: await modelServer([{ shell: `${expects(7, "more")}; ${expects(8, "wrong")}` }, "Done."]),
    judge: await modelServer((request) => ({ json: approve(request.prompt) })),
  };
  await Promise.all(Object.entries(models).map(([label, model]) => seatedWorker(clone(), label, model)));
  const { smithers } = await client(dir);
  // The first candidate gets the worker that is left over.
  const workers = ["first", "idle", "walled", "second"].flatMap((label) => ["--agent", label]);
  const agents = [...workers, "--candidates", "3", "--tester", "tester", "--reviewer", "judge"];
  const { json } = await exits(0, smithers("converge", "Fix add", "--check", "node --test", "--no-setup", ...agents));
  expect(json.issues).toMatchObject([{ status: "converged", rounds: [{ path: "A" }, { path: "A" }] }]);
  expect(json.issues[0].candidates.map(({ outcome }) => outcome)).toEqual(["won", "lost", "dropped"]);
  expect(`${git(origin, "show", `${json.issues[0].branch}:add.js`)}\n`).toBe(FIXED);
  expect(git(origin, "show", `${json.issues[0].branch}:README.md`)).toBe("Adds two numbers.");
  expect(git(origin, "show", `${json.issues[0].branch}:test/more.test.js`)).toContain("add(3, 4), 7");
  expect(json.issues[0].rounds[1].evidence.supervisor).toMatchObject({
    untested: [{ path: "spare.js" }],
    withheld: { tests: [{ status: "passed" }, { status: "dropped", reason: "The reviewer ruled it wrong." }] },
  });
  expect(models.judge.requests.length).toBeGreaterThan(0);
  expect(await allHistory()).not.toContain("sk-planted");
});

it("verify proves a commit that only the caller has on another machine, and leaves no ref", {
  timeout: LONG,
}, async () => {
  const dir = temporal.folder();
  const { origin, clone } = share(dir, BUGGY);
  await temporal.worker(clone(), temporal.machine());
  writeFiles(dir, { "add.js": FIXED });
  git(dir, "commit", "--quiet", "--all", "--message=Fix add");
  const { smithers } = await client(dir);
  const { json } = await exits(0, smithers("verify", "--no-review", "--check", IS_FIXED, "--no-setup"));
  expect(json.issues).toMatchObject([{ proof: "tested", commit: git(dir, "rev-parse", "HEAD"), branch: null }]);
  for (const each of [origin, dir]) expect(git(each, "for-each-ref")).not.toContain("smithers");
});

it("a question is answered, and a finished change revised on a person's commit and merged", {
  timeout: LONG,
}, async () => {
  const dir = temporal.folder();
  const { origin, clone } = share(dir, BUGGY);
  const steps = ["echo half > half; echo 'Which sign?' > .smithers-question", FIX, "echo Adds. > NOTES.md"];
  await seatedWorker(clone(), "only", await modelServer(steps.flatMap((shell) => [{ shell }, "Done."])));
  const { runs, smithers } = await client(dir);
  const flags = ["--check", IS_FIXED, "--no-setup", "--no-review", "--agent", "only", "--untested-budget", "0"];
  const asked = await exits(3, smithers("converge", "Fix add", "--run-id", "asks", "--no-wait", ...flags));
  expect(asked.json.issues[0].question).toBe("Which sign?");
  expect((await runs.explain("asks")).blockers[0].unblocker).toContain(`revise --temporal ${temporal.address} asks`);

  const { branch } = (await exits(0, smithers("revise", "asks", "Plus."))).json.issues[0];
  const theirs = clone();
  git(theirs, "switch", "--quiet", branch);
  git(theirs, "commit", "--quiet", "--allow-empty", "--message=Mine");
  git(theirs, "push", "--quiet");
  const { json } = await exits(0, smithers("revise", "asks", "Write it down"));
  expect(json.issues).toMatchObject([{ status: "converged", branch, feedback: [{ round: 2 }, { round: 3 }] }]);
  expect(git(origin, "log", "--format=%s", `main..${branch}`)).toBe("Revise: Fix add\nMine\nFix add");
  expect(git(origin, "diff", "--name-only", "main", branch)).toBe("NOTES.md\nadd.js\nhalf");

  const { commit } = (await exits(0, smithers("diff", "asks"))).json;
  expect((await exits(0, smithers("close", "asks"))).json.outcome).toBe("done");
  await exits(0, smithers("retry-task", "asks", "--issue", "fix-add"));
  await exits(0, smithers("merge", "asks", "--commit", commit));
  expect(git(origin, "rev-parse", "main")).toBe(commit);
});

it("a run waits for a worker that has its workflow, and can be cancelled and reopened without one", {
  timeout: LONG,
}, async () => {
  const flow = project(`<Do id="a" />`, {
    files: { "words.ts": "export const word = 1;\n" },
    setup: `import "./words.ts";`,
  });
  const { clone } = share(flow.dir, { ".gitignore": "calls\n" });
  const { runs, smithers } = await client(flow.dir);
  expect((await exits(3, smithers("up", "flow.tsx", "--run-id", "lonely", "--no-wait"))).json.status).toBe("running");
  expect((await runs.explain("lonely")).blockers).toMatchObject([
    { kind: "no-worker", nodeId: null, unblocker: `smithers worker --temporal ${temporal.address}` },
  ]);
  expect(await runs.cancel("lonely")).toMatchObject({ status: "cancelled", outcome: "done" });
  const { json: receipt } = await exits(0, smithers("retry-task", "lonely"));
  expect(receipt).toMatchObject({ outcome: "pending", message: expect.stringContaining("once it has a worker") });

  const checkout = clone();
  writeFiles(checkout, { "words.ts": "export const word = 2;\n" });
  const worker = await temporal.worker(checkout);
  await worker.until((said) => /Taking no work of run lonely\. .*differs/.test(said));
  expect((await runs.explain("lonely")).blockers[0].reason).toMatch(/No worker has loaded this version of flow\.tsx/);
  expect(flow.calls()).toEqual([]);

  writeFiles(checkout, { "words.ts": "export const word = 1;\r\n" });
  await eventually(async () => (await runs.status("lonely")).status === "finished");
  expect(flow.order()).toEqual(["a"]);
});

it("with no remote a run stays on one machine, and what breaks a limit or a process fails only its task", {
  timeout: LONG,
}, async () => {
  const flow = project(
    `<Worktree path=".worktrees/w"><Parallel>{["a", "b", "c"].map((id) => <Do id={id} />)}</Parallel></Worktree>
    <Task id="large" output={outputs.step}>{() => ({ value: randomBytes(1_400_000).toString("base64") })}</Task>
    <Task id="huge" output={outputs.step} noRetry continueOnFail>{() => ({ value: "x".repeat(3e6) })}</Task>
    <Task id="exit" output={outputs.step} noRetry continueOnFail>{() => process.exit(9)}</Task>
    <Task id="last" output={outputs.output} deps={{ large: outputs.step }}>{({ large }) => ({ value: "" + large.value.length })}</Task>`,
    { setup: `import { randomBytes } from "node:crypto";` },
  );
  const { clone } = share(flow.dir, { ".gitignore": "calls\n" });
  const checkouts = [clone(), clone()];
  for (const checkout of checkouts) git(checkout, "remote", "remove", "origin");
  await Promise.all(checkouts.map((checkout) => temporal.worker(checkout)));
  const { runs, smithers } = await client(flow.dir);
  const { json, stderr } = await exits(0, smithers("up", "flow.tsx", "--run-id", "alone"));
  expect(json.output).toEqual({ value: "1866668" });
  expect(stderr).toMatch(STAYS);
  const { nodes } = await runs.inspect("alone");
  expect(new Set(nodes.flatMap(({ attempts }) => attempts.map(({ worker }) => worker))).size).toBe(1);
  expect(nodes.find(({ nodeId }) => nodeId === "huge").reason).toMatch(
    /over 2 MB, the most that a Temporal payload holds\. Write the data to a file/,
  );
  expect(nodes.find(({ nodeId }) => nodeId === "exit").reason).toMatch(/exit code 9/);
});

it("a worker saves the uncommitted work of its checkout, and it is restored there", { timeout: LONG }, async () => {
  const flow = project(`<Do id="a" agent={worker("careless", ({ rootDir }) => rmSync(rootDir + "/draft"))} />`, {
    setup: `import { rmSync } from "node:fs";`,
  });
  const checkout = share(flow.dir, { ".gitignore": "calls\n" }).clone();
  writeFiles(checkout, { draft: "mine" });
  const env = temporal.machine();
  await temporal.worker(checkout, env);
  const [elsewhere, there] = [await client(flow.dir), await client(checkout, env)];
  flow.hold("a");
  const running = elsewhere.smithers("up", "flow.tsx", "--run-id", "careless");
  await whileRunning(running, () => flow.calls("a")[0]);
  expect((await exits(4, there.smithers("restore", "careless"))).json.error.code).toBe("RUN_OWNED");
  flow.release("a");
  expect((await exits(0, running)).stderr).toContain("is gone: draft. To bring it back: smithers restore careless");
  expect((await exits(1, elsewhere.smithers("restore", "careless"))).json.error.code).toBe("NO_SNAPSHOT");
  expect((await exits(0, there.smithers("restore", "careless"))).json.restored).toEqual(["draft"]);
});

it("with no remote a convergence stays in one checkout, and says so", { timeout: LONG }, async () => {
  const flow = project(
    `<S.Converge task="Fix add" worker={fixer} reviewer={false} setup={false} output={outputs.result} />`,
    {
      schemas: "result: z.object({ branch: z.string() })",
      setup: `const fixer = { async generate({ rootDir }) { writeFileSync(rootDir + "/add.js", ${JSON.stringify(FIXED)}); return { text: "Done." }; } };`,
    },
  );
  const other = share(flow.dir, BUGGY).clone();
  for (const checkout of [flow.dir, other]) git(checkout, "remote", "remove", "origin");
  const [here, elsewhere] = [await modelServer([{ shell: FIX }, "Done."]), await modelServer([])];
  const workers = await Promise.all([seatedWorker(flow.dir, "mine", here), seatedWorker(other, "mine", elsewhere)]);
  const { runs, smithers } = await client(flow.dir, workers[0].env);
  const workersOf = async ({ json }) => {
    const { nodes } = await runs.inspect(json.runId);
    return [...new Set(nodes.flatMap(({ attempts }) => attempts.map(({ worker }) => worker)))];
  };

  const [command, component] = await Promise.all([
    exits(0, smithers("converge", "Fix add", "--no-setup", "--no-review", "--agent", "mine")),
    exits(0, smithers("up", "flow.tsx")),
  ]);
  for (const { stderr } of [command, component]) expect(stderr).toMatch(STAYS);
  expect(await workersOf(command)).toEqual([workers[0].name]);
  expect(`${git(flow.dir, "show", `${command.json.issues[0].branch}:add.js`)}\n`).toBe(FIXED);
  expect(await workersOf(component)).toHaveLength(1);
});

it("a pool spreads over machines, one that is cut off stops its agent, and logs -f and MCP follow the run", {
  timeout: LONG,
}, async () => {
  const flow = project(
    `<Parallel><Do id="a" agent={pool} /><Do id="b" agent={pool} /></Parallel>
    <Approval id="go" output={outputs.decision} request={{ title: "Go?" }} />`,
    { setup: `const pool = S.seatPool([S.accountAgent("near"), S.accountAgent("far")], { maxConcurrency: 1 });` },
  );
  const { clone } = share(flow.dir, { ".gitignore": "calls\n" });
  const json = { value: "done" };
  const link = await temporal.link();
  const near = await modelServer([{ json }, { text: "Taking over.", shell: "true" }, { json }]);
  const far = await modelServer([{ shell: `exec sleep ${flow.sleep}` }]);
  const [, stranded] = await Promise.all([
    seatedWorker(clone(), "near", near),
    seatedWorker(clone(), "far", far, { SMITHERS_TEMPORAL: link.address }),
  ]);
  const { env, smithers, outcomes } = await client(flow.dir);
  await exits(0, smithers("up", "flow.tsx", "--run-id", "pooled", "--detach"));
  const logs = smithers("logs", "pooled", "--follow");
  await whileRunning(logs, () => flow.leftovers().length > 0 && logs.stdout.includes('"seat":"far"'));
  link.cut();
  await whileRunning(logs, () => flow.leftovers().length === 0 && logs.stdout.includes("waiting-approval"));
  expect(stranded.child.exitCode).toBe(null);
  expect((await Promise.all(["a", "b"].map((id) => outcomes("pooled", id)))).sort()).toEqual([
    ["far interrupted", "near succeeded"],
    ["near succeeded"],
  ]);

  const mcp = new Client({ name: "test", version: "1" });
  onTestFinished(() => mcp.close());
  await mcp.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], env }));
  const call = async (name) =>
    JSON.parse((await mcp.callTool({ name, arguments: { runId: "pooled" } })).content[0].text);
  expect((await call("why")).blockers).toMatchObject([
    {
      unblocker: expect.stringContaining(`smithers approve --temporal ${temporal.address} pooled --node go --request `),
    },
  ]);
  expect(await call("approve")).toMatchObject({ runId: "pooled" });
  const { stdout } = await exits(0, logs);
  expect(stdout).toContain("Taking over.");
  expect(JSON.parse(stdout.trim().split("\n").at(-1))).toMatchObject({ type: "run", status: "finished" });
});

it("a long run continues as new, needs none of its closed executions, and is served by the gateway", {
  timeout: LONG / 2,
}, async () => {
  await temporal.stopServer();
  await temporal.startServer({
    "limit.historyCount.suggestContinueAsNew": 60,
    // Or a deletion waits, with a back-off, for the server's own queues.
    "history.transferProcessorEnsureCloseBeforeDelete": false,
    "history.visibilityProcessorEnsureCloseBeforeDelete": false,
  });
  const flow = project(
    `<Parallel maxConcurrency={4}>{Array.from({ length: 80 }, (_, n) => <Task id={"t" + n} output={outputs.step}>{(_, run) => work(run)}</Task>)}</Parallel>
    <Approval id="go" output={outputs.decision} request={{ title: "Go?" }} />
    <Task id="count" output={outputs.output}>{() => ({ value: "" + ctx.outputs.step.length })}</Task>`,
  );
  repository({ ".gitignore": "calls\n" }, flow.dir);
  const worker = await temporal.worker(flow.dir);
  const { smithers } = await client(flow.dir);
  const { json, stderr } = await exits(3, smithers("up", "flow.tsx", "--run-id", "long", "--no-wait"));
  expect(json.status).toBe("waiting-approval");
  for (const command of ["approve", "why"])
    expect(stderr).toContain(`smithers ${command} --temporal ${temporal.address} long`);

  // As retention would.
  const { workflow, workflowService } = temporal.cluster.client;
  const current = await eventually(async () => {
    const found = await temporal.cluster.describe("long");
    return (
      !found.raw.pendingWorkflowTask && found.raw.pendingActivities.length === 0 && found.historyLength > 5 && found
    );
  });
  await worker.stop("SIGTERM");
  const closed = [];
  for await (const { runId } of workflow.list({ query: "WorkflowId = 'long'" }))
    if (runId !== current.runId) closed.push(runId);
  expect(closed.length).toBeGreaterThan(1);
  for (const runId of closed) {
    await workflowService.deleteWorkflowExecution({
      namespace: "default",
      workflowExecution: { workflowId: "long", runId },
    });
  }
  for (const runId of closed)
    await eventually(() =>
      workflow
        .getHandle("long", runId)
        .describe()
        .then(
          () => false,
          () => true,
        ),
    );

  await temporal.worker(flow.dir);
  const gateway = smithers("gateway", "--port", "0", "--token", "made-up-token-0123456789");
  const { url } = JSON.parse(await whileRunning(gateway, () => gateway.stdout.includes("\n") && gateway.stdout));
  const headers = { authorization: "Bearer made-up-token-0123456789", "content-type": "application/json" };
  const api = async (path, options) => (await fetch(new URL(`/api/${path}`, url), { headers, ...options })).json();
  expect((await api("runs")).runs).toContainEqual(
    expect.objectContaining({ runId: "long", status: "waiting-approval" }),
  );
  expect(await api("runs/long/approve", { method: "POST", body: "{}" })).toMatchObject({ runId: "long" });
  await eventually(async () => (await api("runs/long")).status === "finished");
  expect(await api("runs/long/output?nodeId=count")).toEqual({ output: { value: "80" } });
  expect(flow.calls()).toHaveLength(80);
});

it("refuses a denial at once when an approval is queued for want of a worker", { timeout: LONG }, async () => {
  const flow = project(`<Do id="a" needsApproval />`);
  repository({ ".gitignore": "calls\n" }, flow.dir);
  const worker = await temporal.worker(flow.dir);
  const { smithers } = await client(flow.dir);
  await exits(3, smithers("up", "flow.tsx", "--run-id", "queued", "--no-wait"));
  await worker.stop("SIGTERM");
  expect((await exits(0, smithers("approve", "queued"))).json.status).toBe("waiting-approval");
  const { message } = (await exits(4, smithers("deny", "queued"))).json.error;
  expect(message).toMatch(/An approval of that request is already queued.*smithers cancel --temporal/);
  expect((await exits(0, smithers("cancel", "queued"))).json.status).toBe("cancelled");
  expect(flow.calls()).toEqual([]);
});
