// A fake of a self-hosted GitLab. See ../world.ts and ../fake/forge.ts for what a test can do with it.
import { random } from "../../secrets.ts";
import { fakeForge } from "../fake/forge.ts";
import { execute } from "../fake/graphql.ts";
import { dispatch, withEtag } from "../fake/http.ts";
import { issuesClosedBy } from "../fake/text.ts";
import { ciRoutes } from "./ci.ts";
import { found, graphqlRoot, issueRoutes } from "./issues.ts";
import { mergeRequestRoutes } from "./merge-requests.ts";
import { headPipeline, onMergedResult, statusOf } from "./pipelines.ts";
import { runQuickActions } from "./quick-actions.ts";
import { PATH, PROJECT_ID, viewsAt } from "./views.ts";

const CLOSING = {
  keywords: "(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)(?::? +issues?)?",
  separator: "(?: *,? +and +| *,? *)",
};
/** The outsider is a reporter: a member, who cannot write. */
const ACCESS_LEVELS = { owner: 50, bot: 30, robot: 30, outsider: 20 };

const personWith = (people, id) => found(people.find((person) => person.id === Number(id)));

function accountRoutes(view, user, people) {
  const account = (person) => ({ json: { ...view.user(person), bot: person.isBot } });
  return {
    "GET /version": () => ({ json: { version: "19.2.0-ee", revision: "0000000" } }),
    "GET /user": () => account(user),
    "GET /users/:id": ({ id }) => account(personWith(people, id)),
    "GET /personal_access_tokens/self": () => ({
      json: { id: 1, user_id: user.id, active: true, scopes: user.scopes },
    }),
  };
}

function projectRoutes(project, view, user, people) {
  return {
    /** Everyone's rights come from the group, so none shows on the project itself. */
    "GET "() {
      const json = {
        ...{ id: PROJECT_ID, name: "project", path_with_namespace: PATH, default_branch: "main", web_url: view.web },
        ...{ archived: false, issues_enabled: true, merge_requests_enabled: true, merge_method: "merge" },
        permissions: { project_access: null, group_access: { access_level: ACCESS_LEVELS[user.role] } },
        merge_trains_enabled: Boolean(project.protection?.queue),
        only_allow_merge_if_pipeline_succeeds: project.protection?.checks.length > 0,
      };
      return { json };
    },
    "GET /members/all/:id"({ id }) {
      const person = personWith(people, id);
      return { json: { ...view.user(person), access_level: ACCESS_LEVELS[person.role] } };
    },
  };
}

function apiUnder(prefix, project, people) {
  function route(path, request, user) {
    if (!user) return { status: 401, json: { message: "401 Unauthorized" } };
    if (!user.scopes.includes("api") && (request.write || !user.scopes.includes("read_api"))) {
      return { status: 403, json: { error: "insufficient_scope", scope: "api" } };
    }
    if (path === "/api/graphql") return { json: execute(graphqlRoot(project), request.json) };
    const view = viewsAt(request.url.origin + prefix, project);
    const [, id, rest] = /^\/api\/v4\/projects\/([^/]+)(.*)/.exec(path) ?? [];
    if (!id) return dispatch(accountRoutes(view, user, people), path.slice("/api/v4".length), request);
    if (![String(PROJECT_ID), PATH].includes(decodeURIComponent(id))) {
      return { status: 404, json: { message: "404 Project Not Found" } };
    }
    const groups = [projectRoutes, issueRoutes, mergeRequestRoutes, ciRoutes];
    return dispatch(Object.assign(...groups.map((routesOf) => routesOf(project, view, user, people))), rest, request);
  }

  return async (request, user) => {
    request.counted = true;
    return withEtag(request, await route(request.path.slice(prefix.length), request, user));
  };
}

/** `prefix` puts it under a path, such as "/gitlab". `scopes` are those of the bot's token. */
export function fakeGitLab({ prefix = "", scopes = ["api"], mergedResults = false, ...options } = {}) {
  const dialect = {
    kind: "gitlab",
    path: `${prefix}/${PATH}`.slice(1),
    issuePath: "-/issues",
    sharesNumbers: false,
    isApi: (path) => path.startsWith(`${prefix}/api/v4/`) || path === `${prefix}/api/graphql`,
    api: (project, people) => apiUnder(prefix, project, people),
    limited: ({ until }) => ({
      status: 429,
      headers: { "retry-after": Math.ceil((until - Date.now()) / 1000), "content-type": "text/plain" },
      body: "Retry later\n",
    }),
    account: (role) => ({
      token: ["gl", "pat-", random(role, 20)].join(""),
      scopes: role === "bot" ? scopes : ["api"],
    }),
    mayPush: (user) => user.canWrite && ["api", "write_repository"].some((scope) => user.scopes.includes(scope)),
    pushRules: () => ({
      PROTECTED_MESSAGE: "GitLab: You are not allowed to push code to protected branches on this project.",
    }),
    runCommands: runQuickActions,
    isDraft: ({ title, draft }) => draft || /^(draft:|\[draft\]|\(draft\))/i.test(title),
    // The pattern is matched before Markdown is read, so code does not hide from it.
    closedByPull: ({ title, body }) => issuesClosedBy(`${title}\n${body}`, CLOSING),
    closedByCommits: (messages) => issuesClosedBy(messages, CLOSING),
    placePipeline: mergedResults ? onMergedResult : undefined,
    // GitLab requires no job by name. Like the real one just after a push, this is content with the previous head's pipeline.
    passesChecks: (project, pull) =>
      project.protection.checks.length === 0 || statusOf(headPipeline(project, pull)?.jobs ?? []) === "success",
  };
  return fakeForge(dialect, options);
}
