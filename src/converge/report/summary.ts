// How each issue of a run stands, for a list of many runs. The evidence of rounds that have ended stays unread.
import type { Wanted } from "../../runs/history.ts";
import type { Runs } from "../../runs/runs.ts";
import { fingerprint, redact } from "../../system/secrets.ts";
import type { Issue } from "../issues/issue.ts";
import { PLAN_KIND } from "../job.ts";
import { Records } from "../record-reader.ts";
import { type IssueResult, issuesOf } from "./result.ts";
import { convergenceIds } from "./stored.ts";

export interface IssueSummary extends Omit<IssueResult, "rounds" | "candidates" | "constraints" | "feedback"> {
  /** The same for this issue in any run in its repository. */
  identity: string;
  /** How the ids of its tasks begin. */
  prefix: string;
  /** When one of its tasks last began or ended, if one has. */
  activeAt?: number;
  /** The branch that it is for, if that is known. */
  into?: string;
  /** Its branch may be on another machine. */
  isShared: boolean;
}

const OF_ROUND = /^(.+)\/(\d+)\/(work|checks|untested|review|tests|vetting|dispute|join)(-\d+)?$/;

/** Of a round that has ended, only the last one's checks are needed: they hold the strength of the proof. */
const isNeeded: Wanted = (nodeId, tasks) => {
  const [, issue, round, step] = OF_ROUND.exec(nodeId) ?? [];
  if (!issue) return !tasks.has(`${nodeId}/plan`);
  const hasEnded = (number: number) => tasks.get(`${issue}/${number}/verdict`)?.state === "finished";
  return !hasEnded(Number(round)) || ((step === "checks" || step === "join") && !hasEnded(Number(round) + 1));
};

/** A file keeps its identity when its text is corrected, and loses it when it is used for something else. */
const identityOf = ({ id, title, body, file, source }: Issue) =>
  source?.url ?? fingerprint(JSON.stringify([id, title, file ?? body]));

export async function summariesOf(runs: Runs, runId: string): Promise<IssueSummary[]> {
  const history = await runs.history(runId, PLAN_KIND, isNeeded);
  if (!history) return [];
  const { run, tasks } = history;
  const activity = new Map<string, number>();
  for (const { nodeId, attempts } of tasks.values()) {
    const [, prefix] = /^(.+\/)\d+\/[^/]+$/.exec(nodeId) ?? [];
    const { startedAt = 0, endedAt = startedAt } = attempts?.at(-1) ?? {};
    if (prefix && endedAt > (activity.get(prefix) ?? 0)) activity.set(prefix, endedAt);
  }
  return convergenceIds(history).flatMap((id) => {
    const plan = new Records(id, (nodeId) => tasks.get(nodeId)?.output).plan();
    const results = new Map(issuesOf(id, (nodeId) => tasks.get(nodeId), run).map((each) => [each.id, each]));
    if (!plan || results.size === 0) return [];
    return plan.issues.flatMap((issue) => {
      const whole = results.get(issue.id);
      if (!whole) return [];
      const { rounds: _, candidates: __, constraints: ___, feedback: ____, ...result } = whole;
      const prefix = `${id}/${issue.id}/`;
      return {
        ...redact(result),
        identity: identityOf(issue) + (plan.verifies ? result.commit : ""),
        prefix,
        activeAt: activity.get(prefix),
        into: result.merge?.into ?? plan.pulls?.target ?? plan.startedOn,
        isShared: plan.remote !== undefined,
      };
    });
  });
}
