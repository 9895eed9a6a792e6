import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { classifyFailure, isRefreshRace, limitsOneModel } from "../../src/agents/failures/classify.ts";
import cases from "../fixtures/provider-errors.json" with { type: "json" };
import heldOut from "../fixtures/provider-errors-held-out.json" with { type: "json" };
import recorded from "../fixtures/recorded-errors.json" with { type: "json" };
import { MODULES } from "../support/modules.ts";

const NOW = "2026-06-15T12:00:00.000Z";

function read(message, now = NOW, timeZone = "UTC") {
  const { kind, resetAt } = classifyFailure(message, { now: new Date(now), timeZone });
  return { kind, resetAt: resetAt?.toISOString() };
}

describe("real provider errors", () => {
  test.each([...cases, ...heldOut.cases])(
    "$source is $kind",
    ({ message, now, timeZone, kind, readAs = kind, resetAt, timeUnread }) => {
      expect(read(message, now, timeZone)).toEqual({
        kind: readAs,
        resetAt: timeUnread ? undefined : (resetAt ?? undefined),
      });
    },
  );

  test("a harness's label before a message, or JSON around it, changes no kind", () => {
    const wrappers = [(text) => `Internal error: ${text}`, (text) => JSON.stringify({ error: { message: text } })];
    const walls = [...cases, ...heldOut.cases, ...recorded].filter(({ kind, readAs }) => kind !== "other" && !readAs);
    const changed = walls.flatMap(({ message, now, kind }) =>
      wrappers.map((wrap) => wrap(message)).filter((wrapped) => read(wrapped, now).kind !== kind),
    );
    expect(changed).toEqual([]);
  });

  test.each(recorded)("$recording is $kind", ({ message, kind }) => {
    expect(read(message).kind).toBe(kind);
  });
});

test.each([
  "TypeError: x is undefined\n    at run (/app/src/auth.ts:401:12)\n    at /app/rate-limit.js:429:3",
  'Traceback (most recent call last):\n  File "quota.py", line 429, in check\n    raise RateLimitError()\nKeyError: 401',
  "src/api.ts(429,5): error TS2304: Cannot find name 'RateLimitError'.",
  "SyntaxError: Unexpected token at line 401, column 429",
  "main.go:503: undefined: overloaded",
  "Tests: 429 failed, 401 passed, 830 total",
  "FAIL test/limit.test.ts\n  ● rate limiter › answers 429 Too Many Requests\n    Expected: 429\n    Received: 200",
  "  ✕ rejects an invalid API key (4 ms)",
  " × login > Unauthorized users are sent away 12ms",
  "expected status 200 but got 401 Unauthorized",
  "AssertionError: expected 'quota exceeded' to equal 'ok'",
  "Process exited with code 429",
  '{"title": "Failed to load", "max_tokens": 429, "n_batch": 512}',
  "write /data/out.bin: disk quota exceeded",
  "OSError: [Errno 122] Disk quota exceeded",
  'pods "web" is forbidden: exceeded quota: compute, requested: cpu=2',
  "QuotaExceededError: Failed to execute 'setItem' on 'Storage'",
  "ERROR: No matching distribution found for ratelimit",
  "Could not resolve 'express-rate-limit' from src/app.ts",
  "Failed to install @upstash/ratelimit",
  "Failed to build the rate limit middleware",
  "npm error 429 Too Many Requests - GET https://registry.example.com/left-pad",
  "curl: (22) The requested URL returned error: 403",
  "fatal: Authentication failed for 'https://example.com/repo.git/'",
  "git@example.com: Permission denied (publickey).",
  "EACCES: permission denied, open '/etc/hosts'",
  "PermissionError: [Errno 13] Permission denied: 'out.txt'",
  "error: call of overloaded 'f(int)' is ambiguous",
  "RangeError: Maximum call stack size exceeded",
  "Time limit exceeded on test 4",
  "context deadline exceeded",
  "Claude's response exceeded the 32000 output token maximum.",
  "Reached maximum number of turns (10)",
  "I'll add a test for the case where the usage limit is reached.",
  "Added a retry for when the API answers 429 Too Many Requests",
  "The client should return an error once the daily quota is exceeded",
  "<tool_use_error>Request failed with status code 429</tool_use_error>",
  "Error executing tool web_search: rate limit exceeded",
  "WebFetch failed: 403 Forbidden",
  "Failed to build the login page",
  "The plan requires approval",
  "Iterator access denied!",
  "Invalid MaxKey format: extra keys not allowed",
  "Cannot compose insecure credentials",
  "Max payload size exceeded",
  "WebSocket stream closed before open",
  "Server does not support resource subscriptions",
  "socket closed (1008)",
  "agent thread limit reached",
  "SyntaxError: Invalid or unexpected token",
  '{"rate_limit":null,"quota_exceeded":false,"message":"Something broke"}',
  "",
])("a task's own error is not the provider's: %j", (message) => {
  expect(read(message)).toEqual({ kind: "other" });
});

