// What pip must install for a project's tests, from wherever the project declares it.
import { posix } from "node:path";
import { isTest, isTestSetup } from "../../proof/file-kinds.ts";
import type { Folder } from "./folder.ts";
import { nameOf, type Pyproject, testSet } from "./pyproject.ts";
import { iniIn, setuptoolsIn } from "./setuptools.ts";

export interface Needs {
  isPackage: boolean;
  /** Of the project's own. */
  extras: string[];
  files: string[];
  /** Those that the project, its extras and the files do not bring. */
  packages: string[];
  /** The names of all that the tests cannot do without, on any platform. */
  names: string[];
}

const requirementsFor = (use: string) =>
  new RegExp(String.raw`^(requirements[-_./](${use})|(${use})[-_./]requirements)\.txt$`, "i");
const FOR_TESTS = requirementsFor("tests?|testing");
const FOR_DEVELOPERS = requirementsFor("dev|devel|develop|development");
/** Linters, and tools for docs and releases. Tests need one only if they import it. */
const TOOL =
  /^(black|ruff|isort|(pytest-)?(flake8|pylint|mypy)|pyflakes|pycodestyle|pyright|types|sphinx\w*|docutils|pygments|mkdocs|pre-commit|tox|nox|twine|build|wheel|bump\w*|ipython|i?pdb|coveralls|codecov)(-|$)/;
const READS_METADATA = /importlib[._]metadata|importlib import metadata|get_distribution\(/;
/** Each costs a call of git, where the files are a commit's. */
const MOST_READ = 50;

export function needsOf(folder: Folder, project: Pyproject): Needs {
  const setuptools = setuptoolsIn(folder);
  const isPackage = project.isPackage || folder.has("setup.py");
  const sets = [...project.sets, ...setuptools.sets];
  const tox = toxIn(folder, project);
  const set = testSet({ ...project, sets }, () => false);
  const chosen = sets.filter((each) => each === set || tox[each.kind].includes(each.name));
  const extras = chosen.filter(({ kind }) => isPackage && kind === "extra");

  const matching = (name: RegExp) => folder.files.filter((file) => name.test(file));
  const forTests = [...matching(FOR_TESTS), ...tox.deps.flatMap((line) => includedBy(line, "."))];
  // A developer's file also has the linters and the docs, so it comes last.
  const others = forTests.length > 0 || tox.deps.length > 0 ? forTests : matching(FOR_DEVELOPERS);
  const files = [...new Set(["requirements.txt", ...others])].filter((file) => folder.has(file));

  let imported: Set<string | undefined> | undefined;
  const isUsed = (requirement: string) => {
    const name = normalName(requirement);
    if (!name || !TOOL.test(name)) return !!name;
    imported ??= importsOfTests(folder);
    return imported.has(name);
  };
  const loose = chosen.filter((each) => !extras.includes(each)).flatMap(({ requirements }) => requirements);
  const own = [...project.dependencies, ...setuptools.dependencies];
  const forTesting = [...loose, ...[...tox.deps, ...setuptools.forTests].filter(isUsed)];
  const brought = [...extras.flatMap(({ requirements }) => requirements), ...linesOf(folder, files)];
  const itself = isPackage && readsItsMetadata(folder) ? (project.name ?? setuptools.name ?? []) : [];
  // A marker may rule one out, and an address has no name.
  const sure = [...own, ...[...forTesting, ...brought].filter(isUsed)].filter((line) => !/;|:\/\//.test(line));
  return {
    isPackage,
    extras: extras.map(({ name }) => name),
    files,
    packages: [...new Set([...(isPackage ? [] : own), ...forTesting])],
    names: [...new Set([sure, itself].flat().flatMap((line) => nameOf(line) ?? []))],
  };
}

const normalName = (requirement: string) =>
  nameOf(requirement)
    ?.toLowerCase()
    .replace(/[-_.]+/g, "-");

/** The settings of tox's plain environment. */
function toxIn(folder: Folder, project: Pyproject): Record<"deps" | "extra" | "group", string[]> {
  const section = iniIn(folder, "tox.ini").get("testenv");
  const listed = (key: string) =>
    [...(section?.get(key) ?? []), ...(project.tox[key] ?? [])]
      .map((line) => line.replace(/\{(toxinidir|tox_root)\}\//, ""))
      .flatMap(withoutCondition)
      .filter((line) => !line.includes("{"));
  const names = (key: string) => listed(key).flatMap((line) => line.split(/[,\s]+/));
  return { deps: listed("deps"), extra: names("extras"), group: names("dependency_groups") };
}

/** `pytz: pytz` turns on the tests of an optional dependency. Other conditions choose among versions or jobs. */
function withoutCondition(line: string): string[] {
  const [, condition, rest = ""] = /^([\w{}.,!-]+):\s+(.*)/.exec(line) ?? [];
  if (condition === undefined) return [line];
  return normalName(rest) === normalName(condition) ? [rest] : [];
}

function includedBy(line: string, from: string): string[] {
  const [, file] = /^(?:-r|--requirement)[\s=]*(\S+)$/.exec(line) ?? [];
  return file ? [posix.join(from, file)] : [];
}

/** Of these files, and of those that they include. */
function linesOf(folder: Folder, files: readonly string[]): string[] {
  const reached = new Set(files);
  const all: string[][] = [];
  for (const file of reached) {
    const lines = folder
      .read(file)
      .split("\n")
      .map((line) => line.replace(/(^|\s)#.*/, "").trim());
    for (const included of lines.flatMap((line) => includedBy(line, posix.dirname(file)))) reached.add(included);
    all.push(lines);
  }
  return all.flat();
}

function importsOfTests(folder: Folder): Set<string | undefined> {
  const tests = folder.files.filter((file) => file.endsWith(".py") && (isTest(file) || isTestSetup(file)));
  const texts = tests.slice(0, MOST_READ).map((file) => folder.read(file));
  return new Set(texts.flatMap((text) => text.match(/(?<=^(import|from) )\w+/gm) ?? []).map(normalName));
}

/** A package that asks pip for its own version works only once it is installed. */
function readsItsMetadata(folder: Folder): boolean {
  const tops = folder.files.filter((file) => /^(src\/)?\w+\/_*(init|version|about)_*\.py$/.test(file));
  return tops.slice(0, MOST_READ).some((file) => READS_METADATA.test(folder.read(file)));
}
