// Reads flags and their values.
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import { parseDuration } from "../system/duration.ts";
import { invalidInput, messageOf } from "../system/errors.ts";

export interface JsonFlag {
  json?: boolean;
}

/** Those of every command about runs. */
export interface RunFlags extends JsonFlag {
  /** HOST:PORT. */
  temporal?: string;
}

/** What follows a `--` is never a flag. */
export const endOfFlags = (args: readonly string[]) => (args.includes("--") ? args.indexOf("--") : args.length);

/** Rewrites `--configDir` as `--config-dir`, and the reverse, to whichever the command declares. */
export function respell(args: readonly string[], program: Command): string[] {
  const fold = (flag: string) => flag.replaceAll("-", "").toLowerCase();
  let command = program;
  let isValue = false;
  const end = endOfFlags(args);
  return args.map((word, index) => {
    const [, flag, rest = ""] = /^(--[\w-]+)(=.*)?$/s.exec(word) ?? [];
    const known = flag && !isValue && index < end && command.options.find(({ long = "" }) => fold(long) === fold(flag));
    if (!flag && !isValue) command = command.commands.find((child) => child.name() === word) ?? command;
    isValue = !!known && known.required && rest === "";
    return known ? known.long + rest : word;
  });
}

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

export const wholeNumber = (least: number) => (text: string) => {
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
};

export function amount(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("Give a length of time, such as 90s, 45m, 2h or 7d.");
  return ms;
}

/** Reads JSON that is given as it is, as `@file`, or as `-` for stdin. */
export async function readJson(flag: string, given: string): Promise<unknown> {
  const source = given === "-" ? "on stdin" : given.startsWith("@") ? `in ${given.slice(1)}` : `given to ${flag}`;
  try {
    const bytes = given === "-" ? await buffer(process.stdin) : given.startsWith("@") && readFileSync(given.slice(1));
    return JSON.parse(bytes ? new TextDecoder("utf-8", { fatal: true }).decode(bytes) : given);
  } catch (error) {
    const usage = `${flag} takes JSON such as '{"name":"value"}', or @file or - for a UTF-8 file or stdin.`;
    throw invalidInput(`Cannot read the JSON ${source}: ${messageOf(error)}. ${usage}`);
  }
}

export function addTemporalFlag(command: Command): Command {
  return command
    .option("--temporal <host:port>", "use the runs of this Temporal server (default: SMITHERS_TEMPORAL)")
    .hook("preAction", () => {
      command.opts().temporal ??= process.env.SMITHERS_TEMPORAL?.trim() || undefined;
    });
}

export interface IterationFlag {
  iteration?: string;
}

export interface RequestFlags extends IterationFlag {
  request?: string;
}

export function addIterationFlag(command: Command): Command {
  const help = "of the loop around it, from 0, or of each of nested loops, such as 2.0 (default: the newest)";
  return command.option("--iteration <n>", help, (text) => {
    if (/^\d{1,15}(\.\d{1,15})*$/.test(text)) return text.split(".").map(Number).join(".");
    throw new InvalidArgumentError("Give a whole number, 0 or more, or one for each nested loop, such as 2.0.");
  });
}

export function addRequestFlags(command: Command): Command {
  return addIterationFlag(command.option("--request <id>", "reply only to this request, as smithers why names it"));
}

export interface ByFlag {
  by?: string;
}

export const addByFlag = (command: Command) =>
  command.option("--by <name>", "who does this, for the record (default: your user name)");
