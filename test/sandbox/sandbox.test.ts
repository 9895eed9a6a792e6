import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { rolldown } from "rolldown";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { demandedSandbox, requireSandbox, shouldSandbox } from "../../src/sandbox/consent.ts";
import { openSandbox } from "../../src/sandbox/sandbox.ts";
import { needsSandbox, shellIn } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());
const KEY = "planted-key-0123456789";
const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
const read = (...path) => readFileSync(join(...path), "utf8");

/** A home that is visible in the sandbox, as a real one is, and lies outside the scratch folder. */
function homeWith(files = {}) {
  writeFiles(process.env.HOME, files);
  return process.env.HOME;
}

function repository(dir = scratch()) {
  git(dir, "init", "-q", "-b", "main", "--template=");
  writeFiles(dir, { "a.txt": "one\n" });
  git(dir, "add", ".");
  git(dir, "commit", "-qm", "First");
  return dir;
}

function worktreeOf(main, path = join(process.env.SMITHERS_HOME, "work/tree")) {
  git(main, "worktree", "add", "-q", "-b", "side", path);
  return path;
}

async function serve(handler, address = { port: 0, host: "127.0.0.1" }) {
  const server = createServer(handler);
  await once(server.listen(address), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address();
}

/** The sandbox's code as one file, which a process of any user can run. */
async function bundled(dir) {
  const bundle = await rolldown({
    input: fileURLToPath(new URL("../../src/sandbox/sandbox.ts", import.meta.url)),
    platform: "node",
  });
  await bundle.write({ file: join(dir, "lib/sandbox.mjs") });
}

describe("in the sandbox", () => {
  needsSandbox();

  test("a command writes to the workspace, and to nothing outside it", async () => {
    const home = homeWith({ "project/in": "", ".bashrc": "mine" });
    const [workspace, other] = [join(home, "project"), scratch()];
    symlinkSync(home, join(workspace, "link"));
    const sh = await shellIn({ workspace });
    const { out } = await sh(`touch made ../escaped link/linked ${other}/other; echo x >~/.bashrc; ln ~/.bashrc hard`);
    expect(out).toContain("Read-only file system");
    expect(readdirSync(workspace).sort()).toEqual(["in", "link", "made"]);
    expect([readdirSync(home).sort(), readdirSync(other), read(home, ".bashrc")]).toEqual([
      [".bashrc", ".smithers", "project"],
      [],
      "mine",
    ]);
  });

  test.each([
    ["a folder of its own", () => scratch()],
    ["the home folder", () => process.env.HOME],
    ["inside the Smithers home", () => join(process.env.SMITHERS_HOME, "work")],
  ])("no planted key can be read, when the workspace is %s", async (_, where) => {
    const secrets = `.ssh/id .aws/credentials .netrc .claude.json .claude/.credentials.json .codex/auth.json
      .config/gh/hosts.yml .local/share/opencode/auth.json .smithers/smithers.db .smithers/accounts/b/auth.json
      seats/registered/auth.json seats/moved/auth.json dotfiles/kube/config`.split(/\s+/);
    const home = homeWith({
      ...Object.fromEntries(secrets.map((name) => [name, KEY])),
      ".smithers/accounts.json": JSON.stringify({ accounts: [{ configDir: "~/seats/registered", apiKey: KEY }] }),
      ".smithers/work/file": "",
      ".npmrc": `fund=false\r\n//localhost/:_authToken=${KEY}\r\nproxy=http://me:${KEY}@localhost\r\n`,
      "notes.txt": "ordinary",
    });
    symlinkSync(join(home, "dotfiles/kube"), join(home, ".kube"));
    vi.stubEnv("CODEX_HOME", join(home, "seats/moved"));
    const elsewhere = scratch({ "mcp.json": KEY });
    const sh = await shellIn({ workspace: where() });

    const { out } = await sh(`cat ~/notes.txt ~/.npmrc ${elsewhere}/mcp.json; find ~ -type f -exec cat {} +`);
    expect(out).toMatch(/^ordinaryfund=false/);
    expect(out).not.toContain(KEY);
    expect((await sh("mv ~/.config ~/moved")).code).not.toBe(0);
  });

  test("no process outside can be seen, nor its environment", async () => {
    const holder = spawn("sleep", ["600"], { env: { ...process.env, KEY } });
    onTestFinished(() => void holder.kill());
    const sh = await shellIn({ workspace: scratch() });
    const { out } = await sh("cat /proc/[0-9]*/environ; grep CapEff /proc/self/status");
    expect(out).toMatch(/PATH=.*CapEff:\s+0+\n/s);
    expect(out).not.toContain(KEY);
  });

  test("/tmp is shared by the commands of one sandbox only, and is removed with it", async () => {
    const temporary = scratch();
    const workspace = scratch();
    vi.stubEnv("TMPDIR", temporary);
    const [first, second] = [await shellIn({ workspace }), await shellIn({ workspace })];
    await first("echo kept >/tmp/note; mkdir -p /tmp/locked/in; chmod 500 /tmp/locked");
    expect((await first('cat "$TMPDIR/note"')).out).toBe("kept\n");
    expect((await second("cat /tmp/note")).code).toBe(1);
    await Promise.all([first.close(), second.close()]);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test("what is named as writable is, even if it is missing or hidden, and a read-only workspace is not", async () => {
    const workspace = repository();
    const home = homeWith({ ".codex/config.toml": "mine" });
    const sh = await shellIn({
      workspace,
      readOnly: true,
      writable: ["~/.codex", "~/new/cache", "out"],
      frozen: ["~/.codex/config.toml"],
    });
    await sh("touch new .git/new out/a ~/.codex/a ~/new/cache/a; echo x >~/.codex/config.toml");
    const made = [
      `${workspace}/new`,
      `${workspace}/.git/new`,
      `${workspace}/out/a`,
      `${home}/.codex/a`,
      `${home}/new/cache/a`,
    ];
    expect(made.map(existsSync)).toEqual([false, false, true, true, true]);
    expect(read(home, ".codex/config.toml")).toBe("mine");
  });

  test("a link left in the workspace does not widen the next sandbox", async () => {
    const home = homeWith({ ".smithers/accounts/a/auth.json": KEY });
    const workspace = scratch();
    symlinkSync(join(home, ".smithers/accounts"), join(workspace, "tools"));
    await expect(openSandbox({ workspace, writable: ["tools/new"] })).rejects.toThrow("leads out of the workspace");
    const sh = await shellIn({
      workspace,
      readable: ["tools"],
      path: `${workspace}/tools${delimiter}${process.env.PATH}`,
    });
    expect((await sh("cat tools/a/auth.json")).out).toContain("No such file");
  });

  test.each([
    [() => ({ workspace: "/" }), "cannot have / as its workspace"],
    [() => ({ workspace: join(scratch(), "missing") }), "There is no folder"],
    [() => ({ workspace: scratch(), writable: ["/"] }), "there is no sandbox"],
    [() => ({ workspace: scratch({ file: "" }), writable: ["file/x"] }), "cannot be made writable"],
  ])("a policy that makes no sense is refused (%#)", async (policy, message) => {
    await expect(openSandbox(policy())).rejects.toThrow(message);
  });

  test("the network can be switched off, and sockets in /tmp are out of reach either way", async () => {
    const { port } = await serve((_, response) => response.end());
    const path = await serve((_, response) => response.end(), join(scratch(), "socket"));
    const workspace = scratch({
      "try.cjs": `const socket = require("net").connect(process.argv[2]);
        socket.on("connect", () => (console.log("reached"), socket.destroy())).on("error", (e) => console.log(e.code));`,
    });
    const [on, off] = [await shellIn({ workspace }), await shellIn({ workspace, network: false })];
    expect((await on(`node try.cjs ${port}; node try.cjs ${path}`)).out).toBe("reached\nENOENT\n");
    expect((await off(`node try.cjs ${port}`)).out).toBe("ECONNREFUSED\n");
  });

  test("a command that is stopped gets to clean up", async () => {
    const workspace = scratch();
    const child = await (await shellIn({ workspace })).start(
      "trap 'sleep 0.1; touch tidy; exit' TERM; echo up; sleep 600 & wait",
    );
    await once(child.stdout, "data");
    child.stop();
    await child.ended;
    expect(readdirSync(workspace)).toEqual(["tidy"]);
  });

  test("everything dies with the parent, even what left its session", async () => {
    const dir = scratch({
      "work/file": "",
      "parent.mjs": `import { spawn } from "node:child_process";
        import { openSandbox } from "./lib/sandbox.mjs";
        const args = ["-c", "setsid sh -c 'echo up; exec sleep 600' & wait"];
        const launch = (await openSandbox({ workspace: "work" })).wrap({ command: "sh", args, cwd: "work", env: process.env });
        spawn(launch.command, launch.args, { ...launch, stdio: "inherit", detached: true });`,
    });
    await bundled(dir);
    const parent = spawn("node", ["parent.mjs"], { cwd: dir, env: { ...process.env, TMPDIR: scratch() } });
    await once(parent.stdout, "data");
    parent.kill("SIGKILL");
    // The pipe closes only when its last holder, the sleep, has gone.
    expect(await once(parent, "close")).toEqual([null, "SIGKILL"]);
  });

  describe.each([
    ["a plain repository", (main) => main],
    ["a linked worktree", worktreeOf],
  ])("git in %s", (_, checkout) => {
    test("commits, branches, stashes and rebases", async () => {
      const main = repository();
      const workspace = checkout(main);
      const sh = await shellIn({ workspace });
      const script = `set -e; start=$(git branch --show-current); git checkout -qb topic; echo b >b; git add b; git commit -qm B
        git checkout -q $start; echo two >a.txt; git stash -q; git stash pop -q; git commit -qam Two
        git rebase -q topic; git update-ref -d refs/heads/topic; git gc -q`;
      expect(await sh(script)).toEqual({ code: 0, out: "" });
      expect(git(workspace, "log", "--format=%s")).toBe("Two\nB\nFirst");
      expect([git(main, "fsck", "--no-dangling"), git(main, "status", "--short")]).toEqual(["", ""]);
    });

    test("cannot be given a hook or a setting", async () => {
      const main = repository();
      const workspace = checkout(main);
      git(main, "config", "extensions.worktreeConfig", "true");
      git(main, "config", "include.path", join(workspace, "shared.cfg"));
      writeFiles(workspace, { "shared.cfg": "[a]\nb = c\n", setting: "[planted]\nx = y\n" });
      const before = git(workspace, "config", "--list");
      const sh = await shellIn({ workspace });
      await sh(`own=$(git rev-parse --absolute-git-dir); common=${main}/.git
        git config planted.x y; git config --global planted.x y
        cp -r $common copy; cat setting >>copy/config
        for file in $common/config $common/config.worktree $own/config.worktree shared.cfg; do cat setting >>$file; done
        mv $common/hooks $common/old; mkdir -p $common/hooks; touch $common/hooks/pre-commit
        echo $PWD/copy >$own/commondir; echo $PWD/copy >$common/commondir
        mv .git old; echo "gitdir: $PWD/copy" >.git`);
      expect(git(workspace, "config", "--list")).toBe(before);
      expect(git(main, "config", "--list")).not.toContain("planted");
      expect(readdirSync(join(main, ".git/hooks"))).toEqual([]);
    });
  });

  test("the repository is guarded until its last sandbox closes, and is then as it was", async () => {
    const workspace = repository(scratch({ ".git/hooks/.keep": "" }));
    const before = readdirSync(join(workspace, ".git"));
    const [first, second] = [await shellIn({ workspace }), await shellIn({ workspace })];
    await first.close();
    expect((await second("echo .. >.git/commondir")).out).toContain("Read-only file system");
    await second.close();
    expect(readdirSync(join(workspace, ".git"))).toEqual(before);
  });

  test("a crash leaves nothing in the repository, and what a power cut left goes with the next sandbox", async () => {
    const dir = scratch({
      "work/.git/hooks/.keep": "",
      "parent.mjs": `import { openSandbox } from "./lib/sandbox.mjs";
        await openSandbox({ workspace: "work" });
        process.kill(process.pid, "SIGKILL");`,
    });
    const workspace = repository(join(dir, "work"));
    const listing = () => readdirSync(join(workspace, ".git"));
    const before = listing();
    await bundled(dir);
    const parent = spawn("node", ["parent.mjs"], { cwd: dir, env: { ...process.env, TMPDIR: scratch() } });
    expect(await once(parent, "close")).toEqual([null, "SIGKILL"]);
    await expect.poll(listing, { timeout: 60_000 }).toEqual(before);

    writeFiles(workspace, { ".git/commondir": "./\n" });
    mkdirSync(join(workspace, `.git/smithers-sandboxes/${process.pid}_an-earlier-boot_1`), { recursive: true });
    await (await openSandbox({ workspace })).close();
    expect(listing()).toEqual(before);
  });

  test("a user who signs commits gets unsigned ones, in their own name", async () => {
    const workspace = repository();
    homeWith({
      ".gitconfig":
        "[user]\nname = Me\nemail = me@example.com\nsigningKey = ~/.ssh/id\n[commit]\ngpgSign\n[gpg]\nformat = ssh",
      ".ssh/id": KEY,
    });
    const sh = await shellIn({ workspace });
    expect(await sh("unset GIT_AUTHOR_NAME; git commit -qm Two --allow-empty")).toEqual({ code: 0, out: "" });
    expect(git(workspace, "log", "-1", "--format=%an %s")).toBe("Me Two");
  });

  test("Cargo and Go find what the user has downloaded, and can add to it only for themselves", async () => {
    const [crates, modules] = ["registry/cache/main", "cache/download/a/@v"];
    const home = homeWith({
      ".cargo/config.toml": "settings ",
      ".cargo/credentials.toml": KEY,
      [`.cargo/${crates}/old`]: "crate ",
      [`go/pkg/mod/${modules}/old`]: "module ",
    });
    const workspace = scratch({ "Cargo.toml": "", "go.mod": "" });
    const script = `cat $CARGO_HOME/*.toml; for dir in $CARGO_HOME/${crates} $GOMODCACHE/${modules}
      do echo new >$dir/new; echo poison | tee $dir/old >/dev/null 2>&1; cat $dir/old $dir/new; done`;
    expect((await (await shellIn({ workspace }))(script)).out).toBe("settings crate new\nmodule new\n");
    expect(readdirSync(join(home, ".cargo", crates))).toEqual(["old"]);
    await (await shellIn({ workspace, writable: ["~/.cargo/registry", "~/go"] }))(script);
    expect([read(home, ".cargo", crates, "new"), read(home, "go/pkg/mod", modules, "new")]).toEqual(["new\n", "new\n"]);
  });

  test("a hooks folder in the workspace cannot be changed or replaced", async () => {
    const workspace = repository(scratch({ ".husky/_/pre-push": "mine" }));
    git(workspace, "config", "core.hooksPath", ".husky/_");
    await (await shellIn({ workspace }))(
      "mv .husky old; mkdir -p .husky/_; echo x >.husky/_/pre-push; touch .husky/ok",
    );
    expect([read(workspace, ".husky/_/pre-push"), existsSync(join(workspace, ".husky/ok"))]).toEqual(["mine", true]);
  });

  test("a worktree cannot write to the main checkout", async () => {
    const main = repository();
    const sh = await shellIn({ workspace: worktreeOf(main) });
    await sh(`echo x >${main}/a.txt; echo "ref: refs/heads/side" >${main}/.git/HEAD; rm ${main}/.git/index`);
    expect(git(main, "status", "--short", "--branch")).toBe("## main");
  });

  test("a .git file that names another repository does not open it", async () => {
    const home = homeWith({ "other/file": "" });
    const other = repository(join(home, "other"));
    const sh = await shellIn({ workspace: scratch({ ".git": `gitdir: ${other}/.git\n` }) });
    expect((await sh("git branch planted")).out).toContain("Read-only file system");
  });

  test("a clone reads the objects that it borrows", async () => {
    const workspace = join(scratch(), "clone");
    git("/", "clone", "-q", "--shared", repository(), workspace);
    const sh = await shellIn({ workspace });
    expect((await sh("git commit -qm Next --allow-empty; git log --format=%s")).out).toBe("Next\nFirst\n");
  });

  test("npm installs from the registry that ~/.npmrc names", async () => {
    const source = scratch({
      "package/package.json": '{"name":"left","version":"1.0.0"}',
      "package/index.js": "console.log('ran')",
    });
    const tarball = execFileSync("tar", ["-czf-", "package"], { cwd: source });
    const { port } = await serve(({ url }, response) => {
      const version = { name: "left", version: "1.0.0", dist: { tarball: `http://127.0.0.1:${port}/left.tgz` } };
      const listing = { name: "left", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } };
      response.end(url.endsWith(".tgz") ? tarball : JSON.stringify(listing));
    });
    homeWith({
      ".npmrc": `registry=http://127.0.0.1:${port}\n//localhost/:_authToken=${KEY}\nupdate-notifier=false\n`,
    });
    const sh = await shellIn({ workspace: scratch({ "package.json": "{}" }) });
    // Unless it is the test's registry that npm would ask, it asks none.
    const script = `grep -q :${port} ~/.npmrc && npm install --silent --no-audit left && node -e 'require("left")'`;
    expect(await sh(script)).toEqual({ code: 0, out: "ran\n" });
  });

  test("toolchains work from the home folder, from /tmp and through a link in a hidden folder", async () => {
    const tool = (name) => ({
      [`${name}/bin/${name}`]: '#!/bin/sh\ncat "$(dirname "$0")/../lib"',
      [`${name}/lib`]: `${name}\n`,
    });
    const [home, temporary, links] = [homeWith({ ...tool("one"), ...tool("three") }), scratch(tool("two")), scratch()];
    symlinkSync(join(home, "three"), join(links, "current"));
    vi.stubEnv(
      "PATH",
      [`${home}/one/bin`, `${temporary}/two/bin`, `${links}/current/bin`, process.env.PATH].join(delimiter),
    );
    const sh = await shellIn({ workspace: scratch() });
    expect((await sh('one; two; three; touch "$XDG_CACHE_HOME/x"')).out).toBe("one\ntwo\nthree\n");
  });

  test("an ordinary user is confined in the same way, and can commit", async ({ skip }) => {
    skip(process.getuid() !== 0, "every other test has run as an ordinary user");
    const probe = spawnSync(process.execPath, ["--version"], { cwd: "/", uid: 65534, gid: 65534 });
    skip(probe.status !== 0, "this Node is installed where only root can reach it");
    const dir = mkdtempSync(join(tmpdir(), "smithers-user-"));
    onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
    writeFiles(dir, {
      "home/.ssh/id": KEY,
      "home/work/file": "",
      "main.mjs": `import { execSync, spawnSync } from "node:child_process";
        import { openSandbox } from "./lib/sandbox.mjs";
        execSync("git init -q", { cwd: "home/work" });
        const sandbox = await openSandbox({ workspace: "home/work" });
        const script = "id -u; cat ~/.ssh/id; touch ~/x; git add .; git commit -qm One; git log --format=%s; mkdir -p /tmp/a/b; chmod 0 /tmp/a";
        const launch = sandbox.wrap({ command: "sh", args: ["-c", script], cwd: "home/work", env: process.env });
        spawnSync(launch.command, launch.args, { ...launch, stdio: "inherit" });
        await sandbox.close();`,
    });
    await bundled(dir);
    mkdirSync(join(dir, "tmp"));
    chmodSync(dir, 0o755);
    execFileSync("chown", ["-R", "65534:65534", dir]);
    const env = {
      ...process.env,
      PATH: "/usr/bin:/bin",
      HOME: join(dir, "home"),
      TMPDIR: join(dir, "tmp"),
      SMITHERS_HOME: "",
    };
    const { stdout, stderr } = await promisify(execFile)(process.execPath, ["main.mjs"], {
      cwd: dir,
      env,
      uid: 65534,
      gid: 65534,
    });
    expect(stdout).toBe("65534\nOne\n");
    expect(stderr).toMatch(/No such file.*Read-only file system/s);
    expect(readdirSync(join(dir, "tmp"))).toEqual([]);
  });

  test("requiring it demands it of all work, here and in child processes", () => {
    vi.stubEnv("SMITHERS_SANDBOX", "");
    expect(demandedSandbox()).toBeUndefined();
    requireSandbox();
    expect([demandedSandbox(), process.env.SMITHERS_SANDBOX]).toEqual([{}, "required"]);
  });
});

describe("with no sandbox", () => {
  test("switching it off needs no notice, and does not overrule a demand", () => {
    vi.stubEnv("SMITHERS_SANDBOX", "OFF");
    expect(shouldSandbox(undefined, expect.unreachable)).toBe(false);
    expect(() => shouldSandbox({})).toThrow('SMITHERS_SANDBOX is "off"');
  });

  test("a switch that is misspelt is an error", () => {
    vi.stubEnv("SMITHERS_SANDBOX", "require");
    expect(() => shouldSandbox(undefined)).toThrow("must be auto, required or off");
  });
});
