import type { FailureKind } from "./contract.ts";

/** `limit` is a limit that names no window: the length of its wait tells a quota from a rate limit. */
export type Rule = { signs: Sign[] } & ({ kind: FailureKind } | { kind: "limit"; withoutWait: FailureKind });

/** Something to look for in the output of `wordsOf`. Every gap in a pattern is bounded, to keep matching linear. */
interface Sign {
  test(words: string): boolean;
}

/** An HTTP status, where it is one: a bare 429 could as well be a line number or a count. */
function status(codes: string): RegExp {
  const label = String.raw`\b(http(/[\d.]{1,3})?|status|status code|(?<!exit |with )code|error|exception|failed|returned|responded with|rejected)`;
  return new RegExp(
    String.raw`(^ ?|${label}[ :=([]{1,4})(${codes})(?![\w%]|[.,:]\d| (tests?|files?|lines?|bytes?|errors?|ms|of)\b)`,
  );
}

/** "Limit 7000, Used 0, Requested 12903": the request would not fit even an unused window. */
const requestExceedsWindow: Sign = {
  test(words) {
    const [, limit, requested] = /\blimit:? (\d{1,12}),(?: used:? \d{1,12},)? requested:? ~?(\d+)/.exec(words) ?? [];
    return Number(requested) > Number(limit) && Number(limit) > 0;
  },
};

