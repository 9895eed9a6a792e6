// A test on the fake is worth only as much as the fake's traps, so each is sprung here.
import { expect, test } from "vitest";
import { apiOf } from "../support/forges/api.ts";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { behavesLikeAForge } from "../support/forges/world-suite.ts";

async function withPull(options, text) {
  const forge = await fakeGitHub({ jobs: ["test"], ...options });
  const api = apiOf(forge, `/api/v3/repos/${forge.path}`);
  const issue = await forge.outsider.open({ title: "Count", labels: ["smithers"] });
  const head = await forge.bot.push("work", { "a.txt": "one\n" });
  const { json } = await api("POST /pulls", { head: "work", base: "main", title: "Count", ...text });
  return { forge, api, issue, head, pull: json.number };
}

behavesLikeAForge(fakeGitHub);

test("lists come in pages, with pull requests among the issues, and a 304 is free", async () => {
  const { forge, api } = await withPull();
  for (let n = 0; n < 100; n++) await forge.owner.open({ title: `Issue ${n}` });
  expect((await api("/issues")).json).toHaveLength(30);
  const { json, headers } = await api("/issues?per_page=500&direction=asc");
  expect(json).toHaveLength(100);
  expect(json[1]).toHaveProperty("pull_request");
  expect(headers.link).toContain('page=2>; rel="next"');
  await api("/issues?per_page=500&direction=asc", undefined, { "if-none-match": headers.etag });
  expect(forge.requests.slice(-2)).toMatchObject([{ counted: true }, { status: 304, counted: false }]);
});

test("each rate limit says in its own way how long to wait", async () => {
  const { forge, api } = await withPull();
  forge.throttle({ seconds: 600 });
  expect(await api("")).toMatchObject({ status: 403, headers: { "x-ratelimit-remaining": "0" } });
  forge.throttle({ seconds: 600, secondary: true, status: 429 });
  expect(await api("")).toMatchObject({ status: 429, headers: { "retry-after": "600" } });
});

test("only the permission tells who can write, and only GraphQL who edited", async () => {
  const { forge, api, issue } = await withPull();
  await forge.outsider.edit(issue, { body: "More" });
  await forge.owner.block(issue, await forge.owner.open({ title: "First" }));
  expect((await api("/api/v3/user")).headers["x-oauth-scopes"]).toBe("repo");
  expect((await api("")).json.permissions.push).toBe(true);
  expect((await api("/issues/1")).json.author_association).toBe("MEMBER");
  expect((await api("/collaborators/outsider/permission")).json.permission).toBe("read");
  expect((await api("/issues/1/events")).json).toMatchObject([{ event: "labeled", actor: { login: "outsider" } }]);
  expect((await api("/issues/1/dependencies/blocked_by")).json).toMatchObject([{ title: "First" }]);
  const query = `{ repository(owner: "owner", name: "project") { issue(number: 1) { editor { login } } } }`;
  expect((await api("POST /api/graphql", { query })).json.data.repository.issue.editor.login).toBe("outsider");
});

test("mentions and closing keywords take effect outside code, and a long text is refused", async () => {
  const { forge, api, pull } = await withPull({}, { body: "`fixes #3` fixes #&#8203;4, and FIXES: #1" });
  for (const title of ["Third", "Fourth"]) await forge.owner.open({ title });
  const { json } = await api("POST /issues/1/comments", { body: "`@code` @&#8203;inert\n```\n@fenced\n```\n@first" });
  await api(`PATCH /issues/comments/${json.id}`, { body: "@first @second" });
  expect(forge.effects.map(({ mention }) => mention)).toEqual(["first", "second"]);
  expect((await api("POST /issues/1/comments", { body: "x".repeat(65_537) })).status).toBe(422);
  expect((await api("/issues/1/comments")).json).toHaveLength(1);
  await api(`PUT /pulls/${pull}/merge`, {});
  expect((await api("/issues?state=open")).json.map(({ number }) => number)).toEqual([4, 3]);
});

