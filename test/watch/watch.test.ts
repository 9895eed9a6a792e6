// An issue from its label to its merge, through the command line.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { eventually } from "../support/cli.ts";
import { git } from "../support/forges/git.ts";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { gateway, stopRunsAfterTest } from "../support/gateway.ts";
import { doesIt, FILES, issue, proposed, states, watching } from "../support/watch.ts";

const HANG = { hang: true };

it("works from the forge's target whatever the checkout holds, and proves on it again before the merge", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, cwd, prompts, emptyStore } = await watching(forge, doesIt, { sandbox: true });
  await forge.owner.push("main", { ".smithers/config.toml": 'agents = ["worker"]\nchecks = ["test -f README.md"]\n' });
  writeFileSync(join(cwd, ".smithers/config.toml"), 'checks = ["false"]\n');
  const checkout = () => Promise.all([git(cwd, ["status", "--short"]), git(cwd, ["show-ref", "--heads", "--head"])]);
  const before = await checkout();
  const parent = await forge.owner.open(issue("a"));
  await forge.owner.open(issue("b", `Depends on #${parent}.`));
  const [first, second] = await once(["--merge"]);
  expect(first).toMatchObject({ state: "waiting", proof: "tested", spent: { attempts: 1 } });
  expect(second.detail).toContain(`depends on #${parent}`);
  expect(prompts[0]).toContain("`test -f README.md` passes");

  await forge.owner.push("main", { "other.js": "// another change\n" });
  await forge.playCi();
  const [merged] = await once(["--merge"], { env: emptyStore() });
  expect(merged).toMatchObject({ state: "merged", commit: first.commit, runs: [expect.any(String)] });
  const pulls = await forge.pulls();
  expect(pulls).toMatchObject([{ state: "merged", head: first.commit }, { state: "open" }]);
  expect(await forge.read(pulls[1].head, "a.js")).toContain("done");
  expect(prompts).toHaveLength(2);
  expect((await forge.issue(parent)).comments).toHaveLength(1);
  expect(await checkout()).toEqual(before);
});

it("counts repairs and the day's budget from the forge alone", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, prompts, emptyStore } = await watching(forge, (_, call) => `echo '// done ${call}' > a.js`);
  const red = () => forge.playCi(({ branch }) => branch !== "main" && { state: "failure", log: "Expected 5" });
  await proposed(forge, "a");
  await red();
  for (let repair = 0; repair < 3; repair++) {
    await once([], { env: emptyStore() });
    await red();
  }
  const [spent] = await once([], { env: emptyStore(), code: 1 });
  expect(spent.detail).toContain("3 repairs have not helped");
  expect(prompts.map((prompt) => prompt.includes("Expected 5"))).toEqual([true, true, true]);

  await forge.owner.close(spent.number);
  await forge.owner.open(issue("b"));
  const issues = await once(["--daily-attempts=3"], { env: emptyStore(), code: 3 });
  expect(issues.at(-1).detail).toContain("day's budget of 3 calls");
  expect(prompts).toHaveLength(3);
});

it("a failure, a quota wall and a cycle hold up no other issue, and none is tried again by itself", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, prompts } = await watching(forge, (prompt) =>
    prompt.includes("hopeless.js")
      ? "true"
      : prompt.includes("late.js")
        ? { fail: "quota", inMs: 3_600_000 }
        : doesIt(prompt),
  );
  const hopeless = await forge.owner.open(issue("hopeless"));
  await forge.owner.open(issue("a"));
  await forge.owner.open(issue("late"));
  await forge.owner.open(issue("b", `Blocked by #${hopeless}`));
  const looped = await forge.owner.open(issue("c"));
  await forge.owner.block(looped, await forge.owner.open(issue("d", `Depends on #${looped}`)));
  const flags = ["-c", "1", "--max-rounds=1"];
  const issues = await once(flags, { code: 1 });
  expect(states(issues)).toEqual(["failed", "ready", "paused", "blocked", "blocked", "blocked"]);
  expect(issues[3].detail).toContain("which has failed");
  expect((await forge.issue(looped)).comments[0].body).toContain("in a cycle");
  expect(states(await once(flags, { code: 1 }))).toEqual(states(issues));
  expect(prompts).toHaveLength(3);
});

it("in a terminal, it resumes a run that has crashed, cancels one whose label is removed, and pauses at Ctrl-C", async () => {
  stopRunsAfterTest();
  const forge = await fakeGitHub({ files: FILES });
  const { watch, smithers, prompts } = await watching(forge, () => HANG);
  const runs = async () => (await smithers(["ps"]).done).json.runs;
  const number = await forge.owner.open(issue("a"));
  const watcher = watch(["--interval=500ms"]);
  await eventually(() => prompts.length === 1);
  process.kill((await runs())[0].pid, "SIGKILL");
  await eventually(() => prompts.length === 2);

  await forge.owner.unlabel(number, "smithers");
  await eventually(() => watcher.stderr.includes("stopped"));
  expect(await runs()).toMatchObject([{ status: "cancelled" }]);

  await forge.owner.label(number, "smithers");
  await eventually(() => prompts.length === 3);
  watcher.child.kill("SIGINT");
  expect((await watcher.done).code).toBe(130);
  await eventually(async () => (await runs())[0].status === "paused");
});

