// What an action says came of it, and what a run says of its cost and its times.
import { Approval, approvalDecisionSchema, Parallel, Timer } from "smithers-orchestrator";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
import { expect, onTestFinished, test } from "vitest";
import { openRuns } from "../../src/runs/open.ts";
import { formatClock, withLocalTimes } from "../../src/system/duration.ts";
import { HOUR, hang, OK, outputs, resume, run, Step, start } from "../support/engine.tsx";

async function open() {
  const runs = await openRuns(undefined);
  onTestFinished(() => runs.close());
  return runs;
}

const gate = <Approval id="go" output={approvalDecisionSchema} request={{ title: "Go?" }} />;

test("a reply that only a program can take is pending, and is recorded as of when it was given", async () => {
  const [runs, first] = [await open(), await run(gate)];
  const receipt = await runs.decide(first.runId, true, { by: " ana\nb ", note: "Fine" });
  expect(receipt).toMatchObject({ outcome: "pending", message: expect.stringContaining("The program that started") });
  const { summary, blockers } = await runs.explain(first.runId);
  expect(summary).toContain("has yet to take effect");
  expect(blockers).toMatchObject([
    { kind: "no-owner" },
    { queued: expect.stringContaining('ana b approved "go": Fine') },
  ]);
  const given = new Date().toISOString();
  const { act } = (await resume(gate, first)).events.find((event) => event.act);
  expect([act.by, act.at <= given]).toEqual(["ana b", true]);
});

test("a retry with nothing to try is refused, whether the run has finished, waits or is at work", async () => {
  const runs = await open();
  await expect(runs.retry((await run(<Step />)).runId)).rejects.toThrow("nothing to retry");
  await expect(runs.retry((await run(gate)).runId)).rejects.toThrow("nothing to retry");
  const going = start(<Step agent={{ generate: hang }} />);
  await going.sees({ type: "attempt-started" });
  await expect(runs.retry(going.runId)).rejects.toThrow("no task of it is parked");
});

test("a message that the run has had changes nothing, and says so", async () => {
  const [runs, going] = [await open(), start(gate)];
  await going.sees({ status: "waiting-approval" });
  const send = () => runs.amend(going.runId, { messages: [{ topic: "notes", value: 1, key: "k" }] });
  expect([(await send()).outcome, (await send()).outcome]).toEqual(["done", "unchanged"]);
});

test("no retry takes back a task that is irreversible, though one of a later task goes ahead", async () => {
  const workflow = [<Step id="build" />, <Step id="deploy" irreversible="It is live." />, <Step id="tell" />];
  const [runs, first] = [await open(), await run(workflow)];
  for (const nodeId of ["build", "deploy", "tell"]) await runs.retry(first.runId, nodeId);
  await runs.amend(first.runId, { messages: [{ topic: "t", value: 1 }], outdated: "build" });
  await runs.amend(first.runId, { again: ["deploy"] });
  const { notices, events } = await resume(workflow, first);
  expect(notices).toEqual([
    'That would take back "deploy", so nothing was done. It is live.',
    expect.stringContaining('retried "tell"'),
  ]);
  expect(events.filter(({ state }) => state === "finished").map(({ nodeId }) => nodeId)).toEqual(["tell"]);
});

test("nor one that is there only because of the retried task's output", async () => {
  const workflow = (ctx) => (
    <Parallel>
      <Step id="build" />
      {ctx.outputMaybe(outputs.step, { nodeId: "build" }) && <Step id="deploy" irreversible="It is live." />}
    </Parallel>
  );
  const [runs, first] = [await open(), await run(workflow)];
  await runs.retry(first.runId, "build");
  const { notices, events, status } = await resume(workflow, first);
  expect(notices).toEqual(['That would take back "deploy", so nothing was done. It is live.']);
  expect([status, events.filter(({ state }) => state === "finished")]).toEqual(["finished", []]);
});

const priced = (model, costUsd) => ({ id: model, model, generate: async () => ({ output: OK, usage: { costUsd } }) });
const broken = { id: "a", model: "a", generate: () => Promise.reject(new Error("It broke.")) };

test.each([
  ["one of a model's attempts", [priced("a", 5), priced("a")], { costUsd: 5.1, partlyPriced: true }],
  ["a model's only attempt, which failed,", [broken], { costUsd: 0.1, partlyPriced: true }],
  [
    "only a wall",
    [[scriptedAgent([quotaWall({ inMs: HOUR })]), priced("a", 5)]],
    { costUsd: 5.1, partlyPriced: false },
  ],
])("a run's cost holds all that is priced, when %s has no price", async (_, agents, spent) => {
  const steps = [...agents, priced("b", 0.1)].map((agent, at) => (
    <Step id={`t${at}`} agent={agent} noRetry continueOnFail />
  ));
  const { runId } = await run(steps);
  expect((await (await open()).status(runId)).spent).toMatchObject(spent);
});

test("a verdict's time is the same moment in every zone, and is shown with the reader's", async () => {
  const { runId, resumesAt } = await run(<Timer id="t" duration="2h" />);
  const { verdict } = await (await open()).status(runId);
  expect(verdict).toContain(`until ${resumesAt}`);
  expect(withLocalTimes(verdict)).toContain(`until ${formatClock(Date.parse(resumesAt))} (in `);
  expect(formatClock(Date.now())).toMatch(/^\d\d:\d\d UTC([+-]\d+(:\d\d)?)?$/);
});
