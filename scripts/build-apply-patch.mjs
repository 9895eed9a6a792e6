// Builds dist/bin, the folder that the built-in agent's shell has on its PATH. It needs nothing else of the package.
import { writeFileSync } from "node:fs";
import { build } from "rolldown";

/** A project's NODE_OPTIONS may name a loader or a flag that our Node does not have. */
const LAUNCHER = `#!/bin/sh
NODE_OPTIONS= exec "\${SMITHERS_NODE:-node}" "\${0%/*}/apply-patch.cjs" "$@"
`;

export async function buildApplyPatch() {
  await build({
    input: "./src/coding-agent/patch/main.ts",
    platform: "node",
    // CommonJS spares Node the start of its module loader.
    output: { file: "dist/bin/apply-patch.cjs", format: "cjs", comments: false, charset: "ascii" },
  });
  // npm does not pack symbolic links.
  for (const name of ["apply-patch", "apply_patch", "applypatch"]) {
    writeFileSync(`dist/bin/${name}`, LAUNCHER, { mode: 0o755 });
  }
}
