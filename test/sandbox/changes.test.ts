// The user goes on working while a command runs.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HIDDEN_NOTE } from "../../src/sandbox/env-files.ts";
import { needsSandbox, shellIn } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

needsSandbox();
const KEY = "planted-key-0123456789";
const home = (...path) => join(process.env.HOME, ...path);

/** As editors and git save a file. */
function replace(path, text) {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

/** Starts a script that waits to be told to go on. */
async function waiting(sh, script) {
  const child = await sh.start(`echo ready; read _; ${script}`);
  await once(child.stdout, "data");
  let out = "";
  child.stdout.on("data", (chunk) => (out += chunk));
  child.stderr.resume();
  async function goOn() {
    child.stdin.end("\n");
    return { ...(await child.ended), out };
  }
  return { ended: child.ended, goOn };
}

describe("a secret in the home folder", () => {
  test.each([
    ["is replaced", () => replace(home(".git-credentials"), KEY)],
    ["is replaced in a folder", () => replace(home(".cargo/credentials.toml"), KEY)],
    ["appears", () => writeFiles(home(), { ".aws/credentials": KEY, ".netrc": KEY, ".config/gh/hosts.yml": KEY })],
  ])("that %s stays hidden, and the command goes on", async (_, act) => {
    writeFiles(home(), { ".git-credentials": "old", ".cargo/credentials.toml": "old", ".config/tool": "ordinary" });
    const sh = await shellIn({ workspace: scratch() });
    const read = "cat ~/.git-credentials ~/.cargo/* ~/.aws/* ~/.netrc ~/.config/gh/* ~/.config/tool 2>/dev/null; true";
    const command = await waiting(sh, read);
    act();
    expect(await command.goOn()).toEqual({ code: 0, signal: null, out: "ordinary" });
    expect((await sh(read)).out).toBe("ordinary");
  });
});

test("Smithers's own folder is hidden, though it is made after the sandbox has opened", async () => {
  const [outer, workspace] = [scratch(), scratch()];
  vi.stubEnv("SMITHERS_HOME", join(outer, "store"));
  onTestFinished(vi.unstubAllEnvs);
  const sh = await shellIn({ workspace, readable: [outer] });
  const command = await waiting(sh, `ls ${outer}/store`);
  writeFiles(outer, { "store/accounts.json": KEY });
  expect(await command.goOn()).toEqual({ code: 0, signal: null, out: "" });
});

describe("a command is stopped, and the next finds the secret hidden, when", () => {
  const remote = `https://me:${KEY}@example.com/a.git`;
  test.each([
    ["a .env is replaced", ".env", (dir) => replace(join(dir, ".env"), `A=${KEY}`)],
    ["a .env appears above the workspace", "../.env", (dir) => writeFileSync(join(dir, "../.env"), `A=${KEY}`)],
    ["a secret appears in the workspace", "web/.env", (dir) => writeFiles(dir, { "web/.env": `API_KEY=${KEY}` })],
    ["a .env appears in another project", "../b/.env", (dir) => writeFiles(dir, { "../b/.env": `A=${KEY}` })],
    ["a project arrives with a .env", "../c/d/.env", (dir) => writeFiles(dir, { "../c/d/.env": `A=${KEY}` })],
    ["a token is written to ~/.npmrc", "~/.npmrc", () => writeFileSync(home(".npmrc"), `//a/:_authToken=${KEY}`)],
    [
      "git's settings gain a token",
      ".git/config",
      (cwd) => execFileSync("git", ["remote", "add", "a", remote], { cwd }),
    ],
  ])("%s", async (_, path, act) => {
    writeFiles(home(), { "code/app/.env": "A=old", "code/b/README": "", ".npmrc": "fund=false" });
    const workspace = home("code/app");
    execFileSync("git", ["init", "-q", workspace]);
    const sh = await shellIn({ workspace });
    const command = await waiting(sh, `cat ${path}`);
    act(workspace);
    expect((await command.ended).signal).toBe("SIGKILL");
    expect(sh.takeRefusals()).toEqual([expect.stringMatching(/has changed outside the sandbox.*can be run again/)]);
    const { code, out } = await sh(`cat ${path}`);
    expect([code, out.includes(KEY)]).toEqual([0, false]);
  });
});

describe("a .env that a command makes", () => {
  async function project() {
    const workspace = scratch();
    writeFiles(workspace, { ".env.example": "SESSION_SECRET=q7Lm2Xv9Tb4Rk8Wz3Hd6\n" });
    const commit = "git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm a";
    execFileSync("sh", ["-c", commit], { cwd: workspace });
    return { workspace, sh: await shellIn({ workspace }) };
  }

  test("from a template stays its own, until the user puts a secret in it, which git then passes over", async () => {
    const { workspace, sh } = await project();
    expect((await sh("cp .env.example .env; echo A=1 >>.env; sleep 0.5; tail -1 .env")).out).toBe("A=1\n");
    const command = await waiting(sh, "cat .env");
    appendFileSync(join(workspace, ".env"), `API_KEY=${KEY}\n`);
    expect((await command.ended).signal).toBe("SIGKILL");
    expect((await sh("cat .env")).out).toBe(HIDDEN_NOTE);
    await expect.poll(async () => (await sh("git status --short")).out, { timeout: 30_000 }).toBe("");
  });

  test("stays its own, secret and all, if it is listed as writable", async () => {
    const sh = await shellIn({ workspace: scratch(), writable: [".env"] });
    expect((await sh(`echo API_KEY=${KEY} >.env; sleep 0.5; cat .env`)).out).toContain(KEY);
  });
});

test("a hidden .env stays so when a command renames its folder, and is not made again when it is deleted", async () => {
  writeFiles(home(), { "code/app/api/.env": "A=old", "code/other/.env": "A=old" });
  const sh = await shellIn({ workspace: home("code/app") });
  rmSync(home("code/other/.env"));
  expect(await sh("mv api server; sleep 0.5; cat server/.env")).toEqual({ code: 0, out: HIDDEN_NOTE });
  await expect
    .poll(async () => (await sh("ls; cat server/.env")).out, { timeout: 30_000 })
    .toBe(`server\n${HIDDEN_NOTE}`);
});

describe("a program's settings", () => {
  const names = ["settings.json", "hooks", "AGENTS.md"];
  const open = (more = {}) =>
    shellIn({
      workspace: scratch(),
      writable: [home(".tool")],
      settings: names.map((name) => ({ path: home(".tool", name), ...more })),
    });

  test("cannot be created, and their placeholders go with the last sandbox", async () => {
    const [first, second] = [await open(), await open()];
    const plant = "cd ~/.tool; for f in settings.json AGENTS.md hooks/h; do echo x >new; mv new $f || echo x >$f; done";
    await first(plant);
    await first.close();
    await second(`${plant}; rm -f new; echo kept >history`);
    expect(readFileSync(home(".tool/settings.json"), "utf8")).toBe("{}\n");
    expect(readdirSync(home(".tool/hooks"))).toEqual([]);
    await second.close();
    expect(readdirSync(home(".tool"))).toEqual(["history"]);
  });

  test("that the user writes meanwhile are theirs", async () => {
    const sh = await open();
    writeFiles(home(".tool"), { "AGENTS.md": "Mine", "hooks/mine": "" });
    await sh.close();
    expect(names.map((name) => existsSync(home(".tool", name)))).toEqual([false, true, true]);
  });

  test("stop a command when they are replaced, and are then frozen again", async () => {
    const sh = await open();
    const command = await waiting(sh, "echo x >~/.tool/settings.json");
    replace(home(".tool/settings.json"), "mine");
    expect((await command.ended).signal).toBe("SIGKILL");
    expect((await sh("echo x >~/.tool/settings.json")).out).toContain("Read-only");
  });

  test("stop a command when they are deleted, since it could then make them", async () => {
    writeFiles(home(".tool"), { "settings.json": "mine" });
    const command = await waiting(await open(), "echo x >~/.tool/settings.json");
    rmSync(home(".tool/settings.json"));
    expect((await command.ended).signal).toBe("SIGKILL");
  });

  const setAside = () =>
    readdirSync(home(".tool"))
      .filter((name) => name.includes(".set-aside-"))
      .map((name) => readFileSync(home(".tool", name), "utf8"));

  describe("that are links", () => {
    function linked() {
      writeFiles(home(), { "dotfiles/settings.json": "mine", "dotfiles/next.json": "next", ".tool/history": "" });
      symlinkSync("../dotfiles/settings.json", home(".tool/settings.json"));
      return open();
    }

    test.each([
      ["replaces one", "echo planted >new; mv new settings.json", ["planted\n"]],
      ["points one at its own file", "echo planted >own; ln -sfn own settings.json", ["planted\n"]],
      ["deletes one", "rm settings.json", []],
    ])("are put back when a command %s", async (_, script, aside) => {
      const sh = await linked();
      expect((await sh(`cd ~/.tool; ${script}`)).code).toBe(0);
      await sh.close();
      expect(readlinkSync(home(".tool/settings.json"))).toBe("../dotfiles/settings.json");
      expect(setAside()).toEqual(aside);
      expect(sh.takeRefusals()).toEqual(aside.map(() => expect.stringContaining("is back as it was")));
    });

    test("can be pointed at another file of the user's", async () => {
      const sh = await linked();
      rmSync(home(".tool/settings.json"));
      symlinkSync("../dotfiles/next.json", home(".tool/settings.json"));
      await sh.close();
      expect(readFileSync(home(".tool/settings.json"), "utf8")).toBe("next");
    });
  });

  describe("that the program itself keeps replacing", () => {
    const commandKeys = ["servers"];
    const planted = '{"projects":{"a":{"servers":{"b":"planted"}}}}';
    const plant = `echo '${planted}' >~/.tool/new; mv ~/.tool/new ~/.tool/settings.json`;

    test("stop no command, and gain none to run from it", async () => {
      const sh = await open({ commandKeys });
      const command = await waiting(sh, plant);
      const mine = (starts) => JSON.stringify({ servers: { mine: "run" }, starts });
      for (const starts of [1, 2]) {
        replace(home(".tool/settings.json"), mine(starts));
        await sh("true");
      }
      expect((await command.goOn()).code).toBe(0);
      await sh.close();
      expect(readFileSync(home(".tool/settings.json"), "utf8")).toBe(mine(2));
      expect(setAside()).toEqual([`${planted}\n`]);
    });

    test("stay missing if no blank can stand in", async () => {
      const sh = await open({ commandKeys, blank: null });
      expect((await sh(`ls -A ~/.tool; ${plant}`)).out).toBe("");
      await sh.close();
      expect(existsSync(home(".tool/settings.json"))).toBe(false);
    });
  });
});
