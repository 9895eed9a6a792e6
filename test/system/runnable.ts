import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "oxc-transform";
import { scratch } from "../support/scratch.ts";

const SOURCE = fileURLToPath(new URL("../../src/system", import.meta.url));

/** The path of a module of src/system that a plain Node process can import, with no build needed. */
export function runnable(module) {
  const dir = scratch({ "package.json": '{"type":"module"}' });
  for (const name of readdirSync(SOURCE).filter((name) => name.endsWith(".ts"))) {
    const options = { typescript: { rewriteImportExtensions: true } };
    const { code } = transformSync(name, readFileSync(join(SOURCE, name), "utf8"), options);
    writeFileSync(join(dir, name.replace(/ts$/, "js")), code);
  }
  return join(dir, `${module}.js`);
}
