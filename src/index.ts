export { classifyFailure } from "./agents/classify.ts";
export type * from "./agents/contract.ts";
export { approvalDecisionSchema, createSmithers } from "./create-smithers.ts";
export { SmithersError } from "./system/errors.ts";
export * from "./workflow/components.ts";
export * from "./workflow/composites.ts";
export { type Ctx, useCtx } from "./workflow/context.ts";
export type { WorkflowDefinition } from "./workflow/definition.ts";
export { type Children, createElement, Fragment, type WorkflowElement } from "./workflow/element.ts";
