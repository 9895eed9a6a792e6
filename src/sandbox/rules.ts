// What a sandbox can read and write. No I/O: every path is absolute and has no symbolic link above it.
import { dirname, join, relative } from "node:path";
import { isWithin } from "../system/paths.ts";

export interface Rule {
  path: string;
  /** `freeze` takes away writing and reveals nothing. `hide` leaves an empty folder, or else `source`. */
  access: "write" | "read" | "freeze" | "hide";
  /** What is shown at `path`, if not the thing itself. */
  source?: string;
  /** It starts empty, so it covers what was there as `hide` does. */
  isScratch?: boolean;
  /** The folders above it stay plain ones, so that files can still be renamed from one to another. */
  isLoose?: boolean;
}

/**
 * The rule for the longest path decides and, among rules for one path, the last. All else is read-only. Gives the rules
 * that take effect, each after those around it. A backend lets none of their paths be renamed.
 */
export function settle(rules: readonly Rule[]): Rule[] {
  const settled = new Map<string, Rule>();
  const around = (path: string): Rule =>
    settled.get(path) ?? (path === "/" ? { path, access: "read" } : around(dirname(path)));

  for (const rule of rules.toSorted((a, b) => a.path.length - b.path.length)) {
    if (rule.access === "freeze" && around(rule.path).access !== "write") continue;
    settled.delete(rule.path);
    const outer = around(rule.path);
    const { isScratch } = outer;
    const isCovered = outer.access === "hide" || isScratch;
    const isNeedless = isCovered ? rule.access === "hide" : rule.access === "read" && rule.source === undefined;
    if (isNeedless) continue;
    // A plain folder above it could be renamed, and then be replaced by a copy or a link.
    if (outer.access === "write" && !rule.isLoose) {
      const between = foldersBetween(outer.path, rule.path);
      for (const path of isScratch ? between.slice(0, 1) : between) {
        const source = join(outer.source ?? outer.path, relative(outer.path, path));
        settled.set(path, isScratch ? { path, access: "hide" } : { path, access: "write", source });
      }
    }
    settled.set(rule.path, rule);
  }

  return [...settled.values()];
}

/** The one of the `settled` rules that decides for a path. */
export function ruleAt(settled: readonly Rule[], path: string): Rule {
  return settled.findLast((rule) => isWithin(path, rule.path)) ?? { path: "/", access: "read" };
}

/** Outermost first. */
function foldersBetween(outer: string, inner: string): string[] {
  const parent = dirname(inner);
  return parent === outer ? [] : [...foldersBetween(outer, parent), parent];
}
