import { copyFileSync, mkdirSync, mkdtempSync } from "node:fs";
import { join, resolve } from "node:path";

const here = (path) => resolve(import.meta.dirname, path);
export const CLI = here("../dist/cli/main.js");

/** A new folder with the benchmark's workflow and a store of its own. The caller removes it. */
export function scratchProject() {
  mkdirSync(here("../.cache"), { recursive: true });
  const cwd = mkdtempSync(here("../.cache/bench-"));
  copyFileSync(here("workflow.tsx"), join(cwd, "workflow.tsx"));
  return { cwd, env: { PATH: process.env.PATH, HOME: cwd, SMITHERS_HOME: join(cwd, "store") } };
}
