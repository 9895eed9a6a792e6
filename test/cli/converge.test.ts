import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { smithers } from "../support/cli.ts";
import { BUGGY, FIX, FIXED, IS_FIXED, repository } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits, killWhen, whileRunning } from "../support/project.ts";
import { approve } from "../support/reviewer.ts";
import { scratch } from "../support/scratch.ts";
import { terminal } from "../support/terminal.ts";

const CHECK = ["--check", IS_FIXED];
const HONEST = [{ shell: FIX }, "Fixed."];

it("needs only a sentence: it proposes the check, finds the agents and has another vendor review", async () => {
  const p = await project(["All tests pass.", ...HONEST]);
  const { json, stderr } = await exits(0, p.startWithDefaults());

  expect(stderr).toMatch(/Check +npm test \(proposed from package.json/);
  expect(stderr).toMatch(/round 1 rejected: The change is empty[\s\S]*round 2 accepted/);
  const round = { path: "A", tree: expect.any(String), evidence: expect.any(Object), verdicts: expect.any(Array) };
  expect(json).toMatchObject({
    runId: "run",
    status: "finished",
    issues: [{ id: "fix-add", status: "converged", reason: expect.any(String), rounds: [round, round] }],
  });
  expect(json.issues[0].rounds[1].reviewer.seat).toBe("judge");
  expect(json.issues[0].usage).toMatchObject({ inputTokens: 40, outputTokens: 20 });
  expect(p.git("show", `${json.issues[0].branch}:add.js`)).toBe(FIXED.trim());
  expect(JSON.stringify(json) + stderr).not.toContain("made-up");
});

it("exits with 1 when an issue has not converged, and so does resuming it", async () => {
  const p = await project("Done.");
  const { json } = await exits(1, p.start(...CHECK, "--max-rounds", "1"));
  expect(json.issues).toMatchObject([{ status: "not-converged", branch: null }]);
  expect((await exits(1, p.smithers("up", "--resume", "run"))).json.issues).toEqual(json.issues);
  expect((await p.smithers("why", "run").done).stdout).toContain("The limit of 1 round was reached");
});

it("parks at a quota wall, as any run does", async () => {
  const p = await project({ fail: "quota", inMs: 7_200_000 });
  const { json } = await exits(3, p.start(...CHECK, "--agent", "worker", "--no-wait"));
  expect(json).toMatchObject({
    status: "waiting-quota",
    resumesAt: expect.any(String),
    issues: [{ status: "not-converged" }],
  });
});

describe("before any token is spent, it refuses", () => {
  const commitless = (p) => p.git("update-ref", "-d", "HEAD");
  it.each([
    ["no repository", (p) => rmSync(join(p.dir, ".git"), { recursive: true }), [], /not in a git repository.*git init/],
    ["no commits", commitless, [], /no commits.*git commit/],
    ["a dirty checkout", (p) => p.write({ "add.js": "" }), [], /uncommitted changes in add.js.*--allow-dirty/],
    [
      "a check that is not there",
      null,
      ["--check", "vitets run"],
      /`vitets run` cannot start[\s\S]*not found[\s\S]*--setup/,
    ],
    ["a check with a stray quote", null, ["--check", "echo 'a"], /cannot start/],
    ["an npm script that is not there", null, ["--check", "npm run tset"], /cannot start[\s\S]*Missing script/],
    [
      "a check whose script is not committed",
      (p) => p.write({ "repro.js": "" }),
      ["--check", "node repro.js"],
      /repro.js, which is not committed/,
    ],
    ["a set-up that fails", null, ["--setup", "echo no network; false"], /set-up[\s\S]*no network[\s\S]*--no-setup/],
    ["an agent that is not there", null, ["--agent", "wroker"], /no usable agent[\s\S]*wroker/],
    [
      "a statement with no reviewer",
      null,
      ["--no-review", "--constraint", "It is tidy"],
      /Only a reviewer can judge "It is tidy"/,
    ],
    ["a merge with no branch", (p) => p.git("checkout", "--detach"), ["--merge"], /Check one out first/],
  ])("%s", async (_, spoil, flags, message) => {
    const p = await project([]);
    spoil?.(p);
    const { json } = await exits(4, p.start(...flags));
    expect(json.error.message).toMatch(message);
    expect([...p.worker.requests, ...p.judge.requests]).toEqual([]);
  });

  it("a machine with no agent", async () => {
    const { stderr } = await exits(4, smithers(["converge", "Fix add"], { cwd: repository().dir }));
    expect(stderr).toMatch(/no usable agent[\s\S]*smithers agents add/);
  });
});

it("says what it will not see, and with --dry-run does nothing", async () => {
  const p = await project([]);
  p.write({ "add.js": "", "scratch.txt": "", "issue.md": "# Fix add\n" });
  const astray = ["--protect", "tset/", "--protect", "../up", "--check", `cd ${p.dir}; npm test`];
  const { json } = await exits(0, p.smithers("converge", "issue.md", "--allow-dirty", "--dry-run", ...astray));
  expect(json.notices).toContain("Workers and checks will not see what is uncommitted: add.js and scratch.txt.");
  expect(json.notices.join("\n")).toMatch(/names your own checkout.*\n.*"tset\/" matches no file/);
  expect((await p.smithers("ps").done).json.runs).toEqual([]);
});

it("resumes after a SIGKILL in each phase, and repeats none that had finished", { timeout: 300_000 }, async () => {
  const marks = scratch();
  const has = (name) => existsSync(join(marks, name));
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  // The merge is done, and its process dies before it can say so.
  const bin = scratch({
    git: `#!/bin/sh\ncase "$*" in *--ff-only*) echo >> ${marks}/merges; ${git} "$@"; kill -9 $PPID;; *) exec ${git} "$@";; esac\n`,
  });
  let reviews = 0;
  const p = await project([{ shell: FIX }, { hang: true }, "Fixed."], {
    review: (prompt) => (reviews++ === 0 ? { hang: true } : approve(prompt)),
    env: { PATH: `${bin}:${process.env.PATH}`, SMITHERS_SANDBOX: "off" },
  });
  const check = `echo >> ${marks}/checks; ${IS_FIXED} && { test -f ${marks}/held || { touch ${marks}/held; sleep 600; }; }`;
  const resume = () => p.smithers("up", "--resume", "run");

  await killWhen(
    p.start("--check", check, "--agent", "worker", "--reviewer", "judge", "--merge"),
    () => p.worker.requests.length === 2,
  );
  await killWhen(resume(), () => has("held"));
  await killWhen(resume(), () => reviews === 1);
  expect((await resume().done).signal).toBe("SIGKILL");
  const { json } = await exits(0, resume());

  const count = (name) => readFileSync(join(marks, name), "utf8").length;
  // The base twice, since it fails there, and each interrupted phase twice.
  expect([count("checks"), p.worker.requests.length, reviews, count("merges")]).toEqual([4, 3, 2, 1]);
  expect(json.issues).toMatchObject([{ status: "converged", merge: { merged: true }, rounds: [{ round: 1 }] }]);
  expect([p.git("rev-list", "--count", "main"), p.git("status", "--porcelain")]).toEqual(["2", ""]);
});

it("passes a message on to the worker that is at work, and cancels it", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const p = await project([() => held.then(() => ({ shell: "true" })), { hang: true }]);
  const running = p.start(...CHECK);
  await whileRunning(running, () => p.worker.requests.length === 1);
  await exits(0, p.smithers("steer", "run", "Mind the sign."));
  release();
  await whileRunning(running, () => p.worker.requests.length === 2);
  expect(JSON.stringify(p.worker.requests[1].messages)).toContain("Mind the sign.");

  await p.smithers("cancel", "run").done;
  expect((await exits(2, running)).json).toMatchObject({ status: "cancelled", issues: [{ status: "not-converged" }] });
  expect(await p.worker.requests[1].ended).toBe("abandoned");

  const clones = () => readdirSync(join(process.env.SMITHERS_HOME, "converge"));
  expect(clones()).toHaveLength(1);
  await exits(0, p.smithers("gc", "--older-than", "0s"));
  expect(clones()).toEqual([]);
});

