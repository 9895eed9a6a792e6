import type { Tool } from "ai";
import type { ZodType } from "zod";

/** The most that a tool returns, so that one call cannot fill a model's context. */
export const MAX_OUTPUT_BYTES = 200_000;

/** An AI SDK tool is plain data, so making one does not load the SDK. */
export function defineTool<Input>(
  description: string,
  inputSchema: ZodType<Input>,
  execute: (input: Input, options?: { abortSignal?: AbortSignal }) => Promise<string>,
): Tool<Input, string> {
  // `Tool` is a conditional type, which TypeScript cannot resolve while `Input` is generic.
  return { description, inputSchema, execute } as unknown as Tool<Input, string>;
}
