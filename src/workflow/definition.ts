import type { Ctx } from "./context.ts";
import type { Children } from "./element.ts";
import type { SchemaSet } from "./schemas.ts";

/** What `smithers(...)` returns and a workflow file exports. */
export interface WorkflowDefinition {
  schemas: SchemaSet;
  build(ctx: Ctx): Children;
  /** Things to tell the user when a run starts. */
  notices: readonly string[];
}

export function isWorkflowDefinition(value: unknown): value is WorkflowDefinition {
  return typeof value === "object" && value !== null && "schemas" in value && "build" in value;
}
