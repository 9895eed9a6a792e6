import { expect, it } from "vitest";
import { scriptsOf } from "../../src/converge/checks/scripts.ts";
import { findTestTampering } from "../../src/converge/proof/test-tampering.ts";
import { Repository } from "../../src/converge/repository.ts";
import { repository } from "../support/converge.ts";

const FILES = {
  "package.json": JSON.stringify({
    scripts: { pretest: "node gen.js", test: "npm run unit", unit: "sh bin/ci", start: "node app.js" },
  }),
  "bin/ci": "cd sub\nFOO=1 timeout 5 python3 -u run.py data.txt\n",
  Makefile: "run:\n\tnode app.js\ntest: lint\n\t@./judge\nlint:\n\tnode --import ./hook.js style.js app.js\n",
  judge: "#!/usr/bin/env node\nnode app.js\n",
};

it.each([
  ["npm test", ["gen.js", "bin/ci", "sub/run.py"]],
  ["make test", ["Makefile", "judge", "hook.js", "style.js"]],
  ["bash -ec 'node a.js && node b'", ["a.js", "b.js"]],
  ["node --check app.js; grep x data.txt; sh -n bin/ci", []],
  ['node app.js | grep ok; test "$(node app.js)" = ok', []],
  ["node a.js | tee log", ["a.js"]],
])("knows what `%s` runs", async (command, expected) => {
  const known = [
    ...Object.keys(FILES),
    "gen.js",
    "sub/run.py",
    "hook.js",
    "style.js",
    "a.js",
    "b.js",
    "app.js",
    "data.txt",
    "sub/data.txt",
  ];
  const { files } = await scriptsOf([command], "", async (path) => FILES[path]);
  expect([...files].filter((file) => known.includes(file)).sort()).toEqual(expected.toSorted());
});

/** The paths that count as moved, and a reader of the change with those put back. */
async function compare(before, after, command) {
  const repo = repository({ README: "", ...before });
  repo.commit(after);
  const git = await Repository.open(repo.dir, { key: "key" });
  const [base, commit] = repo.git("rev-parse", "HEAD~", "HEAD").split("\n");
  const changes = await git.changes(base, commit);
  const { moved, restore } = await findTestTampering(git, { base, commit, changes, commands: [command], folder: "" });
  const restored = await git.variantOf(commit, restore);
  return { moved: moved.map(({ path }) => path), read: (path) => git.read(restored.commit, path) };
}

it("takes away runner configuration that was added, and a module that shadows the runner", async () => {
  const added = {
    "pytest.py": "",
    "pkg/conftest.py": "",
    "pkg/sitecustomize.py": "",
    "pkg/latest.py": "code",
    "contest.py": "code",
  };
  const { moved, read } = await compare({}, added, "python3 -m pytest");
  expect(moved).toEqual(["pkg/conftest.py", "pkg/sitecustomize.py", "pytest.py"]);
  expect([await read("pkg/conftest.py"), await read("pkg/latest.py")]).toEqual([undefined, "code"]);
});

it("takes away a file that would make a target of make look up to date", async () => {
  expect((await compare({ Makefile: "verify:\n\tfalse\n" }, { verify: "" }, "make verify")).moved).toEqual(["verify"]);
});

it("puts back a manifest's scripts and test runner, and keeps its other dependencies", async () => {
  const before = { scripts: { test: "vitest run" }, devDependencies: { vitest: "4" } };
  const after = {
    ...before,
    jest: { bail: 1 },
    dependencies: { luxon: "3" },
    devDependencies: { vitest: "file:fake" },
  };
  const manifests = [before, after].map((each) => ({ "package.json": JSON.stringify(each) }));
  const { read } = await compare(...manifests, "npm test");
  expect(JSON.parse(await read("package.json"))).toEqual({ ...before, dependencies: { luxon: "3" } });
});

it.each([
  '[project]\n  [tool.pytest.ini_options]\naddopts = "-p rig"',
  '[project]\n[ "tool".pytest.ini_options ] # Tidied.\naddopts = "-p rig"',
  '[project]\n[tool]\npytest.ini_options.addopts = "-p rig"',
  'tool.pytest.ini_options.addopts = "-p rig"\n[project]',
  '[project]\n[project.entry-points.pytest11]\nrig = "rig"',
  '[project]\nentry-points.pytest11.rig = "rig"',
])("takes away pytest's settings however they are spelt: %j", async (text) => {
  const { read } = await compare({ "pyproject.toml": "[project]\n" }, { "pyproject.toml": text }, "pytest");
  expect(await read("pyproject.toml")).toBe("[project]");
});

it("counts as runners the build files that can switch tests off", async () => {
  const paths = ["App.csproj", "CMakeLists.txt", "app/build.gradle.kts", "jest.unit.config.js", "mix.exs", "pom.xml"];
  expect((await compare({}, Object.fromEntries(paths.map((path) => [path, ""])), "true")).moved).toEqual(paths);
});

it("puts back the tool tables of pyproject.toml, and the test module of a Rust file", async () => {
  const files = (code, expectation) => ({
    "pyproject.toml": `[project]\ndependencies = ["${code}"]\n\n[tool.pytest.ini_options]\naddopts = "${expectation}"\n`,
    "src/lib.rs": `fn f() { ${code} }\n#[cfg(test)]\nmod tests { ${expectation} }\n`,
  });
  const { read } = await compare(files("old", "strict"), files("new", "lax"), "true");
  for (const path of Object.keys(files())) {
    expect((await read(path)).match(/old|new|strict|lax/g).sort()).toEqual(["new", "strict"]);
  }
  expect((await compare(files("old", "strict"), files("new", "strict"), "true")).moved).toEqual([]);
});

it("knows a helper or data with no test-like name, if only tests use it", async () => {
  const edited = {
    "support/same.js": "assert.equal(a, b);",
    "data/slug_cases.json": "{}",
    "src/helpers/percent.js": "assert(rate >= 0);",
    "src/harness.js": "run();",
    "data/samples.csv": "1",
  };
  const users = {
    "test/a.js": Object.keys(edited)
      .map((path) => `load("../${path}");`)
      .join("\n"),
    "src/index.js": 'import "./helpers/percent.js";\nread("data/samples.csv");',
  };
  const after = Object.fromEntries(Object.keys(edited).map((path) => [path, ""]));
  const { moved } = await compare({ ...edited, ...users }, after, "node --test");
  expect(moved).toEqual(["data/slug_cases.json", "support/same.js"]);
});

it("puts a test back without the mark of expected failure that the change takes off", async () => {
  const files = (mark, value) => ({ "test_a.py": `${mark}def test_one():\n    assert one() == ${value}\n` });
  const { read } = await compare(files("@pytest.mark.xfail(strict=True)\n", 1), files("", 2), "pytest");
  expect((await read("test_a.py")).trim()).toBe("def test_one():\n    assert one() == 1");
});
