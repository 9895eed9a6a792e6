export { classifyFailure } from "./agents/classify.ts";
export type * from "./agents/contract.ts";
export { SmithersError } from "./system/errors.ts";
