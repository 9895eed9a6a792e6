/** Messages for one reader, who iterates over them until the mailbox is closed. */
export class Mailbox<T> implements AsyncIterable<T> {
  readonly #unread: T[] = [];
  #closed = false;
  #notify: (() => void) | undefined;

  send(message: T): void {
    this.#unread.push(message);
    this.#notify?.();
  }

  /** Removes the messages that nobody has read. */
  takeUnread(): T[] {
    return this.#unread.splice(0);
  }

  close(): void {
    this.#closed = true;
    this.#notify?.();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<T> {
    for (;;) {
      // The length was just checked.
      if (this.#unread.length > 0) yield this.#unread.shift() as T;
      else if (this.#closed) return;
      else await new Promise<void>((resolve) => (this.#notify = resolve));
    }
  }
}
