// Runs before every test file, so that no test sees this machine's logins, keys, agent binaries or store.
import { accessSync, constants, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, beforeEach } from "vitest";

// PATH is rebuilt from this list: the machine's own folders may hold a real agent.
const TOOLS = `sh bash env cat echo printf sleep date touch mkdir rmdir rm mv cp ln ls head tail tr wc grep sed awk sort
  uniq cut tee find xargs true false test kill ps id uname dirname basename readlink chmod chown mktemp seq yes dd tar
  gzip git npm npx unshare setpriv setsid mount umount ip bwrap tmux script openssl`.split(/\s+/);
const KEPT = /^(VITEST|NODE_|SMITHERS_TEST_|TMPDIR$|CI$)/;

function locate(tool) {
  for (const dir of (process.env.PATH ?? "").split(delimiter)) {
    try {
      accessSync(join(dir, tool), constants.X_OK);
      return join(dir, tool);
    } catch {}
  }
}

const root = realpathSync(mkdtempSync(join(tmpdir(), "smithers-isolated-")));
const bin = join(root, "bin");
mkdirSync(bin);
symlinkSync(process.execPath, join(bin, "node"));
for (const tool of TOOLS) {
  const path = locate(tool);
  if (path) symlinkSync(path, join(bin, tool));
}

for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
Object.assign(process.env, {
  PATH: bin,
  LANG: "C.UTF-8",
  TZ: "UTC",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
});

function freshHome() {
  process.env.HOME = mkdtempSync(join(root, "home-"));
  process.env.SMITHERS_HOME = join(process.env.HOME, ".smithers");
}

freshHome();
beforeEach(freshHome);
afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