it("under the gateway, it goes on after a restart with the gateway's token, which is stored nowhere", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { watch, smithers } = await watching(forge);
  expect((await watch(["--detach", "--interval=500ms"]).done).json).toMatchObject({ kept: true, gateway: false });
  await forge.owner.open(issue("a"));
  const { get } = await gateway([], { env: forge.env });
  const listed = async () => (await get("/watched")).body.repositories[0];
  const { issues, pid } = await eventually(async () => (await listed()).issues[0]?.state === "ready" && listed());
  expect(issues).toMatchObject([{ pull: { number: 2 }, runs: [expect.any(String)], spent: { attempts: 1 } }]);
  expect(pid).toBeDefined();

  await smithers(["watch", "--stop"]).done;
  await eventually(async () => (await listed()).pid === undefined);
  const files = readdirSync(process.env.SMITHERS_HOME, { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(forge.token))).toEqual(
    [],
  );
});

it("sees through the pull request that converge --pr has opened, and opens no second one", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, smithers, prompts } = await watching(forge);
  const number = await forge.owner.open(issue("a"));
  const converged = await smithers(["converge", `#${number}`, "--pr", "--no-review", "--untested-budget=0"]).done;
  await forge.bot.commentOnPull(converged.json.issues[0].pull.number, "Posted by a script with our token");
  await forge.playCi();
  expect(states(await once(["--merge"]))).toEqual(["merged"]);
  expect(await forge.pulls()).toMatchObject([{ state: "merged", head: converged.json.issues[0].commit }]);
  expect(prompts).toHaveLength(1);
});

it("opens no pull request beside one that was opened while it worked", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { watch } = await watching(forge, async (prompt) => {
    await forge.owner.push("smithers/issue-1-a1b2", { "a.js": "// done\n" });
    await forge.owner.openPull({ branch: "smithers/issue-1-a1b2", title: "Write a" });
    return doesIt(prompt);
  });
  await forge.owner.open(issue("a"));
  const { stderr } = await watch(["--once"]).done;
  expect(stderr).toContain("blocked: #1 has a pull request already");
  expect(await forge.pulls()).toHaveLength(1);
});

it("holds the issue's turn while it opens a pull request, which keeps converge --pr waiting", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once } = await watching(forge);
  await forge.owner.open(issue("a"));
  const turns = () => forge.git("for-each-ref", "--format=%(refname)", "refs/smithers-turns");
  const held = [];
  forge.onWrite({ before: async ({ path }) => path.endsWith("/pulls") && held.push(await turns()) });
  await once();
  expect(held).toEqual(["refs/smithers-turns/issue-1"]);
  expect(await turns()).toBe("");
});

it("an issue that asks for more after its proof is not merged until it has that too", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once } = await watching(forge, () => "echo '// more' >> a.js");
  const { number, commit } = await proposed(forge, "a");
  await forge.playCi();
  await forge.owner.edit(number, { body: `${issue("a").body}- \`grep -q more a.js\`\n` });
  const [second] = await once(["--merge"]);
  expect(second.state).toBe("waiting");
  expect(await forge.git("rev-parse", `${second.commit}^`)).toBe(commit);
  expect(await forge.read(second.commit, "a.js")).toContain("more");
});

it("a request for changes that the worker turns down holds the merge until its writer approves", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, emptyStore } = await watching(forge, () => "true");
  const { pull, commit } = await proposed(forge, "a");
  await forge.playCi();
  await forge.owner.review(pull, { verdict: "request-changes", body: "Rename it" });
  expect(await once(["--merge"], { code: 3 })).toMatchObject([
    { state: "blocked", commit, detail: expect.stringContaining("feedback from owner") },
  ]);
  await forge.owner.review(pull, { verdict: "approve" });
  expect(states(await once(["--merge"], { env: emptyStore() }))).toEqual(["merged"]);
});

it("revise refuses a run that has been published, and merge takes its pull request", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, smithers, prompts } = await watching(forge);
  await forge.owner.open(issue("a"));
  const [{ pull, runs }] = await once();
  const { code, json } = await smithers(["revise", runs[0].slice(0, -1), "Say more"]).done;
  expect([code, json.error.message]).toEqual([4, expect.stringContaining(`comment on ${pull.url}`)]);
  await expect(new SmithersSupervisor().revise(runs[0], { text: "Say more" })).rejects.toThrow("is a watcher's");
  const [{ head }] = await forge.pulls();
  const merged = await smithers(["merge", runs[0], "--commit", head, ...forge.flags]).done;
  expect(merged.json).toMatchObject({ outcome: "done", url: pull.url });
  expect(states(await once())).toEqual(["merged"]);
  expect(prompts).toHaveLength(1);
});
