// Each kind of project converges with no flags, under its real tools.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { converges, failed, GREEN, repository, reviewer, worker } from "../support/converge.ts";
import { needs, needsTools } from "../support/needs.ts";
import { registry } from "../support/registry.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const node = (manager) => ({
  tools: [manager],
  lock: [manager, "install"],
  files: {
    ...GREEN,
    ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
    "package.json": JSON.stringify({
      type: "module",
      scripts: { test: "node --test" },
      dependencies: { zero: "1.0.0" },
    }),
  },
  source: [
    "add.js",
    (sum) =>
      `import { createRequire } from "node:module";\nconst zero = createRequire(import.meta.url)("zero");\nexport function add(a, b) {\n  return ${sum} + zero;\n}\n`,
  ],
});

const python = (tool, settings) => ({
  tools: [tool, "python3"],
  lock: [tool, "lock"],
  files: {
    "pyproject.toml": `[project]\nname = "calc"\nversion = "1.0"\nrequires-python = ">=3.9"\n\n[tool.${tool}]\n${settings}\n`,
    "test_add.py":
      "import unittest\nfrom calc import add\n\nclass Add(unittest.TestCase):\n    def test_sums(self):\n        self.assertEqual(add(2, 3), 5)\n",
  },
  source: ["calc.py", (sum) => `def add(a, b):\n    return ${sum}\n`],
});

const DEBIANS_JARS = "/usr/share/maven-repo";
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

const PROJECTS = {
  npm: node("npm"),
  pnpm: node("pnpm"),
  Yarn: node("yarn"),
  uv: python("uv", "package = false"),
  Poetry: python("poetry", "package-mode = false"),
  Go: {
    tools: ["go"],
    files: {
      "go.mod": "module calc\n\ngo 1.19\n",
      "add_test.go":
        'package calc\n\nimport "testing"\n\nfunc TestSums(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n',
    },
    source: ["add.go", (sum) => `package calc\n\nfunc Add(a, b int) int {\n\treturn ${sum}\n}\n`],
  },
  Cargo: {
    tools: ["cargo"],
    files: {
      "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
      "tests/add.rs": "#[test]\nfn sums() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n",
    },
    source: ["src/lib.rs", (sum) => `pub fn add(a: i32, b: i32) -> i32 {\n    ${sum}\n}\n`],
  },
  CMake: {
    tools: ["cmake"],
    files: {
      "CMakeLists.txt":
        "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\nadd_executable(sums add.c test_add.c)\nadd_test(NAME sums COMMAND sums)\n",
      "test_add.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
    },
    source: ["add.c", (sum) => `int add(int a, int b)\n{\n    return ${sum};\n}\n`],
  },
  Maven: {
    tools: ["mvn"],
    lacks: () => !existsSync(`${DEBIANS_JARS}/org/apache/maven/surefire`) && "Debian's Maven plugins are not installed",
    files: {
      ".mvn/maven.config": "--settings\n.mvn/settings.xml\n",
      // A JVM that lives for two seconds spends most of them on starting and optimising, so there is only one.
      ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
      ".mvn/settings.xml": `<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://${DEBIANS_JARS}</url></mirror></mirrors></settings>`,
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release><forkCount>0</forkCount></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>${plugin("compiler", "3.10.1")}${plugin("resources", "3.3.0")}${plugin("surefire", "2.22.3")}</plugins></build></project>`,
      "src/test/java/AddTest.java":
        "public class AddTest {\n  @org.junit.Test public void sums() {\n    org.junit.Assert.assertEquals(5, Calc.add(2, 3));\n  }\n}\n",
    },
    source: [
      "src/main/java/Calc.java",
      (sum) => `class Calc {\n  static int add(int a, int b) {\n    return ${sum};\n  }\n}\n`,
    ],
  },
};

describe.each(Object.entries(PROJECTS))("%s", (_, { tools, lacks, lock, files, source: [path, sourceOf] }) => {
  needsTools(...tools);
  needs("tools", () => lacks?.());

  it("rejects broken source, and then finds a refactoring exercised", { timeout: 400_000 }, async () => {
    const { npmrc, url } = await registry([
      {
        "package.json": '{ "name": "zero", "version": "1.0.0" }',
        "index.js": 'module.exports = require("./zero.js");',
        "zero.js": "module.exports = 0;",
      },
    ]);
    writeFiles(process.env.HOME, {
      ".npmrc": npmrc,
      ".yarnrc": `registry "${url}"\n`,
      ".yarnrc.yml": `npmRegistryServer: "${url}"\nunsafeHttpWhitelist: ["127.0.0.1"]\n`,
    });
    const dir = scratch({ ...files, [path]: sourceOf("a + b") });
    if (lock) await promisify(execFile)(lock[0], lock.slice(1), { cwd: dir, env: { ...process.env, CI: undefined } });
    const repo = repository({}, dir);
    const agent = worker(["a - b", "b + a"].map((sum) => ({ [path]: sourceOf(sum) })));
    const { issue } = await converges(repo, {
      checks: [],
      worker: agent,
      reviewer: reviewer(),
      maxRounds: 2,
      merge: true,
    });
    expect([issue.rounds.map(failed), issue.proof]).toEqual([[["check-1"], []], "exercised"]);
    expect(issue.rounds.map(({ evidence }) => evidence.supervisor.checks[0].report?.failed)).toEqual([1, 0]);
    expect(repo.git("diff", "--name-only", "main~", "main")).toBe(path);
  });
});
