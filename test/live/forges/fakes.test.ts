// Among the live tests, each request to a fake and each answer is checked against the published schema.
import { describe, expect, it, vi } from "vitest";
import { openForge } from "../../../src/forge/open.ts";
import { keepsTheContract } from "../../forge/contract.ts";
import { eventually } from "../../support/cli.ts";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { fakeGitLab } from "../../support/forges/gitlab/index.ts";

describe("GitHub Enterprise", () => keepsTheContract(fakeGitHub));
describe("GitLab, served from a folder", () =>
  keepsTheContract((options) => fakeGitLab({ ...options, prefix: "/lab" })));

async function proposed(world) {
  for (const [name, value] of Object.entries(world.env)) vi.stubEnv(name, value);
  const cwd = await world.clone();
  const forge = await openForge({ cwd });
  const head = await world.bot.push("smithers/two", { "a.txt": "two\n" });
  const pull = await forge.openPull({ title: "Two", body: "", branch: "smithers/two", target: "main" });
  return { cwd, forge, head, pull };
}

const until = (look, isIt) =>
  eventually(async () => {
    const found = await look();
    return isIt(found) && found;
  });

describe.each([
  ["GitHub", fakeGitHub, ["read:user"], "repo"],
  ["GitLab", fakeGitLab, ["read_api"], "api"],
])("on %s", (_, open, scopes, needed) => {
  it("a token that lacks a scope is refused by its name", async () => {
    await expect(proposed(await open({ scopes }))).rejects.toThrow(`lacks the scope ${needed}`);
  });

  it("a change joins a required queue once, which is not a merge", async () => {
    const world = await open();
    await world.protect({ checks: [], queue: true });
    const { forge, head, pull } = await proposed(world);
    const merge = () =>
      until(
        () => forge.merge(pull, head),
        ({ kind }) => kind !== "not-yet",
      );
    expect(await merge()).toEqual({ kind: "queued" });
    world.requests.length = 0;
    expect(await merge()).toEqual({ kind: "queued" });
    expect(world.requests.filter(({ write }) => write)).toEqual([]);
    await world.runQueue();
    expect(await merge()).toEqual({ kind: "merged" });
  });

  it("a fork's pull request from a branch of the same name is not ours, and a resolved thread says so", async () => {
    const world = await open();
    await world.owner.push("smithers/two", { "a.txt": "theirs\n" });
    const theirs = await world.outsider.openPull({ branch: "smithers/two", title: "Theirs", fork: true });
    const { forge, pull } = await proposed(world);
    expect(pull.number).not.toBe(theirs);
    await world.owner.review(pull.number, { comments: [{ path: "a.txt", line: 1, body: "Why?" }] });
    await world.owner.resolveThreads(pull.number);
    expect(await forge.feedback(await forge.pull(pull.number))).toMatchObject([{ body: "Why?", resolved: true }]);
  });

  it("a cancelled job, or a failure of another CI, is not green", async () => {
    const world = await open({ jobs: ["test"] });
    const { forge, head, pull } = await proposed(world);
    await world.ci(head, { state: "cancelled" });
    expect(
      (
        await until(
          () => forge.ci(pull),
          ({ state }) => state !== "none",
        )
      ).state,
    ).toBe("stuck");
    await world.ci(head, { name: "outside", state: "failure" });
    expect((await forge.ci(pull)).state).toBe("red");
  });
});

it("GitLab's pipeline for merged results counts for the head that it merges", async () => {
  const world = await fakeGitLab({ jobs: ["test"], mergedResults: true });
  const { forge, head, pull } = await proposed(world);
  await world.ci(head, { state: "success" });
  expect(
    (
      await until(
        () => forge.ci(pull),
        ({ state }) => state !== "none",
      )
    ).state,
  ).toBe("green");
});

it.each(["classic", "fine-grained", "app"])(
  "with GitHub's %s token, a new process reads all that has not changed for at most two requests",
  async (token) => {
    const world = await fakeGitHub({ jobs: ["test"], token, private: true });
    for (let count = 0; count < 200; count++) await world.owner.open({ title: "Count", labels: ["smithers"] });
    const { cwd, head, pull } = await proposed(world);
    await world.ci(head, { state: "failure", log: "not ok" });
    await world.owner.review(pull.number, { comments: [{ path: "a.txt", line: 1, body: "Why?" }] });
    async function pass() {
      world.requests.length = 0;
      const forge = await openForge({ cwd });
      const issues = await forge.issues("smithers");
      const [issue] = issues;
      await Promise.all([forge.labelling(issue, "smithers"), forge.lastEdit(issue), forge.blockers(issue)]);
      await Promise.all([forge.canWrite(issue.author), forge.comments(issue.number), forge.branchCi("main")]);
      const found = await forge.findPull("smithers/two");
      const [{ state }, feedback] = await Promise.all([forge.ci(found), forge.feedback(found)]);
      expect([issues.length, state, feedback.length]).toEqual([200, "red", 1]);
      return world.requests.filter(({ counted }) => counted).map(({ path }) => path);
    }
    await pass();
    // The first look at a pull request has GitHub work out whether it can be merged.
    await pass();
    expect(await pass()).toEqual(token === "app" ? ["/api/v3/user", "/api/graphql"] : []);
  },
);
