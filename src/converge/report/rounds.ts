// One round of an issue, as the result shows it.
import type { AgentIdentity, Attempt, TaskState } from "../../records/runs.ts";
import { listed } from "../../system/wording.ts";
import { describeRun } from "../checks/describe.ts";
import type { Earlier, Merged, RoundRecord, SupervisorEvidence, Verdict } from "../records.ts";
import type { Finding, GuardedEdit } from "../review/contract.ts";
import type { Contradiction, TraceEvidence } from "../trace/evidence.ts";

export interface RoundResult {
  round: number;
  /** `merge`: no worker ran. The commit was given, or was put on top of the moved target, and was proven as it is. */
  kind: "work" | "merge";
  path: "A" | "B";
  /** Its engine is `none` for a commit that was there before the run. */
  worker: AgentIdentity;
  reviewer?: AgentIdentity;
  sessionId?: string;
  base: string;
  commit: string;
  tree: string;
  evidence: {
    /** The worker controls this, so it proves nothing. Absent from a round of kind `merge`. */
    trace?: TraceEvidence;
    /** Absent until the checks have run. */
    supervisor?: SupervisorEvidence;
    contradictions: Contradiction[];
  };
  verdicts: Verdict[];
  findings: Finding[];
  /** Edits that stand only if the reviewer approves them. */
  guardedEdits?: (GuardedEdit & { ruling?: { approved: boolean; reason: string } })[];
  /** The worker's edits that no commit can hold: they are inside another repository, or would lose their encryption. */
  dropped?: string[];
  /** Absent until the round has ended. */
  outcome?: "accepted" | "rejected" | "asked";
  stall?: string;
  /** The files that conflicted when this round's change was to be merged. */
  conflicts?: string[];
  /** How many changes were proven and merged together. Its verdicts are then for the tree that holds them all. */
  batchOf?: number;
}

/** What is known of one task. Inside the run, that is only its output. */
export interface TaskFacts {
  nodeId: string;
  output?: unknown;
  state?: TaskState;
  reason?: string;
  attempts?: readonly Attempt[];
}

const OUTCOMES = { converged: "accepted", again: "rejected", stop: "rejected", ask: "asked" } as const;
const NO_WORKER = { path: "B", worker: { engine: "none" } } as const;

export function resultOfRound(
  round: RoundRecord,
  all: RoundRecord[],
  reviewTask?: TaskFacts,
  first: Earlier["author"] = NO_WORKER,
): RoundResult | undefined {
  const { number, start, work, checks, verdict, merge } = round;
  const candidate = checks ?? work;
  const author = all.slice(0, number).findLast((each) => each.work)?.work ?? first;
  if (!candidate) return undefined;
  const judge = round.review && reviewTask?.attempts?.at(-1);
  return {
    round: number,
    kind: start.kind,
    path: author.path,
    worker: author.worker,
    reviewer: judge && { engine: judge.engine, model: judge.model, seat: judge.seat },
    sessionId: work?.sessionId,
    base: start.base,
    commit: candidate.commit,
    tree: candidate.tree,
    evidence: { trace: work?.trace, supervisor: checks?.evidence, contradictions: checks?.contradictions ?? [] },
    verdicts: verdict?.verdicts ?? checks?.verdicts ?? [],
    findings: verdict?.findings ?? [],
    guardedEdits: guardedEditsOf(round, all),
    dropped: work?.dropped,
    outcome: verdict && OUTCOMES[verdict.next.kind],
    stall: verdict?.stall,
    conflicts: merge?.kind === "moved" && merge.conflicts.length > 0 ? merge.conflicts : undefined,
  };
}

/** A round that only proves a change again has the rulings of the last one that was reviewed. */
function guardedEditsOf({ number, checks }: RoundRecord, all: RoundRecord[]): RoundResult["guardedEdits"] {
  const rulings = all.slice(0, number).findLast(({ review }) => review)?.review?.edits ?? [];
  const edits = checks?.edits.map((edit) => {
    const ruling = rulings.find(({ path }) => path === edit.path);
    return { ...edit, ruling: ruling && { approved: ruling.approved, reason: ruling.reason } };
  });
  return edits?.length ? edits : undefined;
}

/** The checks of a batch, as one more round of each issue in it. */
export function roundOfBatch(
  last: RoundResult | undefined,
  { commit = "", batch }: Partial<Merged> = {},
): RoundResult[] {
  if (!last || !batch) return [];
  const verdicts = last.verdicts.flatMap((verdict) => {
    const run = batch.checks.find(({ command }) => verdict.kind === "check" && command === verdict.text);
    const flaky = run?.flaky ? ` Flaky: ${listed(run.flaky) || "it passed at its second try"}.` : "";
    return run ? { ...verdict, reason: `${describeRun(run)}.${flaky}`, tree: batch.proven } : [];
  });
  const { base, tree, size: batchOf } = batch;
  const { path, worker, findings } = last;
  const round = { round: last.round + 1, kind: "merge", path, worker, base, commit, tree, batchOf } as const;
  return [{ ...round, evidence: { contradictions: [] }, verdicts, findings, outcome: "accepted" }];
}
