import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/cli.ts";
import { project } from "../support/project.ts";

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", process.env.HOME]).status === 0;

const BIG = `<Parallel><Do id="slow" /><Sequence>{Array.from({ length: 12 }, (_, n) =>
  <Task id={"t" + n} output={outputs.step} noRetry>{async (_, run) => ({ value: (await work(run)).value.repeat(4000) })}</Task>)}
  </Sequence></Parallel>`;

/** Runs a script in which `step NAME ARGS…` runs smithers. Returns each step's exit code, JSON and stderr. */
async function steps(p, wrapper, script) {
  const step = `step() { n=$1; shift; node "${CLI}" "$@" --json >$n.json 2>$n.err; echo $? >$n.code; }`;
  const [command, ...args] = [...wrapper, "sh", "-c", `${step}\n${script}`];
  await once(
    spawn(command, args, { cwd: p.dir, stdio: "ignore", env: { ...process.env, SMITHERS_HOME: "disk/home" } }),
    "close",
  );
  return (name) => ({
    code: Number(p.read(`${name}.code`)),
    json: JSON.parse(p.read(`${name}.json`)),
    stderr: p.read(`${name}.err`),
  });
}

function expectStoppedThenResumed(p, step) {
  const full = step("full");
  expect(full.code, full.stderr).toBe(1);
  expect(full.json.error.code).toBe("STORE_UNAVAILABLE");
  expect(full.stderr).toMatch(/the disk is full.*Free some space[\s\S]*smithers up --resume run/);
  expect(full.stderr).not.toMatch(/^\s+at /m);
  expect(p.read("agents")).not.toContain(`sleep ${p.sleep}`);

  expect(step("room").json, step("room").stderr).toEqual({ runId: "run", status: "finished" });
  const counts = Array.from({ length: 12 }, (_, n) => p.calls(`t${n}`).length);
  // Only the task whose output found no room runs again.
  expect(counts[0]).toBe(1);
  expect(counts.toSorted().slice(0, 11)).toEqual(Array(11).fill(1));
}

test("a full disk stops a run with a clear message, and the run resumes once there is room", async ({ skip }) => {
  skip(!canMount, "This machine allows no private mount namespace, which a small file system needs.");
  const p = project(BIG);
  p.hold("slow");
  mkdirSync(join(p.dir, "disk"));
  const step = await steps(
    p,
    ["unshare", "-rm"],
    `mount -t tmpfs -o size=8m none disk
    head -c 7000000 /dev/zero >disk/ballast
    step full up flow.tsx --run-id run
    ps -A -o args= >agents
    cat /dev/zero >disk/rest
    step status status run
    step early up --resume run
    rm disk/ballast disk/rest hold-slow
    step room up --resume run`,
  );
  expectStoppedThenResumed(p, step);
  expect(step("status").json, step("status").stderr).toMatchObject({ runId: "run", status: "running" });
  expect(step("early").json.error.message).toContain("the disk is full");
});

test("so does a limit on the size of files", async () => {
  const p = project(BIG);
  p.hold("slow");
  const step = await steps(
    p,
    [],
    `(ulimit -f 1500; step full up flow.tsx --run-id run)
    ps -A -o args= >agents
    rm hold-slow
    step room up --resume run`,
  );
  expectStoppedThenResumed(p, step);
});
