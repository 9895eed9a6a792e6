import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "oxc-transform";
import { scratch, writeFiles } from "./scratch.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A path from which a plain Node process can import a module of src/, such as "system/git", with no build needed. */
export function runnable(module) {
  const dir = scratch({ "package.json": '{"type":"module"}' });
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"));
  const compile = (name) => {
    if (existsSync(join(dir, `${name}.js`))) return;
    const source = readFileSync(join(ROOT, "src", `${name}.ts`), "utf8");
    const { code } = transformSync(`${name}.ts`, source, { typescript: { rewriteImportExtensions: true } });
    writeFiles(dir, { [`${name}.js`]: code });
    for (const [, imported] of code.matchAll(/from "(\..*)\.js"/g)) compile(join(dirname(name), imported));
  };
  compile(module);
  return join(dir, `${module}.js`);
}
