import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The real programs that the live tests run. `scripts` is for a package that needs its own install script. */
export const VENDORS = {
  claude: { name: "@anthropic-ai/claude-code", version: "2.1.358", scripts: true },
  codex: { name: "@openai/codex", version: "0.177.3" },
  gemini: { name: "@google/gemini-cli", version: "0.72.0" },
  pi: { name: "@earendil-works/pi-coding-agent", version: "1.10.0", newNode: true },
  kimi: { name: "@moonshot-ai/kimi-code", version: "2.1.0", newNode: true },
  opencode: { name: "opencode-ai", version: "1.19.5", scripts: true },
  amp: { name: "@ampcode/cli", version: "0.0.1790142911-g7618fb", scripts: true },
  // These four would take CI past 45 minutes.
  qwen: { name: "@qwen-code/qwen-code", version: "0.24.4", newNode: true, onlyWith: "SMITHERS_TEST_DESCRIBED" },
  copilot: { name: "@github/copilot", version: "1.0.102", onlyWith: "SMITHERS_TEST_DESCRIBED" },
  droid: { name: "droid", version: "0.215.0", onlyWith: "SMITHERS_TEST_DESCRIBED" },
  cline: { name: "cline", version: "3.0.76", onlyWith: "SMITHERS_TEST_DESCRIBED" },
  // It is 650 MB, and takes up to a minute to answer.
  openclaw: { name: "openclaw", version: "2026.9.6", newNode: true, onlyWith: "SMITHERS_TEST_OPENCLAW" },
};

/** From conda-forge, for the vendors marked `newNode`, unless this is such a Node already. */
export const NEW_NODE = "nodejs>=24.16,<25";
const [major, minor] = process.versions.node.split(".").map(Number);
const nodeIsNew = (major === 24 && minor >= 16) || major > 26;

const cache = process.env.SMITHERS_TEST_VENDORS ?? fileURLToPath(new URL("../../../.cache/vendors", import.meta.url));

export const folderOf = (vendor) => join(cache, vendor);
export const binFolderOf = (vendor) => join(folderOf(vendor), "node_modules", ".bin");

export function isInstalled(vendor) {
  const { name, version } = VENDORS[vendor];
  const manifest = join(folderOf(vendor), "node_modules", name, "package.json");
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === version;
}

/** The commit of the release whose stored formats must still open, and its command once it is built. */
export const RELEASE = "4ab8456";
export const releasedCli = join(folderOf(RELEASE), "dist", "cli", "main.js");

export const newNodeFolder = join(folderOf("node"), "bin");
export const isWanted = (vendor) => !VENDORS[vendor].onlyWith || Boolean(process.env[VENDORS[vendor].onlyWith]);
export const lacksNode = (vendor) => VENDORS[vendor].newNode && !nodeIsNew && !existsSync(join(newNodeFolder, "node"));
