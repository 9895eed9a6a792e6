import { z } from "zod";
import type { Usage } from "./contract.ts";

const FIGURES = ["inputTokens", "outputTokens", "cachedInputTokens", "costUsd"] as const;

/** Adds up what is known. A figure that neither side has stays unknown. */
export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage {
  const sum: Usage = {};
  for (const name of FIGURES) {
    if (a?.[name] !== undefined || b?.[name] !== undefined) sum[name] = (a?.[name] ?? 0) + (b?.[name] ?? 0);
  }
  return sum;
}

const figure = z.number().nonnegative().optional().catch(undefined);
const reportedUsage = z.object({
  inputTokens: figure,
  outputTokens: figure,
  cachedInputTokens: figure,
  costUsd: figure,
  inputTokenDetails: z.object({ cacheReadTokens: figure }).optional().catch(undefined),
});

/** The sound figures in a usage report of our shape or the AI SDK's, or undefined if it has none. */
export function readUsage(report: unknown): Usage | undefined {
  const figures = report ? reportedUsage.safeParse(report).data : undefined;
  if (!figures) return undefined;
  const usage = addUsage({ cachedInputTokens: figures.inputTokenDetails?.cacheReadTokens }, undefined);
  for (const name of FIGURES) if (figures[name] !== undefined) usage[name] = figures[name];
  return Object.keys(usage).length > 0 ? usage : undefined;
}

/** For a harness whose count of input leaves out what was read from its cache or written to it. */
export function usageOfTokens(tokens: Partial<Record<"input" | "output" | "cacheRead" | "cacheWrite", number>>): Usage {
  const rest = { outputTokens: tokens.output, cachedInputTokens: tokens.cacheRead };
  const parts = [tokens.input, tokens.cacheRead, tokens.cacheWrite];
  return parts.reduce<Usage>((sum, inputTokens) => addUsage(sum, { inputTokens }), rest);
}
