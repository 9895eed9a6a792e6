// What passes in a fresh clone passes in a workspace, with no flags.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { BUGGY, converges, FIX, FIXED, IS_FIXED, repository, reviewer, worker } from "../support/converge.ts";
import { needsTools } from "../support/needs.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

/** `command` must pass for the worker, and for the checks. */
const holds = (repo, command, options) =>
  converges(repo, { worker: worker(`${command} && ${FIX}`), checks: [`${command} && ${IS_FIXED}`], ...options });
const read = (dir, path) => readFileSync(join(dir, path), "utf8");
const FROM_DISK = ["-c", "protocol.file.allow=always"];

function cloneOf(origin, ...flags) {
  const dir = scratch();
  origin.git("config", "uploadpack.allowFilter", "true");
  origin.git(...FROM_DISK, "clone", "--quiet", ...flags, `file://${origin.dir}`, dir);
  return {
    dir,
    git: (...args) => origin.git("-C", dir, ...args),
    converge: (options) => origin.converge({ rootDir: dir, ...options }),
  };
}

it("has the whole history and its tags", async () => {
  const repo = repository();
  repo.git("tag", "--annotate", "v1.0.0", "--message=One");
  const tree = repo.git("rev-parse", "HEAD^{tree}");
  let tip = "HEAD";
  for (let n = 0; n < 110; n++) tip = repo.git("commit-tree", tree, "-p", tip, "-m", "Later");
  repo.git("reset", "--quiet", tip);
  await holds(repo, "git describe | grep -q '^v1.0.0-11'");
});

it("has origin's branches, and its address without the login or a way to push", async () => {
  const origin = repository();
  const repo = cloneOf(origin);
  repo.git("remote", "set-url", "origin", "https://me:made-up-token@example.com/shop.git");
  const remote =
    'test "$(git remote get-url origin)" = https://example.com/shop.git && ! git push -q origin HEAD 2>/dev/null';
  await holds(repo, `git diff --check origin/main && git rev-parse -q --verify origin/HEAD && ${remote}`);
});

it("has origin/main where the checkout has no remote, as a clone of it would", () =>
  holds(repository(), "git diff --check origin/main"));

it("has a git configuration of its own, as husky needs", async () => {
  const scripts = { prepare: "git config core.hooksPath .husky", test: "node --test" };
  const repo = repository({ ...BUGGY, "package.json": JSON.stringify({ type: "module", scripts }) });
  await holds(repo, "git config core.hooksPath", { setup: "npm install --offline --no-audit --no-package-lock" });
  expect(read(repo.dir, ".git/config")).not.toContain("husky");
});

it("works from a linked worktree", async () => {
  const repo = repository();
  const rootDir = join(scratch(), "linked");
  repo.git("worktree", "add", "--quiet", "-b", "side", rootDir);
  await holds(repo, "git log -1", { rootDir, merge: true });
  expect([read(rootDir, "add.js"), read(repo.dir, "add.js")]).toEqual([FIXED, BUGGY["add.js"]]);
});

describe("has submodules, and theirs in turn,", () => {
  function nested() {
    const [inner, outer, repo] = [repository({ "deep.txt": "deep" }), repository({ "lib.txt": "lib" }), repository()];
    outer.git(...FROM_DISK, "submodule", "--quiet", "add", inner.dir, "inner");
    outer.commit({});
    repo.git(...FROM_DISK, "submodule", "--quiet", "add", `../${outer.dir.split("/").at(-1)}`, "lib");
    repo.commit({});
    repo.git(...FROM_DISK, "submodule", "--quiet", "update", "--init", "--recursive");
    return { repo, outer };
  }
  const there =
    "test -s lib/lib.txt -a -s lib/inner/deep.txt && git submodule status | grep -q '^ ' && git -C lib log -1";

  it("from the checkout, without the user's edits or the network", async () => {
    const { repo, outer } = nested();
    rmSync(outer.dir, { recursive: true });
    repo.write({ "lib/lib.txt": "" });
    const { issue } = await holds(repo, there, { allowDirty: true });
    expect(issue.rounds[0].dropped).toBeUndefined();
    expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
  });

  it("where the user has not fetched them", () => holds(cloneOf(nested().repo), there));

  it("and refuses a commit in one that only the worker has", async () => {
    const does = `${FIX}; cd lib; echo mine > lib.txt; git commit -qam Mine`;
    const { issue } = await nested().repo.converge({ worker: worker(does), checks: [IS_FIXED], maxRounds: 1 });
    expect(issue.reason).toContain("The submodule lib is moved to a commit that only the worker has");
  });

  it("and names a worker's edit in one, but obeys nothing that it writes to its .git", async () => {
    const { repo } = nested();
    const trap = join(scratch(), "sprung");
    const plant = `cd lib; echo '* filter=trap' > .git/info/attributes; git config filter.trap.clean 'touch ${trap}; cat'; echo bil > lib.txt; cd ..`;
    const { issue } = await converges(repo, { worker: worker(`${plant}; ${FIX}`), checks: [IS_FIXED] });
    expect(issue.rounds[0].dropped).toEqual(["lib/lib.txt"]);
    expect(existsSync(trap)).toBe(false);
  });
});

