// Runs one whole process in a fresh folder, and measures it.
import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

const here = (path) => resolve(import.meta.dirname, path);
const folders = [];
process.on("exit", () => {
  for (const dir of folders) rmSync(dir, { recursive: true, force: true });
});

/** A folder with the workflow in it, and a way to time `command` there. */
function arena(parent, command) {
  mkdirSync(parent, { recursive: true });
  const cwd = mkdtempSync(join(parent, "bench-"));
  folders.push(cwd);
  copyFileSync(here("workflow.tsx"), join(cwd, "workflow.tsx"));
  const report = join(cwd, "report.json");
  return (args, { env, dies = false } = {}) => {
    const startedAt = Date.now();
    const before = performance.now();
    const { status, signal, stderr } = spawnSync(command[0], [...command.slice(1), ...args], {
      cwd,
      env: { PATH: process.env.PATH, HOME: cwd, SMITHERS_HOME: join(cwd, "store"), ...env },
      maxBuffer: 2 ** 30,
    });
    const seconds = (performance.now() - before) / 1000;
    if (dies ? signal !== "SIGKILL" : status !== 0) throw new Error(`${args.join(" ")}: ${stderr.subarray(-2000)}`);
    const { peakKiB, firstCallAt } = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")) : {};
    rmSync(report, { force: true });
    return { seconds, mebibytes: peakKiB / 1024, firstCall: (firstCallAt - startedAt) / 1000, bytes: sizeOf(cwd) };
  };
}

/** What the run stored. A runtime's own cache is not part of that. */
function sizeOf(dir) {
  const names = readdirSync(dir, { recursive: true }).filter((name) => !/^(workflow\.tsx|\.bun|\.cache)/.test(name));
  return names.reduce(
    (sum, name) => sum + (statSync(join(dir, name)).isFile() ? statSync(join(dir, name)).size : 0),
    0,
  );
}

// Not the temporary folder, which may be in memory, where a commit costs nothing.
export const ours = () => arena(here("../.cache"), [process.execPath, here("../dist/cli/main.js")]);
export const floor = () => arena(here("../.cache"), [process.execPath, here("floor.mjs")]);

export function peer(dir) {
  const installed = (path) => join(resolve(dir), "node_modules", path);
  const { bin } = JSON.parse(readFileSync(installed("smithers-orchestrator/package.json"), "utf8"));
  return arena(resolve(dir), [installed(".bin/bun"), installed(`smithers-orchestrator/${bin.smithers}`)]);
}
