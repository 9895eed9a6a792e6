// Node's module hooks for files that authors write. They suit both `module.registerHooks`, whose `next` is
// synchronous, and Node 20's `module.register`, whose `next` is not: each only ever returns what `next` returned.
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile, isCompiled } from "./compile.ts";

interface ResolveContext {
  parentURL?: string;
}

const PACKAGE = /^(@[^/]+\/)?[^/]+/;
/** Workflows may use these without installing them. A project's own copy wins. */
const LENT = /^(ai|@ai-sdk\/.+|@oxc-project\/runtime)$/;
const ENDINGS = [".ts", ".tsx", ".jsx", ".js"];

export function resolve<T>(specifier: string, context: ResolveContext, next: (s: string, c: ResolveContext) => T): T {
  const { parentURL } = context;
  if (!parentURL?.startsWith("file:")) return next(specifier, context);
  const name = PACKAGE.exec(specifier)?.[0] ?? "";
  const byAuthor = !parentURL.includes("/node_modules/");
  // A second copy of Smithers or of Zod would not recognise the first one's objects.
  const ours = name === "smithers-orchestrator" || (byAuthor && name === "zod");
  if (ours || (byAuthor && LENT.test(name) && !isInstalled(name, parentURL))) {
    return next(specifier, { ...context, parentURL: import.meta.url });
  }
  if (!byAuthor || !specifier.startsWith(".")) return next(specifier, context);

  const stem = specifier.replace(/\.jsx?$/, "");
  const spellings = [
    specifier,
    ...ENDINGS.map((end) => stem + end),
    ...ENDINGS.map((end) => `${specifier}/index${end}`),
  ];
  const found = spellings.find((path) => statSync(new URL(path, parentURL), { throwIfNoEntry: false })?.isFile());
  return next(found ?? specifier, context);
}

export function load<T>(url: string, context: object, next: (url: string, context: object) => T) {
  const path = url.startsWith("file:") ? fileURLToPath(url) : "";
  if (!isCompiled(path)) return next(url, context);
  return { format: "module", shortCircuit: true, source: compile(path, new TextDecoder().decode(readFileSync(path))) };
}

function isInstalled(name: string, parentURL: string): boolean {
  const folders = createRequire(parentURL).resolve.paths(name) ?? [];
  return folders.some((folder) => statSync(join(folder, name), { throwIfNoEntry: false }));
}
