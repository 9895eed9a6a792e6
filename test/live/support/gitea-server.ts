// A real Gitea on loopback, with an account and a token for each of the tests' people.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { LOGINS } from "../../support/forges/world.ts";
import { freePort } from "./ports.ts";
import { folderOf } from "./vendors.mjs";

export const BINARY = join(folderOf("gitea"), "bin", "gitea");
/** The address that Gitea believes it has. Each test's tap puts its own in its place, as a reverse proxy does. */
export const PUBLIC_URL = "http://gitea.invalid";
const PASSWORD = "made-up-password";
/** The least that Smithers says it needs. */
const BOT_SCOPES = ["write:repository", "write:issue", "read:user"];

/**
 * A queue in memory saves up to 2 s for each push. It must not be one that drops duplicates: Gitea can take an item from
 * such a queue before it has noted it there, and then refuses it for good, so that a pull request is never checked again.
 */
const settings = (dir, port) => `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${PUBLIC_URL}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = ${dir}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[queue.push_update]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

/** Gitea refuses root, and another user may be unable to reach our cache. So it runs from a copy, as nobody. */
function commandIn(dir) {
  if (process.getuid() !== 0) return [BINARY];
  copyFileSync(BINARY, join(dir, "gitea"));
  execFileSync("chown", ["-R", "nobody:nogroup", dir]);
  return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=KILL", join(dir, "gitea")];
}

/** Calls the API, and throws unless it succeeds. */
export async function call(url, authorization, method, body) {
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (response.ok) return text ? JSON.parse(text) : null;
  throw Object.assign(new Error(`${method} ${url}: ${response.status} ${text}`), { status: response.status });
}

export const signIn = (login) => `Basic ${btoa(`${login}:${PASSWORD}`)}`;

async function createPeople(url) {
  const people = {};
  for (const [role, login] of Object.entries(LOGINS)) {
    const account = { username: login, password: PASSWORD, email: `${login}@example.com`, must_change_password: false };
    await call(`${url}/api/v1/admin/users`, signIn("root"), "POST", account);
    const wanted = { name: "tests", scopes: role === "bot" ? BOT_SCOPES : ["all"] };
    const { sha1 } = await call(`${url}/api/v1/users/${login}/tokens`, signIn(login), "POST", wanted);
    people[role] = { login, token: sha1 };
  }
  return people;
}

export async function startGitea() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "smithers-gitea-")));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const user = process.getuid() === 0 ? "nobody" : execFileSync("id", ["-un"], { encoding: "utf8" }).trim();
  writeFileSync(join(dir, "app.ini"), `RUN_USER = ${user}${settings(dir, port)}`);
  const [program, ...first] = [...commandIn(dir), "--work-path", dir, "--config", join(dir, "app.ini")];
  const options = { cwd: dir, env: { HOME: dir, USER: user, PATH: "/usr/local/bin:/usr/bin:/bin" } };

  const child = spawn(program, [...first, "web"], { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "exit");
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  while (!(await fetch(`${url}/api/healthz`).catch(() => null))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`Gitea ended too early:\n${said}`);
    await sleep(100);
  }
  const root = ["--admin", "--username", "root", "--password", PASSWORD, "--email", "root@example.com"];
  const create = ["admin", "user", "create", ...root, "--must-change-password=false"];
  await promisify(execFile)(program, [...first, ...create], options);

  return {
    url,
    repositories: join(dir, "repositories"),
    people: await createPeople(url),
    async stop() {
      child.kill("SIGKILL");
      await exited;
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
