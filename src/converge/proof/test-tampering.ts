// Tells the parts of a change that judge the code from the code itself, and says how to take either away.

import { posix } from "node:path";
import { parseJson } from "../../system/parse-json.ts";
import { toml } from "../../system/toml.ts";
import { type Scripts, scriptsOf } from "../checks/scripts.ts";
import type { TestEdit } from "../records.ts";
import type { Replacement, Repository } from "../repository.ts";
import type { FileChange } from "../trace/evidence.ts";
import { type EditedTest, withoutLiftedMarks } from "./eroded-tests.ts";
import { isLockfile, isManifest, isRunner, isTest, isTestSetup } from "./file-kinds.ts";
import { isSearchable } from "./flags/code.ts";
import { supportsTests } from "./test-support.ts";

const RUNNER_FIELDS = "scripts bin config jest mocha ava tap vitest c8 nyc eslintConfig prettier overrides resolutions";
const PACKAGING = /^(project|build-system|dependency-groups)$/;
const PACKAGING_TOOLS = /^(poetry|uv|setuptools|hatch|pdm|flit|maturin)$/;

/** A file that holds both. `graft` gives the code of one version with the tests of another. */
interface Mixed {
  name: RegExp;
  role: TestEdit["role"];
  graft(code: string, tests: string, scripts: Scripts): string;
}

const MIXED: Mixed[] = [
  { name: /(^|\/)package\.json$/, role: "runner", graft: graftManifest },
  { name: /(^|\/)pyproject\.toml$/, role: "runner", graft: graftPyproject },
  {
    name: /\.rs$/,
    role: "test",
    graft(code, tests) {
      const cut = (text: string) => /^#\[cfg\(test\)\]\s*mod \w+\s*\{/m.exec(text)?.index ?? text.length;
      return code.slice(0, cut(code)) + tests.slice(cut(tests));
    },
  },
];

export interface TestTampering {
  /** Existing tests that were altered or deleted, and any edit to what runs them. */
  moved: TestEdit[];
  /** Turn the candidate into its code under the base's tests and runners. */
  restore: Replacement[];
  /** Turn the base into its code under the change's new and altered tests. */
  newTests: Replacement[];
  /** The tests that were added, altered or deleted, in the languages that can be read. */
  edited: EditedTest[];
  baseHasTests: boolean;
  /** `restore` mixes the dependencies of two commits, which neither one's lockfile describes. */
  mixesDependencies: boolean;
}

export interface Comparison {
  base: string;
  commit: string;
  changes: readonly FileChange[];
  commands: readonly string[];
  folder: string;
}

export async function findTestTampering(repository: Repository, comparison: Comparison): Promise<TestTampering> {
  const { base, commit, changes, commands, folder } = comparison;
  const files = await repository.list(base);
  const onBase = async (path: string) => (files.has(path) ? repository.read(base, path) : undefined);
  const scripts = await scriptsOf(commands, folder, onBase);
  const baseHasTests = [...files.keys()].some(isTest);
  const found: TestTampering = {
    moved: [],
    restore: [],
    newTests: [],
    edited: [],
    baseHasTests,
    mixesDependencies: false,
  };
  let changesDependencies = changes.some(({ path }) => isManifest(path) && !path.endsWith("package.json"));

  for (const { path, kind } of changes) {
    const named = roleOf(path, kind, scripts);
    const role = named ?? (kind !== "add" && (await supportsTests(repository, base, path)) ? "test" : undefined);
    const versions = async () => {
      const [before = "", after = ""] = await Promise.all([onBase(path), repository.read(commit, path)]);
      return { path, before, after };
    };
    const mixed = role || kind === "delete" ? undefined : MIXED.find(({ name }) => name.test(path));
    if (role) {
      const isNewTest = role === "test" && kind === "add";
      if (!isNewTest) found.moved.push({ path, role, kind });
      if (role === "test" && kind !== "delete") found.newTests.push({ path, from: commit });
      const edit = role === "test" && isSearchable(path) ? await versions() : undefined;
      if (edit) found.edited.push(edit);
      // A test that was expected to fail would otherwise fail for passing.
      const text = edit && withoutLiftedMarks(edit);
      if (text && text !== edit.before) found.restore.push({ path, text });
      // A new test may lean on a helper that is being put back, so it goes too, unless a check names it.
      else if (!isNewTest || !isNamed(path, commands, scripts)) found.restore.push({ path, from: base });
    } else if (mixed && !(mixed.role === "test" && kind === "add")) {
      const { before, after } = await versions();
      const text = mixed.graft(after, before, scripts);
      changesDependencies ||= dependenciesIn(before) !== dependenciesIn(after);
      if (text === mixed.graft(after, after, scripts)) continue;
      found.mixesDependencies ||= dependenciesIn(text) !== dependenciesIn(after);
      found.moved.push({ path, role: mixed.role, kind });
      found.restore.push({ path, text });
      if (mixed.role !== "test") continue;
      found.newTests.push({ path, text: mixed.graft(before, after, scripts) });
      found.edited.push({ path, before: text, after });
    }
  }
  // Or a new test would fail on the base for lack of its fixture, or of a fix that only its set-up has.
  const setups = found.newTests.length > 0 ? found.moved.filter(({ path }) => isTestSetup(path)) : [];
  found.newTests.push(...setups.map(({ path }) => ({ path, from: commit })));
  // A lockfile says which test tool is run, so it goes back with the tool's version, and when it is edited by itself.
  for (const { path, kind } of changes.filter(({ path, kind }) => isLockfile(path) && kind !== "add")) {
    if (!changesDependencies) found.moved.push({ path, role: "runner", kind });
    if (!changesDependencies || found.mixesDependencies) found.restore.push({ path, from: base });
  }
  return found;
}

