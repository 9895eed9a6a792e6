// What a pyproject.toml says of a project's dependencies, in the standard tables and in Poetry's and uv's.

import { z } from "zod";
import { invalidInput, messageOf } from "../../../system/errors.ts";
import { toml } from "../../../system/toml.ts";
import type { Folder } from "./folder.ts";

export type Pyproject = ReturnType<typeof pyprojectIn>;
export type RequirementSet = { kind: "group" | "extra"; name: string; requirements: string[] };

const Names = z.array(z.string()).catch([]);
const Keys = z.record(z.string(), z.unknown()).transform(Object.keys).catch([]);
const Lists = z.record(z.string(), Names).catch({});
const Poetry = z.object({
  dependencies: z.record(z.string(), z.unknown()).catch({}),
  "dev-dependencies": Keys,
  extras: Lists,
  group: z.record(z.string(), z.object({ optional: z.boolean().catch(false), dependencies: Keys })).catch({}),
});
const Uv = z.object({
  workspace: z.unknown().optional(),
  "dev-dependencies": Names,
  "default-groups": z.union([z.literal("all"), z.array(z.string())]).catch(["dev"]),
});
const Included = z.union([z.string(), z.object({ "include-group": z.string() })]);
const File = z.object({
  "build-system": z.unknown().optional(),
  project: z
    .object({ name: z.string().optional(), dependencies: Names, "optional-dependencies": Lists })
    .optional()
    .catch(undefined),
  "dependency-groups": z.record(z.string(), z.array(Included)).catch({}),
  tool: z
    .object({ poetry: Poetry.optional(), uv: Uv.optional(), tox: z.object({ env_run_base: Lists }).optional() })
    .catch({}),
});

export function pyprojectIn(folder: Folder) {
  const { project, tool, "dependency-groups": groups, "build-system": backend } = File.parse(tomlIn(folder));
  const { poetry, uv, tox } = tool;
  const expanded = (name: string): string[] => {
    const reached = new Set([name]);
    for (const group of reached)
      for (const entry of groups[group] ?? []) if (typeof entry !== "string") reached.add(entry["include-group"]);
    return [...reached].flatMap((group) => groups[group] ?? []).filter((entry) => typeof entry === "string");
  };
  const poetryGroups = Object.entries(poetry?.group ?? {});
  const group = (name: string, requirements: string[]): RequirementSet => ({ kind: "group", name, requirements });
  const extras = Object.entries({ ...poetry?.extras, ...project?.["optional-dependencies"] });
  const sets = [
    ...Object.keys(groups).map((name) => group(name, expanded(name))),
    ...poetryGroups.map(([name, { dependencies }]) => group(name, dependencies)),
    group("dev", [...(uv?.["dev-dependencies"] ?? []), ...(poetry?.["dev-dependencies"] ?? [])]),
    ...extras.map(([name, requirements]): RequirementSet => ({ kind: "extra", name, requirements })),
  ];
  return {
    name: project?.name,
    dependencies: project?.dependencies ?? [],
    /** Dependency groups, then extras. */
    sets: sets.filter(({ requirements }) => requirements.length > 0),
    isPackage: backend !== undefined,
    isPoetry: poetry !== undefined,
    /** Those that Poetry installs only when asked. */
    optionalGroups: poetryGroups.flatMap(([name, { optional }]) => (optional ? name : [])),
    /** The lists among the settings of tox's plain environment. */
    tox: tox?.env_run_base ?? {},
    isUvWorkspace: uv?.workspace !== undefined,
    /** Those that uv installs unasked. */
    uvGroups: uv?.["default-groups"] ?? ["dev"],
  };
}

/** The group or extra that the tests need and that must be asked for: one named for tests, or else one with pytest. */
export function testSet({ sets }: Pyproject, isDefault: (group: string) => boolean): RequirementSet | undefined {
  const comes = (set: RequirementSet) => set.kind === "group" && isDefault(set.name);
  const named = sets.filter(({ name }) => /^test(s|ing)?$/.test(name));
  const withPytest = [...named, ...sets].filter(({ requirements }) => requirements.some(holdsPytest));
  const given = new Set(sets.filter(comes).flatMap(({ requirements }) => requirements));
  const wanted = withPytest.some(comes) ? named[0] : (withPytest[0] ?? named[0]);
  return wanted?.requirements.every((requirement) => given.has(requirement)) ? undefined : wanted;
}

/** A plugin brings pytest with it. */
export const holdsPytest = (requirement: string) => /^pytest\b/i.test(requirement);

export const nameOf = (requirement: string) => /^[a-z\d][\w.-]*/i.exec(requirement.trim())?.[0];

function tomlIn(folder: Folder): unknown {
  if (!folder.has("pyproject.toml")) return {};
  const { parse } = toml();
  try {
    return parse(folder.read("pyproject.toml"));
  } catch (error) {
    const problem = `${folder.locate("pyproject.toml")} cannot be read: ${messageOf(error).split("\n")[0]}`;
    throw invalidInput(`${problem}. Mend it, or give the check and the setup yourself.`);
  }
}
