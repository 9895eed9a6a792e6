// Whose words start work and reach a model, and what a watcher believes of its own comment.
import { expect, it } from "vitest";
import { markIn, markText } from "../../src/forge/text/mark.ts";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { doesIt, FILES, issue, proposed, states, watching } from "../support/watch.ts";

const ONE_AT_A_TIME = ["--daily-attempts=1"];

it("an outsider's text is frozen when it is labelled, and none of its commands is run", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, prompts, emptyStore } = await watching(forge, () => "echo '// done' > a.js");
  const flags = ["--check", "grep -q done a.js"];
  await forge.owner.open(issue("a"));
  const number = await forge.outsider.open({ title: "Write b", body: "As labelled.\n\nCheck: `false`" });
  await forge.owner.label(number, "smithers");
  await forge.outsider.comment(number, "An outsider's comment");
  expect(states(await once([...flags, ...ONE_AT_A_TIME], { code: 3 }))).toEqual(["ready", "paused"]);

  await forge.outsider.edit(number, { body: "Edited later." });
  const [, lost] = await once(flags, { env: emptyStore(), code: 3 });
  expect(lost).toMatchObject({ state: "blocked", detail: expect.stringContaining("changed since it was labelled") });
  expect(states(await once(flags))).toEqual(["ready", "ready"]);
  expect(prompts).toHaveLength(2);
  expect(prompts[1]).toContain("As labelled.");
  expect(prompts[1]).not.toMatch(/Edited later|An outsider's comment|`false` passes/);
});

it("an edit between the label and the first pass needs a fresh label", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, prompts } = await watching(forge);
  const number = await forge.outsider.open({ title: "Write a", body: "As labelled." });
  await forge.owner.label(number, "smithers");
  await forge.outsider.edit(number, { body: "Edited later." });
  expect(states(await once([], { code: 3 }))).toEqual(["blocked"]);
  expect(prompts).toEqual([]);
});

it("a proof counts for a merge only under our seal, so a new token or an edited comment has it made again", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, prompts } = await watching(forge, doesIt);
  const { commit, branch } = await proposed(forge, "a");
  const broken = await forge.owner.push(branch, { "a.js": "// broken\n" });
  await forge.playCi();
  // As a writer could, in the comment itself.
  const stop = forge.intercept(async (request, forward) => {
    const answer = await forward();
    if (!/issues\/\d+\/comments$/.test(request.path) || request.write || !answer.json) return answer;
    const json = answer.json.map((comment) => ({ ...comment, body: withProven(comment.body, commit, broken) }));
    return { ...answer, json, headers: { ...answer.headers, etag: '"edited"' } };
  });
  forge.onWrite({ before: stop });
  forge.intercept(({ headers }, forward) => delete headers["if-none-match"] && forward());

  await once(["--merge"]);
  const [pull] = await forge.pulls();
  expect(pull.state).toBe("open");
  expect(prompts).toHaveLength(1);
  expect(await forge.git("rev-parse", `${pull.head}^`)).toBe(broken);
});

function withProven(body, from, to) {
  const { key, data } = markIn(body);
  return markText({ key, data: JSON.parse(JSON.stringify(data).replaceAll(from, to)) });
}

it("a question names no folder of this machine, and an outsider cannot reopen work that was stopped", async () => {
  const forge = await fakeGitHub({ files: FILES });
  const { once, cwd } = await watching(forge, () => `echo "Is $PWD/a.js or ${cwd}/a.js meant?" > .smithers-question`);
  const flags = ["--check", "test -f a.js"];
  const number = await forge.outsider.open({ title: "Write a", body: "As labelled." });
  await forge.owner.label(number, "smithers");
  await once(flags, { code: 3 });
  expect((await forge.issue(number)).comments.at(-1).body).toMatch(/Is \S+ or \.\/a\.js meant/);
  expect((await forge.issue(number)).comments.at(-1).body).not.toContain("Is /");

  await forge.owner.close(number);
  await once(flags);
  await forge.outsider.reopen(number);
  expect(states(await once(flags))).toEqual(["stopped"]);
  await forge.owner.unlabel(number, "smithers");
  await forge.owner.label(number, "smithers");
  await once(flags, { code: 3 });
});
