// Holds the fakes, and whoever calls them, to the published schemas. SMITHERS_TEST_SCHEMAS names the folder that
// install.mjs prints. Without it nothing is checked. SMITHERS_TEST_GITLAB_OPENAPI names a copy of GitLab's own file.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { openApi } from "./openapi.ts";

const { SMITHERS_TEST_SCHEMAS: folder, SMITHERS_TEST_GITLAB_OPENAPI: gitlabFile } = process.env;

/** What each source of GitLab's shapes lacks or has wrong. These go unchecked. */
const ERRATA = {
  gitbeaker: { fields: ["detailed_merge_status", "position", "resolved", "merge_trains_enabled"], query: "state=all" },
  // It calls a field with no declared type a string, and gives some lists the type of one item.
  openApi: { fields: ["access_level", "merge_trains_enabled"], listsAsItems: true },
};

function github(require) {
  const rest = openApi(require("./api.github.com.json"), require);
  const { buildSchema, graphqlSync } = require("graphql");
  const text = readFileSync(join(folder, "node_modules/@octokit/graphql-schema/schema.graphql"), "utf8");
  const schema = buildSchema(text, { assumeValid: true, noLocation: true });

  return (request, answer) => {
    if (request.path !== "/api/graphql")
      return rest({ ...request, path: request.path.slice("/api/v3".length) }, answer);
    if (!answer.root) return [];
    const { query: source, variables: variableValues } = request.json;
    const { data, errors = [] } = graphqlSync({ schema, source, variableValues, rootValue: answer.root });
    const problems = errors.filter(({ originalError }) => !originalError?.answer).map(({ message }) => message);
    const agrees = errors.length > 0 || isDeepStrictEqual(JSON.parse(JSON.stringify(data)), answer.json.data);
    return agrees ? problems : [`the answer should be ${JSON.stringify(data)}`];
  };
}

function gitlab(require) {
  const document = gitlabFile ? require("yaml").parse(readFileSync(gitlabFile, "utf8")) : require("./gitlab.json");
  const errata = gitlabFile ? ERRATA.openApi : ERRATA.gitbeaker;
  // The API gives a list of notes in each discussion.
  const discussion = gitlabFile && document.components.schemas.APIEntitiesDiscussion.properties;
  if (discussion?.notes?.$ref) discussion.notes = { type: "array", items: discussion.notes };
  const rest = openApi(document, require, errata);
  // Neither source says which fields may be null.
  const known = (json) =>
    json &&
    JSON.parse(JSON.stringify(json), (key, value) =>
      value === null || errata.fields.includes(key) ? undefined : value,
    );

  return (request, answer) => {
    const path = request.path.slice(request.path.indexOf("/api/"));
    // GitLab's GraphQL schema is in no package either.
    if (path === "/api/graphql") return [];
    const query = [...request.query].filter((pair) => pair.join("=") !== errata.query);
    return rest({ ...request, path, query }, { ...answer, json: known(answer.json) });
  };
}

const checkers = {};

/** What is wrong with a request to a fake's API, or with its answer. */
export function violations(kind, request, answer) {
  if (!folder) return [];
  checkers[kind] ??= { github, gitlab }[kind](createRequire(join(folder, "package.json")));
  const problems = checkers[kind]({ ...request, query: request.url.searchParams }, answer);
  return problems.map((problem) => `${request.method} ${request.path}: ${problem}`);
}
