// A person deals with a watcher's issues in Smithers, and not on the forge.
import { expect, it } from "vitest";
import { getConvergence } from "../../src/operations/convergence.ts";
import { revise } from "../../src/operations/finish.ts";
import { retryTask } from "../../src/operations/run-actions.ts";
import { eventually } from "../support/cli.ts";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { stopRunsAfterTest } from "../support/gateway.ts";
import { overviews } from "../support/overview.ts";
import { exits } from "../support/project.ts";
import { doesIt, FILES, issue, states, watching } from "../support/watch.ts";

async function watched(work) {
  const forge = await fakeGitHub({ files: FILES });
  const watcher = await watching(forge, work);
  stopRunsAfterTest();
  const number = await forge.owner.open(issue("a"));
  const read = await overviews();
  const row = async () => (await read()).row("Write a");
  /** Once its run is at rest. */
  const shown = (runId) =>
    eventually(async () => {
      const { status, issues } = await read.call(getConvergence, { runId });
      return status !== "running" && issues[0];
    });
  const does = (...args) => exits(0, watcher.smithers(args).done);
  return { ...watcher, forge, number, call: read.call, does, row, shown };
}

it("an issue that is answered here stops asking, and one that is closed here is not merged until it is taken up", async () => {
  const asks = "echo 'Which?' > .smithers-question";
  const { forge, number, once, emptyStore, does, row, shown } = await watched((prompt, count) =>
    count === 1 ? asks : doesIt(prompt),
  );
  const [{ runs }] = await once([], { code: 3 });
  const [runId] = runs;
  await does("revise", runId, "That one");
  await eventually(async () => (await shown(runId)).state === "proven");
  expect(await row()).toMatchObject({ cause: "working", reason: expect.stringContaining("next pass") });
  expect(await shown(runId)).toMatchObject({ standing: { kind: "waiting" } });

  const [{ pull, detail }] = await once(["--merge"]);
  expect(await shown(runId)).toMatchObject({
    standing: { kind: "waiting", detail },
    actions: ["merge", "close"],
    branch: `smithers/issue-${number}`,
    pull: { target: "main" },
    feedbackUrl: pull.url,
  });

  await does("close", runId);
  expect((await row()).cause).toBe("closed");
  expect((await shown(runId)).actions).toEqual(["retry"]);
  await forge.playCi();
  expect(states(await once(["--merge"]))).toEqual(["stopped"]);
  expect(states(await once(["--merge"], { env: emptyStore() }))).toEqual(["stopped"]);

  await forge.owner.unlabel(number, "smithers");
  await forge.owner.label(number, "smithers");
  expect(states(await once())).toEqual(["ready"]);
  expect([(await row()).cause, (await shown(runId)).standing.kind]).toEqual(["ready", "ready"]);
  await does("close", runId, "--issue", `issue-${number}`);
  await shown(runId);
  expect(states(await once(["--merge"]))).toEqual(["stopped"]);

  await does("retry-task", runId, "--issue", `issue-${number}`);
  await eventually(async () => (await row()).cause === "waiting");
  await shown(runId);
  expect(states(await once(["--merge"]))).toEqual(["merged"]);
});

it("a failure leads to the forge, and gets no rounds that the watcher would never publish", async () => {
  const { forge, number, once, prompts, call, smithers, does, row, shown } = await watched(() => "echo no > a.js");
  const [{ runs, url }] = await once(["--max-rounds=1"], { code: 1 });
  const [runId] = runs;
  const id = `issue-${number}`;
  expect(await row()).toMatchObject({ cause: "failed", feedbackUrl: url });
  await expect(call(revise, { runId, text: "Again" })).rejects.toThrow(`comment on ${url}`);
  await expect(call(retryTask, { runId })).rejects.toThrow(`comment on ${url}`);
  await expect(call(retryTask, { runId, issue: id })).rejects.toThrow(`comment on ${url}`);

  await does("close", runId);
  await smithers(["retry-task", runId, "--issue", id]).done;
  await eventually(async () => (await shown(runId)).state === "failed");
  expect(await shown(runId)).toMatchObject({ actions: ["close"], feedbackUrl: forge.issueUrl(number) });
  expect(prompts).toHaveLength(1);
});

it("a question whose run is cancelled is no failure, and a writer's comment takes it up again", async () => {
  const { forge, number, once, does, row } = await watched((prompt, count) =>
    count === 1 ? "echo 'Which?' > .smithers-question" : doesIt(prompt),
  );
  const [{ runs }] = await once([], { code: 3 });
  await does("cancel", runs[0]);
  expect([states(await once()), (await row()).cause]).toEqual([["stopped"], "closed"]);
  await forge.owner.comment(number, "That one");
  expect(states(await once())).toEqual(["ready"]);
});
