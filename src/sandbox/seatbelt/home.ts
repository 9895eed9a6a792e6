// Seatbelt cannot put one file in another's place. So commands get a home of links to the user's own, in which a harmless
// version stands in for each file that holds a secret, and `Library/Caches` is private.
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { orUndefined } from "../../system/errors.ts";
import { foldersUpFrom } from "../../system/folders-up.ts";
import { entriesIn, isWithin, readIfThere, realPath } from "../../system/paths.ts";
import { mixedPaths } from "../mixed-files.ts";
import type { SandboxPlan } from "../plan.ts";
import { type Rule, settle } from "../rules.ts";
import { isUsersSetting } from "./git-settings.ts";

const CACHES = "Library/Caches";
/** `~/Library` holds keychains, mail, cookies and every application's logins. These are the toolchains in it. */
const TOOLS = `Android Developer Fonts Frameworks Java Python pnpm Preferences/pnpm
  Caches/Cypress Caches/ms-playwright Caches/pypoetry/virtualenvs`.split(/\s+/);
const IN_SUPPORT = ["fnm", "go", "pip", "pipx", "pypoetry/venv", "uv/python", "uv/tools"];

export function libraryRules(): Rule[] {
  const names = [...TOOLS, ...IN_SUPPORT.map((name) => `Application Support/${name}`)];
  const paths = names.map((name) => join(realPath(homedir()), "Library", name));
  return paths.flatMap((path) => (lstatSync(path, { throwIfNoEntry: false }) ? { path, access: "read" } : []));
}

/** Makes it at `home`. Gives the substitute of each hidden file, by its real path. */
export function makeHome(home: string, { scratch, rules, gitSettings }: SandboxPlan): Map<string, string> {
  const users = realPath(homedir());
  const settled = settle(rules);
  const substitutes = new Map(
    settled.flatMap(({ path, access, source }) => (access === "hide" && source ? [[path, source] as const] : [])),
  );
  const targets = new Map<string, string>();
  const names = [
    ...mixedPaths().map((path) => relative(homedir(), path)),
    ...gitSettings.map(realPath).flatMap((path) => (isUsersSetting(path) ? relative(users, path) : [])),
  ];
  for (const name of new Set(names)) {
    const real = realPath(join(users, name));
    const substitute = substitutes.get(real);
    const text = readIfThere(substitute ?? real);
    const adapted = text
      // Git would compare the repository's path with this home's.
      .replace(/(gitdir(?:\/i)?:)~(?=\/)/g, (_, start) => start + users)
      .replace(/(?<=^[\t ]{0,9}path ?= ?)\/\S+/gm, (included) => substitutes.get(realPath(included)) ?? included);
    if (adapted !== text) {
      const copy = `${home}-${name.replaceAll("/", "-")}`;
      writeFileSync(copy, adapted);
      targets.set(name, copy);
    } else if (substitute) targets.set(name, substitute);
    // Cargo and Gradle find theirs by a link among their caches.
    const link = join(scratch, name);
    if (substitute && isWithin(realPath(dirname(link)), scratch) && lstatSync(link, { throwIfNoEntry: false })) {
      rmSync(link);
      symlinkSync(substitute, link);
    }
  }

  const [caches, ownCaches] = [join(users, CACHES), join(scratch, ".cache")];
  const shown = settled.filter(({ access }) => access !== "hide").map(({ path }) => path);
  if (!shown.includes(caches)) {
    targets.set(CACHES, ownCaches);
    for (const path of shown.filter((path) => isWithin(path, caches))) {
      const link = join(ownCaches, relative(caches, path));
      // What is there already may lead out of the scratch folder.
      if (!isWithin(realPath(link), scratch)) continue;
      mkdirSync(dirname(link), { recursive: true });
      orUndefined(() => symlinkSync(path, link));
    }
  }

  const opened = new Set([...targets.keys()].flatMap((name) => foldersUpFrom(dirname(`/${name}`))));
  for (const folder of opened) {
    mkdirSync(join(home, folder), { recursive: true });
    for (const entry of entriesIn(join(users, folder))) {
      const name = join(folder, entry.name);
      if (opened.has(name) || targets.has(name.slice(1))) continue;
      symlinkSync(substitutes.get(join(users, name)) ?? join(users, name), join(home, name));
    }
  }
  for (const [name, target] of targets) symlinkSync(target, join(home, name));
  return substitutes;
}
