import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { lossNotices } from "../../src/snapshots/losses.ts";
import { restoreSnapshot } from "../../src/snapshots/restore.ts";
import { numbersOf, readSnapshot } from "../../src/snapshots/series.ts";
import { takeSnapshot } from "../../src/snapshots/take.ts";
import { git, repository } from "../git/repository.ts";
import { needsTools } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { busyCheckout, filesIn, historyOf, PRUNE, sh, stateOf, WRECK } from "./support.ts";

const owner = { id: "run", key: "run-1" };
const take = (dir, notify = (text) => expect.fail(text)) => takeSnapshot(owner, dir, notify);
const undo = () => restoreSnapshot(readSnapshot(owner, numbersOf(owner).at(-1)));
const read = (...path) => readFileSync(join(...path), "utf8");

/** Checks that a restore after `wreck` gives back all that `look` sees. */
async function survives(dir, wreck, look = stateOf) {
  const before = look(dir);
  const snapshot = await take(dir);
  sh(dir, wreck);
  const result = await restoreSnapshot(snapshot);
  expect(look(dir)).toEqual(before);
  return result;
}

test("taking one changes nothing in the checkout or its git folder, and only the user can enter it", async () => {
  const dir = busyCheckout();
  const look = () => [filesIn(dir), filesIn(join(dir, ".git"))];
  const before = look();
  const { folder } = await take(join(dir, "drafts"));
  expect(look()).toEqual(before);
  expect([folder, join(folder, "..")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700]);
});

test.each([
  ["a reset, a clean and a prune", `${WRECK}; ${PRUNE}`],
  ["the loss of .git", `${WRECK}; rm -rf .git`],
  ["the loss of the objects, with a commit among them", "git commit -qm Mine; rm -rf .git/objects"],
  ["an edit to every file, git's among them", "find . -type f -exec sed -i s/x/yy/ {} +"],
  ["a new repository in place of the old", "rm -rf .git; git init -q; git add -A; git commit -qm Anew"],
  [
    "files that were written over in place",
    "for f in a.txt run.sh settings.local; do echo x >$f; done; chmod 600 b.txt",
  ],
])("all of the user's work comes back after %s", async (_, wreck) => {
  await survives(busyCheckout(), wreck);
});

test("a repository that took the old one's place is kept", async () => {
  const { repositories } = await survives(repository(), "rm -rf .git; git init -q; git add .; git commit -qm Anew");
  expect(git("/", `--git-dir=${repositories[0].replaced}`, "log", "--format=%s")).toBe("Anew");
});

test("commits that were made since stay, and a branch that has lost commits gets them back", async () => {
  const dir = busyCheckout();
  sh(dir, "git commit -qm Second; git branch rewritten unpushed; git branch grown main~1");
  const [main, unpushed] = [git(dir, "rev-parse", "main"), git(dir, "rev-parse", "unpushed")];
  const snapshot = await take(dir);
  sh(
    dir,
    `git branch -f grown unpushed; git branch -f unpushed main~1; git tag -d v1; git reset -q --hard main~1
    git commit -qm Agent --allow-empty; git branch -f rewritten; ${PRUNE}`,
  );
  const agent = git(dir, "rev-parse", "main");
  await restoreSnapshot(snapshot);
  const tips = { main: agent, rewritten: agent, grown: unpushed, unpushed };
  Object.assign(tips, {
    [`main-before-${main.slice(0, 8)}`]: main,
    [`rewritten-before-${unpushed.slice(0, 8)}`]: unpushed,
  });
  const branches = git(dir, "branch", "--format=%(refname:short) %(objectname)").split("\n");
  expect(Object.fromEntries(branches.map((line) => line.split(" ")))).toEqual(tips);
  expect(await restoreSnapshot(snapshot)).toMatchObject({ restored: [], refs: [], stashes: [], undo: undefined });
});

test("a ref that Smithers' own fetch has moved is not missed", async () => {
  const dir = repository({ "a.txt": "a\n" });
  sh(dir, "git update-ref refs/smithers-fetched $(git commit-tree -m Fetched HEAD^{tree})");
  await take(dir);
  sh(dir, "git update-ref refs/smithers-fetched HEAD");
  expect(await lossNotices(owner, [])).toEqual([]);
});

