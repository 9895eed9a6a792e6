// The workflows that ship with Smithers, which package.json lists by `kind`. A job names one by that in place of a file,
// whose path differs from one installation to the next.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { ownFile } from "../system/own-file.ts";

/** Paths under `dist/`. */
const builtIns = (): Record<string, string> => createRequire(import.meta.url)(ownFile("../package.json")).builtIns;

export const isBuiltIn = (kind: string | undefined): kind is `smithers:${string}` =>
  kind !== undefined && Object.hasOwn(builtIns(), kind);

/** The file of a workflow that is named by its path from `folder`, or is built in. */
export function workflowFile(workflow: string, folder = "."): string {
  return isBuiltIn(workflow) ? ownFile(`${builtIns()[workflow]}.js`) : resolve(folder, workflow);
}

export const isBuiltInFile = (path: string) => Object.keys(builtIns()).some((kind) => workflowFile(kind) === path);
