import { execFile } from "node:child_process";
import { constants, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { promisify } from "node:util";
import { codeOf } from "../system/errors.ts";

/** The most that Linux lets an ordinary pipe grow to. */
const CAPACITY = 1024 * 1024;

/**
 * A named pipe for commands to print to. What Node calls a pipe is a socket, on which the everyday
 * `echo > /dev/stderr` and `tee /dev/stdout` fail.
 */
export class OutputPipe {
  onData: ((chunk: Buffer) => void) | undefined;
  readonly deliver = (chunk: Buffer) => this.onData?.(chunk);
  readonly #fd: number;
  readonly #socket: Socket;
  readonly #rest = Buffer.allocUnsafeSlow(CAPACITY);

  static async create(path: string): Promise<OutputPipe> {
    await promisify(execFile)("mkfifo", ["-m", "600", path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
    return new OutputPipe(path);
  }

  private constructor(readonly path: string) {
    // Open for writing too, so that it does not end when a command does.
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    this.#socket = new Socket({ fd: this.#fd, writable: false }).on("data", this.deliver);
  }

  /** Delivers what is still in the pipe, once its writers are gone. */
  drain(): void {
    try {
      this.deliver(this.#rest.subarray(0, readSync(this.#fd, this.#rest)));
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
    }
  }

  close(): void {
    this.#socket.destroy();
  }
}
