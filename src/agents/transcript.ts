import type { RecentActivity } from "../records/runs.ts";
import { clip, endOf } from "../system/clip.ts";
import { toJson } from "../system/codec.ts";
import { SecretFilter } from "../system/secrets.ts";
import { LONGEST_TOKEN } from "../system/token-formats.ts";
import type { AgentEvent } from "./contract.ts";

const LONGEST_EVENT = 64 * 1024;
const MOST_STORED = 16 * 1024 * 1024;
const LOG_IS_FULL = "This attempt's log has reached 16 MiB. The rest of it is not stored.";
/** What an event costs to store beside its text. */
const EVENT_OVERHEAD = 150;
/** Ordinary text often ends in the first few letters of a secret. */
const TELLING_PREFIX = 4;
const RECENT = { messages: 3, messageLength: 1_500, actions: 15, actionLength: 240 };

const newFilter = () => new SecretFilter("all", TELLING_PREFIX);

/** Bounds what an attempt streams: the size of each event, how much is stored, and the recent activity for the next agent. */
export class Transcript {
  readonly recentActivity: RecentActivity = { messages: [], actions: [] };
  /** Text is held back until something else arrives, so that its pieces are stored as one. */
  #text = "";
  /** What came before `#text` since the last tick, once the log is full. */
  #earlier = { text: "", isCut: false };
  #filter = newFilter();
  #speaking = false;
  #size = 0;
  #active = false;

  constructor(private readonly emit: (event: AgentEvent, size: number, stored: boolean) => void) {}

  add(event: AgentEvent): void {
    this.#active = true;
    if (event.type === "text") {
      this.#text += event.text;
      if (this.#text.length < LONGEST_EVENT) return;
      if (this.#size < MOST_STORED) this.flush(false);
      else this.#keepLatest();
      return;
    }
    this.flush(true);
    const { actions } = this.recentActivity;
    if (event.type === "tool-call") {
      const input = toJson(event.input);
      keep(actions, clip(`${event.name} ${input}`, RECENT.actionLength), RECENT.actions);
      this.#speaking = false;
      const shown = input.length > LONGEST_EVENT ? clip(input, LONGEST_EVENT) : JSON.parse(input);
      this.#send({ ...event, input: shown }, input.length);
    } else if (event.type === "tool-result") {
      const output = clip(typeof event.output === "string" ? event.output : toJson(event.output), LONGEST_EVENT);
      if (event.isError) keep(actions, `  failed: ${clip(output, RECENT.actionLength)}`, RECENT.actions);
      this.#send({ ...event, output }, output.length);
    } else {
      this.#send(event, 0);
    }
  }

  /** Call this a few times a second. Returns whether the recent activity may have changed. */
  tick(): boolean {
    const changed = this.#active;
    this.flush(false);
    this.#active = false;
    return changed;
  }

  /** Unless `all`, an ending that is clearly the start of a secret waits for the rest. */
  flush(all: boolean): void {
    let unread = this.#earlier.text + this.#text;
    if (this.#earlier.isCut) {
      // The cut may have halved a secret on either side.
      this.#filter = newFilter();
      unread = ` […] ${endOf(unread, unread.length - LONGEST_TOKEN)}`;
    }
    const text = this.#filter.push(unread, all);
    this.#text = this.#earlier.text = "";
    this.#earlier.isCut = false;
    if (!text) return;
    const { messages } = this.recentActivity;
    const begun = this.#speaking ? (messages.pop() ?? "") : "";
    keep(messages, (begun + text.slice(-RECENT.messageLength)).slice(-RECENT.messageLength), RECENT.messages);
    this.#speaking = true;
    this.#send({ type: "text", text: clip(text, 2 * LONGEST_EVENT) }, text.length);
  }

  /** Nobody can read a flood, and all that is shown has to be searched for secrets. */
  #keepLatest(): void {
    this.#earlier = { text: this.#text, isCut: this.#earlier.text !== "" };
    this.#text = "";
  }

  #send(event: AgentEvent, length: number): void {
    const size = Math.min(length, 2 * LONGEST_EVENT) + EVENT_OVERHEAD;
    const hadRoom = this.#size < MOST_STORED;
    this.#size += size;
    this.emit(event, size, hadRoom);
    if (hadRoom && this.#size >= MOST_STORED) this.emit({ type: "notice", text: LOG_IS_FULL }, 0, true);
  }
}

function keep(list: string[], item: string, most: number): void {
  if (list.push(item) > most) list.shift();
}
