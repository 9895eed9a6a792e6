import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { createTools, tools } from "smithers-orchestrator/tools";
import { afterEach, describe, expect, test, vi } from "vitest";
import { inTaskScope } from "../../src/agents/task-scope.ts";
import { envFiles, HIDDEN_NOTE } from "../../src/sandbox/env-files.ts";
import { withoutCredentials } from "../../src/sandbox/mixed-files.ts";
import { needsSandbox, shellIn } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

function checkout(tracked, others) {
  const dir = scratch({ "README.md": "A shop\n", ...tracked });
  execFileSync("sh", ["-ec", "git init -q; git add .; git commit -qm Begin"], { cwd: dir });
  writeFiles(dir, others);
  return dir;
}
const secret = (names) => Object.fromEntries(names.map((name) => [name, "PASS=planted\n"]));

/** Leaves out the files of the folders above `dir`, since the machine's temp folder may hold one. */
async function foundIn(dir, workspace = dir) {
  const found = (await envFiles(workspace)).map((path) => relative(dir, path));
  return found.filter((path) => !/^(\.\.\/)+[^/]+$/.test(path)).sort();
}

test("a project's secret files are those that its repository does not hold", async () => {
  const hidden = [".ENV.Local", ".env", ".envrc", "apps/web/.env.production", "deploy/prod.env"];
  const others = [".env.example", ".env.local.sample", "env.ts", "node_modules/x/.env", "py/.env/bin/python"];
  const dir = checkout(secret([".env.test"]), secret([...hidden, ...others, "vault/keys"]));
  symlinkSync("vault/keys", join(dir, ".env.staging"));
  symlinkSync("nowhere", join(dir, ".env.broken"));
  expect(await foundIn(dir, join(dir, "apps"))).toEqual([...hidden, "vault/keys"]);
});

test("they are found in a tool's folder and at any depth, and each repository says what it holds", async () => {
  const deep = "services/shop/src/main/resources/config";
  const hidden = [".vercel/.env.production.local", "inner/.env", `${deep}/.env`];
  const others = { "sdk/go/go.env": "GOPROXY=direct\n", ".npmrc": "fund=false\n", "inner/.env.test": "A=1\n" };
  const dir = checkout({ [`${deep}/app.yml`]: "" }, { ...secret(hidden), ...others });
  execFileSync("sh", ["-ec", "git init -q; git add .env.test"], { cwd: join(dir, "inner") });
  expect(await foundIn(dir)).toEqual(hidden);
});

test.each([
  ["//r.example.com/:_authToken=planted\r\nregistry=https://r.example.com\r\n", "\nregistry=https://r.example.com\r\n"],
  [
    "[global]\nindex-url = https://me:planted@pypi.example.com/simple\n",
    "[global]\nindex-url = https://pypi.example.com/simple\n",
  ],
  [
    '[url "https://x-access-token:planted@example.com/"]\n\tinsteadOf = w:\n',
    '[url "https://example.com/"]\n\tinsteadOf = w:\n',
  ],
  ['[credential]\n\thelper = "!f() { \\\n echo password=planted; }; f"\n[user]\n', "[credential]\n\n[user]\n"],
  ["[http]\n\textraheader = AUTHORIZATION: basic planted\n", "[http]\n\n"],
  [
    "\uFEFF<server><id>a</id><password>planted</password></server>",
    "\uFEFF<server><id>a</id><password></password></server>",
  ],
  ["[user]\n\tsigningkey = ABC\n\temail = me@example.com\n[remote]\n\turl = ssh://git@example.com/a\n"],
])("the settings %j lose their credentials and nothing else", (text, harmless = text) => {
  expect(withoutCredentials(text)).toBe(harmless);
});

