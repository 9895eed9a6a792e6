/**
 * Hands each message of `GenerateArgs.steering` to `deliver`, until the function that it returns is called. Later
 * messages stay unread, for the next turn.
 */
export function forwardSteering(
  steering: AsyncIterable<string> | undefined,
  deliver: (text: string) => void,
): () => void {
  const messages = steering?.[Symbol.asyncIterator]();
  let stopped = false;
  (async () => {
    while (messages && !stopped) {
      const { done, value } = await messages.next();
      if (done) return;
      deliver(value);
    }
  })().catch(() => {
    // A source that fails has no more messages, which is no reason to end the turn.
  });
  return () => {
    if (!stopped) messages?.return?.().catch(() => {});
    stopped = true;
  };
}
