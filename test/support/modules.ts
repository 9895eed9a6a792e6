// The build is a bundle. Tests that need a single module in a plain Node process take it from this unbundled copy.
import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const MODULES = new URL("../../.cache/modules/dist/", import.meta.url).href;

/** Vitest's global set-up. */
export function setup() {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const flags = ["-p", path("../.."), "--noCheck", "--declaration", "false", "--outDir", path(MODULES)];
  execFileSync(process.execPath, [path("../../node_modules/typescript/bin/tsc"), ...flags], { stdio: "inherit" });
  copyFileSync(path("../../package.json"), path(`${MODULES}../package.json`));
}
