// What setup.cfg and setup.py say of a project's dependencies. setup.py is read and never run, so only its literals count.
import type { Folder } from "./folder.ts";
import type { RequirementSet } from "./pyproject.ts";

const STRING = /"([^"\n]*)"|'([^'\n]*)'/g;
const isRequirement = (text: string) => /^[a-z\d][\w.-]*\s*($|[[<>=!~;@(])/i.test(text);
/** A requirement may have brackets of its own. */
const LIST = String.raw`\[((?:"[^"\n]*"|'[^'\n]*'|[^\]"']){0,5000})\]`;

export function setuptoolsIn(folder: Folder) {
  const settings = iniIn(folder, "setup.cfg");
  const script = folder.read("setup.py").replace(/(^|\s)#.*/gm, "");
  const literals = (start: string) => {
    const [, list = ""] = new RegExp(String.raw`${start}\s*${LIST}`, "i").exec(script) ?? [];
    return [...list.matchAll(STRING)].map(([, double, single]) => double ?? single ?? "").filter(isRequirement);
  };
  const option = (key: string) =>
    [...(settings.get("options")?.get(key) ?? []), ...literals(String.raw`\b${key}\s*=`)].filter(isRequirement);
  const extras = [
    ...(settings.get("options.extras_require") ?? []),
    ...["test", "tests", "testing", "dev"].map((name) => [name, literals(String.raw`["']${name}["']\s*:`)] as const),
  ];
  return {
    name: settings.get("metadata")?.get("name")?.[0] ?? /\bname\s*=\s*["']([\w.-]+)["']/.exec(script)?.[1],
    dependencies: option("install_requires"),
    forTests: option("tests_require"),
    sets: extras
      .map(([name, requirements]): RequirementSet => ({ kind: "extra", name, requirements }))
      .filter(({ requirements }) => requirements.length > 0),
  };
}

/** By section and key, the lines of each value. An indented line goes on with the value above it. */
export function iniIn(folder: Folder, file: string): Map<string, Map<string, string[]>> {
  const sections = new Map<string, Map<string, string[]>>();
  let section = new Map<string, string[]>();
  let value: string[] = [];
  for (const whole of folder.read(file).split("\n")) {
    const line = whole.replace(/^\s*;.*|(^|\s)#.*/, "");
    const [, name, key, rest = line] = /^(?:\[(.+)\]\s*$|([\w.-]+)\s*[=:](.*))/.exec(line) ?? [];
    if (name || key) value = [];
    if (name) {
      section = new Map();
      sections.set(name, section);
    } else if (rest.trim()) value.push(rest.trim());
    if (key) section.set(key, value);
  }
  return sections;
}
