// The user goes on working while a command runs.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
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

describe("a command is stopped, and the next finds the secret hidden, when", () => {
  const remote = `https://me:${KEY}@example.com/a.git`;
  test.each([
    ["a .env is replaced", ".env", (dir) => replace(join(dir, ".env"), `A=${KEY}`)],
    ["a .env appears above the workspace", "../.env", (dir) => writeFileSync(join(dir, "../.env"), `A=${KEY}`)],
    ["a token is written to ~/.npmrc", "~/.npmrc", () => writeFileSync(home(".npmrc"), `//a/:_authToken=${KEY}`)],
    [
      "git's settings gain a token",
      ".git/config",
      (cwd) => execFileSync("git", ["remote", "add", "a", remote], { cwd }),
    ],
  ])("%s", async (_, path, act) => {
    writeFiles(home(), { "code/app/.env": "A=old", ".npmrc": "fund=false" });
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

test("a command keeps a .env that it makes itself", async () => {
  const sh = await shellIn({ workspace: scratch() });
  expect((await sh("echo A=1 >.env; sleep 0.3; cat .env")).out).toBe("A=1\n");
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

  test("stop no command if the program itself keeps replacing them", async () => {
    const sh = await open({ isBusy: true });
    const command = await waiting(sh, "sleep 0.3");
    replace(home(".tool/settings.json"), "mine");
    expect((await command.goOn()).code).toBe(0);
  });
});
