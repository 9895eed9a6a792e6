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

  /** Unlike a generator's, this `return` ends a `next` that is waiting, so a reader that has left takes no message. */
  [Symbol.asyncIterator](): AsyncIterator<T> {
    let left = false;
    return {
      next: async () => {
        while (!left) {
          // The length was just checked.
          if (this.#unread.length > 0) return { done: false, value: this.#unread.shift() as T };
          if (this.#closed) break;
          await new Promise<void>((resolve) => (this.#notify = resolve));
        }
        return { done: true, value: undefined };
      },
      return: async () => {
        left = true;
        this.#notify?.();
        return { done: true, value: undefined };
      },
    };
  }
}
