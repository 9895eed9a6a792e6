// Results go to stdout, and everything else to stderr.
import { toJson } from "../system/codec.ts";
import { codeOf } from "../system/errors.ts";
import type { JsonFlag } from "./flags.ts";

const writeOut = process.stdout.write.bind(process.stdout);

// A reader such as `head` may leave early, and a terminal may be closed. Neither may cost a run anything.
let readerLeft = false;
process.stderr.on("error", () => {});
process.stdout.on("error", (error) => {
  readerLeft = true;
  if (codeOf(error) !== "EPIPE") process.exitCode = 1;
});

/** Prints a command's result: as JSON, or as the text that `describe` makes of it. */
export function print<Result>(flags: JsonFlag, result: Result, describe: (result: Result) => string): void {
  if (flags.json) printJson(result);
  else writeOut(`${describe(result)}\n`);
}

/** The columns that a result may take. A pipe has no limit. */
export const outputWidth = () => (process.stdout.isTTY && process.stdout.columns) || Infinity;

export function printJson(value: unknown): void {
  writeOut(`${jsonText(value)}\n`);
}

/** JSON that is safe on a terminal: `JSON.stringify` lets the upper control characters through. */
export function jsonText(value: unknown, indent?: number): string {
  const text = toJson(value, indent);
  return text.replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** Prints one of many lines, no faster than they are read. False once nobody reads any more. */
export async function printLine(line: string): Promise<boolean> {
  if (!writeOut(`${line}\n`)) await new Promise((resolve) => writeOut("", resolve));
  return !readerLeft;
}

export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Keeps what a workflow's own code prints out of the JSON. */
export function divertStdout(): void {
  process.stdout.write = (...args: unknown[]) => Reflect.apply(process.stderr.write, process.stderr, args);
}

export async function flushOutput(): Promise<void> {
  await new Promise((resolve) => writeOut("", resolve));
  await new Promise((resolve) => process.stderr.write("", resolve));
}
