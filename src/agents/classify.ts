import type { FailureKind } from "./contract.ts";

export interface ClassifyOptions {
  now?: Date;
  /** The zone of a clock time that names none. Defaults to this machine's. */
  timeZone?: string;
}

export function classifyFailure(
  message: string,
  _options: ClassifyOptions = {},
): { kind: FailureKind; resetAt?: Date } {
  return { kind: /usage limit|quota/i.test(message) ? "quota" : "other" };
}

export function isRefreshRace(message: string): boolean {
  return /refresh token.{0,40}already.{0,10}used/i.test(message);
}
