// Keeps a few lines on show below whatever else is printed to the terminal.
import { inForeground } from "../../system/processes.ts";

const SAVE = "\x1b7";
const RESTORE = "\x1b8";
/** Down a row in the same column, scrolling if need be. */
const DOWN = "\x1bD";
const makeRoom = (rows: number) => `${DOWN.repeat(rows)}\x1b[${rows}A`;
const ERASE_LINE = "\x1b[2K";
const ERASE_FRAME = `${SAVE}${DOWN}\r\x1b[J${RESTORE}`;
const [HIDE_CURSOR, SHOW_CURSOR] = ["\x1b[?25l", "\x1b[?25h"];
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];
/** Terminals that know these show what lies between them at one stroke. */
const [HOLD, RELEASE] = ["\x1b[?2026h", "\x1b[?2026l"];
const REPAINT_MS = 25;

/**
 * Between frames the cursor rests, visible, where the next output belongs, and the frame lies below it. So a frame
 * can be erased however a resize has rewrapped it, an unfinished line of output goes on where it stopped, and even
 * SIGKILL leaves a cursor, unless it comes during a prompt.
 */
export class Screen {
  readonly #write = process.stderr.write.bind(process.stderr);
  readonly #undo: (() => void)[] = [];
  #last: { lines: readonly string[]; hasCaret: boolean } = { lines: [], hasCaret: false };
  /** Undefined if no frame is on the terminal. */
  #painted: string | undefined;
  #midLine = false;
  #repaint: NodeJS.Timeout | undefined;

  constructor() {
    for (const stream of [process.stdout, process.stderr]) if (stream.isTTY) this.#makeWayFor(stream);
  }

  /** The room for a frame. A terminal that does not know its size reports 0. */
  get size(): { columns: number; rows: number } {
    return { columns: process.stderr.columns || 80, rows: Math.max(1, (process.stderr.rows || 24) - 1) };
  }

  /** `hasCaret`: the lines show where typing goes, and a second cursor would mislead. */
  show(lines: readonly string[], hasCaret: boolean): void {
    this.#last = { lines, hasCaret };
    const frame = lines.map((line) => `\r\n${ERASE_LINE}${line}`).join("");
    // A job in the background would draw over the shell's prompt.
    if (frame === this.#painted || lines.length === 0 || !inForeground()) return;
    const cursor = hasCaret ? "" : SHOW_CURSOR;
    const paint = SAVE + WRAP_OFF + frame + WRAP_ON + RESTORE;
    const shrinks = this.#painted === undefined || lines.length < this.#painted.split("\n").length - 1;
    this.#write(HOLD + HIDE_CURSOR + makeRoom(lines.length) + (shrinks ? ERASE_FRAME : "") + paint + cursor + RELEASE);
    this.#painted = frame;
  }

  /** Prints whole lines above the frame, for good. */
  print(lines: readonly string[]): void {
    if (lines.length === 0) return;
    this.erase();
    this.#write(`${this.#midLine ? "\n" : ""}${lines.join("\n")}\n`);
    this.#midLine = false;
  }

  erase(): void {
    if (this.#painted !== undefined) this.#write(makeRoom(1) + ERASE_FRAME + SHOW_CURSOR);
    this.#painted = undefined;
  }

  /** A window that shrinks can push the cursor's line off its top, and leave the cursor inside the frame. */
  eraseRewrapped(): void {
    if (this.#painted !== undefined && !this.#midLine) this.#write(`\r${ERASE_LINE}`);
    this.erase();
  }

  close(): void {
    clearTimeout(this.#repaint);
    this.erase();
    for (const undo of this.#undo.splice(0)) undo();
  }

  #makeWayFor(stream: NodeJS.WriteStream): void {
    const { write } = stream;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      this.erase();
      const accepted = Reflect.apply(write, stream, [chunk, ...rest]);
      if (chunk.length > 0) this.#midLine = chunk.at(-1) !== "\n" && chunk.at(-1) !== 0x0a;
      this.#repaint ??= setTimeout(() => {
        this.#repaint = undefined;
        this.show(this.#last.lines, this.#last.hasCaret);
      }, REPAINT_MS);
      return accepted;
    };
    this.#undo.push(() => Object.assign(stream, { write }));
  }
}
