// What only a real Gitea can show: who may write in an organisation, and what a token's scopes are.
import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { openForge } from "../../../src/forge/open.ts";
import { git } from "../../support/forges/git.ts";
import { scratch } from "../../support/scratch.ts";
import { needsGitea } from "../support/gitea.ts";
import { BINARY, call, signIn, startGitea } from "../support/gitea-server.ts";

needsGitea();
let server = null;
const ids = {};
const asOwner = (method, path, body) => call(`${server.url}/api/v1${path}`, signIn("owner"), method, body);

beforeAll(async () => {
  if (!existsSync(BINARY)) return;
  server = await startGitea();
  await asOwner("POST", "/orgs", { username: "acme" });
  await asOwner("POST", "/orgs/acme/repos", { name: "shop", auto_init: true });
  const teams = { writers: ["write", "smithers", "renovate-bot"], readers: ["read", "outsider"] };
  for (const [name, [right, ...members]] of Object.entries(teams)) {
    const units_map = { "repo.code": right, "repo.issues": "write", "repo.pulls": right };
    const team = await asOwner("POST", "/orgs/acme/teams", { name, units_map, includes_all_repositories: true });
    for (const login of members) await asOwner("PUT", `/teams/${team.id}/members/${login}`);
  }
  for (const { login } of Object.values(server.people)) ids[login] = (await asOwner("GET", `/users/${login}`)).id;
});
afterAll(() => server?.stop());

async function open(login, scopes, options) {
  const wanted = { name: crypto.randomUUID(), scopes };
  const { sha1 } = await call(`${server.url}/api/v1/users/${login}/tokens`, signIn(login), "POST", wanted);
  vi.stubEnv("GITEA_TOKEN", sha1);
  const cwd = scratch();
  await git(cwd, ["init", "-q"]);
  await git(cwd, ["remote", "add", "origin", `${server.url}/acme/shop.git`]);
  return openForge({ cwd, ...options });
}

async function writersBy(forge) {
  const writers = [];
  for (const [login, id] of Object.entries(ids)) if (await forge.canWrite({ id, login })) writers.push(login);
  return writers;
}

const USUAL = ["write:repository", "write:issue", "read:user"];

it("a team's writers are known to a token that may read the organisation, and a reader is never one", async () => {
  expect(await writersBy(await open("owner", ["all"]))).toEqual(["owner", "smithers", "renovate-bot"]);
  expect(await writersBy(await open("smithers", [...USUAL, "read:organization"]))).toEqual([
    "owner",
    "smithers",
    "renovate-bot",
  ]);
});

it("any other token trusts only itself and the listed, and says so once", async () => {
  const onWait = vi.fn();
  expect(await writersBy(await open("smithers", USUAL, { onWait }))).toEqual(["smithers"]);
  expect(onWait).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("SMITHERS_FORGE_WRITERS"));
  vi.stubEnv("SMITHERS_FORGE_WRITERS", "Owner, someone");
  expect(await writersBy(await open("smithers", USUAL))).toEqual(["owner", "smithers"]);
});

it.each(USUAL)("a token without %s is refused by that name", async (scope) => {
  const scopes = USUAL.flatMap((each) =>
    each !== scope ? each : scope === "read:user" ? [] : each.replace("write", "read"),
  );
  await expect(open("smithers", scopes)).rejects.toThrow(RegExp(`scope ${scope}|required=\\[${scope}`));
});
