import { statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { importEntry } from "../loader/import-source.ts";
import { languageOf } from "../loader/source-files.ts";
import { invalidInput, SmithersError } from "../system/errors.ts";
import { isBuiltInFile } from "./built-ins.ts";
import { isWorkflowDefinition, type WorkflowDefinition } from "./definition.ts";

/** Imports a workflow file, which needs no package.json, tsconfig.json or pragma around it. */
export async function loadWorkflow(file: string): Promise<WorkflowDefinition> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw invalidInput(`There is no workflow file at ${path}. Check the path.`);
  }
  if (!languageOf(path)) {
    throw invalidInput(`${file} is not a workflow file. Give a .tsx, .jsx, .ts or .js file.`);
  }
  // Ours are compiled already. On Node 20, the hooks for an author's file would cost a thread.
  const exported: Record<string, unknown> = await (isBuiltInFile(path)
    ? import(pathToFileURL(path).href)
    : importEntry(path));
  if (isWorkflowDefinition(exported.default)) return exported.default;
  throw new SmithersError("INVALID_WORKFLOW", `${file} must end with: export default smithers((ctx) => <Workflow>...)`);
}
