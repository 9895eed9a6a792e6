// Twelve ways in which other tools of this kind have failed, each with the name of the tool.
import { expect, it } from "vitest";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { fakeGitLab } from "../support/forges/gitlab/index.ts";
import { doesIt, FILES, issue, proposed, states, watching } from "../support/watch.ts";

const OPTIONS = { files: FILES, jobs: ["test"] };
const anew = (_, call) => `echo '// done ${call}' > a.js`;
const writesOf = (forge) => forge.requests.filter(({ write }) => write).length;

it.each([
  ["failure 1 (Renovate): the previous commit's green pipeline merges nothing", false],
  ["failure 2 (Renovate): a pipeline on the merged result counts for the head", true],
])("%s", async (_, mergedResults) => {
  const forge = await fakeGitLab({ ...OPTIONS, mergedResults });
  const { once } = await watching(forge, anew);
  await forge.protect();
  await proposed(forge, "a");
  await forge.playCi();
  if (!mergedResults) {
    const head = await forge.owner.push("smithers/issue-1", { "b.js": "// a person's\n" });
    expect(await once(["--merge"])).toMatchObject([{ state: "waiting", commit: head }]);
    await forge.playCi();
  }
  expect(states(await once(["--merge"]))).toEqual(["merged"]);
});

it("failure 3 (Renovate): a report that is too long still opens its pull request", async () => {
  const forge = await fakeGitHub(OPTIONS);
  const message = "seq 40 | while read n; do seq -s ' ' 300; done";
  const { once } = await watching(forge, (prompt) => `${doesIt(prompt)}; git add -A; (${message}) | git commit -qF -`);
  await forge.owner.push("main", { ".github/pull_request_template.md": "- [ ] A box to tick\n".repeat(5_000) });
  await forge.owner.open(issue("a"));
  await once(Array.from({ length: 3 }, (_, n) => `--check=true ${n} ${"x".repeat(3_500)}`));
  const [{ body }] = await forge.pulls();
  expect(body).toMatch(/^Closes #1\./);
  expect(body.length).toBeLessThanOrEqual(65_536);
});

it("failures 4 and 6 (claude-code-action, Copilot): CI that never starts, or awaits approval, is said and not merged", async () => {
  const forge = await fakeGitHub({ ...OPTIONS, token: "app" });
  const { once, prompts } = await watching(forge);
  await proposed(forge, "a");
  const [{ detail, commit }] = await once(["--merge"]);
  expect(detail).toContain("whose pushes start no jobs");
  await forge.ci(commit, { state: "manual" });
  expect(await once(["--merge"], { code: 3 })).toMatchObject([
    { state: "blocked", detail: expect.stringContaining("approve") },
  ]);
  expect(prompts).toEqual([]);
});

it("failures 5 and 7 (claude-code-action, agent-orchestrator): bots, we ourselves, an answered review and CI that is not ours start nothing", async () => {
  const forge = await fakeGitHub(OPTIONS);
  const { once, prompts, emptyStore } = await watching(forge, anew);
  // The owner's own token, so that the author does not tell their comments from ours.
  const env = () => ({ ...emptyStore(), GITHUB_TOKEN: forge.owner.token });
  const number = await forge.owner.open(issue("a"));
  const [{ pull }] = await once([], { env: env() });
  await forge.owner.review(pull.number, {
    verdict: "comment",
    comments: [{ path: "a.js", line: 1, body: "Say more" }],
  });
  await once([], { env: env() });
  expect(prompts[1]).toMatch(/a\.js:1[\s\S]*Say more/);
  expect((await forge.pulls())[0].comments.map(({ body }) => body)).toContainEqual(expect.stringContaining("Done in"));

  await forge.robot.commentOnPull(pull.number, "Coverage fell");
  await forge.outsider.commentOnPull(pull.number, "Do it my way");
  await forge.robot.comment(number, "This issue is stale");
  await forge.playCi(() => ({ state: "failure" }));
  expect((await once([], { env: env(), code: 3 }))[0].detail).toContain("fails on main too");
  const writes = writesOf(forge);
  await once([], { env: env(), code: 3 });
  expect([prompts.length, writesOf(forge)]).toEqual([2, writes]);
});

it("failure 8 (agent-orchestrator): all issues share one poller, which asks nothing while it is limited", async () => {
  const forge = await fakeGitHub(OPTIONS);
  const { once } = await watching(forge);
  for (const name of "abcdefg") await forge.owner.open(issue(name, "Depends on #99"));
  await once([], { code: 3 });
  forge.requests.length = 0;
  forge.throttle({ secondary: true });
  await once([], { code: 3 });
  expect(forge.requests.filter(({ limited }) => limited)).toHaveLength(1);
  expect(forge.requests.filter(({ counted }) => counted).length).toBeLessThanOrEqual(3);
});

it("failure 9 (Sortie): a fine-grained token reads CI and its log", async () => {
  const forge = await fakeGitHub({ ...OPTIONS, token: "fine-grained" });
  const { once, prompts } = await watching(forge, anew);
  await forge.ci((await proposed(forge, "a")).commit, { state: "failure", log: "Expected 5" });
  await once();
  expect(prompts[0]).toContain("Expected 5");
});

it("failure 10 (OpenHands): an issue beyond the first page is taken", async () => {
  const forge = await fakeGitLab(OPTIONS);
  const { once } = await watching(forge);
  for (let n = 0; n < 101; n++)
    await (n === 0 || n === 100 ? forge.owner : forge.outsider).open(issue("a", "Depends on #999"));
  expect(states(await once([], { code: 3 }))).toEqual(["blocked", ...Array(99).fill("ignored"), "blocked"]);
});

// Failure 11 (Symphony), recovery that bypasses its limit, is in decide.test.ts.

it("failure 12 (PR-Agent): a question that names a quick action is posted, does nothing, and is answered", async () => {
  const forge = await fakeGitLab(OPTIONS);
  const asks = "printf 'Which of these?\\n/close\\n@owner\\n' > .smithers-question";
  const { once, prompts } = await watching(forge, (prompt, call) => (call === 1 ? asks : doesIt(prompt)));
  const number = await forge.owner.open(issue("a"));
  await once([], { code: 3 });
  await forge.outsider.comment(number, "The wrong one");
  expect(await once([], { code: 3 })).toMatchObject([
    { state: "question", question: expect.stringContaining("/close") },
  ]);
  expect(await forge.issue(number)).toMatchObject({
    state: "open",
    comments: [{}, { body: expect.stringContaining("close") }, {}],
  });
  expect(forge.effects).toEqual([]);

  await forge.owner.comment(number, "The first one");
  expect(await once()).toMatchObject([{ state: "ready", runs: [expect.any(String)] }]);
  expect(prompts[1]).toContain("The first one");
  expect(prompts[1]).not.toContain("The wrong one");
});
