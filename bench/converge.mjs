// What a convergence costs, with a worker that answers at once. It installs a few packages from the npm registry.
import { execFileSync, execSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const range = (count) => Array.from({ length: count }, (_, at) => at + 1);
const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];
const seconds = (value) => `${value.toFixed(value < 10 ? 2 : 1)} s`;

async function timed(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1_000;
}

function write(dir, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
}

/** Gives `measure` a repository, a store of its own, and a file that commands can add a line to. */
async function inRepository(measure) {
  const top = mkdtempSync(join(tmpdir(), "smithers-bench-"));
  const [dir, counter] = [join(top, "project"), join(top, "counter/count")];
  write(top, { "project/.gitignore": "node_modules\n", "counter/count": "" });
  process.env.SMITHERS_HOME = join(top, "store");
  const sh = (command, cwd = dir) => execSync(command, { cwd, stdio: "pipe" });
  sh("git init -q -b main && git config user.name Bench && git config user.email bench@example.com");
  const { SmithersSupervisor } = await import("../dist/index.js");
  async function converge(task, work, options, onProgress) {
    const generate = async (args) => write(args.rootDir, work(args)) ?? { text: "Done." };
    const given = { rootDir: dir, worker: { id: "instant", generate }, reviewer: false, writable: [dirname(counter)] };
    const { status, report } = await new SmithersSupervisor({ ...given, ...options }).run(task, { onProgress });
    if (status !== "finished") throw new Error(report);
  }
  try {
    const commit = (files, prepare = "true") =>
      write(dir, files) ?? sh(`${prepare} && git add -A && git commit -qm Base`);
    const count = () => readFileSync(counter, "utf8").length;
    return await measure({ top, dir, sh, commit, converge, tick: `echo >> ${counter}`, count });
  } finally {
    rmSync(top, { recursive: true, force: true });
  }
}

/** The change edits the source and an existing test, which costs four runs of the tests. */
const PROJECTS = {
  Node: {
    files: {
      "package.json": JSON.stringify({
        scripts: { test: "tsc --noEmit --allowJs --checkJs --skipLibCheck --types node add.js && mocha" },
        devDependencies: { mocha: "10.8.2", typescript: "5.6.3", eslint: "8.57.1", "@types/node": "20.17.6" },
      }),
      "add.js": "exports.add = (a, b) => a + b;\n",
      "test/add.js":
        'const { add } = require("../add.js");\nit("sums", () => require("assert").equal(add(2, 3), 5));\n',
    },
    prepare: "npm install",
    byHand: "npm ci && npm test",
    change: (files) => ({
      "add.js": "exports.add = (a, b = 0) => a + b;\n",
      "test/add.js": `${files["test/add.js"]}it("takes one", () => require("assert").equal(add(2), 2));\n`,
    }),
  },
  Go: {
    needs: "go",
    files: {
      "go.mod": "module shop\n\ngo 1.19\n",
      "add.go": 'package shop\n\nimport _ "net/http"\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n',
      "add_test.go":
        'package shop\n\nimport "testing"\n\nfunc TestSums(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n',
    },
    byHand: "go test -count=1 ./...",
    change: (files) => ({
      "add.go": `${files["add.go"]}\nfunc One() int {\n\treturn 1\n}\n`,
      "add_test.go": `${files["add_test.go"]}\nfunc TestOne(t *testing.T) {\n\tif One() != 1 {\n\t\tt.Fail()\n\t}\n}\n`,
    }),
  },
};

/** `searches`: it also looks for what no test needs, as it does by default. */
function oneIssue({ needs, files, prepare, byHand, change }, runs, searches = false) {
  if (needs && spawnSync(needs, ["version"]).error) return [`not measured: ${needs} is not installed`];
  return inRepository(async ({ sh, commit, converge }) => {
    commit(files, prepare);
    const samples = [];
    // The first of each warms the caches.
    for (const _ of range(runs + 1)) {
      const ours = () => converge("Change it", () => change(files), searches ? {} : { untestedBudgetMs: 0 });
      samples.push([await timed(() => sh(byHand)), await timed(ours)]);
    }
    const [hand, ours] = [0, 1].map((side) => median(samples.slice(1).map((pair) => pair[side])));
    return [
      `${seconds(ours)}, and ${seconds(hand)} by hand`,
      ours,
      3 * hand + 5 + (searches ? Math.max(30, 3 * hand + 6) : 0),
      " s",
    ];
  });
}

const numberIn = ({ prompt }) => /# Feature (\d+)/.exec(prompt)[1];

const fourIssues = () =>
  inRepository(async ({ commit, converge, tick, count }) => {
    const { files } = PROJECTS.Node;
    const manifest = JSON.parse(files["package.json"]);
    manifest.scripts.postinstall = tick;
    const issues = Object.fromEntries(range(4).map((n) => [`issues/${n}.md`, `# Feature ${n}\n`]));
    commit({ ...files, ...issues, "package.json": JSON.stringify(manifest) }, "npm install --ignore-scripts");
    const work = (n) => ({ [`f${n}.js`]: "", [`test/f${n}.js`]: `it("has ${n}", () => require("../f${n}.js"));\n` });
    await converge("issues", (args) => work(numberIn(args)), { merge: true });
    return [`installs: ${count()}`, count(), 2];
  });