it("keeps a message for later rounds, and goes on after a retry when its worker was out", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const p = await project([() => held.then(() => ({ shell: "true" })), "Done.", { fail: "auth" }, ...HONEST]);
  const running = p.start(...CHECK, "--agent", "worker", "--no-review");
  await whileRunning(running, () => p.worker.requests.length === 1);
  await exits(0, p.smithers("steer", "run", "Mind the sign."));
  release();
  const { stderr } = await exits(1, running);
  await exits(0, p.smithers(.../Once that is fixed: smithers (.*)/.exec(stderr)[1].split(" ")));
  expect(p.worker.requests[3].prompt).toContain("## The user has added\n\n- Mind the sign.");
  expect(p.git("show", `${p.git("branch", "--list", "smithers/*").trim()}:add.js`)).toBe(FIXED.trim());
});

it("merges on a retry once the uncommitted work is out of the way, and merges nothing twice", async () => {
  const files = Object.fromEntries(
    ["a", "b", "c"].map((name) => [`issues/${name}.md`, `# Add ${name}\n\n## Checks\n\n- \`test -s ${name}\`\n`]),
  );
  const play = ({ afterTool, messages }) =>
    afterTool ? "Done." : { shell: `echo new >> ${/# Add (\w)/.exec(messages[0].text)[1]}` };
  const p = await project(play, { files });
  p.write({ a: "mine\n" });
  const first = await exits(
    1,
    p.smithers("converge", "issues", "--no-review", "--merge", "-c", "1", "--untested-budget=0"),
  );
  expect(first.json.issues.map(({ merge }) => merge.merged)).toEqual([false, true, true]);

  rmSync(join(p.dir, "a"));
  await exits(0, p.smithers(.../Once that is fixed: smithers (.*)/.exec(first.stderr)[1].split(" ")));
  expect(p.git("log", "-4", "--format=%s")).toBe("Add a\nAdd c\nAdd b\nA commit");
  expect(p.worker.requests).toHaveLength(6);
});

it("shows constraints against rounds on a terminal, as they are judged", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const p = await project([{ shell: "echo > other.js" }, "Done.", { shell: FIX }, () => held.then(() => "Fixed.")], {
    files: BUGGY,
  });
  const term = await terminal(p.dir, { columns: 120, rows: 60 });
  term.run("smithers converge 'Fix add' --check 'node --test'");
  await term.sees(/Fix add +1 {2}2\n.*✓ {2}…\n {2}node --test +✗ {2}…[\s\S]*working · built-in worker.*add\.js/);
  release();
  expect(await term.sees(/exit 0/)).toMatch(
    /node --test +✗ {2}✓[\s\S]*converged on smithers\/fix-add-[\s\S]*To take it: smithers merge/,
  );
});
