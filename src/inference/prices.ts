import { z } from "zod";
import { models } from "../agents/models.ts";

/** In US dollars for a million tokens. A cache rate that is left out is the input rate. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Price extends Rates {
  /** The rates for the whole of a call that has more than `above` tokens of input. */
  long?: Rates & { above: number };
}

const rate = z.number().nonnegative();
export const ratesSchema = z.strictObject({
  input: rate,
  output: rate,
  cacheRead: rate.optional(),
  cacheWrite: rate.optional(),
});
export const priceSchema = ratesSchema.extend({ long: ratesSchema.extend({ above: rate }).optional() });

/** One call's usage, as the AI SDK reports it. `inputTokens` includes what the cache read and wrote. */
export interface CallUsage {
  inputTokens?: number;
  outputTokens?: number;
  inputTokenDetails?: { cacheReadTokens?: number; cacheWriteTokens?: number };
}

const { claude, gpt, gemini } = models;
const rates = (input: number, output: number, cacheRead: number, cacheWrite?: number): Rates => ({
  input,
  output,
  cacheRead,
  cacheWrite,
});

/** The vendors' list prices. docs/inference.md says where they come from. */
export const LIST_PRICES: ReadonlyMap<string, Price> = new Map<string, Price>([
  [claude.fable, rates(10, 50, 1, 12.5)],
  [claude.opus, rates(5, 25, 0.5, 6.25)],
  [claude.sonnet, rates(2, 10, 0.2, 2.5)],
  [claude.haiku, rates(1, 5, 0.1, 1.25)],
  [gpt.sol, { ...rates(4, 20, 0.4, 5), long: { above: 272_000, ...rates(8, 30, 0.8, 10) } }],
  [gpt.terra, { ...rates(2, 12, 0.2, 2.5), long: { above: 272_000, ...rates(4, 18, 0.4, 5) } }],
  [gpt.luna, { ...rates(0.2, 1.2, 0.02, 0.25), long: { above: 272_000, ...rates(0.4, 1.8, 0.04, 0.5) } }],
  [gpt.mini, rates(0.75, 4.5, 0.075)],
  [gemini.pro, { ...rates(2, 12, 0.2), long: { above: 200_000, ...rates(4, 18, 0.4) } }],
  [gemini.flash, rates(1.5, 9, 0.15)],
]);

/** In US dollars. Undefined if the price or the usage is not known. */
export function costOf(price: Price | undefined, usage: CallUsage): number | undefined {
  const { inputTokens, outputTokens } = usage;
  if (!price || inputTokens === undefined || outputTokens === undefined) return undefined;
  const { cacheReadTokens: read = 0, cacheWriteTokens: written = 0 } = usage.inputTokenDetails ?? {};
  const applying = price.long && inputTokens > price.long.above ? price.long : price;
  const { input, output, cacheRead = input, cacheWrite = input } = applying;
  const fresh = Math.max(0, inputTokens - read - written);
  return (fresh * input + read * cacheRead + written * cacheWrite + outputTokens * output) / 1e6;
}
