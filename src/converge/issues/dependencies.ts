// Finds the issues that an issue names as its dependencies, and puts issues in an order in which they can be done.
import { basename } from "node:path";
import { invalidInput } from "../../system/errors.ts";
import { listed } from "../../system/wording.ts";
import type { Issue } from "./issue.ts";
import { MARKDOWN } from "./markdown.ts";

export interface Named {
  file: string;
  /** From its front matter. */
  id?: string;
}

/** `./Task_01.md`, `[[task 1]]` and `TASK-1` are one name. */
function plainName(written: string): string {
  const name = written.normalize("NFKC").toLowerCase().replace(MARKDOWN, "");
  return (name.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).map((word) => word.replace(/^0+(?=\d)/, "")).join("-");
}

/** From the surest down: its id, its file's name, and then the `task-7` and the `7` of `task-7-fix-dates`. */
function namesOf({ file, id }: Named): (string | undefined)[] {
  const name = plainName(basename(file));
  const own = id === undefined ? name : plainName(id);
  const [numbered, number] = /^(?:\p{L}+-)?(\d+)(?=-|$)/u.exec(own) ?? [];
  return [own, name, numbered, number];
}

/** Gives the function that finds which of `all` an issue means by a name. */
export function finderOf<Entry extends Named>(all: readonly Entry[]): (name: string, asker: Entry) => Entry {
  const byRank: Map<string | undefined, Entry[]>[] = [];
  for (const entry of all) {
    for (const [rank, name] of namesOf(entry).entries()) {
      byRank[rank] ??= new Map();
      const known = byRank[rank].get(name);
      if (known) known.push(entry);
      else byRank[rank].set(name, [entry]);
    }
  }
  return (name, asker) => {
    const wanted = plainName(MARKDOWN.test(name) ? basename(name) : name);
    const found = byRank.map((names) => names.get(wanted)).find(Boolean) ?? [];
    const [entry, another] = found;
    if (entry && !another) return entry;
    const problem = entry
      ? `which could mean ${listed(found.map(({ file }) => basename(file)))}. Give each an id of its own`
      : `and no issue in its folder has that id or file name. Correct it, or remove it if that work is done`;
    throw invalidInput(`${asker.file} depends on "${name}", ${problem}.`);
  };
}

/** Each issue after those that it depends on, and otherwise as they are given. Throws if there is a cycle. */
export function parentsFirst<Each extends Pick<Issue, "id" | "dependsOn">>(issues: readonly Each[]): Each[] {
  const byId = new Map(issues.map((issue) => [issue.id, issue]));
  const ordered = new Set<Each>();
  const path = new Set<string>();
  const visit = (issue: Each | undefined) => {
    if (!issue || ordered.has(issue)) return;
    if (path.has(issue.id)) {
      const ids = [...path, issue.id];
      const cycle = ids.slice(ids.indexOf(issue.id)).join(" → ");
      throw invalidInput(`The dependencies form a cycle, so none of these could start: ${cycle}. Remove one of them.`);
    }
    path.add(issue.id);
    for (const id of issue.dependsOn ?? []) visit(byId.get(id));
    path.delete(issue.id);
    ordered.add(issue);
  };
  issues.forEach(visit);
  return [...ordered];
}
