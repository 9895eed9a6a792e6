import type { CliReader, CliTurn, Harness } from "./cli/adapter.ts";
import type { AgentLike, GenerateArgs } from "./contract.ts";

const SILENCE_MS = 10_000;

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

/** Whether a call needs the harness's two-way mode. One that nobody can steer keeps to the simpler one. */
export function steersMidTurn({ capabilities }: AgentLike, { steering }: GenerateArgs): boolean {
  return steering !== undefined && capabilities?.steering === "mid-turn";
}

export function withoutMidTurnSteering(harness: Harness): Harness {
  return { ...harness, capabilities: { ...harness.capabilities, steering: "next-turn" } };
}

/**
 * A wrapper script may read stdin to its end before it starts the CLI, and would wait for ever. So a process that says
 * nothing at first has its stdin closed.
 */
export function closingIfSilent(
  turn: CliTurn,
  reader: CliReader,
  { onFirstEvent, onSilence }: { onFirstEvent?(): void; onSilence?(): void },
): CliReader {
  let heard = false;
  const close = () => {
    if (heard) return;
    turn.endInput();
    onSilence?.();
  };
  // After a stall, timers run before pending reads do, so those get one more turn of the loop.
  const timer = setTimeout(() => setImmediate(close), SILENCE_MS);
  return {
    ...reader,
    event(event) {
      if (!heard) onFirstEvent?.();
      heard = true;
      reader.event?.(event);
    },
    close() {
      clearTimeout(timer);
      reader.close?.();
    },
  };
}
