import { wordsOf } from "./error-text.ts";

/** An error taken apart. Its clauses are in the words of `wordsOf`. */
export interface ErrorParts {
  /** What it says has happened: each sentence, and the value of each field such as `type`, `code` or `reason`. */
  facts: string[];
  /** What it tells the user to do. A quota's banner advertises credits and a login, so this counts for less. */
  advice: string[];
  /** The HTTP statuses of the response and of those that it wraps. */
  statuses: number[];
  /** All of it as it was written, links included. */
  text: string;
}

// Bodies arrive cut short, wrapped by a terminal, as Python's dicts and inside one another, so no parser accepts them.
// Their fields are found by their punctuation instead.
const FIELD_NAME = /["'] ?([\w@.-]{1,60})["'] ?: ?(?=(\d?))/g;
const STATUS_FIELD = /^(http_?)?(status|code|status_?code|error_?(code|status))$/i;
/** Claude Code's report of a limit that still allows the request, with the reasons why paid overage would not. */
const ALLOWED = /"status": ?"allowed[^}]{0,400}/g;
const SENTENCE_END = /[.!?](?= |$|["'])|[。！？；;·∙•{}]| [|—–] /;

/** How advice begins. */
const URGING = [
  "please|make sure|you (?:can|may)|if|tip|for (?:more|higher|details|improved)",
  "to (?:continue|increase|get|keep|use|avoid|raise|unlock)",
  "upgrade|add|buy|purchase|subscribe|top up|recharge|reload|get|enable|turn on|raise",
  "try|switch|run|use|visit|go to|see|check|contact|consider|ask|reduce|start|wait|manage|verify",
].join("|");

const ADVICE = new RegExp(`^\\W*(?:or |and )?(?:${URGING})\\b|^\\W*请(?!求)`);

/** Where advice follows a fact or a label in one sentence. */
const TURN =
  /[,，:] ?(?=(?:or |and )?(?:upgrade|add|subscribe|try|switch|wait|contact|run \S*login|to (?:use|continue)) |请(?!求))| (?=please )/;

/** A guess at the cause, or someone writing about limits in a report, a plan or the title of a test. */
const TALK = [
  /\b(often|usually|typically) (means|indicates|happens)|\b(may|might|could) be (due to|caused by|because)|possible (causes|reasons)/,
  /^\W*(i|i'(ll|ve|m)|let me|let's|todo|when(?! using)|whenever|in case|this (pr|change|commit|patch))\b/,
  /^\W*(now )?(added|adds|fixed|fixes|implement(ed|s)?|updated|refactored|wrote|documented|simulates?|mocks?|(feat|fix|docs|test)(\(\w+\))?:) /,
  /\b(should|now|correctly) (return|respond|throw|reject|retry|handle|show|back)s?\b|\b(handles|handling (of|for)|tests? (for|that|case)|unit tests?)\b/,
];

/** Words that name a failure other than the one at hand. */
const ASIDES = [
  /not your usage limit|possible quota limitations|e\.g\.? check quota/g,
  // Warnings and telemetry from a run that is going well.
  /(approaching|nearing|close to|used \d\d?% of)[\w' ]{0,40} (limit|quota)s?/g,
  // Headers and counters that are there whatever went wrong.
  /\b(x|anthropic) rate ?limit[a-z ]{0,40}|rate limit (event|info|type)|spend limits?( hit)?: (false|\[)/g,
  // Limits of the harness itself, and of one connection.
  /\b(tool call|agent thread|websocket connection) limit reached/g,
  // The provider repeats a parameter that it did not accept.
  /\binvalid value:.*/g,
];

/** A bare 429 could as well be a line number or a count. It is a status at the start, after a label or in brackets. */
const STATUS =
  /(?:^\W{0,4}|\p{sc=Han}[:：] ?|\bfailed to [a-z ]{1,40}: |\b(?:http(?:\/[\d.]{1,3})?|status|(?<!exit |with )code|error|exception|failed|returned|repeated|(?:got|received)(?: an?)?(?= (?:40[123]|429|5[02]\d) (?:from|response|error))|(?:responded|failed) with|response|rejected)[ :=([\]]{1,4}|(?<!\w)[([](?=\d{3}[\]) ]))([45]\d\d)(?![\w%]|[.,:]\d| (?:tests?|files?|lines?|bytes?|(?<!repeated \d{3} )errors|tokens|ms|of|passed|failed)\b)|\b([45]\d\d) (?:status code|forbidden|(?:client|server) error)/gu;

/** A clause with no punctuation in this many characters is read in overlapping pieces, so that far words stay apart. */
const REACH = 300;

function pieces(clause: string): string[] {
  const count = Math.max(1, Math.ceil((2 * clause.length) / REACH) - 1);
  return Array.from({ length: count }, (_, index) => clause.slice((index * REACH) / 2, (index * REACH) / 2 + REACH));
}

/** `text` comes from `errorText`. */
export function errorParts(text: string): ErrorParts {
  // A field's name says nothing: `"rate_limit": null` is no rate limit. Nor is `"n_batch": 512` a status.
  const values = text.replace(ALLOWED, "").replace(FIELD_NAME, (_, name: string, digit: string) => {
    if (STATUS_FIELD.test(name)) return "; status ";
    return digit && name !== "error" ? "; value " : "; ";
  });
  const clauses = values
    .replace(/(?<=\be\.g)\./g, "")
    .split(SENTENCE_END)
    .map((sentence) => ASIDES.reduce((rest, aside) => rest.replace(aside, "…"), wordsOf(sentence).trim()))
    .filter((sentence) => !TALK.some((talk) => talk.test(sentence)))
    .flatMap((sentence) => sentence.split(TURN));
  return {
    facts: clauses.filter((clause) => !ADVICE.test(clause)).flatMap(pieces),
    advice: clauses.filter((clause) => ADVICE.test(clause)).flatMap(pieces),
    statuses: clauses.flatMap((clause) => [...clause.matchAll(STATUS)].map(([, led, bare]) => Number(led ?? bare))),
    text,
  };
}
