// Git without blocking: the forges that it talks to answer from this very process.
import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratch, writeFiles } from "../scratch.ts";

export async function git(cwd, args, env = {}) {
  const { stdout } = await promisify(execFile)("git", args, { cwd, env: { ...process.env, ...env } });
  return stdout.trimEnd();
}

export const signedInAs = ({ login, token }) => ({
  GIT_AUTHOR_NAME: login,
  GIT_AUTHOR_EMAIL: `${login}@example.com`,
  GIT_TERMINAL_PROMPT: "0",
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "http.extraHeader",
  GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa(`${login}:${token}`)}`,
});

/** Commits `files` (null deletes one) on the branch, or on `from` if the branch is new, and gives the commit. */
export async function push(remote, person, branch, files, { message = "Change some files", from = "main" } = {}) {
  const dir = scratch();
  const run = (...args) => git(dir, args, signedInAs(person));
  await run("clone", "--quiet", "--no-checkout", remote, ".");
  const branches = (await run("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")).split("\n");
  const start = [branch, from].find((name) => branches.includes(name));
  if (start) await run("checkout", "--quiet", "--detach", `origin/${start}`);
  for (const [path, text] of Object.entries(files)) {
    if (text === null) rmSync(join(dir, path));
    else writeFiles(dir, { [path]: text });
  }
  await run("add", "--all");
  await run("commit", "--quiet", "--allow-empty", "--message", message);
  await run("push", "--quiet", "origin", `HEAD:refs/heads/${branch}`);
  return run("rev-parse", "HEAD");
}

/** Reads a forge's bare repository from its disk. Naming it with --git-dir lets git read another user's. */
export function bareRepository(dir) {
  const run = (...args) => git("/", ["--git-dir", dir, ...args]);
  return {
    git: run,
    /** The commit of each branch, by name. */
    async branches() {
      const lines = await run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads");
      return Object.fromEntries(lines ? lines.split("\n").map((line) => line.split(" ")) : []);
    },
    /** A file's text without its last line break, or null. */
    read: (revision, path) => run("show", `${revision}:${path}`).catch(() => null),
  };
}
