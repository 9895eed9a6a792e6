import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

export default defineConfig({
  oxc: { jsx: { runtime: "automatic", importSource: "smithers-orchestrator" } },
  resolve: {
    alias: [
      { find: /^smithers-orchestrator$/, replacement: source("index.ts") },
      { find: /^smithers-orchestrator\/jsx(-dev)?-runtime$/, replacement: source("workflow/jsx-runtime.ts") },
      { find: /^smithers-orchestrator\/(\w+)$/, replacement: source("$1/index.ts") },
    ],
  },
  test: {
    globalSetup: ["test/support/modules.ts"],
    setupFiles: ["test/support/isolate.ts"],
    // These only catch hangs. They are generous because many tests start real processes on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests wait on child processes, so the default of one worker on two cores leaves half the machine idle.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      { extends: true, test: { name: "unit", include: ["test/**/*.test.{ts,tsx}"], exclude: ["test/live/**"] } },
      { extends: true, test: { name: "live", include: ["test/live/**/*.test.{ts,tsx}"] } },
    ],
  },
});
