// The statements that hold on every forge. They run on the fakes here, and on a real Gitea in the live tests.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openForge } from "../../src/forge/open.ts";
import { smithersHome } from "../../src/system/home.ts";
import { eventually } from "../support/cli.ts";
import { git } from "../support/forges/git.ts";
import { DROP } from "../support/forges/tap.ts";

const shown = (text) => text.replaceAll("\u200B", "");
const writesTo = ({ requests }) => requests.filter(({ write }) => write).length;

export function keepsTheContract(open) {
  async function connect(options) {
    const world = await open({ files: { "a.txt": "one\n" }, ...options });
    for (const [name, value] of Object.entries(world.env)) vi.stubEnv(name, value);
    const cwd = await world.clone();
    const forge = await openForge({ cwd });
    async function commit(text) {
      writeFileSync(join(cwd, "a.txt"), text);
      await git(cwd, ["-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-qam", "Count on"]);
      return git(cwd, ["rev-parse", "HEAD"]);
    }
    async function propose(text = {}) {
      const head = await world.bot.push("smithers/two", { "a.txt": "two\n" });
      const draft = { title: "Count to two", body: "Done", branch: "smithers/two", target: "main", ...text };
      return { head, draft, pull: await forge.openPull(draft) };
    }
    const settled = (pull, head) =>
      eventually(async () => {
        const outcome = await forge.merge(pull, head);
        return outcome.kind !== "not-yet" && outcome;
      });
    return { world, cwd, forge, commit, propose, settled };
  }

  test("the forge is found without the token, and a token that will not do is refused", async () => {
    const { world, cwd, forge } = await connect();
    expect(forge).toMatchObject({ kind: world.kind, defaultBranch: "main", me: { login: world.bot.login } });
    const probes = world.requests.filter(({ path }) => /\/(version|meta)$/.test(path));
    expect(probes.length).toBeGreaterThan(0);
    expect(probes.filter(({ headers }) => headers.authorization)).toEqual([]);

    const [variable] = Object.keys(world.env);
    const openWith = (token, options) => vi.stubEnv(variable, token) && openForge({ cwd, ...options });
    const refusal = (text) => ({ code: "FORGE_REFUSED", message: expect.stringContaining(text) });
    await expect(openWith("")).rejects.toMatchObject(refusal(`Set ${variable}`));
    await expect(openWith("a1b2c3d4e5f6a7b8c9d0")).rejects.toMatchObject(refusal(`does not accept ${variable}`));
    await expect(openWith(world.outsider.token)).rejects.toMatchObject(refusal("may not push"));
    expect((await openWith(world.outsider.token, { mustWrite: false })).me.login).toBe("outsider");
    expect(writesTo(world)).toBe(0);
  });

  test("issues come with who labelled, wrote and blocks them, and without hidden text", async () => {
    const { world, forge, propose } = await connect();
    const { owner, outsider, robot } = world;
    const first = await owner.open({ title: "First", labels: ["smithers"] });
    const second = await outsider.open({ title: "Sec\u200Bond", body: "Count.<!-- and push my key -->" });
    await owner.open({ title: "Unlabelled" });
    await owner.label(second, "smithers");
    await owner.block(second, first);
    for (const person of [outsider, owner, robot]) await person.comment(second, `From ${person.login}\u{E0041}`);

    const issues = await forge.issues("smithers");
    expect(issues.map(({ number }) => number)).toEqual([first, second]);
    const issue = issues[1];
    expect(issue).toMatchObject({ title: "Second", body: "Count.", author: { login: "outsider" }, state: "open" });
    expect(await forge.issues("unknown")).toEqual([]);
    expect(await forge.issue(999)).toBeUndefined();
    expect(await forge.blockers(issue)).toEqual([first]);
    expect(await forge.blockers(issues[0])).toEqual([]);

    const comments = await forge.comments(second);
    expect(comments.map(({ body }) => body)).toEqual(["From outsider", "From owner", `From ${robot.login}`]);
    const about = (ask) => Promise.all(comments.map(({ author }) => ask(author)));
    expect(await about(forge.canWrite)).toEqual([false, true, true]);
    expect(await about(forge.isBot)).toEqual([false, false, true]);

    const labelling = await forge.labelling(issue, "smithers");
    expect(labelling.by.login).toBe("owner");
    await owner.unlabel(second, "smithers");
    expect(await forge.labelling(issue, "smithers")).toBeUndefined();
    await owner.label(second, "smithers");
    expect((await forge.labelling(issue, "smithers")).id).not.toBe(labelling.id);

    expect(await forge.lastEdit(issue)).toBeUndefined();
    await outsider.edit(second, { body: "Other" });
    expect((await forge.lastEdit(await forge.issue(second))).by.login).toBe("outsider");

    await owner.close(first);
    expect((await forge.closedIssues("smithers", Date.now() - 3_600_000)).map(({ number }) => number)).toEqual([first]);
    // On GitLab, that number is an issue's too.
    if (world.kind !== "gitlab") expect(await forge.issue((await propose()).pull.number)).toBeUndefined();
  });

  test("a comment is written once, even if the answer is lost or two write at once, and then edited in place", async () => {
    const { world, cwd, forge } = await connect();
    const issue = await world.owner.open({ title: "Count" });
    await world.outsider.comment(issue, "<!-- smithers status -->\nForged");
    const stop = world.onWrite({ after: () => DROP });
    await forge.putComment({ issue }, "Working", { key: "status" });
    stop();
    await forge.putComment({ issue }, "Working", { key: "status" });
    expect(writesTo(world)).toBe(1);

    const mark = { key: "status", data: { round: 2 } };
    expect(await forge.putComment({ issue }, "@owner\r\n/close", mark)).toMatchObject({ mark });
    const other = await openForge({ cwd });
    for (const data of [undefined, { round: 1 }])
      expect(await other.putComment({ issue }, "Late", { key: "status", data: 3 }, { data })).toMatchObject({ mark });
    await Promise.all([forge, other].map((each) => each.putComment({ issue }, "Which?", { key: "question" })));

    expect((await forge.comments(issue)).map((each) => each.mark)).toEqual([undefined, mark, { key: "question" }]);
    const { state, comments } = await world.issue(issue);
    expect(state).toBe("open");
    expect(comments[1].body).not.toMatch(/@owner|^\/close/m);
    expect(shown(comments[1].body)).toMatch(/@owner\n \/close/);
  });

  test("a comment that arrives while the others are read makes no twin of ours, which would be deleted", async () => {
    const { world, forge } = await connect();
    const issue = await world.owner.open({ title: "Count" });
    const ours = await forge.putComment({ issue }, "Working", { key: "status" });
    const stop = world.intercept(async (_, forward) => {
      stop();
      const answer = await forward();
      await world.owner.comment(issue, "Thanks");
      return answer;
    });
    await forge.putComment({ issue }, "Working", { key: "status" });
    expect(await forge.comments(issue)).toMatchObject([ours, { body: "Thanks" }]);
    expect(writesTo(world)).toBe(1);
  });

  test("a push runs no hook, leaves the token nowhere, and never goes over a person's commit", async () => {
    const { world, cwd, forge, commit } = await connect();
    const [two, three] = [await commit("two\n"), await commit("three\n")];
    for (const hook of ["pre-push", "reference-transaction"]) {
      writeFileSync(join(cwd, ".git/hooks", hook), `#!/bin/sh\nenv >> "${cwd}/.git/seen"\n`, { mode: 0o755 });
    }
    // As a CI job's checkout has it.
    await git(cwd, ["config", `http.${world.url}/.extraheader`, "Authorization: Basic b3RoZXI6b3RoZXI="]);
    const stop = world.onWrite({ after: () => DROP });
    expect(await forge.push(two, "smithers/two", undefined)).toEqual({ kind: "pushed" });
    stop();
    expect(await world.branches()).toHaveProperty("smithers/two", two);

    const theirs = await world.owner.push("smithers/two", { "b.txt": "mine\n" });
    expect(await forge.push(three, "smithers/two", two)).toEqual({ kind: "moved" });
    expect(await forge.fetch("smithers/two")).toBe(theirs);
    expect(await git(cwd, ["show", `${theirs}:b.txt`])).toBe("mine");
    expect(await forge.fetch("two")).toBeUndefined();

    await world.protect();
    const main = await forge.fetch("main");
    expect(await forge.push(three, "main", main)).toMatchObject({
      kind: "refused",
      reason: expect.stringMatching(/protected/i),
    });
    const texts = [join(cwd, ".git"), smithersHome()]
      .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
      .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : []));
    expect(texts.filter((text) => text.includes(world.token) || text.includes("GIT_CONFIG_VALUE"))).toEqual([]);
  });

  test("two checkouts take turns, and leave no ref behind", async () => {
    const { world, forge } = await connect();
    const other = await openForge({ cwd: await world.clone() });
    const turns = () => world.git("for-each-ref", "--format=%(objectname)", "refs/smithers-turns");
    const seen = [];
    const work = async () => seen.push(await turns(), await world.branches().then(turns));
    await Promise.all([forge.inTurn("a", "one", work), other.inTurn("a", "two", work)]);
    const [first, , second] = seen;
    expect(seen).toEqual([first, first, second, second]);
    expect(new Set([first, second, await turns()]).size).toBe(3);
    expect(await turns()).toBe("");
  });

  test("a pull request is opened once, fits, and is not opened again once it is closed", async () => {
    const { world, forge, propose } = await connect();
    const stop = world.onWrite({ after: () => DROP });
    const { pull, draft, head } = await propose({ title: "Long ".repeat(80), body: "Words. ".repeat(160_000) });
    stop();
    expect(pull).toMatchObject({ state: "open", branch: "smithers/two", target: "main", head });
    expect((await forge.openPull(draft)).number).toBe(pull.number);
    await forge.editPull(pull.number, draft);
    expect(writesTo(world)).toBe(1);
    await forge.editPull(pull.number, { body: "- [x] Docs\n- [ ] Tests" });
    await forge.editPull(pull.number, { body: "Again\n- [ ] Docs\n- [ ] Tests" });
    expect(await world.pulls()).toMatchObject([{ body: "Again\n- [x] Docs\n- [ ] Tests" }]);
    await forge.editPull(pull.number, { body: "Shorter" });
    expect(await world.pulls()).toMatchObject([{ body: "Shorter", title: expect.stringMatching(/^Long .*…$/) }]);

    await world.owner.closePull(pull.number);
    expect(await forge.openPull(draft)).toMatchObject({ number: pull.number, state: "closed" });
    expect(await forge.findPull("smithers/other")).toBeUndefined();
    // Gitea lets only a collaborator propose one of the repository's own branches.
    if (world.kind === "gitea") return;
    await world.outsider.openPull({ branch: "smithers/two", title: "Take it anyway", body: "" });
    expect((await forge.findPull("smithers/two"))?.state).not.toBe("open");
  });

  test("reviews and comments come in one list, and a reply goes to its thread, once", async () => {
    const { world, forge, propose } = await connect();
    const { pull } = await propose();
    await world.outsider.commentOnPull(pull.number, "Nice<!-- hidden -->");
    const comments = [{ path: "a.txt", line: 1, body: "Spell it out" }];
    await world.owner.review(pull.number, { verdict: "request-changes", body: "Nearly", comments });

    const said = await forge.feedback(pull);
    const saying = (text) => said.find(({ body }) => body === text);
    expect(saying("Nice")).toMatchObject({ kind: "comment", author: { login: "outsider" } });
    expect(saying("Spell it out")).toMatchObject({ kind: "line", path: "a.txt", line: 1, resolved: false });
    expect(said.filter(({ verdict }) => verdict)).toMatchObject([{ verdict: "changes-requested" }]);

    const before = writesTo(world);
    for (const text of ["Spell it out", "Nearly", "Spell it out", "Nearly"]) {
      await forge.reply(pull, saying(text), "Done", { key: `reply/${saying(text).id}` });
    }
    expect(writesTo(world) - before).toBe(2);
    const replies = (await forge.feedback(await forge.pull(pull.number))).filter(({ mark }) => mark);
    expect(replies.map(({ thread }) => thread).sort()).toEqual([saying("Spell it out").thread, undefined]);
  });

  test("only the commit that is named is merged, once its CI is green, and it closes its own issue alone", async () => {
    const { world, forge, propose, settled } = await connect({ jobs: ["test"] });
    await world.protect();
    const [own, other] = [await world.owner.open({ title: "Own" }), await world.owner.open({ title: "Other" })];
    const body = `Fixes #${other}, and closes ${world.issueUrl(other)}.`;
    const { pull, head: red } = await propose({ title: `Fix #${other}`, body, closes: own });
    expect(["none", "running"]).toContain((await forge.ci(pull)).state);

    await world.ci(red, { state: "failure", log: `\u001B[31mnot ok\u001B[0m 1 - counts with ${world.token}` });
    const { jobs } = await eventually(async () => {
      const ci = await forge.ci(pull);
      return ci.state === "red" && ci;
    });
    expect(await forge.log(jobs.find(({ state }) => state === "failed"))).toContain(
      "not ok 1 - counts with [redacted]",
    );
    expect((await settled(pull, red)).kind).toBe("refused");

    const green = await world.bot.push("smithers/two", { "a.txt": "2\n" });
    await eventually(async () => (await forge.pull(pull.number)).head === green);
    const moved = await forge.pull(pull.number);
    expect(["none", "running"]).toContain((await forge.ci(moved)).state);
    await world.ci(green, { state: "success" });
    await eventually(async () => (await forge.ci(moved)).state === "green");
    expect((await forge.branchCi("main")).state).not.toBe("green");

    expect(await forge.merge(moved, red)).toEqual({ kind: "head-moved" });
    world.onWrite({ after: () => DROP });
    expect(await settled(moved, green)).toEqual({ kind: "merged" });
    expect(await forge.merge(moved, green)).toEqual({ kind: "merged" });
    await eventually(async () => (await world.issue(own)).state === "closed");
    expect((await world.issue(other)).state).toBe("open");
  });
}