/** Advice and disclaimers that name a kind of failure other than the one at hand. They are removed first. */
export const ASIDES = [
  /not your usage limit/g,
  /(to increase your limits, )?request a quota increase/g,
  /tip: the shared google cloud project.{0,80}quota limits|possible quota limitations/g,
  // Warnings and telemetry from a run that is going well.
  /(approaching|nearing|close to|used \d\d?% of)[\w' ]{0,40} (limit|quota)s?/g,
  /rate limit event.{0,60}status: allowed[^}]{0,400}/g,
  /overage (status|disabled reason): [a-z ]{1,40}/g,
  // Names of headers and counters, which are there whatever went wrong.
  /\b(x|anthropic) rate ?limit[a-z ]{0,40}|rate limit (event|info|type)|spend limits?( hit)?: (false|\[)/g,
];

/** The first rule with a matching sign decides. What a body says comes before what a status or error class implies. */
export const RULES: Rule[] = [
  // This request can never fit, even when it is refused as a rate limit.
  {
    kind: "context",
    signs: [
      requestExceedsWindow,
      /\b(prompt|input|request|conversation|context|messages?|payload|entity|body)( is| was)? too (long|large|big)/,
      /context (length|window|size|limit)( \w+){0,3} (exceed|overflow|reached|full)|context overflow/,
      /(exceed\w*|out of room|reached|(longer|larger|greater) than|fit|overflows?)[\w' ]{0,40} context (length|window|size|limit)/,
      /max(imum)? (context|prompt|input) (length|size|window)( is| of)/,
      /(input|prompt) (tokens?|length)[^.]{0,60} (exceed|too long)(?![^.]{0,80}(per (min|day)|quota|rate))/,
      /exceeded model token limit|reduce the length of the (messages|prompt|input)|too many (input|total text) (tokens|bytes)/,
    ],
  },
  // Only money helps, although the message speaks of quota or limits.
  {
    kind: "billing",
    signs: [/insufficient quota/, /\b(quota|metric)\b.{0,160}\blimit: 0\b/, /extra usage is required/],
  },
  // An allowance for hours, days or a billing cycle. Such banners often advertise credits or a login as well.
  {
    kind: "quota",
    signs: [
      /\b(hit|reached|exceeded|exhausted|used up)\b(?![^.]{0,40}(spend|budget|credit))[\w'() ]{0,40} (usage|session|weekly|daily|monthly|hourly|hour|plan)( \w+){0,2} (limit|quota|allowance|cap)/,
      /\b(usage|session|weekly|daily|monthly|hourly|hour|plan)( usage| token| request| rate)? (limit|quota|allowance|cap)s?( has been| is| was)? (reached|exceeded|exhausted|hit|spent|error)/,
      /\b(requests?|tokens?|models?) per (day|week|month)|\b[rt]pd\b/,
      /you('ve| have) (hit|reached) your (?![^.]{0,30}(rate|spend|budget|credit|context|token|concurren))([\w.]+ ){0,3}limit/,
      /\bout of (\w+ )?(messages|usage)|free (usage|tier|quota)[\w ]{0,30} (exceeded|exhausted)/,
      /\blimit reached\W{1,4}resets|would exceed your account's rate limit(?<!limiting requests.{0,120})/,
    ],
  },
  // A window of a minute or less, or too many requests at once.
  {
    kind: "rate-limit",
    signs: [
      /\b(requests?|tokens?) ?(per|\/) ?(min|minute|sec|second)\b|\b(limit|quota)[^.]{0,80} per min|\b([rt]pm|qps)\b/,
      /temporarily limiting requests|concurrency limit|(too many|limit of|number of) concurrent|high concurrency/,
    ],
  },
  {
    kind: "billing",
    signs: [
      /(insufficient|not enough|no|out of|run out of) (\w+ )?(credits?|balance|funds)\b/,
      /\b(credits?|balance|funds)( \w+){0,2} (too low|insufficient|exhausted|depleted|used up|not enough)/,
      /(requires?|add|purchase|buy) (more |paid |additional )?(credits|funds)|\btop up\b|\brecharge\b/,
      /\bspend(ing)? (limit|cap)|budget (has been )?exceeded|exceeded (\w+ )?budget|key limit exceeded|credit limit/,
      /payment (required|method|failed)|billing (error|issue|hard limit|not active|disabled|to be enabled|is not enabled)/,
      /(subscription|plan|trial|package) (has |is )?(expired|ended|inactive|required)|unpaid invoice|arrearage|overdue/,
      // OpenAI's words for an empty balance. Google uses them for every limit, but adds a metric or a wait.
      /^(?!.*(quota exceeded for|retry (in|after|delay)|resource exhausted|quota metric|gemini|vertex)).*check your plan and billing/,
      /余额不足|欠费/,
    ],
  },
  // The provider is short of capacity. Some send this as a 429 or a quota error.
  {
    kind: "overloaded",
    signs: [
      /\boverloaded\b(?! (function|method|operator))|\b(at|over|no|insufficient) capacity|capacity (exhausted|exceeded|constraints)/,
      /high (demand|load|traffic)|heavy load|(server|service|system)s? (is |are )?(too |currently )?busy/,
    ],
  },
  {
    kind: "limit",
    withoutWait: "quota",
    signs: [
      /quota( \w+){0,3} (exceeded|exhausted|reached)|quota will (reset|be refreshed)|\b(no|out of) quota|terminal quota/,
      /(exceeded|exhausted|reached)( \w+){0,4} (quota|allowance|your capacity)/,
    ],
  },
  {
    kind: "limit",
    withoutWait: "rate-limit",
    signs: [/\brate ?limit(ed|s|ing)?\b|too many (requests|tokens)|\bthrottl(ed|ing)\b|resource (has been )?exhausted/],
  },
  {
    kind: "auth",
    signs: [
      /(invalid|incorrect|missing|no|expired|revoked|bad|provide an?|valid)( \w+){0,2} (api ?key|credentials?|(access|auth|bearer|refresh|oauth) token)/,
      /(api ?key|credentials?|(access|auth|bearer|refresh|oauth|security|authentication) token)( \w+){0,5} (invalid|not valid|expired|revoked|missing|not found|not set|required|incorrect|reused|already used|leaked)/,
      /\btoken (has |is |has been |was )?(expired|revoked|invalidated)|invalid grant|expired token|could not be refreshed/,
      /not (logged|signed) in|\b(log|sign) ?in (again|required|first)|please (log|sign) ?in|(run|use) (\w+ ){0,2}\/?login|re ?authenticat/,
      /(authentication|authorization|auth|token refresh) (failed|fails|error|required)|failed to (authenticate|refresh (\w+ )?token)/,
      /\bunauthori[sz]ed\b|\bunauthenticated\b|not authenticated|(set an|invalid) auth method|reason=auth\b/,
      /(account|organi[sz]ation|workspace|key) (has been |is |was )?(disabled|suspended|deactivated|banned)/,
    ],
  },
  {
    kind: "overloaded",
    signs: [
      /(service|temporarily) unavailable|\bserver (had an )?error|bad gateway|gateway time ?out|upstream connect error/,
      /error occurred while processing your request|stream (disconnected|closed)(?!.{0,60}refused)/,
    ],
  },
  // With no telling words, the status decides.
  { kind: "billing", signs: [status("402")] },
  { kind: "limit", withoutWait: "rate-limit", signs: [status("429")] },
  { kind: "auth", signs: [status("401|403")] },
  { kind: "context", signs: [status("413")] },
  { kind: "overloaded", signs: [status(String.raw`50[0234]|52\d`)] },
];
