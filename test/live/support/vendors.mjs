import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The real programs that the live tests run. `scripts` is for a package that needs its own install script. */
export const VENDORS = {
  claude: { name: "@anthropic-ai/claude-code", version: "2.1.358", scripts: true },
  codex: { name: "@openai/codex", version: "0.177.3" },
  gemini: { name: "@google/gemini-cli", version: "0.72.0" },
};

const cache = process.env.SMITHERS_TEST_VENDORS ?? fileURLToPath(new URL("../../../.cache/vendors", import.meta.url));

export const folderOf = (vendor) => join(cache, vendor);
export const binFolderOf = (vendor) => join(folderOf(vendor), "node_modules", ".bin");

export function isInstalled(vendor) {
  const { name, version } = VENDORS[vendor];
  const manifest = join(folderOf(vendor), "node_modules", name, "package.json");
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === version;
}