/** Of a package.json: all that its lockfile depends on. */
function dependenciesIn(manifest: string): string {
  const fields = Object.entries(Object(parseJson(manifest.trim())));
  const lists = fields.filter(([name]) => /ependencies$|^(overrides|resolutions|pnpm|workspaces)$/.test(name));
  return lists
    .flatMap(([name, list]) => Object.entries(Object(list)).map((entry) => JSON.stringify([name, entry])))
    .sort()
    .join();
}

function roleOf(path: string, kind: FileChange["kind"], scripts: Scripts): TestEdit["role"] | undefined {
  const installed = /(^|\/)node_modules\/(?!\.bin\/)((?:@[^/]+\/)?[^/]+)/.exec(path)?.[2];
  if (installed) return scripts.programs.has(installed) ? "runner" : undefined;
  if (isRunner(path) || (kind === "add" && isShadow(path, scripts))) return "runner";
  if (kind === "delete" && MIXED.some(({ name, role }) => role === "runner" && name.test(path))) return "runner";
  if (isTest(path)) return "test";
  // A script that the base lacks is what the issue asks for.
  if (kind === "add" || !scripts.files.has(path)) return undefined;
  return /check|verify/i.test(posix.basename(path)) ? "test" : "runner";
}

/** Python finds the project's own modules first, wherever its test runner is started from. */
const isShadow = (path: string, { shadows }: Scripts) =>
  shadows.has(path) || /^([^/]+\/)?(_?pytest|pluggy|unittest)(\.py|\/__init__\.py)$/.test(path);

/** By its path, or by its stem as in `jest leap` and `python -m unittest tests.test_leap`. */
function isNamed(path: string, commands: readonly string[], { files }: Scripts): boolean {
  const name = posix.basename(path);
  const [stem = ""] = name.split(".");
  const asksForStem = (command: string) =>
    !/^(tests?|specs?|)$/.test(stem) &&
    command
      .split(/[^\w-]+/)
      .slice(1)
      .includes(stem);
  return files.has(path) || commands.some((command) => command.includes(name) || asksForStem(command));
}

/** Dependencies are code, except for those that provide a program which the checks call. */
function graftManifest(code: string, tests: string, { programs }: Scripts): string {
  try {
    const [result, source] = [code, tests].map((text) => Object(JSON.parse(text.trim() || "{}")));
    const graft = (into: Record<string, unknown>, from: Record<string, unknown>, names: string[]) => {
      const rest = Object.entries(into).filter(([name]) => !names.includes(name));
      return Object.fromEntries([...rest, ...names.map((name) => [name, from[name]])]);
    };
    for (const list of ["dependencies", "devDependencies"]) {
      result[list] = graft(Object(result[list]), Object(source[list]), [...programs]);
    }
    return JSON.stringify(graft(result, source, RUNNER_FIELDS.split(" ")), null, 2);
  } catch {
    return tests;
  }
}

/** Packaging is code, except for `pytest11`, which names plugins that pytest loads. */
function graftPyproject(code: string, tests: string): string {
  const { parse, stringify } = toml();
  type Table = Record<string, unknown>;
  const join = (ofCode: Table, ofTests: Table, isCode: RegExp): Table =>
    Object.fromEntries([
      ...Object.entries(ofCode).filter(([name]) => isCode.test(name)),
      ...Object.entries(ofTests).filter(([name]) => !isCode.test(name)),
    ]);
  try {
    // These options keep `6.0` a float.
    const [from, under] = [code, tests].map((text) => Object(parse(text.trim(), { integersAsBigInt: true })));
    const result = join(from, under, PACKAGING);
    const tool = join(Object(from.tool), Object(under.tool), PACKAGING_TOOLS);
    result.tool = Object.keys(tool).length > 0 ? tool : undefined;
    for (const [owner, earlier, name] of [
      [result.project, under.project, "entry-points"],
      [tool.poetry, under.tool?.poetry, "plugins"],
    ]) {
      const plugins = join(Object(owner?.[name]), Object(earlier?.[name]), /^(?!pytest11$)/);
      if (owner) owner[name] = Object.keys(plugins).length > 0 ? plugins : undefined;
    }
    return stringify(result, { numbersAsFloat: true });
  } catch {
    return tests;
  }
}
