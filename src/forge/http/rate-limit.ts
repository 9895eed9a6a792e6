const FIRST_WAIT_MS = 60_000;
const SHORTEST_WAIT_MS = 1_000;

interface Refusal {
  status: number;
  headers: Headers;
  text: string;
}

/** How long to wait if this answer is a rate limit's, and otherwise undefined. `earlier` counts those just before it. */
export function waitAfter({ status, headers, text }: Refusal, earlier: number, now: number): number | undefined {
  const either = (name: string) => headers.get(`x-${name}`) ?? headers.get(name);
  const after = headers.get("retry-after");
  const isSpent = either("ratelimit-remaining") === "0";
  const isLimit =
    status === 429 ||
    (status === 403 && (after !== null || isSpent || /rate limit|abuse detection/i.test(text))) ||
    // GitHub's GraphQL says so under a 200.
    (status === 200 && /^\{\s*("data":\s*null,\s*)?"errors":\s*\[\s*\{\s*"type":\s*"RATE_LIMIT/.test(text));
  if (!isLimit) return undefined;
  // The forge's times are by its own clock.
  const forgeNow = Date.parse(headers.get("date") ?? "") || now;
  const stated = [
    after ? Number(after) * 1_000 : Number.NaN,
    Date.parse(after ?? "") - forgeNow,
    isSpent ? Number(either("ratelimit-reset") ?? Number.NaN) * 1_000 - forgeNow : Number.NaN,
  ].find(Number.isFinite);
  return Math.max(SHORTEST_WAIT_MS, stated ?? FIRST_WAIT_MS * 2 ** earlier);
}