describe("in the sandbox", () => {
  needsSandbox();

  test("git leaves them out of a commit and a stash, with what the user ignores everywhere", async () => {
    writeFiles(process.env.HOME, { ".config/git/ignore": "*.swp" });
    const npmrc = "registry=https://r.example.com\n";
    const others = { ".npmrc": `${npmrc}//r.example.com/:_authToken=planted`, "a.swp": "", "new.js": "" };
    const sh = await shellIn({ workspace: checkout({}, { ...secret([".env", "[id] a/.env"]), ...others }) });
    const script = "git stash -uq && git stash pop >/dev/null && git add -A && git status -s && cat .npmrc";
    expect(await sh(script)).toEqual({ code: 0, out: `A  new.js\n${npmrc}` });
  });

  test("a writable folder does not show them, and a missing file does not become a folder", async () => {
    const workspace = checkout({}, secret(["api/.env"]));
    const sh = await shellIn({ workspace, writable: ["api", ".env", "~/.yarnrc.yml"] });
    expect((await sh("echo A=1 >.env; cat .env api/.env")).out).toBe(`A=1\n${HIDDEN_NOTE}`);
    expect(existsSync(join(process.env.HOME, ".yarnrc.yml"))).toBe(false);
  });

  test("they stay hidden after `git add -f`, and files still move between their folders", async () => {
    const workspace = checkout({ "apps/web/a.js": "" }, secret([".env", "apps/web/.env"]));
    const first = await shellIn({ workspace });
    expect(await first("git mv apps/web/a.js a.js && git add -Af && git commit -qm All")).toEqual({ code: 0, out: "" });
    await first.close();
    const second = await shellIn({ workspace, writable: ["apps/web/.env"] });
    expect((await second("cat .env apps/web/.env; rm -f .env 2>/dev/null")).out).toBe(`${HIDDEN_NOTE}PASS=planted\n`);
    expect(readFileSync(join(workspace, ".env"), "utf8")).toBe("PASS=planted\n");
  });

  test("a login shell keeps the PATH, and gets nothing else from the user's start-up files", async () => {
    writeFiles(process.env.HOME, { ".profile": "export STRIPE=planted\n" });
    const sh = await shellIn({ workspace: scratch() });
    expect((await sh(`bash -lc 'echo "$PATH $STRIPE"' 2>/dev/null`)).out).toBe(`${process.env.PATH} \n`);
  });

  test("the commands of one call share /tmp and their own files, and say how to get a variable", async () => {
    vi.stubEnv("DATABASE_URL", "postgres://db/shop");
    const said = await inTaskScope({ prompt: "", rootDir: scratch() }, async () => {
      const bash = (cmd, { bash } = tools) => bash.execute({ cmd }).catch(({ message }) => message);
      await bash("echo a >/tmp/a; echo b >.env");
      const given = createTools({ env: { DATABASE_URL: process.env.DATABASE_URL } });
      const needsIt = "set -u; echo $DATABASE_URL";
      return [
        await bash("cat /tmp/a .env"),
        await tools.read.execute({ path: ".env" }),
        await bash(needsIt),
        await bash(needsIt, given),
      ];
    });
    expect(said).toEqual([
      "a\nb\n",
      "b\n",
      expect.stringMatching(/do not inherit DATABASE_URL.*`env`/),
      "postgres://db/shop\n",
    ]);
  });
});

test("the tools that run in this process keep away from them too, unless they are given", async () => {
  const rootDir = checkout({ "db.js": "PASS\n" }, secret([".env", "api/.env.local"]));
  const call = (name, input, set = tools) => inTaskScope({ prompt: "", rootDir }, () => set[name].execute(input));
  await expect(call("read", { path: ".env" })).rejects.toThrow("hidden from agents");
  await expect(call("write", { path: ".env", content: "" })).rejects.toThrow("hidden from agents");
  expect(await call("grep", { pattern: "PASS" })).toBe("db.js:1:PASS\n");
  execFileSync("git", ["remote", "add", "origin", "https://me:planted@example.com/a.git"], { cwd: rootDir });
  await expect(call("read", { path: ".git/config" })).rejects.toThrow("hidden from agents");
  expect(await call("read", { path: ".env" }, createTools({ writable: [".env"] }))).toBe("PASS=planted\n");
});

test("those tools keep away from a secret that appears during a call, and can use a file that they have made", async () => {
  const rootDir = checkout({}, {});
  await inTaskScope({ prompt: "", rootDir }, async () => {
    await tools.write.execute({ path: ".env.test", content: "PORT=3000\n" });
    writeFiles(rootDir, { ".env": "PORT=80\nAPI_KEY=q7Lm2Xv9Tb4Rk8Wz3Hd6\n" });
    await expect(tools.read.execute({ path: ".env" })).rejects.toThrow("hidden from agents");
    expect(await tools.grep.execute({ pattern: "PORT" })).toBe(".env.test:1:PORT=3000\n");
  });
});
