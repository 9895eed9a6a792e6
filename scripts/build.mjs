// Builds a fresh dist/. The code is bundled because Node spends longer on finding three hundred small modules than a
// short run takes.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "rolldown";
import { buildApplyPatch } from "./build-apply-patch.mjs";
import { buildDashboard } from "./build-dashboard.mjs";
import { licencesOf } from "./licences.mjs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
/** The package's exports, and the files that are started or loaded by path. Each keeps its place. */
const ENTRIES = [
  ...Object.values(manifest.builtIns),
  "index",
  "cli/main",
  "runs/local/background-main",
  "runs/temporal/workflow-main",
  "runs/temporal/watchdog-main",
  "runs/temporal/workflows",
  "testing/index",
  "tools/index",
  "upgrade/workflow",
  "workflow/jsx-runtime",
  "compat/mdx-plugin",
  "loader/zod",
];
/** These go in with their own dependencies. The rest stay outside, and load on first use. */
const BUNDLED = [
  // Nearly every command loads these.
  ...["zod", "commander", "tinyqueue"],
  // Installed whole, these would take 28 MB.
  ...["@aws-sdk/credential-provider-node", "google-auth-library"],
  // And these 29 MB.
  ...Object.keys(manifest.devDependencies).filter((name) => name.startsWith("@opentelemetry/")),
];
/** Each chunk takes all that its roots import, less what an earlier one took. Without these there would be eighty. */
const CHUNKS = {
  store: ["store/database", "runs/open"],
  terminal: ["cli/exit", "cli/flags", "cli/run-text", "cli/event-lines"],
  // This one has zod, which a report does not need.
  requests: ["runs/requests"],
  library: ["index", "workflow/jsx-runtime"],
};

function importedFrom(roots) {
  let reached;
  return (id, graph) => {
    if (!reached) {
      reached = new Set(roots.map((root) => resolve(`src/${root}.ts`)));
      for (const each of reached) for (const next of graph.getModuleInfo(each)?.importedIds ?? []) reached.add(next);
    }
    return reached.has(id);
  };
}

const groups = Object.entries(CHUNKS).map(([name, roots]) => {
  const holds = importedFrom(roots);
  return { debugName: name, name: (id, graph) => (holds(id, graph) ? name : null) };
});

rmSync("dist", { recursive: true, force: true });
execFileSync("tsc", ["--emitDeclarationOnly"], { stdio: "inherit" });
const { output } = await build({
  input: Object.fromEntries(ENTRIES.map((name) => [name, `./src/${name}`])),
  platform: "node",
  external: (id, importer) => /^[^./]/.test(id) && !BUNDLED.includes(id) && !importer?.includes("/node_modules/"),
  preserveEntrySignatures: "strict",
  // One folder deep like the sources, so that a path from `import.meta.url` means the same in both.
  output: {
    dir: "dist",
    chunkFileNames: "chunks/[name].js",
    codeSplitting: { groups },
    comments: false,
    charset: "ascii",
  },
});
// On Node 20 the hooks run on a thread of their own, which would load the shared chunks a second time.
await build({
  input: "./src/loader/module-hooks.ts",
  platform: "node",
  external: (id) => /^[^./]/.test(id),
  output: { file: "dist/loader/module-hooks.js", comments: false, charset: "ascii" },
});
await buildApplyPatch();
await buildDashboard();
chmodSync("dist/cli/main.js", 0o755);
writeFileSync("dist/BUNDLED-LICENSES.txt", licencesOf(output));
