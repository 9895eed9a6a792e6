import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

// The fixtures import the package by name, so they see the built declarations, as users do.
it("infers the input, the deps argument and a compute task's result", () => {
  const args = [path("../../node_modules/typescript/bin/tsc"), "-p", path("types")];
  expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});
