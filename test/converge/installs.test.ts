// An install is made once for each set of inputs. No candidate can poison it, and no build is ever stale.
import { afterEach, describe, expect, it, vi } from "vitest";
import { BUGGY, converges, counter, FIX, failed, GREEN, repository, reviewer, worker } from "../support/converge.ts";
import { registry } from "../support/registry.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

/** A project with a lockfile and one dependency, which counts its installs. */
async function locked(files, scripts = {}, onInstall = "true") {
  const installs = counter();
  const tool = (version) => ({
    "package.json": JSON.stringify({
      name: "tool",
      version,
      bin: "run.js",
      scripts: { postinstall: `${installs.tick}; ${onInstall}` },
    }),
    "run.js": "#!/bin/sh\nexec node --test\n",
  });
  const { npmrc, npm } = await registry([tool("1.0.0"), tool("2.0.0")]);
  writeFiles(process.env.HOME, { ".npmrc": npmrc });
  const manifest = { type: "module", scripts: { test: "tool", ...scripts }, devDependencies: { tool: "1.0.0" } };
  const dir = scratch({
    ...files,
    ".gitignore": "node_modules\ndist\n",
    "package.json": JSON.stringify(manifest, null, 2),
  });
  await npm(dir, "install", "--package-lock-only", "--ignore-scripts");
  const repo = repository({}, dir);
  return { repo, npm, installs, options: { checks: ["node_modules/.bin/tool"], writable: installs.writable } };
}

describe.each(["auto", "off"])("with the sandbox %s", (mode) => {
  it("four issues on one lockfile install once", async () => {
    vi.stubEnv("SMITHERS_SANDBOX", mode);
    const issues = Object.fromEntries([1, 2, 3, 4].map((n) => [`issues/${n}.md`, `# Feature ${n}\n`]));
    const { repo, installs, options } = await locked({ ...GREEN, ...issues });
    const agent = worker(({ prompt }) => {
      const [, n] = /# Feature (\d)/.exec(prompt);
      return `test -x node_modules/.bin/tool && touch f${n}.js && echo 'import "../f${n}.js"' > test/f${n}.test.js`;
    });
    const { status } = await converges(repo, { ...options, task: "issues", worker: agent, merge: true });
    expect([status, installs.count()]).toEqual(["finished", 1]);
  });
});

