// A fake of GitHub Enterprise Server. See ../world.ts and ../fake/forge.ts for what a test can do with it.
import { githubToken, random } from "../../secrets.ts";
import { fakeForge } from "../fake/forge.ts";
import { execute } from "../fake/graphql.ts";
import { dispatch, Refusal, refuse, withEtag } from "../fake/http.ts";
import { issuesClosedBy, outsideCode } from "../fake/text.ts";
import { serve } from "../tap.ts";
import { answerLog, ciRoutes } from "./ci.ts";
import { graphqlRoot } from "./graphql.ts";
import { found, issueRoutes } from "./issues.ts";
import { pullRoutes } from "./pulls.ts";
import { each, PATH, time, viewsAt } from "./views.ts";

const HOURLY_LIMIT = 5000;
const CLOSING = { keywords: "close[sd]?|fix(?:e[sd])?|resolve[sd]?" };
const TOKENS = {
  classic: { token: githubToken("bot") },
  "fine-grained": { token: ["github", "pat", random("bot", 22), random("bot", 59)].join("_"), scopes: null },
  app: { token: ["ghs", random("bot", 36)].join("_"), scopes: null, login: "smithers[bot]", isBot: true },
};

const hasScope = ({ scopes }, ...wanted) => !scopes || wanted.some((scope) => scopes.includes(scope));
const mayWrite = (user) => hasScope(user, "repo", "public_repo");

function accountRoutes(view, user, people) {
  const rights = ({ role, canWrite }) => ({ admin: role === "owner", push: canWrite, pull: true });
  const repository = `/repos/${PATH}`;
  return {
    "GET /user"() {
      if (user.tokenKind === "app") refuse(403, "Resource not accessible by integration");
      const json = {
        ...view.user(user),
        ...each("name company blog location email hireable bio", null),
        ...each("public_repos public_gists followers following", 0),
        ...each("created_at updated_at", time()),
      };
      return { json };
    },
    [`GET ${repository}`]() {
      // An app's installation is not a collaborator, and is shown no rights whatever it may do.
      const permissions = user.tokenKind === "app" ? each("admin push pull", false) : rights(user);
      return { json: { ...view.repository(), permissions, subscribers_count: 0, network_count: 0 } };
    },
    [`GET ${repository}/collaborators/:login/permission`]({ login }) {
      const person = found(people.find((person) => person.login === login));
      const permission = person.role === "owner" ? "admin" : person.canWrite ? "write" : "read";
      const shown = { ...view.user(person), role_name: permission };
      return { json: { permission, role_name: permission, user: shown } };
    },
  };
}

/** The answer names its `root`, for the check against the schema. */
function answerGraphql(root, { json }) {
  try {
    return { root, json: execute(root, json) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { root, json: { data: null, errors: [error.answer.json] } };
  }
}

async function api(project, people) {
  const logsAt = await serve((request) => answerLog(project, request));
  const inRepository = `/api/v3/repos/${PATH}/`;
  let used = 0;

  function route(request, user) {
    const { path, url } = request;
    if (path === "/api/v3/meta") return { json: { verifiable_password_authentication: false } };
    if (!user) return { status: 401, json: { message: "Bad credentials" } };
    if (path === "/api/graphql") return answerGraphql(graphqlRoot(project, user), request);
    const isElsewhere = path.startsWith("/api/v3/repos/") && !`${path}/`.startsWith(inRepository);
    if (isElsewhere || (request.write && !mayWrite(user))) return { status: 404, json: { message: "Not Found" } };
    const view = viewsAt(url.origin, project, people[0]);
    if (!path.startsWith(inRepository) || path.includes("/collaborators/")) {
      return dispatch(accountRoutes(view, user, people), path.slice("/api/v3".length), request);
    }
    const routes = [issueRoutes, pullRoutes, ciRoutes].map((routesOf) => routesOf(project, view, user, logsAt));
    return dispatch(Object.assign(...routes), path.slice(inRepository.length - 1), request);
  }

  return async (request, user) => {
    const answer = withEtag(request, await route(request, user));
    request.counted = answer.status !== 304;
    if (request.counted) used++;
    const headers = {
      "x-github-enterprise-version": "3.19.0",
      "x-github-request-id": random(used, 16),
      ...rateHeaders(HOURLY_LIMIT - used, Date.now() + 3_600_000),
      ...(user?.scopes && { "x-oauth-scopes": user.scopes.join(", ") }),
    };
    return { ...answer, headers: { ...headers, ...answer.headers } };
  };
}

const rateHeaders = (remaining, resetAt) => ({
  "x-ratelimit-limit": HOURLY_LIMIT,
  "x-ratelimit-remaining": remaining,
  "x-ratelimit-reset": Math.ceil(resetAt / 1000),
});

/** The hourly limit says when it resets. A `secondary` one leaves quota over, and says how long to wait. */
function limited({ status = 403, secondary, until }) {
  if (!secondary) return { status, headers: rateHeaders(0, until), json: { message: "API rate limit exceeded" } };
  const headers = { ...rateHeaders(1000, until + 3_600_000), "retry-after": Math.ceil((until - Date.now()) / 1000) };
  return { status, headers, json: { message: "You have exceeded a secondary rate limit." } };
}

/** `token` is the kind of the bot's: "classic" (with `scopes`), "fine-grained" or "app". */
export function fakeGitHub({ token = "classic", scopes = ["repo"], ...options } = {}) {
  const accounts = { bot: { scopes, tokenKind: token, ...TOKENS[token] }, robot: { login: "renovate[bot]" } };
  const dialect = {
    kind: "github",
    path: PATH,
    sharesNumbers: true,
    isApi: (path) => /^\/api\/(v3\/|graphql$)/.test(path),
    api,
    limited,
    account: (role) => ({ token: githubToken(role), scopes: ["repo", "workflow"], ...accounts[role] }),
    mayPush: (user) => user.canWrite && mayWrite(user),
    pushRules: (user) => ({
      PROTECTED_MESSAGE: "error: GH006: Protected branch update failed for refs/heads/main.",
      GUARDED_PATH: user?.scopes?.includes("workflow") ? "" : ".github/workflows",
      GUARDED_MESSAGE:
        "refusing to allow a Personal Access Token to create or update workflow without `workflow` scope",
    }),
    runCommands: (_project, _subject, _by, text) => text,
    isDraft: (pull) => pull.draft,
    closedByPull: ({ body }) => issuesClosedBy(outsideCode(body), CLOSING),
    closedByCommits: (messages) => issuesClosedBy(messages, CLOSING),
    passesChecks(project, { head }) {
      const passed = project.pipelineOf(head)?.jobs.filter(({ state }) => ["success", "skipped"].includes(state)) ?? [];
      return project.protection.checks.every((check) => passed.some(({ name }) => name === check));
    },
  };
  return fakeForge(dialect, options);
}
