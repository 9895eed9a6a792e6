import { expect, test } from "vitest";
import { exits, killWhen, project, whileRunning } from "../support/project.ts";

test("of the processes that resume one run together, exactly one owns it", async () => {
  const p = project(`<Do id="a" /><Do id="b" />`);
  p.hold("b");
  await killWhen(p.up(), () => p.calls("b")[0]);

  const rivals = [p.resume(), p.resume(), p.resume(), p.resume()];
  const ended = () => rivals.filter(({ child }) => child.exitCode !== null);
  const owners = () => new Set(p.calls("b").map(({ owner }) => owner)).size - 1;
  await whileRunning({ done: Promise.all(rivals.map(({ done }) => done)) }, () => ended().length + owners() === 4);
  expect(owners()).toBe(1);
  const winner = rivals.find((rival) => !ended().includes(rival));
  for (const loser of ended()) {
    const { json } = await exits(4, loser);
    expect(json.error).toEqual({ code: "RUN_OWNED", message: expect.stringContaining(`process ${winner.child.pid}`) });
  }
  p.release("b");
  await exits(0, winner);
  expect(p.order()).toEqual(["a", "b", "b"]);
});

test("an owner that has been replaced stores nothing more, and leaves the new owner's agents alone", async () => {
  const p = project(`<Task id="a" output={outputs.step}>{(_, run) => work(run)}</Task><Do id="b" /><Do id="c" />`);
  p.hold("a", "b");
  const old = p.up();
  await whileRunning(old, () => p.calls("a")[0]);
  // From here it looks like a process on another machine, whose heartbeat stopped long ago.
  const elsewhere = JSON.stringify({ pid: 1, started: "", host: "elsewhere" });
  p.store((db) =>
    db.transaction(() => {
      old.child.kill("SIGSTOP");
      db.run("UPDATE runs SET owner = ?, updated_at = 0", elsewhere);
    }),
  );
  p.release("a");
  const next = p.resume();
  await whileRunning(next, () => p.calls("b")[0]);

  old.child.kill("SIGCONT");
  expect((await exits(1, old)).json.error.code).toBe("LEASE_LOST");
  expect(p.leftovers()).toHaveLength(1);
  expect(p.inspect().run.pid).toBe(next.child.pid);
  p.release("b");
  await exits(0, next);
  expect(p.order()).toEqual(["a", "a", "b", "c"]);
  expect(p.outputs().a.value).toBe(p.calls("a")[1].value);
  expect(p.outcomes("a")).toEqual(["interrupted", "succeeded"]);
});

test("eight runs that create and share one store all finish, and every write is there", async () => {
  const p = project(`<Parallel maxConcurrency={4}>{Array.from({ length: 150 }, (_, n) =>
    <Task id={"t" + n} output={outputs.step} noRetry>{(_, run) => work(run, { run: ctx.runId })}</Task>)}</Parallel>`);
  const ids = ["r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8"];
  // The first tasks wait, so that all eight write at once however slowly they start.
  p.hold("t0", "t1", "t2", "t3");
  const runs = ids.map((id) => p.start(["up", "flow.tsx", "--run-id", id]));
  await Promise.all(runs.map((run, n) => whileRunning(run, () => p.calls().some((call) => call.run === ids[n]))));
  p.release("t0", "t1", "t2", "t3");
  for (const run of runs) expect((await exits(0, run)).stderr).not.toMatch(/locked|busy/i);

  expect(p.calls()).toHaveLength(8 * 150);
  for (const id of ids) {
    const made = p.calls().filter(({ run }) => run === id);
    expect(p.outputs(id)).toEqual(Object.fromEntries(made.map(({ task, value }) => [task, { value }])));
  }
  expect(p.store((db) => db.get("PRAGMA integrity_check"))).toEqual({ integrity_check: "ok" });
});
