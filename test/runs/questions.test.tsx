import { Approval, HumanTask, Loop, Parallel } from "smithers-orchestrator";
import { scriptedAgent } from "smithers-orchestrator/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { answer, decide, retry } from "../../src/runs/requests.ts";
import { explain } from "../../src/runs/why.ts";
import { withDatabase } from "../../src/store/database.ts";
import { ask, HOUR, OK, outputs, resume, run, Step, sleepMachine } from "../support/engine.tsx";

const gate = (id, props) => <Approval id={id} output={z.looseObject({})} request={{ title: `${id}?` }} {...props} />;
const question = (id) => <HumanTask id={id} output={outputs.step} prompt="Which?" />;
const approve = (meant) => (db, found) => decide(db, found, true, meant ?? {});
const deny = (meant) => (db, found) => decide(db, found, false, meant ?? {});
const say = (meant, value) => (db, found) => answer(db, found, meant, { value });

/** A run that has no owner between replies. */
async function waiting(workflow) {
  const first = await run(workflow);
  const self = {
    queue: (make) => ask(first, make),
    resume: () => resume(workflow, first),
    reply: (make) => self.queue(make).then(self.resume),
    async shown() {
      const { blockers } = await withDatabase((db) => explain(db, first.runId));
      const { requestId } = blockers.find(({ kind }) => kind === "waiting-approval");
      return { requestId };
    },
  };
  return self;
}

describe("a reply with no request id", () => {
  test("is not taken for a gate that follows one which timed out", async () => {
    const flow = await waiting([gate("a", { timeoutMs: HOUR, continueOnFail: true }), gate("b")]);
    sleepMachine(2 * HOUR);
    await flow.resume();
    await expect(flow.queue(approve())).rejects.toThrow(/meant for "a".*\nNow "b" asks: b\?\n.*--node b --request/);
    expect((await flow.reply(approve({ nodeId: "b" }))).status).toBe("finished");
  });

  test("does not answer the next iteration's question", async () => {
    const flow = await waiting(<Loop maxIterations={2}>{question("q")}</Loop>);
    await flow.reply(say({ nodeId: "q" }, 1));
    await expect(flow.queue(say({ nodeId: "q" }, 1))).rejects.toThrow(
      /meant for "q #0".*smithers answer .* --request/s,
    );
    expect((await flow.reply(say({ nodeId: "q", iteration: 1 }, 2))).status).toBe("finished");
  });

  test("is taken where nothing else could be meant: after an answer, or for the last of those asked together", async () => {
    const after = await waiting([question("q"), gate("a")]);
    await after.reply(say({ nodeId: "q" }, 1));
    expect((await after.reply(approve())).status).toBe("finished");
    const together = await waiting(<Parallel>{[gate("a"), gate("b")]}</Parallel>);
    await together.reply(approve({ nodeId: "a" }));
    expect((await together.reply(approve())).status).toBe("finished");
  });
});

describe("a request id", () => {
  test("does not outlast a change in what is asked", async () => {
    let title = "Deploy to staging?";
    const flow = await waiting(() => gate("a", { request: { title } }));
    const seen = await flow.shown();
    await flow.resume();
    expect(await flow.shown()).toEqual(seen);
    title = "Deploy to production?";
    await flow.resume();
    await expect(flow.queue(approve(seen))).rejects.toThrow("what it asks has changed");
    expect((await flow.reply(approve(await flow.shown()))).status).toBe("finished");
  });

  test("does not outlast the work that it asked about, even if the reply is already queued", async () => {
    const flow = await waiting([<Step id="build" />, gate("a")]);
    const seen = await flow.shown();
    await flow.queue((db, found) => retry(db, found, "build"));
    await flow.queue(approve(seen));
    expect(await flow.resume()).toMatchObject({
      status: "waiting-approval",
      notices: [expect.stringContaining("retried"), expect.stringContaining("no longer asks")],
    });
    await expect(flow.queue(approve(seen))).rejects.toThrow("is not waiting");
  });
});

test("a request that was stored with no id has the one that its next owner gives it", async () => {
  const flow = await waiting([<Step />, gate("a")]);
  const shown = await flow.shown();
  await withDatabase((db) => db.run("UPDATE tasks SET detail = json_remove(detail, '$.wait.id')"));
  expect(await flow.shown()).toEqual(shown);
  expect((await flow.reply(approve(shown))).status).toBe("finished");
});

describe("of the replies that are queued for a run with no owner", () => {
  test("a denial beats an earlier approval, and a later approval is refused at once", async () => {
    const agent = scriptedAgent(OK);
    const flow = await waiting(<Step agent={agent} needsApproval />);
    await flow.queue(approve());
    await flow.queue(deny());
    await expect(flow.queue(approve())).rejects.toThrow("A denial of that request is already queued");
    const { status, notices } = await flow.resume();
    expect([status, agent.calls.length]).toEqual(["failed", 0]);
    expect(notices).toContain("A reply was set aside for a denial that was queued with it.");
  });

  test("the last answer counts", async () => {
    const flow = await waiting(<HumanTask id="q" output={outputs.output} prompt="Which?" />);
    await flow.queue(say({ nodeId: "q" }, "first"));
    expect((await flow.reply(say({ nodeId: "q" }, "second"))).output).toEqual({ value: "second" });
  });

  test("two approvals pass one gate", async () => {
    const flow = await waiting(<Loop maxIterations={2}>{gate("a")}</Loop>);
    await flow.queue(approve());
    expect((await flow.reply(approve())).nodes.map(({ state }) => state)).toEqual(["finished", "waiting"]);
  });
});
