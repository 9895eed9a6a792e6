import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

/**
 * `npm test` has four minutes on two cores. A file that takes over five seconds by itself goes here, and so to
 * `npm run test:slow`, unless it is the one that runs its area from end to end.
 */
const SLOW = [
  "agents/{harnesses/field-reports,sdk/retries,structured/extract-json}",
  "catalog/labels",
  "cli/{agents,bad-input,code,converge,field-reports,gc,requests,restore,revise,sandbox-question,watch/live-view}",
  "coding-agent/patch/properties",
  "converge/{batches,cheats,checkout,commits,ecosystems,faithful,faults,hosts,installs,merge,released,sealed,strength}",
  "converge/forge/pull",
  "{cli/finish,converge/finish/*}",
  "forge/{fake-github,fake-gitlab}",
  "converge/{opening,revise,seats,secrets,verify}",
  "converge/{benchmark,untested,withheld}",
  "converge/{backlog/*,candidates}",
  "docs/samples",
  "durability/{components,crash,owners}",
  "engine/{conformance,field-reports,runaway}",
  "gateway/{actions,decisions,mcp,notifications,sockets,waking}",
  "git/{private-copy,worktree}",
  "operations/overview",
  "sandbox/seatbelt/work",
  "seats/agents-file",
  "sessions/{code-session,released,suite}",
  "snapshots/snapshots",
  "runs/temporal/settings",
  "telemetry/traces",
  "upgrade/upgrade",
  "watch/{failures,person,trust,watch}",
  "workflow/{loader,mdx}",
].map((name) => `test/${name}.test.{ts,tsx}`);

/** Node reads these certificates as it starts, which nearly triples that time. Only the live tests leave the machine. */
const env = { NODE_EXTRA_CA_CERTS: "" };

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
    globalSetup: ["test/support/modules.ts", "test/support/probe-sandbox.ts"],
    setupFiles: ["test/support/isolate.ts"],
    // These only catch hangs. They are generous because many tests start real processes on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests wait on child processes, so it takes more workers than cores to keep a small machine busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      {
        extends: true,
        test: { name: "unit", env, include: ["test/**/*.test.{ts,tsx}"], exclude: ["test/live/**", ...SLOW] },
      },
      { extends: true, test: { name: "slow", env, include: SLOW } },
      { extends: true, test: { name: "live", include: ["test/live/**/*.test.{ts,tsx}"] } },
    ],
  },
});
