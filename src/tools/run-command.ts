import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { currentTaskScope } from "../agents/task-scope.ts";
import { formatDuration } from "../system/duration.ts";
import { codeOf } from "../system/errors.ts";
import { stopProcesses, TAG_VARIABLE } from "../system/processes.ts";
import { redactor, secretsIn } from "../system/secrets.ts";
import { MAX_OUTPUT_BYTES } from "./tool.ts";

/** A process that shed both its group and its tag can hold the pipes open for ever. */
const DRAIN_MS = 1_000;

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  timeoutMs: number;
  abortSignal?: AbortSignal;
}

/** Runs a command for the current task, and leaves none of its processes behind. `status` is an exit code or a signal. */
export async function runCommand(command: Command): Promise<{ status: number | string; output: string }> {
  const { program, args, cwd, timeoutMs } = command;
  const scope = currentTaskScope();
  const aborted = AbortSignal.any([command.abortSignal ?? [], scope?.abortSignal ?? []].flat());
  aborted.throwIfAborted();

  const harmless = Object.entries(process.env).filter(([name, value]) => secretsIn({ [name]: value }).length === 0);
  const tag = `${scope?.processTag ?? ""}/${crypto.randomUUID()}`;
  const child = spawn(program, args, {
    cwd,
    env: { ...Object.fromEntries(harmless), [TAG_VARIABLE]: tag },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const { pid } = child;
  if (pid === undefined) {
    const [error] = await once(child, "error");
    throw codeOf(error) === "ENOENT" ? new Error(`There is no program "${program}" on PATH.`) : error;
  }
  scope?.onProcess?.({ phase: "started", pid });

  const output = new HeadAndTail();
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.add(chunk));
  const closed = once(child, "close");
  let timer: NodeJS.Timeout | undefined;
  const status = await new Promise<number | string | undefined>((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? signal ?? undefined));
    timer = setTimeout(() => resolve(undefined), timeoutMs);
    aborted.onabort = () => resolve(undefined);
  });
  clearTimeout(timer);
  aborted.onabort = null;

  await stopProcesses({ pids: [pid], tag });
  await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
  child.stdout.destroy();
  child.stderr.destroy();
  scope?.onProcess?.({ phase: "exited", pid });

  aborted.throwIfAborted();
  const text = redactor(secretsIn(process.env))(output.toString());
  if (status === undefined) throw new Error(`The command was stopped after ${formatDuration(timeoutMs)}.\n${text}`);
  return { status, output: text };
}

/** The start and the end of a stream, where commands say what they do and how it went. */
class HeadAndTail {
  static readonly #HALF = MAX_OUTPUT_BYTES / 2;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;

  add(chunk: Buffer): void {
    this.#total += chunk.length;
    const room = HeadAndTail.#HALF - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-HeadAndTail.#HALF);
  }

  toString(): string {
    const dropped = this.#total - MAX_OUTPUT_BYTES;
    if (dropped <= 0) return Buffer.concat([this.#head, this.#tail]).toString();
    return `${this.#head}\n[${dropped} bytes left out]\n${this.#tail}`;
  }
}