test("a merge is pinned to the head, and mergeability is unknown at first", async () => {
  const { forge, api, head, pull } = await withPull();
  expect((await api("POST /pulls", { head: "work", base: "main", title: "Again" })).status).toBe(422);
  await forge.outsider.openPull({ branch: "work", title: "Mine", fork: true });
  expect((await api("/pulls?head=owner:work")).json).toHaveLength(1);
  await forge.owner.push("work", { "b.txt": "two\n" });
  expect((await api(`PUT /pulls/${pull}/merge`, { sha: head })).status).toBe(409);
  await forge.owner.push("main", { "a.txt": "other\n" });
  expect((await api(`/pulls/${pull}`)).json.mergeable).toBe(null);
  expect((await api(`/pulls/${pull}`)).json.mergeable).toBe(false);
  expect((await api(`PUT /pulls/${pull}/merge`, {})).status).toBe(405);
});

test("a reply joins its thread, and adds an empty review", async () => {
  const { forge, api, pull } = await withPull();
  await forge.owner.review(pull, { verdict: "request-changes", comments: [{ path: "a.txt", line: 1, body: "Two" }] });
  const [{ id }] = (await api(`/pulls/${pull}/comments`)).json;
  expect((await api(`POST /pulls/${pull}/comments/${id}/replies`, { body: "Done" })).json.in_reply_to_id).toBe(id);
  expect((await api(`/pulls/${pull}/reviews`)).json.map(({ state }) => state)).toEqual([
    "CHANGES_REQUESTED",
    "COMMENTED",
  ]);
});

test("a job of Actions is no status, and its log is at another origin", async () => {
  const { forge, api, head } = await withPull();
  await forge.ci(head, { state: "failure", log: "a typo" });
  expect((await api(`/commits/${head}/status`)).json).toMatchObject({ state: "pending", statuses: [] });
  await forge.ci(head, { name: "other", state: "success" });
  expect((await api(`/commits/${head}/status`)).json.state).toBe("success");
  const [{ id, conclusion }] = (await api(`/commits/${head}/check-runs`)).json.check_runs;
  expect(conclusion).toBe("failure");
  const { location } = (await api(`/actions/jobs/${id}/logs`)).headers;
  expect(new URL(location).origin).not.toBe(forge.url);
  expect(await (await fetch(location)).text()).toContain("Z a typo");
});

test("a fine-grained token sees jobs only through Actions, and cannot push a workflow", async () => {
  const { forge, api, head } = await withPull({ token: "fine-grained" });
  await forge.ci(head, { state: "success" });
  expect((await api(`/commits/${head}/check-runs`)).status).toBe(403);
  const [run] = (await api(`/actions/runs?head_sha=${head}`)).json.workflow_runs;
  expect((await api(`/actions/runs/${run.id}/jobs`)).json.jobs).toMatchObject([{ conclusion: "success" }]);
  await expect(forge.bot.push("work", { ".github/workflows/ci.yml": "on: push\n" })).rejects.toThrow(
    "`workflow` scope",
  );
});

test("rulesets do not show on the branch, and a merge queue takes no direct merge", async () => {
  const { forge, api, head, pull } = await withPull();
  await forge.protect({ rulesets: true, queue: true });
  await forge.ci(head, { state: "success" });
  expect((await api("/branches/main")).json.protection.required_status_checks.contexts).toEqual([]);
  expect((await api("/rules/branches/main")).json).toHaveLength(2);
  expect((await api(`PUT /pulls/${pull}/merge`, { sha: head })).status).toBe(405);
  const query = "mutation ($id: ID!) { enqueuePullRequest(input: { pullRequestId: $id }) { mergeQueueEntry { id } } }";
  await api("POST /api/graphql", { query, variables: { id: (await api(`/pulls/${pull}`)).json.node_id } });
  await forge.runQueue();
  expect(await forge.read("main", "a.txt")).toBe("one");
});
