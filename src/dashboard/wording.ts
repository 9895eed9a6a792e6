// How states, figures and anyone's text are put to a person.
import type { Usage } from "../agents/contract.ts";
import type { Verdict } from "../converge/report/result.ts";
import type { TaskRow } from "../operations/api-types.ts";
import type { Outcome, RunStatus, TaskState } from "../records/runs.ts";
import { isUnpriced, type Spender } from "../records/spend.ts";
import type { Blocker } from "../runs/why.ts";

/** Each has a colour and a shape. */
export type Tone = "good" | "ready" | "busy" | "waiting" | "person" | "bad" | "quiet" | "idle";
export type State = RunStatus | TaskState | Outcome | Blocker["kind"] | Verdict["verdict"] | "ready";

const STATES: Record<State, [Tone, string]> = {
  running: ["busy", "Running"],
  finished: ["good", "Finished"],
  failed: ["bad", "Failed"],
  cancelled: ["quiet", "Cancelled"],
  paused: ["person", "Paused"],
  pending: ["idle", "Pending"],
  skipped: ["quiet", "Skipped"],
  dropped: ["quiet", "Dropped"],
  waiting: ["waiting", "Waiting"],
  "waiting-approval": ["person", "Waiting for you"],
  "waiting-quota": ["waiting", "Waiting for quota"],
  "waiting-timer": ["waiting", "Waiting for a timer"],
  "retry-backoff": ["waiting", "Waiting to retry"],
  "machine-fault": ["waiting", "Machine fault"],
  "no-worker": ["waiting", "Waiting for a worker"],
  "no-owner": ["waiting", "No owner"],
  succeeded: ["good", "Succeeded"],
  interrupted: ["quiet", "Interrupted"],
  timeout: ["bad", "Timed out"],
  "invalid-output": ["bad", "Invalid output"],
  quota: ["waiting", "Out of quota"],
  "rate-limit": ["waiting", "Rate limited"],
  billing: ["bad", "Billing problem"],
  auth: ["bad", "Login refused"],
  overloaded: ["bad", "Overloaded"],
  context: ["bad", "Context too long"],
  other: ["bad", "Failed"],
  ready: ["ready", "Ready to merge"],
  pass: ["good", "Passed"],
  fail: ["bad", "Failed"],
  "not-judged": ["quiet", "Not judged"],
};

// A run of a later release may have states that this one does not know.
export const toneOf = (state: State): Tone => STATES[state]?.[0] ?? "quiet";
export const wordsFor = (state: State): string => STATES[state]?.[1] ?? state;

export const stateOf = ({ state, waitingFor }: TaskRow): State => (state === "waiting" && waitingFor) || state;

export const formatCount = (count: number) => count.toLocaleString("en");
export const formatTokens = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const formatCost = (usd: number) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
export const formatTime = (at: number | string) => new Date(at).toTimeString().slice(0, 8);
export const shortHash = (hash: string) => hash.slice(0, 7);
export const folderName = (path: string) => path.split("/").findLast(Boolean) ?? path;

/** A sum of costs, of which a part may not have been reported. */
export const formatSpend = (usd: number, partlyPriced?: boolean) =>
  `${partlyPriced ? "at least " : ""}${formatCost(usd)}`;

/** `12.4K tokens · $0.31`, less what is not known. */
export function formatUsage({ inputTokens = 0, outputTokens = 0, costUsd = 0 }: Usage = {}, partlyPriced = false) {
  const tokens = inputTokens + outputTokens;
  return dotted(tokens > 0 && `${formatTokens(tokens)} tokens`, costUsd > 0 && formatSpend(costUsd, partlyPriced));
}

export function formatAttempts(attempts: readonly Spender[]): string {
  const sum = (figure: keyof Usage) => attempts.reduce((total, { usage }) => total + (usage?.[figure] ?? 0), 0);
  const usage = { inputTokens: sum("inputTokens"), outputTokens: sum("outputTokens"), costUsd: sum("costUsd") };
  return formatUsage(usage, attempts.some(isUnpriced));
}

export const dotted = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");

/** Without a terminal's colour codes, and without the marks that would show text in another order than it has. */
export function plain(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it removes
  return text.replace(/\u001b\[[\d;?]*[A-Za-z]|[\u202a-\u202e\u2066-\u2069]/g, "");
}
