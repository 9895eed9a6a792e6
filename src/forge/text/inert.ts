// What we post acts with our account's rights, and much of it was written by an agent or comes from a log. Code is
// treated like the rest: a log can close its fence, and bots and GitLab's closing pattern read the raw text.
import { redact } from "../../system/secrets.ts";
import { withoutInvisible } from "./hidden.ts";

/** A zero-width space. It shows as nothing, and no forge reads a name or a number across it. */
const BREAK = "\u200B";

const MENTION = /(?<![a-z\d])@(?=\S)|&(?:commat|num|#0*(?:64|35)|#x0*(?:40|23));/gi;
const NUMBER = /(?<!&)#(?=[\d&\\])|\bG[HL]-(?=\d)/gi;
/** An address, or a ticket of another tracker, has to stay whole, so it is the word before it that is broken. */
const CLOSING =
  /(?<![a-z])(?=(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?)(?![a-z])[\s:*_`<([]{1,20}(?:issues?\s{1,20})?(?:[^\n\]]{0,200}\]\(|https?:|[\w./-]{0,200}!\d|\w{1,30}-\d|issue:))[a-z]/gi;
const SKIPS_CI = /\[(?=(?:skip[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip|no ci)\])|^s(?=kip-checks:)/gim;

/** It notifies nobody, closes nothing, runs no quick action and holds no secret. To do this twice changes nothing more. */
export function inert(text: string): string {
  return [MENTION, NUMBER, CLOSING, SKIPS_CI]
    .reduce((made, pattern) => made.replace(pattern, `$&${BREAK}`), redact(withoutInvisible(text)))
    .replace(/^(?=\/[a-z])/gim, " ")
    .replace(/^\s+(?=\/[a-z])/i, BREAK);
}
