// The built-in agents that work in this process, one for each conversation, and what each has lately broadcast.
import type { CodingAgent } from "../coding-agent/coding-agent.ts";
import type { CodeBroadcast } from "../coding-agent/contract.ts";
import { SmithersError } from "../system/errors.ts";

const MOST_AT_WORK = 16;
/** Each holds its conversation in memory. One that is let go is still on disk, and can be resumed. */
const MOST_AT_REST = 16;
/** In characters of JSON, for each agent. */
const LONGEST_FEED = 4 * 2 ** 20;

export interface FeedItem {
  seq: number;
  type: CodeBroadcast["type"];
  json: string;
}

export class Coder {
  readonly #feed: FeedItem[] = [];
  #size = 0;

  constructor(readonly agent: CodingAgent) {
    agent.subscribe((message) => {
      const json = JSON.stringify(message);
      this.#feed.push({ seq: this.lastSeq + 1, type: message.type, json });
      this.#size += json.length;
      while (this.#size > LONGEST_FEED && this.#feed.length > 1) this.#size -= this.#feed.shift()?.json.length ?? 0;
    });
  }

  get lastSeq(): number {
    return this.#feed.at(-1)?.seq ?? 0;
  }

  get atWork(): boolean {
    return this.agent.status().phase === "running";
  }

  after(seq: number): FeedItem[] {
    return this.#feed.filter((item) => item.seq > seq);
  }
}

/** Oldest first. */
const coders = new Map<string, Coder>();

export function checkRoom(): void {
  if ([...coders.values()].filter(({ atWork }) => atWork).length < MOST_AT_WORK) return;
  throw new SmithersError(
    "SESSION_BUSY",
    `${MOST_AT_WORK} built-in agents are at work here. Wait for one, or stop it.`,
  );
}

export function keepCoder(sessionId: string, coder: Coder): void {
  coders.delete(sessionId);
  coders.set(sessionId, coder);
  const resting = [...coders].filter(([, { atWork }]) => !atWork);
  for (const [id] of resting.slice(0, -MOST_AT_REST)) coders.delete(id);
}

export const latestCoder = () => [...coders.values()].at(-1);

/** With no id, the one that was started last. */
export function findCoder(sessionId: string | undefined): Coder {
  const coder = sessionId === undefined ? latestCoder() : coders.get(sessionId);
  if (coder) return coder;
  const cause = sessionId === undefined ? "no conversation" : `no conversation "${sessionId}"`;
  const next = "Start one with code.run, or give that a saved one's id as `resume`.";
  throw new SmithersError("SESSION_NOT_FOUND", `This gateway holds ${cause}. ${next}`);
}
