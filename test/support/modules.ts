// The build is a bundle. Tests that need a single module in a plain Node process take it from this unbundled copy.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

export const MODULES = new URL("../../.cache/modules/dist/", import.meta.url).href;

/** Vitest's global set-up. */
export async function setup() {
  const { transformSync } = await import("oxc-transform");
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  for (const name of readdirSync(path("../../src"), { recursive: true }).filter((name) => name.endsWith(".ts"))) {
    const { code } = transformSync(name, readFileSync(path(`../../src/${name}`), "utf8"), {
      typescript: { rewriteImportExtensions: true },
    });
    const target = path(MODULES + name.replace(/ts$/, "js"));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, code);
  }
  copyFileSync(path("../../package.json"), path(`${MODULES}../package.json`));
}
