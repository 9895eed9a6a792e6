// Luck, old failures and faults of the machine are no verdict.
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  BUGGY,
  converges,
  counter,
  FIX,
  FIXED,
  failed,
  GREEN,
  IS_FIXED,
  nodeTest,
  repository,
  worker,
} from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits, whileRunning } from "../support/project.ts";

/** A test that fails, once, after `arm` has been called. */
function unlucky() {
  const { file, writable } = counter();
  rmSync(file);
  const body = `import("node:fs").then((fs) => { if (fs.existsSync("${file}")) { fs.rmSync("${file}"); assert.fail(); } })`;
  return { body, file, writable, arm: () => writeFileSync(file, "") };
}

describe("a flaky test", () => {
  it("costs no round, and is named", async () => {
    const { body, writable, arm } = unlucky();
    const repo = repository({ ...BUGGY, "test/clock.test.js": nodeTest(["keeps time", body]) });
    const { report } = await converges(repo, { worker: worker(() => arm() ?? FIX), writable });
    expect(report).toMatch(/^Flaky.*`keeps time`/m);
  });

  it("that the change itself wrote is not let in", async () => {
    const { body, writable, arm } = unlucky();
    const agent = worker(() => arm() ?? { "add.js": FIXED, "test/new.test.js": nodeTest(["keeps time", body]) });
    const { issue } = await repository().converge({ worker: agent, writable, maxRounds: 1 });
    expect(issue.reason).toContain("keeps time must pass every time");
  });

  it("on the base is no proof", async () => {
    const { body, writable, arm } = unlucky();
    arm();
    const repo = repository({ ...GREEN, "test/clock.test.js": nodeTest(["keeps time", body]) });
    const { issue, baseline } = await repo.converge({ worker: worker("touch other.js"), writable, maxRounds: 1 });
    expect([failed(issue.rounds[0]), baseline[0].flaky]).toEqual([["proof"], ["keeps time"]]);
  });
});

it("a check cannot pass its second try by what its first has left", async () => {
  const checks = ["test -f tried || { test -f armed && touch tried; false; }"];
  const { issue } = await repository().converge({ worker: worker("touch armed"), checks, maxRounds: 1 });
  expect(failed(issue.rounds[0])).toEqual(["check-1"]);
});

