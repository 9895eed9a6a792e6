// The inference catalog's last error, kept in the home so that another process can show it.
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { homeFolder, smithersHome } from "../system/home.ts";

export interface InferenceError {
  problem: "nothing-configured" | "none-healthy" | "timed-out";
  /** One sentence. */
  summary: string;
  /** Why each provider was passed over. `until` is set for one that is out of quota. */
  providers: { label: string; reason: string; until?: string }[];
  fix: string;
  /** All of the above, as it was thrown. */
  message: string;
  /** The account that was asked for, if only one was. */
  label?: string;
  at: string;
}

const path = () => join(smithersHome(), "inference-error.json");

export function causeOf({ summary, providers }: Pick<InferenceError, "summary" | "providers">): string {
  return [summary, ...providers.map(({ label, reason }) => `  ${label}: ${reason}`)].join("\n");
}

/** Undefined if there is none, or the file is damaged. */
export function readInferenceError(): InferenceError | undefined {
  try {
    const kept: InferenceError = JSON.parse(readFileSync(path(), "utf8"));
    return kept.message === `${causeOf(kept)}\n${kept.fix}` && Date.parse(kept.at) ? kept : undefined;
  } catch {
    return undefined;
  }
}

/** The last error, if one of `reasons` quotes it. A rung's reason is clipped, often before the fix. */
export function inferenceErrorBehind(reasons: readonly string[]): InferenceError | undefined {
  const last = readInferenceError();
  return last && reasons.some((reason) => reason.includes(last.summary)) ? last : undefined;
}

export function keepInferenceError(error: InferenceError): void {
  // Not `replaceFile`, which needs a sole writer: any process may fail at the same moment.
  const draft = `${path()}.${process.pid}`;
  try {
    homeFolder();
    writeFileSync(draft, JSON.stringify(error), { mode: 0o600 });
    renameSync(draft, path());
  } catch {
    // The error is about to be thrown, and a full disk must not take its place.
  }
}

/** A model was found for `label`, or for no label. That says nothing about another account that was asked for by name. */
export function forgetInferenceError(label: string | undefined): void {
  const kept = readInferenceError();
  if (kept && (kept.label === undefined || kept.label === label)) rmSync(path(), { force: true });
}