test("commits that only a detached HEAD held are missed once it leaves them, and come back on a branch", async () => {
  const dir = repository({ "a.txt": "a\n" });
  sh(dir, "git checkout -q --detach; echo mine >a.txt; git commit -qam Mine");
  const [mine, snapshot] = [git(dir, "rev-parse", "HEAD"), await take(dir)];
  sh(dir, "git commit -q --allow-empty -m Theirs");
  expect([await lossNotices(owner, []), (await restoreSnapshot(snapshot)).refs]).toEqual([[], []]);

  sh(dir, `git checkout -q main; ${PRUNE}`);
  expect(await lossNotices(owner, [])).toEqual([expect.stringContaining("gone: commits of the detached HEAD.")]);
  const as = `HEAD-before-${mine.slice(0, 8)}`;
  expect((await restoreSnapshot(snapshot)).refs).toEqual([{ repository: ".", name: "HEAD", commit: mine, as }]);
  expect(git(dir, "show", `${as}:a.txt`)).toBe("mine");
  expect([await lossNotices(owner, []), (await restoreSnapshot(snapshot)).refs]).toEqual([[], []]);
});

test("work in the user's own worktree is kept, though that lies in an ignored folder of many files", async () => {
  const many = Object.fromEntries(Array.from({ length: 1_001 }, (_, n) => [`src/${n}`, ""]));
  const dir = repository({ ...many, "a.txt": "a\n", ".gitignore": ".trees/\n*.local\n" });
  const tree = join(dir, ".trees/idea");
  git(dir, "worktree", "add", "-qb", "idea", tree);
  sh(tree, "echo staged >a.txt; git add a.txt; echo more >>a.txt; echo new >new.txt; echo mine >x.local");
  const [before, snapshot] = [stateOf(tree), await take(dir)];
  sh(dir, "git clean -qffdx; git worktree prune");
  expect(await lossNotices(owner, [])).toEqual([expect.stringContaining(".trees/idea/new.txt")]);
  await restoreSnapshot(snapshot);
  git(tree, "restore", "src", ".gitignore");
  expect(stateOf(tree)).toEqual(before);
});

test("a restore can be undone, whatever stood in its way, and writes through no link", async () => {
  const [dir, outside] = [busyCheckout(), scratch({ "my plan.md": "outside\n" })];
  const [before, snapshot] = [stateOf(dir), await take(dir)];
  sh(
    dir,
    `echo theirs >a.txt; git add a.txt; echo more >>a.txt; echo back >gone.txt; rm -r drafts run.sh b.txt
    ln -s ${outside} drafts; ln -s "${outside}/my plan.md" b.txt; mkdir -p run.sh/deep; echo kept >run.sh/deep/file`,
  );
  const after = stateOf(dir);
  expect(await restoreSnapshot(snapshot)).toMatchObject({
    restored: ["a.txt", "b.txt", "drafts/my plan.md", "run.sh"],
    removed: ["gone.txt"],
    staged: ["a.txt"],
    undo: "smithers restore run --snapshot 2",
  });
  expect(stateOf(dir)).toEqual(before);
  sh(dir, "git gc -q --prune=now");
  await undo();
  expect(stateOf(dir)).toEqual(after);
  expect(filesIn(outside)).toEqual({ "/my plan.md": "100644 outside\n" });
});

test("named paths come back alone, and an unknown one changes nothing", async () => {
  const dir = busyCheckout();
  const snapshot = await take(dir);
  sh(dir, WRECK);
  const only = (...names) =>
    restoreSnapshot(
      snapshot,
      names.map((name) => join(dir, name)),
    );
  await expect(only("b.txt", ".gitignore")).rejects.toThrow(/no \.gitignore\. .*git restore/);
  await expect(only("draft")).rejects.toThrow("has no draft.");
  expect(await only("drafts", "a.txt")).toMatchObject({ refs: [], stashes: [] });
  expect(git(dir, "status", "--short")).toBe("MM a.txt\n?? drafts/");
});

