// Installs the pinned vendor CLIs, then runs the live tests with loopback as their only network.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  folderOf,
  isInstalled,
  isWanted,
  lacksNode,
  NEW_NODE,
  RELEASE,
  releasedCli,
  VENDORS,
} from "../test/live/support/vendors.mjs";

function install(vendor) {
  const { name, version, scripts } = VENDORS[vendor];
  const cwd = folderOf(vendor);
  console.error(`Installing ${name}@${version}`);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), '{ "private": true }\n');
  const flags = ["--no-audit", "--no-fund", "--loglevel=error", `--ignore-scripts=${!scripts}`];
  try {
    execFileSync("npm", ["install", "--prefix", cwd, ...flags, `${name}@${version}`], { cwd, stdio: ["ignore", 2, 2] });
  } catch (error) {
    rmSync(cwd, { recursive: true, force: true });
    throw error;
  }
}

// An ordinary user needs a user namespace for this, and gives up its capabilities once loopback is up.
const isRoot = process.getuid() === 0;
const asUser = isRoot ? [] : ["--user", "--map-current-user", "--keep-caps"];
const dropCapabilities = isRoot ? "" : "setpriv --ambient-caps=-all --inh-caps=-all";
const script = `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec ${dropCapabilities} "$@"`;
const offline = (command, stdio) =>
  spawnSync("unshare", [...asUser, "--net", "sh", "-c", script, "sh", ...command], { stdio });

const probe = offline(["true"], "pipe");
if (probe.status !== 0) {
  const reason = probe.error?.message ?? probe.stderr.toString().trim();
  console.error(`Skipping the live tests: they need a network namespace (Linux, unshare and ip). ${reason}`);
  // CI must not pass without them.
  process.exit(process.env.CI ? 1 : 0);
}

function installFromCondaForge(folder, spec, otherwise) {
  console.error(`Installing ${spec}`);
  const source = ["--override-channels", "--channel", "conda-forge"];
  const create = ["create", "--yes", "--quiet", "--prefix", folderOf(folder), ...source, spec];
  if (spawnSync("micromamba", create, { stdio: ["ignore", 2, 2] }).status === 0) return;
  console.error(otherwise);
  if (process.env.CI) process.exit(1);
}

function buildRelease() {
  const archive = spawnSync("git", ["archive", RELEASE], { maxBuffer: Infinity });
  if (archive.status !== 0) return console.error(`Skipping release ${RELEASE}: this clone lacks that commit.`);
  console.error(`Building release ${RELEASE}`);
  const cwd = folderOf(RELEASE);
  mkdirSync(cwd, { recursive: true });
  execFileSync("tar", ["-x"], { cwd, input: archive.stdout });
  const flags = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["ci", ...flags], { cwd, stdio: ["ignore", 2, 2] });
  execFileSync("npm", ["run", "--silent", "build"], { cwd, stdio: ["ignore", 2, 2] });
}

if (!existsSync(releasedCli)) buildRelease();
const wanted = Object.keys(VENDORS).filter(isWanted);
if (wanted.some(lacksNode)) {
  const skipped = `Skipping ${wanted.filter(lacksNode).join(", ")}: they need Node 24.16, or micromamba to install it.`;
  installFromCondaForge("node", NEW_NODE, skipped);
}
if (!existsSync(join(folderOf("temporal"), "bin", "temporal"))) {
  installFromCondaForge("temporal", "temporalio-cli", "Skipping Temporal: its server is installed with micromamba.");
}
if (!existsSync(join(folderOf("gitea"), "bin", "gitea"))) {
  installFromCondaForge("gitea", "gitea=1.25.5", "Skipping Gitea: it is installed with micromamba.");
}
if (!existsSync(join(folderOf("otel-tui"), "bin", "otel-tui"))) {
  installFromCondaForge("otel-tui", "otel-tui=0.7.1", "Skipping otel-tui: it is installed with micromamba.");
}
for (const vendor of wanted) if (!isInstalled(vendor) && !lacksNode(vendor)) install(vendor);
const schemas = execFileSync(process.execPath, ["test/support/forges/schemas/install.mjs"], { encoding: "utf8" });
process.env.SMITHERS_TEST_SCHEMAS = schemas.trim();
const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", "--project", "live"];
process.exit(offline([...vitest, ...process.argv.slice(2)], "inherit").status ?? 1);
