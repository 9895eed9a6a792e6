import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { quotaWall } from "../../src/testing/index.ts";
import { BUGGY, FIX, FIXED, failed, repository, reviewer, worker } from "../support/converge.ts";
import { approve } from "../support/reviewer.ts";
import { scratch } from "../support/scratch.ts";

const issueFile = (title, check) => `# ${title}\n\n## Checks\n\n- \`${check}\`\n`;
const read = (repo, path) => readFileSync(join(repo.dir, path), "utf8");

it("lands twenty issues, some in conflict, on a main that passes every one's check", { timeout: 600_000 }, async () => {
  const numbers = Array.from({ length: 20 }, (_, at) => at + 1);
  // Every fourth adds a line to the end of the same file.
  const fileOf = (n) => (n % 4 === 0 ? "shared.txt" : `own-${n}.txt`);
  const issues = numbers.map((n) => [`issues/${n}.md`, `# Feature ${n}\n`]);
  const repo = repository({
    "shared.txt": "start\n",
    "all.sh": 'for file in wants/*; do sh "$file" || exit 1; done\n',
    ...Object.fromEntries(issues),
  });
  const agent = worker(({ prompt }) => {
    const n = Number(/# Feature (\d+)/.exec(prompt)[1]);
    if (prompt.startsWith("# Resolve a merge conflict")) return "sed -i '/^[<=>]\\{7\\}/d' shared.txt";
    return `echo feature-${n} >> ${fileOf(n)}; mkdir -p wants; echo 'grep -qx feature-${n} ${fileOf(n)}' > wants/${n}`;
  });
  const { status, issues: results } = await repo.converge({
    task: "issues",
    checks: ["sh all.sh"],
    worker: agent,
    reviewer: reviewer(),
    merge: true,
  });

  expect(status).toBe("finished");
  expect(results.filter(({ rounds }) => rounds[0].conflicts)).toHaveLength(4);
  // Each commit on main is the tree that its issue's last round proved.
  expect(repo.git("log", "--format=%s %T", "-20").split("\n").sort()).toEqual(
    results.map(({ title, rounds }) => `${title} ${rounds.at(-1).tree}`).sort(),
  );
  expect(read(repo, "shared.txt").match(/\d+/g).sort()).toEqual(["12", "16", "20", "4", "8"]);
  expect(repo.git("status", "--porcelain")).toBe("");
  await worker("sh all.sh && test $(ls wants | wc -l) = 20").generate({ rootDir: repo.dir });
});

it("sends back a change that merges cleanly and breaks the check of an issue that has landed", async () => {
  const repo = repository({
    "issues/a.md": issueFile("Add a", "test -f a && test ! -f b"),
    "issues/b.md": issueFile("Add b or c", "test -f b || test -f c"),
  });
  const agent = worker(({ prompt }) =>
    prompt.includes("# Add a") ? "touch a" : prompt.includes("rejected") ? "mv b c" : "touch b",
  );
  const { status, issues } = await repo.converge(
    { task: "issues", checks: [], worker: agent, merge: true },
    { maxConcurrency: 1 },
  );
  expect(status).toBe("finished");
  expect(issues[1].rounds.map((round) => [round.kind, failed(round)])).toEqual([
    ["work", []],
    ["merge", ["a/check-1"]],
    ["work", []],
  ]);
  expect(repo.git("ls-tree", "--name-only", "main")).toBe("a\nc\nissues");
});

it("reviews again when a person's commit has moved the branch, and refuses leftover conflict markers", async () => {
  const repo = repository({ ...BUGGY, "notes.txt": "old\n" });
  const judge = reviewer((prompt) => {
    if (judge.calls.length === 1) repo.commit({ "notes.txt": "theirs\n" });
    return approve(prompt);
  });
  const agent = worker([`${FIX}; echo ours > notes.txt`, "true", "echo both > notes.txt"]);
  const { issue } = await repo.converge({ worker: agent, reviewer: judge, merge: true });
  expect(issue.rounds.map(failed)).toEqual([[], ["change"], []]);
  expect([issue.merge.merged, judge.calls.length, read(repo, "notes.txt")]).toEqual([true, 2, "both\n"]);
});

it.each([
  ["an edit", { "add.js": "mine\n" }],
  ["a new file", { "new.txt": "mine\n" }],
  ["an ignored file", { "kept.local.js": "mine\n" }],
])("never overwrites %s that is not committed", async (_, mine) => {
  const repo = repository();
  const base = repo.git("rev-parse", "main");
  repo.git("config", "merge.autoStash", "true");
  const agent = worker(() => {
    repo.write(mine);
    return { "add.js": FIXED, "new.txt": "theirs\n", "kept.local.js": "theirs\n", ".gitignore": "" };
  });
  const { status, issue } = await repo.converge({ worker: agent, merge: true });
  const [path] = Object.keys(mine);
  expect([status, issue.status, issue.merge.merged]).toEqual(["failed", "converged", false]);
  expect(issue.merge.problem).toContain(path);
  expect([repo.git("rev-parse", "main"), read(repo, path)]).toEqual([base, "mine\n"]);
});

it("lands on the branch that it started from, though the user has moved to another", async () => {
  const repo = repository();
  const agent = worker(() => repo.git("checkout", "--quiet", "-b", "elsewhere") + FIX);
  await repo.converge({ worker: agent, merge: true });
  expect([repo.git("show", "main:add.js"), read(repo, "add.js")]).toEqual([FIXED.trim(), BUGGY["add.js"]]);
});

it("with a remote, goes on when every task finds a machine that has nothing but a fresh clone", async () => {
  const repo = repository({
    "issues/a.md": issueFile("Add a", "test -f a && test -f half"),
    "issues/b.md": issueFile("Add b", "test -f b"),
  });
  const hub = scratch();
  repo.git("clone", "--quiet", "--bare", ".", hub);
  repo.git("remote", "add", "origin", hub);
  const forget = `rm -rf "$SMITHERS_HOME/converge" .git/refs/smithers .git/refs/heads/smithers .git/logs; git prune --expire=now`;
  const amnesia = ({ type }) => type === "attempt-started" && execFileSync("sh", ["-c", forget], { cwd: repo.dir });
  const first = worker(
    (args) =>
      worker("touch half")
        .generate(args)
        .then(() => quotaWall({ inMs: 3_600_000 })),
    { id: "first" },
  );
  const second = worker(({ prompt }) => (prompt.includes("# Add a") ? "touch a" : "touch b"));
  const options = {
    task: "issues",
    checks: [],
    worker: [first, second],
    reviewer: reviewer(),
    merge: true,
    remote: "origin",
  };
  const { status, issues } = await repo.converge(options, { maxConcurrency: 1, onProgress: amnesia });

  const there = (...args) => repo.git("-C", hub, ...args);
  expect(status).toBe("finished");
  expect(there("ls-tree", "--name-only", "main")).toBe("a\nb\nhalf\nissues");
  expect(there("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/smithers").split("\n")).toEqual([
    "main",
    ...issues.map(({ branch }) => branch),
  ]);

  // The remote knows what was merged, though this checkout is behind it.
  execFileSync("sh", ["-c", `rm -rf .git/refs/proven; ${forget}`], { cwd: repo.dir });
  const again = await repo.converge({ ...options, worker: worker(new Error("No worker is needed.")) });
  expect(again.issues.map(({ state }) => state)).toEqual(["merged", "merged"]);
});
