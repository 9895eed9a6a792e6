import type { FailureKind } from "../contract.ts";
import { coded } from "./codes.ts";
import { isNetworkFailure } from "./network-failure.ts";
import { advises, all, type Idea, near, not, nowhere, type Sign, says, status, statusClass, without } from "./signs.ts";
import * as w from "./words.ts";

/** "Limit 7000, Used 0, Requested 12903": the request would not fit even an unused window. */
const REQUEST_OVER_LIMIT: Idea = {
  test(clause) {
    const [, limit, requested] = /\blimit:? (\d{1,12}),(?: used:? \d{1,12},)? requested:? ~?(\d+)/.exec(clause) ?? [];
    return Number(requested) > Number(limit) && Number(limit) > 0;
  },
};

/** OpenRouter calls what a key can still pay for its "prompt tokens limit". */
const notMetered = without(w.SHORT_WINDOW, w.LONG_WINDOW, w.MONEY, w.QUOTA, w.RATE, w.USAGE, "prompt tokens limit");

/** This request can never fit, even when it is refused as a rate limit. */
const tooLarge = [
  says(REQUEST_OVER_LIMIT),
  says(w.INPUT, w.TOO_BIG, without(w.MONEY, "string|images?")),
  says("(request|message|entity|body|payload) (is |was )?too (long|large|big)"),
  says("context (length|window|size|limit)", w.SPENT, notMetered),
  says(w.CONTEXT_WINDOW, w.SPENT, notMetered, without(w.NOT_INPUT, "maximum tokens")),
  says(w.INPUT, w.EXCEEDS, notMetered, without(w.NOT_INPUT, "max tokens")),
  says(w.INPUT, "must (be|have) (less|fewer|at most)", "tokens?", without(w.NOT_INPUT, "(max|budget) tokens")),
  says(
    "max(imum)? (context|prompt|input) (length|size|window) (is|of)|context size is \\d+|(max tokens|token limit) of \\d{6,} exceeded",
  ),
  says("request exceeds the max(imum)? (allowed )?size|context refilled|max (\\d+ )?tokens per request"),
  says("context (length|window)", "too small|below the minimum"),
  // llama.cpp and vLLM report the sums that did not work out.
  says("n keep", "n ctx"),
  all(says("max tokens must be at least"), not(nowhere(/got -\d/))),
  says("tokens > \\d+|too many (input|total text) \\w+|range of input length|max new tokens must be"),
];

/** The plan never had any of this quota. */
const notIncluded = [
  says("limit: 0|limit is set to \\$0|usage allocation has been disabled"),
  says("(extra usage|usage credits) (is |are )?required"),
];

/** An allowance for hours, days or a billing cycle is spent. */
const longWindow = [
  says(w.LONG_WINDOW, w.LIMIT, w.SPENT, without(w.MONEY, w.SHORT_WINDOW, w.WAIT)),
  says(w.USAGE, w.SPENT, without(w.SHORT_WINDOW, "spend(ing)?|extra usage|usage credits|metric")),
  says(w.SPENT, "(for|in|by) (this |the |current |\\d+ ){0,3}(hour|day|week|month)|today", without(w.MONEY, "in \\d+")),
  says(`${w.COUNT} ?(per|/) ?(\\d+ )?(hour|day|week|month)|[rt]pd`),
  says("too many \\w+ in (1|one|an?) (hour|day)"),
  says("(hourly|daily|weekly|monthly) (rate limit\\w*|request count)|usage limit (error|exception)"),
  says("you('ve| have) (hit|reached) (your|the) ([\\w.]+ ){0,4}limit", without(w.RATE, w.MONEY, w.SHORT_WINDOW)),
  all(says(w.MONEY, w.SPENT), says("(will|to) (reset|renew|refresh)|resets|renews|refreshes")),
  // Anthropic's words for a spent subscription, unless Claude Code says otherwise.
  all(says("would exceed your account's rate limit"), nowhere(/limiting requests/)),
];