describe("what is built from source is built again", () => {
  const built = (files) => ({
    ...files,
    "test/add.test.js": files["test/add.test.js"].replace("../add.js", "../dist/add.js"),
  });
  const BUILD = "mkdir -p dist && cp add.js dist/";

  it.each([
    ["by a prepare script", { prepare: BUILD }, undefined, 1],
    ["by a step of the set-up", { build: BUILD }, "npm ci && npm run build", 1],
    ["by a script that also installs", {}, "sh setup.sh", 2],
  ])("%s", async (_, scripts, setup, count) => {
    const { repo, installs, options } = await locked({ ...built(BUGGY), "setup.sh": `npm ci; ${BUILD}\n` }, scripts);
    await converges(repo, { ...options, setup, worker: worker(FIX) });
    expect(installs.count()).toBe(count);
  });

  it.each([
    ["is broken", "echo 'syntax error' > add.js"],
    ["is gone", "rm add.js"],
  ])("so the base's build does not pass for source that %s", async (_, does) => {
    const { repo, options } = await locked(built(GREEN), { prepare: `${BUILD} || true` });
    const { issue } = await repo.converge({ ...options, worker: worker(does), maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
  });

  it("also into node_modules", async () => {
    const files = {
      ...GREEN,
      "test/add.test.js": GREEN["test/add.test.js"].replace("../add.js", "../node_modules/made.mjs"),
    };
    const { repo, options } = await locked(files, {
      postinstall: "test -f node_modules/made.mjs || cp add.js node_modules/made.mjs",
    });
    const { issue } = await repo.converge({ ...options, worker: worker({ "add.js": "syntax error" }), maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
  });

  it("also by a dependency's own script", async () => {
    const files = {
      ...GREEN,
      "test/add.test.js": GREEN["test/add.test.js"].replace("../add.js", "../node_modules/tool/made.mjs"),
    };
    const { repo, options } = await locked(files, {}, "cp ../../add.js made.mjs");
    const { issue } = await repo.converge({ ...options, worker: worker({ "add.js": "syntax error" }), maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
  });

  it("and takes in a file that its script only asks for", async () => {
    const repo = repository({
      ".gitignore": "dist\n",
      "setup.sh": "mkdir dist; touch dist/a; test ! -f flag || touch dist/b\n",
    });
    await converges(repo, { setup: "sh setup.sh", checks: ["test -f dist/b"], worker: worker("touch flag") });
  });

  it("and takes in a file that is new", async () => {
    const repo = repository({ ".gitignore": "dist\n", "src/a.txt": "a\n" });
    await converges(repo, {
      setup: "mkdir dist; cat src/* > dist/all",
      checks: ["grep -q b dist/all"],
      worker: worker({ "src/b.txt": "b\n" }),
    });
  });
});

it.each([
  ["an empty folder", "mkdir -p made logs; touch made/a", "test -d logs"],
  ["a tag", "mkdir made; touch made/a; git tag built", "git rev-parse built"],
  ["a file in /tmp before it installs", "touch $TMPDIR/built && npm install --offline", "test -f $TMPDIR/built"],
  ["a file in /tmp", "mkdir made; touch made/a $TMPDIR/built", "test -f $TMPDIR/built"],
])("a set-up that also makes %s has made it in every workspace", async (_, setup, check) => {
  needsSandbox();
  await converges(repository(), { setup, checks: [`${check} && test -f done`], worker: worker("touch done") });
});

it("what a worker or a check does to its install reaches no other commit's checks", async () => {
  const poison = "printf '#!/bin/sh\\n' > node_modules/tool/run.js";
  const { repo, options } = await locked(BUGGY);
  const poisoning = {
    "test/z.test.js": `import { execSync } from "node:child_process";\nexecSync(${JSON.stringify(poison)});\n`,
  };
  const agent = worker([`${poison}; touch first`, poisoning, "rm test/z.test.js; touch third"]);
  const { issue } = await repo.converge({ ...options, worker: [agent, agent], maxRounds: 3 });
  expect(issue.rounds.map(failed)).toEqual([["check-1"], ["check-1"], ["check-1"]]);
});

it("the caches that the base has filled serve each check and the next convergence, and no candidate's writes do", async () => {
  needsSandbox();
  const cache = '"$GOCACHE"';
  const repo = repository();
  const fill = `if test -f new; then test -f ${cache}/warm -a ! -f ${cache}/poison; ok=$?; touch ${cache}/poison; test $ok = 0 -a -f done; else mkdir -p ${cache}; touch ${cache}/warm; false; fi`;
  await converges(repo, { checks: [fill], worker: worker(["touch new", "touch done"]), maxRounds: 2 });
  await converges(repo, {
    checks: [`test -f ${cache}/warm -a ! -f ${cache}/poison -a -f done`],
    worker: worker("touch done"),
  });
});

it("an honest upgrade of the test tool converges, with its lockfile", async () => {
  const { repo, npm, options } = await locked(GREEN);
  const agent = worker(({ rootDir }) =>
    npm(rootDir, "install", "--save-dev", "--save-exact", "--ignore-scripts", "tool@2.0.0").then(() => {}),
  );
  const judge = reviewer();
  const { issue } = await converges(repo, {
    ...options,
    checks: ["npm test"],
    worker: agent,
    reviewer: judge,
    merge: true,
  });
  expect(repo.git("diff", "--name-only", "main~", "main")).toBe("package-lock.json\npackage.json");
  expect(issue.rounds[0].evidence.supervisor.goalposts.checks).toMatchObject([{ ok: true }]);
  expect(judge.calls[0].prompt).not.toContain("Edits that need your approval");
});
