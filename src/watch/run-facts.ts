// How the run of an issue stands, from the store.
import type { IssueResult } from "../converge/report/result.ts";
import { readConvergence } from "../converge/report/stored.ts";
import { fingerprint } from "../system/secrets.ts";
import type { Watcher } from "./context.ts";
import type { RunFacts } from "./facts.ts";
import type { Spend, Work } from "./memo.ts";

/** A block on a seat may be lifted before its time. To find that out costs a process, and no token. */
const LOOK_AGAIN_MS = 300_000;
const LEAST_PAUSE_MS = 1_000;
const ROUNDING = 1e-9;

export interface SeenRun extends RunFacts {
  id: string;
  /** Missing until the run has read its plan. */
  result?: IssueResult;
}

export async function readRun({ runs, memory }: Watcher, id: string, work: Work): Promise<SeenRun | undefined> {
  if (!(await runs.index()).overview(id)) return undefined;
  const { status, pid, error, counts, modelMix, ...run } = await runs.status(id);
  const result = (await readConvergence(runs, id))?.issues[0];
  const total = (of: (entry: (typeof modelMix)[number]) => number | null) =>
    modelMix.reduce((sum, entry) => sum + (of(entry) ?? 0), 0);
  const spent: Spend = {
    costUsd: total(({ costUsd, pricedUsd }) => pricedUsd ?? costUsd),
    tokens: total(({ tokens }) => tokens),
    attempts: total(({ attempts }) => attempts),
    ...(run.spent.partlyPriced && { partlyPriced: true }),
  };
  const { costUsd, attempts, tokens = Infinity } = work.allowed;
  const isSpent = spent.costUsd + ROUNDING >= costUsd || spent.attempts >= attempts || spent.tokens >= tokens;
  const resumesAt = run.resumesAt === undefined ? undefined : Date.parse(run.resumesAt);
  const rested = Date.now() - (memory.launched.get(id) ?? 0);
  const question = result?.question;
  return {
    id,
    result,
    status,
    hasProcess: pid !== undefined,
    isDue: rested > LOOK_AGAIN_MS || (rested > LEAST_PAUSE_MS && (resumesAt ?? Infinity) <= Date.now()),
    resumesAt,
    progress: counts.finished + counts.failed + counts.skipped,
    round: result?.current?.round ?? result?.rounds.at(-1)?.round ?? 1,
    spent,
    converged: result?.status === "converged",
    reason: result?.reason ?? error?.message ?? "Its run ended before it began.",
    pausedBy: status === "paused" && error ? (isSpent ? "budget" : "error") : undefined,
    question: question === undefined ? undefined : { text: question, key: fingerprint(question) },
  };
}