test.each([
  [
    '402 {"detail":"You\'ve reached your 5-hour standard usage limit (resets in 1h 48min).","status":402}',
    "quota",
    108,
  ],
  ["402 You've reached your weekly Droid Core usage limit (resets in 5 days).\nReload Extra Usage.", "quota", 7_200],
  ["Ready for more? Reload your tokens at https://app.factory.ai/settings/billing to keep building.", "billing"],
  ["No authentication available. Set FACTORY_API_KEY or login.", "auth"],
  ["You've run out of your included AI credits for the month. Manage budget", "quota"],
  ["You've used all your Copilot Free chat requests for the month. Upgrade your plan", "quota"],
  ["You've hit your session rate limit. Please upgrade your plan or wait 1 hours 48 minutes", "quota", 108],
  ["Qwen OAuth quota exceeded: Your free daily quota has been reached.", "quota"],
  ["429 {'error': {'code': 'throttling', 'message': 'hour allocated quota exceeded.'}}", "quota"],
  ["429 concurrency allocated quota exceeded", "rate-limit"],
  ["Add credits to keep using Amp right now, or wait until the next hour starts for more free usage.", "quota"],
])("a wall in the words of Droid, Copilot, Qwen or Amp: %j is %s", (message, kind, minutes) => {
  const resetAt = minutes && new Date(Date.parse(NOW) + minutes * 60_000).toISOString();
  expect(read(message)).toEqual({ kind, resetAt });
});

test.each([
  ['429 {"error":{"code":"1112","message":"Please contact customer service"}}', "auth"],
  ["Request rejected (429) · [1314][Please contact your administrator]", "billing"],
  ['{"error":{"code":"1234","message":"Network error"}}', "overloaded"],
  ["500 token limit (1039)", "rate-limit"],
  ['{"base_resp":{"status_code":1033}}', "overloaded"],
  ['{"error":{"status":"UNAVAILABLE"}}', "overloaded"],
  ["7 PERMISSION_DENIED: no", "auth"],
  ["API Error: 525", "overloaded"],
  ["Received 503 from upstream", "overloaded"],
  ["402 Model not found or tier not high enough", "billing"],
])("a code or status decides where the words do not: %j is %s", (message, kind) => {
  expect(read(message).kind).toBe(kind);
});

test.each([
  ["Login failed", "auth"],
  ["Login failed: HTTP 401", "auth"],
  ["Login failed: HTTP 503", "overloaded"],
  ["Login failed: connect ECONNREFUSED", "other"],
  ["Token refresh failed: fetch failed", "other"],
  ["Upstream request failed", "overloaded"],
  ["Upstream request failed: [invalid_request_error] roles must alternate", "other"],
  ["Connection error. Please try again later.", "other"],
])("the cause outranks the step that failed: %j is %s", (message, kind) => {
  expect(read(message).kind).toBe(kind);
});

