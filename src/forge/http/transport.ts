// Every request that carries the token: its time limit, its redirects, rate limits and a server's passing faults.
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../../system/duration.ts";
import { messageOf, orUndefined, SmithersError } from "../../system/errors.ts";
import { faultPoint } from "../../system/fault-points.ts";
import { fetchOutbound } from "../../system/outbound.ts";
import { refused, unavailable } from "../failure.ts";
import type { ForgeOptions } from "../forge.ts";
import type { Token } from "../token.ts";
import { waitAfter } from "./rate-limit.ts";

export interface Limits {
  timeoutMs: number;
  /** Before the second try. It doubles for each one after. */
  backoffMs: number;
  /** A rate limit that lasts longer fails the call, which says when to come back. */
  longestWaitMs: number;
  betweenWritesMs: number;
}

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  url: URL;
  body?: unknown;
  headers?: Record<string, string>;
  /** It changes something, so it is sent again only if the forge has said that it did not take it. */
  isWrite?: boolean;
  /** It may be kept on another host, and only its end is wanted. */
  isLog?: boolean;
}

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

const LIMITS: Limits = { timeoutMs: 60_000, backoffMs: 500, longestWaitMs: 120_000, betweenWritesMs: 0 };
const MOST_TRIES = 4;
const MOST_REDIRECTS = 4;
const AT_ONCE = 4;
const LONGEST_BODY = 64_000_000;
const LOG_END = 500_000;

export class Transport {
  readonly #limits: Limits;
  /** Each is a queue. Writes take the first, one after another. */
  readonly #lanes: Promise<unknown>[] = [];
  #sent = 0;
  #nextWriteAt = 0;
  /** One call that meets a rate limit holds back all the others. */
  #limitedUntil = 0;

  constructor(
    /** The only one that gets the token. */
    readonly origin: string,
    readonly token: Token,
    private readonly options: Pick<ForgeOptions, "signal" | "onWait"> = {},
    limits: Partial<Limits> = {},
  ) {
    this.#limits = { ...LIMITS, ...limits };
  }

  /** Any answer but a rate limit or a fault of the server. */
  async send(request: Request): Promise<Answer> {
    for (let earlier = 0; ; earlier++) {
      const isLast = earlier + 1 === MOST_TRIES;
      const answer = await this.#inTurn(request);
      if (typeof answer !== "string" && answer.status < 500) {
        const waitMs = waitAfter(answer, earlier, Date.now());
        if (waitMs === undefined) return answer;
        this.#limitedUntil = Math.max(this.#limitedUntil, Date.now() + waitMs);
        if (isLast || waitMs > this.#limits.longestWaitMs) throw this.#limited();
        this.options.onWait?.(`${this.origin} limits the rate of requests. Waiting ${formatDuration(waitMs)}.`);
      } else if (request.isWrite || isLast) {
        const reason = typeof answer === "string" ? answer : `it answered ${answer.status}`;
        throw unavailable(
          `${this.origin} failed on ${request.method} ${request.url.pathname}: ${reason}. Try again later.`,
        );
      } else await this.#sleep(this.#limits.backoffMs * 2 ** earlier);
    }
  }

  /** Acts unless `look` finds it done. After a write that was not answered, it looks again before it acts again. */
  async once<T>(look: () => Promise<T | undefined>, act: () => Promise<T>): Promise<T> {
    let failure: unknown;
    for (let earlier = 0; ; earlier++) {
      const found = await look();
      if (found !== undefined) return found;
      if (earlier + 1 === MOST_TRIES) throw failure;
      try {
        return await act();
      } catch (error) {
        if (!SmithersError.is(error, "FORGE_UNAVAILABLE") || error.details.retryAtMs) throw error;
        failure = error;
        // The forge may still be at it.
        await this.#sleep(this.#limits.backoffMs * 2 ** (earlier + 1));
      }
    }
  }

  #inTurn(request: Request): Promise<Answer | string> {
    const lane = request.isWrite ? 0 : this.#sent++ % AT_ONCE;
    const turn = Promise.resolve(this.#lanes[lane]).then(async () => {
      if (this.#limitedUntil - Date.now() > this.#limits.longestWaitMs) throw this.#limited();
      await this.#sleep(Math.max(this.#limitedUntil, request.isWrite ? this.#nextWriteAt : 0) - Date.now());
      if (!request.isWrite) return this.#exchange(request);
      faultPoint("before", "forge-write");
      const answer = await this.#exchange(request);
      faultPoint("after", "forge-write");
      this.#nextWriteAt = Date.now() + this.#limits.betweenWritesMs;
      return answer;
    });
    this.#lanes[lane] = turn.catch(() => {});
    return turn;
  }

  /** The answer, or why there was none. */
  async #exchange({ method, url: first, body, headers: extra, isLog }: Request): Promise<Answer | string> {
    const deadline = AbortSignal.timeout(this.#limits.timeoutMs);
    const signal = AbortSignal.any([deadline, ...(this.options.signal ? [this.options.signal] : [])]);
    const own = {
      accept: isLog ? "*/*" : "application/json",
      authorization: `Bearer ${this.token.value}`,
      ...(body !== undefined && { "content-type": "application/json" }),
      ...extra,
    };
    try {
      for (let url = first, hops = 0; ; hops++) {
        const headers = { "user-agent": "smithers", ...(url.origin === this.origin && own) };
        const response = await fetchOutbound(url, {
          method,
          headers,
          body: JSON.stringify(body),
          redirect: "manual",
          signal,
        });
        const text = await readBody(response, isLog);
        const { status } = response;
        const location = status >= 300 && status < 400 && response.headers.get("location");
        if (!location) return { status, headers: response.headers, text };
        const next = orUndefined(() => new URL(location, url));
        const mayFollow = isLog || (next?.origin === this.origin && (method === "GET" || status >= 307));
        if (!next || !mayFollow || hops === MOST_REDIRECTS) {
          const fix = "If the repository has moved, correct origin with: git remote set-url origin URL";
          throw refused(`${this.origin} sends ${first.pathname} on to ${next?.origin}, which is not followed. ${fix}`);
        }
        url = next;
      }
    } catch (error) {
      this.options.signal?.throwIfAborted();
      // A proxy that wants a login, or a certificate that is not trusted.
      if (SmithersError.is(error)) throw refused(error.message);
      return deadline.aborted ? `no answer in ${formatDuration(this.#limits.timeoutMs)}` : reasonOf(error);
    }
  }

  #limited(): SmithersError {
    const until = new Date(this.#limitedUntil).toISOString();
    const message = `${this.token.source} has reached the rate limit of ${this.origin}. Try again at ${until}.`;
    return unavailable(message, { retryAtMs: this.#limitedUntil });
  }

  async #sleep(ms: number): Promise<void> {
    if (ms > 0) await sleep(ms, undefined, { signal: this.options.signal });
  }
}

export async function readBody({ body }: Response, onlyEnd = false): Promise<string> {
  let text = "";
  for await (const piece of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += piece;
    if (onlyEnd && text.length > 2 * LOG_END) text = text.slice(-LOG_END);
    if (text.length > LONGEST_BODY) throw new Error(`its answer is over ${LONGEST_BODY / 1e6} MB`);
  }
  return text;
}

/** `fetch` itself says only that it failed. */
export function reasonOf(error: unknown): string {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)
    .trim()
    .replace(/\.$/, "");
}
