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
    String.raw`(^ ?|${label}[ :=([\]]{1,4})(${codes})(?![\w%]|[.,:]\d| (tests?|files?|lines?|bytes?|errors?|ms|of)\b)`,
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
      /\b(prompt|input|request|conversation|context|messages?|payload|entity|body)( length| size)?( is| was)? too (long|large|big)/,
      /context (length|window|size|limit)( \w+){0,3} (exceed|overflow|reached|full)|context overflow/,
      /(exceed\w*|out of room|reached|(longer|larger|greater) than|fit|overflows?)[\w' ]{0,40} context (length|window|size|limit)/,
      /max(imum)? (context|prompt|input) (length|size|window)( is| of)/,
      /((input|prompt|total|message) (tokens?|length)[^.]{0,60}|(input|prompt|conversation)( \w+){0,2}) (exceed|too long)(?![^.]{0,80}(per (min|day)|quota|rate|usage|budget)|.{0,120}key with a higher)/,
      /(larger|longer|bigger|increas\w+ the) context|shorter (input|prompt)|range of input length|max new tokens must be <|\btokens > \d+ max/,
      /(上下文|输入|prompt ?).{0,8}(超长|过长|超过|超出|超限)/,
      /exceeded model token limit|reduce the length of the (messages|prompt|input)|too many (input|total text) (tokens|bytes)/,
    ],
  },
  // Only money helps, although the message speaks of quota or limits.
  {
    kind: "billing",
    signs: [
      /insufficient quota/,
      /\b(quota|metric)\b.{0,160}\blimit: 0\b/,
      /(extra usage|usage credits) (is |are )?required/,
    ],
  },
  // An allowance for hours, days or a billing cycle. Such banners often advertise credits or a login as well.
  {
    kind: "quota",
    signs: [
      /\b(hit|reached|exceeded|exhausted|used up)\b(?![^.]{0,40}(spend|budget|credit))[\w'() ]{0,40} (usage|session|weekly|daily|monthly|hourly|hour|plan|today's|week's|month's|free)( [\w.]*\w){0,4} (limit|quota|allowance|cap)/,
      /\b(usage|session|weekly|daily|monthly|hourly|hour|plan)( usage| tokens?| requests?| rate| messages?| free)? (limit|quota|allowance|allocation|cap)s?( has been| is| was)? (reached|exceeded|exhausted|hit|spent|used up|error)|\b(daily|weekly|monthly) rate limited/,
      /\b(requests?|tokens?|models?|calls|credits) ?(per|\/) ?(hour|day|week|month)|\b[rt]pd\b/,
      /you('ve| have) (hit|reached) your (?![^.]{0,30}(rate|spend|budget|credit|context|token|concurren))([\w.]+ ){0,3}limit/,
      /\bout of (\w+ )?(messages|(?<!extra )usage(?! credits))|free (usage|tier|quota)[\w ]{0,30} (exceeded|exhausted)/,
      /\blimit reached\W{1,4}resets|would exceed your account's rate limit(?<!limiting requests.{0,120})/,
      // A cap on money that lifts by itself is waited for like any other.
      /\b(spend(ing)? (limit|cap)|credits|budget|extra usage)\b.{0,80}\b(resets?|renews?|refreshe?s?) (tomorrow|((at|in|on) )?(\w{3,9} )?\d)/,
      /使用上限|(额度|配额|限额).{0,6}(用完|用尽|耗尽)/,
    ],
  },
  // A window of a minute or less, or too many requests at once.
  {
    kind: "rate-limit",
    signs: [
      /\b(requests?|tokens?) ?(per|\/) ?(min|minute|sec|second)\b|\b(limit|quota)[^.]{0,80} per min|\b([rt]pm|qps)\b/,
      /temporarily limiting requests|concurrency limit|(too many|limit of|number of) concurrent|high concurrency/,
      /too many connections|too (quickly|frequently)|限流|速率限制|并发.{0,6}(过高|上限|超)|频率(过高|超)|过于频繁/,
    ],
  },
  {
    kind: "billing",
    signs: [
      /(insufficient|not enough|\bno|out of|(n't|not) have (any|enough)|used (up )?all|negative|positive|depleted) (\w+ ){0,3}(credits?|balance|funds)\b|(exceeded|exhausted)( \w+){0,3} credits/,
      /\b(credits?|balance|funds)( \w+){0,2} (too low|insufficient|exhausted|depleted|used up|not enough|expired|run out)/,
      /(requires?|add|purchase|buy) (more |paid |additional )?(credits|funds)|\btop up\b|\brecharge\b/,
      /(out of|draws? from( your)?|add|enable|turn on) extra usage|key with a higher( \w+)? limit|(membership|subscription) is active/,
      /\bspend(ing)? (limit|cap)|budget (has been )?exceeded|exceeded (\w+ )?budget|key limit exceeded|credit limit/,
      /payment (required|method|failed)|billing (error|issue|hard limit|not active|disabled|to be enabled|is not enabled)/,
      /(subscription|plan|trial|membership|plan package) (has |is )?(expired|ended|lapsed|inactive|required|not active)|unpaid invoice|arrear|overdue|past due/,
      /(requires?|need|no|not have) (an? )?((active|valid|paid|pro) )*(subscription(?! key)|paid plan)|billing (account|details)[\w ]{0,40} (disabled|closed|not active)/,
      // OpenAI's words for an empty balance. Google uses them for every limit, but adds a metric or a wait.
      /^(?!.*(quota exceeded for|retry (in|after|delay)|resource exhausted|quota metric|gemini|vertex)).*check your plan and billing/,
      /(余额|额度)不足|欠费|请充值|套餐已(到期|过期)/,
    ],
  },
  // The provider is short of capacity. Some send this as a 429 or a quota error.
  {
    kind: "overloaded",
    signs: [
      /(?<!call of )\boverloaded\b(?! (function|method|operator))|\b(at|over|no|insufficient) capacity|capacity (exhausted|exceeded|constraints)/,
      /high (demand|load|traffic)|heavy load|(server|service|system)s? (is |are )?(too |currently )?busy/,
      /访问量过大|负载(已饱和|过高|较高)|(服务|系统).{0,2}繁忙/,
    ],
  },
  {
    kind: "limit",
    withoutWait: "quota",
    signs: [
      /quota( \w+){0,3} (exceeded|exhausted|reached)|quota will (reset|be refreshed)|\b(no|out of) quota|terminal quota/,
      /(exceeded|exhausted|reached|used up|used all|hit)( [\w.']*\w){0,6} (quota|allowance|your capacity)/,
    ],
  },
  {
    kind: "limit",
    withoutWait: "rate-limit",
    signs: [
      // The bare words are also the name of packages, files and features.
      /\brate ?limit(ed|s?( \w+){0,2} (error|exception|exceeded|reached|hit|exhausted))\b|(^|[(:=.,]) ?rate limit ?([):,.]|$)/,
      /\b(hit|hitting|exceed\w*|reach\w*|due to|because of|trigger\w*|encountered|429)\b.{0,60}\brate ?limit|\brate limit.{0,60}(try again|retry|wait)/,
      /too many (requests|tokens)|\bthrottl(ed|ing (error|exception))\b|resource (has been )?exhausted|\brate exceeded|(in|on) cooldown|cooling down/,
    ],
  },
  {
    kind: "auth",
    signs: [
      /\b(invalid|incorrect|wrong|missing|no|expired|revoked|bad|provide an?|valid|(not|unable to|failed to) (load|find|locate|resolve|get))( \w+){0,2} (api ?key|subscription key|credentials?|(access|auth|bearer|refresh|oauth) token)/,
      /(api ?key|credentials?|(access|auth|bearer|refresh|oauth|security|authentication) token)( \w+){0,5} (invalid|not valid|expired|revoked|missing|not found|not set|required|incorrect|reused|already used|leaked)/,
      /\btoken (has |is |has been |was )?(expired|revoked|invalidated)|invalid grant|expired token|could not be refreshed/,
      /not (logged|signed) in|\b(log|sign) ?in (again|required|first|(has )?expired|via \/)|via \/login|please (log|sign) ?in|(run|use) (\w+ ){0,2}\/?login|re ?authenticat/,
      /(authentication|authorization|auth|token refresh) (failed|fails|error|required)|(failed|unable) to (authenticate|(log|sign) ?in|refresh (\w+ )?token)|\b(log|sign) ?in failed/,
      /\bunauthori[sz]ed\b|\bunauthenticated\b|not authenticated|(set an|invalid) auth method|reason=auth\b/,
      /(account|organi[sz]ation|workspace|key) (has been |is |was )?(disabled|suspended|deactivated|banned|not eligible)|disabled (in|for) (this|your) account/,
      /(account|organi[sz]ation|admin\w*) (has disabled|does not have access)|access denied exception|not authori[sz]ed to|permission error(?!: \[)|valid licen[sc]e/,
      /(令牌|密钥|api ?key).{0,4}(无效|过期)|无效的(令牌|密钥)|(身份验证|认证|鉴权)失败/,
    ],
  },
  {
    kind: "overloaded",
    signs: [
      /(service|temporarily|server|currently|endpoint|provider|upstream|backend) (is )?unavailable|no healthy upstream|unable to process your request|\bserver (had an )?error|bad gateway|gateway time ?out|upstream connect error/,
      // Codex puts "stream disconnected" before every cause, so that alone says nothing.
      /error occurred while processing your request|stream closed before/,
    ],
  },
  // Whatever the limit is called, one that says when it lifts can be waited for.
  {
    kind: "limit",
    withoutWait: "quota",
    signs: [/\blimits?\b.{0,100}\b(resets?|try again|available again) (at|in|on|after|\d)/],
  },
  // With no telling words, the status decides.
  { kind: "billing", signs: [status("402")] },
  { kind: "limit", withoutWait: "rate-limit", signs: [status("429")] },
  { kind: "auth", signs: [status("401|403"), /\b403 forbidden|status: permission denied/] },
  { kind: "context", signs: [status("413")] },
  { kind: "overloaded", signs: [status(String.raw`50[0234]|52\d`)] },
  // Many limits advertise an upgrade, so it means billing only where nothing else is said.
  { kind: "billing", signs: [/\bupgrade (to (an? )?(pro|plus|max|paid)\b|your (plan|subscription|account))/] },
];