test("a provider's error is found among a program's noise, in any line ending, colour or case", () => {
  const noise = "    at run (/app/index.js:401:1)\r\n".repeat(5_000);
  expect(read(`${noise}\x1b[31mUSAGE LIMIT\x1b[0m\r\nREACHED`).kind).toBe("quota");
  expect(read(`Credit balance is too low\r\n${noise}`).kind).toBe("billing");
});

describe("reset times", () => {
  test.each([
    ["resets 3pm", "2026-06-15T15:00"],
    ["resets 11am", "2026-06-16T11:00"],
    ["resets 12pm", "2026-06-15T12:00"],
    ["resets 11:58am", "2026-06-15T11:58"],
    ["resets at 17:30", "2026-06-15T17:30"],
    ["resets at midnight Pacific Time", "2026-06-16T07:00"],
    ["resets tomorrow at 9am", "2026-06-16T09:00"],
    ["resets at 6am tomorrow", "2026-06-16T06:00"],
    ["resets Thu 9:00 AM", "2026-06-18T09:00"],
    ["resets Jun 20 at 10am (America/Argentina/Buenos_Aires)", "2026-06-20T13:00"],
    ["Access resets at 8:30 PM GMT+5:30.", "2026-06-15T15:00"],
    ["Access resets at 9:00 AM PDT.", "2026-06-15T16:00"],
    ["It will reset at 2026-06-16 00:00:00 +0800 CST. We recommend upgrading", "2026-06-15T16:00"],
    ["You can resume using this model at 6/17/2026, 3:04:00 PM.", "2026-06-17T15:04"],
    ["It will refresh on 6/17/2026, 3:04:00 PM.", "2026-06-17T15:04"],
    ["It will refresh on 17/6/2026, 15:04:00.", "2026-06-17T15:04"],
    ["It resets on 1/7/2026", "2026-07-01T00:00"],
    ["It resets on 7/1/2026", "2026-07-01T00:00"],
    ["The quota will reset at 06-20 09:25:00 UTC.", "2026-06-20T09:25"],
    ["resets at 9am pst", "2026-06-15T16:00"],
    ["请在 1 小时 30 分钟后重试", "2026-06-15T13:30"],
    ["Resets in 2hr 5min.", "2026-06-15T14:05"],
    ["Try again in ~90 min.", "2026-06-15T13:30"],
    ["Try again in an hour", "2026-06-15T13:00"],
    ['"X-RateLimit-Reset":"1781568000000"', "2026-06-16T00:00"],
  ])("%j is read", (phrase, time) => {
    expect(read(`Usage limit reached. ${phrase}`).resetAt).toBe(`${time}:00.000Z`);
  });

  test.each([
    "resets 3pm (Mars/Olympus)",
    "resets 3pm IST",
    "resets at 25:99",
    "resets Feb 30, 3pm",
    "resets Jun 1, 3pm",
    "resets at 2026-06-16 03:00:00",
    "try again in a few minutes",
    "try again in 9999999 days",
    "resets every 5 hours",
    "Retrying in 4 seconds… (attempt 4/10)",
    "try again in 1:30",
    "try again in 1h30",
    "try again in an hour and a half",
    "try again in 5-10 minutes",
    "try again in 1,500 seconds",
    "try again in 2 months",
    "retry 7/10",
    "retry after 7/10",
    "retry-after: 1,500",
    "resets on 9/10/2026",
    "resets at 3pm server time",
    "resets at 15:00 (北京时间)",
    "resets at 2026-06-15T03:00:00Z",
    "The session resets 3pm. The week resets Jun 20, 9am.",
    '{"primary":{"resets_at":1781535600},"secondary":{"resets_at":1781935600}}',
    'HTTP 429 {"message":"It resets at 15:00"}',
    "logged at 2026-06-15T13:00:00Z",
  ])("%j leaves doubt, so there is none", (phrase) => {
    expect(read(`Usage limit reached. ${phrase}`)).toEqual({ kind: "quota" });
  });

  test("a time just before midnight is still yesterday's just after it", () => {
    expect(read("Usage limit reached, resets 11:59pm", "2027-01-01T00:01Z").resetAt).toBe("2026-12-31T23:59:00.000Z");
  });

  test("any time of the coming day, in any zone, is read back from Claude's banner", () => {
    const date = fc.date({ min: new Date("2026-01-01"), max: new Date("2028-01-01"), noInvalidDate: true });
    const zone = fc.constantFrom(...Intl.supportedValuesOf("timeZone"));
    const property = fc.property(date, zone, fc.integer({ min: 90, max: 22 * 60 }), (now, timeZone, minutes) => {
      const reset = new Date((Math.floor(now / 60_000) + minutes) * 60_000);
      const clock = reset.toLocaleTimeString("en-US", { timeZone, timeStyle: "short" }).replace(/\s/, "").toLowerCase();
      expect(read(`You've hit your limit · resets ${clock} (${timeZone})`, now).resetAt).toBe(reset.toISOString());
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

test("no text makes it throw, nor does a bad zone or clock", () => {
  const pieces = [
    "usage limit reached",
    "resets",
    "at",
    "in",
    "3pm",
    "99",
    "Feb",
    "(",
    ")",
    "UTC+99",
    "\\u",
    "\\",
    "\n",
    ":",
  ];
  const text = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 3 })), {
    maxLength: 12,
  });
  const property = fc.property(text, fc.constantFrom("UTC", "Nowhere", ""), fc.date(), (parts, timeZone, now) => {
    const { kind, resetAt } = classifyFailure(`usage limit reached, resets ${parts.join(" ")}`, { now, timeZone });
    expect(kind).toBeTypeOf("string");
    expect(resetAt?.getTime()).not.toBeNaN();
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the date libraries load only when a message holds a clock time", () => {
  const script = `import { createRequire } from "node:module";
    import { classifyFailure } from "${MODULES}agents/failures/classify.js";
    for (const phrase of ["try again in 5s", "resets 3pm"]) {
      classifyFailure("Usage limit reached, " + phrase);
      console.log(Object.keys(createRequire(process.execPath).cache).some((path) => /luxon|chrono/.test(path)));
    }`;
  expect(execFileSync("node", ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("false\ntrue\n");
}, 60_000);

test.each([
  ["You've hit your Opus limit · resets 3pm", true],
  ["Opus weekly limit reached ∙ resets Oct 9 at 10am", true],
  ["You've reached your Fable 5 limit. Run /usage-credits to continue or switch models with /model.", true],
  ["You have exhausted your daily quota on this model.", true],
  ["Usage limit reached for gemini-3-flash-preview.", true],
  ["Rate limit reached for model `llama-3.3-70b-versatile` in organization `org_1` on tokens per day", true],
  ["You've hit your weekly limit · resets 3pm · switch models with /model", false],
  ["You've hit your usage limit. Try again at 5:47 AM.", false],
  ["Claude AI usage limit reached|1762952400", false],
  ["Claude Max usage limit reached. Your limit will reset at 12am.", false],
  ["You have hit your ChatGPT usage limit (plus plan)", false],
  ["Gemini API error: quota exceeded", false],
])("%j limits one model: %s", (message, expected) => {
  expect(limitsOneModel(message)).toBe(expected);
});

test.each([
  ["Your access token could not be refreshed because your refresh token was already used.", true],
  ["status=401 Unauthorized, error_code=refresh_token_reused", true],
  ["Your access token could not be refreshed because your refresh token was revoked.", false],
  ["OAuth token has expired.", false],
])("%j is a lost refresh race: %s", (message, expected) => {
  expect(isRefreshRace(message)).toBe(expected);
});
