import { createInterface, type Interface, type Key } from "node:readline";
import { Writable } from "node:stream";

/** Between these, a terminal marks pasted text, so that its line breaks do not count as Enter. */
const [MARK_PASTES, UNMARK_PASTES] = ["\x1b[?2004h", "\x1b[?2004l"];
const writeControl = process.stderr.write.bind(process.stderr);

export interface KeyboardListener {
  onEdit(): void;
  onLine(line: string): void;
  /** Ctrl-D, or the terminal has gone. */
  onEnd(): void;
}

/** Reads lines with the usual editing keys and history. It echoes nothing: the frame shows `typed`. */
export class Keyboard {
  readonly #editor: Interface;
  #pasted = "";
  #pasting = false;

  constructor(private readonly listener: KeyboardListener) {
    const output = new Writable({ write: (_chunk, _encoding, done) => done() });
    this.#editor = createInterface({ input: process.stdin, output, terminal: true })
      .on("line", (line) => this.#take(line))
      .on("close", listener.onEnd)
      .on("error", listener.onEnd)
      // In raw mode these are only keys. The terminal would have signalled the whole job.
      .on("SIGINT", () => process.kill(process.pid, "SIGINT"))
      .on("SIGTSTP", () => process.kill(0, "SIGTSTP"));
    process.stdin.on("keypress", this.#onKey);
    writeControl(MARK_PASTES);
  }

  get typed(): string {
    return this.#pasted + this.#editor.line;
  }

  get caret(): number {
    return this.#pasted.length + this.#editor.cursor;
  }

  clear(): void {
    this.#pasted = "";
    for (const name of ["e", "u"]) this.#editor.write(null, { ctrl: true, name });
  }

  close(): void {
    writeControl(UNMARK_PASTES);
    process.stdin.off("keypress", this.#onKey);
    this.#editor.off("close", this.listener.onEnd).close();
  }

  readonly #onKey = (_text: string | undefined, { name, ctrl }: Key): void => {
    if (name === "paste-start" || name === "paste-end") this.#pasting = name === "paste-start";
    if (ctrl && name === "u") this.#pasted = "";
    this.listener.onEdit();
  };

  #take(line: string): void {
    const text = this.#pasted + line;
    this.#pasted = this.#pasting ? `${text}\n` : "";
    if (!this.#pasting) this.listener.onLine(text);
  }
}
