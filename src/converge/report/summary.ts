// How each issue of a run stands, for a list of many runs. The evidence of rounds that have ended stays unread.
import type { RunHistory, Wanted } from "../../runs/history.ts";
import type { Runs } from "../../runs/runs.ts";
import { fingerprint, redact } from "../../system/secrets.ts";
import type { Issue } from "../issues/issue.ts";
import { PLAN_KIND } from "../job.ts";
import { Records } from "../record-reader.ts";
import { type IssueResult, issuesOf } from "./result.ts";
import { convergenceIds } from "./stored.ts";

export interface IssueSummary extends Omit<IssueResult, "rounds" | "candidates" | "constraints" | "feedback" | "body"> {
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

const EVIDENCE = /^(.+\/\d+)\/(?:work|checks|untested|review|tests|vetting|dispute|join)(?:-\d+)?$/;

/** All but what is large: the result, the checks of the base, and the evidence of a round that has ended. */
const isNeeded: Wanted = (nodeId, tasks) => {
  const [, round] = EVIDENCE.exec(nodeId) ?? [];
  if (round) return tasks.get(`${round}/verdict`)?.state !== "finished";
  return !tasks.has(`${nodeId.replace(/\/baseline$/, "")}/plan`);
};

const orChecks: Wanted = (nodeId, tasks) => /\/(checks|join)(-\d+)?$/.test(nodeId) || isNeeded(nodeId, tasks);

/** A file keeps its identity when its text is corrected, and loses it when it is used for something else. */
const identityOf = ({ id, title, body, file, source }: Issue) =>
  source?.url ?? fingerprint(JSON.stringify([id, title, file ?? body]));

export async function summariesOf(runs: Runs, runId: string): Promise<IssueSummary[]> {
  const summaries = summarise(await runs.history(runId, PLAN_KIND, isNeeded));
  // A verdict that an earlier release stored does not say how strong its proof is.
  const lacksProof = summaries.some(({ status, proof }) => status === "converged" && !proof);
  return redact(lacksProof ? summarise(await runs.history(runId, PLAN_KIND, orChecks)) : summaries);
}

function summarise(history: RunHistory | undefined): IssueSummary[] {
  if (!history) return [];
  const { run, tasks } = history;
  const activity = new Map<string, number>();
  for (const { nodeId, attempts } of tasks.values()) {
    const [, prefix] = /^(.+\/)\d+\/[^/]+$/.exec(nodeId) ?? [];
    const { startedAt = 0, endedAt = startedAt } = attempts?.at(-1) ?? {};
    if (prefix && endedAt > (activity.get(prefix) ?? 0)) activity.set(prefix, endedAt);
  }
  return convergenceIds(history).flatMap((id) => {
    const records = new Records(id, (nodeId) => tasks.get(nodeId)?.output);
    const [plan, baseline] = [records.plan(), tasks.get(records.idOf("baseline"))];
    // All that counts here is that the base has been checked.
    if (baseline?.state === "finished") baseline.output = {};
    const results = new Map(issuesOf(id, (nodeId) => tasks.get(nodeId), run).map((each) => [each.id, each]));
    if (!plan || results.size === 0) return [];
    return plan.issues.flatMap((issue) => {
      const whole = results.get(issue.id);
      if (!whole) return [];
      const { rounds, candidates, constraints, feedback, body, ...result } = whole;
      const prefix = `${id}/${issue.id}/`;
      return {
        ...result,
        identity: identityOf(issue) + (plan.verifies ? result.commit : ""),
        prefix,
        activeAt: activity.get(prefix),
        into: result.merge?.into ?? plan.pulls?.target ?? plan.startedOn,
        isShared: plan.remote !== undefined,
      };
    });
  });
}
