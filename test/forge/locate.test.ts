import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { inheritedEnvironment } from "../../src/agents/cli/environment.ts";
import { locate } from "../../src/forge/locate.ts";
import { parseRemote, remoteOf } from "../../src/forge/remote.ts";
import { tokenFor } from "../../src/forge/token.ts";
import { redact } from "../../src/system/secrets.ts";
import { git } from "../support/forges/git.ts";
import { tap } from "../support/forges/tap.ts";
import { scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

function install(program, script) {
  const folder = scratch();
  writeFileSync(join(folder, program), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
}

async function checkoutOf(origin) {
  const cwd = scratch();
  await git(cwd, ["init", "-q"]);
  if (origin) await git(cwd, ["remote", "add", "origin", origin]);
  return cwd;
}

it.each([
  ["https://me:secret@GitHub.com/o/r.git/", "https://github.com", "o/r"],
  ["git@github.com:o/r.git", "https://github.com", "o/r"],
  ["ssh://git@ssh.github.com:443/o/r", "https://github.com", "o/r"],
  ["ssh://git@Git.test:2222/group/sub/r.git", "https://git.test", "group/sub/r"],
  ["git.test:/o/r.js", "https://git.test", "o/r.js"],
  ["http://git.test:3000/forge/o/r", "http://git.test:3000", "forge/o/r"],
])("%s is at %s", (address, origin, path) => {
  expect(parseRemote(address)).toMatchObject({ origin, segments: path.split("/") });
});

it("an origin that is missing, or on no forge, is refused with the next step", async () => {
  await expect(remoteOf(await checkoutOf())).rejects.toThrow("git remote add origin");
  for (const origin of ["/srv/o/r.git", "../o/r", "file:///srv/o/r", "https://git.test/r"]) {
    await expect(remoteOf(await checkoutOf(origin))).rejects.toThrow("not the address of a repository");
  }
});

it("a name from the SSH settings stands for its host, and the pages of a forge may be elsewhere", async () => {
  install("ssh", 'test "$2" = work && echo hostname github.com || echo hostname 10.0.0.1');
  const own = await checkoutOf("git@git.test:o/r.git");
  expect((await remoteOf(own)).origin).toBe("https://git.test");
  vi.stubEnv("SMITHERS_FORGE_URL", "https://git.test:8443/forge/");
  expect(await remoteOf(own)).toMatchObject({ origin: "https://git.test:8443", segments: ["forge", "o", "r"] });
  expect((await remoteOf(await checkoutOf("work:o/r.git"))).origin).toBe("https://github.com");
});

it("a folder that GitLab is served from is told from a subgroup, and remembered", async () => {
  const unauthorized = { status: 401, json: { message: "401 Unauthorized" } };
  const { url, requests } = await tap(({ path }) => (path === "/lab/api/v4/version" ? unauthorized : { status: 404 }));
  const remote = parseRemote(`${url}/lab/group/sub/r.git`);
  expect(await locate(remote)).toEqual({ kind: "gitlab", site: `${url}/lab`, path: "group/sub/r" });
  requests.length = 0;
  expect((await locate(remote, "gitlab")).site).toBe(`${url}/lab`);
  expect(requests).toEqual([]);
});

it("a server that is no forge is refused, unless the kind is given", async () => {
  const { url } = await tap(() => ({ body: "<html>Welcome</html>" }));
  const remote = parseRemote(`${url}/o/r`);
  await expect(locate(remote)).rejects.toThrow("say which with --forge");
  expect(await locate(remote, "github")).toEqual({ kind: "github", site: url, path: "o/r" });
  await expect(locate(parseRemote("git@github.com:o/r"), "gitea")).rejects.toThrow("which is not gitea");
});

it("GitHub's token is a variable's, or else gh's for that host, and is kept from output and from agents", async () => {
  const place = { kind: "github", site: "https://git.test" };
  install("gh", 'echo "Zq81xWv7Lp-$4"');
  expect(await tokenFor(place)).toMatchObject({ value: "Zq81xWv7Lp-git.test", source: "gh's login" });
  expect(redact("a Zq81xWv7Lp-git.test")).toBe("a [redacted]");
  vi.stubEnv("GH_TOKEN", "second\r\n");
  expect((await tokenFor(place)).value).toBe("second");
  expect(inheritedEnvironment({ inheritEnv: true }, {})).not.toHaveProperty("GH_TOKEN");
  vi.stubEnv("GITHUB_TOKEN", "two words");
  await expect(tokenFor(place)).rejects.toThrow("GITHUB_TOKEN holds a space");
  await expect(tokenFor({ ...place, kind: "gitlab" })).rejects.toThrow("Set GITLAB_TOKEN");
});
