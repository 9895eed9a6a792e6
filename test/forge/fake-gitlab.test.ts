// A test on the fake is worth only as much as the fake's traps, so each is sprung here.
import { expect, test } from "vitest";
import { apiOf } from "../support/forges/api.ts";
import { fakeGitLab } from "../support/forges/gitlab/index.ts";
import { behavesLikeAForge } from "../support/forges/world-suite.ts";

const WORK = { source_branch: "work", target_branch: "main", title: "Count" };

async function withMergeRequest(options, text) {
  const forge = await fakeGitLab({ jobs: ["test", "inner"], ...options });
  const api = apiOf(forge, `/api/v4/projects/${encodeURIComponent(forge.path)}`);
  await forge.outsider.open({ title: "Count", labels: ["smithers"] });
  const head = await forge.bot.push("work", { "a.txt": "one\n" });
  await api("POST /merge_requests", { ...WORK, ...text });
  return { forge, api, head, read: async () => (await api("/merge_requests/1")).json };
}

behavesLikeAForge(fakeGitLab);

test("lists come in pages of 20, and a rate limit is a 429", async () => {
  const { forge, api } = await withMergeRequest();
  for (let n = 0; n < 20; n++) await forge.owner.open({ title: `Issue ${n}` });
  const { json, headers } = await api("/issues?state=opened");
  expect(json).toHaveLength(20);
  expect(headers.link).toContain('page=2>; rel="next"');
  forge.throttle({ seconds: 600 });
  expect(await api("/issues")).toMatchObject({ status: 429, headers: { "retry-after": "600" } });
});

test("rights come from the group, and an edit leaves a note in its author's name", async () => {
  const { forge, api } = await withMergeRequest();
  await forge.owner.edit(1, { body: "More" });
  await forge.owner.block(1, await forge.owner.open({ title: "First" }));
  expect((await api("")).json.permissions).toEqual({ project_access: null, group_access: { access_level: 30 } });
  expect((await api(`/members/all/${forge.outsider.id}`)).json.access_level).toBe(20);
  expect((await api(`/api/v4/users/${forge.robot.id}`)).json.bot).toBe(true);
  expect((await api("/api/v4/user")).json.username).toBe("smithers");
  expect((await api("/api/v4/personal_access_tokens/self")).json.scopes).toEqual(["api"]);
  expect((await api("/issues/1/resource_label_events")).json).toMatchObject([{ user: { username: "outsider" } }]);
  expect((await api("/issues/1/notes")).json).toMatchObject([{ system: true, author: { username: "owner" } }]);
  expect((await api("/issues/2/links")).json).toMatchObject([{ iid: 1, link_type: "blocks" }]);
});

test("a quick action runs in any case and after a fence that the text closes, but not after a space", async () => {
  const { forge, api } = await withMergeRequest();
  const { json } = await api("POST /merge_requests/1/notes", { body: " /close\n```\n/close\n```\n/ME\rRGE" });
  expect(json.body).toBe(" /close\n```\n/close\n```");
  expect(forge.effects).toEqual([{ by: "smithers", command: "merge" }]);
  expect(await forge.read("main", "a.txt")).toBe("one");
});

test("a closing keyword works in code, and on a list", async () => {
  const { forge, api } = await withMergeRequest({}, { description: "`Implements #1, #2 and #3`" });
  for (const title of ["Second", "Third", "Fourth"]) await forge.owner.open({ title });
  await forge.owner.merge(1);
  expect((await api("/issues?state=opened")).json).toMatchObject([{ title: "Fourth" }]);
});

test("after a push, the pipeline is the previous head's, and the pin is checked last", async () => {
  const { forge, api, head, read } = await withMergeRequest();
  await forge.protect();
  expect((await api("POST /merge_requests", WORK)).status).toBe(409);
  await forge.ci(head, { state: "success" });
  const sha = await forge.owner.push("work", { "b.txt": "two\n" });
  expect((await api("PUT /merge_requests/1/merge", { sha: head })).status).toBe(405);
  expect(await read()).toMatchObject({ sha, detailed_merge_status: "checking", head_pipeline: { sha: head } });
  expect((await api("PUT /merge_requests/1/merge", { sha: head })).status).toBe(409);
  await forge.protect({ maintainersOnly: true });
  expect((await api("PUT /merge_requests/1/merge", { sha })).status).toBe(401);
});

test("a merged-results pipeline is not on the head, and a child's jobs are behind a bridge", async () => {
  const { forge, api, head, read } = await withMergeRequest({ mergedResults: true });
  await forge.ci(head, { state: "failure", allowFailure: true });
  await forge.ci(head, { name: "inner", state: "failure", log: "a typo", child: true });
  const { id, sha, status } = (await read()).head_pipeline;
  expect(status).toBe("failed");
  expect((await api(`/pipelines?sha=${head}`)).json).toEqual([]);
  const main = (await api("/repository/branches/main")).json.commit.id;
  expect((await api(`/repository/commits/${sha}`)).json.parent_ids).toEqual([main, head]);
  expect((await api(`/pipelines/${id}/jobs`)).json).toMatchObject([{ name: "test", allow_failure: true }]);
  const [bridge] = (await api(`/pipelines/${id}/bridges`)).json;
  const [inner] = (await api(`/pipelines/${bridge.downstream_pipeline.id}/jobs`)).json;
  expect((await api(`/jobs/${inner.id}/trace`)).text).toContain("a typo");
});

test("a reply joins its discussion", async () => {
  const { forge, api } = await withMergeRequest();
  await forge.owner.review(1, { verdict: "request-changes", comments: [{ path: "a.txt", line: 1, body: "Two" }] });
  const [{ id }] = (await api("/merge_requests/1/discussions")).json;
  await api(`POST /merge_requests/1/discussions/${id}/notes`, { body: "Done" });
  expect((await api("/merge_requests/1/discussions")).json[0].notes).toMatchObject([
    { resolved: false },
    { body: "Done" },
  ]);
  expect((await api("/merge_requests/1/notes")).json).toHaveLength(3);
  expect((await api("/merge_requests/1/reviewers")).json).toMatchObject([{ state: "requested_changes" }]);
});

test("a merge train merges later", async () => {
  const { forge, api, head, read } = await withMergeRequest();
  await forge.protect({ queue: true, checks: [] });
  await read();
  expect((await api("POST /merge_trains/merge_requests/1", { sha: head })).status).toBe(201);
  expect((await api("/merge_trains/merge_requests/1")).json.status).toBe("fresh");
  await forge.runQueue();
  expect((await api("/merge_requests?source_branch=work")).json).toMatchObject([{ state: "merged" }]);
});