describe("restores", () => {
  test("a folder that is no repository, less what an install makes", async () => {
    const dir = scratch({ "src/a.js": "a", "node_modules/x/index.js": "x", "env/pyvenv.cfg": "" });
    const { restored } = await survives(dir, "rm -rf ./*", () => read(dir, "src/a.js"));
    expect(restored).toEqual(["src/a.js"]);
  });

  test("a repository with no commit", async () => {
    const dir = scratch({ a: "a", b: "b" });
    sh(dir, "git init -q; git add a");
    await survives(dir, "rm -rf .git a b");
  });

  test("a folder that the repository around it ignores", async () => {
    const dir = repository({ a: "a" });
    sh(dir, "echo '*' >.git/info/exclude; mkdir project; for n in $(seq 1001); do echo >project/$n; done");
    await survives(join(dir, "project"), "rm ./*", filesIn);
  });

  test("a submodule's changes and commits, and a repository that is not tracked", async () => {
    const dir = repository();
    sh(
      dir,
      `git -c protocol.file.allow=always submodule -q add ${repository()} lib; git commit -qm Lib; git clone -q lib clone
      for at in lib clone; do (cd $at; git commit -qm Local --allow-empty; echo x >>a.txt; echo y >new) done`,
    );
    const look = () => [".", "lib", "clone"].map((name) => stateOf(join(dir, name)));
    await survives(dir, "git -C lib reset -q --hard; git -C lib clean -qfd; git clean -qffd; rm -rf .git", look);
  });

  test("a linked worktree of the user's own", async () => {
    const dir = join(scratch(), "side");
    git(repository(), "worktree", "add", "-q", dir);
    sh(dir, "echo x >a.txt; git add a.txt; echo y >new");
    await survives(dir, "git reset -q --hard; rm .git new; git init -q");
  });

  test("a conflict, files that git was told to overlook, and names of any bytes", async () => {
    const dir = busyCheckout();
    sh(
      dir,
      `git commit -qam Second; git stash apply -q >/dev/null || true; git update-index --assume-unchanged b.txt; echo hidden >b.txt
      for name in 'caf\\351' 'two\\nlines' '__proto__' '\\303\\240 *'; do echo x >"$(printf "$name")"; git add -- "$(printf ":(literal)$name")"; done`,
    );
    expect(git(dir, "status", "--short")).toContain("UU a.txt");
    await survives(dir, "git reset -q --hard; git clean -qfd; echo x >b.txt");
  });

  test("the very bytes, and runs no filter", async () => {
    const dir = repository({ ".gitattributes": "*.txt text eol=lf filter=shout\n", "a.txt": "one\n" });
    const ran = join(scratch(), "ran");
    sh(dir, `git config filter.shout.clean 'touch ${ran}; tr a-z A-Z'; git config filter.shout.required true`);
    sh(dir, String.raw`printf 'two\n' >a.txt; printf 'a\r\nb\n' >b.txt`);
    await survives(dir, "rm a.txt b.txt", filesIn);
    expect(existsSync(ran)).toBe(false);
  });

  test("files of LFS that were never pushed", async () => {
    needsTools("git-lfs");
    const dir = repository();
    sh(dir, "git lfs install --local; git lfs track '*.bin'; echo large >a.bin; git add .; git commit -qm Large");
    await survives(dir, "rm -rf .git", () => [historyOf(dir), sh(dir, "git cat-file --filters HEAD:a.bin")]);
  });
});

test("a file over the limit is named, and a large ignored one is left out without a word", async () => {
  const dir = repository({ ".gitignore": "*.log\n" });
  for (const [name, size] of Object.entries({ "disk.img": 5 * 2 ** 30, "huge.log": 2 ** 26, small: 1 })) {
    writeFileSync(join(dir, name), "");
    truncateSync(join(dir, name), size);
  }
  const notify = vi.fn();
  const { manifest } = await take(dir, notify);
  expect(manifest.files.map(({ path }) => path)).toEqual([join(dir, "small")]);
  expect(notify.mock.calls).toEqual([[expect.stringMatching(/too large.*: disk\.img\.$/)]]);
});

test("a later snapshot shares the copies of files that have not changed, and none is added if nothing has", async () => {
  const dir = repository();
  sh(dir, "echo large >data");
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  const [first, again] = [await take(dir), await take(dir)];
  sh(dir, "echo new >other");
  const second = await take(dir).finally(() => now.mockRestore());
  expect([first.number, again.number, second.number]).toEqual([1, 1, 2]);
  const inodes = [first, second].map(({ folder }) => statSync(join(folder, first.manifest.files[0].copy)).ino);
  expect(inodes[1]).toBe(inodes[0]);
  expect(inodes[0]).not.toBe(statSync(join(dir, "data")).ino);
});

test("work that cannot be saved is an error, unless snapshots are off", async () => {
  mkdirSync(process.env.SMITHERS_HOME);
  writeFileSync(join(process.env.SMITHERS_HOME, "snapshots"), "");
  const dir = scratch({ a: "a" });
  await expect(take(dir)).rejects.toMatchObject({ code: "SNAPSHOT_FAILED", message: /SMITHERS_SNAPSHOTS=off/ });
  vi.stubEnv("SMITHERS_SNAPSHOTS", "off");
  expect(await take(dir).finally(vi.unstubAllEnvs)).toBeUndefined();
  expect(readdirSync(process.env.SMITHERS_HOME)).toEqual(["snapshots"]);
});

test.each([
  ["echo more >>a.txt; echo more >>run.sh; git add -A; git commit -qm Work; git branch mine; rm -r notes", undefined],
  ["git checkout -q b.txt; rm link", "b.txt and link"],
  [
    "git stash drop -q; git tag -d v1; git branch -D unpushed",
    "commits of unpushed, the tag v1 and 1 item of the stash",
  ],
  ["rm -rf .git", ".git"],
])("after `%s`, what is gone is %s", async (script, lost) => {
  const dir = busyCheckout();
  await take(dir);
  sh(dir, script);
  const notice = `Work that ${dir} held before the agent started is gone: ${lost}. To bring it back: smithers restore run`;
  expect(await lossNotices(owner, [])).toEqual(lost ? [notice] : []);
});
