// Builds a fresh dist/. The code is bundled because Node spends longer on finding two hundred small modules than a
// short run takes. Dependencies stay outside, so that Smithers and its users share one zod.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { build } from "rolldown";

/** The package's exports, and the files that are started or loaded by path. Each keeps its place. */
const ENTRIES = [
  "index",
  "cli/main",
  "control/background-main",
  "testing/index",
  "tools/index",
  "upgrade/workflow",
  "workflow/jsx-runtime",
  "workflow/mdx-plugin",
  "workflow/module-hooks",
];

rmSync("dist", { recursive: true, force: true });
execFileSync("tsc", ["--emitDeclarationOnly"], { stdio: "inherit" });
await build({
  input: Object.fromEntries(ENTRIES.map((name) => [name, `./src/${name}`])),
  platform: "node",
  external: /^[^./]/,
  preserveEntrySignatures: "strict",
  // One folder deep like the sources, so that a path from `import.meta.url` means the same in both.
  output: { dir: "dist", chunkFileNames: "chunks/[name].js", minifyInternalExports: false },
});
chmodSync("dist/cli/main.js", 0o755);
