// What each package manager has downloaded or built, and how a private cache can begin with the user's.
import { copyFileSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { orUndefined } from "../system/errors.ts";
import { entriesIn, isWithin, readIfThere, realPath } from "../system/paths.ts";
import { mavenRepository, usualPlace } from "./caches.ts";
import { neededOfNpm } from "./npm-cache.ts";
import { npmSettings } from "./registries.ts";
import { expandHome } from "./secret-paths.ts";

export interface Download {
  name: string;
  /** The real path of the user's own. */
  users?: string;
  /** Where the tool looks for it, under the scratch folder. */
  place: string;
  /** Matches the name of a file that shows a project to need it. */
  project?: RegExp;
  /** These match paths within it: folders that never change and are linked whole, files that the tool rewrites, */
  whole?: RegExp;
  rewritten?: RegExp;
  /** and what it makes again from the rest. */
  skipped?: RegExp;
  /** The paths within it that a project with these files needs, if that is much less than all. */
  needed?(users: string, files: readonly string[]): Promise<string[] | undefined>;
}

const [NODE, PYTHON] = [/^package\.json$/, /\.py$|^(pyproject\.toml|requirements.*\.txt)$/];
const [GO, CARGO, YARN] = [/^go\.(mod|work)$/, /^Cargo\.toml$/, /^yarn\.lock$/];
export const PNPM = /^pnpm-(lock|workspace)\.yaml$/;

export function downloads(): Download[] {
  const { env } = process;
  const first = (...paths: (string | undefined)[]) =>
    realPath(paths.map((path) => expandHome(path ?? "")).find(isAbsolute) ?? "/");
  const [home, cache, npm] = [homedir(), usualPlace("XDG_CACHE_HOME"), npmSettings()];
  const data = env.XDG_DATA_HOME || join(home, ".local/share");
  const goSettings = readIfThere(env.GOENV || join(env.XDG_CONFIG_HOME || join(home, ".config"), "go/env"));
  const go = (name: string) => env[name] || new RegExp(`^${name}=(.+)`, "m").exec(goSettings)?.[1];
  const goPath = go("GOPATH");
  const pnpm = first(env.PNPM_HOME, join(data, "pnpm"));
  const poetry = first(env.POETRY_CACHE_DIR, join(cache, "pypoetry"));
  const inCache = (name: string, chosen?: string) => ({
    name: name.replace("/", "-"),
    users: first(chosen, join(cache, name)),
    place: `.cache/${name}`,
  });
  return [
    {
      name: "npm",
      users: first(join(first(env.npm_config_cache, env.NPM_CONFIG_CACHE, npm.cache, "~/.npm"), "_cacache")),
      place: ".npm/_cacache",
      project: NODE,
      rewritten: /^index-/,
      skipped: /^tmp$/,
      needed: neededOfNpm,
    },
    {
      name: "pnpm-store",
      users: first(npm.store_dir, join(pnpm, "store")),
      place: ".pnpm/store",
      project: PNPM,
      rewritten: /\.db(-\w+)?$/,
      skipped: /^v\d+\/(tmp|projects|links)$/,
    },
    { name: "pnpm-versions", users: first(join(pnpm, ".tools")), place: ".pnpm/.tools", project: PNPM, whole: /\// },
    { ...inCache("pnpm"), project: PNPM, skipped: /^dlx$/ },
    { ...inCache("yarn"), project: YARN, whole: /^v\d+\/npm-/ },
    {
      name: "yarn-berry",
      users: usualPlace("YARN_GLOBAL_FOLDER"),
      place: ".yarn/berry",
      project: YARN,
      rewritten: /\.json$/,
      // Plug'n'Play cannot load a package from a link to its archive.
      skipped: /\.zip$/,
    },
    {
      name: "bun",
      users: usualPlace("BUN_INSTALL_CACHE_DIR"),
      place: ".bun/install/cache",
      project: /^bun\.lockb?$/,
      skipped: /./,
    },
    {
      name: "corepack",
      users: first(env.COREPACK_HOME, join(cache, "node/corepack")),
      place: ".corepack",
      project: NODE,
      whole: /^v\d+\/[^/]+\/[^/]+$/,
      rewritten: /\.json$/,
    },
    { ...inCache("node-gyp"), project: NODE, whole: /^[^/]+$/ },
    { ...inCache("pip", env.PIP_CACHE_DIR), project: PYTHON, rewritten: /\.(lock|json)$/ },
    {
      ...inCache("uv", env.UV_CACHE_DIR),
      project: PYTHON,
      whole: /^archive-v\d+\/[^/]+$/,
      rewritten: /\.lock$|^[^/]+$|\/\.git(ignore)?$/,
      skipped: /^(builds|environments|git|interpreter)-v\d+$|\/src$/,
    },
    { ...inCache("pypoetry/cache", join(poetry, "cache")), project: /^poetry\.lock$/, rewritten: /./ },
    { ...inCache("pypoetry/artifacts", join(poetry, "artifacts")), project: /^poetry\.lock$/ },
    {
      name: "go-modules",
      users: first(go("GOMODCACHE"), goPath && join(goPath.split(":")[0] ?? "", "pkg/mod"), "~/go/pkg/mod"),
      place: "go/pkg/mod",
      project: GO,
      skipped: /^(?!cache$|cache\/download)|\.lock$|\/list$/,
    },
    { ...inCache("go-build", go("GOCACHE")), project: GO, rewritten: /-a$|^[^/]+$/ },
    {
      name: "cargo-registry",
      users: first(join(usualPlace("CARGO_HOME"), "registry")),
      place: ".cargo/registry",
      project: CARGO,
      skipped: /^(?!index|cache)|\.lock$/,
    },
    {
      name: "cargo-git",
      users: first(join(usualPlace("CARGO_HOME"), "git")),
      place: ".cargo/git",
      project: CARGO,
      whole: /^db\//,
      skipped: /^(?!db)/,
    },
    {
      name: "maven",
      users: mavenRepository(),
      place: ".m2",
      project: /^pom\.xml$/,
      rewritten: /SNAPSHOT|\.(repositories|lastUpdated|properties)$|maven-metadata/,
    },
    {
      name: "maven-wrapper",
      users: first("~/.m2/wrapper"),
      place: ".maven/wrapper",
      project: /^mvnw$/,
      whole: /^dists\/.+\//,
    },
    // Gradle reads the user's downloads by a setting of its own.
    { name: "gradle", place: ".gradle/caches" },
    {
      name: "gradle-wrapper",
      users: first(join(usualPlace("GRADLE_USER_HOME"), "wrapper")),
      place: ".gradle/wrapper",
      project: /^gradlew$/,
      whole: /^dists(\/[^/]+){3}$/,
      rewritten: /\.lck$/,
    },
  ];
}

/** For a sandbox that keeps no caches. It is opened often, so only Cargo's and Go's downloads are linked in. */
export async function seedScratch(scratch: string, workspace: string, writable: readonly string[]): Promise<void> {
  const manifests = ["Cargo.toml", "go.mod"].filter((name) => existsSync(join(workspace, name)));
  if (manifests.length === 0) return;
  for (const download of downloads()) {
    const { name, users, place, project } = download;
    const isWanted = name !== "go-build" && manifests.some((manifest) => project?.test(manifest));
    if (isWanted && users && !writable.some((folder) => isWithin(users, folder)))
      await linkIn(download, join(scratch, place));
  }
}

/** Fills `into` with links to the user's files, which a sandbox shows read-only. The folders can be added to. */
export async function linkIn(download: Download, into: string, files: readonly string[] = []): Promise<void> {
  const { users = "", whole, rewritten, skipped } = download;
  function take(path: string, isFile: boolean) {
    if (isFile && rewritten?.test(path)) orUndefined(() => copyFileSync(join(users, path), join(into, path)));
    else symlinkSync(join(users, path), join(into, path));
  }
  async function takeAll(folder: string) {
    const entries = entriesIn(join(users, folder));
    if (entries.length > 0) mkdirSync(join(into, folder), { recursive: true });
    // A cache can hold a million files, and other work must go on meanwhile.
    await setImmediate();
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (skipped?.test(path)) continue;
      if (entry.isDirectory() && !whole?.test(path)) await takeAll(path);
      else take(path, entry.isFile());
    }
  }
  const needed = await download.needed?.(users, files);
  if (!needed) return takeAll("");
  for (const path of needed.filter((path) => existsSync(join(users, path)))) {
    mkdirSync(dirname(join(into, path)), { recursive: true });
    take(path, true);
  }
}