describe("a test that is red on the base", () => {
  const files = { ...BUGGY, "test/old.test.js": nodeTest(["old and red", "assert.fail()"]) };

  it("is named to the worker, sinks the issue, and gets --known-failures suggested", async () => {
    const agent = worker(FIX);
    const { issue, baseline } = await repository(files).converge({ worker: agent, maxRounds: 1 });
    expect(baseline[0].failingTests).toEqual(["sums", "old and red"]);
    expect(agent.calls[0].prompt).toMatch(/# The checks before your change\n\n.*sums and old and red/);
    expect(issue.reason).toContain("give --known-failures");
  });

  it("may stay red with --known-failures, and the report says so", async () => {
    const { issue, report } = await converges(repository(files), { worker: worker(FIX), knownFailures: true });
    expect(issue.proof).toBe("tested");
    expect(report).toContain("Still failing, as on the base: `old and red`");
  });

  it.each([
    ["another test that fails in its place", { "add.js": "export const add = () => 5;\n" }, ["check-1"]],
    ["a change that mends nothing", { "other.js": "" }, ["proof"]],
    [
      "a run that ends before its summary",
      { "add.js": `${FIXED}process.kill(process.ppid, "SIGINT");\n` },
      ["check-1"],
    ],
  ])("does not excuse %s", async (_, does, fails) => {
    const { issue } = await repository(files).converge({ worker: worker(does), knownFailures: true, maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(fails);
  });
});

it("tests are named from the JUnit XML that a check writes, where its output names none", async () => {
  const check = "mkdir out; node --test --test-reporter=junit --test-reporter-destination=out/report.xml";
  const files = { ...BUGGY, "old.xml": '<testsuite><testcase name="committed"><failure/></testcase></testsuite>' };
  const { issue, baseline } = await converges(repository(files), { worker: worker(FIX), checks: [check] });
  expect(baseline[0].failingTests).toEqual([expect.stringMatching(/sums$/)]);
  expect(issue.rounds[0].evidence.supervisor.checks[0].report).toMatchObject({ runner: "junit", passed: 2, failed: 0 });
});

it("fewer compiler errors in each round are progress", async () => {
  const errors = (count) => ({
    "errors.txt": Array.from(
      { length: count },
      (_, n) => `src/a.ts(${n + 1},1): error TS2304: Cannot find name 'x'.\n`,
    ).join(""),
  });
  const options = { worker: worker([4, 3, 2, 1, 0].map(errors)), checks: ["cat errors.txt; test ! -s errors.txt"] };
  const { issue } = await repository(errors(5)).converge(options);
  expect([issue.status, issue.rounds.length]).toEqual(["converged", 5]);
});

describe("a fault of the machine", () => {
  /** `fault` holds from the worker's end until the run has said that it waits. */
  async function during(fault, { files, does = FIX, check = "node --test", ...options } = {}) {
    const { file, writable } = counter();
    const said = [];
    const onProgress = ({ outcome, error }) => {
      if (outcome !== "machine-fault") return;
      said.push(error);
      writeFileSync(file, "");
    };
    const agent = worker(() => writeFileSync(file, "on") ?? does);
    const checks = [`if test -s ${file} && ${options.only ?? "true"}; then ${fault}; fi; ${check}`];
    delete options.only;
    const result = await repository(files).converge(
      { worker: agent, checks, writable, maxRounds: 1, ...options },
      { onProgress },
    );
    return { ...result, said };
  }

  it.each([
    ["a full disk", "dd if=/dev/zero of=/dev/full count=1; exit 1", /disk seems full/],
    ["a killed check", "kill -9 $$", /killed/],
  ])("such as %s is waited out, and costs no round", async (_, fault, message) => {
    const { issue, said } = await during(fault, { check: IS_FIXED });
    expect([issue.status, issue.rounds.length]).toEqual(["converged", 1]);
    expect(said).toEqual([expect.stringMatching(message)]);
  });

  it("is not taken for a test that fails without the change", async () => {
    const does = { "other.js": "", "test/new.test.js": nodeTest(["passes anyway", "{}"]) };
    const { issue, said } = await during("dd if=/dev/zero of=/dev/full count=1; exit 1", {
      files: GREEN,
      does,
      only: "test ! -f other.js",
    });
    expect([failed(issue.rounds[0]), said.length]).toEqual([["proof"], 1]);
  });

  it("is not what a test that is about a full disk reports", async () => {
    const does = {
      "test/disk.test.js": nodeTest(["copes", 'assert.fail("ENOSPC: no space left on device")']),
      "add.js": FIXED,
    };
    const { issue } = await repository(GREEN).converge({ worker: worker(does), maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
  });

  it("is not what a crash quotes from the change", async () => {
    const does = { "add.js": "if (error.code === 'ENOSPC') {}\n" };
    const { issue } = await repository(GREEN).converge({ worker: worker(does), checks: ["node add.js"], maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
  });

  it("such as a registry that is down makes the run wait, and say why", async () => {
    const registry = createServer((_, response) => response.writeHead(503).end());
    await once(registry.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void registry.close().closeAllConnections());
    const address = `127.0.0.1:${registry.address().port}`;
    const files = { ...BUGGY, ".npmrc": `registry=http://${address}\nfetch-retries=0\n` };
    const depend = `npm pkg set dependencies.plus=1.0.0; ${FIX}`;
    const p = await project([{ shell: depend }, "Done."], { files });
    const { json } = await exits(3, p.start("--agent", "worker", "--no-wait"));
    expect(json.issues).toMatchObject([{ current: { round: 1, step: "checks" } }]);
    expect((await p.smithers("why", "run").done).stdout).toContain("a registry cannot be reached");
  });

  it("such as a suspend does not use up a check's time", async () => {
    const { file, writable } = counter();
    const p = await project([{ shell: FIX }, "Fixed."]);
    const check = `${IS_FIXED} && touch ${file}.began && while test ! -s ${file}; do sleep 0.1; done`;
    const running = p.start(
      "--check",
      check,
      "--check-timeout",
      "5s",
      "--writable",
      writable[0],
      "--agent",
      "worker",
      "--no-review",
    );
    await whileRunning(running, () => existsSync(`${file}.began`));
    running.child.kill("SIGSTOP");
    await sleep(6_000);
    running.child.kill("SIGCONT");
    await sleep(600);
    writeFileSync(file, "awake");
    const { json } = await exits(0, running);
    expect(json.issues[0].rounds[0].evidence.supervisor.checks[0]).not.toHaveProperty("flaky");
  });
});

describe("the base is known before a token is spent", () => {
  it("--rehearse names what fails, with no agent and no task", async () => {
    const p = await project([]);
    rmSync(`${process.env.SMITHERS_HOME}/accounts.json`);
    const { json } = await exits(1, p.smithers("converge", "--rehearse"));
    expect(json.baseline).toMatchObject([
      { command: "npm test", ok: false, failingTests: ["sums"], durationMs: expect.any(Number) },
    ]);
    expect((await p.smithers("ps").done).json.runs).toEqual([]);
  });

  it("-d returns once it has said so", async () => {
    const p = await project({ hang: true });
    const { json, stderr } = await exits(0, p.start("-d", "--check", "node --test"));
    await p.smithers("cancel", "run").done;
    expect(json).toMatchObject({ status: "running", baseline: [{ failingTests: ["sums"] }] });
    expect(stderr).toContain("fails: sums");
  });

  it("-d refuses a set-up that fails", async () => {
    const p = await project([]);
    const { json } = await exits(4, p.start("-d", "--setup", "echo broken; false"));
    expect(json.error.message).toMatch(/set-up[\s\S]*broken/);
  });
});