const merging = (issues) =>
  inRepository(async ({ commit, converge, tick, count }) => {
    const issue = (n) => [`issues/${n}.md`, `# Feature ${n}\n\n## Checks\n\n- \`sh tick.sh && test -f f${n}\`\n`];
    commit({ "tick.sh": tick, ...Object.fromEntries(range(issues).map(issue)) });
    const time = await timed(() => converge("issues", (args) => ({ [`f${numberIn(args)}`]: "" }), { merge: true }));
    return { runs: count(), text: `${count()} runs of checks, in ${seconds(time)}` };
  });

/** 50,000 files, and then 20,000 commits that each change one. */
function history() {
  const path = (n) => `src/${n % 50}/${n % 1_000}/file-${n}.txt`;
  const file = (n, text) => `M 100644 inline ${path(n)}\ndata ${text.length}\n${text}\n`;
  const commit = (n) => `commit refs/heads/main\ncommitter Bench <bench@example.com> ${1e9 + n} +0000\ndata 1\nx\n`;
  const first =
    commit(0) +
    range(50_000)
      .map((n) => file(n, `line ${n}\n`.repeat(100)))
      .join("");
  return (
    first +
    range(20_000)
      .map((n) => commit(n) + file(n, `changed ${n}\n`))
      .join("")
  );
}

const largeWorkspace = (runs) =>
  inRepository(async ({ top, dir, sh, converge }) => {
    execFileSync("git", ["fast-import", "--quiet"], { cwd: dir, input: history() });
    sh("git reset -q --hard");
    const samples = [];
    for (const n of range(runs)) {
      const sample = { worktree: await timed(() => sh(`git worktree add -q --detach ${top}/tree-${n}`)) };
      // From the start of a task until its worker is called, or its first check starts.
      let began = 0;
      const elapsed = () => (performance.now() - began) / 1_000;
      const onProgress = ({ type }) => {
        if (type === "attempt-started") began = performance.now();
        if (type === "progress") sample.checks ??= elapsed();
      };
      const work = () => {
        sample.worker = elapsed();
        return { done: "" };
      };
      await converge("Finish it", work, { checks: ["test -f done"] }, onProgress);
      samples.push(sample);
    }
    const [worktree, worker, checks] = ["worktree", "worker", "checks"].map((name) =>
      median(samples.map((each) => each[name])),
    );
    const text = `${seconds(worker)} for a worker, ${seconds(checks)} for checks, and ${seconds(worktree)} for \`git worktree add\``;
    return [text, Math.max(worker, checks) / worktree, 2, "×"];
  });

const largeSnapshot = (runs) =>
  inRepository(async ({ dir, sh }) => {
    execFileSync("git", ["fast-import", "--quiet"], { cwd: dir, input: history() });
    sh("git reset -q --hard");
    write(dir, Object.fromEntries(range(1_000).map((n) => [`drafts/${n}.txt`, `draft ${n}\n`])));
    write(dir, Object.fromEntries(range(100).map((n) => [`src/${n % 50}/${n}/file-${n}.txt`, "edited\n"])));
    const { agentRuntime } = await import("../dist/index.js");
    const [snapshots, statuses] = [[], []];
    for (const _ of range(runs)) {
      statuses.push(await timed(() => sh("git status --short")));
      // From the opening of a session until its agent is called.
      const began = performance.now();
      const generate = async () => snapshots.push((performance.now() - began) / 1_000) && { text: "Done." };
      await (await agentRuntime({ id: "instant", generate }).open({ prompt: "Look.", rootDir: dir })).result;
    }
    const text = `${seconds(median(snapshots))}, and ${seconds(median(statuses))} for \`git status\``;
    return [text, median(snapshots), 2, " s"];
  });

let thirty;
/** Each gives its result in words, and then a figure, its limit and their unit. */
export const CONVERGE_ROWS = {
  "One issue, Node, warm caches": (runs) => oneIssue(PROJECTS.Node, runs),
  "One issue, Go, warm caches": (runs) => oneIssue(PROJECTS.Go, runs),
  "One issue, Node, with the search for untested code": (runs) => oneIssue(PROJECTS.Node, runs, true),
  "One issue, Go, with the search for untested code": (runs) => oneIssue(PROJECTS.Go, runs, true),
  "Four issues on one lockfile": fourIssues,
  "30 issues with a check each, merged": async () => {
    thirty = await merging(30);
    return [thirty.text, thirty.runs, 300];
  },
  "300 issues with a check each, merged": async () => {
    thirty ??= await merging(30);
    const { runs, text } = await merging(300);
    return [text, runs / thirty.runs, 12, "× of 30"];
  },
  "A workspace of 50,000 files and 20,000 commits": largeWorkspace,
  "A snapshot of that checkout, with 1,100 changed files": largeSnapshot,
};
