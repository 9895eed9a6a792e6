import type { ModelMessage } from "./script.ts";

/** What every vendor rejects: an empty conversation, and tool calls and results that do not pair up. */
export function transcriptFaults(messages: readonly ModelMessage[]): string[] {
  const faults = messages.length === 0 ? ["At least one message is required"] : [];
  const seen = new Set<string>();
  const open = new Set<string>();
  const closeTurn = () => {
    for (const id of open) faults.push(`Tool call ${id} is not followed by its result`);
    open.clear();
  };
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.delete(message.toolCallId)) faults.push(`Tool result ${message.toolCallId} answers no open call`);
      continue;
    }
    closeTurn();
    for (const { id } of message.role === "assistant" ? message.toolCalls : []) {
      if (seen.has(id)) faults.push(`Tool call id ${id} is used twice`);
      seen.add(id);
      open.add(id);
    }
  }
  closeTurn();
  return faults;
}
