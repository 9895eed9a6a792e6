// What is sent to a run from outside. A message is stored as the output of a task that no tree holds, so it is
// journalled, copied to a cluster and read by a render as any output is.

export interface Message {
  value: unknown;
  /** Who sent it. */
  by: string;
  /** ISO 8601. */
  at: string;
  /** A topic takes one message with each key. */
  key?: string;
}

/** The id under which a topic's messages are stored, from 1. */
export const messageId = (topic: string, number: number) => `${topic}#${number}`;

/** Oldest first. `read` gives a task's output. */
export function messagesOn(topic: string, read: (nodeId: string) => unknown): Message[] {
  const messages: Message[] = [];
  for (;;) {
    const next = read(messageId(topic, messages.length + 1));
    if (next === undefined) return messages;
    // Only `amend` writes under these ids.
    messages.push(next as Message);
  }
}
