// The commands of a Python project: with uv, with Poetry, or with whatever `python3` is.
import { spawnSync } from "node:child_process";
import { shellCommand } from "../../../system/shell-quote.ts";
import type { Folder, Proposal } from "./folder.ts";
import { holdsPytest, type Pyproject, pyprojectIn, testSet } from "./pyproject.ts";
import { needsOf } from "./python-needs.ts";

const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/;
const SETTINGS = /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|.*requirements.*\.txt)$/;
const MOST_TESTS_READ = 300;
const IN_VENV = 'PATH="$PWD/.venv/bin:$PATH" ';

export function pythonCheck(folder: Folder): Proposal | undefined {
  const runner = runnerOf(folder);
  if (!runner) return undefined;
  const project = pyprojectIn(folder);
  const { args, from, isPytest } = runner;
  if (usesUv(folder)) {
    const undeclared = isPytest && !folder.upward().some((above) => above.read("uv.lock").includes('name = "pytest"'));
    return { command: `uv run ${uvFlags(folder, project)}${undeclared ? " --with pytest" : ""} python ${args}`, from };
  }
  if (usesPoetry(folder, project)) return { command: `poetry run python ${args}`, from };
  const { names, isPackage } = needsOf(folder, project);
  const inVenv = lacksAny(isPytest ? [...names, "pytest"] : names);
  // Unless pip installs the project itself, its source must be found where it is.
  const isInSrc = !folder.has("src/__init__.py") && folder.files.some((file) => /^src\/.*\.py$/.test(file));
  const start = (inVenv ? IN_VENV : "") + (isInSrc && !(inVenv && isPackage) ? "PYTHONPATH=src " : "");
  return { command: `${start}python3 ${args}`, from };
}

/** `check` is the proposed one. A virtual environment of pip's is made only for a check that uses it. */
export function pythonInstall(folder: Folder, check: Proposal | undefined): string | undefined {
  const runner = runnerOf(folder);
  // In another language's project, Python with no tests is there for the documentation or the like.
  if (!runner && check && !/^(make|just) /.test(check.command)) return undefined;
  const project = pyprojectIn(folder);
  if (usesUv(folder)) return `uv sync ${uvFlags(folder, project)}`;
  if (usesPoetry(folder, project)) {
    const set = testSet(project, (group) => !project.optionalGroups.includes(group));
    const flag = set ? ` ${shellCommand(set.kind === "group" ? "--with" : "--extras", set.name)}` : "";
    // Poetry cannot install without writing a lockfile.
    return `poetry install --no-interaction${flag}${folder.has("poetry.lock") ? "" : " && rm -f poetry.lock"}`;
  }
  if (!runner || !check?.command.startsWith(IN_VENV)) return undefined;
  const { isPackage, extras, files, packages, names } = needsOf(folder, project);
  const wanted = [
    ...(isPackage ? ["-e", extras.length > 0 ? `.[${extras.join(",")}]` : "."] : []),
    ...packages,
    ...files.flatMap((file) => ["-r", file]),
    ...(runner.isPytest && ![...packages, ...names].some(holdsPytest) ? ["pytest"] : []),
  ];
  return `python3 -m venv .venv && ${shellCommand(".venv/bin/pip", "install", ...wanted)}`;
}

/** pytest also runs unittest's tests, but a project that has no use for it may not have it. */
function runnerOf(folder: Folder): { args: string; from: string; isPytest: boolean } | undefined {
  const pytest = (from: string) => ({ args: "-m pytest", from, isPytest: true });
  const settings = folder.find(/^(\.?pytest\.(ini|toml)|conftest\.py)$/) ?? folder.find(SETTINGS, /pytest/);
  if (settings) return pytest(settings);
  if (folder.find(/^manage\.py$/, /django/)) return { args: "manage.py test -v 2", from: "manage.py", isPytest: false };
  const depth = (file: string) => file.split("/").length;
  const isProject = folder.find(SETTINGS) !== undefined;
  const tests = folder.files
    .filter((file) => TEST_FILE.test(file) && (isProject || /^([^/]+$|tests?\/)/.test(file)))
    .sort((a, b) => depth(a) - depth(b))
    .slice(0, MOST_TESTS_READ);
  const needsPytest = tests.find((file) =>
    /^((import|from) pytest|(async )?def test_|class Test\w*:)/m.test(folder.read(file)),
  );
  const first = tests.find((file) => /(^|\/)test[^/]*$/.test(file) && /unittest|TestCase/.test(folder.read(file)));
  if (needsPytest || !first) {
    const from = needsPytest ?? tests.find((file) => /(^|\/)test_/.test(file));
    return from ? pytest(from) : undefined;
  }
  // Discovery enters only packages, so it starts in the innermost folder that is not one.
  const folders = first.split("/").slice(0, -1);
  const end = folders.findLastIndex((_, at) => !folder.has([...folders.slice(0, at + 1), "__init__.py"].join("/")));
  const start = end < 0 ? "" : ` -s ${shellCommand(folders.slice(0, end + 1).join("/"))}`;
  return { args: `-m unittest discover -v${start}`, from: first, isPytest: false };
}

function usesUv(folder: Folder): boolean {
  const isWorkspace = (above: Folder) => above.has("uv.lock") && pyprojectIn(above).isUvWorkspace;
  if (folder.has("uv.lock")) return true;
  return folder.has("pyproject.toml") && !folder.has("poetry.lock") && folder.upward().some(isWorkspace);
}

function uvFlags(folder: Folder, project: Pyproject): string {
  // A member's tests often rely on the tools of the workspace's root.
  const root = pyprojectIn(folder.upward().find((above) => above.has("uv.lock")) ?? folder);
  const source = project.sets.some(({ requirements }) => requirements.some(holdsPytest)) ? project : root;
  const set = testSet(source, (group) => project.uvGroups === "all" || project.uvGroups.includes(group));
  const packages = root.isUvWorkspace ? ["--all-packages"] : [];
  return shellCommand("--locked", ...packages, ...(set ? [`--${set.kind}`, set.name] : []));
}

const usesPoetry = (folder: Folder, project: Pyproject) => folder.has("poetry.lock") || project.isPoetry;

/** A `python3` that has the project's dependencies is the environment that the user works in, and is left to it. */
function lacksAny(names: readonly string[]): boolean {
  if (names.length === 0) return false;
  const script = "import sys, importlib.metadata as m; [m.distribution(name) for name in sys.argv[1:]]";
  return spawnSync("python3", ["-c", script, ...names], { cwd: "/", stdio: "ignore", timeout: 20_000 }).status === 1;
}
