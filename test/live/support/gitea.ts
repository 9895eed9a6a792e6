// A real Gitea behind the interface of test/support/forges/world.ts.
import { existsSync } from "node:fs";
import { request as send } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll } from "vitest";
import { eventually } from "../../support/cli.ts";
import { LOGINS, world } from "../../support/forges/world.ts";
import { needs } from "../../support/needs.ts";
import { contextOf, registerRunner, workflowWith } from "./gitea-runner.ts";
import { BINARY, call, PUBLIC_URL, startGitea } from "./gitea-server.ts";

const REVIEW_EVENTS = { approve: "APPROVED", "request-changes": "REQUEST_CHANGES", comment: "COMMENT" };

export const needsGitea = () =>
  needs("tools", () => !existsSync(BINARY) && "Gitea is not installed. `npm run test:live` installs it.");

/**
 * Starts a server for a file's or a group's tests, and gives a function that makes a repository on it.
 * `files` are its first commit. `jobs` names the jobs of a Gitea Actions workflow, which are pending from each push until
 * `ci` ends them. Any other name is a plain commit status, which has no log.
 */
export function useGitea() {
  let server = null;
  let made = 0;
  needsGitea();
  beforeAll(async () => {
    if (existsSync(BINARY)) server = await startGitea();
  });
  afterAll(() => server?.stop());
  return (options) => repositoryOn(server, `project-${++made}`, options);
}

async function forward(origin, { method, url, headers, bytes }) {
  const { "accept-encoding": _, "transfer-encoding": __, ...kept } = headers;
  const response = await new Promise((resolve, reject) => {
    send(origin + url.pathname + url.search, { method, headers: kept, agent: false }, resolve)
      .on("error", reject)
      .end(bytes);
  });
  const body = await buffer(response);
  const relocate = (text) => text.replaceAll(PUBLIC_URL, url.origin);
  const passed = Object.entries(response.headers).filter(
    ([name]) => !/^(content-length|transfer-|connection)/.test(name),
  );
  return {
    status: response.statusCode,
    headers: Object.fromEntries(passed.map(([name, value]) => [name, relocate(String(value))])),
    body: response.headers["content-type"]?.includes("json") ? relocate(body.toString()) : body,
  };
}

async function everyPage(api, path) {
  const items = [];
  for (let page = 1; items.length === (page - 1) * 50; page++)
    items.push(...(await api("GET", `${path}&limit=50&page=${page}`)));
  return items;
}

function actionsOf(api, labelId, name) {
  const setState = (kind, state) => (number) => api("PATCH", `/${kind}/${number}`, { state });
  const comment = (number, body) => api("POST", `/issues/${number}/comments`, { body });
  return {
    async open({ title, body = "", labels = [] }) {
      const ids = [];
      for (const label of labels) ids.push(await labelId(label));
      return (await api("POST", "/issues", { title, body, labels: ids })).number;
    },
    edit: (number, changes) => api("PATCH", `/issues/${number}`, changes),
    label: async (number, label) => api("POST", `/issues/${number}/labels`, { labels: [await labelId(label)] }),
    unlabel: async (number, label) => api("DELETE", `/issues/${number}/labels/${await labelId(label)}`),
    close: setState("issues", "closed"),
    reopen: setState("issues", "open"),
    block: (number, index) => api("POST", `/issues/${number}/dependencies`, { owner: LOGINS.owner, repo: name, index }),
    comment,
    commentOnPull: comment,
    openPull: async ({ branch, title, body = "" }) =>
      (await api("POST", "/pulls", { head: branch, base: "main", title, body })).number,
    closePull: setState("pulls", "closed"),
    review: (number, { verdict = "comment", body = "", comments = [] }) =>
      api("POST", `/pulls/${number}/reviews`, {
        event: REVIEW_EVENTS[verdict],
        body,
        comments: comments.map(({ line, ...rest }) => ({ ...rest, new_position: line })),
      }),
    merge: (number) =>
      eventually(() =>
        api("POST", `/pulls/${number}/merge`, { Do: "merge" }).then(
          () => true,
          (error) => {
            if (!error.message.includes("try again later")) throw error;
          },
        ),
      ),
  };
}

