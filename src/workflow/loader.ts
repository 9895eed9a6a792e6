import { statSync } from "node:fs";
import nodeModule from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { codeOf, messageOf, SmithersError } from "../system/errors.ts";
import { asWorkflowError } from "./author-errors.ts";
import { isWorkflowDefinition, type WorkflowDefinition } from "./definition.ts";

/** Imports a workflow file, which needs no package.json, tsconfig.json or pragma around it. */
export async function loadWorkflow(file: string): Promise<WorkflowDefinition> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new SmithersError("INVALID_INPUT", `There is no workflow file at ${path}. Check the path.`);
  }
  const exported = await importSource(path);
  if (isWorkflowDefinition(exported.default)) return exported.default;
  throw new SmithersError("INVALID_WORKFLOW", `${file} must end with: export default smithers((ctx) => <Workflow>...)`);
}

let hooksInstalled: Promise<void> | undefined;

/** Imports any file that an author wrote: TypeScript, JSX or MDX. */
export async function importSource(path: string): Promise<Record<string, unknown>> {
  hooksInstalled ??= installHooks();
  await hooksInstalled;
  try {
    return await import(pathToFileURL(path).href);
  } catch (error) {
    throw explain(error, path);
  }
}

async function installHooks(): Promise<void> {
  // On Node 20 hooks run on another thread, and each later import costs a round trip. Zod alone is a hundred files.
  await import("zod");
  process.setSourceMapsEnabled(true);
  if ("registerHooks" in nodeModule && typeof nodeModule.registerHooks === "function") {
    nodeModule.registerHooks({ ...(await import("./module-hooks.ts")) });
  } else {
    nodeModule.register("./module-hooks.js", import.meta.url);
  }
}

function explain(error: unknown, path: string): SmithersError {
  const message = messageOf(error);
  const lacking = /module '(smithers-orchestrator[^']*)' does not provide an export named '(\w+)'/.exec(message);
  if (lacking) {
    const advice = "docs/migrating.md lists what this implementation has.";
    return new SmithersError("INVALID_WORKFLOW", `${path}: ${lacking[1]} has no "${lacking[2]}". ${advice}`);
  }
  if (codeOf(error) === "ERR_MODULE_NOT_FOUND") {
    return new SmithersError("INVALID_WORKFLOW", `${message}. Install the package, or correct the import.`);
  }
  // The hooks' own errors name their file and line, and lose their class on the way from the other thread.
  return codeOf(error) === "WORKFLOW_SYNTAX" ? new SmithersError("INVALID_WORKFLOW", message) : asWorkflowError(error);
}
