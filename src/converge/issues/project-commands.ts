// What a repository's own files say about how to install and test it.
import { cmakeCheck, mesonCheck } from "./projects/c.ts";
import { type Folder, openFolder, type Proposal } from "./projects/folder.ts";
import { goCheck } from "./projects/go.ts";
import { nodeCheck, nodeSetup } from "./projects/node.ts";
import { pythonCheck, pythonInstall } from "./projects/python.ts";

type Detector = (folder: Folder) => Proposal | undefined;

/** In order: a task runner's `test` knows more than the language's default does. */
const DETECTORS: Detector[] = [
  nodeCheck,
  (folder) => (makefileSkipsTests(folder) ? cmakeCheck(folder) : undefined),
  makeTarget("test"),
  file(/^\.?justfile$/i, "just test", /^@?test( .*)?:(?!=)/m),
  file(/^Cargo\.toml$/, "cargo test --workspace --no-fail-fast", /^\[workspace[\].]/m),
  file(/^Cargo\.toml$/, "cargo test --no-fail-fast"),
  goCheck,
  (folder) => (folder.find(/^(pyproject\.toml|setup\.(py|cfg))$/) ? pythonCheck(folder) : undefined),
  cmakeCheck,
  mesonCheck,
  file(/^deno\.jsonc?$/, "deno test"),
  file(/^gradlew$/, "./gradlew test"),
  mavenCheck,
  file(/^mix\.exs$/, "mix test"),
  file(/^\.rspec$/, "bundle exec rspec"),
  file(/\.sln$/, "dotnet test"),
  // A project in any language may have a few Python scripts among its tests.
  pythonCheck,
  // The tests in C's tradition, but often only a linter elsewhere.
  makeTarget("check"),
];

/**
 * The repository's own test command, to be run in `dir`, and the file that shows it. `top` is the repository's root.
 * With `commit`, its files are read in place of the checkout's.
 */
export function proposeCheck(dir: string, top?: string, commit?: string): Proposal | undefined {
  return checkOf(openFolder(dir, top, commit));
}

/**
 * What a fresh clone needs before its tests can run: the installs, and then any build, joined by ` && `. Go, Cargo,
 * Maven, CMake and Meson fetch and build as part of the test command, and need none.
 */
export function proposeSetup(dir: string, top?: string, commit?: string): string | undefined {
  const folder = openFolder(dir, top, commit);
  const { install, build } = nodeSetup(folder);
  const python =
    folder.files.some((file) => /\.py$|^(pyproject\.toml|poetry\.lock)$/.test(file)) &&
    pythonInstall(folder, checkOf(folder));
  return [install, python, build].filter(Boolean).join(" && ") || undefined;
}

function checkOf(folder: Folder): Proposal | undefined {
  for (const detect of DETECTORS) {
    const proposal = detect(folder);
    if (proposal) return proposal;
  }
  return undefined;
}

function file(name: RegExp, command: string, holding?: RegExp): Detector {
  return (folder) => {
    const from = folder.find(name, holding);
    return from ? { command, from } : undefined;
  };
}

/** A rule may have several targets. `test := 1` and `test: CFLAGS += -g` set variables. */
function makeTarget(target: string): Detector {
  const rule = new RegExp(`^(?:[\\w./-]+ +)*${target}(?: +[\\w./-]+)* *::?(?![:=]| *\\w+ *[:+?]?=)`, "m");
  return file(/^(GNUm|M|m)akefile$/, `make ${target}`, rule);
}

/** A Makefile beside CMake may be only for those who lack it, with a `test` that runs a demo. */
function makefileSkipsTests(folder: Folder): boolean {
  const tests = ["tests", "test"].find((name) => /\badd_test\s*\(/i.test(folder.read(`${name}/CMakeLists.txt`)));
  const makefile = folder.read("Makefile");
  return !!tests && !!makefile && !new RegExp(`\\b${tests}/|(-C|cd) +${tests}\\b|\\b(cmake|ctest)\\b`).test(makefile);
}

function mavenCheck(folder: Folder): Proposal | undefined {
  if (!folder.has("pom.xml")) return undefined;
  const holding = (name: string) => folder.upward().find((above) => above.has(name));
  const wrapper = holding("mvnw");
  // A wrapper committed from Windows is not executable.
  const mvn = wrapper?.has(".mvn/wrapper/maven-wrapper.properties") ? `sh ${folder.wordFor(wrapper, "mvnw")}` : "mvn";
  const hasModules = (at: Folder) => at.read("pom.xml").includes("<module>");
  // A module's siblings are in no repository, so they are built with it.
  const root = folder.upward().slice(1).findLast(hasModules);
  const isModule = root && folder.read("pom.xml").includes("<parent>");
  const scope = isModule ? ` -f ${folder.wordFor(root, "pom.xml")} -pl ${root.wordFor(folder)} -am` : "";
  const failLate = isModule || hasModules(folder) ? " --fail-at-end" : "";
  return { command: `${mvn} -B${scope}${failLate} test`, from: "pom.xml" };
}
