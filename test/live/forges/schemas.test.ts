import { expect, test } from "vitest";
import { violations } from "../../support/forges/schemas/check.ts";

function check(kind, route, { sent, ...answer }) {
  const [method, path] = route.split(" ");
  const url = new URL(path, "http://forge.invalid");
  return violations(kind, { method, url, path: url.pathname, json: sent }, answer).join("\n");
}

const GITHUB = "/api/v3/repos/owner/project";
const GITLAB = "/api/v4/projects/1";

test.each([
  ["github", `GET ${GITHUB}/merge_requests`, {}, "no such operation"],
  ["github", `GET ${GITHUB}/issues?label=a`, { json: [] }, "no parameter label"],
  ["github", `GET ${GITHUB}/issues?state=opened`, { json: [] }, "allowed values"],
  ["github", `PUT ${GITHUB}/pulls/1/merge`, { sent: { head: "a" }, status: 405 }, '"head"'],
  ["github", `POST ${GITHUB}/issues/1/comments`, { sent: { body: "a" }, status: 200 }, "never answers 200"],
  ["github", `GET ${GITHUB}/pulls/1`, { json: { number: 1 } }, "required property"],
  ["github", "POST /api/graphql", { sent: { query: "{ viewer { username } }" }, root: {} }, '"username"'],
  ["gitlab", `GET ${GITLAB}/pulls`, {}, "no such operation"],
  ["gitlab", `GET ${GITLAB}/merge_requests?state=open`, { json: [] }, "allowed values"],
  ["gitlab", `PUT ${GITLAB}/merge_requests/1/merge`, { sent: { head: "a" }, status: 405 }, '"head"'],
  ["gitlab", `GET ${GITLAB}/merge_requests/1`, { json: { number: 1 } }, '"number"'],
  ["gitlab", `GET ${GITLAB}/merge_requests/1`, { json: { author: { id: "1" } } }, "/author/id must be"],
])("%s's schema catches a mistake in %s", (kind, route, exchange, expected) => {
  expect(check(kind, route, exchange)).toContain(expected);
});