it.each([[["--filter=blob:none", "--sparse"]], [["--filter=tree:0"]], [["--sparse"]], [["--depth=1"]]])(
  "has every file of a clone that was made with %j",
  async (flags) => {
    const origin = repository({ ...BUGGY, "data/table.txt": "old" });
    origin.commit({ "data/table.txt": "new" });
    const repo = cloneOf(origin, ...flags);
    await holds(repo, "grep -q new data/table.txt && git log --oneline && git status --short", { merge: true });
    expect(repo.git("ls-tree", "-r", "--name-only", "main")).toContain("data/table.txt");
    expect([read(repo.dir, "add.js"), existsSync(join(repo.dir, "data"))]).toEqual([
      FIXED,
      !flags.includes("--sparse"),
    ]);
  },
);

it("works in a checkout that another user owns", async ({ skip }) => {
  skip(process.getuid() !== 0, "only root can give a folder away");
  const repo = repository();
  repo.git("config", "--global", "safe.directory", repo.dir);
  execFileSync("chown", ["-R", "65534:65534", repo.dir]);
  await holds(repo, "git log -1 && git status --short", { merge: true });
  expect(read(repo.dir, "add.js")).toBe(FIXED);
});

it("has the data of LFS files, and commits a new one as a pointer", async () => {
  needsTools("git-lfs");
  const repo = repository();
  repo.git("lfs", "install", "--local");
  repo.git("lfs", "track", "*.bin");
  repo.commit({ "old.bin": "old data" });
  const does = `grep -q data old.bin && test -z "$(git status --short)" && seq 5000 > new.bin && ${FIX}`;
  await converges(repo, {
    worker: worker(does),
    checks: [`grep -q data old.bin && grep -qx 5000 new.bin`],
    merge: true,
  });
  expect(repo.git("diff", "--name-only", "main~", "main")).toBe("add.js\nnew.bin");
  expect(repo.git("cat-file", "blob", "main:new.bin")).toMatch(/^version https:\/\/git-lfs/);
  expect(read(repo.dir, "new.bin")).toMatch(/^1\n.*\n5000\n$/s);
});

