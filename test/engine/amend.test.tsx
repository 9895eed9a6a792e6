import { Approval, approvalDecisionSchema } from "smithers-orchestrator";
import { expect, it } from "vitest";
import { amend } from "../../src/runs/requests.ts";
import { ask, latch, resume, run, Step, start } from "../support/engine.tsx";

const note = (value, { key, ...options } = {}) => {
  return (db, found) => amend(db, found, { messages: [{ topic: "notes", value, key, by: "a script" }], ...options });
};

/** A task for each note, and then one that counts them. */
const notes = (last) => (ctx) => [
  ctx.messages("notes").map(({ value }, at) => <Step id={`note-${at}`}>{{ value }}</Step>),
  <Step id="count">{() => ({ value: ctx.messages("notes").length })}</Step>,
  last,
];

it("reopens a run that has ended, once for each key, and runs the outdated task again", async () => {
  const first = await run(notes());
  for (const value of ["a", "b"]) await ask(first, note(value, { key: "1", outdated: "count" }));
  const { status, node, states, notices } = await resume(notes(), first);
  expect(status).toBe("finished");
  expect(states).toEqual({ count: "finished", "notes#1": "finished", "note-0": "finished" });
  expect(node("count").attempts).toHaveLength(2);
  expect(notices).toEqual(['a script sent a message to "notes".']);
});

it("takes a waiting run back to the outdated task, and asks again what followed it", async () => {
  const going = start(notes(<Approval id="ship" output={approvalDecisionSchema} request={{ title: "Ship?" }} />));
  await going.sees({ status: "waiting-approval" });
  going.events.length = 0;
  expect(await ask(going, note("a", { outdated: "count" }))).toBe("done");
  await going.sees({ nodeId: "ship", state: "waiting" });
  const finished = going.events.filter(({ state }) => state === "finished").map(({ nodeId }) => nodeId);
  expect(finished).toEqual(["notes#1", "note-0", "count"]);
});

it("refuses to outdate a task while what follows it is at work", async () => {
  const { opened, open } = latch();
  const going = start(notes(<Step id="deploy">{() => opened}</Step>));
  await going.sees({ type: "attempt-started", nodeId: "deploy" });
  await expect(ask(going, note("a", { outdated: "count" }))).rejects.toThrow('"deploy" is running');
  open();
  expect((await going.done).states).toEqual({ count: "finished", deploy: "finished" });
});
