import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { readTestOutput } from "../../../src/converge/checks/test-output.ts";
import { proposeCheck, proposeSetup } from "../../../src/converge/issues/project-commands.ts";
import { needsTools } from "../../support/needs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

const git = (dir, ...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8" });

/** An object stands for its JSON. */
function repository(files) {
  const texts = Object.entries(files).map(([name, text]) => [
    name,
    typeof text === "string" ? text : JSON.stringify(text),
  ]);
  const top = scratch(Object.fromEntries(texts));
  git(top, "init", "-q");
  git(top, "add", ".");
  return top;
}

const proposals = (dir) => [proposeCheck(dir)?.command, proposeSetup(dir)];

function setEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** Puts programs on PATH that tell their version. */
function install(versions) {
  const programs = Object.entries(versions).map(([name, version]) => [name, `#!/bin/sh\necho ${version}\n`]);
  setEnv("PATH", `${scratch(Object.fromEntries(programs))}:${process.env.PATH}`);
}

const tested = { scripts: { test: "vitest" } };
const needy = { ...tested, devDependencies: { vitest: "4" } };
const untested = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
const BERRY_LOCK = "__metadata:\n  version: 8\n";

describe("a Node project", () => {
  it.each([
    [{ "package.json": `\uFEFF${JSON.stringify(tested)}` }, "npm test", undefined],
    [{ "package.json": untested }, undefined, undefined],
    [{}, "npm test", "npm install --no-package-lock"],
    [{ "package-lock.json": {} }, "npm test", "npm ci"],
    [{ "npm-shrinkwrap.json": {} }, "npm test", "npm ci"],
    [{ "pnpm-lock.yaml": "" }, "pnpm test", "pnpm install --frozen-lockfile"],
    [{ "yarn.lock": "# yarn lockfile v1" }, "yarn test", "yarn install --frozen-lockfile"],
    [{ "yarn.lock": BERRY_LOCK, ".yarnrc.yml": "yarnPath: y.cjs" }, "yarn test", "yarn install --immutable"],
    [{ "package.json": { ...needy, packageManager: "pnpm@10.1.0" } }, "pnpm test", "pnpm install --no-lockfile"],
    [{ "bun.lock": "" }, "bun run test", "bun install --frozen-lockfile"],
  ])("with %j is tested by %j after %j", (files, ...commands) => {
    install({ pnpm: "10.0.0", yarn: "1.22.22" });
    expect(proposals(repository({ "package.json": needy, ...files }))).toEqual(commands);
  });

  it.each([
    [{}, "pnpm@9.1.0+sha512.ab", { "pnpm-lock.yaml": "" }, "npx --yes pnpm@9.1.0"],
    [{}, undefined, { "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, "npx --yes pnpm@8"],
    [{ yarn: "1.22.22" }, "yarn@4.5.0", { "yarn.lock": BERRY_LOCK }, "npx --yes @yarnpkg/cli-dist@4.5.0"],
    [{ yarn: "4.5.0" }, undefined, { "yarn.lock": "# yarn lockfile v1" }, "npx --yes yarn@1"],
    [{ yarn: "4.5.0" }, undefined, { "yarn.lock": BERRY_LOCK }, "yarn"],
    [{}, undefined, { "yarn.lock": BERRY_LOCK }, "npx --yes @yarnpkg/cli-dist@4.13"],
  ])("on a machine with %j, that declares %j and has %j, uses %j", (versions, packageManager, files, program) => {
    install(versions);
    expect(proposeCheck(repository({ "package.json": { ...needy, packageManager }, ...files })).command).toBe(
      `${program} test`,
    );
  });

  const members = { "packages/a/package.json": { name: "a", ...tested }, "packages/b/package.json": { name: "b" } };
  const npm = {
    ...members,
    "package.json": { workspaces: ["./packages/*/", "!packages/old"] },
    "package-lock.json": {},
  };
  const pnpm = {
    ...members,
    "package.json": {},
    "pnpm-lock.yaml": "",
    "pnpm-workspace.yaml": "packages:\r\n  # all\r\n  - 'packages/**'\r\ncatalog:\r\n  - demo\r\n",
  };
  it.each([
    [npm, ".", "npm test --workspaces --if-present", "npm ci"],
    [{ ...npm, "packages/b/package.json": untested }, ".", "npm test -w ./packages/a", "npm ci"],
    [npm, "packages/a", "npm test", "npm --prefix ../.. ci"],
    [{ ...npm, "packages/old/package.json": needy }, "packages/old", "npm test", "npm install --no-package-lock"],
    [pnpm, ".", "pnpm -r --no-bail test", "pnpm install --frozen-lockfile"],
    [pnpm, "packages/a", "pnpm test", "pnpm --dir ../.. install --frozen-lockfile"],
    [{ ...pnpm, "demo/package.json": needy, "demo/package-lock.json": {} }, "demo", "npm test", "npm ci"],
    [{ ...npm, "yarn.lock": BERRY_LOCK }, ".", "yarn workspaces foreach -Av run test", "yarn install --immutable"],
  ])("in workspace %# gets its commands", (files, start, ...commands) => {
    install({ pnpm: "10.0.0", yarn: "4.5.0" });
    expect(proposals(join(repository(files), start))).toEqual(commands);
  });

  it.each([
    ["import the package", {}, 'require("..")', true],
    ["import it by name", {}, 'import "dates"', true],
    ["import its output", {}, 'import "../dist/a.js"', true],
    ["are run from its output", { test: "node --test dist" }, "", true],
    ["follow a `prepare` that does not build", { prepare: "husky" }, 'require("..")', true],
    ["import the source", {}, 'import "../src/a.ts"', false],
    ["follow a `prepare` that builds", { prepare: "npm run build" }, 'require("..")', false],
    ["follow a `pretest` that builds", { pretest: "npm run all", all: "tsc -p ." }, 'require("..")', false],
  ])("whose tests %s is built only if it must be", (_, scripts, test, builds) => {
    const manifest = {
      ...needy,
      name: "dates",
      main: "./dist/a.js",
      scripts: { test: "vitest", build: "tsc", ...scripts },
    };
    const top = repository({ "package.json": manifest, "package-lock.json": {}, "test/a.js": test });
    expect(proposeSetup(top)).toBe(builds ? "npm ci && npm run build" : "npm ci");
  });
});

describe("a Python project", () => {
  const UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";
  const uv = (toml) => ({ "pyproject.toml": toml, "uv.lock": 'name = "pytest"' });
  const workspace = { ...uv('[tool.uv.workspace]\nmembers = ["a"]'), "a/pyproject.toml": "[tool.pytest]" };

  it.each([
    [uv('[dependency-groups]\ndev = ["pytest>=8"]'), ".", ""],
    [uv('[dependency-groups]\ndev = [{ include-group = "test" }]\ntest = ["pytest"]'), ".", ""],
    [uv('[dependency-groups]\ndev = ["ruff"]\nunit = ["pytest-cov"]'), ".", " --group unit"],
    [uv('[project.optional-dependencies]\ndev = ["pytest"]'), ".", " --extra dev"],
    [uv('[dependency-groups]\ndev = ["pytest"]\ntests = ["httpx"]'), ".", " --group tests"],
    [workspace, "a", " --all-packages"],
    [
      { ...workspace, ...uv('[tool.uv.workspace]\n[dependency-groups]\nqa = ["pytest"]') },
      "a",
      " --all-packages --group qa",
    ],
  ])("with uv and %j, started in %j, adds %j", (files, start, flags) => {
    expect(proposals(join(repository(files), start))).toEqual([
      `uv run --locked${flags} python -m pytest`,
      `uv sync --locked${flags}`,
    ]);
  });

  it.each([
    ['[tool.poetry.group.dev.dependencies]\npytest = "*"', ""],
    ['[tool.poetry.group.qa]\noptional = true\ndependencies = { pytest = "*" }', " --with qa"],
    ['[project.optional-dependencies]\ntest = ["pytest"]', " --extras test"],
  ])("with Poetry and %j adds %j", (toml, flags) => {
    expect(proposals(repository({ "pyproject.toml": toml, "poetry.lock": "" }))).toEqual([
      "poetry run python -m pytest",
      `poetry install --no-interaction${flags}`,
    ]);
  });

  it.each([
    [{ "tests/test_a.py": UNITTEST }, "python3 -m unittest discover -v -s tests"],
    [{ "tests/test_a.py": UNITTEST, "tests/__init__.py": "" }, "python3 -m unittest discover -v"],
    [{ "tests/test_a.py": UNITTEST, "tests/test_b.py": "def test_b(): pass" }, "python3 -m pytest"],
    [{ "tests/test_a.py": UNITTEST, "pytest.ini": "", "src/a.py": "" }, "PYTHONPATH=src python3 -m pytest"],
    [{ "tests/test_a.py": UNITTEST, "requirements.txt": 'pytest\nold; python_version < "3"' }, "python3 -m pytest"],
  ])("with %j uses a Python that has its dependencies", (files, command) => {
    needsTools("python3");
    setEnv("PYTHONPATH", scratch({ "pytest-9.0.dist-info/METADATA": "Name: pytest\nVersion: 9.0\n" }));
    expect(proposals(repository(files))).toEqual([command, undefined]);
  });

  it("gets a virtual environment if Python lacks a dependency", () => {
    needsTools("python3");
    const toml =
      '[build-system]\n[project]\ndependencies = ["not-installed>=1"]\noptional-dependencies.test = ["pytest"]';
    expect(proposals(repository({ "pyproject.toml": toml, "requirements-dev.txt": "" }))).toEqual([
      'PATH="$PWD/.venv/bin:$PATH" python3 -m pytest',
      "python3 -m venv .venv && .venv/bin/pip install -e '.[test]' -r requirements-dev.txt",
    ]);
  });

  describe("under a Python that has only pytest", () => {
    function installFor(files) {
      needsTools("python3");
      setEnv("PYTHONPATH", scratch({ "pytest-9.0.dist-info/METADATA": "Name: pytest\nVersion: 9.0\n" }));
      return proposeSetup(repository({ "test_a.py": "def test_a(): pass", ...files }))?.replace(/.* install /, "");
    }
    const tox = (settings) => ({ "tox.ini": `[testenv]\r\n${settings}\r\n[testenv:docs]\r\ndeps = other\r\n` });
    const PACKAGE = '[build-system]\n[project]\nname = "own-name"\n';

    it.each([
      [{ "requirements-dev.txt": "pytest\nabsent # why" }, "-r requirements-dev.txt"],
      [{ "dev_requirements.txt": "absent" }, "-r dev_requirements.txt pytest"],
      [{ "test-requirements.txt": "absent", "requirements-dev.txt": "other" }, "-r test-requirements.txt pytest"],
      [
        { "requirements/test.txt": "-r base.txt", "requirements/base.txt": "absent\n-r test.txt" },
        "-r requirements/test.txt pytest",
      ],
      [{ "pyproject.toml": `${PACKAGE}optional-dependencies.tests = ["absent"]` }, "-e '.[tests]' pytest"],
      [{ "pyproject.toml": '[dependency-groups]\ndev = ["pytest", "absent"]' }, "pytest absent"],
      [{ "pyproject.toml": '[tool.tox.env_run_base]\ndeps = ["absent"]\ncommands = [["x"]]' }, "absent pytest"],
      [tox("deps =\n  pytest\n  types-x\n  # no\n  absent: absent\n  py27: old\n  {[a]b}"), "pytest absent"],
      [{ ...tox("deps = -r{toxinidir}/ci.txt"), "ci.txt": "absent" }, "-r ci.txt pytest"],
      [
        {
          ...tox("extras = a, b"),
          "pyproject.toml": `${PACKAGE}optional-dependencies = { a = ["absent"], b = ["c"] }`,
        },
        "-e '.[a,b]' pytest",
      ],
      [{ "setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  absent" }, "-e '.[testing]' pytest"],
      [{ "setup.py": 'setup(install_requires=["pytest[a]", "absent"])' }, "-e ."],
      [{ "setup.py": "setup(tests_require=[\n  'absent',  # it's needed\n])" }, "-e . absent pytest"],
      [{ "setup.py": 'setup(package_data={"tests": ["data/*.json"]})' }, undefined],
      [{ "setup.py": 'setup(extras_require={"test": ["absent"]})' }, "-e '.[test]' pytest"],
      [{ "pyproject.toml": PACKAGE, "own/__init__.py": "from importlib.metadata import version" }, "-e . pytest"],
      [
        { "requirements-dev.txt": "sphinx-absent", "test_b.py": "import sphinx_absent" },
        "-r requirements-dev.txt pytest",
      ],
    ])("%j installs %s", (files, wanted) => expect(installFor(files)).toBe(wanted));

    it("linters and tools for docs are no reason to install", () => {
      expect(installFor({ "requirements-dev.txt": "pytest\nflake8-absent\nSphinx_Absent==1" })).toBeUndefined();
    });
  });

  it("is told which file is malformed", () => {
    expect(() => proposeSetup(repository({ "pyproject.toml": "[" }))).toThrow(/pyproject\.toml cannot be read/);
  });
});

const CMAKE = "cmake --build build --parallel 4 && ctest --test-dir build --output-on-failure --no-tests=error";
const modules = { "pom.xml": "<module>a</module>", "a/pom.xml": "<parent>" };
it.each([
  [{ Makefile: "all:\r\ntest: all\r\n", "go.mod": "" }, "make test"],
  [{ Makefile: "check test: all\n" }, "make test"],
  [{ Makefile: "check:\n" }, "make check"],
  [{ Makefile: "test := 1\ntest: A += 1\ncheck:\n.PHONY: test\n", "go.mod": "" }, "go test ./..."],
  [
    { "go.mod": "", "vendor/a/go.mod": "", "vendor/a/a_test.go": "", "examples/go.mod": "", "examples/a_test.go": "" },
    "go test ./...",
  ],
  [{ "go.mod": "", "a/a_test.go": "" }, "go test ./...", "a"],
  [
    { "go.work": "use (\n\t.\n\t./a\n\t// ./b\n)", "go.mod": "", "a/go.mod": "", "b/go.mod": "" },
    "go test ./a/... ./...",
  ],
  [{ "Cargo.toml": "[package]", "uv.lock": "", "pyproject.toml": "" }, "cargo test --no-fail-fast"],
  [{ "Cargo.toml": "[workspace]" }, "cargo test --workspace --no-fail-fast"],
  [{ "pom.xml": "", mvnw: "" }, "mvn -B test"],
  [{ "pom.xml": "", mvnw: "", ".mvn/wrapper/maven-wrapper.properties": "" }, "sh mvnw -B test"],
  [modules, "mvn -B --fail-at-end test"],
  [modules, "mvn -B -f ../pom.xml -pl a -am --fail-at-end test", "a"],
  ...[
    ["test: demo\n\t./demo", `cmake -S . -B build && ${CMAKE}`],
    ["test: tests/all\n\ttests/all", "make test"],
  ].map(([Makefile, command]) => [
    { Makefile, "CMakeLists.txt": "include(CTest)", "tests/CMakeLists.txt": "add_test(a a)" },
    command,
  ]),
  [{ "CMakeLists.txt": "project(a)\n# enable_testing()" }, undefined],
  [{ "CMakeLists.txt": "include(CTest)", "tests/test_cli.py": "" }, `cmake -S . -B build && ${CMAKE}`],
  [
    {
      "CMakeLists.txt":
        'option(SKIP_TESTS "")\noption(A_FUZZ_TESTS "")\noption(A_BUILD_UNIT_TESTS "")\nenable_testing()',
    },
    `cmake -S . -B build -DA_BUILD_UNIT_TESTS=ON && ${CMAKE}`,
  ],
  [
    {
      "meson.build": "project('a')\ntest('a', a)",
      "meson_options.txt": "option('tests', type: 'feature', value: 'disabled')",
      "build/a.sh": "",
    },
    "meson setup _build -Dtests=enabled && meson test -C _build --print-errorlogs",
  ],
])("%j is tested by %j, with no set-up", (files, command, start = ".") => {
  expect(proposals(join(repository(files), start))).toEqual([command, undefined]);
});

it("goes by tracked files, whatever else the checkout holds or lacks", () => {
  const manifest = { ...needy, main: "dist/a.js", scripts: { test: "vitest", build: "tsc" } };
  const top = repository({ "package.json": manifest });
  writeFiles(top, { "package-lock.json": "{}", "dist/a.js": "" });
  rmSync(join(top, "package.json"));
  expect(proposals(top)).toEqual(["npm test", "npm install --no-package-lock && npm run build"]);
});

describe("the commands run", { timeout: 120_000 }, () => {
  function run(files, start = ".") {
    const top = repository({ ...files, ".gitignore": "node_modules\ndist\nbuild\n" });
    const cwd = join(top, start);
    const [check, setup = "true"] = proposals(cwd);
    const env = { ...process.env, CI: "1", npm_config_offline: "true", npm_config_audit: "false" };
    const { stdout } = spawnSync("sh", ["-c", `exec 2>&1; ${setup} && { ${check}; }`], { cwd, env, encoding: "utf8" });
    expect(git(top, "ls-files", "--others", "--modified", "--exclude-standard")).toBe("");
    return readTestOutput(stdout) ?? stdout;
  }

  it("in a member of an npm workspace, whose sibling must be built first", () => {
    needsTools("npm");
    const files = {
      "package.json": { workspaces: ["packages/*"] },
      "packages/app/package.json": { name: "app", scripts: { test: "node --test" }, dependencies: { lib: "*" } },
      "packages/app/a.test.js": 'require("node:test")("loads", () => { require("lib"); });',
      "packages/lib/package.json": {
        name: "lib",
        version: "1.0.0",
        main: "dist/a.js",
        scripts: { build: "mkdir dist && : > dist/a.js" },
      },
    };
    expect(run(files, "packages/app")).toMatchObject({ passed: 1, failed: 0 });
  });

  it("in a CMake project whose tests are off unless asked for", () => {
    needsTools("cmake");
    const lists = [
      "cmake_minimum_required(VERSION 3.20)",
      "project(a C)",
      'option(A_TESTS "Tests" OFF)',
      "if(A_TESTS)",
      "enable_testing()",
      "add_executable(a a.c)",
      "add_test(NAME adds COMMAND a)",
      "endif()",
    ];
    expect(run({ "CMakeLists.txt": lists.join("\n"), "a.c": "int main(void) { return 0; }" })).toMatchObject({
      passed: 1,
      failed: 0,
    });
  });

  it("in every Go module, though the first fails", () => {
    needsTools("go");
    // It fails before anything is compiled, which with an empty cache takes long.
    const test = "not Go";
    const report = run({ "go.mod": "module a", "a_test.go": test, "b/go.mod": "module b", "b/a_test.go": test });
    expect(report.tests.map(({ name }) => name)).toEqual(["a", "b"]);
  });
});