/** A window of a minute or less is full, or too many requests run at once. */
const shortWindow = [
  says(w.SHORT_WINDOW, [...w.LIMIT, ...w.SPENT], without(w.WAIT)),
  says(`${w.COUNT} ?(per|/) ?(min|minute|sec|second)|[rt]pm`),
  says("(too many|high|allows \\d+) concurren\\w+|too many connections|temporarily limiting|already queued"),
  says("concurren(t|cy) (\\w+ )?slots?"),
  all(says(w.RATE, w.SPENT), advises("wait|retry|try again", "a (moment|minute)|shortly|a few seconds")),
  // Alibaba's words for its limit on tokens per minute, which it sends with OpenAI's code for an empty balance.
  all(says("allocated quota exceeded"), advises("increase your quota limit")),
  says(["too (quickly|frequent(ly)?|fast)", "限流|频繁|过快|并发.{0,6}过高"]),
];

/** Only money or a change of plan helps. */
const unpaid = [
  says(w.MONEY, [...w.SPENT, ...w.LACKING], without("budget tokens")),
  says([...w.QUOTA, "points"], [...w.SHORT_OF, "pre consumed?", "预扣"]),
  says(w.PAYMENT, w.UNSETTLED),
  says(w.DEBT),
  // A gateway says why it rests a key.
  says("cooldown|disabled", /\(billing\)/),
  all(says(w.ACCOUNT, w.BARRED), says("check your (account )?balance")),
  says(w.PLAN, w.ENDED, without("token (has |is )?expired")),
  says(w.PLAN, w.EXCLUDES, without("not authori[sz]ed|for coding agents")),
  says("(only|requires?) (\\w+ ){0,3}paid|draws? from (your )?extra usage|(unavailable|not available) for free"),
  advises([...w.PLAN, "account"], "is active|in good standing"),
  advises("key with a higher( \\w+)? limit"),
  // OpenAI's words for an empty balance. Google and Alibaba use them for every limit, but add a metric, wait or link.
  all(
    advises("check your (plan|billing)"),
    nowhere(/quota ?metric|for metric|retry ?(in\b|after|delay)|resource.exhausted|gemini|vertex|#token-limit/i),
  ),
];

/** The provider is short of capacity. Some send this as a 429 or a quota error. */
const strained = [says(w.STRAINED), says(w.SERVICE, "busy|saturated")];

const someQuota = [
  // Alibaba's code for too many requests in a minute is "Throttling.RateQuota".
  says(w.QUOTA, w.SPENT, without("rate quota")),
  says("(no|terminal) quota|quota (limit|error|failure)|quota (will )?(resets?|be refreshed)"),
  says(
    /(^|: )\W{0,4}((the|your|account|user|free|api|model) )?(limits?|cap) (has been |is )?(reached|exhausted|exceeded)/,
  ),
];

const someRate = [
  says(w.RATE, [...w.SPENT, "due to|because of|after|trigger\\w*|encountered|429|limited|try again|retry"]),
  // The bare words are also the name of packages, files and features.
  says(/\brate ?limit(ed|s? (error|exception))\b|(^|[(:=,]) ?rate limit(ing)? ?([):,]|$)/),
  says(
    "too many (requests|tokens)|(sent|sending) too many|throttled|(?<!retry )throttling|resources? (has been )?exhausted|slow down|automated queries",
  ),
  // A gateway rests the keys that were limited.
  says("(in|on|model) cooldown|cooling down|no deployments available"),
];

/** The key or login is refused, or the account may not use this service. */
const refused = [
  says(w.CREDENTIAL, w.REFUSED),
  says(w.CREDENTIAL, "no (\\w+ ){0,3}(api ?key|key|credentials?|token|access)"),
  says(w.KEY_VARIABLE, "must (specify|set|provide)|requires setting"),
  says(near(w.ACCOUNT, w.BARRED, 8), without(w.NOT_THE_ACCOUNT, "context")),
  says("you (do not|don't) have (access|permission)|no access to|access to \\S+ denied", without(w.NOT_THE_ACCOUNT)),
  // The bare words also come from file systems and from programs.
  says(
    "access (is |was |has been )?(denied|terminated|revoked|disabled)",
    "exception|policy|models?|api|subscription|terminated",
    without(w.NOT_THE_ACCOUNT),
  ),
  says("models?", "(not|no models) available|blocked|disabled", "your (org|organi[sz]ation|admin|settings)"),
  // A plan that serves only some programs.
  says("only (available|authori[sz]ed) for (use with|coding agents)|(tier|plan|key) can only be used"),
  // Claude Code adds "might not be available in your country" to any failure to connect.
  says(w.PLACE, ["not|\\w+n't|unsupported|unavailable", "不"], without("might|may")),
  says(
    `${w.LOGIN} (has |is |was )?(required|expired|denied|rejected|unavailable|again|not set( up)?)`,
    without("proxy"),
  ),
  says(
    `(invalid|missing|no|requires|need to|must) (\\w+ )?${w.LOGIN}(?! (page|form|flow|module|code|provider|discovery))`,
  ),
  says(near(w.LOGIN, "not (been )?completed", 4)),
  says("(invalid|expired) (token|key|grant)(?! [a-z])"),
  says("(token|key|your session) (has |is |has been |was )?(expired|revoked|invalid\\w*)"),
  says("not (logged|signed) in|(logged|signed) out|(un|not (yet )?)(authori[sz]ed|authenticated)|re ?authenticat\\w+"),
  says("not resolve authentication|(no llm|llm not) set|use case details|reason=auth"),
  says("permission( denied)? (error|exception)(?!: \\[)|status:? permission denied", without("sandbox")),
  says("insufficient (permission|scope)s?", without(w.NOT_THE_ACCOUNT, "install\\w*|write")),
  says("you('re| are) not (licensed|entitled|eligible)|(account|user) (does not exist|not found)"),
  says(/(^|error: )forbidden$/),
];

/** A login did not go through. That is a refusal only if no other cause follows. */
const loginFailed = [
  says(`${w.LOGIN} (has )?(fail\\w+|error|exception)`, without("proxy")),
  says(
    `(failed|unable) to (\\w+ )?(${w.LOGIN}|authenticate|authori[sz]e)(?! (page|form|flow|module))|error authenticating`,
  ),
  says(
    "(token|credentials?) (refresh|exchange) failed|(failed to|unable to|not) (be )?refresh\\w*",
    "token|credentials?",
  ),
];

const connected: Sign = ({ text }) => !isNetworkFailure(text);

/** A gateway that names the key which was limited has not refused that key. */
const notOnly429 = not(all(status(429), not(status(401, 403))));

/** The request itself is wrong, whichever status a gateway gave it. */
const badRequest = [
  says("(unknown|invalid|incorrect|unsupported) (model|param(eter)?s?)"),
  says("model (\\S+ )?(is |was )?(not found|does not exist|not supported)|(model|provider) not (provided|specified)"),
  says("requires more system memory"),
  says("content (policy|filter\\w*|management|moderation)|flagged|(inappropriate|prohibited|sensitive) content"),
];

/** The provider is failing. */
const failing = [
  says(w.SERVICE, w.DOWN),
  says([
    "temporarily unavailable|bad gateway|gateway time ?out|upstream connect error|on our (end|side)",
    "暂时不可用",
  ]),
  says(
    "server (side )?(error|exception)|internal service|internal error (has )?(occurred|encountered)|degraded function|transient (\\w+ )?error",
  ),
  says(["no (available|healthy) (\\w+ ){0,2}(channel|account|provider|key|upstream|deployment)s?", "无可用"]),
  says("no (instances|providers|workers|channels|backend servers?) (are |is )?available|accounts exhausted"),
  // Codex puts "stream disconnected" before every cause, so that alone says nothing.
  says("error (occurred )?(while )?processing your request|stream closed before response"),
];

/** Something went wrong on the far side, and nothing says what. */
const farSide = [
  says(
    "(provider|upstream) (\\w+ )?(returned (an )?error|(request|stream) failed|reported a failure)|retrying upstream",
  ),
  says("upstream error|unable to (process|complete) (this |the |your )?request|unknown error, 5\\d\\d"),
  all(
    advises("(try again|retry)( \\w+){0,2} (later|shortly|in a (moment|few \\w+))"),
    not(says("account|setting up|no error")),
  ),
];

/** Neither the request nor the line to the provider is blamed. */
const blameless = all(not(statusClass(400)), nowhere(/invalid.?request|bad.?request/i), connected);

const CODED_KINDS = ["context", "quota", "billing", "auth", "rate-limit"] as const;

export interface Rule {
  kind: FailureKind;
  /** The signs name no window, so a stated wait that is very short or very long outranks `kind`. */
  byWait?: true;
  signs: Sign[];
}

/** The first rule with a matching sign decides. */
export const RULES: Rule[] = [
  // What the error says has happened, the most particular first.
  { kind: "context", signs: tooLarge },
  { kind: "billing", signs: notIncluded },
  { kind: "quota", signs: longWindow },
  { kind: "rate-limit", signs: shortWindow },
  { kind: "billing", signs: unpaid },
  { kind: "overloaded", signs: strained },
  // A vendor's own code says more than words that name no window, and more than the status that it came with.
  ...CODED_KINDS.map((kind) => ({ kind, signs: [coded(kind)] })),
  { kind: "quota", byWait: true, signs: someQuota },
  { kind: "rate-limit", byWait: true, signs: someRate },
  { kind: "auth", signs: refused.map((sign) => all(sign, notOnly429)) },
  { kind: "other", signs: badRequest.map((sign) => all(sign, not(status(402, 429)))) },
  // "Service unavailable for account": such a status says more than words about the service.
  { kind: "auth", signs: [all(status(401, 403), not(statusClass(500)))] },
  { kind: "overloaded", signs: [coded("overloaded"), ...failing] },
  { kind: "auth", signs: loginFailed.map((sign) => all(sign, connected, notOnly429, not(statusClass(500)))) },
  // Whatever the limit is called, one that says when it lifts can be waited for.
  { kind: "quota", byWait: true, signs: [says(w.LIMIT, "(resets?|available again):? (at|in|on|after|\\d\\w*)")] },

  // With no telling words, the status decides.
  { kind: "billing", signs: [status(402)] },
  { kind: "rate-limit", byWait: true, signs: [status(429)] },
  { kind: "auth", signs: [status(401, 403)] },
  { kind: "context", signs: [status(413)] },
  { kind: "overloaded", signs: [all(statusClass(500), not(status(501, 505)))] },

  // With no status either, the remedy tells the cause.
  {
    kind: "context",
    signs: [advises("reduce|shorten|shorter", w.INPUT), advises("(larger|longer|bigger|increas\\w+ the) context")],
  },
  {
    kind: "auth",
    signs: [
      advises(
        "(please|try|to|and) (log|sign)(g?ing)? ?(in|out)|authenticate|reauthenticate|verify your account|check policy",
      ),
      advises("重新登录"),
      advises(/\b(run|use) (?!the |an? )(\w+ ){0,2}\/?login\b/),
      advises("(set|provide|pass|check|use)( \\w+){0,4} (api ?key|credentials|auth method)"),
    ],
  },
  { kind: "quota", signs: [advises("wait", "(more|next) (free )?usage|to (reset|renew|refresh)")] },
  {
    kind: "billing",
    signs: [
      advises("(add|buy|purchase|enable|turn on) (more |paid |usage |additional )?(credits|funds|extra usage)"),
      advises(["top up|recharge|reload your|payment method|subscribe", "充值"]),
      advises("upgrade (to (an? )?(pro|plus|max|paid)|your (plan|subscription|account))"),
    ],
  },
  { kind: "overloaded", signs: farSide.map((sign) => all(sign, blameless)) },
];
