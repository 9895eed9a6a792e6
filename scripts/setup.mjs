// Makes a clone ready to run: installs the dependencies if the lockfile is newer than they are, then builds.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const npm = (...args) => execFileSync("npm", args, { stdio: ["ignore", 2, 2] });

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error");
}
npm("run", "--silent", "build");
