// An operation is defined once, for the command line, the HTTP API and the MCP server. Shared fields are here too.

import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import type { Runs } from "../runs/runs.ts";
import { toJson } from "../system/codec.ts";
import { invalidInput } from "../system/errors.ts";

/** What operations act on. */
export interface OperationContext {
  runs: Runs;
  /** Until `work` has settled, `close` calls `stop` and waits for it. */
  hold(work: Promise<unknown>, stop: () => Promise<unknown>): void;
  /** Stops the agents that work in this process. Runs go on. */
  close(): Promise<void>;
}

export interface Operation<Result = unknown, Args = never> {
  /** Written for an agent that chooses among tools. */
  description: string;
  input: z.ZodObject;
  /** Checks `given` first. `signal` says that the caller has left. */
  call(context: OperationContext, given: unknown, signal?: AbortSignal): Promise<Result>;
  /** For arguments that have been parsed already. */
  run(context: OperationContext, args: Args, signal?: AbortSignal): Result | Promise<Result>;
}

export function operation<Shape extends z.ZodRawShape, Result>(
  description: string,
  shape: Shape,
  work: (
    context: OperationContext,
    args: z.output<z.ZodObject<Shape>>,
    signal?: AbortSignal,
  ) => Result | Promise<Result>,
): Operation<Result, z.output<z.ZodObject<Shape>>> {
  const input = z.strictObject(shape);
  return {
    description,
    input,
    run: work,
    call: async (context, given, signal) => work(context, parse(input, given), signal),
  };
}

export function parse<Schema extends z.ZodObject>(schema: Schema, given: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const problems = error.issues.slice(0, 5).map(({ path, message }) => [...path, message].join(": "));
  const fields = Object.keys(schema.shape).join(", ") || "none";
  throw invalidInput(`${problems.join(". ")}. The fields are: ${fields}.`);
}

/** An operation's result is plain JSON, which an input or output need not be. */
export const plainJson = (value: unknown): unknown => (value === undefined ? undefined : JSON.parse(toJson(value)));

export const wholeNumber = z.int().min(0);

/** Text that can be a path or an argument. */
export const word = z.string().regex(/^[^\0]+$/, "Give text that is not empty and holds no NUL");

export const runId = z.string().describe("A run's id, or a prefix that only one has");

export const nodeId = z.string().describe("A task's id");
export const iteration = wholeNumber.optional().describe("Of the loop around the task, from 0. Default: the newest");
export const scope = z
  .string()
  .optional()
  .describe('In nested loops: the iteration of each, outermost first, such as "2.0"');

export const by = z.string().optional().describe("Who does this, for the record. Default: the user's name");

export const cwd = word.optional().describe("The folder to work in. Default: where this server was started");

export function folderOf(given = "."): string {
  const path = resolve(given);
  if (existsSync(path) && statSync(path).isDirectory()) return path;
  throw invalidInput(`There is no folder at ${path}. Correct cwd.`);
}
