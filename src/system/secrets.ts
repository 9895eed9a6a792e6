import { createHash } from "node:crypto";

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$/i;
const PROVIDER_KEY_NAME = /(API_?KEY|AUTH_TOKEN|ACCESS_TOKEN)$/i;
/** Anything shorter is a placeholder, as local model servers take, and hiding it would mangle ordinary text. */
const SHORTEST_SECRET = 8;

export type Redact = (text: string) => string;

/** The values of the variables in `env` that are named like secrets. */
export function secretsIn(env: Record<string, string | undefined>): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value && SECRET_NAME.test(name) ? [value] : []));
}

/** Only those that can be nothing but a provider's credential. `SORT_KEY` must not cost an output its meaning. */
export function providerKeysIn(env: Record<string, string | undefined>): string[] {
  return secretsIn(Object.fromEntries(Object.entries(env).filter(([name]) => PROVIDER_KEY_NAME.test(name))));
}

/** Tells one text from another without giving away a key in it. */
export function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** A function that hides each of `secrets` wherever it appears in a text. */
export function redactor(secrets: Iterable<string | undefined>): Redact {
  const hidden = [...new Set(secrets)]
    .filter((secret): secret is string => secret !== undefined && secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) => hidden.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}

/** The length of the longest ending of `text` that one of `secrets` starts with. */
export function unfinishedSecret(text: string, secrets: readonly string[]): number {
  const overlap = (secret: string) => {
    let length = Math.min(text.length, secret.length - 1);
    while (length > 0 && !secret.startsWith(text.slice(-length))) length--;
    return length;
  };
  return Math.max(0, ...secrets.map(overlap));
}