describe("under git-crypt", () => {
  needsTools("git-crypt");
  function encrypted() {
    const repo = repository();
    execFileSync("git-crypt", ["init"], { cwd: repo.dir, stdio: "pipe" });
    repo.commit({
      ".gitattributes": "secrets/** filter=git-crypt diff=git-crypt\n",
      "secrets/old": "first-secret\n",
      "secrets/same": "same\n",
    });
    return repo;
  }
  const inPlainText = (repo) => /-secret/.test(repo.git("cat-file", "--batch-all-objects", "--batch"));
  const WRITES = "echo second-secret >> secrets/old; echo third-secret > secrets/new";

  it("a secret is read in plain text, and committed encrypted", async () => {
    const repo = encrypted();
    const result = await converges(repo, {
      worker: worker(WRITES),
      checks: ["grep -q first secrets/old && grep -q third secrets/new"],
      merge: true,
    });
    expect(repo.git("diff", "--name-only", "main~", "main")).toBe("secrets/new\nsecrets/old");
    expect(read(repo.dir, "secrets/old")).toBe("first-secret\nsecond-secret\n");
    expect([inPlainText(repo), JSON.stringify(result).includes("third-secret")]).toEqual([false, false]);
  });

  it("it stays encrypted although the worker empties .gitattributes", async () => {
    const repo = encrypted();
    await repo.converge({ worker: worker(`: > .gitattributes; ${WRITES}; ${FIX}`), maxRounds: 1 });
    expect(inPlainText(repo)).toBe(false);
  });

  it("nor is it committed from a place that no filter covers", async () => {
    const repo = encrypted();
    await repo.converge({ worker: worker(`mkdir config; mv secrets config/; ${FIX}`), maxRounds: 1 });
    expect(inPlainText(repo)).toBe(false);
  });

  it("in a locked clone, where it cannot be encrypted, it is left out", async () => {
    const repo = cloneOf(encrypted());
    const { issue, report } = await converges(repo, { worker: worker(`${WRITES}; ${FIX}`) });
    expect(report).toContain("the worker's edits to `secrets/old` and `secrets/new`");
    expect([inPlainText(repo), repo.git("diff", "--name-only", "main", issue.branch)]).toEqual([false, "add.js"]);
  });
});

it("runs the user's filter script, and never the worker's version of it", async () => {
  const trap = join(scratch(), "sprung");
  const repo = repository({ ...BUGGY, "upper.sh": "tr a-z A-Z\n" });
  repo.git("config", "filter.upper.clean", "sh upper.sh");
  repo.git("config", "filter.upper.smudge", "sh ./upper.sh");
  repo.commit({ ".gitattributes": "*.txt filter=upper\n" });
  const { issue } = await converges(repo, {
    reviewer: reviewer(),
    merge: true,
    worker: worker({ "add.js": FIXED, "new.txt": "quiet", "upper.sh": `touch ${trap}; cat` }),
  });
  expect([repo.git("show", `${issue.branch}:new.txt`), existsSync(trap), issue.merge.merged]).toEqual([
    "QUIET",
    false,
    false,
  ]);
});

it("has the files that are to be copied, and commits none of them", async () => {
  const repo = repository();
  repo.write({ ".env.test": "DB=test\n", "data/seed.local.js": "seed" });
  const { issue } = await holds(repo, "grep -q DB .env.test && test -s data/seed.local.js", {
    copy: [".env.test", "data"],
  });
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
});

it("copies nothing through a link that the candidate has put in the way", async () => {
  const [repo, elsewhere] = [repository({ ...BUGGY, "conf/keep": "" }), scratch()];
  repo.write({ "conf/a.local.js": "mine" });
  await converges(repo, {
    worker: worker(`rm -r conf; ln -s ${elsewhere} conf; ${FIX}`),
    copy: ["conf/a.local.js"],
    checks: [IS_FIXED],
  });
  expect(existsSync(join(elsewhere, "a.local.js"))).toBe(false);
});

it("gives the worker the instructions that the user keeps out of git", async () => {
  const repo = repository({ ...BUGGY, ".gitignore": "AGENTS.md\n" });
  repo.write({ "AGENTS.md": "Use tabs.", "test/CLAUDE.local.md": "Be brief." });
  const does = `grep -q tabs AGENTS.md && grep -q brief test/CLAUDE.local.md && ${FIX}`;
  const { issue } = await converges(repo, { worker: worker(does), checks: [IS_FIXED] });
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
});

it.each(["auto", "off"])("with the sandbox %s, finds a dependency that lies beside the repository", async (mode) => {
  vi.stubEnv("SMITHERS_SANDBOX", mode);
  const top = scratch();
  writeFiles(top, {
    "plus/package.json": '{ "name": "plus", "version": "1.0.0", "type": "module", "main": "index.js" }',
    "plus/index.js": FIXED,
  });
  mkdirSync(join(top, "shop"));
  const manifest = JSON.stringify({ type: "module", dependencies: { plus: "file:../plus" } });
  const repo = repository(
    { ...BUGGY, "package.json": manifest, ".npmrc": "offline=true\naudit=false\n" },
    join(top, "shop"),
  );
  await converges(repo, { worker: worker({ "add.js": 'export { add } from "plus";\n' }) });
});