function readersOf(api) {
  const asComment = ({ id, user, body, path }) => ({ id, author: user.login, body, ...(path && { path }) });
  const commentsOn = async (number) => (await api("GET", `/issues/${number}/comments`)).map(asComment);
  async function reviewCommentsOn(number) {
    const comments = [];
    for (const review of await everyPage(api, `/pulls/${number}/reviews?`)) {
      if (review.body) comments.push(review);
      comments.push(...(await api("GET", `/pulls/${number}/reviews/${review.id}/comments`)));
    }
    return comments.map(asComment);
  }
  return {
    async issue(number) {
      const { title, body, state, labels } = await api("GET", `/issues/${number}`);
      return { number, title, body, state, labels: labels.map(({ name }) => name), comments: await commentsOn(number) };
    },
    async pulls() {
      const pulls = (await everyPage(api, "/pulls?state=all")).sort((a, b) => a.number - b.number);
      return Promise.all(
        pulls.map(async ({ number, title, body, state, merged, draft, user, head, base }) => ({
          ...{ number, title, body, draft, state: merged ? "merged" : state, author: user.login },
          ...{ branch: head.label, base: base.ref, head: head.sha },
          comments: [...(await commentsOn(number)), ...(await reviewCommentsOn(number))],
        })),
      );
    },
  };
}

async function repositoryOn(server, name, { files = { "README.md": "# Project\n" }, jobs = [], private: hidden } = {}) {
  const path = `${LOGINS.owner}/${name}`;
  const apiOf =
    ({ token }) =>
    (method, rest, body) =>
      call(`${server.url}/api/v1/repos/${path}${rest}`, `token ${token}`, method, body);
  const api = apiOf(server.people.owner);
  const project = { name, default_branch: "main", private: hidden };
  await call(`${server.url}/api/v1/user/repos`, `token ${server.people.owner.token}`, "POST", project);
  for (const login of [LOGINS.bot, LOGINS.robot]) await api("PUT", `/collaborators/${login}`, { permission: "write" });
  if (hidden) await api("PUT", `/collaborators/${LOGINS.outsider}`, { permission: "read" });

  const labels = {};
  async function labelId(label) {
    labels[label] ??= api("POST", "/labels", { name: label, color: "#cccccc" });
    return (await labels[label]).id;
  }
  const finishJob =
    jobs.length > 0 &&
    (await registerRunner(server.url, (await api("POST", "/actions/runners/registration-token")).token));
  const people = Object.entries(server.people).map(([role, person]) => [
    role,
    { ...person, ...actionsOf(apiOf(person), labelId, name) },
  ]);

  const forge = await world({
    kind: "gitea",
    path,
    answer: (request) => forward(server.url, request),
    direct: server.url,
    dir: join(server.repositories, `${path}.git`),
    people: Object.fromEntries(people),
    ...readersOf(api),
    protect: ({ checks = ["test"], approvals = 0 } = {}) =>
      api("POST", "/branch_protections", {
        rule_name: "main",
        enable_push: true,
        enable_push_whitelist: true,
        push_whitelist_usernames: [LOGINS.owner],
        enable_status_check: checks.length > 0,
        status_check_contexts: checks.map((check) => (jobs.includes(check) ? contextOf(check) : check)),
        required_approvals: approvals,
        block_on_rejected_reviews: true,
      }),
    ci: (commit, { name = "test", state, log = "" }) =>
      jobs.includes(name)
        ? finishJob(commit, { name, state, log })
        : api("POST", `/statuses/${commit}`, { context: name, state, description: log.split("\n")[0].slice(0, 200) }),
  });

  // Gitea digests a push in the background, and until then knows nothing of the branch.
  for (const role of Object.keys(LOGINS)) {
    const { push } = forge[role];
    forge[role].push = async (branch, ...rest) => {
      const commit = await push(branch, ...rest);
      await eventually(async () => (await api("GET", `/branches/${branch}`).catch(() => null))?.commit.id === commit);
      return commit;
    };
  }
  await forge.owner.push("main", { ...files, ...(finishJob && workflowWith(jobs)) }, { message: "Start" });
  await eventually(async () => !(await api("GET", "")).empty);
  return forge;
}
