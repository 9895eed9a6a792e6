// What a watcher can be told. It is plain data, so that the gateway can keep it. It never holds a token.
import { z } from "zod";
import { optionsSchema } from "../converge/options.ts";
import { FORGE_KINDS } from "../forge/forge.ts";

export const WATCH_DEFAULTS = {
  label: "smithers",
  intervalMs: 30_000,
  ciQuietMs: 20_000,
  // A subscription reports no price, so the calls to agents are limited too.
  perIssue: { costUsd: 20, attempts: 40 },
  perDay: { costUsd: 100, attempts: 200 },
};

const limit = z.number().positive();
const limits = z.object({ costUsd: limit, attempts: limit, tokens: limit.optional() });
export type Limits = z.infer<typeof limits>;

export const watchOptionsSchema = z.object({
  /** In a checkout whose `origin` is on the forge. */
  cwd: z.string(),
  label: z.string(),
  forge: z.enum(FORGE_KINDS).optional(),
  merge: z.boolean(),
  /** How many issues are worked on at once. */
  maxConcurrency: z.int().min(1),
  intervalMs: limit,
  /** Where no job is required, how long CI must have had no new job for its green to count. */
  ciQuietMs: z.number().min(0),
  perIssue: limits,
  perDay: limits,
  /** For each run. */
  timeMs: limit.optional(),
  converge: optionsSchema,
});
export type WatchOptions = z.infer<typeof watchOptionsSchema>;
