import { expect, it } from "vitest";
import { morning } from "../../support/finish.ts";

const ASK = "echo 'Which?' > .smithers-question";

it("closes a question, which ends the run and holds its dependents, until it is retried", async () => {
  const p = morning({ a: "", b: "depends_on: [a]" }, { a: [ASK] });
  expect(await p.run()).toMatchObject({ status: "waiting-approval", a: { actions: ["answer", "close"] } });
  const closed = await p.close("a", "Not needed");
  expect(closed).toMatchObject({
    status: "failed",
    a: { state: "closed", closed: { by: "ann", note: "Not needed" }, actions: ["revise", "retry"] },
    b: { state: "blocked", reason: "Not started: it depends on a (which was closed)." },
  });
  expect(await p.close("a")).toEqual(closed);
  expect((await p.close()).b.state).toBe("closed");

  expect(await p.retry("a")).toMatchObject({ status: "waiting-approval", a: { question: "Which?" } });
  expect(await p.revise("a", "That one")).toMatchObject({ a: { state: "proven" }, b: { state: "closed" } });
  expect(await p.retry("b")).toMatchObject({ status: "finished", b: { state: "proven", rounds: [{ round: 1 }] } });
});

it("keeps a closed issue's branch, and out of a retry of the whole run", async () => {
  const p = morning({ a: "", b: "", c: "" }, { a: ["touch wrong"], b: ["touch wrong"] });
  const { a, c } = await p.run();
  await expect(p.close()).rejects.toThrow("Give --issue");
  await p.close("a");
  await p.close("c");
  await expect(p.merge(c)).rejects.toThrow("c is closed");
  expect(await p.retry()).toMatchObject({ a: { state: "closed", rounds: a.rounds }, b: { state: "proven" } });
  expect(p.git("rev-parse", a.branch)).toBe(a.commit);
  expect(await p.retry("a")).toMatchObject({ a: { state: "proven" }, c: { state: "closed" } });
  await expect(p.retry("b")).rejects.toThrow("b has not failed");
});
